"""Writing tables and records, whole or not at all, in forms that the readers read back."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import orjson

from spanpulse.arrays import Floats
from spanpulse.files import replacing, write_whole
from spanpulse.record import Record
from spanpulse.sidecar import write_sidecar
from spanpulse.table import Table

RECORD_KEY = "spanpulse_record"
RECORD_VERSION = 1

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_CELLS_AT_ONCE = 200_000
_NEGLIGIBLE = 1e-5


def write_table(table: Table, path: Path | str) -> None:
    """Write CSV: ``time`` in ISO 8601 and UTC, the texts, then the numbers. What is missing is left empty."""
    with table_writer(path, list(table.numbers), list(table.texts)) as write:
        write(table)
    write_sidecar(Path(path), table.statements())


@contextmanager
def table_writer(
    path: Path | str, numbers: Sequence[str], texts: Sequence[str] = ()
) -> Iterator[Callable[[Table], None]]:
    """Yield a function that appends a table's rows to a CSV file, which appears when the block ends well."""
    rows_at_once = 1 + _CELLS_AT_ONCE // (1 + len(numbers) + len(texts))
    with replacing(Path(path)) as temporary, temporary.open("w", encoding="utf-8", newline="") as stream:
        stream.write(",".join(map(_text_cell, ["time", *texts, *numbers])) + "\n")

        def write(table: Table) -> None:
            if unknown := (table.numbers.keys() - set(numbers)) | (table.texts.keys() - set(texts)):
                raise ValueError(f"The header has no place for the columns {sorted(unknown)}.")
            for first in range(0, len(table), rows_at_once):
                part = table.rows(slice(first, first + rows_at_once))
                words = (map(_text_cell, part.text(name)) for name in texts)
                values = [_number_rows(part.matrix(numbers))] if numbers else []
                rows = zip(_stamps(part.time_s), *words, *values, strict=True)
                stream.writelines(",".join(row) + "\n" for row in rows)

        yield write


def write_rows(path: Path | str, headers: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    """Write a small CSV file that has no times. NaN is left empty."""

    def cell(value: str | float) -> str:
        return _text_cell(value) if isinstance(value, str) else "" if np.isnan(value) else f"{value:.10g}"

    write_whole(Path(path), "".join(",".join(map(cell, row)) + "\n" for row in (headers, *rows)))


def write_record(record: Record, path: Path | str) -> None:
    """Write a NumPy archive, in single precision where that loses nothing that matters."""
    with replacing(Path(path)) as temporary, temporary.open("wb") as stream:
        np.savez(
            stream,
            spanpulse_record=RECORD_VERSION,
            samples=_compact(record.samples),
            rate_hz=record.rate_hz,
            channels=np.array(record.channels, str),
            units=np.array(record.units, str),
            start_s=np.nan if record.start_s is None else record.start_s,
        )


@lru_cache(maxsize=1024)
def _text_cell(text: str) -> str:
    """Text that a spreadsheet will neither split nor run as a formula."""
    if text.lstrip("'").startswith(_FORMULA_STARTS):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,;"\s]', text) else text


def _stamps(time_s: Floats) -> list[str]:
    """Every row has as many digits as the next, since other programs take the format from the first."""
    moments = np.round(time_s * 1e6).astype("datetime64[us]")
    whole = (moments == moments.astype("datetime64[s]")).all()
    return np.datetime_as_string(moments, unit="s" if whole else "us", timezone="UTC").tolist()


def _number_rows(matrix: Floats) -> list[str]:
    """A JSON array's rows are CSV's, and orjson writes exact floats ten times faster than ``repr``."""
    text = orjson.dumps(np.ascontiguousarray(matrix, float), option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return text[2:-2].replace("null", "").split("],[")


def _compact(samples: Floats) -> np.ndarray:
    """Single precision, unless an offset is so far above a channel's signal that rounding would show."""
    with np.errstate(over="ignore", invalid="ignore"):
        single = samples.astype(np.float32)
        for rounded, exact in zip(single.T, samples.T, strict=True):
            error = np.fmax.reduce(np.abs(rounded - exact), initial=0)
            span = np.fmax.reduce(exact, initial=-np.inf) - np.fmin.reduce(exact, initial=np.inf)
            if np.isinf(error) or error > _NEGLIGIBLE * span > 0:
                return samples
    return single
