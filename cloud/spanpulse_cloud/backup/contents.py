"""What a backup holds. It is a zip file: ``contents.json``, ``files/…`` and ``history/<id>.jsonl``."""

from enum import StrEnum
from pathlib import PurePosixPath, PureWindowsPath
from typing import Annotated

from pydantic import AfterValidator

from spanpulse.exchange.orders import Document
from spanpulse.settings.section import Section

CONTENTS_FILE = "contents.json"


def _inside(path: str) -> str:
    if any(form.anchor or ".." in form.parts for form in (PurePosixPath(path), PureWindowsPath(path))):
        raise ValueError("it names a file outside its own folder")
    return path


Inside = Annotated[str, AfterValidator(_inside)]
"""A path with forward slashes, relative to the backup's ``base``."""


class PartKind(StrEnum):
    SETTINGS = "settings"
    SERVICE = "keys, models and logbook"
    AGENT = "journal and raw samples"
    SERVER = "server"


class Item(Section):
    """A file or folder, with its permissions and the name of its owner."""

    path: Inside
    is_folder: bool
    mode: int
    owner: str

    @property
    def member(self) -> str:
        return f"files/{self.path}"


class Part(Section):
    """A file or folder that belongs together. ``items`` has the folders above it too, outermost first.

    If its ``identity`` file has changed, it has been made anew since, and cannot be mixed with the old one.
    """

    kind: PartKind
    path: Inside
    identity: Inside | None = None
    items: tuple[Item, ...] = ()


class SavedHistory(Section):
    """A structure's database. ``types`` has InfluxDB's type for each field of each measurement."""

    structure: str
    site_file: Inside
    points: int
    types: dict[str, dict[str, str]]

    @property
    def member(self) -> str:
        return history_member(self.structure)


class BackupContents(Document):
    """``base`` is the innermost folder that held all the parts."""

    time_s: float
    base: str
    parts: tuple[Part, ...]
    histories: tuple[SavedHistory, ...]


def history_member(structure: str) -> str:
    return f"history/{structure}.jsonl"
