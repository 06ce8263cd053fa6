"""A history as a CSV file, in the form that ``train`` and ``assess`` read."""

from pathlib import Path
from typing import Any

from spanpulse.columns import STATE
from spanpulse.errors import InputError
from spanpulse.history.interface import ALWAYS, History, column_order
from spanpulse.sidecar import write_sidecar
from spanpulse.table import Table
from spanpulse.terminal import OnProgress
from spanpulse.times import Period, readable
from spanpulse.writers import table_writer


def export_history(
    history: History, path: Path, period: Period = ALWAYS, on_progress: OnProgress | None = None
) -> int:
    """Write the observations of a period in bounded memory, and return how many there are.

    A first pass finds the columns. The agent may add rows meanwhile; they are left for the next export.
    """
    times = history.times()
    if times is None:
        raise InputError("The site has no observations yet; `spanpulse-edge run` makes them.")
    asked = Period(max(period.start_s, times.start_s), min(period.end_s, times.end_s))
    numbers: set[str] = set()
    texts: set[str] = set()
    statements: dict[str, dict[str, Any]] = {}
    total = written = 0
    for table in history.described_tables(asked):
        numbers |= table.numbers.keys()
        texts |= table.texts.keys()
        statements |= {stated["name"]: stated for stated in table.statements()}
        total += len(table)
    if not total:
        span = f"{readable(times.start_s)} to {readable(times.end_s)}"
        raise InputError(f"There are no observations in {period}; the history runs from {span}.")
    with table_writer(path, sorted(numbers, key=column_order), [STATE, *sorted(texts - {STATE})]) as write:
        for table in history.described_tables(asked):
            write(_within(table, numbers, texts))
            written += len(table)
            if on_progress:
                on_progress(written, total)
    write_sidecar(path, list(statements.values()))
    return written


def _within(table: Table, numbers: set[str], texts: set[str]) -> Table:
    """A backlog that arrives between the passes may bring a column that the header lacks."""
    return Table(
        table.time_s,
        {name: column for name, column in table.numbers.items() if name in numbers},
        {name: column for name, column in table.texts.items() if name in texts},
        channels=table.channels,
    )
