"""One structure's training, in three steps: plan it if it is due, carry it out on a worker, and conclude."""

from __future__ import annotations

import logging
import math
from dataclasses import dataclass, replace

import numpy as np

from spanpulse.bundle import Bundle
from spanpulse.errors import SpanpulseError
from spanpulse.exchange.logbook import EntryKind, retired
from spanpulse.history import History, LatestState, open_history
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S, Period, readable
from spanpulse_cloud.fleet import latest_state
from spanpulse_cloud.publishing import SERVICE, LastTraining, Ledger, NewBundle, editing, read_ledger
from spanpulse_cloud.retraining import JobResult, TrainingJob, open_changes, waiting_for
from spanpulse_cloud.service.jobs import gather_job
from spanpulse_cloud.service.new_channels import new_channels, record_successions
from spanpulse_cloud.service.recovery import recovery_obstacle
from spanpulse_cloud.service.summaries import write_model_summary

log = logging.getLogger(__name__)

_PROXIES_EVERY_S = 90 * DAY_S


@dataclass(frozen=True)
class TrainingReport:
    """``published`` is the version of a new bundle, if there is one."""

    reason: str
    published: int | None = None
    failed: bool = False
    trained: bool = False


@dataclass(frozen=True)
class DueTraining:
    """A training that is due, and how things stood when it was planned."""

    ledger: Ledger
    latest: LatestState
    job: TrainingJob
    new_channels: tuple[str, ...] = ()


def plan(site: Site, *, now: bool = False) -> DueTraining | TrainingReport:
    """A plan, if training is due by the observations' times or is wanted ``now``; if not, the reason."""
    history, ledger = open_history(site), read_ledger(site)
    latest, times = latest_state(site, history), history.times()
    if latest is None or times is None:
        return TrainingReport("There are no observations yet.")
    if reason := _obstacle(site, ledger, history, Period(times.start_s, latest.time_s)):
        return TrainingReport(reason)
    last = None if now else ledger.attempt
    new = new_channels(site, ledger, history, latest.time_s)
    if untried := [name for name in new if not (last and name in last.new_channels)]:
        record_successions(site, ledger, history, untried)
        ledger = read_ledger(site)
    elif last and (wait_s := _due_s(site, ledger, last, latest.time_s) - latest.time_s) > 0:
        due = f"The next training is due after {wait_s / DAY_S:.1f} more days of observations."
        return TrainingReport(
            f"{last.outcome} {due}" if last.failed or last.waiting else due, failed=last.failed
        )
    job = replace(
        gather_job(site, ledger, history, latest.time_s, new),
        tried_until_s=last.data_s if last and not (last.failed or last.waiting) else -math.inf,
        proxies_due=not last or latest.time_s >= last.proxies_s + _PROXIES_EVERY_S,
    )
    return DueTraining(ledger, latest, job, tuple(new))


def carry_out(job: TrainingJob) -> JobResult:
    from spanpulse_cloud.retraining.candidate import retrain

    try:
        return retrain(job)
    except ImportError:
        raise
    except Exception as error:
        if not isinstance(error, SpanpulseError):
            log.exception("Training failed")
        return failure(str(error) or type(error).__name__)


def failure(cause: str) -> JobResult:
    return JobResult(f"Training failed: {cause.rstrip('.')}.", failed=True)


def conclude(site: Site, plan: DueTraining, result: JobResult) -> TrainingReport:
    """Record the result and publish its bundle, unless a person has decided something meanwhile."""
    last, data_s = plan.ledger.attempt, plan.latest.time_s
    outcome, published = result.reason, None
    with editing(site) as ledger:
        if _basis(site, ledger) != _basis(site, plan.ledger):
            return TrainingReport(
                "The new model was discarded, since the bundle or baseline changed meanwhile."
            )
        if result.bundle:
            reference = result.reference or result.bundle.manifest.baseline
            published = ledger.add(site, NewBundle(result.bundle, reference, result.reason), plan.latest)
            outcome = f"Bundle {published.version} was published. {result.reason}"
            _record_added(site, ledger, plan, result.bundle)
        if not result.waiting and not (last and last.outcome == outcome):
            ledger.record(site, SERVICE, outcome, "", data_s)
        ledger.attempt = LastTraining(
            data_s=published.baseline.end_s if published and not plan.job.current else data_s,
            proxies_s=last.proxies_s if last and not (published or plan.job.proxies_due) else data_s,
            request=ledger.request(site),
            outcome=outcome,
            waiting=result.waiting,
            failed=result.failed,
            new_channels=plan.new_channels,
        )
    if published:
        write_model_summary(site, result, published.version, data_s)
    return TrainingReport(outcome, published.version if published else None, result.failed, trained=True)


def _basis(site: Site, ledger: Ledger) -> object:
    """What a training rests on."""
    return ledger.bundles, ledger.unlearned, ledger.request(site), ledger.awaited_serial


def _record_added(site: Site, ledger: Ledger, plan: DueTraining, bundle: Bundle) -> None:
    """The logbook shows each new channel, whether or not a person has recorded it."""
    logbook, table = ledger.orders.logbook, plan.job.history
    recorded = {name for entry in logbook if entry.kind == EntryKind.ADDED for name in entry.channels}
    for name in set(plan.job.new_targets).intersection(bundle.manifest.targets) - (
        recorded - retired(logbook)
    ):
        since_s = float(table.time_s[np.isfinite(table.column(name))][0])
        details = {"kind": EntryKind.ADDED, "channels": (name,), "since_s": since_s}
        ledger.record(
            site, SERVICE, f"Added {name} at {readable(since_s)}", "", plan.latest.time_s, **details
        )


def _obstacle(site: Site, ledger: Ledger, history: History, observed: Period) -> str:
    """Why nothing may be learned now; empty if something may."""
    if reason := recovery_obstacle(site, ledger, history, observed.end_s):
        return reason
    start_s = max([observed.start_s, *(order.time_s for order in ledger.unlearned)])
    observed_s = max(observed.end_s + site.analysis.interval_s - start_s, 0)
    if (ledger.unlearned or not ledger.current) and observed_s < site.training.first_after:
        return waiting_for(observed_s, site.training)
    if ledger.current and (changes := open_changes(history.incidents(), ledger.orders.rebaselines)):
        return f"The model is not retrained while incident {changes[0].id} is open."
    return ""


def _due_s(site: Site, ledger: Ledger, last: LastTraining, latest_s: float) -> float:
    """While the baseline is short it is doubled, and after that extended ``every`` so often."""
    settings = site.training
    if last.request != ledger.request(site) or last.data_s > latest_s:
        return -math.inf
    if last.waiting or last.failed or ledger.current is None:
        return last.data_s + settings.first_after / 24
    age_s = last.data_s - ledger.current.baseline.start_s
    return last.data_s + min(settings.every, max(settings.first_after, age_s))
