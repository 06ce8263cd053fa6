"""The evidence for an incident, in plain words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from spanpulse.channels import Channel
from spanpulse.observation import Fault
from spanpulse.settings.alarms import FixedLimit
from spanpulse.settings.sensors import SensorSettings
from spanpulse.times import readable
from spanpulse.verdict.limits import StreamLimits

_FAULTS = {
    Fault.DEAD: "has stopped giving values",
    Fault.FROZEN: "is frozen: it keeps repeating one value",
    Fault.CLIPPED: "is clipped: it keeps reaching the end of its range",
    Fault.NOISY: "is far noisier than it was",
    Fault.IMPOSSIBLE: "gives impossible values",
    Fault.GAPS: "has gaps in its samples",
    Fault.CLOCK: "is spoilt by a wrong sample clock, as measured by the gateway",
}
_VIEWS = {"environment": "for the conditions", "coherence": "from the other channels"}


@dataclass(frozen=True)
class Finding:
    """A change as one stream shows it, with ``others`` that changed, and the ``places`` where shapes did."""

    stream: StreamLimits
    size: float
    size_std: float
    others: tuple[str, ...] = ()
    both_views: bool = False
    places: tuple[str, ...] = ()


@dataclass(frozen=True)
class Wording:
    sensors: Sequence[SensorSettings]
    channels: Mapping[str, Channel]

    @property
    def units(self) -> dict[str, str]:
        return {name: channel.unit for name, channel in self.channels.items() if channel.unit}

    def change(self, finding: Finding, onset_s: float, manner: str) -> str:
        """``manner`` is ``sudden``, ``gradual`` or ``ageing``."""
        stream = finding.stream
        side = f"{'below' if finding.size < 0 else 'above'} what is expected {_VIEWS[stream.view]}"
        sentences = [
            f"{self.channel(stream.target)} is {self._size(finding)} {side}.",
            {
                "sudden": f"It changed suddenly, at about {readable(onset_s)}.",
                "gradual": f"It has drifted faster than ageing, since about {readable(onset_s)}.",
                "ageing": f"A slow drift since {readable(onset_s)} has added up to more than ageing may.",
            }[manner],
        ]
        if finding.both_views:
            sentences.append("It is out of step both with the conditions and with the other channels.")
        if finding.others:
            sentences.append(f"Also changed: {', '.join(map(self.channel, finding.others))}.")
        if finding.places:
            sentences.append(
                f"Mode shapes have changed; look near {' and '.join(map(self.channel, finding.places))}."
            )
        return " ".join(sentences)

    def fault(self, channel: str, fault: str) -> str:
        if fault == Fault.DEAD and channel in self.channels and self.channels[channel].is_frequency:
            return (
                f"Mode {channel} has disappeared: it has been missing for far longer than usual. Check the "
                "sensors; if they work, it may have moved too far to be recognised, which can be damage."
            )
        what = _FAULTS[Fault(fault)] if fault in _FAULTS else f"has the fault {fault!r}"
        return f"{self.channel(channel)} {what}. It is left out, and the other channels are still judged."

    def thermometer(self, channel: str, onset_s: float) -> str:
        return (
            f"{self.channel(channel)} jumped faster than the weather at about {readable(onset_s)}, and the "
            "structure did not follow it. Until it agrees again, channels are only judged by one another."
        )

    def breach(self, limit: FixedLimit, value: float, outside: float, per_day: float) -> str:
        name = limit.channel
        if outside:
            side, bound = ("above", limit.high) if outside > 0 else ("below", limit.low)
            return f"{self.channel(name)} is {self.amount(name, value)}, {side} its fixed limit of {bound:g}."
        return (
            f"{self.channel(name)} has changed by {self.amount(name, per_day)} in a day, "
            f"more than its fixed limit of {limit.change_per_day:g}."
        )

    def channel(self, name: str) -> str:
        """A channel with its sensor's label and position, where the site gives them."""
        if name in self.channels and self.channels[name].title != name:
            return self.channels[name].title
        owners = [sensor for sensor in self.sensors if f"{name}_".startswith(f"{sensor.name}_")]
        if not owners:
            return name
        sensor = max(owners, key=lambda owner: len(owner.name))
        position = sensor.position_m and f"at {', '.join(f'{metres:g}' for metres in sensor.position_m)} m"
        details = ", ".join(filter(None, [sensor.label, position]))
        return f"{name} ({details})" if details else name

    def amount(self, channel: str, value: float, digits: int = 4) -> str:
        return f"{value:.{digits}g} {self.units.get(channel, '')}".strip()

    def _size(self, finding: Finding) -> str:
        target, frequency = finding.stream.target, finding.stream.frequency
        size, std = abs(finding.size), finding.size_std
        if frequency:
            percent = f"{100 * size / frequency:.2f} ± {100 * std / frequency:.2f} %"
            return f"{percent} ({self.amount(target, size, 2)})" if target in self.units else percent
        return f"{size:.3g} ± {self.amount(target, std, 2)}"
