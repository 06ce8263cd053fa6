"""The verdict on each observation, by whichever bundle and orders are installed."""

from __future__ import annotations

import logging
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from spanpulse.bundle import Bundle
from spanpulse.channels import Channel
from spanpulse.columns import FAULT
from spanpulse.history.journal import read_tables
from spanpulse.journal.database import JournalUnavailableError
from spanpulse.observation import Observation
from spanpulse.settings.site import Site
from spanpulse.table import Table
from spanpulse.times import Period
from spanpulse.verdict.judge import Judge
from spanpulse.verdict.types import Incident, State, Verdict
from spanpulse_edge.problems import Problems
from spanpulse_edge.storage.journal import JournalStore
from spanpulse_edge.updates import Release, Updates

log = logging.getLogger(__name__)


class Judging:
    """A new judge takes over from the last committed memory: after a restart, an update, or a failure."""

    def __init__(self, site: Site, store: JournalStore, updates: Updates, problems: Problems) -> None:
        self._sensors, self._store, self._updates, self._problems = site.sensors, store, updates, problems
        self._memory: dict[str, Any] = store.recall("verdict", {"judge": None, "orders_done": []})
        self._current: tuple[Release, Judge] | None = None
        self._last_time_s = -math.inf
        self._channels: Mapping[str, Channel] = {}
        with suppress(LookupError, TypeError, ValidationError):  # Only a newer one is refused
            Judge(None, site.alarms, memory=self._memory["judge"])

    def memory(self) -> dict[str, Any]:
        return self._memory

    def judge(self, observation: Observation, channels: Mapping[str, Channel]) -> Verdict:
        """This never raises. A bundle is blamed for a failure only if the verdict works without it."""
        release, self._channels = self._updates.active(), channels
        try:
            verdict = self._judge(observation, release)
        except Exception as error:
            self._current = None
            if release.bundle and self._works_without_bundle(observation, release):
                if self._updates.revert(str(error) or repr(error)).bundle is not release.bundle:
                    return self.judge(observation, channels)
            elif self._memory["judge"] is not None and self._works_afresh(observation, release):
                log.exception("The verdict's memory cannot be used, so it starts afresh.")
                self._memory = {**self._memory, "judge": None}
                return self.judge(observation, channels)
            self._problems.report("verdict", f"No verdict could be given: {error!r}.", error)
            return Verdict(observation.time_s, State.UNVERIFIED)
        self._problems.clear("verdict")
        return verdict

    def _judge(self, observation: Observation, release: Release) -> Verdict:
        time_s, done = observation.time_s, self._memory["orders_done"]
        restated: list[Incident] = []
        if self._current is None or self._current[0] is not release or time_s <= self._last_time_s:
            judge = self._new_judge(release, self._memory["judge"], time_s)
            done = release.instruct(judge, done)
            self._current, restated = (release, judge), self._unrecorded(judge, release)
        judge = self._current[1]
        (verdict,) = judge.judge(Table.of([observation], self._channels)).verdicts()
        self._memory, self._last_time_s = {"judge": judge.memory(), "orders_done": done}, time_s
        return replace(verdict, incidents=(*restated, *verdict.incidents))

    def _unrecorded(self, judge: Judge, release: Release) -> list[Incident]:
        """After a rescue, the journal may lack an open incident, or the judge one that is to be closed."""
        try:
            recorded = self._store.use(lambda journal: journal.messages(Incident, Period()))
        except JournalUnavailableError:
            return []
        closures = {order.incident: order.time_s for order in release.orders.closures}
        still_open = {incident.id for incident in judge.open_incidents}
        to_close = [
            one for one in recorded if one.closed_s is None and one.id in closures.keys() - still_open
        ]
        missing = [one for one in judge.open_incidents if one.id not in {known.id for known in recorded}]
        return missing + [replace(incident, closed_s=closures[incident.id]) for incident in to_close]

    def _works_without_bundle(self, observation: Observation, release: Release) -> bool:
        return self._works(observation, replace(release, bundle=None), self._memory["judge"])

    def _works_afresh(self, observation: Observation, release: Release) -> bool:
        return self._works(observation, replace(release, bundle=None), None)

    def _works(self, observation: Observation, release: Release, memory: dict[str, Any] | None) -> bool:
        try:
            self._new_judge(release, memory, observation.time_s).judge(
                Table.of([observation], self._channels)
            )
        except Exception:
            return False
        return True

    def _new_judge(self, release: Release, memory: dict[str, Any] | None, time_s: float) -> Judge:
        past = self._past(release.bundle, time_s) if release.bundle else None
        return Judge(release.bundle, release.alarms, sensors=self._sensors, memory=memory, past=past)

    def _past(self, bundle: Bundle, time_s: float) -> Table | None:
        channels = [*bundle.manifest.targets, *bundle.manifest.drivers]
        columns = [*channels, *(name + FAULT for name in channels)]
        period = Period(time_s - bundle.lookback_s, math.nextafter(time_s, -math.inf))
        try:
            return self._store.use(
                lambda journal: Table.concatenate(
                    [part.with_channels(self._channels) for part in read_tables(journal, period, columns)]
                )
            )
        except JournalUnavailableError:
            return None
