"""Making a backup while everything runs.

Databases are copied as of one moment, and a service folder under the locks of its writers. Every other file
is only ever replaced whole. The service's files go first, so that the history is never older than they are.
"""

from __future__ import annotations

import os
import shutil
import sqlite3
import stat
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from filelock import FileLock

from spanpulse.errors import InputError, SpanpulseError
from spanpulse.exchange.orders import root_file, service_folder
from spanpulse.files import check_outputs, replacing
from spanpulse.influx import Connection
from spanpulse.influx.client import ServerError, shared_client
from spanpulse.journal import FILE_NAME
from spanpulse.settings.site import Site
from spanpulse_cloud.backup import points
from spanpulse_cloud.backup.contents import (
    CONTENTS_FILE,
    BackupContents,
    Item,
    Part,
    PartKind,
    SavedHistory,
    history_member,
)

_OF_THE_SERVER = ("secrets", "nginx", "influxdb", "gateways", "raw", "service.env")
_PASSING = (".lock", ".part", "-wal", "-shm")


@dataclass(frozen=True)
class _Source:
    kind: PartKind
    path: Path
    identity: str | None = None
    locks: tuple[str, ...] = ()
    without: tuple[str, ...] = ()


def back_up(sites: Sequence[Site], output: Path) -> BackupContents:
    """The file is readable by its owner alone from its first byte, and appears only once it is whole."""
    sources = [each for site in sites for each in _of_site(site)] + list(_of_server())
    sources = [source for source in dict.fromkeys(sources) if source.path.exists()]
    check_outputs([output], [source.path for source in sources])
    for source in (each for each in sources if output.resolve().is_relative_to(each.path.resolve())):
        raise InputError(f"{output} would lie in {source.path}, which is backed up; choose another place.")
    base = Path(os.path.commonpath([source.path.parent for source in sources]))
    with (
        replacing(output, private=True) as temporary,
        ZipFile(temporary, "w", ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        writer = _Writer(archive, base, output.parent)
        parts = tuple(map(writer.add_part, sources))
        histories = tuple(filter(None, map(writer.add_history, sites)))
        contents = BackupContents(time_s=time.time(), base=str(base), parts=parts, histories=histories)
        archive.writestr(CONTENTS_FILE, contents.to_bytes())
    return contents


def server_folder() -> Path | None:
    """The provisioned server whose ``service.env`` is in force: its password lies in ``secrets/``."""
    password_file = Path(os.environ.get("SPANPULSE_INFLUX_PASSWORD_FILE", "")).absolute()
    folder = password_file.parent.parent
    return folder if password_file.parent.name == "secrets" and (folder / "service.env").is_file() else None


def _of_site(site: Site) -> Iterator[_Source]:
    named = [*site.notifications.files, *(path for each in site.sensors for path in each.credential_files)]
    named += filter(None, [site.server.password_file, site.server.ca_file] if site.server else [])
    for path in (site.path, *map(site.resolve, named)):
        yield _Source(PartKind.SETTINGS, _plain(path))
    yield _Source(PartKind.SETTINGS, _plain(root_file(site)), identity=".")
    first_root = "repository/metadata/1.root.json"
    yield _Source(
        PartKind.SERVICE, _plain(service_folder(site)), first_root, ("ledger.lock", "repository.lock")
    )
    data = _plain(site.data_folder)
    yield _Source(PartKind.AGENT, data, FILE_NAME, without=("raw/ring", "updates"))
    yield _Source(PartKind.AGENT, data / "updates", locks=("installed.lock",))


def _of_server() -> Iterator[_Source]:
    if folder := server_folder():
        for name in _OF_THE_SERVER:
            yield _Source(
                PartKind.SERVER, _plain(folder / name), "authority.crt" if name == "secrets" else None
            )


def _plain(path: Path) -> Path:
    """Without ``..``, but with its links, so that a restored site file finds it by the same way."""
    return Path(os.path.normpath(path.absolute()))


class _Writer:
    def __init__(self, archive: ZipFile, base: Path, scratch: Path) -> None:
        self._archive, self._base, self._scratch = archive, base, scratch
        self._written: set[str] = set()

    def add_part(self, source: _Source) -> Part:
        above = [path for path in reversed(source.path.parents) if path.is_relative_to(self._base)]
        items = list(map(self._item, above))
        with ExitStack() as held:
            for name in source.locks:
                held.enter_context(_lock(source.path / name))
            for path in _walk(source.path, [source.path / name for name in source.without]):
                with suppress(FileNotFoundError):  # A raw file has been uploaded, and is met further on
                    items.append(self._add(path))
        identity = source.identity and self._name(source.path / source.identity)
        identity = identity if identity in {item.path for item in items} else None
        return Part(kind=source.kind, path=self._name(source.path), identity=identity, items=tuple(items))

    def add_history(self, site: Site) -> SavedHistory | None:
        if (connection := Connection.of_reader(site)) is None:
            return None
        with self._archive.open(history_member(site.id), "w", force_zip64=True) as file:
            try:
                count, types = points.dump(shared_client(connection), site.database, file)
            except ServerError as error:
                advice = " Source the server's service.env first." * (error.status in (401, 403))
                raise SpanpulseError(f"No backup was made of {site.path}. {error}{advice}") from error
        return SavedHistory(structure=site.id, site_file=self._name(site.path), points=count, types=types)

    def _add(self, path: Path) -> Item:
        item = self._item(path)
        if item.is_folder or item.member in self._written:
            return item
        if path.suffix == ".sqlite" and self._add_database(path, item):
            return item
        with path.open("rb") as content:
            self._write(item, content)
        return item

    def _add_database(self, path: Path, item: Item) -> bool:
        """False for a damaged one that the agent has set aside, which is saved as it lies."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            copy = Path(folder) / path.name
            try:
                with (
                    closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=60)) as live,
                    closing(sqlite3.connect(copy)) as snapshot,
                ):
                    live.backup(snapshot)
            except sqlite3.DatabaseError as error:
                if isinstance(error, sqlite3.OperationalError):
                    raise SpanpulseError(f"No backup was made: {path} cannot be copied: {error}.") from error
                return False
            with copy.open("rb") as content:
                self._write(item, content)
        return True

    def _write(self, item: Item, content: IO[bytes]) -> None:
        entry = ZipInfo(item.member, time.localtime()[:6])
        entry.compress_type = ZIP_STORED if item.path.endswith((".npz", ".zip")) else ZIP_DEFLATED
        entry.external_attr = (stat.S_IFREG | item.mode) << 16  # So that unzip keeps the keys private too
        with self._archive.open(entry, "w", force_zip64=True) as member:
            shutil.copyfileobj(content, member)
        self._written.add(item.member)

    def _item(self, path: Path) -> Item:
        status, owner = path.stat(), ""
        with suppress(KeyError, NotImplementedError):
            owner = path.owner()
        is_folder, mode = stat.S_ISDIR(status.st_mode), stat.S_IMODE(status.st_mode)
        return Item(path=self._name(path), is_folder=is_folder, mode=mode, owner=owner)

    def _name(self, path: Path) -> str:
        return path.relative_to(self._base).as_posix()


def _walk(path: Path, without: Sequence[Path]) -> Iterator[Path]:
    """A folder's own files come before its folders, so the inbox is never older than the journal."""
    if path in without or path.name.endswith(_PASSING):
        return
    if path.is_file() or path.is_dir():
        yield path
    for child in sorted(path.iterdir(), key=lambda each: (each.is_dir(), each.name)) if path.is_dir() else ():
        yield from _walk(child, without)


def _lock(path: Path) -> FileLock:
    """One that root leaves behind would shut the service out."""
    if os.name == "posix" and os.geteuid() == 0 and not path.exists():
        path.touch()
        with suppress(FileNotFoundError):
            os.chown(path, path.parent.stat().st_uid, -1)
    return FileLock(path)
