"""Reading a TOML file that a person wrote."""

import re
import tomllib
from pathlib import Path
from typing import Any

from spanpulse.errors import InputError
from spanpulse.textfile import read_text

_MAX_BYTES = 1 << 20


def read_toml(path: Path, kind: str, format_version: int) -> dict[str, Any]:
    """The settings in a ``kind`` of file, unless they are of a newer format than ``format_version``."""
    if path.is_file() and path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is larger than {_MAX_BYTES >> 20} MB, so it is no {kind}.")
    text = read_text(path)
    try:
        settings = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.{_advice(text, str(error))}") from None
    if isinstance(version := settings.get("format_version"), int) and version > format_version:
        raise InputError(
            f"{path} has format {version}, and this Spanpulse reads {format_version}; upgrade Spanpulse."
        )
    return settings


def _advice(text: str, error: str) -> str:
    """The line is not quoted, since it may hold a password."""
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    if re.search("[“”‘’„«»]", line):
        return " Use straight quotation marks (\"), not a word processor's."
    if re.search(r"[^\S \t]|[\u200b\ufeff]", line):
        return " The line has a no-break or invisible space, as copied from a web page; type it again."
    if line.startswith("```"):
        return " Remove the lines of backticks."
    if "\\" in line:
        return " Put text with backslashes in single quotation marks."
    if re.search(r"=\s*-?\d+,\d", line):
        return " Write decimals with a point."
    if "Invalid value" in error or "Expected newline" in error:
        return " Text, durations included, needs quotation marks; true and false take small letters."
    return ""
