"""What an engineer can do. Each action is the function that the command of the same purpose calls."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from spanpulse.channels import Channel, Role
from spanpulse.errors import InputError
from spanpulse.logbook import Cause, EntryKind
from spanpulse.times import Period, parse_time
from spanpulse_cloud.console.rendering import url
from spanpulse_cloud.console.structure_page import channel_rows
from spanpulse_cloud.console.visit import Visit
from spanpulse_cloud.notifications.drill import read_drill
from spanpulse_cloud.service import decisions, drills

CAUSES = {
    Cause.DAMAGE: "Damage, or another real change of the structure",
    Cause.WORKS: "Works on or near the structure",
    Cause.SENSOR: "A sensor",
    Cause.WEATHER: "The weather",
    Cause.UNKNOWN: "Not found",
}


@dataclass(frozen=True)
class Action:
    """``fields`` are those of its form, besides the note. One with a ``warning`` asks to be confirmed."""

    title: str
    effect: str
    run: Callable[[Visit], object]
    fields: tuple[str, ...] = ()
    warning: str = ""


def _acknowledge(visit: Visit) -> None:
    decisions.acknowledge(visit.site, visit.value("incident"), by=visit.by, note=_note(visit))


def _add_note(visit: Visit) -> None:
    decisions.add_note(visit.site, visit.value("incident") or None, by=visit.by, note=_note(visit))


def _close(visit: Visit) -> None:
    cause = Cause(visit.value("cause"))
    decisions.close(visit.site, visit.value("incident"), by=visit.by, note=_note(visit), cause=cause)


def _mark_works(visit: Visit) -> None:
    period = Period(_time(visit, "since") or -math.inf, _time(visit, "until") or math.inf)
    decisions.mark_works(visit.site, period, by=visit.by, note=_note(visit))


def _end_works(visit: Visit) -> None:
    decisions.end_works(visit.site, by=visit.by, note=_note(visit))


def _replace_sensor(visit: Visit) -> None:
    channels, since_s = _chosen(visit), _time(visit, "since")
    decisions.record_sensor(
        visit.site, EntryKind.REPLACED, channels, by=visit.by, note=_note(visit), since_s=since_s
    )


def _rebaseline(visit: Visit) -> None:
    channels, since_s = _chosen(visit), _time(visit, "since")
    decisions.rebaseline(visit.site, by=visit.by, note=_note(visit), since_s=since_s, channels=channels)


ACTIONS = {
    "acknowledge": Action(
        "Acknowledge", "Tells the others that you have it, and stops the reminders.", _acknowledge
    ),
    "note": Action("Add a note", "It is kept in the logbook, and changes nothing else.", _add_note),
    "close": Action(
        "Close the incident",
        "Close it once you know what happened. The model keeps its level.",
        _close,
        ("cause",),
        "The incident stays closed, and the same change will raise no other incident.",
    ),
    "works": Action(
        "Mark works",
        "During works the structure raises no incident, and nothing is learnt from it.",
        _mark_works,
        ("since", "until"),
        "No change is reported during this time. Works can be ended early, but not deleted.",
    ),
    "end-works": Action("End the works", "The structure is judged again from now on.", _end_works),
    "replace": Action(
        "Record a replaced sensor",
        "Its channels get a new level, and the others stay judged.",
        _replace_sensor,
        ("channels", "since"),
        "Incidents on these channels are closed, and they are not judged until their new level is learnt.",
    ),
    "rebaseline": Action(
        "Start a new baseline",
        "After a repair or a new surface, this accepts the present behaviour as healthy.",
        _rebaseline,
        ("channels", "since"),
        "Any damage that is there now will be learnt as healthy. Incidents on these channels are closed, "
        "and only fixed limits watch them until the new baseline is learnt.",
    ),
}


def action_page(visit: Visit) -> Response:
    return _form(visit)


def act(visit: Visit) -> Response:
    action, site, incident = _action(visit), visit.site, visit.value("incident")
    try:
        _check(visit, action)
        if action.warning and visit.value("confirmed") != "yes":
            return _form(visit, confirming=True)
        action.run(visit)
    except InputError as error:
        return _form(visit, problem=str(error))
    visit.setting.fleet.task(site)  # so that the fleet's page shows it at once
    return RedirectResponse(url(site, "incidents", incident) if incident else f"{url(site)}#logbook", 303)


def drill_page(visit: Visit) -> Response:
    site, drill = visit.site, read_drill(visit.site)
    standing = visit.setting.fleet.task(site).standing
    steps = drills.drill_steps(standing, drill) if drill else {}
    return visit.page("drill.html", site=site, standing=standing, drill=drill, steps=steps)


def drill_action(visit: Visit) -> Response:
    (drills.start_drill if visit.value("start") else drills.answer_drill)(visit.site, by=visit.by)
    return RedirectResponse(url(visit.site, "drill"), 303)


def _check(visit: Visit, action: Action) -> None:
    """What can be seen to be wrong before anyone is asked to confirm it."""
    if "cause" in action.fields and visit.value("cause") not in CAUSES:
        raise InputError("Choose a cause.")
    if action.run is _replace_sensor and not _chosen(visit):
        raise InputError("Choose the channels of the sensor that was replaced.")
    for name in ("since", "until"):
        _time(visit, name)


def _form(visit: Visit, problem: str = "", confirming: bool = False) -> Response:
    action, standing = _action(visit), visit.setting.fleet.task(visit.site).standing
    channels: list[Channel] = []
    if "channels" in action.fields and standing.latest and standing.readable:
        described = channel_rows(standing).channels.values()
        channels = [channel for channel in described if channel.role is not Role.IGNORED]
    return visit.page(
        "confirm.html" if confirming else "action.html",
        400 if problem else 200,
        site=visit.site,
        standing=standing,
        name=visit.request.path_params["action"],
        action=action,
        given={name: visit.value(name) for name in ("incident", "note", "cause", "since", "until")},
        chosen=_chosen(visit),
        channels=channels,
        causes=CAUSES,
        problem=problem,
    )


def _action(visit: Visit) -> Action:
    if action := ACTIONS.get(visit.request.path_params["action"]):
        return action
    raise HTTPException(404, "There is no such action.")


def _note(visit: Visit) -> str:
    return visit.value("note").replace("\r\n", "\n").strip()


def _chosen(visit: Visit) -> list[str]:
    return [str(name) for name in visit.form.getlist("channels")]


def _time(visit: Visit, name: str) -> float | None:
    return parse_time(visit.value(name), visit.site.structure.timezone) if visit.value(name) else None
