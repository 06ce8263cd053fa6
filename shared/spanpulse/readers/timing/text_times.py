"""Reading a column of dates or times of day from its text, and finding the order of day and month."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.notes import note
from spanpulse.readers.parts import Column
from spanpulse.readers.texts import as_numpy, cast_floats
from spanpulse.readers.timing.stamps import MONTHS, RESPELLINGS, STAMP, Stamps, civil_seconds, zone_offset
from spanpulse.reading_options import ReadingOptions
from spanpulse.times import DAY_S, HOUR_S

_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST = "day first", "month first", "year first"


def parse_stamps(column: Column, options: ReadingOptions, clock_s: Floats | None = None) -> Stamps:
    """``clock_s``, the times of day from another column, helps to tell the order within the dates."""
    for kind, offset_s in ((pa.timestamp("us"), np.nan), (pa.timestamp("us", "UTC"), 0.0)):
        try:
            pc.cast(column.values[:20], kind)
            microseconds = as_numpy(pc.cast(pc.cast(column.values, kind), pa.int64()))
            return Stamps(microseconds / 1e6, [column], "ISO 8601", offset_s)
        except pa.ArrowInvalid:
            continue
    return _parse_any(column, column.values, options, clock_s)


def parse_clocks(column: Column) -> Stamps:
    """Times of day, which some countries write with dots."""
    cells = pc.replace_substring_regex(column.values, r"^(\d\d?)\.(\d\d)\.(\d\d)", r"\1:\2:\3")
    return _parse_any(column, cells, ReadingOptions(), None)


class _Fields:
    """The named groups of ``STAMP`` in each cell. They are empty where a cell does not match."""

    def __init__(self, cells: pa.Array) -> None:
        cells = pc.utf8_lower(cells)
        self._groups = pc.extract_regex(cells, STAMP)
        if self._groups.null_count or self.values("zone") & {"uhr", "a", "p"}:
            for pattern, replacement in RESPELLINGS:
                cells = pc.replace_substring_regex(cells, pattern, replacement)
            self._groups = pc.extract_regex(cells, STAMP)

    def text(self, name: str) -> pa.Array:
        return self._groups.field(name)

    def length(self, name: str) -> Floats:
        return as_numpy(pc.utf8_length(self.text(name))).astype(float)

    def values(self, name: str) -> set[str]:
        return set(pc.unique(self.text(name)).to_pylist())

    def convert(self, name: str, function: Callable[[str], float]) -> Floats:
        encoded = pc.dictionary_encode(self.text(name))
        values = np.array([function(text) for text in encoded.dictionary.to_pylist()], float)
        return values[as_numpy(encoded.indices)]

    def number(self, name: str) -> Floats:
        values = cast_floats(self.text(name))
        return self.convert(name, _number_or_month) if values is None else values


def _number_or_month(text: str) -> float:
    if text.isdigit():
        return float(text)
    return next((number for number, form in enumerate(MONTHS, 1) if re.match(form, text)), np.nan)


def _parse_any(column: Column, cells: pa.Array, options: ReadingOptions, beside_s: Floats | None) -> Stamps:
    fields = _Fields(cells)
    dated = bool(fields.length("a").any())
    shown_s, form = _seconds_of_day(fields, dated), "time of day"
    if dated:
        clock_s = np.where(fields.length("hour") > 0, shown_s, 0)
        dates_s, form = _dates(fields, cells, clock_s if beside_s is None else beside_s, options)
        shown_s = dates_s + clock_s
    if unknown := [zone for zone in fields.values("zone") if zone and np.isnan(zone_offset(zone))]:
        raise InputError(
            f"The zone {unknown[0].upper()!r} is unknown or stands for several; "
            "remove it and give --timezone, or write an offset such as +01:00."
        )
    return Stamps(shown_s, [column], form, fields.convert("zone", zone_offset), dated)


def _seconds_of_day(fields: _Fields, dated: bool) -> Floats:
    hour, minute, second = (fields.number(name) for name in ("hour", "minute", "second"))
    half = fields.convert("half", lambda letter: {"a": 0, "p": 12}.get(letter, np.nan))
    hour = np.where(np.isnan(half), hour, hour % 12 + half)
    # After a colon, loggers write a count of milliseconds, not always padded: 12:00:00:5 is 0.005.
    counted = fields.convert("point", lambda point: point == ":") > 0
    digits = np.where(counted, np.maximum(fields.length("fraction"), 3), fields.length("fraction"))
    fraction = np.nan_to_num(fields.number("fraction")) / 10**digits
    if not dated and np.isnan(second).all() and fraction.any():
        return hour * 60 + minute + fraction  # A spreadsheet's 59:30.5 is minutes and seconds.
    valid = (minute < 60) & ~(second > 60) & ((hour <= 24) | (not dated))
    return np.where(valid, hour * HOUR_S + minute * 60 + np.nan_to_num(second) + fraction, np.nan)


def _dates(fields: _Fields, cells: pa.Array, clock_s: Floats, options: ReadingOptions) -> tuple[Floats, str]:
    a, b, c = (fields.number(name) for name in "abc")
    short_a, short_c = fields.length("a") == 2, fields.length("c") == 2
    named_a, named_b = (fields.convert(name, str.isalpha) > 0 for name in "ab")
    year_leads = (a > 31) | ((fields.length("a") == 4) & ~named_a) | (options.year_first & short_a & short_c)
    year, day = np.where(short_c, _with_century(c), c), np.where(fields.length("c") > 0, c, 1)
    by_year = civil_seconds(np.where(short_a, _with_century(a), a), b, day)
    by_day, by_month = civil_seconds(year, b, a), civil_seconds(year, a, b)
    settled = np.select([year_leads, named_a, named_b], [by_year, by_month, by_day], np.nan)
    open_rows = ~(year_leads | named_a | named_b) & ~np.isnan(np.fmin(by_day, by_month))
    if not open_rows.any():
        return settled, _YEAR_FIRST if year_leads.any() else "month by name"
    readings = {_DAY_FIRST: by_day, _MONTH_FIRST: by_month}
    if (short_a & short_c)[open_rows].all() and options.day_first is None:
        readings[_YEAR_FIRST] = by_year
    unfit = {order: open_rows & np.isnan(days) for order, days in readings.items()}
    possible = {order: days[open_rows] for order, days in readings.items() if not unfit[order].any()}
    if not possible:
        one, other = (cells[unfit[order].argmax()].as_py() for order in (_MONTH_FIRST, _DAY_FIRST))
        raise InputError(f"The date {one!r} has its day first, and {other!r} its month.")
    dotted = fields.values("mark") <= {".", ". ", ""}
    order = _order(possible, clock_s[open_rows], dotted, options, cells[open_rows.argmax()].as_py())
    dates = np.where(open_rows, readings[order], settled)
    if np.isnan(by_day + by_month)[open_rows].all() and year_leads.any() and (c[year_leads] <= 12).all():
        # A spreadsheet set to the other order makes swapped dates of days 1 to 12, and leaves the rest text.
        swapped = np.where(year_leads, civil_seconds(a, c, b), dates)
        if _total_change(swapped) < _total_change(dates):
            note(f"A spreadsheet swapped day and month in {year_leads.sum()} rows; they are swapped back.")
            return swapped, order
    return dates, order


def _order(
    possible: dict[str, Floats], clock_s: Floats, dotted: bool, options: ReadingOptions, example: str
) -> str:
    """Of the orders in which all dates exist: the user's, else the one in which the rows follow on."""
    stated = {True: _DAY_FIRST, False: _MONTH_FIRST, None: ""}[options.day_first]
    if stated in possible or len(possible) == 1:
        return stated if stated in possible else next(iter(possible))
    orders = [order for order, days in possible.items() if _is_unbroken(days + clock_s)] or list(possible)
    if _YEAR_FIRST in orders and (others := [order for order in orders if order != _YEAR_FIRST]):
        # 24-03-05 to 24-03-09 is five days, not five years.
        own, least = (
            _total_change(possible[_YEAR_FIRST]),
            min(_total_change(possible[order]) for order in others),
        )
        orders = [_YEAR_FIRST] if 1.5 * own < least else others if 1.5 * least < own else orders
    if all(np.array_equal(possible[order], possible[orders[0]]) for order in orders):
        return orders[0]
    if dotted and _DAY_FIRST in orders:
        return _DAY_FIRST
    choices = " or ".join(f"--{order.replace(' ', '-')}" for order in orders)
    raise InputError(f"The date {example!r} can be read in more than one way; give {choices}.")


def _is_unbroken(time_s: Floats) -> bool:
    """Whether a logger that writes several times a day goes on through midnight at its usual step."""
    time_s = np.unique(time_s[np.isfinite(time_s)])
    steps, overnight = np.diff(time_s), np.diff(time_s // DAY_S) > 0
    return bool(overnight.any() and np.median(steps[overnight]) <= 2 * np.median(steps) <= DAY_S / 2)


def _total_change(days_s: Floats) -> float:
    """How far the dates move from row to row, in all."""
    return float(np.nansum(np.abs(np.diff(days_s))))


def _with_century(year: Floats) -> Floats:
    return year + np.select([year < 70, year < 100], [2000, 1900], 0)
