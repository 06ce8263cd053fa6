"""Putting a backup back. Nothing is deleted, and it may be run again: what is there already is kept."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from spanpulse.errors import InputError, SpanpulseError
from spanpulse.files import replacing
from spanpulse.influx import Connection
from spanpulse.influx.client import ServerError, shared_client
from spanpulse.journal import FILE_NAME, Journal, is_running
from spanpulse.settings.site import load_site
from spanpulse.times import Period
from spanpulse_cloud.backup import points
from spanpulse_cloud.backup.contents import CONTENTS_FILE, BackupContents, Item, Part, PartKind, SavedHistory

_PIECE_BYTES = 1 << 20


@dataclass
class Restored:
    """``kept`` are files that differ from the backup's. ``points`` and ``waiting`` are by structure.

    A history is ``waiting``, with the cause, if no InfluxDB could take it.
    """

    time_s: float
    folder: Path
    written: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    set_aside: list[Path] = field(default_factory=list)
    points: dict[str, int] = field(default_factory=dict)
    waiting: dict[str, str] = field(default_factory=dict)


def restore_backup(file: Path, folder: Path | None = None, *, replace: bool = False) -> Restored:
    """Into ``folder``, or else where it all was. With ``replace``, files that differ are set aside."""
    with _opened(file) as (archive, contents):
        restorer = _Restorer(archive, Restored(contents.time_s, (folder or Path(contents.base)).absolute()))
        made_anew = [part for part in contents.parts if restorer.is_made_anew(part)]
        if made_anew and not replace:
            listed = ", ".join(str(restorer.place(part.path)) for part in made_anew)
            raise InputError(
                f"Nothing was restored, because these are not the backup's, and cannot be mixed with it: "
                f"{listed}. Stop the services, and move them away or give --replace."
            )
        for part in contents.parts:
            restorer.refuse_under_an_agent(part, replace)
        for part in contents.parts:
            restorer.restore_part(part, replace, whole=part in made_anew)
        for history in contents.histories:
            restorer.restore_history(history)
    return restorer.done


@contextmanager
def _opened(file: Path) -> Iterator[tuple[ZipFile, BackupContents]]:
    """All of it is read and checked before anything is written."""
    damaged = InputError(f"{file} is damaged, or is not a backup of Spanpulse; nothing was restored.")
    with file.open("rb") as stream:
        try:
            archive = ZipFile(stream)
            contents = BackupContents.parse(archive.read(CONTENTS_FILE), file)
            files = (item for part in contents.parts for item in part.items if not item.is_folder)
            members = {item.member for item in files} | {each.member for each in contents.histories}
            if archive.testzip() or not members <= set(archive.namelist()):
                raise damaged
        except (
            BadZipFile,
            KeyError,
            EOFError,
            NotImplementedError,
            RuntimeError,
            OSError,
            zlib.error,
        ) as error:
            raise damaged from error
        yield archive, contents


class _Restorer:
    def __init__(self, archive: ZipFile, done: Restored) -> None:
        self._archive, self.done = archive, done
        self._ending = time.strftime(".before-restore-%Y%m%dT%H%M%SZ", time.gmtime())

    def place(self, path: str) -> Path:
        return self.done.folder / path

    def is_made_anew(self, part: Part) -> bool:
        """New keys would be refused by the gateway, and a new journal would hide the history."""
        item = next((each for each in part.items if each.path == part.identity), None)
        if item is None or not self.place(item.path).exists() or not self._differs(item):
            return False
        return part.kind is not PartKind.AGENT or not self._continues_journal(item)

    def refuse_under_an_agent(self, part: Part, replace: bool) -> None:
        folder = self.place(part.path)
        if (
            part.kind is PartKind.AGENT
            and is_running(folder)
            and (replace or not (folder / FILE_NAME).exists())
        ):
            raise InputError(f"Nothing was restored, because an agent is running on {folder}; stop it first.")

    def restore_part(self, part: Part, replace: bool, *, whole: bool) -> None:
        """Files that the backup lacks stay, as newer keys must, unless the ``whole`` part is another."""
        top = self.place(part.path)
        if whole:
            for path in [top] if top.is_file() else list(top.iterdir()):
                self._set_aside(path, top)
        for item in part.items:
            path = self.place(item.path)
            if not path.exists():
                self._create(item, top)
            elif not item.is_folder and path not in self.done.kept and self._differs(item):
                if replace:
                    self._set_aside(path, top)
                    self._create(item, top)
                else:
                    self.done.kept.append(path)

    def restore_history(self, history: SavedHistory) -> None:
        site = load_site(self.place(history.site_file))
        try:
            if (connection := Connection.of_reader(site)) is None:
                raise ServerError("Neither the site file nor SPANPULSE_INFLUX_URL names an InfluxDB.")
            with self._archive.open(history.member) as dumped:
                count = points.load(shared_client(connection), site.database, dumped, history.types)
            self.done.points[history.structure] = count
        except SpanpulseError as error:
            self.done.waiting[history.structure] = str(error)

    def _create(self, item: Item, top: Path) -> None:
        path = self.place(item.path)
        if item.is_folder:
            path.mkdir(mode=0o700, parents=True)
            _give_rights(path, item)
            return
        for log in (Path(f"{path}-wal"), Path(f"{path}-shm")):  # SQLite would apply them to the restored file
            if log.exists():
                self._set_aside(log, top)
        with replacing(path, private=True) as temporary:
            with self._archive.open(item.member) as content, temporary.open("wb") as target:
                shutil.copyfileobj(content, target)
            _give_rights(temporary, item)
        self.done.written.append(path)

    def _set_aside(self, path: Path, top: Path) -> None:
        """Beside its part, in a private folder."""
        aside = top.with_name(top.name + self._ending)
        target = aside / (path.name if path == top else path.relative_to(top))
        aside.mkdir(mode=0o700, exist_ok=True)
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists():
            raise InputError(f"{target} is in the way; restore again in a moment.")
        shutil.move(path, target)
        if aside not in self.done.set_aside:
            self.done.set_aside.append(aside)

    def _differs(self, item: Item) -> bool:
        path, saved, checksum = self.place(item.path), self._archive.getinfo(item.member), 0
        if path.stat().st_size != saved.file_size or Path(f"{path}-wal").exists():
            return True
        with path.open("rb") as file:
            while piece := file.read(_PIECE_BYTES):
                checksum = zlib.crc32(piece, checksum)
        return checksum != saved.CRC

    def _continues_journal(self, item: Item) -> bool:
        """Whether the journal that is there reaches as far back as the saved one."""
        with tempfile.TemporaryDirectory(dir=self.place(item.path).parent) as folder:
            saved = _times(Path(self._archive.extract(item.member, folder)))
        present = _times(self.place(item.path))
        return saved is None or (present is not None and present.start_s <= saved.start_s)


def _times(journal_file: Path) -> Period | None:
    with suppress(SpanpulseError), closing(Journal(journal_file)) as journal:
        return journal.times()
    return None


def _give_rights(path: Path, item: Item) -> None:
    """On a new machine the owner may not exist yet; then ``provision --apply`` hands the files over."""
    if os.name == "posix" and os.geteuid() == 0 and item.owner:
        with suppress(LookupError):
            shutil.chown(path, item.owner)
    path.chmod(item.mode & 0o777)
