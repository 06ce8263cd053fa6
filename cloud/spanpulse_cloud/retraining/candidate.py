"""One search for a better bundle."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import Bundle
from spanpulse.columns import SHAPE
from spanpulse.errors import InputError
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period
from spanpulse_cloud.retraining import gate
from spanpulse_cloud.retraining.healthy import measured, only_healthy
from spanpulse_cloud.retraining.job import JobResult, TrainingJob, waiting_for
from spanpulse_cloud.retraining.recalibration import recalibrated
from spanpulse_cloud.retraining.training_rows import approved, at_measured_level, training_rows
from spanpulse_models.fitting.problem import TooLittleBaseline
from spanpulse_models.training import FEWEST_ROWS, Score, Training, choose_baseline, train
from spanpulse_models.trends import refresh_proxies

_HELD_OUT_SHARE = 0.25
_LONGEST_HELD_OUT_S = 30 * DAY_S
_LEAST_NEW_DRIVER_SHARE = 0.2
_LEAST_HEALTHY_SHARE = 0.9


def retrain(job: TrainingJob) -> JobResult:
    """Train a candidate and put it to the gate; then bring the proxies of the winner up to date."""
    for name in (*(job.settings.targets or ()), *(job.settings.drivers or ())):
        if name not in job.history.numbers:
            raise InputError(f"[training] names the channel {name!r}, which the gateway has not reported")
    shapes = [name for name in job.history.numbers if SHAPE in name]
    history = measured(job.history, [*job.targets, *job.drivers, *shapes])
    job = _without_unfit_targets(job, history)
    history = history.only({name: history.column(name) for name in (*job.targets, *job.drivers, *shapes)})
    history = recalibrated(history, job.recalibrations, partial(_healthy, job), job.closed_onsets_s)
    try:
        result = _decide(job, history)
    except TooLittleBaseline as error:
        return JobResult(str(error), waiting=True)
    if result.bundle:
        return replace(result, bundle=refresh_proxies(result.bundle, history))
    if job.current and job.version_lost and not (result.waiting or job.unwatched):
        return JobResult(
            f"It is the newest model that this server still has. {result.reason}", job.current, job.reference
        )
    if job.current and job.proxies_due:
        refreshed = refresh_proxies(job.current, history)
        if refreshed.graphs != job.current.graphs:
            return JobResult(
                f"Only its indicators of ageing (proxies) are new. {result.reason}", refreshed, job.reference
            )
    return result


def _without_unfit_targets(job: TrainingJob, history: Table) -> TrainingJob:
    """A new channel that cannot be learned, such as a constant one, is no reason to waive the gate."""
    if not job.new_targets or job.settings.targets:
        return job
    fit = choose_baseline(_healthy(job, history), Period()).targets
    unfit = {name for name in job.new_targets if name not in fit}
    return replace(
        job,
        targets=tuple(name for name in job.targets if name not in unfit),
        new_targets=tuple(name for name in job.new_targets if name not in unfit),
    )


def _healthy(job: TrainingJob, history: Table) -> Table:
    approved_s = job.reference.end_s if job.reference else -math.inf
    return only_healthy(history, job.targets, job.incidents, job.alarms.excluded, approved_s)


def _decide(job: TrainingJob, history: Table) -> JobResult:
    rebaselines_s = [order.time_s for order, _ in job.recalibrations]
    healthy = _healthy(job, history)
    table = training_rows(healthy, job.targets, job.current, _holds_s(job), rebaselines_s, job.new_targets)
    result = _decide_on(job, table, rebaselines_s)
    if result.bundle is None:
        return result
    return replace(result, bundle=at_measured_level(result.bundle, table, healthy))


def _decide_on(job: TrainingJob, table: Table, rebaselines_s: list[float]) -> JobResult:
    usable_s = _times_with_values(table, job.targets)
    if job.current is None:
        return _shortage(job, usable_s) or _first(job, table)
    if job.rebaselined and (shortage := _shortage(job, usable_s[usable_s >= max(rebaselines_s, default=0)])):
        return shortage
    new_s = usable_s[usable_s > job.current.manifest.baseline.end_s]
    if job.unwatched or job.settings_changed or job.version_lost or _has_lost_channels(job, job.current):
        return _replacement(job, job.current, table, None)
    if len(new_s) < FEWEST_ROWS or new_s[-1] <= job.tried_until_s:
        return JobResult("There was nothing new to learn.")
    start_s = max(new_s[int(len(new_s) * (1 - _HELD_OUT_SHARE))], new_s[-1] - _LONGEST_HELD_OUT_S)
    return _replacement(job, job.current, table, Period(start_s, new_s[-1]))


def _holds_s(job: TrainingJob) -> list[float]:
    """No gate may keep a channel unwatched. Instead, the other channels are held to the level they had."""
    learned_s = [job.current.manifest.baseline.end_s] if job.current and job.unwatched else []
    return [*job.closed_onsets_s, *learned_s]


def _shortage(job: TrainingJob, times_s: Floats) -> JobResult | None:
    if (observed_s := _observed_s(times_s)) < _LEAST_HEALTHY_SHARE * job.settings.first_after:
        return JobResult(waiting_for(observed_s, job.settings), waiting=True)
    return None


def _observed_s(times_s: Floats) -> float:
    steps_s = np.diff(times_s)
    usual_s = float(np.median(steps_s)) if len(steps_s) else 0.0
    return float(np.minimum(steps_s, max(DAY_S, usual_s)).sum() + usual_s)


def _first(job: TrainingJob, table: Table) -> JobResult:
    training = _train(job, table, Period())
    days = _observed_s(_times_with_values(table, job.targets)) / DAY_S
    reason = f"It was trained on the first {days:.0f} days."
    return JobResult(reason, training.bundle, training.bundle.manifest.baseline, _scores(training))


def _replacement(job: TrainingJob, current: Bundle, table: Table, held_out: Period | None) -> JobResult:
    usable_s = _times_with_values(table, job.targets)
    baseline = Period(end_s=held_out.start_s - 1e-3) if held_out else Period()
    until_s = usable_s[baseline.contains(usable_s)].max(initial=-math.inf)
    earlier = job.reference or current.manifest.baseline
    start = earlier if earlier.contains(usable_s).any() or not len(usable_s) else Period(*usable_s[[0, 0]])
    reference = approved(table, start, min([until_s, *_holds_s(job)]))
    from_elsewhere = not earlier.contains(job.history.time_s).any()
    if from_elsewhere and not job.unwatched and gate.has_moved(current, table, reference, job.alarms):
        return JobResult(
            "The model was not retrained. The history lacks the period that it was trained on, "
            "and the later data have moved from its level."
        )
    training = _train(job, table, baseline, reference)
    candidate = training.bundle
    lately = held_out or Period(until_s - job.settings.first_after, until_s)
    objection = "" if job.unwatched else _objection(job, candidate, current, table, lately)
    if held_out and not objection:
        objection = gate.no_better(candidate, current, table, held_out)
    if objection:
        return JobResult(f"A new model was turned down, because {objection}.")
    reason = "It predicts the latest data better." if held_out else _what_changed(job, current, candidate)
    return JobResult(reason, candidate, reference, _scores(training))


def _what_changed(job: TrainingJob, current: Bundle, candidate: Bundle) -> str:
    old, new = ((*one.manifest.targets, *one.manifest.drivers) for one in (current, candidate))
    changes = {
        "It adds {}.": [name for name in new if name not in old],
        "It leaves out {}.": [name for name in old if name not in new],
        "It has a new baseline for {}.": [name for name in new if name in job.rebaselined],
    }
    sentences = [sentence.format(", ".join(names)) for sentence, names in changes.items() if names]
    cause = "the server was restored" if job.version_lost else "a setting has changed"
    return " ".join(sentences) or f"It was trained because {cause}."


def _objection(job: TrainingJob, candidate: Bundle, current: Bundle, table: Table, lately: Period) -> str:
    """With a sensor fewer, no bundle can be as sensitive as the current one was."""
    rows = table.during(lately)
    watched = [name for name in current.manifest.targets if np.isfinite(rows.column_or_nan(name)).any()]
    objection = gate.moved_level(candidate, current.manifest.targets, job.alarms)
    if objection or not watched or _has_lost_channels(job, current):
        return objection
    return gate.less_sensitive(candidate, current, watched, table, lately)


def _train(job: TrainingJob, table: Table, baseline: Period, reference: Period | None = None) -> Training:
    """A driver that nobody named is left out until it covers enough of the baseline."""
    in_baseline = np.isfinite(table.matrix(job.targets)).any(axis=1) & baseline.contains(table.time_s)
    known = {*job.targets, *(job.settings.drivers or ())}
    known |= set(job.current.manifest.ranges if job.current else ())
    usable = {
        name: column
        for name, column in table.numbers.items()
        if name in known
        or SHAPE in name
        or np.isfinite(column[in_baseline]).sum() >= _LEAST_NEW_DRIVER_SHARE * in_baseline.sum()
    }
    return train(
        replace(table, numbers=usable),
        baseline,
        targets=job.settings.targets,
        drivers=job.settings.drivers,
        model=job.settings.model,
        alarms=job.alarms,
        reference=reference,
    )


def _has_lost_channels(job: TrainingJob, current: Bundle) -> bool:
    return not {*current.manifest.targets, *current.manifest.drivers} <= {*job.targets, *job.drivers}


def _times_with_values(table: Table, targets: tuple[str, ...]) -> Floats:
    return table.time_s[np.isfinite(table.matrix(targets)).any(axis=1)]


def _scores(training: Training) -> tuple[Score, ...]:
    return tuple(score for score in training.comparison if score.chosen)
