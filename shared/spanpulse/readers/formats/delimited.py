"""Text with cells separated by commas, semicolons, tabs, bars or spaces, including Campbell's TOA5."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

import pyarrow as pa
import pyarrow.csv

from spanpulse.errors import InputError
from spanpulse.notes import guessed
from spanpulse.readers.parts import Part, Sheet
from spanpulse.readers.sheets.cells import columns_of, make_sheet
from spanpulse.readers.sheets.layout import HEAD_ROWS, Layout, Row, find_layout, kind_of
from spanpulse.readers.sheets.long_text import read_in_blocks
from spanpulse.readers.sheets.spaces import with_tabs
from spanpulse.reading_options import ReadingOptions
from spanpulse.size_limits import MAX_BYTES, MAX_COLUMNS, MAX_VALUES, check_limit
from spanpulse.textfile import decode, size_of

_SEPARATORS = "\t;|, "
_HEAD_CHARACTERS = 1_000_000
_SAMPLE_LINES = 20


@dataclass(frozen=True)
class _Dialect:
    separator: str
    layout: Layout

    @property
    def delimiter(self) -> str:
        return self.separator.replace(" ", "\t")


def read(stream: BinaryIO, options: ReadingOptions) -> list[Part]:
    """A long file is read a block at a time, unless its rows are irregular: those are judged together."""
    if sheet := read_in_blocks(stream, partial(_sheets_of_blocks, options=options)):
        return [sheet]
    check_limit(size_of(stream), MAX_BYTES, "bytes of text that is not in regular rows")
    return [sheet_in(decode(stream.read(), options.encoding), options)]


def sheet_in(text: str, options: ReadingOptions) -> Sheet:
    dialect, body = _dialect_and_body(text, options)
    cells = _columns(body, dialect.delimiter, dialect.layout)
    return make_sheet(cells, dialect.layout, options, semicolons=dialect.separator == ";")


def _sheets_of_blocks(blocks: Iterator[bytes], options: ReadingOptions) -> Iterator[Sheet]:
    """Semicolons do not settle a block's ``1,234``, since another block may show a decimal point."""
    dialect, widths = None, set()
    for block in blocks:
        text = decode(block, options.encoding).rstrip("\0\x1a")
        if dialect is None:
            dialect, text = _dialect_and_body(text, options)
        elif dialect.separator == " ":
            text = with_tabs(text)
        cells = _columns(text, dialect.delimiter, dialect.layout)
        widths.add(sum(not column.null_count for column in cells))
        if len(widths) > 1 or any(0 < column.null_count < len(column) for column in cells):
            raise InputError("Some of its rows are short.")
        yield make_sheet(cells, dialect.layout, options)


def _dialect_and_body(text: str, options: ReadingOptions) -> tuple[_Dialect, str]:
    text, count = text.rstrip("\0\x1a"), HEAD_ROWS + (options.header_row or 0)
    head = _head(text, count)
    separator = options.separator or _separator(head, options.decimal)
    if not options.separator:
        guessed("Separator", {"\t": "tab", " ": "space"}.get(separator, separator), "--separator")
    if separator == " ":
        text = with_tabs(text)
        head = _head(text, count)
    delimiter = separator.replace(" ", "\t")
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    rows, line_ends = [], [0]
    for row in reader:
        rows.append(row)
        line_ends.append(reader.line_num)
    layout = find_layout(rows, options.header_row, spaced=separator == " ")
    check_limit(text.count("\n") * len(layout.names), MAX_VALUES, "values")
    _check_last_line(text, delimiter, rows[layout.first_row :])
    return _Dialect(separator, layout), text[sum(map(len, head[: line_ends[layout.first_row]])) :]


