"""Options of the commands that record a person's decision."""

import getpass
import os
from typing import Annotated

from typer import Option

from spanpulse.errors import InputError

By = Annotated[str | None, Option(metavar="NAME", help="Who decides. Default: your login name.")]
Note = Annotated[str, Option(metavar="TEXT", help="What was found, or why; kept in the log.")]


def person(by: str | None, option: str = "--by") -> str:
    try:
        return by or os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError) as error:
        raise InputError(f"Say who you are with {option}.") from error
