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

    standing, latest = task.standing, task.standing.latest
    lines = [standing.site.structure.name]
    if latest:
        bundle = f"bundle {latest.bundle_version}" if latest.bundle_version else "no bundle"
        version = standing.heartbeat and standing.heartbeat.software
        software = f"; software {version}" if version else ""
        lines.append(f"Observed {local(latest.time_s, standing.site)}; {bundle}{software}.")
    lines += [_incident_line(task, one) for one in (*standing.open_incidents, *standing.lately_closed)]
    sentences = [
        standing.silence if standing.open_incidents else standing.reason,
        *(f"Notice: {notice.evidence}" for notice in standing.open_notices),
        not_judged_sentence(standing.not_judged),
        *task.chores,
    ]
    lines += [localised(sentence, standing.site) for sentence in sentences if sentence]
    return [rank, standing.state, "\n".join(lines)]


def _incident_line(task: Task, incident: Incident) -> str:
    from spanpulse_cloud.briefing import local, localised

    site, seen = task.standing.site, task.seen.get(incident.id)
    answer = f"{seen[-1].kind} by {seen[-1].by}, {local(seen[-1].dated_s, site)}" if seen else ""
    if incident.closed_s is not None:
        return f"{incident.id} ended at {local(incident.closed_s, site)}{answer and f' ({answer})'}."
    return f"{incident.id} ({answer or 'new'}): {localised(incident.evidence, site)}"


def _document(rank: int, task: Task) -> dict[str, Any]:
    from spanpulse.times import iso
    from spanpulse_cloud.fleet import incident_document

    standing, latest = task.standing, task.standing.latest
    return {
        "rank": rank,
        "id": standing.site.id,
        "name": standing.site.structure.name,
        "state": standing.state,
        "reason": task.reason,
        "silent": bool(standing.silence),
        "last_seen": standing.last_seen_s and iso(standing.last_seen_s),
        "latest_observation": latest and iso(latest.time_s),
        "bundle_version": latest and latest.bundle_version,
        "training": task.training,
        "incidents": [incident_document(one, task.seen.get(one.id, ())) for one in standing.open_incidents],
        "lately_closed": [
            incident_document(one, task.seen.get(one.id, ())) for one in standing.lately_closed
        ],
        "notices": [incident_document(one, ()) for one in standing.open_notices],
        "not_judged": [vars(one) for one in standing.not_judged],
        "software": standing.heartbeat and standing.heartbeat.software,
    }
