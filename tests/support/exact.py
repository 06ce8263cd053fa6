"""A structure whose model is written by hand, so that the right verdict can be worked out on paper.

Targets named g… are gauges at 0 mm, with a scatter of 0.05 and a least change of 1. Those named f… are modes
at 10 Hz, with 0.005 and 0.05. Nothing wanders. Times are days after the baseline, which lasted 30 days.
"""

import numpy as np

from spanpulse.bundle import (
    COHERENCE,
    ENVIRONMENT,
    Bundle,
    Manifest,
    Prediction,
    TargetGroup,
    View,
    ViewPrediction,
)
from spanpulse.bundle.limits import ChannelLimits, Limits, StreamLimits, TargetLimits, UsualDetectable
from spanpulse.bundle.priors import MEMORIES_S
from spanpulse.channels import Channel
from spanpulse.features import Feature, InputChannel, Kind, trusted
from spanpulse.simulator import START_S
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S, Period

BOTH_VIEWS = (ENVIRONMENT, COHERENCE)
_GAUGE = {"median": 0.0, "frequency": None, "least_change": 1.0}
_MODE = {"median": 10.0, "frequency": 10.0, "least_change": 0.05, "ceiling": 10.1, "vanished_rows": 10}
_ANY_VALUE = {"low": -1e3, "high": 1e3, "longest_gap_s": 6 * HOUR_S, "roughness": 1e3}
_ANY_REPEATS = dict.fromkeys(("usual_repeats", "frozen_repeats", "clipped_repeats"), 10**6)


def at(days):
    return START_S + (30 + days) * DAY_S


def days(time_s):
    return (time_s - at(0)) / DAY_S


def described(name):
    quantity, unit = {"g": ("displacement", "mm"), "f": ("frequency", "Hz"), "t": ("temperature", "°C")}[
        name[0]
    ]
    return Channel(name, quantity, unit)


def scatter(name):
    return 0.005 if name[0] == "f" else 0.05


def exact_limits(
    names, views=(ENVIRONMENT,), *, step_s=HOUR_S, end=0, terms=(), stream=(), sensor=(), **target
):
    """``target``, ``stream`` and ``sensor`` overrule the limits of every target, stream and channel."""
    names, padding = names.split(), (0,) * len(terms)

    def stream_limits(view, name):
        prior = (scatter(name) / 1000,) * 2 + (0, 0, 0, 0, 1, 1, 0, 0) + padding
        usual = {"white": scatter(name), "seasons": 0, "expected_centre": 0, "expected_scale": 1}
        states = {"prior": prior, "walk": (0,) * 10 + padding}
        return StreamLimits(view=view, target=name, **usual | states | dict(stream))

    def channel_limits(name):
        jump = {"jump": 3.0 if name[0] == "t" else None}
        return ChannelLimits(name=name, **_ANY_VALUE | _ANY_REPEATS | jump | dict(sensor))

    fields = {"step_s": step_s, "run": 4} | target
    targets = {name: TargetLimits(**(_MODE if name[0] == "f" else _GAUGE) | fields) for name in names}
    return Limits(
        start_s=at(end - 30),
        end_s=at(end),
        reference_s=at(-15),
        approved_s=(at(-30), at(0)),
        step_s=step_s,
        memories_s=MEMORIES_S,
        channels=[channel_limits(name) for name in [*names, "t"]],
        targets=targets,
        terms=terms,
        streams=[stream_limits(view, name) for view in views for name in names],
        detectable={
            name: UsualDetectable(day=1.2 * one.least_change, month=1.1 * one.least_change)
            for name, one in targets.items()
        },
    )


class ExactBundle(Bundle):
    """Each target rises by two scatters for each degree that the thermometer ``t`` reads above 15 °C.

    The coherence view adds half the mean of the other targets' residuals. With no temperature, the spread
    is 100 times the scatter.
    """

    def __init__(self, limits, version=1):
        names, feature = list(limits.targets), Feature(kind=Kind.MEAN, channel="t", span_s=10 * DAY_S)
        self.medians, self.scatter = limits.by_target("median"), np.array([scatter(name) for name in names])
        self.peers = (1 - np.eye(len(names))) / max(len(names) - 1, 1) / 2
        common = {"models": ["linear"] * len(names), "scatter": self.scatter}
        slopes = [2 * self.scatter, 0 * self.scatter]
        peers = [Feature(kind=Kind.PEER, channel=name) for name in names]

        def group(slopes):
            return TargetGroup(
                targets=range(len(names)), columns=range(len(slopes)), slopes=slopes, distributions=()
            )

        views = {
            ENVIRONMENT: View(groups=[group(slopes)], **common),
            COHERENCE: View(groups=[group([*slopes, *self.peers])], peers=peers, **common),
        }
        inputs = {name: InputChannel(low=-1e3, high=1e3, step_s=limits.step_s) for name in names}
        inputs["t"] = InputChannel(low=-1e3, high=1e3, step_s=limits.step_s, freezing=0)
        manifest = Manifest(
            structure="exact",
            version=version,
            model="linear",
            targets=names,
            drivers=["t"],
            descriptions={name: described(name) for name in inputs},
            baseline=Period(limits.start_s, limits.end_s),
            rows=720,
            step_s=limits.step_s,
            ranges=dict.fromkeys(inputs, (0, 20)),
            channels=inputs,
            features=[Feature(kind=Kind.VALUE, channel="t"), feature],
            views={view: views[view] for view in limits.views},
            limits=limits,
        )
        super().__init__(manifest, {})

    def predict(self, table, past=None):
        heat = trusted(table, "t")[:, None] - 15
        expected = self.medians + 2 * self.scatter * np.nan_to_num(heat)
        spread = self.scatter * np.where(np.isnan(heat), 100, 1)
        residuals = np.column_stack([trusted(table, name) for name in self.manifest.targets]) - expected
        views = {
            ENVIRONMENT: ViewPrediction(expected, spread),
            COHERENCE: ViewPrediction(expected + np.nan_to_num(residuals) @ self.peers, spread),
        }
        return Prediction({view: views[view] for view in self.manifest.views}, np.hstack([heat, heat]))


def exact_bundle(names, *views, version=1, **fields):
    return ExactBundle(exact_limits(names, *views, **fields), version)


def exact_table(names, last, *, first=0, step_s=HOUR_S, heat=0, **changes):
    """Rows without noise, after the day ``first`` and up to ``last``.

    ``heat`` is the true temperature above 15 °C. It and each channel's change are a number, or a dictionary
    from the day on which a new value begins to that value.
    """
    time_s = at(first) + step_s * np.arange(1, round((last - first) * DAY_S / step_s) + 1)

    def course(levels):
        values = np.zeros(len(time_s))
        for day, level in (levels if isinstance(levels, dict) else {first: levels}).items():
            values[time_s >= at(day) - 1] = level
        return values

    numbers = {name: 10.0 * (name[0] == "f") + 2 * scatter(name) * course(heat) for name in names.split()}
    numbers["t"] = 15 + course(heat)
    numbers = {name: values + course(changes.get(name, 0)) for name, values in numbers.items()}
    return Table(time_s, numbers, channels={name: described(name) for name in numbers})
