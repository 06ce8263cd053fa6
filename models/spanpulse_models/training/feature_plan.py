"""Which features a baseline can support."""

from collections.abc import Mapping, Sequence

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.channels import CREDIBLE_C
from spanpulse.features import Feature, InputChannel, Kind
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S, YEAR_S

_MOST_LEADING = 3
_SPANS_S = tuple(hours * HOUR_S for hours in (1, 3, 6, 12, *(24 * 2**power for power in range(9))))
_LONGEST_SPAN_S = 32 * DAY_S  # unless the rows are daily: a gateway keeps this much past at hand
_FROZEN_SPANS_S = (2 * DAY_S, 8 * DAY_S, 32 * DAY_S)
_CREDIBLE_RANGES = 20


def usual_step_s(time_s: Floats) -> float:
    steps_s = np.diff(time_s)
    return float(np.median(steps_s[steps_s > 0])) if (steps_s > 0).any() else HOUR_S


def describe_channel(history: Table, baseline: Table, name: str, *, is_driver: bool) -> InputChannel:
    """The baseline says what is credible, and its stretch of the history how often the channel is read."""
    values = baseline.column(name)
    values = values[~np.isnan(values)]
    read = ~np.isnan(history.column(name)) & (history.time_s >= baseline.time_s[0])
    step_s = usual_step_s(history.time_s[read])
    low, middle, high = np.quantile(values, (0.02, 0.5, 0.98))
    coldest, hottest = CREDIBLE_C
    if is_driver and history.channels[name].in_degrees and coldest < middle < hottest:
        return InputChannel(low=coldest, high=hottest, step_s=step_s, freezing=0.0)
    reach = _CREDIBLE_RANGES * ((high - low) or np.ptp(values))
    reach = max(reach, abs(middle) / 2)  # a quiet baseline says little of how far weather can move a value
    return InputChannel(low=low - reach, high=high + reach, step_s=step_s)


def leading_drivers(drivers: Sequence[str], x: Floats, y: Floats) -> tuple[str, ...]:
    """The few drivers that earn running means: in turn, the one that explains most of what is left."""
    x, y = np.nan_to_num(x), np.nan_to_num(y)
    chosen: list[int] = []
    for _ in range(min(len(drivers), _MOST_LEADING)):
        norms = np.square(x).sum(axis=0) + 1e-6 * len(x)
        gains = np.square(x.T @ y).sum(axis=1) / norms
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        x = x - np.outer(x[:, best], x[:, best] @ x / norms[best])
    return tuple(drivers[index] for index in chosen)


def plan_features(
    time_s: Floats, drivers: Sequence[str], leading: Sequence[str], channels: Mapping[str, InputChannel]
) -> tuple[Feature, ...]:
    features = [Feature(kind=Kind.TIME)]
    features += [
        Feature(kind=kind, span_s=s) for s in _periods_s(time_s) for kind in (Kind.SINE, Kind.COSINE)
    ]
    features += [Feature(kind=Kind.VALUE, channel=name) for name in drivers]
    for name in leading:
        spans_s = _spans_s(time_s, channels[name].step_s)
        plan = {Kind.MEAN: spans_s, Kind.RATE: spans_s[:1]}
        if channels[name].freezing is not None:
            plan[Kind.FROZEN_SHARE] = [span_s for span_s in _FROZEN_SPANS_S if span_s in spans_s]
        features += [Feature(kind=kind, channel=name, span_s=s) for kind in plan for s in plan[kind]]
    return tuple(features)


def _periods_s(time_s: Floats) -> list[float]:
    """The cycles that the baseline has been round. Part of a year would make the season a clock."""
    hours = len(np.unique(time_s % DAY_S // (2 * HOUR_S)))
    months = len(np.unique(time_s % YEAR_S // (YEAR_S / 12)))
    daily = hours >= 4 and time_s[-1] - time_s[0] >= 2 * DAY_S
    yearly = months >= 11 and time_s[-1] - time_s[0] >= 0.95 * YEAR_S
    days_s = [DAY_S / harmonic for harmonic in range(1, hours // 4 + 1)] if daily else []
    return days_s + ([YEAR_S, YEAR_S / 2] if yearly else [])


def _spans_s(time_s: Floats, step_s: float) -> list[float]:
    """Longer than the step, and short enough to swing several times within the baseline."""
    longest_s = min((time_s[-1] - time_s[0]) / 8, _LONGEST_SPAN_S if step_s < DAY_S / 2 else np.inf)
    return [span_s for span_s in _SPANS_S if 1.9 * step_s < span_s <= max(longest_s, DAY_S)]
