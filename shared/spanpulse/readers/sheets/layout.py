"""Where the names, the units and the data lie in rows of text, from a text file or a spreadsheet."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise, zip_longest

from spanpulse.errors import InputError
from spanpulse.guessing.headers import is_unit, may_name_time, name_and_unit, names_time, tidy, tidy_unit
from spanpulse.notes import guessed, listed, note
from spanpulse.readers.numbers import is_no_value, is_number
from spanpulse.readers.timing.stamps import stamp_kind
from spanpulse.size_limits import MAX_COLUMNS, check_limit

Row = Sequence[str]
Kinds = dict[int, str]  # of the columns that hold numbers, dates or times

HEAD_ROWS = 600
_SAMPLE_ROWS = 30
_COMMENT = ("#", "%", "//", ";", "```", "**")
SUMMARY = r"(grand )?total|sum(me)?|mean|average|avg|mittelwert|median|min(imum)?|max(imum)?|st\.? ?dev|std"


@dataclass(frozen=True)
class Layout:
    first_row: int
    header: Row
    names: Sequence[str]
    units: Sequence[str]
    preamble: Sequence[Row]


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> str:
    """``number``, ``date``, ``clock``, ``word``, or ``blank`` for an empty cell or a mark for no value."""
    if is_no_value(cell):
        return "blank"
    return "number" if is_number(cell) else stamp_kind(cell) or "word"


def find_layout(head: Sequence[Row], header_row: int | None, *, spaced: bool = False) -> Layout:
    """Judge a file's first rows. In a ``spaced`` file, a title splits into cells as a header does."""
    rows = [[cell.strip(" \t\n\0\xa0") for cell in row] for row in head]
    filled = [index for index in range(header_row or 0, len(rows)) if _has_cells(rows[index])]
    if not filled:
        raise InputError("It holds no data" + (f" below row {header_row}." if header_row else "."))
    judged = [rows[index] for index in (filled[:_SAMPLE_ROWS] if header_row else filled[-_SAMPLE_ROWS:])]
    check_limit(max(map(len, judged)), MAX_COLUMNS, "columns")
    sample = _data_among(judged)
    kinds, width = _kinds_of_columns(sample), max(map(_filled_width, sample))
    if header_row is None:
        first, at = _data_and_header(rows, filled, sample, kinds, spaced)
        guessed("Header row", "none" if at is None else str(at + 1), "--header-row")
    else:
        first = next((index for index in filled if _is_data(rows[index], kinds, header_row > 0)), filled[0])
        at = header_row - 1 if header_row else None
    above = [_without_label(row, sample) for row in rows[:first]]
    if at is None:
        unnamed = [""] * max(map(len, sample))
        return Layout(first, [], unnamed, unnamed, above)
    names, units = _names_and_units(above, at, max(width, _filled_width(above[at])))
    while first > at + 1 and not _is_campbell(above) and _is_sparse_data(rows[first - 1], kinds):
        first -= 1
    return Layout(first, above[at], names, units, [*above[:at], *above[at + 1 : first]])


def _data_and_header(
    rows: Sequence[list[str]], filled: Sequence[int], sample: Sequence[Row], kinds: Kinds, spaced: bool
) -> tuple[int, int | None]:
    """The first row of data, and the row of names if there is one."""
    if not kinds:
        names = _first_full_row(rows)
        return names + 1, names
    filled = filled[_last_table(rows, filled, kinds) :]
    first = _first_data_row(rows, filled, kinds)
    start = filled[0] if any(map(_has_cells, rows[: filled[0]])) else 0
    above = [_without_label(row, sample) if index >= start else [] for index, row in enumerate(rows[:first])]
    if (at := _header_row(above, sample, spaced)) is None:
        _check_no_short_header(above, max(map(_filled_width, sample)), spaced)
    return first, at


def _names_and_units(above: Sequence[Row], at: int, width: int) -> tuple[list[str], list[str]]:
    labels = _with_groups(padded(above[at], width), padded(above[at - 1] if at else [], width))
    unit_row = next((row for row in above[at + 1 :] if _is_campbell(above) or _is_unit_row(row)), [])
    named = [name_and_unit(label) for label in labels]
    units = map(tidy_unit, padded(unit_row, width))
    return [name for name, _ in named], [own or below for (_, own), below in zip(named, units, strict=True)]


def _is_campbell(above: Sequence[Row]) -> bool:
    """TOA5 has four lines: the logger, the names, the units, and how each value was processed."""
    return bool(above) and list(above[0][:1]) == ["TOA5"]


