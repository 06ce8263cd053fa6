"""A judge's memory of format 1, as format 2 would state it.

Its open incidents and people's decisions carry over. Its running statistics do not: the judge takes over as
it does with a new bundle.
"""

from collections.abc import Mapping
from typing import Any

from spanpulse.incidents import IncidentKind
from spanpulse.observation import Fault


def from_format_1(stored: Mapping[str, Any]) -> dict[str, Any]:
    docket = stored["docket"]
    watches, faults = docket["watches"], dict(docket["faults"])
    changes: dict[str, Any] = {}
    incidents, blamed = [], {}
    for watch in watches["open"]:
        incident = watch["incident"]
        if incident["kind"] == IncidentKind.STRUCTURE:
            incidents.append(incident)
            changes |= _changes(watch, changes)
        else:
            name = incident["channels"][0]
            blamed[name] = {
                "thermometer": name,
                "time_s": incident["onset_s"],
                "size": watches["jumped_by"][name],
            }
            faults["incidents"] = {**faults["incidents"], incident["id"]: incident}
            faults["running"] = {**faults["running"], name: _episode(incident, docket["latest_s"])}
    return {
        "changes": {"changes": changes, "incidents": incidents, "accepted": _accepted(docket["accepted"])},
        "thermometers": {"blamed": blamed},
        "faults": faults,
        "last_day": stored["rates"],
        **{key: docket[key] for key in ("breaches", "unreported", "rebaselined_s", "latest_s")},
    }


def _changes(watch: Mapping[str, Any], earlier: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 knew the size of the first channel's latest step alone. The filter measures all anew."""
    incident, changes = watch["incident"], {}
    for name in incident["channels"]:
        size = (incident["size"] or 0.0) if name == incident["channels"][0] else 0.0
        known = earlier.get(name, {"began_s": incident["onset_s"], "size": 0.0})
        gradual, size = watch["manner"] != "sudden", known["size"] + size
        stage = {"onset_s": incident["onset_s"], "seen_s": incident["raised_s"], "gradual": gradual}
        changes[name] = {
            "began_s": known["began_s"],
            "stage": stage | {"before": known["size"], "z": [0.0], "paged": True},
            "size": size,
            "peak": size,
            "drift": watch["manner"] == "ageing",
        }
    return changes


def _episode(incident: Mapping[str, Any], latest_s: float) -> dict[str, Any]:
    times = {"first_s": incident["onset_s"], "last_s": latest_s}
    return times | {"in_a_row": 1, "raised": True, "incident_id": incident["id"], "cause": Fault.JUMPED}


def _accepted(accepted: Mapping[str, Any]) -> list[dict[str, Any]]:
    """It kept no onset, so each is taken to have come at some time before it was accepted."""
    return [
        {"target": name, "began_s": None, "size": (views.get("environment") or views["coherence"])[0]}
        for name, views in accepted["levels"].items()
        if "environment" in views or name in accepted["channels"]
    ]
