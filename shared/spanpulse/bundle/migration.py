"""A manifest of an earlier format, as today's format would state it."""

from dataclasses import replace
from typing import Any

from spanpulse.channels import Channel, Quantity, Role
from spanpulse.guessing import guess_channel
from spanpulse.units import CELSIUS, HERTZ

_SCALES = {0.0: CELSIUS, 32.0: "°F", 273.15: "K"}  # by their freezing points


def migrated(fields: dict[str, Any]) -> dict[str, Any]:
    return _from_format_1(fields) if fields.get("format_version") == 1 else fields


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had units for descriptions, and kept temperatures on the logger's scale."""
    descriptions = {name: _description(fields, name) for name in (*fields["targets"], *fields["drivers"])}
    ranges = {name: _in_celsius(fields["channels"][name], ends) for name, ends in fields["ranges"].items()}
    kept = {key: value for key, value in fields.items() if key != "units"}
    return kept | {"format_version": 2, "descriptions": descriptions, "ranges": ranges}


def _description(fields: dict[str, Any], name: str) -> Channel:
    channel = guess_channel(name, fields["units"].get(name, ""))
    streams = (fields.get("limits") or {}).get("streams", ())
    if any(stream["target"] == name and stream["frequency"] for stream in streams):
        channel = replace(channel, quantity=Quantity.FREQUENCY, unit=channel.unit or HERTZ)
    if fields["channels"].get(name, {}).get("freezing") is not None:
        unit = _SCALES[fields["channels"][name]["freezing"]]
        channel = replace(channel, quantity=Quantity.TEMPERATURE, unit=unit, guessed=()).in_celsius()
    return replace(channel, role=Role.TARGET if name in fields["targets"] else Role.DRIVER)


def _in_celsius(channel: dict[str, Any], values: list[float]) -> list[float]:
    return [(value - (channel["freezing"] or 0.0)) / channel["degree"] for value in values]
