"""Text with cells separated by commas, semicolons, tabs, bars or spaces, including Campbell's TOA5."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.csv

from spanpulse.errors import InputError
from spanpulse.notes import guessed
from spanpulse.readers.parts import Part, Sheet
from spanpulse.readers.sheets.cells import columns_of, make_sheet
from spanpulse.readers.sheets.layout import HEAD_ROWS, Layout, Row, find_layout, kind_of
from spanpulse.reading_options import ReadingOptions
from spanpulse.size_limits import MAX_COLUMNS, MAX_VALUES, check_limit
from spanpulse.textfile import decode

_SEPARATORS = "\t;|, "
_HEAD_CHARACTERS = 1_000_000
_SAMPLE_LINES = 20


def read(data: bytes, options: ReadingOptions) -> list[Part]:
    return [sheet_in(decode(data, options.encoding), options)]


def sheet_in(text: str, options: ReadingOptions) -> Sheet:
    text, count = text.rstrip("\0\x1a"), HEAD_ROWS + (options.header_row or 0)
    head = _head(text, count)
    separator = options.separator or _separator(head, options.decimal)
    if not options.separator:
        guessed("Separator", {"\t": "tab", " ": "space"}.get(separator, separator), "--separator")
    if separator == " ":
        text = _with_tabs(text)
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
    text = text[sum(map(len, head[: line_ends[layout.first_row]])) :]
    return make_sheet(_columns(text, delimiter, layout), layout, options, semicolons=separator == ";")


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


def _with_tabs(text: str) -> str:
    """Tabs for the runs of spaces, except within ``Time [s]``. An empty cell shows only by its place."""
    lines = text.split("\n")
    model = _model_line(lines[:HEAD_ROWS])
    width, last, below_header = len(model.split()), text.rstrip().count("\n"), False
    for index, line in enumerate(lines):
        cells = line.split()
        if not cells or (len(cells) == width and index >= HEAD_ROWS):
            lines[index] = "\t".join(cells)
        elif _opens_with_word(cells) and not (len(cells) == width and _opens_with_word(model.split())):
            lines[index] = _header_cells(line, model.split())
            below_header |= lines[index].count("\t") + 1 == width
        elif len(cells) < width and below_header:
            placed = _placed(line, model)
            if not placed and index < last and not any(kind_of(cell) == "word" for cell in cells):
                raise InputError(
                    f"Line {index + 1:,} has {len(cells)} of {width} cells, and spaces do not show which are "
                    "missing; write NaN for them."
                )
            lines[index] = "\t".join(placed if placed and index < last + text.endswith("\n") else cells)
        else:
            lines[index] = "\t".join(cells)
            below_header |= len(cells) == width and index > 0 and lines[index - 1].count("\t") + 1 == width
    return "\n".join(lines)


def _model_line(head: Sequence[str]) -> str:
    """A line of data with no cell missing."""
    filled = [line for line in head if line.strip()]
    recent = filled[len(filled) // 2 :]
    recent = [line for line in recent if not _opens_with_word(line.split())] or recent
    widths = Counter(len(line.split()) for line in recent)
    width = max(width for width, count in widths.items() if count >= max(widths.values()) / 10)
    return next(line for line in reversed(recent) if len(line.split()) == width)


def _opens_with_word(cells: Sequence[str]) -> bool:
    return kind_of(cells[0]) in ("word", "blank") and cells[0].lower() != "nan"


def _placed(line: str, model: str) -> list[str] | None:
    """A short line's cells in the columns that they start or end with; None if it is not of fixed width."""
    columns = [match.span() for match in re.finditer(r"\S+", model)]
    cells = [""] * len(columns)
    for cell in re.finditer(r"\S+", line):
        places = [i for i, (start, end) in enumerate(columns) if start == cell.start() or end == cell.end()]
        if len(places) != 1 or cells[places[0]] or "  " not in line + model:
            return None
        cells[places[0]] = cell[0]
    return cells


def _header_cells(line: str, data: Sequence[str]) -> str:
    """A line of words, split in the first way that gives a cell for each column of the data."""
    bare = re.sub(r"^\s*(#+|%|//)\s*", "", line).strip()
    ways = [
        re.findall(r'"[^"]*"|\S+', bare),
        re.findall(r'"[^"]*"|[^\s\[(]+(?: ?\[[^\]]*\]| ?\([^)]*\))?', bare),
        re.split(r"\s{2,}|\t", bare),
    ]
    if [kind_of(cell) for cell in data[:2]] == ["date", "clock"]:
        ways += [[*cells[:1], "clock", *cells[1:]] for cells in ways]
    fitting = (cells for cells in ways if len(cells) == len(data))
    is_remark = bare != line.strip() and re.search(r"[:=]", bare)
    return "\t".join(line.split() if is_remark else next(fitting, line.split()))
