"""From findings to incidents and notices. One change is one incident, until it has gone or grows anew."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.incidents import Incident, IncidentKind
from spanpulse.times import DAY_S
from spanpulse.verdict import tuning
from spanpulse.verdict.alarms.episodes import incident_id
from spanpulse.verdict.alarms.open_changes import Change, ChangeState, Movement
from spanpulse.verdict.alarms.wording import ChangeSummary, Wording
from spanpulse.verdict.detection.attribution import Finding, clearest_view
from spanpulse.verdict.detection.detector import Detector
from spanpulse.verdict.detection.importance import Disturbances, Importance, Stage

_SIMILAR_SIZE = 3
"""A finding of more than this many times a young change is a change of its own, with its own onset."""


class Changes:
    def __init__(
        self, state: ChangeState, detector: Detector, importance: Importance, wording: Wording
    ) -> None:
        self._state, self._detector, self._importance, self._wording = state, detector, importance, wording
        self._names = list(detector.limits.targets)
        self._passed_in_baseline = detector.limits.by_target("passed")
        self._index = {name: index for index, name in enumerate(self._names)}

    def returning(self) -> Floats | None:
        """By stream: the direction in which an open change would go back."""
        signs = np.zeros(self._detector.shape)
        for target, _, change in self._changes():
            signs[change.view, target] = 0 if change.gone_s else -np.sign(change.size)
        return signs.ravel() if signs.any() else None

    def recent(self) -> Floats:
        """By target: the size of a change that has moved in the last few days."""
        sizes, now_s = np.zeros(len(self._names)), self._detector.state.time_s
        for target, _, change in self._changes():
            if now_s - change.stage.seen_s <= self._importance.few_days_s[target]:
                sizes[target] = max(abs(change.size), abs(change.size - change.stage.before))
        return sizes

    def add_finding(self, finding: Finding) -> None:
        """Add a finding to its target's change, and to the filter."""
        detector, name = self._detector, self._names[finding.target]
        now_s, change = detector.state.time_s, self._state.changes.get(name)
        earlier_movement, movement = change.movement if change else None, self._movement(change, finding)
        z = tuple(finding.z.tolist())
        stage = Stage(finding.onset_s, now_s, finding.gradual, 0.0, z, finding.unseen_s)
        if change and self._continues_stage(change, finding):
            z, unseen_s = np.maximum(change.stage.z, z).tolist(), max(change.stage.unseen_s, stage.unseen_s)
            change.stage = replace(change.stage, seen_s=now_s, z=tuple(z), unseen_s=unseen_s)
        elif change and self._state.is_paged(name):
            change.stage = replace(stage, before=change.size)
        else:
            earlier, notice = (change.earlier + change.size, change.notice) if change else (0.0, None)
            self._state.changes[name] = Change(finding.onset_s, stage, earlier=earlier, notice=notice)
            detector.anchor(finding.target)
        self._state.changes[name].movement = movement
        detector.absorb_target(finding.target, finding.hypothesis, finding.size, lasting=movement.lasting)
        if earlier_movement and earlier_movement.direction != movement.direction:
            self._stop(finding.target, earlier_movement)
            slopes = tuple(detector.slopes(finding.target).tolist())
            self._state.changes[name].movement = replace(movement, slopes=slopes)

    def _movement(self, change: Change | None, finding: Finding) -> Movement:
        """The one that the finding continues, or a new one. After some days, it is taken for a slope."""
        direction, now_s = float(np.sign(finding.size)), self._detector.state.time_s
        if change and change.movement and change.movement.direction == direction:
            movement = change.movement
            unbroken = finding.onset_s - change.stage.seen_s <= self._importance.few_days_s[finding.target]
            if unbroken or movement.lasting:
                outlasts_rain = bool(now_s - movement.since_s > tuning.RAIN_S)
                return replace(movement, lasting=movement.lasting or outlasts_rain)
        slopes = tuple(self._detector.slopes(finding.target).tolist())
        lasting = bool(finding.gradual and now_s - finding.onset_s > tuning.LONGEST_STEP_S)
        return Movement(finding.onset_s, direction, slopes, lasting)

    def _stop(self, target: int, movement: Movement) -> None:
        """A lasting movement has turned or gone, so the slope is again what it was before."""
        if movement.lasting and len(movement.slopes) == self._detector.shape[0]:
            self._detector.slopes(target)[:] = movement.slopes

    def raise_drift(self, name: str, since_s: float, total: float, std: float) -> Iterator[Incident]:
        """Raise an incident for a drift from the approved reference."""
        now_s, old = self._detector.state.time_s, self._state.changes.get(name)
        stage = Stage(since_s, now_s, True, 0.0, (abs(total) / std,) + (0.0,) * (self._detector.shape[0] - 1))
        change = Change(
            since_s, stage, total, std, total, std, drift=True, notice=old.notice if old else None
        )
        self._state.changes[name] = change
        self._detector.anchor_behind(self._index[name], total, std)
        yield from self._page([name], ())

    def review(self, *, icy: bool, spreads: Floats, places: Sequence[str]) -> list[Incident]:
        """Measure each change anew. Returns what that raised, revised or closed."""
        state, detector, now_s = self._state, self._detector, self._detector.state.time_s
        disturbances, due = Disturbances(now_s, icy, spreads, self.passed()), []
        sizes, stds = detector.changes()
        state.moving, state.reviewed_s = False, min(state.reviewed_s, now_s)
        for target, name, change in self._changes():
            self._measure(target, change, sizes[:, target], stds[:, target])
            stage, moved = change.stage, change.size - change.stage.before
            state.moving |= now_s - stage.seen_s < DAY_S
            if state.is_paged(name) and not change.drift:
                since_s = max(state.reviewed_s, stage.seen_s)
                detector.shift(
                    target, 0.0, self._importance.level_walk(target, stage, change.size, since_s, now_s)
                )
            # A stage on the way back pages nobody.
            if stage.paged or change.gone_s or moved * change.size <= 0:
                continue
            if self._importance.may_be_transient(target, stage, moved, disturbances):
                # Its level is freed, so that it shows what is left when the weather should have passed.
                share = np.clip(
                    (now_s - max(state.reviewed_s, stage.seen_s)) / self._importance.transient_s[target], 0, 1
                )
                detector.shift(target, 0.0, abs(moved) * np.sqrt(share))
                stage.waited = state.moving = True
            elif self._importance.pages(
                target, stage, self._confirmed(target, change, sizes, stds), state.reviewed_s
            ):
                due.append(name)
        state.reviewed_s = now_s
        events = list(self._page(due, places)) if due else []
        return [*events, *self._update_incidents(places), *self._update_notices()]

    def passed(self) -> Floats:
        """By target: the largest change that has gone by itself, in the baseline or since."""
        since = [self._state.passed.get(name, 0.0) for name in self._names]
        return np.maximum(self._passed_in_baseline, since)

    def _measure(self, target: int, change: Change, sizes: Floats, stds: Floats) -> None:
        """``sizes`` and ``stds`` are by view."""
        now_s, stage = self._detector.state.time_s, change.stage
        change.view = clearest_view(sizes, stds)
        change.size, change.std = float(sizes[change.view]), float(stds[change.view])
        if abs(change.size) - change.std > abs(change.peak) - change.peak_std:
            change.peak, change.peak_std = change.size, change.std
        stage.z = tuple(np.maximum(stage.z, np.sign(change.size) * (sizes - stage.before) / stds).tolist())
        gone = self._importance.has_returned(target, change.size, change.std, change.peak)
        change.gone_s = min(change.gone_s or now_s, now_s) if gone else None

    def _confirmed(self, target: int, change: Change, sizes: Floats, stds: Floats) -> float:
        """How far the latest stage has moved. After a wait for the weather, most of it must be left.

        A gauge that is then in step with its neighbours only shows the weather model's error. Rain
        moves modes against one another, so a small change of one needs the main view's support.
        """
        stage, moved = change.stage, change.size - change.stage.before
        frequency = self._importance.frequencies[target]
        unsupported = (
            np.sign(moved) * (sizes[0, target] - stage.before) < tuning.WEAK_SUPPORT_Z * stds[0, target]
        )
        if abs(moved) < tuning.RAIN * frequency and unsupported:
            return 0.0
        if not stage.waited:
            return moved
        if abs(moved) < abs(change.peak - stage.before) / 2:
            return 0.0
        view = change.view if np.isfinite(frequency) else -1
        present = sizes[view, target] + self._detector.wanders()[view, target] - stage.before
        allowed = np.sign(moved) * present + stds[view, target]
        return float(np.sign(moved) * np.clip(allowed, 0, abs(moved)))

    def _end(self, name: str) -> None:
        """A change has gone. If it soon did, it was weather, and level and slope are what they were."""
        change, target = self._state.changes.pop(name), self._index.get(name)
        if change.gone_s and target is not None:
            if change.movement:
                self._stop(target, change.movement)
            self._detector.return_to_anchor(target)
            is_small = abs(change.peak) < tuning.DRIFT_CHANGES * self._importance.least[target]
            if is_small and change.gone_s - change.began_s < tuning.RAIN_S:
                self._state.passed[name] = max(self._state.passed.get(name, 0.0), abs(change.peak))

    def _changes(self) -> list[tuple[int, str, Change]]:
        """Those of the targets that this bundle has."""
        return [
            (self._index[name], name, one) for name, one in self._state.changes.items() if name in self._index
        ]

    def _continues_stage(self, change: Change, finding: Finding) -> bool:
        """Whether the finding is more of the change's latest stage, and does not begin another."""
        stage, importance, target = change.stage, self._importance, finding.target
        few_days_s, later_s = importance.few_days_s[target], finding.onset_s - stage.onset_s
        if stage.paged:
            pause_s = finding.onset_s - stage.seen_s
            larger = (
                not finding.gradual and abs(finding.size) > abs(change.size) and pause_s > tuning.TOGETHER_S
            )
            return pause_s <= few_days_s and not larger
        if finding.size * change.size < 0 and abs(finding.size) <= tuning.TRANSIENT_MARGIN * abs(change.size):
            is_weather = stage.waited and later_s <= 2 * importance.transient_s[target]
            return is_weather or abs(finding.size) < importance.least[target]
        took_s = min(stage.seen_s - stage.onset_s, self._detector.state.time_s - finding.onset_s)
        creeps_on = stage.gradual and finding.gradual and took_s > tuning.RAIN_S
        young = later_s <= max(few_days_s, importance.transient_s[target]) and not change.gone_s
        return creeps_on or (young and 0 < finding.size * change.size <= _SIMILAR_SIZE * change.size**2)

    def _page(self, names: Sequence[str], places: Sequence[str]) -> Iterator[Incident]:
        """A change that began before an open incident was a day old, and is no larger, belongs to that."""
        state, now_s = self._state, self._detector.state.time_s
        for name in names:
            change = state.changes[name]
            change.stage.paged = True
            notices = filter(None, [change.notice, state.drift_notices.pop(name, None)])
            yield from (replace(notice, closed_s=now_s) for notice in notices)
            change.notice = None
        first = self._ranked(names)[0]
        onset_s = state.changes[first].stage.onset_s
        latest = state.incidents[-1] if state.incidents else None
        if latest and first not in latest.channels and self._belongs(first, latest):
            state.incidents[-1] = self._described(
                replace(latest, channels=(*latest.channels, *names)), places
            )
        else:
            kind = IncidentKind.STRUCTURE
            cause = first if latest and latest.raised_s == now_s else ""
            incident = Incident(incident_id(kind, now_s, cause), kind, now_s, onset_s, tuple(names), "")
            state.incidents.append(self._described(incident, places))
        yield state.incidents[-1]

    def _belongs(self, name: str, incident: Incident) -> bool:
        stage = self._state.changes[name].stage
        is_larger = self._ranked([name, *incident.channels])[0] == name
        return stage.onset_s <= incident.raised_s + (0 if is_larger else DAY_S)

    def _update_incidents(self, places: Sequence[str]) -> Iterator[Incident]:
        state, now_s = self._state, self._detector.state.time_s
        for incident in list(state.incidents):
            changes = [state.changes[name] for name in incident.channels if name in state.changes]
            if all(one.gone_s and now_s - one.gone_s >= tuning.CLEAR_S for one in changes):
                state.incidents.remove(incident)
                yield replace(self._described(incident, incident.places, gone=True), closed_s=now_s)
            elif not all(one.gone_s for one in changes):
                revised = self._described(incident, places)
                if _is_worth_reporting(incident, revised):
                    state.incidents[state.incidents.index(incident)] = revised
                    yield revised

    def _update_notices(self) -> Iterator[Incident]:
        """For the changes that are in no incident, or no longer. It ends those that have gone."""
        state, now_s, kind = self._state, self._detector.state.time_s, IncidentKind.NOTICE
        for name, change in list(state.changes.items()):
            if state.is_paged(name):
                continue
            # One of a target that this bundle lacks cannot be measured, and only grows stale.
            few_days_s = self._importance.few_days_s[self._index[name]] if name in self._index else 0
            stale = now_s - change.stage.seen_s > max(tuning.NOTICE_S, few_days_s)
            if stale or (change.gone_s and now_s - change.gone_s >= tuning.CLEAR_S):
                self._end(name)
                yield from [replace(change.notice, closed_s=now_s)] if change.notice else []
            elif not change.gone_s and name in self._index:
                notice = change.notice or Incident(
                    incident_id(kind, now_s, name), kind, now_s, change.began_s, (name,), ""
                )
                revised = self._described(notice, ())
                if _is_worth_reporting(notice, revised):
                    change.notice = revised
                    yield revised

    def _ranked(self, names: Sequence[str]) -> list[str]:
        """The largest in least changes first. What this bundle cannot measure comes last."""

        def weight(name: str) -> float:
            known = name in self._index and name in self._state.changes
            return (
                abs(self._state.changes[name].size) / self._importance.least[self._index[name]]
                if known
                else 0.0
            )

        return sorted(dict.fromkeys(names), key=weight, reverse=True)

    def _described(self, incident: Incident, places: Sequence[str], *, gone: bool = False) -> Incident:
        """One that has gone is described by its peak."""
        first, *others = incident.channels if gone else self._ranked(incident.channels)
        if first not in self._index or first not in self._state.changes:
            return incident
        change, limits = self._state.changes[first], self._detector.limits
        is_notice = incident.kind == IncidentKind.NOTICE
        summary = ChangeSummary(
            target=first,
            frequency=limits.targets[first].frequency,
            view=limits.views[change.view],
            size=change.peak if gone else change.size + is_notice * change.earlier,
            std=change.peak_std if gone else change.std,
            gone_s=change.gone_s if gone else None,
            began_s=incident.onset_s if is_notice else change.began_s,
            stage=change.stage,
            drift=change.drift,
            others=tuple(others),
            places=tuple(places),
        )
        evidence = self._wording.change(summary)
        return replace(
            incident,
            channels=(first, *others),
            evidence=evidence,
            size=summary.size,
            size_std=summary.std,
            places=summary.places,
        )


def _is_worth_reporting(reported: Incident, now: Incident) -> bool:
    """Whether a revision is worth a message: other places, a size that has moved, or a far surer one."""
    if reported.size is None or reported.size_std is None or now.size is None or now.size_std is None:
        return reported != now
    moved = abs(now.size - reported.size) > max(2 * now.size_std, abs(reported.size) / 30)
    elsewhere = reported.channels != now.channels or not set(now.places) <= set(reported.places)
    return moved or now.size_std < reported.size_std / 1.5 or elsewhere
