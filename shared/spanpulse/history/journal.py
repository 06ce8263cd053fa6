"""A history read from the gateway's journal, beside a running agent or after a killed one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from spanpulse.arrays import Floats, Texts
from spanpulse.columns import BUNDLE_VERSION, FAULT, STATE
from spanpulse.errors import InputError
from spanpulse.exchange.messages import (
    DATING,
    EventReport,
    Heartbeat,
    JudgedObservation,
    Message,
    VerdictReport,
)
from spanpulse.history.interface import ALWAYS, History, LatestState
from spanpulse.incidents import Incident, IncidentKind
from spanpulse.journal import Journal, JournalDamagedError, decode_row
from spanpulse.settings.site import Site
from spanpulse.table import Table
from spanpulse.times import Period

_CHUNK_ROWS = 500
Answer = TypeVar("Answer")
Kind = TypeVar("Kind", bound=Message)


class JournalHistory(History):
    def __init__(self, path: Path, site: Site | None = None) -> None:
        self.site = site
        self.path = path

    def tables(self, period: Period = ALWAYS, columns: Sequence[str] | None = None) -> Iterator[Table]:
        if self.path.exists():
            with self._open() as journal:
                yield from read_tables(journal, period, columns)

    def sample(self, period: Period, columns: Sequence[str], most: int) -> Table:
        starts_s = np.linspace(period.start_s, period.end_s, most + 1).tolist()
        bodies: list[bytes] = self._read(
            lambda journal: list(journal.first_bodies(starts_s, period.end_s)), []
        )
        return _narrowed(_table(bodies), columns)

    def times(self) -> Period | None:
        return self._read(Journal.times, None)

    def latest_state(self) -> LatestState | None:
        last = self._last(JudgedObservation)
        return LatestState(last.time_s, last.state, last.bundle_version) if last else None

    def latest_heartbeat(self) -> Heartbeat | None:
        return self._last(Heartbeat)

    def progress(self, period: Period) -> list[tuple[float, float]]:
        beats: list[Heartbeat] = self._read(lambda journal: journal.messages(Heartbeat, period), [])
        return [(beat.time_s, beat.last_window_s) for beat in beats if beat.last_window_s is not None]

    def incidents(self, period: Period = ALWAYS) -> list[Incident]:
        return [one for one in self._changes(period) if one.kind != IncidentKind.NOTICE]

    def notices(self, period: Period = ALWAYS) -> list[Incident]:
        return [one for one in self._changes(period) if one.kind == IncidentKind.NOTICE]

    def latest_report(self) -> VerdictReport | None:
        return self._last(VerdictReport)

    def reports(self, period: Period = ALWAYS) -> list[VerdictReport]:
        return self._read(lambda journal: journal.messages(VerdictReport, period), [])

    def events(self, period: Period = ALWAYS) -> list[EventReport]:
        return self._read(lambda journal: journal.messages(EventReport, period), [])

    def backlog(self) -> tuple[int, int]:
        """How many messages wait for upload, and how many the server refused."""
        return self._read(Journal.backlog, (0, 0))

    def recent_columns(self, rows: int = 1000) -> set[str]:
        """The columns that any of the last observations has."""

        def columns(journal: Journal) -> set[str]:
            bodies = journal.last_bodies(JudgedObservation, rows)
            return {name for body in bodies for name in decode_row(body)[1]}

        return self._read(columns, set())

    def _changes(self, period: Period) -> list[Incident]:
        return self._read(lambda journal: journal.messages(Incident, period), [])

    def _last(self, kind: type[Kind]) -> Kind | None:
        return self._read(lambda journal: next(iter(journal.last(kind)), None), None)

    def _read(self, question: Callable[[Journal], Answer], without_journal: Answer) -> Answer:
        if not self.path.exists():
            return without_journal
        with self._open() as journal:
            return question(journal)

    @contextmanager
    def _open(self) -> Iterator[Journal]:
        try:
            with closing(Journal(self.path)) as journal:
                yield journal
        except JournalDamagedError as error:
            raise InputError(
                f"{error} Start or restart `spanpulse-edge run`, which rescues what can be read."
            ) from error


def read_tables(journal: Journal, period: Period, columns: Sequence[str] | None = None) -> Iterator[Table]:
    bodies = journal.bodies(JudgedObservation, period)
    while table := _table(islice(bodies, _CHUNK_ROWS)):
        yield table if columns is None else _narrowed(table, columns)


def _narrowed(table: Table, columns: Sequence[str]) -> Table:
    numbers = {name: table.numbers[name].copy() for name in columns if name in table.numbers}
    texts = {name: table.texts[name] for name in (STATE, *columns) if name in table.texts}
    return Table(table.time_s, numbers, texts)


def _table(bodies: Iterable[bytes]) -> Table:
    rows = [decode_row(body) for body in bodies]
    heads = [head for head, _, _ in rows]
    numbers = _numbers([(names, values) for _, names, values in rows])
    if any(head.bundle_version is not None for head in heads):
        numbers[BUNDLE_VERSION] = np.array([head.bundle_version for head in heads], dtype=float)
    texts: dict[str, Texts] = defaultdict(lambda: np.full(len(rows), "", dtype=object))
    for row, head in enumerate(heads):
        texts[STATE][row] = head.state.value
        if head.dating:
            texts[DATING][row] = head.dating
        for name, fault in head.faults.items():
            texts[name + FAULT][row] = fault.value
    return Table(np.array([head.time_s for head in heads], dtype=float), numbers, dict(texts))


def _numbers(rows: Sequence[tuple[tuple[str, ...], Floats]]) -> dict[str, Floats]:
    """Rows that have the same columns are copied together."""
    alike = defaultdict(list)
    for row, (names, _) in enumerate(rows):
        alike[names].append(row)
    places = {name: place for place, name in enumerate(dict.fromkeys(chain.from_iterable(alike)))}
    matrix = np.full((len(places), len(rows)), np.nan)
    for names, which in alike.items():
        matrix[np.ix_([places[name] for name in names], which)] = np.array([rows[row][1] for row in which]).T
    return dict(zip(places, matrix, strict=True))
