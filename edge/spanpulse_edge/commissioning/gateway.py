"""Checks of the gateway itself: its clock, its disk and its server."""

import os
import shutil
import tempfile

from spanpulse.errors import SpanpulseError
from spanpulse.history import journal_history
from spanpulse.settings.site import Site
from spanpulse.times import readable
from spanpulse_edge.commissioning.results import CheckResult, Subject
from spanpulse_edge.sensors.clock import Clock
from spanpulse_edge.upload import server_problem

GATEWAY = Subject("gateway")
_SET_THE_CLOCK = (
    "Run `sudo timedatectl set-ntp true`. With no network, fit a battery-backed clock, and set it."
)


def check_clock(site: Site, clock: Clock, *, dates_windows: bool) -> CheckResult:
    now = readable(clock.date_s())
    if clock.synchronised():
        return GATEWAY.ok("clock", f"{now}, synchronised")
    try:
        history = journal_history(site).times() if dates_windows else None
    except SpanpulseError:
        history = None
    if history and history.end_s > clock.date_s():
        found = f"{now}, which is before the last observation, of {readable(history.end_s)}"
        return GATEWAY.failed("clock", found, _SET_THE_CLOCK)
    return GATEWAY.warning("clock", f"{now}, not synchronised", _SET_THE_CLOCK)


def check_disk(site: Site) -> CheckResult:
    folder = next(each for each in (site.data_folder, *site.data_folder.parents) if os.access(each, os.F_OK))
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(bytes(4096))
            os.fsync(file.fileno())
    except OSError as error:
        advice = "Run this as the agent's user, who must own that folder. Replace a card that is read-only."
        return GATEWAY.failed("disk", f"cannot write in {folder}: {error.strerror}", advice)
    free_mb, storage = shutil.disk_usage(folder).free / 1e6, site.storage
    found = f"{free_mb:,.0f} MB free"
    if free_mb < storage.reserve_mb:
        advice = f"Free at least {storage.reserve_mb:,.0f} MB, or set another 'folder' in [storage]."
        return GATEWAY.failed("disk", found, advice)
    if free_mb < storage.reserve_mb + storage.raw_ring_mb:
        return GATEWAY.warning("disk", found, "Fit a larger card, or lower 'raw_ring_mb' in [storage].")
    return GATEWAY.ok("disk", found)


def check_server(site: Site) -> CheckResult:
    if site.server is None:
        return GATEWAY.ok("server", "none is set, so results are kept on this gateway only")
    if problem := server_problem(site):
        advice = "Check the network, and the url, password and certificate in [server]."
        return GATEWAY.failed("server", problem, advice)
    return GATEWAY.ok("server", "it accepts this gateway's results")
