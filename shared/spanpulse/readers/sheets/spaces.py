"""Text whose cells are separated by spaces."""

import re
from collections import Counter
from collections.abc import Sequence

from spanpulse.errors import InputError
from spanpulse.readers.sheets.layout import HEAD_ROWS, kind_of


def with_tabs(text: str) -> str:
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
