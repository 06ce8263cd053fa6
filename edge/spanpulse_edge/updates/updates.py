"""The gateway's side of signed updates."""

from __future__ import annotations

import gzip
import logging
import time
from functools import partial
from pathlib import Path

from filelock import FileLock
from tuf.api.exceptions import DownloadHTTPError, ExpiredMetadataError, RepositoryError
from tuf.api.metadata import Metadata, Root, TargetFile, Targets
from tuf.ngclient import FetcherInterface, Updater, UpdaterConfig

from spanpulse.bundle import Bundle
from spanpulse.errors import InputError
from spanpulse.exchange.messages import TrustedRoot
from spanpulse.exchange.orders import BUNDLE_TARGET, ORDERS_TARGET, Orders, root_file
from spanpulse.exchange.receipts import HANDOVER_TARGET, RECEIPT_TARGET, Handover, Receipt
from spanpulse.files import replacing
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.settings.site import Site
from spanpulse.times import HOUR_S
from spanpulse_edge.updates.checks import check_bundle, check_orders
from spanpulse_edge.updates.release import Release
from spanpulse_edge.updates.sources import FolderSource, usual_source
from spanpulse_edge.updates.store import Installed, UpdateStore

log = logging.getLogger(__name__)
logging.getLogger("tuf").setLevel(logging.WARNING)  # after a change of key it notes each old signature

MAX_TARGET_BYTES = 256 << 20


