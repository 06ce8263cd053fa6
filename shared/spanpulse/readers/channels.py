"""Which channels of a file make the record."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.guessing.headers import find_name
from spanpulse.guessing.vibration import cannot_vibrate, is_motion_unit
from spanpulse.notes import listed, note
from spanpulse.readers.parts import Series

SLOWEST_SHARE = 0.25
SLOWEST_VIBRATION_HZ = 0.5


def named_channels(series: Sequence[Series], wanted: Sequence[str]) -> list[Series]:
    names = list(dict.fromkeys(found.name for found in series))
    chosen: dict[str, None] = {}
    for name in wanted:
        if (match := find_name(name, names)) is None:
            raise InputError(f"It has no channel {name!r}; it has {listed(names)}.")
        chosen[match] = None
    return [found for name in chosen for found in series if found.name == name]


def vibration_channels(series: Sequence[Series]) -> list[Series]:
    """Leave out what would add false modes or none: weather, housekeeping, magnitudes, slow channels."""
    fast = max(found.rate_hz for found in series) > SLOWEST_VIBRATION_HZ
    other = [fast and _is_other(one, series[max(0, at - 3) : at]) for at, one in enumerate(series)]
    kept = [one for one, is_other in zip(series, other, strict=True) if one.chosen or not is_other] or series
    slowest_hz = SLOWEST_SHARE * main_rate(kept)
    kept = [found for found in kept if found.rate_hz >= slowest_hz]
    names = {found.name for found in kept}
    if others := [found.name for found in series if found.name not in names]:
        note(f"Left out {listed(others)}, which do not look like vibration; --channels can name them.")
    return kept


def main_rate(series: Sequence[Series]) -> float:
    """The rate that holds the most samples, of accelerometers if any are known as such."""
    samples: Counter[float] = Counter()
    for found in [found for found in series if is_motion_unit(found.unit)] or series:
        samples[found.rate_hz] += found.size
    return samples.most_common(1)[0][0]


def _is_other(series: Series, before: Sequence[Series]) -> bool:
    name, file = series.name.removeprefix(f"{series.owner}:"), re.split("[ /]", series.source)[-1]
    is_made = _is_ramp(series.values[:1000].astype(float)) or _is_magnitude(series, before)
    return is_made or cannot_vibrate(name, series.unit, file)


def _is_ramp(values: Floats) -> bool:
    """Whether this is a counter or a clock, which may start again now and then."""
    steps = np.diff(values[np.isfinite(values)])
    usual = np.median(steps) if len(steps) > 20 else 0
    return bool(usual > 0 and np.isclose(steps, usual, 0.01, 0).mean() > 0.9)


def _is_magnitude(series: Series, before: Sequence[Series]) -> bool:
    """Whether this is the length of the vector in the three channels before it, as phones add it."""
    axes = [found.values[:500].astype(float) for found in before]
    values = series.values[:500]
    if len(axes) < 3 or any(len(axis) != len(values) for axis in axes):
        return False
    error = np.abs(np.linalg.norm(axes, axis=0) - values)
    error, lengths = error[np.isfinite(error)], values[np.isfinite(error)]
    is_near = len(error) and np.median(error) < 0.01 * np.median(lengths)
    return bool(is_near and error.mean() < 0.5 * lengths.std())
