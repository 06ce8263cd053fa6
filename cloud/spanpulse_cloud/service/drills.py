"""Starting and answering a drill, and how far it has come."""

from spanpulse.errors import InputError
from spanpulse.settings.site import Site
from spanpulse_cloud.fleet import SentMessages, StructureStatus
from spanpulse_cloud.notifications import Drill, has_addresses, read_drill
from spanpulse_cloud.service import decisions

SENT = "The service has sent the message to every address"


def start_drill(site: Site, *, by: str, note: str = "") -> Drill:
    """Its note is signed for the gateway, whose answer tests the way there and back."""
    if not has_addresses(site):
        raise InputError(f"[notifications] of {site.path} has no address, so nobody would be told.")
    drill = Drill(started=decisions.add_note(site, by=by, note=f"Started a drill. {note}".strip()))
    drill.save(site)
    return drill


def answer_drill(site: Site, *, by: str) -> Drill:
    drill = read_drill(site)
    if drill is None:
        raise InputError("No drill has been started.")
    if drill.answer is None:
        answer = decisions.add_note(site, by=by, note="Acknowledged the drill.")
        drill = Drill(started=drill.started, answer=answer)
        drill.save(site)
    return drill


def drill_steps(status: StructureStatus, drill: Drill) -> dict[str, bool]:
    """Each part of the path, and whether it has worked yet."""
    answered = drill.started.has_reached(status.heartbeat)
    return {
        SENT: drill.id in SentMessages.read(status.site).done,
        "The gateway has heard of the drill, and its answer has reached the server": answered,
        f"{drill.answer.by if drill.answer else 'Someone'} has acknowledged it": drill.answer is not None,
    }
