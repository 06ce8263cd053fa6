"""People's logins, in one private file. It is read at each request, so a change takes effect at once."""

from __future__ import annotations

import hashlib
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from filelock import FileLock
from pydantic import ConfigDict

from spanpulse.errors import InputError
from spanpulse.exchange.orders import Document
from spanpulse.files import write_whole
from spanpulse.settings.section import Section
from spanpulse.times import DAY_S
from spanpulse_provisioning.addresses import CONSOLE_FOLDER

SESSION_S = 14 * DAY_S
SHORTEST_PASSWORD, LONGEST_NAME = 12, 80

_HASHER = PasswordHasher()
_HASHING = threading.Semaphore(2)  # each hash takes 64 MB


class LoginRole(StrEnum):
    VIEWER = "viewer"
    ENGINEER = "engineer"


class Person(Section):
    """``structures`` has the ids of those that the person may see, and is None for all."""

    name: str
    role: LoginRole = LoginRole.VIEWER
    structures: tuple[str, ...] | None = None
    password_hash: str = ""

    @property
    def may_act(self) -> bool:
        return self.role == LoginRole.ENGINEER

    @property
    def stamp(self) -> str:
        """Kept in a session, which therefore ends when the password changes."""
        return hashlib.sha256(self.password_hash.encode()).hexdigest()[:32]

    def may_see(self, structure: str) -> bool:
        return self.structures is None or structure in self.structures

    def with_password(self, password: str) -> Person:
        if len(password) < SHORTEST_PASSWORD:
            raise InputError(f"A password needs at least {SHORTEST_PASSWORD} characters.")
        return self.model_copy(update={"password_hash": _HASHER.hash(password)})


class Register(Document):
    """``people`` is by ``login_key``. ``ended`` has the sessions that logged out, and when they did."""

    model_config = ConfigDict(frozen=False)

    people: dict[str, Person] = {}  # noqa: RUF012 - pydantic copies it
    ended: dict[str, float] = {}  # noqa: RUF012


def login_key(name: str) -> str:
    """Phones add capitals and spaces by themselves."""
    return " ".join(name.split()).casefold()


class Logins:
    def __init__(self, server: Path) -> None:
        self.server, self.folder = server, server / CONSOLE_FOLDER
        self._path = self.folder / "logins.json"
        if not (self.folder / "session.key").is_file():
            raise InputError(f"{server} is not a server's folder; `spanpulse provision` writes one.")

    def read(self) -> Register:
        return Register.parse(self._path.read_bytes(), self._path) if self._path.exists() else Register()

    def hosts(self) -> list[str]:
        """The front's names, as a browser writes them."""
        names = (self.folder / "hosts").read_text(encoding="utf-8").split()
        return [f"[{name}]" if ":" in name else name.encode("idna").decode() for name in names]

    def find(self, name: str) -> Person | None:
        return self.read().people.get(login_key(name))

    def keep(self, person: Person) -> None:
        if not (person.name.strip() and person.name.isprintable() and len(person.name) <= LONGEST_NAME):
            raise InputError(f"A name is one line of 1 to {LONGEST_NAME} characters.")
        with self._editing() as register:
            register.people[login_key(person.name)] = person

    def remove(self, name: str) -> None:
        with self._editing() as register:
            if register.people.pop(login_key(name), None) is None:
                raise InputError(f"There is no login {name!r}.")

    def check(self, name: str, password: str) -> Person | None:
        """An unknown name takes as long as a wrong password, so that names cannot be found by timing."""
        person = self.find(name)
        with _HASHING:
            if person is None:
                _HASHER.hash(password)
                return None
            try:
                _HASHER.verify(person.password_hash, password)
            except (VerificationError, InvalidHashError):
                return None
        return person

    def of_session(self, name: str, stamp: str, session: str) -> Person | None:
        register = self.read()
        person = register.people.get(login_key(name))
        return person if person and person.stamp == stamp and session not in register.ended else None

    def end_session(self, session: str) -> None:
        now_s = time.time()
        with self._editing() as register:
            unexpired = {one: at_s for one, at_s in register.ended.items() if at_s > now_s - SESSION_S}
            register.ended = unexpired | {session: now_s}

    @contextmanager
    def _editing(self) -> Iterator[Register]:
        lock = self._path.with_suffix(".lock")
        with FileLock(lock):
            register = self.read()
            yield register
            write_whole(self._path, register.to_bytes(), private=True)
            if os.name == "posix" and os.geteuid() == 0:  # the console's own user must still read them
                owner = self.folder.stat()
                for path in (self._path, lock):
                    os.chown(path, owner.st_uid, owner.st_gid)
