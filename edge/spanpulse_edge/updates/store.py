"""What is installed. Bundles are named by their hash, and replacing one small file switches between them."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from pydantic import field_validator

from spanpulse.errors import InputError
from spanpulse.exchange.orders import Decisions, Document, Orders
from spanpulse.files import write_whole
from spanpulse.settings.alarms import AlarmSettings

log = logging.getLogger(__name__)


class Installed(Document):
    """``bundles`` has the hash of the active one, then of the one to go back to.

    ``site_alarms`` is what the site file said when the ordered alarms last changed, and ``failed`` gives
    the reason by hash for each bundle that failed in use. The ``orders`` include the ``forgotten`` ones,
    which an earlier release had and the latest lacked.
    """

    format_version: int = 2
    orders: Orders
    forgotten: Decisions = Decisions()
    site_alarms: AlarmSettings | None = None
    bundles: tuple[str, ...] = ()
    highest_version: int = 0
    failed: dict[str, str] = {}  # noqa: RUF012 - pydantic copies it

    @field_validator("format_version")
    @classmethod
    def _upgrade(cls, version: int) -> int:
        """Format 2 only adds fields."""
        return 2


class UpdateStore:
    def __init__(self, folder: Path, structure: str) -> None:
        self._folder = folder
        self._file = folder / "installed.json"
        self._empty = Installed(orders=Orders(structure=structure))

    def installed(self) -> Installed:
        """If the record is damaged, nothing is installed, and the next poll installs it all again."""
        try:
            installed = Installed.parse(self._file.read_bytes(), self._file)
        except FileNotFoundError:
            return self._empty
        except (OSError, InputError) as error:
            log.warning("%s", error)
            return self._empty
        return installed if installed.orders.structure == self._empty.orders.structure else self._empty

    def change(self, change: Callable[[Installed], Installed]) -> None:
        with FileLock(self._folder / "installed.lock"):
            before = self.installed()
            after = change(before)
            if after != before:
                write_whole(self._file, after.to_bytes())

    def bundle_path(self, digest: str) -> Path:
        return self._folder / "bundles" / f"{digest}.zip"

    def bundle_bytes(self, digest: str) -> bytes:
        content = self.bundle_path(digest).read_bytes()
        if hashlib.sha256(content).hexdigest() != digest:
            raise InputError(f"{self.bundle_path(digest)} has been damaged on the disk.")
        return content

    def tidy(self, offered: str | None) -> None:
        """Remove old bundles, and what an interrupted install left behind."""
        kept = {*self.installed().bundles, offered}
        for path in self._folder.glob("bundles/*"):
            if path.stem not in kept:
                path.unlink()
