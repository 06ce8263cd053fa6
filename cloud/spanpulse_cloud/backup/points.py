"""A structure's InfluxDB points, out and back in. Each line of the dump is one piece of a query's answer."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO, Any

import orjson

from spanpulse.influx import line, schema
from spanpulse.influx.client import InfluxClient, QuerySeries, ServerError
from spanpulse.influx.text import identifier

Types = dict[str, dict[str, str]]
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "integer": int,
    "boolean": bool,
    "string": str,
}
_NS_IN_MS = 1_000_000
_REQUEST_BYTES = 5_000_000
"""InfluxDB refuses a request of over 25 MB."""


def dump(client: InfluxClient, database: str, file: IO[bytes]) -> tuple[int, Types]:
    """Write all points, and return their number and the fields' types.

    Observations go first: incidents are uploaded before them, so none that a saved row implies is missed.
    """
    names = [row["name"] for row in client.rows(database, "SHOW MEASUREMENTS")]
    count = 0
    for name in sorted(names, key=lambda name: name != schema.OBSERVATION):
        for series in client.query(database, f"SELECT * FROM {identifier(name)} GROUP BY *"):
            file.write(orjson.dumps(series) + b"\n")
            count += len(series.values)
    types: Types = {}
    for series in client.query(database, "SHOW FIELD KEYS"):
        types.setdefault(series.name, {}).update((row[0], row[1]) for row in series.values)
    return count, types


def load(client: InfluxClient, database: str, dumped: Iterable[bytes], types: Types) -> int:
    """Write the points that the database lacks, and return their number.

    One that it has may be newer, as an incident that has been closed since is, and is left alone.
    """
    _create_if_missing(client, database)
    count = 0
    for series in (QuerySeries(**orjson.loads(piece)) for piece in dumped):
        lines = list(_missing_lines(client, database, series, types[series.name]))
        at_once = max(_REQUEST_BYTES // max(map(len, lines), default=1), 1)
        for first in range(0, len(lines), at_once):
            client.write(database, lines[first : first + at_once])
        count += len(lines)
    return count


def _missing_lines(
    client: InfluxClient, database: str, series: QuerySeries, types: Mapping[str, str]
) -> Iterator[str]:
    stored_ms = _stored_times_ms(client, database, series)
    names = series.columns[1:]
    conversions = [_CONVERSIONS[types[name]] for name in names]  # JSON gives the float 1.0 as 1
    for time_ms, *values in series.values:
        if time_ms not in stored_ms:
            row = zip(names, conversions, values, strict=True)
            fields = {name: convert(value) for name, convert, value in row if value is not None}
            yield line(series.name, series.tags, fields, time_ms * _NS_IN_MS)


def _stored_times_ms(client: InfluxClient, database: str, series: QuerySeries) -> set[int]:
    """Every point of ours has the schema's version."""
    during = f"time >= {series.values[0][0]}ms AND time <= {series.values[-1][0]}ms"
    select = f"SELECT {schema.SCHEMA_VERSION} FROM {identifier(series.name)} WHERE {during} GROUP BY *"
    same = (each for each in client.query(database, select) if _tags(each) == _tags(series))
    return {row[0] for each in same for row in each.values}


def _tags(series: QuerySeries) -> dict[str, str]:
    return {key: value for key, value in series.tags.items() if value}


def _create_if_missing(client: InfluxClient, database: str) -> None:
    """Only an administrator may. On a provisioned server, ``provision --apply`` does."""
    if database not in (row["name"] for row in client.rows("", "SHOW DATABASES")):
        try:
            client.rows("", f"CREATE DATABASE {identifier(database)}")
        except ServerError as error:
            raise ServerError(f"{client.url} has no database {database} that this user may use.") from error
