"""One agent to a site. The system releases the lock when its holder dies, however that happens."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from spanpulse.errors import InputError
from spanpulse.settings.site import Site

# An empty database: SQLite's locks work on every system, and can be tested without the right to write.
_FILE_NAME = "agent.lock"
_WAIT_S = 0.2  # longer than ``is_running`` holds the lock


@contextmanager
def sole_agent(site: Site) -> Iterator[None]:
    site.data_folder.mkdir(parents=True, exist_ok=True)
    path = site.data_folder / _FILE_NAME
    if not path.exists():
        path.touch()
    with closing(sqlite3.connect(path, timeout=_WAIT_S)) as lock:
        if _is_locked(lock, "PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE"):
            raise InputError(f"Another agent is already running on {site.data_folder}; stop it first.")
        yield


def is_running(data_folder: Path) -> bool:
    """It only reads, so any user may ask."""
    path = data_folder / _FILE_NAME
    if not path.exists():
        return False
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", timeout=0, uri=True)) as lock:
        return _is_locked(lock, "PRAGMA schema_version")


def _is_locked(lock: sqlite3.Connection, statements: str) -> bool:
    try:
        lock.executescript(statements)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise OSError(f"The agent's lock cannot be used: {error}.") from error
        return True
    return False
