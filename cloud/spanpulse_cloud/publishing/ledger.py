"""The service's record of a structure: what was published and ordered, by whom, and why.

The repository follows from the ledger, so a crash between the two is mended by the next pass.
"""

from __future__ import annotations

import hashlib
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from pydantic import ConfigDict, model_validator

from spanpulse.exchange.logbook import Entry, EntryKind, retired
from spanpulse.exchange.messages import TrustedRoot
from spanpulse.exchange.orders import (
    BUNDLE_TARGET,
    ORDERS_TARGET,
    Document,
    Orders,
    Rebaseline,
    service_folder,
)
from spanpulse.exchange.receipts import HANDOVER_TARGET, RECEIPT_TARGET, Receipt
from spanpulse.files import write_whole
from spanpulse.settings.remote import OrderedSection, OrderedSettings, travelling_sections
from spanpulse.settings.section import Section
from spanpulse.settings.site import Site
from spanpulse.times import Period
from spanpulse_cloud.publishing.migration import from_format_1
from spanpulse_cloud.publishing.repository import next_serial, prepare_repository

if TYPE_CHECKING:
    from spanpulse.bundle import Bundle
    from spanpulse.history import LatestState

SERVICE = "spanpulse serve"


class PublishedBundle(Section):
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


@dataclass(frozen=True)
class NewBundle:
    """A bundle that is about to be published. A copy of an ``original`` has learned no more than that had."""

    bundle: Bundle
    reference: Period
    reason: str
    original: PublishedBundle | None = None


class LastTraining(Section):
    """The last search for a better model, and when proxies were last sought, by the observations' times.

    ``request`` is what ``Ledger.request`` gave then. ``new_channels`` have been tried already.
    """

    data_s: float
    proxies_s: float
    request: str
    outcome: str
    waiting: bool = False
    failed: bool = False
    new_channels: tuple[str, ...] = ()


