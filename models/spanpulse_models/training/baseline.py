"""Which rows and which columns of a table to learn from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.channels import Channel, Quantity, Role
from spanpulse.columns import SHAPE
from spanpulse.errors import InputError
from spanpulse.features import HOLD_STEPS, trusted
from spanpulse.table import Table
from spanpulse.times import YEAR_S, Period, readable
from spanpulse_models.fitting.problem import TooLittleBaseline
from spanpulse_models.limits import without_faults
from spanpulse_models.training.feature_plan import usual_step_s

FEWEST_ROWS = 30
FEWEST_ROWS_IN_A_YEAR = 12
"""Readings by hand are few, but those of most of a year show the seasons."""
MOST_TARGETS = 1000
MOST_DRIVERS = 100

_LEAST_TARGET_SHARE = 0.02
_LEAST_DRIVER_SHARE = 0.25


@dataclass(frozen=True)
class Baseline:
    """``history`` ends with the baseline and has no faulty value. Its ``rows`` are the ones to learn from.

    It keeps the mode shapes, which no model uses, for the limits.
    """

    history: Table
    rows: Mask
    targets: tuple[str, ...]
    drivers: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def descriptions(self) -> dict[str, Channel]:
        roles = dict.fromkeys(self.targets, Role.TARGET) | dict.fromkeys(self.drivers, Role.DRIVER)
        return {name: replace(self.history.channels[name], role=role) for name, role in roles.items()}

    @property
    def table(self) -> Table:
        """The rows. A driver read between them, as by another logger, shows in the next one."""
        moved = {name: _latest(self.history, name, self.rows, once=True) for name in self.drivers}
        first = int(self.rows.argmax())
        rows = slice(first, None) if self.rows[first:].all() else self.rows  # a slice takes no memory
        return self.history.rows(rows).with_numbers(moved)


def choose_baseline(
    table: Table,
    period: Period,
    exclude: Sequence[Period] = (),
    targets: Sequence[str] | None = None,
    drivers: Sequence[str] | None = None,
) -> Baseline:
    """A useless column is an error if it was asked for by name. If not, it is left out, with a note."""
    _check_names(table, targets or (), drivers or ())
    past = table.during(Period(end_s=period.end_s))
    rows = period.contains(past.time_s)
    for works in exclude:
        rows &= ~works.contains(past.time_s)
    _check_rows(table, period, past.time_s[rows])
    all_targets, all_drivers = _roles(past, targets, drivers)
    numbers = {name: trusted(past, name) for name in all_targets + all_drivers}
    measured = past.only(numbers)
    rows &= ~np.isnan(measured.matrix(all_targets)).all(axis=1)
    _check_rows(table, period, past.time_s[rows])

    history = without_faults(measured, all_targets, all_drivers)
    flaws = _flaws(measured, history, rows, all_targets, all_drivers)
    kept = tuple(name for name in all_targets if name not in flaws)
    for name, flaw in flaws.items():
        if not kept or name in (*(targets or ()), *(drivers or ())):
            raise flaw
    rows &= ~np.isnan(history.matrix(kept)).all(axis=1)
    shapes = {name: column for name, column in past.numbers.items() if SHAPE in name and name not in numbers}
    history = history.with_numbers(shapes)
    notes = [f"{flaw} It is left out." for flaw in flaws.values()]
    if targets is None and (unused := [name for name in table.measured() if name not in numbers]):
        notes.append(f"Not used: {', '.join(unused)}.")
    if unknown := [name for name in kept if table.channels[name].quantity is Quantity.UNKNOWN]:
        notes.append(
            f"Of unknown quantity: {', '.join(unknown)}. --quantity and --unit say what they measure."
        )
    return Baseline(
        history, rows, kept, tuple(name for name in all_drivers if name not in flaws), tuple(notes)
    )


def _roles(
    table: Table, targets: Sequence[str] | None, drivers: Sequence[str] | None
) -> tuple[list[str], list[str]]:
    """Names that are given overrule the roles in the channels' descriptions."""
    if drivers is None:
        drivers = [name for name in table.named(Role.DRIVER) if name not in (targets or ())]
    if targets is None:
        targets = [name for name in table.named(Role.TARGET) if name not in drivers]
    _check_counts(targets, drivers)
    return list(dict.fromkeys(targets)), list(dict.fromkeys(drivers))


