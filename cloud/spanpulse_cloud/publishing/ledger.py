"""The service's record of a structure: what was published and ordered, by whom, and why.

The repository follows from the ledger, so a crash between the two is mended by the next pass.
"""

from __future__ import annotations

import hashlib
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from pydantic import ConfigDict, model_validator

from spanpulse.files import write_whole
from spanpulse.logbook import SENSOR_KINDS, Entry, EntryKind
from spanpulse.orders import BUNDLE_TARGET, ORDERS_TARGET, Document, Orders, Rebaseline, service_folder
from spanpulse.settings.section import Section
from spanpulse.settings.site import Site
from spanpulse.times import Period
from spanpulse_cloud.fleet.clock import is_simulated
from spanpulse_cloud.publishing.repository import next_serial, prepare_repository

if TYPE_CHECKING:
    from spanpulse.bundle import Bundle
    from spanpulse.history import LatestState

SERVICE = "spanpulse serve"


class Published(Section):
    """A bundle. ``reference`` is the approved stretch of history that its level is held to.

    ``rebaselines`` are the ids of those that it has learned, and ``settings_hash`` is of the settings then.
    """

    version: int
    baseline: Period
    reference: Period
    rebaselines: tuple[str, ...] = ()
    settings_hash: str
    reason: str
    copy_of: int | None = None


class Attempt(Section):
    """The last search for a better model, and when proxies were last sought, by the observations' times.

    ``request`` is what ``Ledger.request`` gave then.
    """

    data_s: float
    proxies_s: float
    request: str
    outcome: str
    waiting: bool = False
    failed: bool = False


class Ledger(Document):
    """People's entries are in the orders' logbook, and the rest in ``service_log``."""

    model_config = ConfigDict(frozen=False)

    format_version: int = 2
    orders: Orders
    bundles: tuple[Published, ...] = ()
    attempt: Attempt | None = None
    service_log: tuple[Entry, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, fields: Any) -> Any:
        return _from_format_1(fields) if fields.get("format_version") == 1 else fields

    @property
    def log(self) -> list[Entry]:
        """Every entry, in the order of writing."""
        return sorted((*self.orders.logbook, *self.service_log), key=lambda entry: entry.time_s)

    @property
    def logbook(self) -> list[Entry]:
        """What happened to the structure and its sensors, in the order in which it happened."""
        entries = (entry for entry in self.orders.logbook if entry.incident is None)
        return sorted(entries, key=lambda entry: entry.happened_s)

    @property
    def current(self) -> Published | None:
        return self.bundles[-1] if self.bundles else None

    @property
    def unlearned(self) -> list[Rebaseline]:
        """The rebaselines that came after the current bundle."""
        learned = self.current.rebaselines if self.current else ()
        return [order for order in self.orders.rebaselines if order.id not in learned]

    def request(self, site: Site) -> str:
        """Changes whenever a person asks for a different model."""
        end_s = self.current.baseline.end_s if self.current else math.inf
        sensor_entries = [entry for entry in self.orders.logbook if entry.kind in SENSOR_KINDS]
        return f"{self.settings_hash(site, end_s)} {len(self.orders.rebaselines) + len(sensor_entries)}"

    def settings_hash(self, site: Site, baseline_end_s: float) -> str:
        """A hash of the settings that shape a bundle. Works that begin after its baseline do not."""
        works = [one for one in self.orders.amend(site.alarms).excluded if one.start_s <= baseline_end_s]
        settings = site.training.model, site.training.targets, site.training.drivers, works
        return hashlib.sha256(repr(settings).encode()).hexdigest()[:16]

    def record(
        self, site: Site, by: str, action: str, note: str = "", data_s: float | None = None, **details: Any
    ) -> Entry:
        """Add an entry, with the further fields in ``details``. Any but the service's kind is an order."""
        data_s = data_s if is_simulated(site) else None
        entry = Entry(time_s=time.time(), data_s=data_s, by=by, action=action, note=note, **details)
        if entry.kind == EntryKind.SERVICE:
            self.service_log = (*self.service_log, entry)
            return entry
        entry = entry.model_copy(update={"serial": next_serial(self.orders.serial)})
        self.order(logbook=(*self.orders.logbook, entry))
        return entry

    def add(
        self,
        site: Site,
        bundle: Bundle,
        reference: Period,
        reason: str,
        latest: LatestState | None,
        copy_of: int | None = None,
    ) -> Published:
        """Its version is above the gateway's too, of which a ledger restored from a backup may not know."""
        in_use = latest.bundle_version if latest else None
        version = max(self.current.version if self.current else 0, in_use or 0) + 1
        baseline = bundle.manifest.baseline
        bundle.revised(structure=site.id, version=version).save(bundle_path(site, version))
        published = Published(
            version=version,
            baseline=baseline,
            reference=reference,
            rebaselines=tuple(order.id for order in self.orders.rebaselines if order.time_s < baseline.end_s),
            settings_hash=self.settings_hash(site, baseline.end_s),
            reason=reason,
            copy_of=copy_of,
        )
        self.bundles = (*self.bundles, published)
        return published

    def order(self, **changes: object) -> None:
        self.orders = self.orders.model_copy(update={**changes, "serial": next_serial(self.orders.serial)})

    def about(self, incident: str) -> list[Entry]:
        return [entry for entry in self.orders.logbook if entry.incident == incident]

    def acknowledgements(self, incident: str) -> list[Entry]:
        """Closing an incident acknowledges it too. A note does not."""
        return [entry for entry in self.about(incident) if entry.kind != EntryKind.NOTE]


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Its one log is split, with ids that are the same at each reading. Two fields had other names."""
    logbook, service_log = [], []
    for number, entry in enumerate(fields.pop("log")):
        entry["id"] = f"format-1-{number}"
        if entry["incident"]:
            kind = EntryKind.ACKNOWLEDGED if entry["action"] == "Acknowledged" else EntryKind.CLOSED
            logbook.append(entry | {"kind": kind})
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


def read_ledger(site: Site) -> Ledger:
    path = _ledger_path(site)
    return (
        Ledger.parse(path.read_bytes(), path) if path.exists() else Ledger(orders=Orders(structure=site.id))
    )


@contextmanager
def editing(site: Site) -> Iterator[Ledger]:
    """Yield the ledger to one writer at a time; then save it, and sign what the gateway should have."""
    with FileLock(service_folder(site) / "ledger.lock"):
        ledger = read_ledger(site)
        before = ledger.model_copy()
        yield ledger
        if ledger != before:
            write_whole(_ledger_path(site), ledger.to_bytes())
        files = {ORDERS_TARGET: ledger.orders.to_bytes()}
        if ledger.current:
            files[BUNDLE_TARGET] = bundle_path(site, ledger.current.version).read_bytes()
        prepare_repository(site).publish(files)


def sign_release(site: Site) -> None:
    """Send changed limits and excluded periods, and renew signatures that are getting old.

    Nothing else orders ``[alarms]``: by the end of a training, its copy of the site file may be old.
    """
    with editing(site) as ledger:
        if ledger.orders.alarms != site.alarms:
            if ledger.orders.alarms is not None:
                settings = site.alarms.model_dump_json(exclude_defaults=True)
                ledger.record(site, SERVICE, "Alarm settings changed", settings)
            ledger.order(alarms=site.alarms)


def bundle_path(site: Site, version: int) -> Path:
    return service_folder(site) / "bundles" / f"{version}.zip"


def _ledger_path(site: Site) -> Path:
    return service_folder(site) / "ledger.json"
