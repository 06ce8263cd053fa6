"""The verdict on each observation, by whichever bundle and orders are installed."""

from __future__ import annotations

import logging
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from spanpulse.channels import Channel
from spanpulse.columns import FAULT
from spanpulse.exchange.logbook import present_name
from spanpulse.history import read_tables
from spanpulse.incidents import Incident, IncidentKind, State, Verdict
from spanpulse.journal import JournalUnavailableError
from spanpulse.observation import Observation
from spanpulse.settings.site import Site
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period
from spanpulse.verdict import Judge
from spanpulse_edge.agent.journalled_incidents import JournalOnlyIncidents
from spanpulse_edge.problems import Problems
from spanpulse_edge.storage import JournalStore
from spanpulse_edge.updates import Release, Updates

log = logging.getLogger(__name__)

CHECKPOINT_S = DAY_S


class Judging:
    """A new judge takes over after a restart, an update, or a failure.

    The judge's memory is large, so it is committed as a checkpoint: daily, and with each incident or order.
    The rows since then are in the journal, and judging them again restores the rest.
    """

    def __init__(self, site: Site, store: JournalStore, updates: Updates, problems: Problems) -> None:
        self._sensors, self._store, self._updates, self._problems = site.sensors, store, updates, problems
        self._memory: dict[str, Any] = store.recall("verdict", {"judge": None, "orders_done": []})
        self._current: tuple[Release, Judge] | None = None
        self._last_time_s, self._journal_only = -math.inf, JournalOnlyIncidents()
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
            elif self._memory["judge"] is not None and self._works_without_memory(observation, release):
                log.exception("The saved state of the alarms cannot be used, so they start afresh.")
                self._memory = {**self._memory, "judge": None}
                return self.judge(observation, channels)
            self._problems.report("verdict", f"The last window could not be judged: {error!r}.", error)
            return Verdict(observation.time_s, State.UNVERIFIED)
        self._problems.clear("verdict")
        return verdict

    def _judge(self, observation: Observation, release: Release) -> Verdict:
        time_s, done = observation.time_s, self._memory["orders_done"]
        restated: list[Incident] = []
        is_new_judge = self._current is None or self._current[0] is not release or time_s <= self._last_time_s
        if is_new_judge or self._current is None:
            checkpoint = (
                self._checkpoint(*self._current, self._last_time_s, done, {})
                if self._current
                else self._memory
            )
            judge, restated = self._resumed(release, release.under_new_names(checkpoint, done), time_s)
            restated += self._unrecorded(judge, release, restated)
            self._current, done = (release, judge), release.apply_orders(judge, done)
        judge = self._current[1]
        (verdict,) = judge.judge(self._table(observation, release)).verdicts()
        verdict = replace(verdict, incidents=self._journal_only.continued(judge, verdict.incidents))
        faults = {
            name: str(fault)
            for name, fault in observation.faults.items()
            if name in _bundle_channels(release)
        }
        self._last_time_s = time_s
        if (
            is_new_judge
            or verdict.incidents
            or faults != self._memory["faults"]
            or time_s - self._memory["time_s"] >= CHECKPOINT_S
        ):
            self._memory = self._checkpoint(release, judge, time_s, done, faults)
        notices = [one for one in restated if one.kind == IncidentKind.NOTICE]
        incidents = [one for one in restated if one.kind != IncidentKind.NOTICE]
        return replace(
            verdict, incidents=(*incidents, *verdict.incidents), notices=(*notices, *verdict.notices)
        )

    @staticmethod
    def _checkpoint(
        release: Release, judge: Judge, time_s: float, done: list[str], faults: dict[str, str]
    ) -> dict[str, Any]:
        """``faults`` are those that the gateway itself reports, of the bundle's channels, from then on."""
        version = release.bundle.manifest.version if release.bundle else None
        return {
            "judge": judge.memory(),
            "orders_done": done,
            "time_s": time_s,
            "faults": faults,
            "bundle": version,
        }

    def _resumed(
        self, release: Release, checkpoint: Mapping[str, Any], time_s: float
    ) -> tuple[Judge, list[Incident]]:
        """A judge that has been through the rows since the checkpoint again.

        What they raise has been reported already, unless another bundle judged them: then it is returned.
        """
        before_s = math.nextafter(time_s, -math.inf)
        until_s = min(checkpoint.get("time_s", math.inf), before_s) if checkpoint["judge"] else before_s
        past = None
        if release.bundle:
            channels = _bundle_channels(release)
            columns = [*channels, *(name + FAULT for name in channels)]
            past = self._journalled(Period(until_s - release.bundle.lookback_s, until_s), columns)
        judge = Judge(
            release.bundle, release.alarms, sensors=self._sensors, memory=checkpoint["judge"], past=past
        )
        rows = until_s < before_s and self._journalled(
            Period(math.nextafter(until_s, math.inf), before_s), None
        )
        if not rows:
            return judge, []
        found = {name + FAULT for name in _bundle_channels(release)}
        renamed = {
            present_name(release.orders.logbook, name.removesuffix(FAULT)) + FAULT: text
            for name, text in rows.texts.items()
            if name.endswith(FAULT)
        }
        texts = {name: text for name, text in renamed.items() if name not in found}
        texts |= {
            name + FAULT: np.full(len(rows), fault, object) for name, fault in checkpoint["faults"].items()
        }
        again = judge.judge(replace(rows, texts=texts))
        return judge, [] if again.bundle_version == checkpoint["bundle"] else [
            *again.incidents,
            *again.notices,
        ]

    def _table(self, observation: Observation, release: Release) -> Table:
        """With a column for each of the bundle's channels, so that what the site states of them applies."""
        values = dict.fromkeys(_bundle_channels(release), math.nan) | dict(observation.values)
        return Table.of([replace(observation, values=values)], self._channels)

    def _unrecorded(self, judge: Judge, release: Release, restated: list[Incident]) -> list[Incident]:
        """After a rescue, the journal may lack an open incident, or the judge one that is to be closed."""
        try:
            recorded = self._store.use(lambda journal: journal.messages(Incident, Period()))
        except JournalUnavailableError:
            return []
        self._journal_only = JournalOnlyIncidents(
            recorded, [*judge.open_incidents, *judge.open_notices, *restated]
        )
        reported = {one.id for one in (*recorded, *restated)}
        missing = [one for one in judge.open_incidents if one.id not in reported]
        return missing + self._journal_only.closed_by(release.orders)

    def _works_without_bundle(self, observation: Observation, release: Release) -> bool:
        return self._works(observation, replace(release, bundle=None), self._memory)

    def _works_without_memory(self, observation: Observation, release: Release) -> bool:
        return self._works(observation, replace(release, bundle=None), {"judge": None})

    def _works(self, observation: Observation, release: Release, checkpoint: Mapping[str, Any]) -> bool:
        try:
            self._resumed(release, checkpoint, observation.time_s)[0].judge(self._table(observation, release))
        except Exception:
            return False
        return True

    def _journalled(self, period: Period, columns: list[str] | None) -> Table | None:
        try:
            return self._store.use(
                lambda journal: Table.concatenate(
                    [part.with_channels(self._channels) for part in read_tables(journal, period, columns)]
                )
            )
        except JournalUnavailableError:
            return None


def _bundle_channels(release: Release) -> list[str]:
    """The channels in which the verdict finds faults of its own."""
    return [*release.bundle.manifest.targets, *release.bundle.manifest.drivers] if release.bundle else []
