"""What an engineer can do. Each action is the function that the command of the same purpose calls."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from spanpulse.channels import Channel, Role
from spanpulse.errors import InputError
from spanpulse.exchange.logbook import Cause, EntryKind
from spanpulse.exchange.orders import is_of_a_mode
from spanpulse.incidents import Incident
from spanpulse.times import Period, parse_time
from spanpulse_cloud.console.page_request import PageRequest
from spanpulse_cloud.console.rendering import url
from spanpulse_cloud.console.structure_page import channel_rows
from spanpulse_cloud.fleet import StructureStatus
from spanpulse_cloud.notifications import read_drill
from spanpulse_cloud.service import decisions, drills

_PLAUSIBLE = Period.parse("1971-01-01..2200-01-01")  # no entry can be taken back, so a wrong year is refused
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
    run: Callable[[PageRequest], object]
    fields: tuple[str, ...] = ()
    warning: str = ""


def _acknowledge(request: PageRequest) -> None:
    decisions.acknowledge(request.site, request.value("incident"), by=request.by, note=_note(request))


def _add_note(request: PageRequest) -> None:
    decisions.add_note(request.site, request.value("incident") or None, by=request.by, note=_note(request))


def _close(request: PageRequest) -> None:
    cause = Cause(request.value("cause"))
    decisions.close(request.site, request.value("incident"), by=request.by, note=_note(request), cause=cause)


def _mark_works(request: PageRequest) -> None:
    decisions.mark_works(request.site, _period(request), by=request.by, note=_note(request))


def _end_works(request: PageRequest) -> None:
    decisions.end_works(request.site, by=request.by, note=_note(request))


def _replace_sensor(request: PageRequest) -> None:
    channels, since_s = _chosen(request), _time(request, "since")
    decisions.record_sensor(
        request.site, EntryKind.REPLACED, channels, by=request.by, note=_note(request), since_s=since_s
    )


def _rebaseline(request: PageRequest) -> None:
    channels, since_s = _chosen(request), _time(request, "since")
    decisions.rebaseline(request.site, by=request.by, note=_note(request), since_s=since_s, channels=channels)


ACTIONS = {
    "acknowledge": Action(
        "Acknowledge", "Tells the others that you are dealing with it, and stops the reminders.", _acknowledge
    ),
    "note": Action("Add a note", "It is kept in the logbook, and changes nothing else.", _add_note),
    "close": Action(
        "Close the incident",
        "Close it once you know what happened. Only a further change will then raise an alarm.",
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
        "The new sensor's zero is learnt, while the other channels are still judged. For an accelerometer, "
        "add a note instead: replacing it moves no frequency, and its incident closes once it works again.",
        _replace_sensor,
        ("channels", "since"),
        "Any change that these channels show now will be put down to the sensor. They are not judged until "
        "their new level is learnt.",
    ),
    "rebaseline": Action(
        "Start a new baseline",
        "After a repair or a new surface, this accepts the present behaviour as healthy.",
        _rebaseline,
        ("channels", "since"),
        "Any damage that is there now will be learnt as healthy. Only fixed limits watch these channels "
        "until the new baseline is learnt.",
    ),
}


def action_page(request: PageRequest) -> Response:
    return _form(request)


def act(request: PageRequest) -> Response:
    action, site, incident = _action(request), request.site, request.value("incident")
    try:
        _check(request, action)
        if action.warning and request.value("confirmed") != "yes":
            return _form(request, confirming=True)
        action.run(request)
    except InputError as error:
        return _form(request, problem=str(error))
    request.console.fleet.task(site)  # so that the fleet's page shows it at once
    return RedirectResponse(url(site, "incidents", incident) if incident else f"{url(site)}#logbook", 303)


def drill_page(request: PageRequest) -> Response:
    site, drill = request.site, read_drill(request.site)
    status = request.console.fleet.task(site).status
    steps = drills.drill_steps(status, drill) if drill else {}
    return request.page("drill.html", site=site, status=status, drill=drill, steps=steps)


def drill_action(request: PageRequest) -> Response:
    (drills.start_drill if request.value("start") else drills.answer_drill)(request.site, by=request.by)
    return RedirectResponse(url(request.site, "drill"), 303)


def _check(request: PageRequest, action: Action) -> None:
    """What can be seen to be wrong before anyone is asked to confirm it."""
    if "cause" in action.fields and request.value("cause") not in CAUSES:
        raise InputError("Choose a cause.")
    if action.run is _replace_sensor and not _chosen(request):
        raise InputError("Choose the channels of the sensor that was replaced.")
    if "until" in action.fields and not request.value("until"):
        raise InputError("Say when the works end. They can be ended earlier.")
    _period(request)


def _form(request: PageRequest, problem: str = "", confirming: bool = False) -> Response:
    action, status = _action(request), request.console.fleet.task(request.site).status
    return request.page(
        "confirm.html" if confirming else "action.html",
        400 if problem else 200,
        site=request.site,
        status=status,
        name=request.http.path_params["action"],
        action=action,
        given={name: request.value(name) for name in ("incident", "note", "cause", "since", "until")},
        chosen=_chosen(request),
        channels=_offered(action, status),
        closing=_closed_by(request, action, status),
        period=_period(request) if confirming else None,
        causes=CAUSES,
        problem=problem,
    )


def _offered(action: Action, status: StructureStatus) -> list[Channel]:
    """No mode can be replaced: that would accept a fall of its frequency as a sensor's doing."""
    if not ("channels" in action.fields and status.latest and status.readable):
        return []
    channels = [one for one in channel_rows(status).channels.values() if one.role is not Role.IGNORED]
    if action.run is _replace_sensor:
        return [one for one in channels if not is_of_a_mode(status.site, one.name)]
    return channels


def _closed_by(request: PageRequest, action: Action, status: StructureStatus) -> list[Incident]:
    if action.run is _close:
        return [one for one in status.open_incidents if one.id == request.value("incident")]
    if "channels" in action.fields:
        chosen = set(_chosen(request))
        return [one for one in status.open_incidents if not chosen or chosen.intersection(one.channels)]
    return []


def _action(request: PageRequest) -> Action:
    if action := ACTIONS.get(request.http.path_params["action"]):
        return action
    raise HTTPException(404, "There is no such action.")


def _note(request: PageRequest) -> str:
    return request.value("note").replace("\r\n", "\n").strip()


def _chosen(request: PageRequest) -> list[str]:
    """Those of the form; or those that a link proposes for it."""
    given = request.form if request.http.method == "POST" else request.http.query_params
    return [str(name) for name in given.getlist("channels")]


def _period(request: PageRequest) -> Period:
    return Period(_time(request, "since") or -math.inf, _time(request, "until") or math.inf)


def _time(request: PageRequest, name: str) -> float | None:
    if not (text := request.value(name)):
        return None
    time_s = parse_time(text, request.site.structure.timezone)
    if not _PLAUSIBLE.start_s <= time_s <= _PLAUSIBLE.end_s:
        raise InputError(f"The year of {text} cannot be meant.")
    return time_s
