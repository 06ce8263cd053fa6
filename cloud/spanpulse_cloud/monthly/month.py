"""A structure's month, as its owner is told of it."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import Bundle
from spanpulse.columns import BUNDLE_VERSION, SCORE, STATE
from spanpulse.errors import InputError, SpanpulseError
from spanpulse.exchange.logbook import Entry, EntryKind
from spanpulse.exchange.messages import EventReport
from spanpulse.history import open_history, usual_spacing_s
from spanpulse.incidents import Incident, IncidentKind, State
from spanpulse.influx.schema import SILENT
from spanpulse.settings.site import Site
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period, readable, zone
from spanpulse_cloud.fleet import StructureStatus, read_status
from spanpulse_cloud.monthly.baselines import NewBaseline, new_baselines
from spanpulse_cloud.monthly.compensation import Compensated, compensate
from spanpulse_cloud.monthly.coverage import Unjudged, unjudged
from spanpulse_cloud.publishing import Ledger, bundle_path, read_ledger

_ENOUGH_JUDGED = 0.75


@dataclass(frozen=True)
class Month:
    """``period`` is the part of the month in which the structure should have been observed.

    ``observed_s`` has, for each of the ``rows``, the start and end of the time for which its state holds.
    ``shares`` divides that time between the states and silence. ``bundle`` is the last that judged in it.
    Everything is as it stood at the month's end, and only a month that ``is_current`` tells of the present.
    """

    name: str
    period: Period
    is_current: bool
    status: StructureStatus
    rows: Table
    observed_s: Floats
    shares: dict[str, float]
    incidents: tuple[Incident, ...]
    events: tuple[EventReport, ...]
    new_baselines: tuple[NewBaseline, ...]
    unjudged: tuple[Unjudged, ...]
    ledger: Ledger
    bundle: Bundle | None
    notices: tuple[Incident, ...]
    compensated: Compensated | None

    @property
    def availability(self) -> float:
        return 1 - self.shares[SILENT]

    @property
    def state(self) -> str:
        """Normal only if most of the month was judged."""
        kinds = {incident.kind for incident in self.incidents}
        if IncidentKind.STRUCTURE in kinds or self.shares[State.ALARM]:
            return State.ALARM
        if self.shares[State.NORMAL] + self.shares[State.INSTRUMENT] < _ENOUGH_JUDGED:
            return max((SILENT, State.LEARNING, State.UNVERIFIED), key=self.shares.__getitem__)
        return State.INSTRUMENT if kinds else State.NORMAL

    @property
    def headline(self) -> str:
        """The verdict, and what it does not cover."""
        sentences = [self._verdict]
        lengthy = (one.channel for one in self.unjudged if one.duration_s >= DAY_S)
        if self.state in (State.NORMAL, State.INSTRUMENT) and (names := ", ".join(dict.fromkeys(lengthy))):
            sentences = [f"{self._verdict} Not judged for some of the month: {names}."]
        for entry in (one.entry for one in self.new_baselines if one.entry.happened_s >= self.period.start_s):
            sentences.append(
                f"A new baseline was accepted for {', '.join(entry.channels) or 'all channels'}."
            )
        return " ".join(dict.fromkeys(sentences))

    @property
    def _verdict(self) -> str:
        changes = [incident for incident in self.incidents if incident.kind == IncidentKind.STRUCTURE]
        still_open = any(incident.closed_s is None for incident in changes)
        is_open = "is still open" if self.is_current else "was still open at the month's end"
        noticed = ", ".join(dict.fromkeys(name for notice in self.notices for name in notice.channels))
        found = f"Only a small change was found, in {noticed}" if noticed else "No change was found"
        headlines: dict[str, str] = {
            State.ALARM: f"A change was found, and {is_open if still_open else 'has been closed'}.",
            State.INSTRUMENT: f"{found}, but an instrument was faulty.",
            State.NORMAL: f"{found}.",
        }
        cause = {SILENT: "observations are missing", State.LEARNING: "the structure was still being learnt"}
        why = cause.get(self.state, "no model could judge")
        return headlines.get(self.state, f"No verdict: {why} for {self.shares[self.state]:.0%} of the time.")

    @property
    def longest_silence_s(self) -> float:
        starts_s, ends_s = self.observed_s.T
        return max(float((np.r_[starts_s, self.period.end_s] - np.r_[self.period.start_s, ends_s]).max()), 0)

    @property
    def log(self) -> list[Entry]:
        return [
            entry for entry in self.ledger.log if self.period.start_s <= entry.dated_s <= self.period.end_s
        ]

    @property
    def logbook(self) -> list[Entry]:
        """What happened in the month, whenever it was written down, and the works that ran into it."""
        start_s, end_s = self.period.start_s, self.period.end_s
        entries = (entry for entry in self.ledger.logbook if entry.happened_s <= end_s)
        return [entry for entry in entries if (entry.until_s or entry.happened_s) >= start_s]

    def about(self, incident: Incident) -> list[Entry]:
        """What people had said of it by the month's end."""
        entries = self.ledger.about(incident.id)
        return [entry for entry in entries if (entry.seen_s or entry.dated_s) <= self.period.end_s]

    def bundles_used(self) -> dict[int, Table]:
        """The rows that each version judged."""
        versions = self.rows.column_or_nan(BUNDLE_VERSION)
        return {int(one): self.rows.rows(versions == one) for one in np.unique(versions[versions > 0])}


