"""Where a gateway and the server do not agree yet, in sentences for ``status``."""

from __future__ import annotations

from spanpulse.exchange.logbook import EntryKind
from spanpulse.exchange.messages import Heartbeat
from spanpulse.exchange.orders import ORDERS_FORMAT
from spanpulse.history import LatestState
from spanpulse.settings.remote import travelling_sections
from spanpulse.settings.site import Site
from spanpulse_cloud.publishing import Ledger


def differences(
    site: Site, ledger: Ledger, heartbeat: Heartbeat | None, latest: LatestState | None
) -> list[str]:
    """Empty if the gateway has all orders, the current bundle and the site file's settings in force."""
    if heartbeat and heartbeat.update_problem and heartbeat.orders_format < ORDERS_FORMAT:
        return [
            f"The gateway's Spanpulse ({heartbeat.software}) is older than this server's, and cannot read "
            "its decisions or models. It goes on monitoring with what it has; upgrade it."
        ]
    if ledger.lost_root:
        return [
            "The gateway trusts keys that this server has lost, and may refuse its updates. Run "
            "`spanpulse keys` again as it was run after the backup, with the same files; the gateway's root "
            f"key has the id {ledger.lost_root.root_key[:16]}."
        ]
    return [*_orders(site, ledger, heartbeat), *_bundle(ledger, latest), *_history(ledger)]


def _orders(site: Site, ledger: Ledger, heartbeat: Heartbeat | None) -> list[str]:
    if heartbeat is None:
        return []
    if unsent := _unsent_sections(site, ledger):
        return [f"The change to {unsent} has not been sent to the gateway yet; `spanpulse serve` does that."]
    if any(
        not entry.has_reached(heartbeat) for entry in ledger.orders.logbook if entry.kind == EntryKind.CLOSED
    ):
        return ["An incident was closed here, and the gateway has not heard of it yet."]
    if heartbeat.orders_serial < ledger.orders.serial:
        return ["The latest decision or settings have not reached the gateway yet."]
    found = [heartbeat.settings_problem] if heartbeat.settings_problem else []
    if heartbeat.settings_differences:
        found.append(
            f"The gateway's settings differ from this server's: {'; '.join(heartbeat.settings_differences)}."
        )
    return found


def _unsent_sections(site: Site, ledger: Ledger) -> str:
    ordered, names = ledger.orders.settings, []
    if ordered and site.sensors:
        sections = travelling_sections(site)
        names = [name for name, one in ordered.sections.items() if one.value != sections.get(name, one.value)]
    if ledger.orders.alarms not in (None, site.alarms):
        names.append("alarms")
    return ", ".join(f"[{name}]" for name in names)


def _bundle(ledger: Ledger, latest: LatestState | None) -> list[str]:
    found = []
    if ledger.is_behind:
        found.append(
            f"This server has lost bundle {ledger.lost_version}, which the gateway has had. "
            "The next training makes a new one."
        )
    elif ledger.current and latest and latest.bundle_version != ledger.current.version:
        found.append(
            f"Bundle {ledger.current.version} has been published, but the gateway is not using it yet."
        )
    if channels := dict.fromkeys(name for order in ledger.unlearned for name in order.channels):
        found.append(f"Not judged until the new baseline is learnt: {', '.join(channels)}.")
    return found


def _history(ledger: Ledger) -> list[str]:
    refill = ledger.receipt and ledger.receipt.refill
    if refill and not refill.done:
        return [
            f"The server lacks {refill.missing:,} observations, and has asked the gateway for them again."
        ]
    return []
