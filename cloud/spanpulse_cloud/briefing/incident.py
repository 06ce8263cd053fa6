"""What someone needs to decide about an incident. Messages and the console say the same.

The verdict is the gateway's. This only gathers what speaks for the structure, a sensor or the weather.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from spanpulse.bundle import Bundle
from spanpulse.channels import Channel
from spanpulse.columns import FAULT
from spanpulse.errors import SpanpulseError
from spanpulse.exchange.logbook import EntryKind
from spanpulse.history import History, open_history
from spanpulse.incidents import Incident, IncidentKind
from spanpulse.phrases import limit_date
from spanpulse.settings.site import Site
from spanpulse.table import Table
from spanpulse.times import DAY_S, YEAR_S, Period
from spanpulse_cloud.briefing.local_time import local, localised
from spanpulse_cloud.briefing.series import (
    last_value,
    period_around,
    recent_rows,
    thermometer_of,
    valid_values,
)
from spanpulse_cloud.fleet import StructureStatus
from spanpulse_cloud.publishing import Ledger, bundle_path

SUBJECTS = {
    IncidentKind.STRUCTURE: "the structure has changed",
    IncidentKind.INSTRUMENT: "an instrument is faulty",
    IncidentKind.NOTICE: "a small change, to be watched",
}
_NEAR_ONSET_S = 2 * DAY_S
_SHARP_SWING_C = 10.0  # a cold front's, between one day's mean and the next but one
_MOST_NAMED = 3
_FIGURE = re.compile(r"\b\d(?![^(]*\))")  # not in a channel's name, nor in its label
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])(?![^(]*\))")


@dataclass(frozen=True)
class CauseEvidence:
    """``suspect`` is whether it speaks for this cause, and None where that is not known."""

    text: str
    suspect: bool | None

    def answer(self, if_suspect: str) -> tuple[str, str]:
        return {True: if_suspect, False: "Probably not.", None: "It is hard to say."}[self.suspect], self.text


@dataclass(frozen=True)
class Briefing:
    """``period`` is what a plot should show. ``causes`` answers each question in a word and a sentence."""

    channels: tuple[Channel, ...]
    place: str
    period: Period
    causes: dict[str, tuple[str, str]]
    advice: str


def headline_of(status: StructureStatus, incident: Incident) -> str:
    """The evidence up to the first sentence that gives a figure, or else its first sentence."""
    sentences = _SENTENCE_END.split(localised(incident.evidence, status.site))
    last = next((number for number, sentence in enumerate(sentences) if _FIGURE.search(sentence)), 0)
    return " ".join(sentences[: last + 1])


def brief(status: StructureStatus, incident: Incident, ledger: Ledger) -> Briefing:
    site, history = status.site, open_history(status.site)
    period = period_around(incident, site, status.latest.time_s if status.latest else incident.raised_s)
    recent = recent_rows(site, history, period.end_s, [*incident.channels, *incident.places])
    channels = tuple(recent.channels[name] for name in incident.channels)
    around = Period(incident.onset_s - _NEAR_ONSET_S, incident.onset_s + _NEAR_ONSET_S)
    places = [*(f"near {recent.channels[name].title}" for name in incident.places), *map(_place, channels)]
    place = "; ".join(list(dict.fromkeys(filter(None, places)))[:_MOST_NAMED])
    sensors = _sensors(status, incident, recent, ledger, around)
    weather = _weather(status, incident, recent, history)
    causes = {
        "Is it the structure?": _structure(status, incident, channels, history, around).answer("Probably."),
        "Is it a sensor?": sensors.answer(
            "Yes." if incident.kind == IncidentKind.INSTRUMENT else "Possibly."
        ),
        "Is it the weather?": weather.answer("Possibly."),
    }
    return Briefing(channels, place, period, causes, _advice(status, incident, place, sensors, weather))


def _place(channel: Channel) -> str:
    """A sensor's label says where it is. A mode's says what it is."""
    return ", ".join(filter(None, ["" if channel.is_frequency else channel.label, channel.place]))


def _of_one_sensor(site: Site, channels: Sequence[Channel]) -> bool:
    """A tiltmeter that is knocked moves on both its axes, so they are no second witness."""
    if any(channel.is_frequency for channel in channels):
        return False
    owned = (all(one.name.startswith(f"{sensor.name}_") for one in channels) for sensor in site.sensors)
    in_one_place = len({channel.place for channel in channels}) == 1  # a logger's are in many
    return len(channels) <= 1 or (in_one_place and any(owned))


def _structure(
    status: StructureStatus, incident: Incident, channels: Sequence[Channel], history: History, around: Period
) -> CauseEvidence:
    if incident.kind == IncidentKind.INSTRUMENT:
        return CauseEvidence("A faulty sensor says nothing about the structure.", None)
    if _of_one_sensor(status.site, channels):
        changed = "channels of one sensor" if len(channels) > 1 else "this channel"
        evidence = CauseEvidence(f"Only {changed} changed, so any movement is local.", None)
    elif len(channels) > 1:
        evidence = CauseEvidence(f"{len(channels)} channels changed together.", True)
    else:
        evidence = CauseEvidence("A natural frequency does not change when a sensor drifts.", True)
    if event := max(history.events(around), key=lambda one: one.peak, default=None):
        shaken = f"The structure was shaken ({event.peak:.2g} m/s²) at {local(event.time_s, status.site)}."
        return CauseEvidence(f"{evidence.text} {shaken}", True)
    return evidence


def _sensors(
    status: StructureStatus, incident: Incident, recent: Table, ledger: Ledger, around: Period
) -> CauseEvidence:
    beat, findings = status.heartbeat, []
    for name in dict.fromkeys([*incident.channels, *recent.measured()]):
        if len(recent) and (fault := recent.text(name + FAULT)[-1]):
            findings.append(f"{name} has the fault “{fault}”.")
    for name, sensor in beat.sensors.items() if beat and incident.closed_s is None else ():
        if sensor.problem:
            findings.append(f"{name}: {sensor.problem.rstrip('.')}.")
    for entry in ledger.logbook:
        if entry.kind != EntryKind.NOTE and around.start_s <= entry.happened_s <= around.end_s:
            findings.append(f"Logbook: {localised(entry.action, status.site).rstrip('.')}.")
    if findings:
        more = f" And {len(findings) - _MOST_NAMED} more." if len(findings) > _MOST_NAMED else ""
        return CauseEvidence(" ".join(findings[:_MOST_NAMED]) + more, True)
    if incident.kind == IncidentKind.INSTRUMENT:
        return CauseEvidence(f"{', '.join(incident.channels)} gave readings that cannot be right.", True)
    if status.silence or beat is None:
        return CauseEvidence("The sensors' health is not known, since the gateway is silent.", None)
    if _of_one_sensor(status.site, [recent.channels[name] for name in incident.channels]):
        return CauseEvidence(
            "No sensor reports a fault, but one that has slipped or drifted would report none.", None
        )
    return CauseEvidence("No sensor reports a fault.", False)


def _weather(status: StructureStatus, incident: Incident, recent: Table, history: History) -> CauseEvidence:
    name = thermometer_of(recent)
    latest = last_value(valid_values(recent, name)) if name else None
    if name is None or latest is None:
        return CauseEvidence("No thermometer is working.", None)
    days = Period(incident.onset_s - 3 * DAY_S, incident.onset_s)
    (rows,) = history.described([history.sample(days, [name, name + FAULT], 72)])
    values = valid_values(rows, name)
    time_s, values = rows.time_s[np.isfinite(values)], values[np.isfinite(values)]
    text = f"It was {latest:.0f} °C at the last reading"
    if not len(values):
        return CauseEvidence(f"{text}. There is no reading from when the change began.", None)
    text += f", and {values[-1]:.0f} °C when the change began"
    if incident.kind == IncidentKind.INSTRUMENT:
        return CauseEvidence(f"{text}.", None)
    swing = values[time_s >= time_s[-1] - DAY_S].mean() - values[time_s <= time_s[0] + DAY_S].mean()
    learnt = _learnt_range(status, name)
    if learnt and not (learnt[0] <= min(latest, values[-1]) and max(latest, values[-1]) <= learnt[1]):
        return CauseEvidence(f"{text}. The model has seen only {learnt[0]:.0f} to {learnt[1]:.0f} °C.", True)
    if min(latest, values.min()) < 0:
        return CauseEvidence(f"{text}. There has been frost, which stiffens a deck until the thaw.", True)
    if abs(swing) >= _SHARP_SWING_C:
        return CauseEvidence(f"{text}. In the two days before, it moved by {swing:+.0f} °C.", True)
    return (
        CauseEvidence(f"{text}. The model has seen such temperatures.", False)
        if learnt
        else CauseEvidence(f"{text}.", None)
    )


def _learnt_range(status: StructureStatus, thermometer: str) -> tuple[float, float] | None:
    if status.latest and status.latest.bundle_version:
        with suppress(SpanpulseError, OSError):
            bundle = Bundle.load(bundle_path(status.site, status.latest.bundle_version))
            return bundle.manifest.ranges.get(thermometer)
    return None


def _advice(
    status: StructureStatus, incident: Incident, place: str, sensors: CauseEvidence, weather: CauseEvidence
) -> str:
    """Neither a sensor nor the weather is ever a reason to do nothing."""
    if incident.closed_s is not None:
        return "It is closed. If nobody knows its cause, mention it at the next inspection."
    if incident.kind == IncidentKind.INSTRUMENT:
        return "Have the sensor and its cable checked in working hours. Put any new one in the logbook."
    if incident.kind == IncidentKind.NOTICE:
        if month := _month_at_limit(status, incident):
            return f"Have it looked at soon: at this rate it reaches its limit in {month}."
        return "Nothing is urgent. Have it looked at during the next inspection."
    inspect = f"Have the structure inspected{', starting there' if place else ''}"
    if sensors.suspect:
        return f"{inspect}, and the sensors checked on the same visit."
    if weather.suspect:
        return f"{inspect}. The weather may explain a part: see whether the change outlasts it."
    return f"{inspect}. Ask whether there was an impact, a flood or works when it began."


def _month_at_limit(status: StructureStatus, notice: Incident) -> str:
    """Empty unless that is within a year, and so probably before the next inspection."""
    for trend in status.report.trends if status.report else ():
        if trend.channel in notice.channels and trend.limit_s and trend.limit_s < status.now_s + YEAR_S:
            return limit_date(trend, status.now_s)
    return ""