def review_month(site: Site, month: str | None = None) -> Month:
    """``month`` is such as ``2024-03``, or ``last``; by default, that of the latest observation."""
    status, history, ledger = read_status(site), open_history(site), read_ledger(site)
    if not status.readable:
        raise SpanpulseError(status.silence)
    times = history.times()
    if times is None or status.latest is None:
        raise InputError(f"{site.structure.name} has no observations yet.")
    now_s = status.latest.time_s + site.analysis.interval_s if site.is_simulated else time.time()
    first = _first_day(month, status.latest.time_s, now_s, site.structure.timezone)
    end_s = (first + timedelta(days=32)).replace(day=1).timestamp()
    period = Period(max(first.timestamp(), times.start_s), min(end_s, now_s) - 1e-3)
    if period.end_s < period.start_s:
        raise InputError(
            f"The history runs from {readable(times.start_s)} to {readable(now_s)}, not in {month}."
        )
    rows = history.table(period, [BUNDLE_VERSION, SCORE])
    spacing_s = usual_spacing_s(site, history, rows.time_s)
    observed_s = _observed_s(rows.time_s, period, spacing_s)
    bundle, compensated = _last_bundle(site, rows), None
    if bundle:
        so_far = Period(times.start_s, period.end_s)
        compensated = compensate(history, bundle, ledger.orders, site.alarms, so_far, float(rows.time_s[-1]))
    return Month(
        name=f"{first:%Y-%m}",
        period=period,
        is_current=now_s <= end_s,
        status=status,
        rows=rows,
        observed_s=observed_s,
        shares=_shares(rows, period, np.diff(observed_s)[:, 0]),
        incidents=_as_they_stood(status.incidents, ledger, period),
        events=tuple(history.events(period)),
        new_baselines=new_baselines(site, history, ledger, period.end_s),
        unjudged=unjudged(history, period, spacing_s.max(initial=site.analysis.interval_s)),
        ledger=ledger,
        bundle=bundle,
        notices=tuple(notice for notice in history.notices() if _overlaps(notice, period)),
        compensated=compensated,
    )


def _first_day(month: str | None, latest_s: float, now_s: float, timezone: str) -> datetime:
    if month in (None, "last"):
        moment = datetime.fromtimestamp(now_s if month else latest_s, zone(timezone))
        day = moment.replace(day=1) - timedelta(days=1) if month else moment
        return datetime(day.year, day.month, 1, tzinfo=zone(timezone))
    if not (match := re.fullmatch(r"([12]\d{3})-(0?[1-9]|1[0-2])", str(month).strip())):
        raise InputError(f"{month!r} is not a month; write 2024-03, or last.")
    return datetime(int(match[1]), int(match[2]), 1, tzinfo=zone(timezone))


def _observed_s(times_s: Floats, period: Period, spacing_s: Floats) -> Floats:
    """A state holds until the next observation, if that comes about on time.

    The first holds from the month's start if none was due before it, as with a reading each noon.
    """
    gaps_s = np.diff(times_s, append=period.end_s)
    starts_s, ends_s = times_s.copy(), times_s + np.where(gaps_s < 1.5 * spacing_s, gaps_s, spacing_s)
    if len(times_s) and times_s[0] - spacing_s[0] < period.start_s:
        starts_s[0] = period.start_s
    return np.column_stack([starts_s, ends_s])


def _shares(rows: Table, period: Period, held_s: Floats) -> dict[str, float]:
    """Where faulty instruments left nothing to judge, the time is unverified."""
    blind = (rows.text(STATE) == State.INSTRUMENT) & np.isnan(rows.column_or_nan(SCORE))
    states = np.where(blind, State.UNVERIFIED, rows.text(STATE))
    seconds = {state: float(held_s[states == state].sum()) for state in State}
    shares = {str(state): seconds[state] / max(period.end_s - period.start_s, 1) for state in State}
    return shares | {SILENT: max(round(1 - sum(shares.values()), 6), 0)}


def _as_they_stood(incidents: Iterable[Incident], ledger: Ledger, month: Period) -> tuple[Incident, ...]:
    """An incident closes when a person says so, though the gateway hears of it later or dates it earlier."""
    found = []
    for incident in incidents:
        closures_s = (one.since_s for one in ledger.about(incident.id) if one.kind == EntryKind.CLOSED)
        closed_s = next(filter(None, closures_s), incident.closed_s)
        found.append(replace(incident, closed_s=closed_s if closed_s and closed_s <= month.end_s else None))
    return tuple(incident for incident in found if _overlaps(incident, month))


def _overlaps(incident: Incident, period: Period) -> bool:
    ended = incident.closed_s is not None and incident.closed_s < period.start_s
    return incident.raised_s <= period.end_s and not ended


def _last_bundle(site: Site, rows: Table) -> Bundle | None:
    versions = rows.column_or_nan(BUNDLE_VERSION)
    for version in versions[versions > 0][-1:]:
        if (path := bundle_path(site, int(version))).exists():
            return Bundle.load(path)
    return None