def _check_names(table: Table, targets: Sequence[str], drivers: Sequence[str]) -> None:
    table.require([*targets, *drivers])
    for name in targets:
        if name in drivers:
            raise InputError(f"Column {name!r} cannot be both a target and a driver.")


def _check_counts(targets: Sequence[str], drivers: Sequence[str]) -> None:
    if not targets:
        raise InputError("The table has no column to model; name some with --targets.")
    for role, names, most in (("targets", targets, MOST_TARGETS), ("drivers", drivers, MOST_DRIVERS)):
        if len(names) > most:
            raise InputError(
                f"There are {len(names):,} {role}, and the limit is {most:,}; choose with --{role}."
            )


def _fewest_rows(time_s: Floats) -> int:
    return FEWEST_ROWS_IN_A_YEAR if len(time_s) and np.ptp(time_s) >= 0.75 * YEAR_S else FEWEST_ROWS


def _check_rows(table: Table, period: Period, time_s: Floats) -> None:
    if (rows := len(time_s)) < (needed := _fewest_rows(time_s)):
        extent = " to ".join(map(readable, table.time_s[[0, -1]])) if len(table) else ""
        raise TooLittleBaseline(
            f"Too little baseline: '{period}' has {rows} rows with a target, and training needs {needed}."
            + (f" The table runs from {extent}." if extent else "")
        )


def _flaws(
    measured: Table, sound: Table, rows: Mask, targets: Sequence[str], drivers: Sequence[str]
) -> dict[str, InputError]:
    found, fewest = {}, _fewest_rows(measured.time_s[rows]) * 2 // 3
    for name in targets:
        values = sound.column(name)[rows]
        found[name] = _flaw(name, measured.column(name)[rows], values, values, fewest, _LEAST_TARGET_SHARE)
    for name in drivers:
        raw, values = (_latest(table, name, rows, once=True) for table in (measured, sound))
        found[name] = _flaw(name, raw, values, _latest(sound, name, rows), fewest, _LEAST_DRIVER_SHARE)
    return {name: flaw for name, flaw in found.items() if flaw}


def _flaw(
    name: str, measured: Floats, sound: Floats, held: Floats, fewest: int, least_share: float
) -> InputError | None:
    """``held`` has a reading in each row that it serves, which for a daily one may be many."""
    measured, sound = measured[~np.isnan(measured)], sound[~np.isnan(sound)]
    if any(len(values) > 1 and not np.ptp(values) for values in (measured, sound)):
        return InputError(f"Column {name!r} is constant in the baseline, at {np.median(measured):g}.")
    for count, needed, what in (
        (len(sound), fewest, "sound values"),
        (np.isfinite(held).sum(), round(least_share * min(len(held), 10_000)), "rows with a sound value"),
    ):
        if count < needed:
            return TooLittleBaseline(
                f"Column {name!r} has {count} {what} in the baseline, and needs {needed}."
            )
    return None


def _latest(history: Table, name: str, rows: Mask, *, once: bool = False) -> Floats:
    """A driver's reading in each of the rows until the next is due, or only in the first of these."""
    values = history.column(name)
    read = np.isfinite(values)
    latest = np.maximum.accumulate(np.where(read, np.arange(len(values)), -1))[rows]
    step_s = usual_step_s(history.time_s[read & (history.time_s >= history.time_s[rows][0])])
    serves = (latest >= 0) & (history.time_s[rows] - history.time_s[latest] <= HOLD_STEPS * step_s)
    if once:
        serves &= np.diff(latest, prepend=-1) > 0
    return np.where(serves, values[latest], np.nan)
