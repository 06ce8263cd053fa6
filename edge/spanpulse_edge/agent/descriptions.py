"""What each column measures, as its driver says and the site file overrules. It outlasts a restart."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from spanpulse.channels import Channel
from spanpulse.guessing import guess_channel, overruled
from spanpulse.observation import Observation
from spanpulse.settings.site import Site
from spanpulse.units import convert

_STORED = TypeAdapter(dict[str, Channel])


class Descriptions:
    """``channels`` describes the values as they are stored. A column keeps the first unit that was stated."""

    def __init__(self, site: Site, memory: Mapping[str, Any]) -> None:
        self._site = site
        self._from_drivers = _STORED.validate_python(memory)
        self._latest_units: dict[str, str] = {}
        self.channels = self._with_statements()

    @property
    def ever_measured(self) -> Collection[str]:
        return self._from_drivers.keys()

    def memory(self) -> dict[str, Any]:
        return dict(_STORED.dump_python(self._from_drivers, mode="json", exclude_defaults=True))

    def learn(self, channels: Iterable[Channel]) -> bool:
        """Take in what the drivers say now. Returns whether anything has changed."""
        before = dict(self._from_drivers)
        for channel in channels:
            known = before.get(channel.name)
            self._latest_units[channel.name] = channel.unit
            if not (known and known.states_unit and _is_convertible(channel, known)):
                self._from_drivers[channel.name] = channel
        if changed := self._from_drivers != before:
            self.channels = self._with_statements()
        return changed

    def in_stored_units(self, observation: Observation) -> Observation:
        """So a logger that is switched from °C to °F, and says so, leaves no step in the history."""
        values = dict(observation.values)
        for name in values.keys() & self._latest_units.keys():
            values[name] = convert(values[name], self._latest_units[name], self._from_drivers[name].unit)
        return replace(observation, values=values)

    def _with_statements(self) -> dict[str, Channel]:
        channels = dict(self._from_drivers)
        for one in self._site.statements(self._from_drivers):
            channels[one.name] = overruled(channels.get(one.name) or guess_channel(one.name), one)
        return channels


def _is_convertible(channel: Channel, known: Channel) -> bool:
    """Whether the channel has come in another unit of the same kind."""
    with suppress(ValueError):
        return channel.states_unit and convert(1.0, channel.unit, known.unit) != 1.0
    return False
