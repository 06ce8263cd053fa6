"""``spanpulse status``"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from spanpulse.terminal import print_json, print_table
from spanpulse_cloud.options.common import AsJson, SiteFiles

if TYPE_CHECKING:
    from spanpulse.incidents import Incident
    from spanpulse_cloud.fleet import Task

_COLUMNS = 80


def status(sites: SiteFiles, as_json: AsJson = False) -> None:
    """List the structures, those that need someone first."""
    from spanpulse_cloud.fleet import load_sites, refuse, worklist

    loaded, problems = load_sites(sites)
    tasks = worklist(loaded.values())
    if as_json:
        print_json({"structures": [_document(rank, task) for rank, task in enumerate(tasks, 1)]})
    elif tasks:
        rows = [_row(rank, task) for rank, task in enumerate(tasks, 1)]
        print_table(["#", "State", "Structure, and why"], rows, width=_COLUMNS)
    refuse(problems)


def _row(rank: int, task: Task) -> list[object]:
    from spanpulse.phrases import not_judged_sentence
    from spanpulse_cloud.briefing import local, localised

    status, latest = task.status, task.status.latest
    lines = [status.site.structure.name]
    if latest:
        bundle = f"bundle {latest.bundle_version}" if latest.bundle_version else "no bundle"
        version = status.heartbeat and status.heartbeat.software
        software = f"; software {version}" if version else ""
        lines.append(f"Last observed {local(latest.time_s, status.site)}; {bundle}{software}.")
    lines += [_incident_line(task, one) for one in (*status.open_incidents, *status.lately_closed)]
    sentences = [
        status.silence if status.open_incidents else status.reason,
        *(f"Notice: {notice.evidence}" for notice in status.open_notices),
        not_judged_sentence(status.not_judged),
        *task.remarks,
    ]
    lines += [localised(sentence, status.site) for sentence in sentences if sentence]
    return [rank, status.state, "\n".join(lines)]


def _incident_line(task: Task, incident: Incident) -> str:
    from spanpulse_cloud.briefing import local, localised

    site, seen = task.status.site, task.acknowledgements.get(incident.id)
    answer = f"{seen[-1].kind} by {seen[-1].by}, {local(seen[-1].dated_s, site)}" if seen else ""
    if incident.closed_s is not None:
        return f"Incident {incident.id} ended at {local(incident.closed_s, site)}{answer and f' ({answer})'}."
    return (
        f"Incident {incident.id} ({answer or 'not yet acknowledged'}): {localised(incident.evidence, site)}"
    )


def _document(rank: int, task: Task) -> dict[str, Any]:
    from spanpulse.times import iso
    from spanpulse_cloud.fleet import incident_document

    status, latest = task.status, task.status.latest
    return {
        "rank": rank,
        "id": status.site.id,
        "name": status.site.structure.name,
        "state": status.state,
        "reason": task.reason,
        "silent": bool(status.silence),
        "last_seen": status.last_seen_s and iso(status.last_seen_s),
        "latest_observation": latest and iso(latest.time_s),
        "bundle_version": latest and latest.bundle_version,
        "training": task.training,
        "incidents": [
            incident_document(one, task.acknowledgements.get(one.id, ())) for one in status.open_incidents
        ],
        "lately_closed": [
            incident_document(one, task.acknowledgements.get(one.id, ())) for one in status.lately_closed
        ],
        "notices": [incident_document(one, ()) for one in status.open_notices],
        "not_judged": [vars(one) for one in status.not_judged],
        "software": status.heartbeat and status.heartbeat.software,
    }