class Updates:
    """No method raises: after any failure the gateway goes on with what it has, and ``problem`` says why.

    ``receipt`` is the server's latest; None until a poll has got through. The ``handover`` that belongs to it
    is fetched only while ``wants_handover`` is set.
    """

    def __init__(self, site: Site) -> None:
        self._site = site
        self._folder = site.data_folder / "updates"
        self._store = UpdateStore(self._folder, site.id)
        self._active: tuple[Installed, Release] | None = None
        self._first_seen: Installed | None = None
        self._failed: dict[str, str] = {}
        self._last_checked: tuple[bytes, Installed, float] | None = None
        self._refusal = ""
        self.receipt: Receipt | None = None
        self.handover: Handover | None = None
        self.wants_handover = False

    @property
    def installed(self) -> Installed:
        return self._store.installed()

    @property
    def root(self) -> TrustedRoot | None:
        """None before the first update."""
        try:
            root = Metadata[Root].from_bytes((self._folder / "metadata/root.json").read_bytes()).signed
        except (OSError, RepositoryError):
            return None
        return TrustedRoot(root.version, root.roles[Root.type].keyids[0], root.roles[Targets.type].keyids[0])

    @property
    def problem(self) -> str:
        """Why the newest update is not in use; empty if it is."""
        failed = {**self._store.installed().failed, **self._failed}
        return self._refusal or next(reversed(failed.values()), "")

    def active(self) -> Release:
        """What is installed: the same object for as long as that does not change."""
        installed, cached = self._store.installed(), self._active
        if cached is None or cached[0] != installed:
            alarms = installed.orders.amend(self._alarms(installed))
            release = Release(self._load(installed), installed.orders, alarms)
            self._active = cached = installed, release
        return cached[1]

    def poll(self, folder: Path | None = None) -> bool:
        """Install what the server, or else a repository's ``folder``, offers. True if anything changed."""
        before = self._store.installed()
        try:
            self._update(FolderSource(folder) if folder else usual_source(self._site))
            self._refusal = ""
        except Exception as error:
            refusal = _explain(error)
            if refusal != self._refusal:
                log.warning("%s", refusal)
            self._refusal = refusal
        return self._store.installed() != before

    def revert(self, reason: str) -> Release:
        """Give up the active bundle for good, and go back to the one before it, or to none."""
        bundle = self.active().bundle
        usable = self._usable(self._store.installed())
        if bundle and usable:
            self._failed[usable[0]] = f"Bundle {bundle.manifest.version} failed in use: {reason}"
            log.error("%s", self._failed[usable[0]])
            self._active = None
            try:
                self._store.change(self._without_failed)
            except OSError as error:
                log.error("The return to the previous bundle could not be saved: %s", error)
        return self.active()

    def _alarms(self, installed: Installed) -> AlarmSettings:
        """The site file's if it was edited after the order. One that comes while this runs is the later."""
        self._first_seen = first = self._first_seen or installed
        as_at_first = (installed.orders.alarms, installed.site_alarms) == (
            first.orders.alarms,
            first.site_alarms,
        )
        edited = as_at_first and installed.site_alarms != self._site.alarms
        return self._site.alarms if edited else installed.orders.alarms or self._site.alarms

    def _usable(self, installed: Installed) -> tuple[str, ...]:
        return tuple(digest for digest in installed.bundles if digest not in self._failed)

    def _without_failed(self, installed: Installed) -> Installed:
        failed = installed.failed | self._failed
        return installed.model_copy(update={"bundles": self._usable(installed), "failed": failed})

    def _load(self, installed: Installed) -> Bundle | None:
        for digest in self._usable(installed):
            try:
                bundle = Bundle.from_bytes(self._store.bundle_bytes(digest))
                bundle.verify()
                return bundle
            except Exception as error:
                self._failed[digest] = f"An installed bundle cannot be used: {error}"
                log.error("%s", self._failed[digest])
        return None

    def _update(self, source: FetcherInterface) -> None:
        try:
            timestamp = source.download_bytes("metadata/timestamp.json", UpdaterConfig.timestamp_max_length)
        except DownloadHTTPError as error:
            if error.status_code == 404:  # nothing has been published, or the server is a bare InfluxDB
                self.receipt = self.receipt or Receipt()
                return
            raise
        lacks_handover = self.wants_handover and self.handover is None
        if not lacks_handover and self._last_checked == (timestamp, self._store.installed(), _hour()):
            return
        with FileLock(self._folder / "fetch.lock"):
            self._install(self._updater(source))
        self._last_checked = timestamp, self._store.installed(), _hour()

    def _updater(self, source: FetcherInterface) -> Updater:
        if not (root := root_file(self._site)).is_file():
            raise InputError(f"{root} is missing. It is needed to check signatures; copy it from the server.")
        cache = self._folder / "metadata"
        cache.mkdir(exist_ok=True)
        return Updater(str(cache), "metadata", None, "targets", source, bootstrap=root.read_bytes())

    def _install(self, updater: Updater) -> None:
        """The orders take effect even if the bundle is refused, and both together if it is not."""
        listed, offered = updater.get_targetinfo(ORDERS_TARGET), updater.get_targetinfo(BUNDLE_TARGET)
        if listed is None:
            raise InputError("It is incomplete: the list of orders is missing.")
        orders = Orders.parse(_download(updater, listed, self._folder / ORDERS_TARGET), "The orders")
        check_orders(orders, self._site, self._store.installed().orders)
        accepted = None
        try:
            accepted = self._accept(updater, offered) if offered else None
        finally:
            self._store.change(partial(self._switched, orders, accepted))
            if accepted:
                self._failed.clear()
            self._store.tidy(offered.hashes["sha256"] if offered else None)
            self._fetch_receipt(updater)

    def _fetch_receipt(self, updater: Updater) -> None:
        """After the bundle and orders are installed, since a new card starts to judge once it has this."""
        receipt, handover = Receipt(), Handover()
        if target := updater.get_targetinfo(RECEIPT_TARGET):
            receipt = Receipt.parse(_download(updater, target, self._folder / RECEIPT_TARGET), "The receipt")
        if self.wants_handover and (target := updater.get_targetinfo(HANDOVER_TARGET)):
            content = gzip.decompress(_download(updater, target, self._folder / HANDOVER_TARGET))
            handover = Handover.parse(content, "The handover")
        self.handover, self.receipt = handover if self.wants_handover else None, receipt

    def _accept(self, updater: Updater, offered: TargetFile) -> tuple[str, int] | None:
        """The hash and version of the bundle on offer, if it is new here and passes every check."""
        digest, installed = offered.hashes["sha256"], self._store.installed()
        if digest in installed.failed:
            return None
        path = self._store.bundle_path(digest)
        intact = updater.find_cached_target(offered, str(path))
        content = _download(updater, offered, path)
        if digest in installed.bundles[:1]:
            if not intact:
                self._failed.pop(digest, None)
                self._active = None
            return None
        bundle = Bundle.from_bytes(content)
        check_bundle(bundle, self._site, installed.highest_version, self.active().bundle)
        log.info("Installing bundle %d.", bundle.manifest.version)
        return digest, bundle.manifest.version

    def _switched(self, orders: Orders, bundle: tuple[str, int] | None, installed: Installed) -> Installed:
        """Of the site file's alarms and the ordered ones, whichever changed last are in force."""
        forgotten = installed.orders.without(orders)
        changes: dict[str, object] = {"orders": orders.including(forgotten), "forgotten": forgotten}
        if orders.alarms != installed.orders.alarms:
            changes["site_alarms"] = self._site.alarms
        if bundle:
            (digest, version), in_use = bundle, self._usable(installed)[:1]
            changes |= {"bundles": (digest, *in_use), "highest_version": version, "failed": {}}
        return installed.model_copy(update=changes)


def _download(updater: Updater, target: TargetFile, path: Path) -> bytes:
    if target.length > MAX_TARGET_BYTES:
        raise InputError(f"{target.path} is larger than {MAX_TARGET_BYTES >> 20} MB.")
    if not updater.find_cached_target(target, str(path)):
        with replacing(path) as temporary:
            updater.download_target(target, str(temporary))
    return path.read_bytes()


def _hour() -> float:
    """An unchanged repository is checked in full only once an hour, to spare the SD card."""
    return time.monotonic() // HOUR_S


def _explain(error: Exception) -> str:
    hint = "; check this gateway's clock, and that `spanpulse serve` runs"
    return f"Update not installed: {error}{hint if isinstance(error, ExpiredMetadataError) else ''}"
