"""What a person decides about a structure. The commands and the console both call these functions.

Each decision is logged with the person's name and signed for the gateway at once, or refused as a whole.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

from spanpulse.bundle import Bundle
from spanpulse.errors import InputError
from spanpulse.exchange.logbook import SENSOR_KINDS, Cause, Entry, EntryKind, works
from spanpulse.history import LatestState, open_history
from spanpulse.incidents import Incident
from spanpulse.influx.client import ServerError
from spanpulse.settings.site import Site
from spanpulse.times import Period, readable
from spanpulse_cloud.fleet import latest_state
from spanpulse_cloud.publishing import (
    LastTraining,
    Ledger,
    NewBundle,
    PublishedBundle,
    bundle_path,
    editing,
    order_settings,
    prepare_repository,
    read_ledger,
)
from spanpulse_cloud.retraining import Renamings, open_changes
from spanpulse_cloud.service.jobs import recent_channels
from spanpulse_cloud.service.pending_decision import check_channels, deciding


def acknowledge(site: Site, incident_id: str | None, *, by: str, note: str = "") -> Entry:
    """Record that someone has seen an incident: the only open one, if none is named."""
    with deciding(site, by, note) as pending:
        incident = pending.incident(incident_id)
        return pending.write(EntryKind.ACKNOWLEDGED, "Acknowledged", incident=incident.id)


def close(
    site: Site, incident_id: str | None, *, by: str, note: str = "", cause: Cause | None = None
) -> Entry:
    """Close an incident. The same change raises no other, and the model keeps its level."""
    with deciding(site, by, note) as pending:
        return pending.close(
            pending.incident(incident_id), f"Closed (cause: {cause})" if cause else "Closed", cause
        )


def add_note(
    site: Site, incident_id: str | None = None, *, by: str, note: str, since_s: float | None = None
) -> Entry:
    """A note on an incident, or else on the structure. It acknowledges nothing."""
    if not note.strip():
        raise InputError("A note needs some text.")
    with deciding(site, by, note) as pending:
        incident_id = pending.incident(incident_id).id if incident_id else None
        return pending.write(EntryKind.NOTE, "Note", incident=incident_id, since_s=since_s)


def mark_works(site: Site, period: Period, *, by: str, note: str = "") -> Entry:
    """Works, past or planned, raise nothing and are not learned. With no start, they begin now."""
    if not math.isfinite(period.end_s):
        raise InputError(
            "Give the works an end, since nothing is watched until then. You can end them earlier."
        )
    with deciding(site, by, note) as pending:
        start_s = period.start_s if math.isfinite(period.start_s) else pending.now_s
        if period.end_s <= start_s:
            raise InputError(f"The works would end before they start, at {readable(start_s)}.")
        action = f"Works from {readable(start_s)} to {readable(period.end_s)}"
        return pending.write(EntryKind.WORKS, action, since_s=start_s, until_s=period.end_s)


def end_works(site: Site, *, by: str, note: str = "", since_s: float | None = None) -> Entry:
    """End the logbook's works that are under way at ``since_s``, or else now."""
    with deciding(site, by, note) as pending:
        at_s = pending.now_s if since_s is None else since_s
        if not any(one.start_s <= at_s < one.end_s for one in works(pending.ledger.orders.logbook)):
            raise InputError(f"The logbook has no works that are under way at {readable(at_s)}.")
        return pending.write(EntryKind.WORKS_ENDED, f"Works ended at {readable(at_s)}", since_s=at_s)


def rebaseline(
    site: Site, *, by: str, note: str = "", since_s: float | None = None, channels: Sequence[str] = ()
) -> Entry:
    """Accept as healthy how these channels, or all, behave from ``since_s``, or else from now on."""
    with deciding(site, by, note) as pending:
        names, since_s = pending.known_channels(channels), pending.past_time(since_s)
        action = f"New baseline for {', '.join(names) or 'all channels'} from {readable(since_s)}"
        entry = pending.write(EntryKind.REBASELINE, action, channels=names, since_s=since_s)
        pending.order_baseline(entry)
        return entry


