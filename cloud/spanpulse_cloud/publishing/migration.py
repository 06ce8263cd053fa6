"""Reading a ledger of format 1."""

from typing import Any

from spanpulse.exchange.logbook import EntryKind


def from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Its one log is split, with ids that are the same at each reading. Two fields had other names."""
    logbook, service_log = [], []
    closed_s = {closure["incident"]: closure["time_s"] for closure in fields["orders"]["closures"]}
    for number, entry in enumerate(fields.pop("log")):
        entry["id"] = f"format-1-{number}"
        if entry["incident"]:
            kind = EntryKind.ACKNOWLEDGED if entry["action"] == "Acknowledged" else EntryKind.CLOSED
            since_s = closed_s.get(entry["incident"]) if kind == EntryKind.CLOSED else None
            logbook.append(entry | {"kind": kind, "since_s": since_s})
        else:
            service_log.append(entry)
    # Each rebaseline was written as one entry and one order
    baselines = [entry for entry in service_log if entry["action"].startswith("New baseline for ")]
    for entry, order in zip(baselines, fields["orders"]["rebaselines"], strict=False):
        service_log.remove(entry)
        details = {"kind": EntryKind.REBASELINE, "since_s": order["time_s"], "channels": order["channels"]}
        logbook.append(entry | details)
    fields["orders"]["logbook"] = sorted(logbook, key=lambda entry: entry["time_s"])
    for bundle in fields["bundles"]:
        bundle["settings_hash"] = bundle.pop("recipe")
    if attempt := fields["attempt"]:
        attempt["request"] = attempt.pop("wish")
    return fields | {"format_version": 2, "service_log": service_log}