class Ledger(Document):
    """People's entries are in the orders' logbook, and the rest in ``service_log``.

    After a restore, nothing is learned until the gateway has answered the orders of ``awaited_serial``, and
    ``lost_version`` is the highest bundle that the gateway has had and this ledger has not.
    ``lost_root`` is the gateway's signing root, while only a person with its key can go beyond it.
    ``lost_rows`` counts the observations that neither side has any more. ``handover_basis`` changes
    whenever the handover must be made anew.
    """

    model_config = ConfigDict(frozen=False)

    format_version: int = 2
    orders: Orders
    bundles: tuple[PublishedBundle, ...] = ()
    attempt: LastTraining | None = None
    service_log: tuple[Entry, ...] = ()
    receipt: Receipt | None = None
    handover_basis: str = ""
    awaited_serial: int = 0
    lost_version: int = 0
    lost_root: TrustedRoot | None = None
    lost_rows: int = 0

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, fields: Any) -> Any:
        return from_format_1(fields) if fields.get("format_version") == 1 else fields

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
    def current(self) -> PublishedBundle | None:
        return self.bundles[-1] if self.bundles else None

    @property
    def is_behind(self) -> bool:
        """Whether the gateway refuses the current bundle, having had one of this number or a higher."""
        return self.current is not None and self.current.version <= self.lost_version

    @property
    def unlearned(self) -> list[Rebaseline]:
        """The rebaselines that came after the current bundle."""
        learned = self.current.rebaselines if self.current else ()
        return [order for order in self.orders.rebaselines if order.id not in learned]

    @property
    def retired_channels(self) -> set[str]:
        """The names not to be modelled. One that the service retired for its silence may come back."""
        entries = self.orders.logbook
        return retired(one for one in entries if (one.kind, one.by) != (EntryKind.RETIRED, SERVICE))

    def request(self, site: Site) -> str:
        """Changes whenever a person asks for a different model, or a restore calls for one."""
        end_s = self.current.baseline.end_s if self.current else math.inf
        return f"{self.settings_hash(site, end_s)} {len(self.orders.rebaselines) + self.lost_version}"

    def settings_hash(self, site: Site, baseline_end_s: float) -> str:
        """A hash of the settings and entries that shape a bundle. Works after its baseline do not."""
        works = [one for one in self.orders.amend(site.alarms).excluded if one.start_s <= baseline_end_s]
        names = (one.id for one in self.orders.logbook if one.kind in (EntryKind.RENAMED, EntryKind.RETIRED))
        roles = ((one.name, one.quantity, one.unit, one.role) for one in site.channels)
        settings = site.training.model, site.training.targets, site.training.drivers, works, *names, *roles
        return hashlib.sha256(repr(settings).encode()).hexdigest()[:16]

    def record(
        self, site: Site, by: str, action: str, note: str = "", data_s: float | None = None, **details: Any
    ) -> Entry:
        """Add an entry, with the further fields in ``details``. Any but the service's kind is an order."""
        data_s = data_s if site.is_simulated else None
        entry = Entry(time_s=time.time(), data_s=data_s, by=by, action=action, note=note, **details)
        if entry.kind == EntryKind.SERVICE:
            self.service_log = (*self.service_log, entry)
            return entry
        entry = entry.model_copy(update={"serial": next_serial(self.orders.serial)})
        self.order(logbook=(*self.orders.logbook, entry))
        return entry

    def add(self, site: Site, new: NewBundle, latest: LatestState | None) -> PublishedBundle:
        """Its version is above the gateway's too, of which a ledger restored from a backup may not know."""
        in_use = latest.bundle_version if latest else None
        version = max(self.current.version if self.current else 0, in_use or 0, self.lost_version) + 1
        baseline, original = new.bundle.manifest.baseline, new.original
        new.bundle.revised(structure=site.id, version=version).save(bundle_path(site, version))
        learned = tuple(order.id for order in self.orders.rebaselines if order.time_s < baseline.end_s)
        published = PublishedBundle(
            version=version,
            baseline=baseline,
            reference=new.reference,
            rebaselines=original.rebaselines if original else learned,
            settings_hash=self.settings_hash(site, baseline.end_s),
            reason=new.reason,
            copy_of=(original.copy_of or original.version) if original else None,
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


def read_ledger(site: Site) -> Ledger:
    path = _ledger_path(site)
    return (
        Ledger.parse(path.read_bytes(), path) if path.exists() else Ledger(orders=Orders(structure=site.id))
    )


@contextmanager
def editing(site: Site, *, signing: bool = True) -> Iterator[Ledger]:
    """Yield the ledger to one writer at a time; then save it, and sign what the gateway should have."""
    with FileLock(service_folder(site) / "ledger.lock"):
        ledger = read_ledger(site)
        before = ledger.model_copy()
        yield ledger
        if ledger != before:
            write_whole(_ledger_path(site), ledger.to_bytes())
        if signing:
            prepare_repository(site).publish(_release_files(site, ledger))


def _release_files(site: Site, ledger: Ledger) -> dict[str, bytes]:
    files = {ORDERS_TARGET: ledger.orders.to_bytes()}
    if ledger.current:
        files[BUNDLE_TARGET] = bundle_path(site, ledger.current.version).read_bytes()
    if ledger.receipt:
        files[RECEIPT_TARGET] = ledger.receipt.to_bytes()
    if handover_path(site).exists():
        files[HANDOVER_TARGET] = handover_path(site).read_bytes()
    return files


def sign_release(site: Site) -> None:
    """Send changed settings, and renew signatures that are getting old.

    Nothing else orders settings unasked: by the end of a training, its copy of the site file may be old.
    """
    with editing(site) as ledger:
        order_settings(site, ledger, SERVICE)
        if ledger.orders.alarms != site.alarms:
            if ledger.orders.alarms is not None:
                settings = site.alarms.model_dump_json(exclude_defaults=True)
                ledger.record(site, SERVICE, "Alarm settings changed", settings)
            ledger.order(alarms=site.alarms)


def note_provisioned(site: Site) -> None:
    """Note the settings that a gateway is set up with, so that any later change of them is ordered."""
    if read_ledger(site).orders.settings is None:
        with editing(site, signing=False) as ledger:
            order_settings(site, ledger, SERVICE)


def order_settings(site: Site, ledger: Ledger, by: str, note: str = "", *, everything: bool = False) -> None:
    """Order the sections that have changed since they were last seen, or else ``everything``.

    What is seen for the first time is not ordered, for an installer may have corrected it on the gateway.
    A file without sensors is not the gateway's, and orders nothing.
    """
    if not site.sensors:
        return
    before = ledger.orders.settings.sections if ledger.orders.settings else {}
    serial, sections = next_serial(ledger.orders.serial), {}
    for name, value in travelling_sections(site).items():
        seen = before.get(name, OrderedSection(value=value))
        sections[name] = (
            OrderedSection(value=value, serial=serial) if everything or seen.value != value else seen
        )
    settings = OrderedSettings(
        sections=sections, folder=str(site.path.parent), data_folder=str(site.data_folder)
    )
    if settings != ledger.orders.settings:
        ledger.order(settings=settings)
    if changed := [name for name, section in sections.items() if section.serial == serial]:
        ledger.record(site, by, f"Settings sent to the gateway: {', '.join(changed)}", note)


def handover_path(site: Site) -> Path:
    return service_folder(site) / HANDOVER_TARGET


def bundle_path(site: Site, version: int) -> Path:
    return service_folder(site) / "bundles" / f"{version}.zip"


def _ledger_path(site: Site) -> Path:
    return service_folder(site) / "ledger.json"
