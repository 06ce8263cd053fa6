"""Messages and summaries as line protocol. Sending a line again changes nothing in the database."""

from collections.abc import Mapping
from dataclasses import fields
from functools import lru_cache
from typing import Any, get_args, get_type_hints

from spanpulse import columns
from spanpulse.documents import to_json
from spanpulse.exchange.messages import (
    DATING,
    Checkpoint,
    EventReport,
    Heartbeat,
    JudgedObservation,
    Message,
    VerdictReport,
)
from spanpulse.incidents import Incident, IncidentKind
from spanpulse.influx import schema
from spanpulse.influx.line_protocol import line
from spanpulse.influx.schema import DecisionSummary, ModelSummary, StructureSummary
from spanpulse.influx.text import encode_column, encode_value
from spanpulse.times import DAY_S

_key = lru_cache(maxsize=8192)(encode_column)

_LONGEST_TEXT = 60_000
"""InfluxDB's manual allows a field 64 kB."""
_CHECKPOINT_SLOT_S = 7 * DAY_S
"""Checkpoints overwrite one another within a week. One fixed time for all would fall outside a retention."""


def to_lines(item: Message | StructureSummary | ModelSummary | DecisionSummary) -> list[str]:
    match item:
        case JudgedObservation():
            return [_line(schema.OBSERVATION, item.time_s, _observation_fields(item))]
        case VerdictReport():
            return _report_lines(item)
        case Incident():
            measurement = schema.NOTICE if item.kind == IncidentKind.NOTICE else schema.INCIDENT
            more = {schema.OPEN: item.closed_s is None, **_document(item)}
            return [_flat(measurement, item.raised_s, item, more, tags=[schema.ID])]
        case EventReport():
            peaks = {_key(f"{schema.PEAK}_{name}"): float(peak) for name, peak in item.peaks.items()}
            more = {schema.PEAK: float(item.peak), schema.CHANNEL: item.channel, **peaks, **_document(item)}
            return [_flat(schema.EVENT, item.time_s, item, more)]
        case Heartbeat():
            beat = _flat(schema.HEARTBEAT, item.time_s, item, _document(item))
            return [beat, *_sensor_lines(item), *_channel_lines(item)]
        case Checkpoint():
            return [_checkpoint_line(item)]
        case StructureSummary():
            more = {schema.LEVEL: schema.LEVELS[item.state]}
            return [_flat(schema.STRUCTURE, item.time_s, item, more, tags=[schema.ID])]
        case DecisionSummary():
            return [_flat(schema.DECISION, item.time_s, item, {}, tags=[schema.ID])]
        case ModelSummary():
            return [_flat(schema.MODEL, item.time_s, item, {}, tags=[schema.TARGET, schema.VIEW])]


def nanoseconds(time_s: float) -> int:
    """A time as InfluxDB stores it. We keep milliseconds, which a float holds exactly enough."""
    return round(time_s * 1000) * 1_000_000


def _observation_fields(observation: JudgedObservation) -> dict[str, Any]:
    return {
        **{_key(name): float(value) for name, value in observation.values.items()},
        **{_key(name + columns.FAULT): str(fault) for name, fault in observation.faults.items()},
        DATING: observation.dating or None,
        columns.STATE: str(observation.state),
        columns.BUNDLE_VERSION: observation.bundle_version,
        schema.LEVEL: schema.LEVELS[observation.state],
    }


def _report_lines(report: VerdictReport) -> list[str]:
    not_judged = "; ".join(f"{one.channel}: {one.reason}" for one in report.not_judged)
    lines = [
        _flat(schema.VERDICT, report.time_s, report, {schema.NOT_JUDGED: not_judged, **_document(report)})
    ]
    for trend in report.trends:
        values = {**_attributes(trend), schema.SPEEDING_UP: bool(trend.speeding_up)}
        lines.append(_line(schema.TREND, report.time_s, values, {schema.TARGET: values.pop("channel")}))
    return lines


def _checkpoint_line(checkpoint: Checkpoint) -> str:
    text = checkpoint.memory
    parts = [text[start : start + _LONGEST_TEXT] for start in range(0, len(text), _LONGEST_TEXT)]
    values = {schema.PART.format(number): part for number, part in enumerate(parts)}
    slot_s = checkpoint.time_s - checkpoint.time_s % _CHECKPOINT_SLOT_S
    head = {schema.TAKEN: float(checkpoint.time_s), schema.PARTS: len(parts)}
    return _line(schema.CHECKPOINT, slot_s, head | values)


def _sensor_lines(heartbeat: Heartbeat) -> list[str]:
    return [
        _line(
            schema.SENSOR,
            heartbeat.time_s,
            {**_attributes(sensor), schema.WORKING: int(not sensor.problem)},
            {schema.SENSOR_NAME: name},
        )
        for name, sensor in heartbeat.sensors.items()
    ]


def _channel_lines(heartbeat: Heartbeat) -> list[str]:
    """Dated by the day, so that each heartbeat overwrites the last. The name is spelt as its field is."""
    day_s = heartbeat.time_s // DAY_S * DAY_S
    return [
        _line(
            schema.DESCRIPTION,
            day_s,
            {"unit": channel.unit, "role": str(channel.role), "label": channel.label, "place": channel.place},
            {schema.CHANNEL_NAME: _key(name), schema.QUANTITY: str(channel.quantity)},
        )
        for name, channel in heartbeat.channels.items()
    ]


def _document(message: Message) -> dict[str, Any]:
    """The whole message in one field, for reading back: single fields cannot be unset by a revision."""
    return {schema.DOCUMENT: to_json(message).decode()}


def _flat(
    measurement: str, time_s: float, item: Any, more: dict[str, Any], tags: list[str] | None = None
) -> str:
    values = {**_attributes(item), **more}
    values.pop("time_s", None)
    return _line(measurement, time_s, values, {tag: values.pop(tag) for tag in tags or ()})


def _attributes(item: Any) -> dict[str, Any]:
    """A dataclass's plain attributes, each in its declared type: a field's type must never change."""
    found = {}
    for name, kind in _plain_types(type(item)).items():  # type: ignore[arg-type]
        value = getattr(item, name)
        if value is not None:
            found[name] = ", ".join(value) if isinstance(value, tuple | list) else kind(value)
    return found


@lru_cache
def _plain_types(dataclass: Any) -> dict[str, type]:
    hints = get_type_hints(dataclass)
    found: dict[str, type] = {}
    for attribute in fields(dataclass):
        hint = hints[attribute.name]
        if hint == tuple[str, ...] or get_args(hint)[1:] == (type(None),):
            hint = get_args(hint)[0]
        for kind in (bool, int, float, str):
            if isinstance(hint, type) and issubclass(hint, kind):
                found.setdefault(attribute.name, kind)
    return found


def _line(
    measurement: str, time_s: float, values: Mapping[str, Any], tags: Mapping[str, str] | None = None
) -> str:
    encoded = {
        name: encode_value(value) if isinstance(value, str) else value for name, value in values.items()
    }
    tags = {name: encode_value(text) for name, text in (tags or {}).items()}
    return line(measurement, tags, {schema.SCHEMA_VERSION: schema.VERSION, **encoded}, nanoseconds(time_s))
