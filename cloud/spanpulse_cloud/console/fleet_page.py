"""The fleet's page: who needs someone today, and why."""

import time
from collections import Counter

from starlette.responses import Response

from spanpulse.incidents import State
from spanpulse.influx.schema import LEVELS, SILENT
from spanpulse.times import readable
from spanpulse_cloud.briefing import local
from spanpulse_cloud.console.page_request import PageRequest
from spanpulse_cloud.fleet import Task

_NOTICE = "notice"


def fleet_page(request: PageRequest) -> Response:
    tasks = request.console.fleet.tasks(request.sites)
    words, chosen = request.value("q").casefold().split(), request.value("show")
    found = [task for task in tasks if all(word in _text(task) for word in words)]
    counts = Counter(tag for task in found for tag in _tags(task))
    shown = [task for task in found if not chosen or chosen in _tags(task)]
    order: list[str] = [*sorted(LEVELS, key=LEVELS.__getitem__, reverse=True), _NOTICE]
    sees_all = request.person and request.person.structures is None
    return request.page(
        "fleet.html",
        as_of=local(time.time(), request.sites[0]) if request.sites else readable(time.time()),
        total=len(tasks),
        needing=sum(map(_needs_someone, tasks)),
        unread=[task.status for task in tasks if not task.status.readable],
        file_problems=list(request.console.fleet.problems.values()) if sees_all else [],
        counts={tag: counts[tag] for tag in order if counts[tag] or tag == chosen},
        urgent=[task for task in shown if _needs_someone(task)],
        others=[task for task in shown if not _needs_someone(task)],
        search=request.value("q"),
        chosen=chosen,
    )


def _needs_someone(task: Task) -> bool:
    return task.status.state not in (State.NORMAL, State.LEARNING) or bool(task.remarks)


def _tags(task: Task) -> set[str]:
    """A gateway that has fallen silent in an alarm is found under both."""
    status = task.status
    return {
        status.state,
        *([_NOTICE] if status.open_notices else []),
        *([SILENT] if status.silence else []),
    }


def _text(task: Task) -> str:
    status, site = task.status, task.status.site
    changes = (change.evidence for change in (*status.open_incidents, *status.open_notices))
    reported = status.heartbeat.channels if status.heartbeat else {}
    stated = (f"{one.name} {one.label or ''} {one.place or ''}" for one in site.statements(reported))
    channels = [*(channel.title for channel in reported.values()), *stated]
    return " ".join([site.structure.name, site.id, task.reason, *changes, *channels]).casefold()
