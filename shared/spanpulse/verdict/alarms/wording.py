"""The evidence for an incident, in plain words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from spanpulse.channels import Channel
from spanpulse.incidents import Trend
from spanpulse.observation import Fault
from spanpulse.phrases import Scale, is_clear, trend_sentence, unmeasured_limit
from spanpulse.settings.alarms import FixedLimit
from spanpulse.settings.sensors import SensorSettings
from spanpulse.times import readable
from spanpulse.verdict.detection.importance import Stage
from spanpulse.verdict.tuning import SUPPORT_Z

_FAULTS = {
    Fault.DEAD: "has stopped giving values",
    Fault.FROZEN: "is frozen: it keeps repeating one value",
    Fault.CLIPPED: "is clipped: it keeps reaching the end of its range",
    Fault.NOISY: "is far noisier than it was",
    Fault.IMPOSSIBLE: "gives impossible values",
    Fault.GAPS: "has gaps in its samples",
    Fault.CLOCK: "is spoilt by a wrong sample clock, as measured by the gateway",
    Fault.JUMPED: "jumped faster than the weather, and the structure did not follow it",
    Fault.UNMEASURED: "has a fixed limit, but no sensor gives a channel of that name",
}
_VIEWS = {"environment": "for the conditions", "coherence": "from the other channels"}


@dataclass(frozen=True)
class ChangeSummary:
    """A target's whole change since ``began_s``, as one view shows it, and its latest stage.

    ``others`` changed with it, and ``places`` is where mode shapes did.
    """

    target: str
    frequency: float | None
    view: str
    size: float
    std: float
    gone_s: float | None
    began_s: float
    stage: Stage
    drift: bool
    others: tuple[str, ...]
    places: tuple[str, ...]


def fault_clause(fault: str) -> str:
    return _FAULTS[Fault(fault)] if fault in _FAULTS else f"has the fault {fault!r}"


@dataclass(frozen=True)
class Wording:
    sensors: Sequence[SensorSettings]
    channels: Mapping[str, Channel]

    @property
    def units(self) -> dict[str, str]:
        return {name: channel.unit for name, channel in self.channels.items() if channel.unit}

    def change(self, summary: ChangeSummary) -> str:
        side = f"{'below' if summary.size < 0 else 'above'} what is expected {_VIEWS[summary.view]}"
        tense = "was up to" if summary.gone_s else "is"
        sentences = [
            f"{self.channel(summary.target)} {tense} {self._size(summary)} {side}.",
            _course(summary),
        ]
        if len(summary.stage.z) > 1 and min(summary.stage.z) >= SUPPORT_Z:
            verb = "was" if summary.gone_s else "is"
            sentences.append(f"It {verb} out of step both with the conditions and with the other channels.")
        if summary.others:
            sentences.append(f"Also changed: {', '.join(map(self.channel, summary.others))}.")
        if summary.places:
            sentences.append(
                f"Mode shapes have changed; look near {' and '.join(map(self.channel, summary.places))}."
            )
        return " ".join(sentences)

    def trend(self, trend: Trend, frequency: float | None, now_s: float) -> str:
        scale = Scale(self.units.get(trend.channel, ""), frequency)
        if not is_clear(trend):
            total = scale.amount(trend.total, "+")
            return f"{self.channel(trend.channel)} has drifted by {total} in all, at no steady rate."
        sentence = trend_sentence(trend, scale, now_s)
        dated = f"As of {readable(now_s)[:10]} it is {sentence[0].lower()}{sentence[1:]}"
        return f"{self.channel(trend.channel)} has drifted. {dated}"

    def vanished(self, mode: str, since_s: float, *, regular: bool) -> str:
        usual = (
            "It was nearly always found before"
            if regular
            else "It has come and gone before, but never for so long"
        )
        return (
            f"Mode {self.channel(mode)} has disappeared since about {readable(since_s)}, while the sensors "
            f"work. {usual}. Damage can move a mode too far to be recognised."
        )

    def fault(self, channel: str, fault: str) -> str:
        if fault == Fault.UNMEASURED:
            cause = unmeasured_limit(channel, self.channels.keys() - {channel})
            return f"{cause} Check its name under [[alarms.limits]] in the site file."
        what = fault_clause(fault)
        return f"{self.channel(channel)} {what}. It is left out, and the other channels are still judged."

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

    def _size(self, summary: ChangeSummary) -> str:
        target, frequency = summary.target, summary.frequency
        size, std = abs(summary.size), summary.std
        if frequency:
            percent = f"{100 * size / frequency:.2f} ± {100 * std / frequency:.2f} %"
            return f"{percent} ({self.amount(target, size, 2)})" if target in self.units else percent
        return Scale(self.units.get(target, "")).estimate(size, std, sign="")


def _course(summary: ChangeSummary) -> str:
    stage, began = summary.stage, readable(summary.began_s)
    moved = "has moved gradually since" if stage.gradual else "changed suddenly, at"
    if summary.gone_s:
        return f"That lasted from about {began} to {readable(summary.gone_s)}."
    if stage.onset_s > summary.began_s:
        last = f"It last {moved.removeprefix('has ')} about {readable(stage.onset_s)}."
        return f"That is the whole change since {began}. {last}"
    if summary.drift:
        allowed = "ageing may" if summary.frequency else "its limit"
        return f"A slow drift since {began} has added up to more than {allowed}."
    return f"It {moved} about {began}."
