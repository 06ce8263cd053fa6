"""The service's passes over the structures. Whatever goes wrong with one structure stops no other."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from spanpulse.errors import SpanpulseError
from spanpulse.settings.site import Site
from spanpulse.terminal import OnProgress
from spanpulse_cloud.fleet import (
    READERS,
    Task,
    ranked,
    read_standing,
    task_of,
    write_decisions,
    write_fleet_summary,
)
from spanpulse_cloud.notifications import notify, send_digests, send_heartbeats, send_report, told
from spanpulse_cloud.publishing import sign_release
from spanpulse_cloud.retraining import Decision, TrainingJob
from spanpulse_cloud.service.recovery import reconcile
from spanpulse_cloud.service.training import Plan, TrainingResult, carry_out, conclude, failure, plan
from spanpulse_cloud.workers import WorkerLost, in_parallel

log = logging.getLogger(__name__)


def serve_site(site: Site, *, now: bool = False) -> TrainingResult:
    """One whole pass over one structure, in this process: notify, sign, train if due, and publish."""
    return serve_once([site], now=now)[site.id]


def serve_once(
    sites: Sequence[Site],
    *,
    scheduler: str | None = None,
    now: bool = False,
    on_progress: OnProgress = lambda done, total: None,
) -> dict[str, TrainingResult]:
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
    undigested = send_digests(task.standing for task, _ in watched)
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
) -> Iterator[tuple[Site, TrainingResult]]:
    """The slow pass. A history is read only when a worker is about to need it, so memory stays flat."""
    planned: dict[str, tuple[Site, Plan]] = {}
    others: list[tuple[Site, TrainingResult]] = []

    def jobs() -> Iterator[tuple[str, TrainingJob]]:
        for site in sites:
            try:
                step = plan(site, now=now)
            except Exception as error:
                step = TrainingResult(_explain(site, error), failed=True)
            if isinstance(step, Plan):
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
            outcome = TrainingResult(_explain(site, error), failed=True)
        yield site, outcome
    yield from others


def _carry_out(item: tuple[str, TrainingJob]) -> Decision:
    return carry_out(item[1])


def _watch_site(site: Site) -> tuple[Task, str]:
    standing, problems = read_standing(site), []
    undelivered = ""
    try:
        undelivered = notify(standing)
    except Exception as error:
        problems.append(_explain(site, error))
    try:
        reconcile(standing, told(site))
    except Exception as error:
        problems.append(_explain(site, error))
    try:
        sign_release(site)
        if standing.readable:
            write_decisions(site)
    except Exception as error:
        problems.append(_explain(site, error))
    task = task_of(standing)
    return replace(task, chores=(*task.chores, *problems)), " ".join([*problems, undelivered]).strip()


def _explain(site: Site, error: Exception) -> str:
    if isinstance(error, ImportError):
        raise error
    if not isinstance(error, SpanpulseError | OSError):
        log.error("%s: unexpected failure", site.id, exc_info=error)
    return str(error) or type(error).__name__