def _data_among(rows: Sequence[Row]) -> Sequence[Row]:
    """The last rows that hold values and are shaped alike; in a short file the others are its preamble."""
    valued = [row for row in rows if any(kind_of(cell) not in ("word", "blank") for cell in row)]
    if not valued:
        return rows
    recent = valued[len(valued) // 2 :]
    opening = Counter(kind_of(row[0]) for row in reversed(recent[:-1] or recent)).most_common(1)[0][0]
    alike = [row for row in recent if kind_of(row[0]) in (opening, "blank")]
    usual = Counter(map(len, alike)).most_common(1)[0][0]
    return [row for row in alike if len(row) <= usual] if len(alike) > 5 else alike


def _kinds_of_columns(sample: Sequence[Row]) -> Kinds:
    kinds = {}
    for index, cells in enumerate(zip_longest(*sample, fillvalue="")):
        counts = Counter(kind_of(cell) for cell in cells)
        marks = sum(cell.lower() == "nan" for cell in cells)
        del counts["blank"]
        if (kind := counts.most_common(1)[0][0] if counts else "number" if marks else "word") != "word":
            kinds[index] = kind
    return kinds


def _first_data_row(rows: Sequence[Row], filled: Sequence[int], kinds: Kinds) -> int:
    """A row of values with the names below it is still preamble, as a station's position is."""
    for position, index in enumerate(filled):
        below_names = position > 0 and _is_names(rows[filled[position - 1]], kinds)
        below = [rows[later] for later in filled[position + 1 : position + 2]]
        above_names = any(_is_names(row, kinds) and row not in rows[:index] for row in below)
        is_data = _is_data(rows[index], kinds, below_names) and not (
            position == 0 and _numbers_the_columns(rows[index], [rows[later] for later in filled[1:20]])
        )
        if is_data and not above_names:
            return index
    raise InputError("It holds no rows of data that line up in columns; give --separator or --header-row.")


def _last_table(rows: Sequence[Row], filled: Sequence[int], kinds: Kinds) -> int:
    """Where a long table starts that follows a short one of other things, such as a list of events."""
    names = [position for position, index in enumerate(filled) if _is_names(rows[index], kinds)]
    starts = [position for position in names if position - 1 not in names]
    for start in reversed(starts[1:]):
        own = set(rows[filled[start]]) - {""}
        above = {cell for index in filled[:start] for cell in rows[index]}
        is_long = len(filled) - start > min(_SAMPLE_ROWS, start)
        if is_long and len(own) >= max(len(kinds), 2) and len(own & above) <= len(own) / 2:
            if any(kind_of(cell) == "number" for index in filled[starts[0] : start] for cell in rows[index]):
                note(f"Left out the table above row {filled[start] + 1}; --header-row chooses another.")
            return start
    return 0


def _is_data(row: Row, kinds: Kinds, below_names: bool) -> bool:
    """Right below the names, a row may be short, or have a word such as ERR in place of a number."""
    found = {index: kind_of(row[index]) for index in kinds if index < len(row)}
    fitting = [index for index in found if found[index] == kinds[index] or row[index].lower() == "nan"]
    if not fitting or (len(found) < len(kinds) and not below_names and "date" not in found.values()):
        return False
    if all(kind in (kinds[index], "blank") for index, kind in found.items()):
        return True
    if any(found[index] == "date" for index in fitting):
        return True
    mostly_fractions = sum(not row[index].isdigit() for index in fitting) > len(found) / 2
    return below_names and (fitting[0] == min(kinds) or (mostly_fractions and "date" not in kinds.values()))


def _is_names(row: Row, kinds: Kinds) -> bool:
    opening = min(kinds)
    opens_as_data = opening < len(row) and kind_of(row[opening]) == kinds[opening]
    if opens_as_data or re.fullmatch(SUMMARY, row[0], re.I):
        return False
    found = [kind_of(row[index]) for index in kinds if index < len(row)]
    return "date" not in found and found.count("word") > len(kinds) / 2


def _numbers_the_columns(row: Row, below: Sequence[Row]) -> bool:
    """Whether the first row is pandas' ``0,1,2``, or the numbers of sensors above their fractions."""
    cells = row[1:] if row[0] == "" else row
    if len(row) < 3 or not all(cell.isdecimal() and len(cell) < 8 for cell in cells):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    whole = any(cell.lstrip("-").isdecimal() for row in below for cell in row[1:])
    return (steps == {1} and cells[0] in ("0", "1")) or (min(steps) > 0 and len(below) > 5 and not whole)


def _first_full_row(rows: Sequence[Row]) -> int:
    widths = [0 if _is_comment(row) else sum(map(bool, row)) for row in rows]
    usual = Counter(width for width in reversed(widths) if width).most_common(1)[0][0]
    return next(index for index, width in enumerate(widths) if width >= usual)


def _without_label(row: list[str], sample: Sequence[Row]) -> list[str]:
    """``;Headers, time, x`` above two columns gives their names."""
    labelled = _is_comment(row) and re.fullmatch(r"(?i)\W+(headers?|columns?|fields?|names?):?", row[0])
    return row[1:] if labelled and len(row) > len(sample[-1]) else row


def _header_row(above: Sequence[Row], sample: Sequence[Row], spaced: bool) -> int | None:
    """Of the rows that name most columns, the one that names the time, has no units, and lies nearest."""
    if _is_campbell(above):
        return min(1, len(above) - 1)
    used = {index for row in sample for index, cell in enumerate(row) if cell}
    width = max(used, default=0) + 1
    scores = {}
    for index, row in enumerate(above):
        exact = spaced or _is_comment(row)
        fits = width <= len(row) and not (exact and _filled_width(row) > max(map(len, sample)))
        if fits and _could_be_names(row, used):
            cells = [cell for cell in row if cell]
            timed = "t" in cells or any(names_time(name_and_unit(c)[0]) for c in cells if len(c) < 30)
            scores[index] = (timed, not _is_unit_row(row), len(set(cells)) > 1, index)
    return max(scores, key=scores.__getitem__, default=None)


def _could_be_names(row: Row, used: set[int]) -> bool:
    """Names cover most columns, though pandas leaves the first without one. ``Rate,100`` is a setting."""
    unnamed = {index for index in used if not row[index]}
    if len(unnamed) > 0.3 * len(used) and not (unnamed == {0} and len(used) > 1):
        return False
    has_value = "=" in row or re.search(r"\D[:=] *\d|[:=]($| )", name_and_unit(row[0])[0])
    if has_value or any(kind_of(cell) in ("date", "clock") for cell in row):
        return False
    numbers = [cell for cell in row if kind_of(cell) == "number"]
    is_setting = numbers and ((row[0] and sum(map(bool, row)) == 2) or not all(map(str.isdigit, numbers)))
    return not is_setting or may_name_time(name_and_unit(row[0])[0])


def _check_no_short_header(above: Sequence[Row], width: int, spaced: bool) -> None:
    last = next((row for row in reversed(above) if any(row)), [])
    names = [cell for cell in last if kind_of(cell) == "word"]
    if not spaced and 1 < len(names) == len(last) < width and not _is_comment(last):
        raise InputError(
            f"Its header has {len(last)} names ({listed(last)}), and its rows have {width} cells. "
            "Name every column; with decimal commas, separate the cells by semicolons. "
            "If that line is no header, give --header-row 0."
        )


def _with_groups(labels: list[str], above: list[str]) -> list[str]:
    """Bare names. If they repeat, as x, y, z do under each sensor, the row above joins them."""
    labels[0] = re.sub(r"^(#+|%|//|;)\s*", "", labels[0])
    labels = [re.sub(r"^'(?='*[-=+@])", "", label) for label in labels]
    filled = [label for label in labels if label]
    if len(set(filled)) == len(filled) or sum(map(bool, above)) < 2:
        return labels
    groups: Iterable[str] = accumulate(above, lambda last, group: group or last)
    pairs = zip(groups, labels, strict=True)
    return [tidy(f"{group} {label}") if filled.count(label) > 1 else label for group, label in pairs]


def _is_unit_row(row: Row) -> bool:
    cells = [cell.lstrip("#% ") or cell for cell in row if cell]
    return bool(cells) and sum(map(is_unit, cells)) >= len(cells) / 2


def _is_sparse_data(row: Row, kinds: Kinds) -> bool:
    """Whether a row below the header is data, though it has text only, or only marks for no value."""
    blank = all(kind_of(row[index]) == "blank" for index in kinds if index < len(row))
    return blank and any(row) and not _is_unit_row(row) and not _is_comment(row)


def _has_cells(row: Row) -> bool:
    return any(row) and not _is_comment(row)


def _is_comment(row: Row) -> bool:
    return bool(row) and row[0].startswith(_COMMENT) and (row[0] == "#" or not is_no_value(row[0]))


def _filled_width(row: Row) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def padded(row: Row, width: int) -> list[str]:
    return [*row[:width], *[""] * (width - len(row))]