def record_sensor(
    site: Site,
    kind: EntryKind,
    channels: Sequence[str],
    *,
    by: str,
    note: str = "",
    since_s: float | None = None,
    new_name: str = "",
) -> Entry:
    """A sensor was added, replaced, moved, renamed or retired at ``since_s``, or else just now.

    A name among ``channels`` may be that of a sensor in the site file, and then means all its channels.
    """
    if kind not in SENSOR_KINDS or not channels:
        raise InputError(f"Name a channel, and say whether it was {', '.join(SENSOR_KINDS)}.")
    if (kind == EntryKind.RENAMED) != bool(new_name):
        raise InputError("Give a new name if, and only if, the channel was renamed.")
    with deciding(site, by, note) as pending:
        if kind == EntryKind.ADDED:
            names, since_s = pending.of_sensors(channels), pending.now_s if since_s is None else since_s
        else:
            names = pending.known_channels(channels)
            since_s = (
                pending.renaming_time(names, new_name, since_s) if new_name else pending.past_time(since_s)
            )
        what = f"Renamed {names[0]} to {new_name}" if new_name else f"{kind.capitalize()} {', '.join(names)}"
        action = f"{what} at {readable(since_s)}"
        entry = pending.write(kind, action, channels=names, new_name=new_name, since_s=since_s)
        if kind in (EntryKind.REPLACED, EntryKind.MOVED):
            pending.order_baseline(entry)
        elif kind in (EntryKind.RETIRED, EntryKind.RENAMED):
            pending.close_faults_of_retired_channels()
            pending.publish_under_new_names()
        return entry


def send_settings(site: Site, *, by: str, note: str = "") -> None:
    """Order every section that travels, so that it overrules an edit on the gateway or is tried again."""
    if not site.sensors:
        raise InputError(f"{site.path} has no [[sensors]], so it cannot be the gateway's site file.")
    with editing(site) as ledger:
        order_settings(site, ledger, by, note, everything=True)


def left_open(site: Site) -> list[Incident]:
    return open_changes(open_history(site).incidents(), read_ledger(site).orders.rebaselines)


def rollback(site: Site, version: int | None = None, *, by: str, note: str = "") -> PublishedBundle:
    """Publish an older bundle, by default the one before the newest, under a new version."""
    ledger = read_ledger(site)
    older = _find_older(ledger, version)
    bundle = Renamings(ledger.orders.logbook).bundle(Bundle.load(bundle_path(site, older.version)))
    try:
        latest = latest_state(site, open_history(site))
    except ServerError:
        latest = None
    again = NewBundle(bundle, older.reference, f"It is a copy of bundle {older.version}.", older)
    return _publish(site, again, latest, by, note)


def publish(site: Site, bundle: Bundle, *, by: str, note: str = "") -> PublishedBundle:
    """Publish a bundle that was trained at the desk. Its baseline becomes the approved reference."""
    history, manifest = open_history(site), bundle.manifest
    if manifest.structure not in ("", site.id, site.structure.name):
        raise InputError(f"The bundle is for the structure {manifest.structure!r}, not for {site.id}.")
    latest = latest_state(site, history)
    if latest:
        check_channels([*manifest.targets, *manifest.drivers], recent_channels(site, history, latest.time_s))
    return _publish(
        site, NewBundle(bundle, manifest.baseline, "It was trained with `spanpulse train`."), latest, by, note
    )


def renew_keys(
    site: Site,
    *,
    by: str,
    note: str = "",
    root_key: Path | None = None,
    new_online_key: bool = False,
    new_root_key: Path | None = None,
) -> None:
    """Sign a new root, with new keys if asked, and sign the release again. See ``Repository.renew_root``."""
    with editing(site) as ledger:
        new_online_key |= ledger.lost_root is not None  # The one that came back may have been given up
        prepare_repository(site).renew_root(
            root_key=root_key, new_online_key=new_online_key, new_root_key=new_root_key, lost=ledger.lost_root
        )
        ledger.lost_root = None
        replaced = [name for name, new in (("online", new_online_key), ("root", new_root_key)) if new]
        ledger.record(site, by, f"New {' and '.join(replaced)} key" if replaced else "Root renewed", note)


def _publish(site: Site, new: NewBundle, latest: LatestState | None, by: str, note: str) -> PublishedBundle:
    """A person's choice stands until the next training is due."""
    with editing(site) as ledger:
        published = ledger.add(site, new, latest)
        data_s = latest.time_s if latest else ledger.attempt.data_s if ledger.attempt else new.reference.end_s
        outcome = f"Bundle {published.version} was published. {new.reason}"
        ledger.record(site, by, outcome, note, data_s)
        ledger.attempt = LastTraining(
            data_s=data_s, proxies_s=data_s, request=ledger.request(site), outcome=outcome
        )
    return published


def _find_older(ledger: Ledger, version: int | None) -> PublishedBundle:
    """By default, a second rollback goes further back, and not to the bundle that the first one left."""
    older = ledger.bundles[:-1]
    if version is None and ledger.current and (original := ledger.current.copy_of):
        older = tuple(bundle for bundle in older if bundle.version < original)
    if not older:
        raise InputError("There is no older bundle to go back to.")
    found = next((bundle for bundle in reversed(older) if version in (None, bundle.version)), None)
    if found is None:
        versions = ", ".join(str(bundle.version) for bundle in older)
        raise InputError(f"There is no older bundle {version}; there are {versions}.")
    if not set(ledger.bundles[-1].rebaselines) <= set(found.rebaselines):
        raise InputError(f"Bundle {found.version} describes the structure before its last rebaseline.")
    return found
