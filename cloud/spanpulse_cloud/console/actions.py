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
from spanpulse_cloud.fleet import Standing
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


def _acknowledge(asked: PageRequest) -> None:
    decisions.acknowledge(asked.site, asked.value("incident"), by=asked.by, note=_note(asked))


def _add_note(asked: PageRequest) -> None:
    decisions.add_note(asked.site, asked.value("incident") or None, by=asked.by, note=_note(asked))


def _close(asked: PageRequest) -> None:
    cause = Cause(asked.value("cause"))
    decisions.close(asked.site, asked.value("incident"), by=asked.by, note=_note(asked), cause=cause)


def _mark_works(asked: PageRequest) -> None:
    decisions.mark_works(asked.site, _period(asked), by=asked.by, note=_note(asked))


def _end_works(asked: PageRequest) -> None:
    decisions.end_works(asked.site, by=asked.by, note=_note(asked))


def _replace_sensor(asked: PageRequest) -> None:
    channels, since_s = _chosen(asked), _time(asked, "since")
    decisions.record_sensor(
        asked.site, EntryKind.REPLACED, channels, by=asked.by, note=_note(asked), since_s=since_s
    )


def _rebaseline(asked: PageRequest) -> None:
    channels, since_s = _chosen(asked), _time(asked, "since")
    decisions.rebaseline(asked.site, by=asked.by, note=_note(asked), since_s=since_s, channels=channels)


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
        "Its channels get a new level, and the others stay judged. An accelerometer needs none, since it "
        "moves no frequency: add a note instead. Its incident closes once it works again.",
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


def action_page(asked: PageRequest) -> Response:
    return _form(asked)


def act(asked: PageRequest) -> Response:
    action, site, incident = _action(asked), asked.site, asked.value("incident")
    try:
        _check(asked, action)
        if action.warning and asked.value("confirmed") != "yes":
            return _form(asked, confirming=True)
        action.run(asked)
    except InputError as error:
        return _form(asked, problem=str(error))
    asked.setting.fleet.task(site)  # so that the fleet's page shows it at once
    return RedirectResponse(url(site, "incidents", incident) if incident else f"{url(site)}#logbook", 303)


def drill_page(asked: PageRequest) -> Response:
    site, drill = asked.site, read_drill(asked.site)
    standing = asked.setting.fleet.task(site).standing
    steps = drills.drill_steps(standing, drill) if drill else {}
    return asked.page("drill.html", site=site, standing=standing, drill=drill, steps=steps)


def drill_action(asked: PageRequest) -> Response:
    (drills.start_drill if asked.value("start") else drills.answer_drill)(asked.site, by=asked.by)
    return RedirectResponse(url(asked.site, "drill"), 303)


def _check(asked: PageRequest, action: Action) -> None:
    """What can be seen to be wrong before anyone is asked to confirm it."""
    if "cause" in action.fields and asked.value("cause") not in CAUSES:
        raise InputError("Choose a cause.")
    if action.run is _replace_sensor and not _chosen(asked):
        raise InputError("Choose the channels of the sensor that was replaced.")
    if "until" in action.fields and not asked.value("until"):
        raise InputError("Say when the works end. They can be ended earlier.")
    _period(asked)


def _form(asked: PageRequest, problem: str = "", confirming: bool = False) -> Response:
    action, standing = _action(asked), asked.setting.fleet.task(asked.site).standing
    return asked.page(
        "confirm.html" if confirming else "action.html",
        400 if problem else 200,
        site=asked.site,
        standing=standing,
        name=asked.http.path_params["action"],
        action=action,
        given={name: asked.value(name) for name in ("incident", "note", "cause", "since", "until")},
        chosen=_chosen(asked),
        channels=_offered(action, standing),
        closing=_closed_by(asked, action, standing),
        period=_period(asked) if confirming else None,
        causes=CAUSES,
        problem=problem,
    )


def _offered(action: Action, standing: Standing) -> list[Channel]:
    """No mode can be replaced: that would accept a fall of its frequency as a sensor's doing."""
    if not ("channels" in action.fields and standing.latest and standing.readable):
        return []
    channels = [one for one in channel_rows(standing).channels.values() if one.role is not Role.IGNORED]
    if action.run is _replace_sensor:
        return [one for one in channels if not is_of_a_mode(standing.site, one.name)]
    return channels


def _closed_by(asked: PageRequest, action: Action, standing: Standing) -> list[Incident]:
    if action.run is _close:
        return [one for one in standing.open_incidents if one.id == asked.value("incident")]
    if "channels" in action.fields:
        chosen = set(_chosen(asked))
        return [one for one in standing.open_incidents if not chosen or chosen.intersection(one.channels)]
    return []


def _action(asked: PageRequest) -> Action:
    if action := ACTIONS.get(asked.http.path_params["action"]):
        return action
    raise HTTPException(404, "There is no such action.")


def _note(asked: PageRequest) -> str:
    return asked.value("note").replace("\r\n", "\n").strip()


def _chosen(asked: PageRequest) -> list[str]:
    """Those of the form; or those that a link proposes for it."""
    given = asked.form if asked.http.method == "POST" else asked.http.query_params
    return [str(name) for name in given.getlist("channels")]


def _period(asked: PageRequest) -> Period:
    return Period(_time(asked, "since") or -math.inf, _time(asked, "until") or math.inf)


def _time(asked: PageRequest, name: str) -> float | None:
    if not (text := asked.value(name)):
        return None
    time_s = parse_time(text, asked.site.structure.timezone)
    if not _PLAUSIBLE.start_s <= time_s <= _PLAUSIBLE.end_s:
        raise InputError(f"The year of {text} cannot be meant.")
    return time_s
