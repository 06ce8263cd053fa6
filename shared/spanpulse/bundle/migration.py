"""A manifest of an earlier format, as today's format would state it."""

from dataclasses import replace
from typing import Any

import numpy as np

from spanpulse.bundle import priors
from spanpulse.bundle.limits import ChannelLimits, Limits, RegressorTerm, TargetLimits
from spanpulse.channels import Channel, Quantity, Role
from spanpulse.guessing import guess_channel
from spanpulse.times import DAY_S
from spanpulse.units import CELSIUS, HERTZ

_SCALES = {0.0: CELSIUS, 32.0: "°F", 273.15: "K"}  # by their freezing points
_FEWEST_RUN = 4
# Format 1 did not count a mode's absences, so a regular one must be missing for a day and for these rows.
_REGULAR_SHARE, _VANISHED_ROWS = 0.8, 10


def migrated(fields: dict[str, Any]) -> dict[str, Any]:
    fields = _from_format_1(fields) if fields.get("format_version") == 1 else fields
    views = {name: _grouped(view, len(fields["targets"])) for name, view in dict(fields["views"]).items()}
    return fields | {"views": views}


def _grouped(view: dict[str, Any], targets: int) -> dict[str, Any]:
    """A view that has no groups predicts all targets from all inputs."""
    if "groups" in view:
        return view
    view = dict(view)
    group = {key: view.pop(key) for key in ("slopes", "distributions")}
    return view | {"groups": [group | {"targets": range(targets), "columns": range(len(group["slopes"]))}]}


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had units for descriptions, and kept temperatures on the logger's scale."""
    descriptions = {name: _description(fields, name) for name in (*fields["targets"], *fields["drivers"])}
    ranges = {name: _in_celsius(fields["channels"][name], ends) for name, ends in fields["ranges"].items()}
    kept = {key: value for key, value in fields.items() if key != "units"}
    limits = fields.get("limits") and _limits(fields, descriptions).model_dump()
    return kept | {"format_version": 2, "descriptions": descriptions, "ranges": ranges, "limits": limits}


def _description(fields: dict[str, Any], name: str) -> Channel:
    channel = guess_channel(name, fields["units"].get(name, ""))
    streams = (fields.get("limits") or {}).get("streams", ())
    if any(stream["target"] == name and stream["frequency"] for stream in streams):
        channel = replace(channel, quantity=Quantity.FREQUENCY, unit=channel.unit or HERTZ)
    if fields["channels"].get(name, {}).get("freezing") is not None:
        unit = _SCALES[fields["channels"][name]["freezing"]]
        channel = replace(channel, quantity=Quantity.TEMPERATURE, unit=unit, guessed=()).in_celsius()
    return replace(channel, role=Role.TARGET if name in fields["targets"] else Role.DRIVER)


def _limits(fields: dict[str, Any], descriptions: dict[str, Channel]) -> Limits:
    """The noise that format 1 measured is kept. The filter starts from its priors, and learns in use."""
    old = fields["limits"]
    span_s, memories_s = max(old["end_s"] - old["start_s"], 1.0), priors.memories_s(old["step_s"])
    conditions = {one["name"]: one for one in old["conditions"]}
    main = old["streams"][: len(fields["targets"])]
    swings = {one["target"]: float(np.hypot(one["driven"], one["model_scatter"])) for one in main}
    terms = _terms(fields, conditions)
    measured = [_measured(one, span_s, swings[one["target"]]) for one in old["streams"]]
    streams = priors.streams(measured, terms, memories_s, driven=bool(fields["drivers"]))
    return Limits(
        **{key: old[key] for key in ("start_s", "end_s", "reference_s", "step_s", "shapes")},
        approved_s=(old["reference_s"], old["reference_s"]),
        memories_s=tuple(memories_s),
        channels=tuple(_channel_limits(one, fields["channels"][one["name"]]) for one in old["channels"]),
        targets={
            one["target"]: _target(
                one, descriptions[one["target"]], swings[one["target"]], fields, conditions[one["target"]]
            )
            for one in main
        },
        terms=tuple(terms),
        streams=tuple(streams),
        detectable=old["detectable"],
    )


def _terms(fields: dict[str, Any], conditions: dict[str, Any]) -> list[RegressorTerm]:
    """A condition's range, for a quick and a slow mean, reached two standard deviations to either side."""
    leading = [one["channel"] for one in fields["features"] if one["kind"] == "mean"] or fields["drivers"][:1]
    features = priors.planned_features(
        {name: fields["channels"][name]["step_s"] for name in leading}, fields["step_s"]
    )
    ranges = {
        name: np.array([conditions[name][end][0] for end in ("low", "middle", "high")]) for name in leading
    }
    quantiles = [ranges.get(feature.channel, np.zeros(3)) for feature in features]
    return priors.scaled_terms(
        features, quantiles, {name: float(np.ptp(ends)) / 4 for name, ends in ranges.items()}
    )


def _measured(stream: dict[str, Any], span_s: float, swing: float) -> priors.BaselineNoise:
    """Its wanders had memories of 6 hours, and of 1, 4, 16 and 64 days."""
    wander, (low, middle, high) = stream["wander"], stream["expected"]
    return priors.BaselineNoise(
        view=stream["view"],
        target=stream["target"],
        frequency=stream["frequency"],
        span_s=span_s,
        white=stream["white"] or stream["scatter"],
        wanders=np.array([wander[0], np.hypot(*wander[1:3]), wander[3]]),
        walk=0.0,
        trend_per_year=stream["trend_per_year"],
        swing=swing,
        expected=(middle, (high - low) / 4),
    )


def _target(
    stream: dict[str, Any], channel: Channel, swing: float, fields: dict[str, Any], condition: dict[str, Any]
) -> TargetLimits:
    level, presence = stream["frequency"] or condition["middle"][0], condition["presence"]
    low, middle, high = stream["expected"]
    step_s = fields["step_s"]
    is_regular = stream["frequency"] and presence >= _REGULAR_SHARE
    return TargetLimits(
        median=level,
        frequency=stream["frequency"],
        least_change=channel.default_least_change(level) or swing,
        step_s=max(fields["channels"][channel.name]["step_s"], step_s / presence),
        run=max(stream["run"], _FEWEST_RUN),
        reference=stream["anchor"],
        reference_std=stream["anchor_std"],
        ceiling=min(high, 2 * middle - low) if channel.may_be_frequency and level > 0 else None,
        vanished_rows=max(round(DAY_S / step_s), _VANISHED_ROWS) if is_regular else None,
    )


def _channel_limits(limits: dict[str, Any], channel: dict[str, Any]) -> ChannelLimits:
    low, high = _in_celsius(channel, [limits["low"], limits["high"]])
    sizes = {key: limits[key] and limits[key] / channel["degree"] for key in ("roughness", "jump")}
    return ChannelLimits(**{**limits, "low": low, "high": high, **sizes})


def _in_celsius(channel: dict[str, Any], values: list[float]) -> list[float]:
    return [(value - (channel["freezing"] or 0.0)) / channel["degree"] for value in values]
