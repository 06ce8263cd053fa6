"""A history read from a structure's database in InfluxDB."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from spanpulse.columns import BUNDLE_VERSION, STATE
from spanpulse.documents import Document, from_json
from spanpulse.errors import InputError
from spanpulse.exchange.messages import Checkpoint, EventReport, Heartbeat, RowCount, VerdictReport
from spanpulse.history.interface import ALWAYS, History, LatestState
from spanpulse.incidents import Incident, State
from spanpulse.influx import schema
from spanpulse.influx.client import InfluxClient, QuerySeries
from spanpulse.influx.text import decode, encode_column, identifier
from spanpulse.settings.site import Site
from spanpulse.table import Table
from spanpulse.times import Period

_LATEST = "ORDER BY time DESC LIMIT 1"
_LAST_MILLISECOND = 9e12  # InfluxDB's times end in 2262


class InfluxHistory(History):
    def __init__(self, client: InfluxClient, database: str, site: Site | None = None) -> None:
        self.site = site
        self.client = client
        self.database = database

    def tables(self, period: Period = ALWAYS, columns: Sequence[str] | None = None) -> Iterator[Table]:
        keys = dict.fromkeys([schema.SCHEMA_VERSION, STATE, *map(encode_column, columns or ())])
        listed = "*::field" if columns is None else ", ".join(map(identifier, keys))
        select = f"SELECT {listed} FROM {identifier(schema.OBSERVATION)} {_where(period)}"
        return map(self._table, self._query(select))

    def sample(self, period: Period, columns: Sequence[str], most: int) -> Table:
        names = map(identifier, dict.fromkeys(map(encode_column, columns)))
        listed = ", ".join(f"first({name}) AS {name}" for name in names)
        part_ms = max(math.ceil(1000 * (period.end_s - period.start_s) / most), 1)
        parts = f"GROUP BY time({part_ms}ms, {math.floor(1000 * period.start_s) % part_ms}ms) fill(none)"
        select = f"SELECT {listed} FROM {identifier(schema.OBSERVATION)} {_where(period)} {parts}"
        return Table.concatenate(list(map(self._table, self._query(select))))

    def times(self) -> Period | None:
        ends = [self._select([STATE], schema.OBSERVATION, clause) for clause in ("LIMIT 1", _LATEST)]
        return Period(*(rows[0]["time"] / 1000 for rows in ends)) if all(ends) else None

    def latest_state(self) -> LatestState | None:
        """The last week is asked first, since a query with no bound opens every year's files."""
        for clause in (f"WHERE time > now() - 7d {_LATEST}", _LATEST):
            for row in self._select([STATE, BUNDLE_VERSION], schema.OBSERVATION, clause):
                return LatestState(row["time"] / 1000, State(row[STATE]), row[BUNDLE_VERSION])
        return None

    def latest_heartbeat(self) -> Heartbeat | None:
        """One dated tomorrow or later came from a wrong clock, and must not hide a gateway's silence."""
        clause = f"WHERE time < now() + 1d {_LATEST}"
        return next(iter(self._documents(Heartbeat, schema.HEARTBEAT, clause)), None)

    def progress(self, period: Period) -> list[tuple[float, float]]:
        rows = self._select(["last_window_s"], schema.HEARTBEAT, _where(period))
        return [(row["time"] / 1000, row["last_window_s"]) for row in rows]

    def incidents(self, period: Period = ALWAYS) -> list[Incident]:
        return self._documents(Incident, schema.INCIDENT, _where(period))

    def notices(self, period: Period = ALWAYS) -> list[Incident]:
        return self._documents(Incident, schema.NOTICE, _where(period))

    def latest_report(self) -> VerdictReport | None:
        return next(iter(self._documents(VerdictReport, schema.VERDICT, _LATEST)), None)

    def reports(self, period: Period = ALWAYS) -> list[VerdictReport]:
        return self._documents(VerdictReport, schema.VERDICT, _where(period))

    def events(self, period: Period = ALWAYS) -> list[EventReport]:
        return self._documents(EventReport, schema.EVENT, _where(period))

    def count(self, period: Period = ALWAYS) -> int:
        """How many observations are stored."""
        select = f"SELECT count({identifier(STATE)}) FROM {identifier(schema.OBSERVATION)} {_where(period)}"
        return sum(row["count"] for row in self.client.rows(self.database, select))

    def row_count(self, period: Period = ALWAYS) -> RowCount:
        clauses = (f"{_where(period)} {end}" for end in ("LIMIT 1", _LATEST))
        ends = [
            row["time"] / 1000 for one in clauses for row in self._select([STATE], schema.OBSERVATION, one)
        ]
        return RowCount(self.count(Period(*ends)), *ends) if len(ends) == 2 else RowCount()

    def checkpoint_time(self, until_s: float) -> float | None:
        """When the latest checkpoint up to about this time was taken."""
        rows = self._select([schema.TAKEN], schema.CHECKPOINT, f"{_where(Period(end_s=until_s))} {_LATEST}")
        return rows[0][schema.TAKEN] if rows else None

    def checkpoint(self, until_s: float) -> Checkpoint | None:
        clause = f"{_where(Period(end_s=until_s))} {_LATEST}"
        for row in self.client.rows(self.database, f"SELECT * FROM {identifier(schema.CHECKPOINT)} {clause}"):
            parts = (row[schema.PART.format(number)] for number in range(row[schema.PARTS]))
            return Checkpoint(row[schema.TAKEN], "".join(parts))
        return None

    def _documents(self, kind: type[Document], measurement: str, clause: str) -> list[Document]:
        rows = self._select([schema.DOCUMENT], measurement, clause)
        return [from_json(kind, decode(row[schema.DOCUMENT])) for row in rows]

    def _query(self, statement: str) -> Iterator[QuerySeries]:
        self.client.require_long_queries()
        return self.client.query(self.database, statement)

    def _rows(self, statement: str) -> list[dict[str, Any]]:
        self.client.require_long_queries()
        return self.client.rows(self.database, statement)

    def _select(self, keys: Sequence[str], measurement: str, clause: str) -> list[dict[str, Any]]:
        listed = ", ".join(map(identifier, [schema.SCHEMA_VERSION, *keys]))
        rows = self._rows(f"SELECT {listed} FROM {identifier(measurement)} {clause}")
        self._check_versions([row[schema.SCHEMA_VERSION] for row in rows])
        return [row for row in rows if row[keys[0]] is not None]

    def _table(self, series: QuerySeries) -> Table:
        found = dict(zip(series.columns, zip(*series.values, strict=True), strict=True))
        self._check_versions(found.pop(schema.SCHEMA_VERSION, ()))
        found.pop(schema.LEVEL, None)
        time_s = np.array(found.pop("time"), dtype=float) / 1000
        numbers, texts = {}, {}
        for key, column in found.items():
            first = next((value for value in column if value is not None), None)
            if isinstance(first, str):
                texts[decode(key)] = np.array([value or "" for value in column], dtype=object)
            elif first is not None:
                numbers[decode(key)] = np.array(column, dtype=float)
        return Table(time_s, numbers, texts)

    def _check_versions(self, versions: Sequence[int | None]) -> None:
        newest = max(filter(None, versions), default=schema.VERSION)
        if newest > schema.VERSION:
            raise InputError(
                f"The database {self.database} has schema {newest}, and this Spanpulse reads "
                f"{schema.VERSION}; upgrade Spanpulse."
            )


def _where(period: Period) -> str:
    start_ms, end_ms = np.clip(
        [period.start_s * 1000, period.end_s * 1000], -_LAST_MILLISECOND, _LAST_MILLISECOND
    )
    # A microsecond's allowance, for times in whole milliseconds that a float holds inexactly
    return f"WHERE time >= {math.ceil(start_ms - 5e-4)}ms AND time <= {math.floor(end_ms + 5e-4)}ms"