def _head(text: str, count: int) -> list[str]:
    lines = re.findall(r".*\n|.+", text[:_HEAD_CHARACTERS])
    if len(text) > _HEAD_CHARACTERS and len(lines) < 3:
        raise InputError(f"Lines are too long: the limit is {MAX_COLUMNS:,} columns. Give each time a row.")
    head = lines[: min(count, len(lines) - (len(text) > _HEAD_CHARACTERS))]
    start = "".join(head)[:4000]
    if len(re.findall(r"[\x00-\x08\x0e-\x1a]", start)) > len(start) / 50 + 1:
        raise InputError(
            "It is not in a format that Spanpulse reads: delimited text (UTF-8, Windows, or UTF-16 with "
            "its byte-order mark), a spreadsheet, Parquet, NPY, MAT, HDF5, TDMS, miniSEED, SAC, UFF or WAV."
        )
    if start.lstrip().startswith(("{", "[{", "[\n", "[[", "<?xml", "<!", "<html")):
        raise InputError("It is JSON, XML or HTML, which Spanpulse does not read; export it as CSV.")
    return head


def _separator(head: Sequence[str], decimal: str | None) -> str:
    """The separator that turns the most of the last lines into numbers and times."""
    if head and (declared := re.fullmatch(r'"?sep=(.)"?\s*', head[0])):
        return declared[1]
    lines = [line for line in head if line.strip(_SEPARATORS + "\n") and not line.startswith(("# ", "```"))]
    sample = lines[len(lines) // 2 :][-_SAMPLE_LINES:]
    scores = {separator: _score(sample, separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    one_column = scores[best] < 0 or (best == "," and _is_one_column_with_commas(lines, sample, decimal))
    return "\t" if one_column else best


def _score(lines: Sequence[str], separator: str) -> float:
    """The share of cells that are values; negative if the separator does not split most lines."""
    if separator == " ":
        rows: list[list[str]] = [line.split() for line in lines]
    else:
        rows = [next(_rows([line.replace("\0", "")[:100_000]], separator)) for line in lines]
    if sum(len(row) > 1 for row in rows) <= len(rows) / 2:
        return -1
    kinds = Counter(kind_of(cell.strip()) for row in rows for cell in row[:200])
    share = 1 - kinds["word"] / max(1, kinds.total() - kinds["blank"])
    if separator != " ":
        return share
    glued = any(re.search(r"[;|]|,\D|\D,|,$|,.*,|\..*,.*\.", cell) for row in rows for cell in row[:200])
    if share == 0 or glued:
        return -1
    return 0.999 if share == 1 else 0.001  # Spaces also occur within the cells of other separators.


def _is_one_column_with_commas(lines: Sequence[str], sample: Sequence[str], decimal: str | None) -> bool:
    """Whether lines such as ``0,012`` are one number each, and not two."""
    if not all(re.fullmatch(r"-?\d+(,\d+([eE][-+]?\d+)?)?", line.strip()) for line in sample):
        return False
    if re.search(r"[^\W\d].*,|,.*[^\W\deE]", lines[0]) and kind_of(lines[0].strip()) == "word":
        return False
    one_name = kind_of(lines[0].strip()) == "word"
    return decimal == "," or one_name or any(re.search(r"^-0,|,0\d", line) for line in lines)


def _check_last_line(text: str, delimiter: str, rows: Sequence[Row]) -> None:
    last = text[text.rfind("\n") + 1 :]
    cells = next(_rows([last], delimiter), []) if last.strip() else []
    widths = {len(row) for row in rows[:-1] if row and kind_of(row[0].strip()) != "word"}
    if cells and len(widths) == 1 and len(cells) < min(widths) and re.match(r'\s*"?[-+.\d]', last):
        number = text.count("\n") + 1
        raise InputError(
            f"It is cut off: line {number:,} ends after {len(cells)} of {min(widths)} cells. "
            "Delete that line to use the rest."
        )


def _columns(body: str, delimiter: str, layout: Layout) -> list[pa.Array]:
    """Arrow reads rows of equal length, several times faster than ``csv`` reads any."""
    names = [f"f{index}" for index in range(len(layout.names))]
    if ' "' not in body[:10_000]:
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(body.encode()),
                pyarrow.csv.ReadOptions(autogenerate_column_names=True, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values='"' in body),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            if all(map(pa.types.is_null, table.schema.types[len(names) :])):
                absent = [pa.nulls(len(table), pa.string())] * (len(names) - table.num_columns)
                return [column.combine_chunks() for column in table.columns[: len(names)]] + absent
        except pa.ArrowInvalid:
            pass
    rows = _rows(io.StringIO(body), delimiter)
    return columns_of((row for row in rows if "".join(row).strip() or len(row) > 1), layout)


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
