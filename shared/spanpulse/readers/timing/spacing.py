"""From rows with times to even samples: the rate, the gaps, and jitter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats, Integers, Mask
from spanpulse.errors import InputError
from spanpulse.notes import note
from spanpulse.size_limits import MAX_VALUES, check_limit

_MOST_GAP_PER_SAMPLE = 20
_MOST_HOLES = 0.15
_SMOOTHING_ROWS = 101
_INTERPOLATED_AT_ONCE = 20_000
_SAME_RATE = 5e-5  # as near as a crystal keeps it, or steps of whole microseconds

Rows = Sequence[Floats] | Floats  # channel × time


class UnevenError(InputError):
    """Times that give no sample rate."""


class CoarseError(UnevenError):
    """Times that are not wrong, but too few to give the rate."""


@dataclass(frozen=True)
class _Grid:
    """Each row's place among even samples, and by how many steps its time is off that place.

    Where rows were lost between coarse stamps, ``unplaced`` marks those whose time is too uncertain to use.
    """

    places: Integers
    step_s: float
    start_s: float
    errors: Floats
    unplaced: Mask | None = None


def make_even(time_s: Floats, samples: Rows, nominal_hz: float | None) -> tuple[Rows, float, float]:
    """Put samples (channel × row) on an even grid, with NaN in gaps. Gives them, the rate and the start.

    They keep their values unless they were truly taken at uneven times; then they are interpolated.
    ``nominal_hz`` is the rate that the file or the user states, which helps to tell whether rows are lost.
    """
    origin_s = float(time_s.min())
    time_s, samples = _in_order(time_s - origin_s, samples)
    if len(time_s) < 2 or time_s[-1] == 0:
        raise CoarseError("It is too short, or its times too coarse, to give the sample rate; give --rate.")
    bunched = _is_bunched(time_s)
    grid = _bunched_grid(time_s, nominal_hz) if bunched else _regular_grid(time_s)
    rate_hz, count = _rounded_rate(grid), int(grid.places[-1]) + 1
    if nominal_hz and abs(rate_hz / nominal_hz - 1) < _SAME_RATE:
        rate_hz = nominal_hz
    check_span(count, len(time_s), len(samples), float(np.diff(time_s).max()))
    start_s = 0.0 if abs(grid.start_s) < 1e-3 * grid.step_s else grid.start_s
    taken_at = None if bunched else _true_places(grid, samples)
    if grid.unplaced is not None:
        taken_at, samples = grid.places + grid.errors, np.where(grid.unplaced, np.nan, samples)
    if taken_at is not None:
        start_s += taken_at[0] * grid.step_s
        taken_at = (taken_at - taken_at[0]) * grid.step_s * rate_hz
        samples = interpolate(taken_at, samples, np.arange(round(taken_at[-1]) + 1.0))
    elif count > len(time_s):
        placed = np.full((len(samples), count), np.nan, np.result_type(*{row.dtype for row in samples}))
        for row, values in zip(placed, samples, strict=True):
            row[grid.places] = values
        samples = placed
    return samples, rate_hz, origin_s + start_s


def interpolate(known_at: Floats, samples: Rows, wanted_at: Floats) -> Floats:
    """Cubic Hermite interpolation of channel × time. Holes of over 3.5 usual steps stay NaN."""
    widest = 3.5 * float(np.percentile(np.diff(known_at), 75, overwrite_input=True))
    result = np.empty((len(samples), len(wanted_at)))
    for start in range(0, len(wanted_at), _INTERPOLATED_AT_ONCE):
        piece = slice(start, start + _INTERPOLATED_AT_ONCE)
        result[:, piece] = _hermite(known_at, samples, wanted_at[piece], widest)
    return result


def _hermite(known_at: Floats, samples: Rows, wanted_at: Floats, widest: float) -> Floats:
    left = np.clip(np.searchsorted(known_at, wanted_at, "right") - 1, 0, len(known_at) - 2)
    width = np.maximum(known_at[left + 1] - known_at[left], 1e-9)
    u = np.clip((wanted_at - known_at[left]) / width, 0, 1)
    hole = (width > widest) & (np.minimum(u, 1 - u) * width > 0.5)
    before, after = np.maximum(left - 1, 0), np.minimum(left + 2, len(known_at) - 1)
    slope_0 = u * (1 - u) ** 2 * width / np.maximum(known_at[left + 1] - known_at[before], 1e-9)
    slope_1 = u**2 * (u - 1) * width / np.maximum(known_at[after] - known_at[left], 1e-9)
    rise = np.where(hole, np.nan, u**2 * (3 - 2 * u))
    result = np.empty((len(samples), len(wanted_at)))
    for row, x in zip(result, samples, strict=True):
        x0, x1 = x[left].astype(float), x[left + 1].astype(float)
        row[:] = x0 + rise * (x1 - x0) + np.nan_to_num(slope_0 * (x1 - x[before]) + slope_1 * (x[after] - x0))
    return result


def check_span(count: float, filled: int, channels: int, longest_gap_s: float) -> None:
    """Refuse a record that is nearly all gap, as one wrong date makes it."""
    if count > max(_MOST_GAP_PER_SAMPLE * filled, 100_000):
        raise UnevenError(
            f"It is nearly all gaps, the longest being {longest_gap_s:,.0f} s; "
            "correct the wrong times, or analyse each stretch by itself."
        )
    check_limit(count * channels, MAX_VALUES, "values, gaps included")


def _in_order(time_s: Floats, rows: Rows) -> tuple[Floats, Rows]:
    """Rows by time, without repeats. Rows that merely share a coarse time stamp all stay."""
    steps = np.diff(time_s)
    if (steps > 0).all():
        return time_s, rows
    samples = np.array(rows)
    if (steps < 0).sum() > 10 * (steps > 0).sum():
        time_s, samples = time_s[::-1], samples[:, ::-1]
    order = np.argsort(time_s, kind="stable")
    runs = np.concatenate([[0], np.cumsum(np.diff(time_s) < 0)])[order]
    time_s, samples = time_s[order], samples[:, order]
    tied, other_run = np.diff(time_s) == 0, np.diff(runs) != 0
    alike = ((samples[:, 1:] == samples[:, :-1]) | np.isnan(samples[:, 1:])).all(axis=0)
    conflicts = tied & ~alike
    coarse = (conflicts & ~other_run).mean() > 0.01
    interleaved = (other_run & ~(tied & alike)).sum() > 10 * runs.max() + 10
    if (conflicts & other_run).mean() > 0.05 or (interleaved and (conflicts.any() or not _is_steady(time_s))):
        raise UnevenError("Its times start again, or different rows share them; keep one run in each file.")
    kept = np.concatenate([[True], coarse | ~tied])
    return time_s[kept], samples[:, kept]


def _is_steady(time_s: Floats) -> bool:
    steps = np.diff(np.unique(time_s))
    return bool((np.abs(steps / np.median(steps) - 1) < 0.1).mean() > 0.99)


def _mean_step(time_s: Floats) -> float:
    """The mean step over stretches long enough to even out bunches, and short enough to miss most gaps."""
    lag = min(max(len(time_s) // 8, 1), 4096)
    return float(np.median(time_s[lag:] - time_s[:-lag])) / lag or float(time_s[-1]) / len(time_s)


def _is_bunched(time_s: Floats) -> bool:
    """Whether stamps are coarser than the samples, or were given to each packet as it arrived."""
    steps = np.diff(time_s)
    if (steps == 0).any():
        return True
    # A packet's rows are not evenly spaced at all; rows between frequent gaps are.
    close = steps[steps < 0.25 * _mean_step(time_s)]
    if len(close) <= 0.3 * len(steps):
        return False
    return close.std() > 0.1 * close.mean() or len(close) < 0.99 * len(steps)


def _bunched_grid(time_s: Floats, nominal_hz: float | None) -> _Grid:
    steps, step_s = np.diff(time_s), _mean_step(time_s)
    firsts = np.flatnonzero(steps > 0.5 * step_s) + 1
    if len(firsts) < 3:
        raise CoarseError("Its times are too coarse to give the sample rate; give --rate.")
    period_s = float(np.percentile(steps[firsts - 1], 75))
    stretch = np.concatenate([[0], np.cumsum(steps > max(1.75 * period_s, 3 * step_s))])
    # The row that follows a gap may come late in its bunch, so it tells nothing of the timing.
    anchors = firsts[stretch[firsts] == stretch[firsts - 1]]
    rows = np.arange(len(time_s))
    step_s = _slope(anchors, time_s[anchors], stretch[anchors]) or step_s
    counts = np.diff(firsts)[np.diff(stretch[firsts]) == 0]
    if (steps == 0).mean() > 0.8 and (full_hz := _rate_if_rows_are_lost(counts, period_s, nominal_hz)):
        return _spread_grid(time_s, period_s, 1 / full_hz)
    lead = _means(time_s / step_s - rows, stretch)
    places = rows + np.maximum.accumulate(np.round(lead - lead[0])).astype(np.intp)
    offsets = time_s[anchors] - places[anchors] * step_s
    errors = (offsets - offsets.mean()) / step_s
    if np.ptp(offsets) > max(3 * period_s, 0.01 * time_s[-1]):
        raise UnevenError("Its rows share times and come at no steady rate, so it is not one even record.")
    return _Grid(places, step_s, float(offsets.mean()), errors)


def _rate_if_rows_are_lost(counts: Integers, period_s: float, nominal_hz: float | None) -> float | None:
    """Rows that were only stamped late come in the next bunch, so their shortfall does not add up."""
    if len(counts) < 12 or np.ptp(counts) < 2:
        return None
    full_hz = float(np.percentile(counts, 95, method="higher")) / period_s
    shortfall = np.cumsum(counts.mean() - counts)
    adds_up = np.var(shortfall[6:] - shortfall[:-6]) > 2.5 * np.var(counts)
    if adds_up and np.ptp(shortfall) > 1.2 * np.ptp(counts):
        return nominal_hz if nominal_hz and 0.95 < nominal_hz / full_hz < 1.5 else full_hz
    if not np.median(counts) + 1 >= counts.max() > 1.03 * counts.mean() + 1:
        return None
    # Short bunches at even intervals are either a loss, or packets that do not divide the second.
    if not nominal_hz:
        raise CoarseError("Rows may be missing, and its times are too coarse to show it; give --rate.")
    return nominal_hz if nominal_hz * period_s > (counts.max() + counts.mean()) / 2 else None


def _spread_grid(time_s: Floats, period_s: float, step_s: float) -> _Grid:
    """The rows of each stamp, spread evenly until the next, except beside a gap, which cuts a bunch short."""
    note("Rows were lost, and the times are too coarse to show which, so the damping may be too high.")
    _, firsts, bunch, counts = np.unique(time_s, return_index=True, return_inverse=True, return_counts=True)
    apart = np.diff(time_s[firsts]) > 1.75 * period_s
    opens, closes = np.r_[True, apart], np.r_[apart, True]
    steps_s = np.where(opens | closes, np.minimum(step_s, period_s / counts), period_s / counts)
    lead_s = np.where(opens, period_s - counts * steps_s, 0)
    taken_s = time_s + lead_s[bunch] + (np.arange(len(time_s)) - firsts[bunch]) * steps_s[bunch]
    places = (taken_s - taken_s[0]) / step_s
    thin = ~(opens | closes) & (counts < 0.88 * np.median(counts))
    return _Grid(np.round(places).astype(np.intp), step_s, taken_s[0], places - np.round(places), thin[bunch])


def _regular_grid(time_s: Floats) -> _Grid:
    """A long step is a lost sample, unless steps are so ragged or so rounded that a line fits as well."""
    steps = np.diff(time_s)
    usual = float(np.percentile(steps, 50, method="lower"))
    usual = float(steps[(steps > 0.5 * usual) & (steps < 1.5 * usual)].mean())
    long = steps > 1.5 * usual
    if not long.any():
        return _straight_grid(time_s, np.arange(len(time_s)))
    strict = _fitted_grid(time_s, long, usual)
    lenient = _fitted_grid(time_s, steps > max(3 * usual, 2 * np.percentile(steps, 90)), usual)
    rounded = long.mean() > 0.005 and np.abs(lenient.errors).max() < 0.75
    return lenient if rounded or lenient.errors.std() < strict.errors.std() else strict


def _fitted_grid(time_s: Floats, gaps: np.ndarray, usual_s: float) -> _Grid:
    rows, stretch = np.arange(len(time_s)), np.concatenate([[0], np.cumsum(gaps)])
    step_s = _slope(rows, time_s, stretch) or usual_s
    lost = np.round(np.diff(_means(time_s / step_s - rows, stretch))).clip(0, 1e15)
    places = rows + np.concatenate([[0], np.cumsum(lost)]).astype(np.intp)
    return _straight_grid(time_s, places, None if not gaps.any() or len(rows) < 20 * gaps.sum() else step_s)


def _straight_grid(time_s: Floats, places: Integers, step_s: float | None = None) -> _Grid:
    """The least-squares line through the times, with this step if one is given."""
    if step_s is None:
        centred = places - places.mean()
        step_s = float(centred @ (time_s - time_s.mean()) / (centred @ centred))
        del centred
    errors = time_s / step_s - places
    start = float(errors.mean())
    errors -= start
    return _Grid(places, step_s, start * step_s, errors)


def _true_places(grid: _Grid, samples: Rows) -> Floats | None:
    """When the samples were really taken, in steps; None if that was on the grid, as near as matters."""
    errors = grid.errors
    if len(errors) < 10:
        return None
    full_of_holes = np.isin(np.diff(grid.places), (2, 3), kind="sort").mean() > _MOST_HOLES
    if full_of_holes or (np.abs(errors).max() > 0.02 and _jitter_is_real(grid, samples)):
        return grid.places + errors
    if np.abs(errors).max() < 1:
        return None
    half = min(_SMOOTHING_ROWS, len(errors)) // 2
    mirrored = np.pad(errors, half, "symmetric")
    drift = np.convolve(mirrored, np.ones(2 * half + 1) / (2 * half + 1), "valid")
    if np.abs(drift).max() < 1:
        return None
    stamps_are_smooth = np.median(np.abs(np.diff(errors, 2))) < 0.02
    return np.maximum.accumulate(grid.places + (errors if stamps_are_smooth else drift))


def _jitter_is_real(grid: _Grid, samples: Rows) -> bool:
    """A sample taken late is off by its slope times the delay; one that was only stamped late is not.

    Second differences remove most of the signal, and what remains is regressed on that prediction.
    """
    x, places = np.array([row[:20_000] for row in samples[:20]], float), grid.places[:20_000]
    unbroken = places[2:] - places[:-2] == 2
    predicted = np.nan_to_num((x[:, 2:] - x[:, :-2]) / 2 * np.diff(grid.errors[:20_000], 2) * unbroken)
    products, power = np.nan_to_num(np.diff(x, 2)) * predicted, (predicted**2).sum(axis=1)
    explained, ambiguity = products.sum(axis=1), np.sqrt((products**2).sum(axis=1))
    return bool(((explained > 0.3 * power) & (explained > 5 * ambiguity)).any())


def _rounded_rate(grid: _Grid) -> float:
    """The roundest rate or step that the times cannot tell from the fitted one."""
    tolerance = max(0.002, 10 * grid.errors.std() / np.sqrt(len(grid.errors))) / max(grid.places[-1], 1)
    for digits in range(1, 10):
        for rate_hz in (float(f"{1 / grid.step_s:.{digits}g}"), 1 / float(f"{grid.step_s:.{digits}g}")):
            if abs(rate_hz * grid.step_s - 1) < min(tolerance, 0.01):
                return rate_hz
    return 1 / grid.step_s


def _slope(x: np.ndarray, y: Floats, groups: np.ndarray) -> float:
    """The slope of parallel lines, one through each group; 0 if no group has two points."""
    dx, dy = x - _means(x, groups), y - _means(y, groups)
    return float(dx @ dy / (dx @ dx)) if dx.any() else 0.0


def _means(values: np.ndarray, groups: np.ndarray) -> Floats:
    return (np.bincount(groups, values) / np.maximum(np.bincount(groups), 1))[groups]
