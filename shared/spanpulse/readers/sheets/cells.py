"""From the rows of text below a header to a sheet."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spanpulse.arrays import Floats, Integers, Mask
from spanpulse.errors import InputError
from spanpulse.guessing.headers import names_time
from spanpulse.notes import listed, note
from spanpulse.readers.numbers import NO_VALUE, is_number
from spanpulse.readers.parts import Column, Sheet
from spanpulse.readers.sheets.conversion import with_numbers
from spanpulse.readers.sheets.layout import SUMMARY, Layout, Row, kind_of, padded
from spanpulse.readers.texts import as_mask, as_numpy, as_texts, taken, without_nulls
from spanpulse.reading_options import ReadingOptions

_CELLS_AT_ONCE = 200_000
_SHORTEST_EMPTY_GAP = 3
_MOST_NON_DATA_ROWS = 10_000
_FEW_SHORT_ROWS = 0.1


def columns_of(rows: Iterable[Row], layout: Layout) -> list[pa.Array]:
    """Rows of any length as columns, with null past a row's end. A row with too many cells is not trusted."""
    width, remaining = len(layout.names), iter(rows)
    chunks = [[as_texts([])] for _ in range(width)]
    overlong: list[Row] = []
    while batch := list(islice(remaining, 1 + _CELLS_AT_ONCE // width)):
        for index, row in enumerate(batch):
            if len(row) > width and "".join(row[width:]).strip():
                _check_header(row, layout)
                overlong += [row] if any(kind_of(cell.strip()) == "number" for cell in row[:3]) else []
                batch[index] = []
        columns = zip_longest(*batch, [""] * width)
        for chunk, cells in zip(chunks, columns, strict=False):
            chunk.append(as_texts(cells[:-1]))
    if overlong:
        message = f"{len(overlong)} rows have more than {width} cells, the first being {listed(overlong[0])}"
        if len(overlong) > sum(map(len, chunks[0])) / 100:
            raise InputError(f"{message}.")
        note(f"{message}. They are left out.")
    return [pa.concat_arrays(chunk) for chunk in chunks]


def make_sheet(
    cells: Sequence[pa.Array], layout: Layout, options: ReadingOptions, *, semicolons: bool = False
) -> Sheet:
    absent = [as_mask(column.is_null()) for column in cells if column.null_count]
    widths = len(cells) - sum(absent, np.zeros(len(cells[0]), int))
    cells = [without_nulls(column) for column in cells]
    if options.missing:
        marks = "|".join(re.escape(mark) for mark in options.missing if not is_number(mark))
        cells = [pc.replace_substring_regex(column, rf"^\s*({marks})\s*$", "") for column in cells]
    fields = zip(layout.names, cells, layout.units, strict=True)
    sheet = Sheet([Column(*field) for field in fields], layout.preamble)
    if (skipped := _non_data_rows(cells, layout) | _spacing_rows(cells)).any():
        sheet, widths = sheet.rows(np.flatnonzero(~skipped)), widths[~skipped]
    if not len(sheet):
        raise InputError("It has a header and no rows of numbers.")
    sheet = with_numbers(sheet, options.decimal, semicolons=semicolons)
    _blank_shifted(sheet, widths)
    empty = [column for column in sheet.numbers if not column.name and np.isnan(column.values).all()]
    if not layout.header:
        empty = [column for column in empty if column is sheet.columns[-1] and len(empty) < len(cells)]
    return sheet.without(empty)


def _blank_shifted(sheet: Sheet, widths: Integers) -> None:
    """Blank the short rows that may have lost a cell before their end, which moves the later ones left.

    The last value of such a row would suit the last column. Where short rows are many, as when a writer
    omits empty cells at the end, that value must also not suit the column in which it stands.
    """
    short = (widths > 1) & (widths < widths.max())
    end = sheet.columns[widths.max() - 1]
    if not short[:-1].any() or end.is_text or np.isnan(end.values).all():
        return
    full, ambiguous = widths == widths.max(), np.zeros(len(sheet), bool)
    last = end.values[full]
    for width in np.unique(widths[short]):
        if not (column := sheet.columns[width - 1]).is_text:
            rows = widths == width
            in_place = _lie_among(column.values[rows], column.values[full]) & (short.mean() > _FEW_SHORT_ROWS)
            ambiguous[rows] = _lie_among(column.values[rows], last) & ~in_place
    message = f"{short.sum()} rows have fewer than {widths.max()} cells, first data row {short.argmax() + 1}"
    if not ambiguous.any() or (short.mean() > _FEW_SHORT_ROWS and ambiguous.sum() < short.sum() / 2):
        note(f"{message}. The cells that they lack are taken to be the last ones.")
        return
    note(f"{message}. {ambiguous.sum()} do not show which they lack, and count as missing.")
    for column in sheet.numbers:
        column.values[ambiguous] = np.nan


def _lie_among(values: Floats, others: Floats) -> Mask:
    """Within the range of the others, widened by its own size on each side."""
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    with np.errstate(invalid="ignore", over="ignore"):
        return (values >= 2 * low - high) & (values <= 2 * high - low)


def _non_data_rows(cells: Sequence[pa.Array], layout: Layout) -> Mask:
    """The rows that are comments, totals or footers, or the header again where files were joined."""
    first = next((column for column in cells if any(column[:20].to_pylist())), cells[0])
    kinds = [kind_of(cell.strip()) for cell in first[:20].to_pylist()]
    holds_words = kinds.count("word") > len(kinds) / 2
    named = "|".join(["# .*", "```", *(re.escape(cell) for cell in layout.header[:1] if cell)])
    suspects = _matches(first, rf"^\s*({named})\s*$" if holds_words else r"^\s*[\pL#%/*`=]")
    skipped = np.zeros(len(first), bool)
    if suspects.any():
        rows = np.flatnonzero(suspects & ~_matches(first, NO_VALUE))[:_MOST_NON_DATA_ROWS]
        texts = zip(*(taken(column, rows).to_pylist() for column in cells), strict=True)
        skipped[rows] = [_is_non_data([cell.strip() for cell in row], layout, holds_words) for row in texts]
    return skipped


def _is_non_data(row: Row, layout: Layout, holds_words: bool) -> bool:
    _check_header(row, layout)
    start = next(filter(None, row))
    if start.startswith(("#", "%", "//", "`")) or re.fullmatch(f"({SUMMARY}):?", start, re.I):
        return True
    if any(row == padded(above, len(row)) for above in (layout.header, *layout.preamble)):
        return True
    return not holds_words and all(kind_of(cell) in ("word", "blank") for cell in row)


def _check_header(row: Row, layout: Layout) -> None:
    names, header = [cell.strip() for cell in row if cell.strip()], [cell for cell in layout.header if cell]
    if len(set(names)) < 2 or any(kind_of(name) != "word" for name in names):
        return
    known = [[cell for cell in above if cell] for above in (header, *layout.preamble)]
    if (names[0] in header or (len(names) == len(header) and names_time(names[0]))) and names not in known:
        raise InputError(f"Its header changes part of the way down, to {listed(names)}; split it there.")


def _spacing_rows(cells: Sequence[pa.Array]) -> Mask:
    """Empty rows that are only layout: those at the end, and those too few together to be a gap."""
    empty = np.ones(len(cells[0]), bool)
    for column in cells:
        empty &= as_mask(pc.utf8_is_space(column)) | (as_numpy(pc.binary_length(column)) == 0)
        if not empty.any():
            return empty
    run = np.cumsum(~empty)
    return empty & ((np.bincount(run, empty)[run] < _SHORTEST_EMPTY_GAP) | (run == run[-1]))


def _matches(cells: pa.Array, pattern: str) -> Mask:
    return as_mask(pc.match_substring_regex(cells, pattern))
