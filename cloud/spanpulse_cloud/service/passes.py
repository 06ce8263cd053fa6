"""The service's passes over the structures. Whatever goes wrong with one structure stops no other."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from spanpulse.errors import SpanpulseError
from spanpulse.settings.site import Site
from spanpulse.terminal import OnProgress
from spanpulse_cloud.fleet import READERS, Task, ranked, read_status, task_of
from spanpulse_cloud.notifications import delivered_keys, notify, send_digests, send_heartbeats, send_report
from spanpulse_cloud.publishing import sign_release
from spanpulse_cloud.retraining import JobResult, TrainingJob
from spanpulse_cloud.service.recovery import reconcile
from spanpulse_cloud.service.summaries import write_decisions, write_fleet_summary
from spanpulse_cloud.service.training import DueTraining, TrainingReport, carry_out, conclude, failure, plan
from spanpulse_cloud.workers import WorkerLost, in_parallel

log = logging.getLogger(__name__)


def serve_site(site: Site, *, now: bool = False) -> TrainingReport:
    """One whole pass over one structure, in this process: notify, sign, train if due, and publish."""
    return serve_once([site], now=now)[site.id]


def serve_once(
    sites: Sequence[Site],
    *,
    scheduler: str | None = None,
    now: bool = False,
    on_progress: OnProgress = lambda done, total: None,
) -> dict[str, TrainingReport]:
    """All passes, one after the other. The outcomes are by the structures' ids."""
    watched, reported, outcomes = watch(sites), report(sites), {}
    problems = {site.id: f"{watched[site.id]} {reported[site.id]}".strip() for site in sites}
    for site, outcome in train(sites, scheduler=scheduler, now=now):
        if problems[site.id] not in outcome.reason:
            outcome = replace(outcome, reason=f"{outcome.reason} {problems[site.id]}", failed=True)
        outcomes[site.id] = outcome
        on_progress(len(outcomes), len(sites))
    return outcomes


def watch(sites: Sequence[Site]) -> dict[str, str]:
    """The quick pass: notifications, signatures and summaries. Returns what went wrong, by id."""
    with ThreadPoolExecutor(READERS) as readers:
        watched = list(readers.map(_watch_site, sites))
    write_fleet_summary(ranked(task for task, _ in watched))
    undigested = send_digests(task.status for task, _ in watched)
    unheard = send_heartbeats(sites)
    return {
        site.id: " ".join(filter(None, [problem, undigested.get(site.id), unheard.get(site.id)]))
        for site, (_, problem) in zip(sites, watched, strict=True)
    }


def report(sites: Sequence[Site]) -> dict[str, str]:
    """The pass that sends monthly reports, each of which takes seconds. Returns what went wrong, by id."""
    problems = {}
    for site in sites:
        try:
            problems[site.id] = send_report(site)
        except Exception as error:
            problems[site.id] = _explain(site, error)
    return problems


def train(
    sites: Sequence[Site], *, scheduler: str | None = None, now: bool = False, apart: bool = False
) -> Iterator[tuple[Site, TrainingReport]]:
    """The slow pass. A history is read only when a worker is about to need it, so memory stays flat."""
    planned: dict[str, tuple[Site, DueTraining]] = {}
    others: list[tuple[Site, TrainingReport]] = []

    def jobs() -> Iterator[tuple[str, TrainingJob]]:
        for site in sites:
            try:
                step = plan(site, now=now)
            except Exception as error:
                step = TrainingReport(_explain(site, error), failed=True)
            if isinstance(step, DueTraining):
                planned[site.id] = site, step
                yield site.id, step.job
            else:
                others.append((site, step))

    for (structure, _), result in in_parallel(_carry_out, jobs(), scheduler, apart=apart):
        site, step = planned.pop(structure)
        try:
            outcome = conclude(
                site, step, failure(result.reason) if isinstance(result, WorkerLost) else result
            )
        except Exception as error:
            outcome = TrainingReport(_explain(site, error), failed=True)
        yield site, outcome
    yield from others


def _carry_out(item: tuple[str, TrainingJob]) -> JobResult:
    return carry_out(item[1])


def _watch_site(site: Site) -> tuple[Task, str]:
    status, problems = read_status(site), []
    undelivered = ""
    try:
        undelivered = notify(status)
    except Exception as error:
        problems.append(_explain(site, error))
    try:
        reconcile(status, delivered_keys(site))
    except Exception as error:
        problems.append(_explain(site, error))
    try:
        sign_release(site)
        if status.readable:
            write_decisions(site)
    except Exception as error:
        problems.append(_explain(site, error))
    task = task_of(status)
    return replace(task, remarks=(*task.remarks, *problems)), " ".join([*problems, undelivered]).strip()


def _explain(site: Site, error: Exception) -> str:
    if isinstance(error, ImportError):
        raise error
    if not isinstance(error, SpanpulseError | OSError):
        log.error("%s: unexpected failure", site.id, exc_info=error)
    return str(error) or type(error).__name__
