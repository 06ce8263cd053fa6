"""What the readers tell the user: errors that name their file, and notes on what they left out."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from spanpulse.errors import InputError

_SHOWN = 12


def note(message: str) -> None:
    """Reaches standard error, unless the program sends the logger ``spanpulse.readers`` elsewhere."""
    logging.getLogger("spanpulse.readers").warning("Note: %s", message)


def listed(names: Iterable[str]) -> str:
    shown = [repr(name[:60]) for name in dict.fromkeys(names)]
    more = f" and {len(shown) - _SHOWN} more" if len(shown) > _SHOWN else ""
    return ", ".join(shown[:_SHOWN]) + more


def first_and_more(files: Sequence[object]) -> str:
    return str(files[0]) + (f" and {len(files) - 1} more" if len(files) > 1 else "")


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the name of a file, or of a part of one, before the message of an ``InputError``."""
    try:
        yield
    except InputError as error:
        if source:
            error.args = (f"{source}: {error}",)
        raise
