"""What the readers tell the user: errors that name their file, notes, and the guesses that they made."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from spanpulse.errors import InputError

_SHOWN = 12


@dataclass(frozen=True)
class Guess:
    source: str
    subject: str
    value: str
    option: str


@dataclass
class ReadingLog:
    """What was guessed and noted while files were read."""

    guesses: list[Guess] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


_account: ContextVar[ReadingLog | None] = ContextVar("account", default=None)
_source: ContextVar[str] = ContextVar("source", default="")


def note(message: str) -> None:
    """Reaches standard error, unless the program sends the logger ``spanpulse.readers`` elsewhere."""
    if account := _account.get():
        account.notes.append(message)
    else:
        logging.getLogger("spanpulse.readers").warning("Note: %s", message)


def guessed(subject: str, value: str, option: str) -> None:
    """Record a choice for ``spanpulse inspect``, with the option that overrules it."""
    if account := _account.get():
        account.guesses.append(Guess(_source.get(), subject, value, option))


@contextmanager
def accounted(account: ReadingLog) -> Iterator[None]:
    token = _account.set(account)
    try:
        yield
    finally:
        _account.reset(token)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the name of a file, or of a part of one, before the message of an ``InputError``."""
    token = _source.set(f"{_source.get()} {source}".strip())
    try:
        yield
    except InputError as error:
        if source:
            error.args = (f"{source}: {error}",)
        raise
    finally:
        _source.reset(token)


def listed(names: Iterable[str]) -> str:
    shown = [repr(name[:60]) for name in dict.fromkeys(names)]
    more = f" and {len(shown) - _SHOWN} more" if len(shown) > _SHOWN else ""
    return ", ".join(shown[:_SHOWN]) + more


def first_and_more(files: Sequence[object]) -> str:
    return str(files[0]) + (f" and {len(files) - 1} more" if len(files) > 1 else "")
