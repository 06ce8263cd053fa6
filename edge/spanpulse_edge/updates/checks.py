"""What a gateway checks once the signatures hold: that an update is meant for it, is new, and works here."""

from spanpulse.bundle import Bundle
from spanpulse.errors import InputError
from spanpulse.exchange.orders import Orders, may_have
from spanpulse.history import journal_history
from spanpulse.settings.site import Site


def check_orders(orders: Orders, site: Site, installed: Orders) -> None:
    if orders.structure != site.id:
        raise InputError(f"It is for the structure {orders.structure}, and this is {site.id}.")
    if orders.serial < installed.serial:
        raise InputError("Its orders (closed incidents and settings) are older than those installed.")


def check_bundle(bundle: Bundle, site: Site, highest_version: int, active: Bundle | None) -> None:
    manifest = bundle.manifest
    if manifest.structure != site.id:
        raise InputError(f"Its bundle is for the structure {manifest.structure!r}, and this is {site.id}.")
    if manifest.version <= highest_version:
        raise InputError(
            f"Bundle {manifest.version} is no newer than bundle {highest_version}, installed earlier."
        )
    lacking = _lacking(_channels(bundle) - _channels(active), site)
    # On a new card, a sensor may be dead or unknown as yet. A bundle that fits in part is better than none.
    if lacking and (active or set(manifest.targets).issubset(lacking)):
        raise InputError(
            f"Bundle {manifest.version} needs {', '.join(lacking)}, which this gateway does not measure."
        )
    bundle.verify()


def _channels(bundle: Bundle | None) -> set[str]:
    if bundle is None:
        return set()
    manifest = bundle.manifest
    return {*manifest.targets, *manifest.drivers}.union(*manifest.proxies.values())


def _lacking(channels: set[str], site: Site) -> list[str]:
    """Going by the journal or, while that is empty, by the names that the sensors and modes can have."""
    channels = channels - {mode.name for mode in site.modes}
    if observed := journal_history(site).recent_columns():
        return sorted(channels - observed)
    return sorted(name for name in channels if not may_have(site, name))
