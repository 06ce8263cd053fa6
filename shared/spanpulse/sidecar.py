"""``NAME.csv.channels.json``: the descriptions of an exported table's columns, for which CSV has no place."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spanpulse.errors import InputError
from spanpulse.files import write_whole

if TYPE_CHECKING:
    from spanpulse.settings.channels import ChannelSettings


def write_sidecar(table_path: Path, statements: Sequence[Mapping[str, Any]]) -> None:
    """With nothing to state, the file of an earlier table of this name is removed."""
    if statements:
        text = json.dumps({"channels": statements}, indent=2, ensure_ascii=False)
        write_whole(_path(table_path), text.encode())
    else:
        _path(table_path).unlink(missing_ok=True)


def read_sidecar(table_path: Path) -> tuple[ChannelSettings, ...]:
    path = _path(table_path)
    if not path.is_file():
        return ()
    from spanpulse.settings.channels import Statements  # pydantic loads more slowly than most tables
    from spanpulse.settings.validation import validated

    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error
    return validated(Statements, document, str(path)).channels


def read_attrs(frame: Any) -> tuple[ChannelSettings, ...]:
    """What ``Table.to_pandas`` has kept with a DataFrame."""
    from spanpulse.settings.channels import Statements
    from spanpulse.settings.validation import validated

    stated = {"channels": frame.attrs.get("channels", ())}
    return validated(Statements, stated, "The DataFrame's attrs").channels


def _path(table_path: Path) -> Path:
    return table_path.with_name(f"{table_path.name}.channels.json")
