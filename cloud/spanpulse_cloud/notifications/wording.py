"""What a notification says: enough to decide, from a phone, whether to get up."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from spanpulse.exchange.logbook import Entry
from spanpulse.exchange.messages import EventReport
from spanpulse.history import open_history
from spanpulse.incidents import Incident, IncidentKind
from spanpulse.phrases import duration
from spanpulse.settings.site import Site
from spanpulse.times import zone
from spanpulse_cloud.briefing import (
    SUBJECTS,
    Briefing,
    brief,
    headline_of,
    link,
    local,
    localised,
    read_series,
)
from spanpulse_cloud.fleet import StructureStatus
from spanpulse_cloud.notifications.addresses import Notification
from spanpulse_cloud.publishing import Ledger

log = logging.getLogger(__name__)


def of_incident(status: StructureStatus, incident: Incident, ledger: Ledger) -> Notification:
    site, url = status.site, link(status.site, "incidents", incident.id)
    context, plot = [], None
    try:
        briefing = brief(status, incident, ledger)
        context = _context(briefing)
        plot = _plot(site, incident, briefing)
    except Exception:  # whatever is wrong with the history, the message must go
        log.exception("%s: the message about %s goes with less than it should.", site.id, incident.id)
    lines = [
        localised(incident.evidence, site),
        url,
        f"Channels: {', '.join(incident.channels)}.",
        f"It began about {local(incident.onset_s, site)}, and was found at {local(incident.raised_s, site)}.",
        *context,
        *(_entry_sentence(site, entry) for entry in ledger.acknowledgements(incident.id)),
        *([] if incident.closed_s is None else [f"It was closed at {local(incident.closed_s, site)}."]),
        f"Incident {incident.id}.",
    ]
    return Notification(
        title(site, SUBJECTS[incident.kind]),
        "\n".join(lines),
        brief=f"{url}\n{headline_of(status, incident)}",
        urgent=incident.kind == IncidentKind.STRUCTURE,
        file=plot,
    )


def again(first: Notification, word: str, age_s: float) -> Notification:
    unanswered = f"Nobody has acknowledged this in {duration(age_s)}."
    return replace(first, title=f"{word}: {first.title}", body=f"{unanswered}\n{first.body}")


def of_decision(status: StructureStatus, incident: Incident, entry: Entry, word: str) -> Notification:
    """``word`` is "acknowledged" or "closed"."""
    site = status.site
    body = f"{_entry_sentence(site, entry)}\nIt was raised because: {headline_of(status, incident)}"
    return _linked(site, f"incident {word} by {entry.by}", body, "incidents", incident.id)


def of_all_clear(status: StructureStatus, incident: Incident, closed_s: float) -> Notification:
    """It is only an all-clear if nothing else is open."""
    site, others = status.site, status.open_incidents
    lines = [
        f"Incident {incident.id} closed by itself at {local(closed_s, site)}.",
        f"It was raised because: {headline_of(status, incident)}",
        *(f"Still open: {headline_of(status, other)}" for other in others),
    ]
    subject = "one incident has closed" if others else "all clear"
    return _linked(site, subject, "\n".join(lines), "incidents", incident.id)


def of_events(site: Site, events: Sequence[EventReport]) -> Notification:
    event = max(events, key=lambda one: one.peak)
    span = f"from {local(events[0].time_s, site)} to {local(events[-1].time_s, site)}"
    peak = f"{event.peak:.3g} m/s²{' so far' if event.ongoing else ''}"
    lines = [
        *([f"{len(events)} more events were recorded {span}. This was the strongest:"] if events[1:] else []),
        f"The acceleration reached {peak} on {event.channel} at {local(event.time_s, site)}.",
        *(
            []
            if event.date_trusted
            else ["The gateway's clock was not synchronised, so this time may be wrong."]
        ),
        "Find out what happened.",
        "If it has changed the structure for good, another message follows after a few more measurements.",
        *([f"The recording is {event.file}"] if event.file else []),
    ]
    return replace(_linked(site, "impact or earthquake", "\n".join(lines)), urgent=True)


def of_silence(status: StructureStatus) -> Notification:
    if not status.readable:
        advice = "Have the server checked."
    elif status.is_in_contact:
        advice = "Have the sensors or the logger checked."
    else:
        advice = "Have the gateway's power and its network link checked."
    body = f"{localised(status.silence, status.site)}\n"
    body += f"Until data come again, nobody will be told if the structure changes. {advice}"
    return _linked(status.site, "the gateway is silent", body)


def of_return(status: StructureStatus) -> Notification:
    return _linked(status.site, "the gateway reports again", f"The structure's state is now {status.state}.")


def of_drill(site: Site, started: Entry) -> Notification:
    body = f"This is only a drill, started by {started.by}. Open the link, and acknowledge it."
    return replace(_linked(site, "DRILL, nothing has happened", body, "drill"), urgent=True)


def of_drill_answer(site: Site, answer: Entry) -> Notification:
    return _linked(site, f"drill acknowledged by {answer.by}", "The drill is over.", "drill")


def title(site: Site, subject: str) -> str:
    return " ".join(f"{site.structure.name}: {subject}".split())


def _linked(site: Site, subject: str, body: str, *page: str) -> Notification:
    url = link(site, *page)
    return Notification(title(site, subject), f"{body}\n{url}", brief=f"{url}\n{body}")


def _entry_sentence(site: Site, entry: Entry) -> str:
    return f"{entry.by}, {local(entry.dated_s, site)}: {entry.action.rstrip('.')}. {entry.note}".strip()


def _context(briefing: Briefing) -> list[str]:
    return [
        *([f"Where: {briefing.place}."] if briefing.place else []),
        *(f"{question} {word} {reason}" for question, (word, reason) in briefing.causes.items()),
        f"What to do: {briefing.advice}",
    ]


def _plot(site: Site, incident: Incident, briefing: Briefing) -> tuple[str, bytes] | None:
    from spanpulse_cloud.briefing.pictures import Mark, series_picture

    if not incident.channels:
        return None
    series = read_series(site, open_history(site), incident.channels[0], briefing.period)
    marks = [Mark(incident.onset_s, "began", alarming=True)]
    return "incident.png", series_picture(series, marks, zone(site.structure.timezone), "png")
