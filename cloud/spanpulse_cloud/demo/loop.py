"""The whole loop on a simulated bridge: a gateway process, and the service that trains and signs for it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from spanpulse.errors import InputError, SpanpulseError
from spanpulse.exchange.orders import root_file
from spanpulse.files import write_whole
from spanpulse.history import journal_history
from spanpulse.incidents import Incident
from spanpulse.settings.site import FILE_NAME, Site, load_site
from spanpulse.table import Table
from spanpulse.terminal import OnProgress, progress
from spanpulse.times import DAY_S, Period, parse_time
from spanpulse_cloud.service.passes import serve_site

DAMAGED_MODE, DROP = 2, 0.03
_START, _DAMAGE_DAY, _WINDOWS_A_DAY = "2024-01-01", 455, 2
_SITE_FILE = f"""\
# `spanpulse demo` replaces this file and the site's data each time that it runs.
format_version = 1

[structure]
name = "Simulated bridge"
id = "demo"

[analysis]
window = "10min"
every = "{24 // _WINDOWS_A_DAY}h"

[[sensors]]
name = "deck"
driver = "simulator"
start = "{_START}"
accelerometers = 6
rate_hz = 40
damage = [{{ day = {_DAMAGE_DAY}, mode = {DAMAGED_MODE}, drop = {DROP} }}]

[storage]
raw_ring_mb = 0
"""
# What the gateway does, up to which day, and whether the service trains afterwards.
_STAGES = (
    ("Recording a baseline through winter and spring", 150, True),
    ("Monitoring a summer that the model has never seen", 305, True),
    ("Monitoring through the next winter", _DAMAGE_DAY, False),
    (f"Monitoring after damage takes {100 * DROP:g} % off mode {DAMAGED_MODE}", _DAMAGE_DAY + 25, False),
)


@dataclass(frozen=True)
class Demonstration:
    """What the gateway's journal holds at the end, and when the damage truly began."""

    history: Table
    incidents: list[Incident]
    damage_s: float


def demonstrate(folder: Path, tell: Callable[[str], None]) -> Demonstration:
    for name in [name for name in os.environ if name.startswith("SPANPULSE_INFLUX_")]:
        del os.environ[name]  # the demo's history is its own journal, whatever server the user works with
    site, day = _fresh_site(folder), 0
    for number, (title, last_day, trains) in enumerate(_STAGES, 1):
        tell(f"{number}/{len(_STAGES)} {title}: days {day + 1} to {last_day}")
        with progress("Windows") as on_progress:
            _run_gateway(site, day, last_day, on_progress)
        if trains:
            outcome = serve_site(site)
            if outcome.failed:
                raise SpanpulseError(outcome.reason)
            tell(f"    Service: {outcome.reason}")
        day = last_day
    history = journal_history(site)
    return Demonstration(history.table(Period()), history.incidents(Period()), _time_s(_DAMAGE_DAY))


def _fresh_site(folder: Path) -> Site:
    path = folder / FILE_NAME
    if path.exists() and path.read_bytes().startswith(_SITE_FILE.partition("\n")[0].encode()):
        earlier = load_site(path)
        root_file(earlier).unlink(missing_ok=True)
        for part in ("data", "service"):
            shutil.rmtree(folder / part, ignore_errors=True)
    elif taken := [
        name for name in (FILE_NAME, "data", "service", "report.html") if (folder / name).exists()
    ]:
        raise InputError(f"{folder / taken[0]} is not the demo's own; choose another folder with -o.")
    write_whole(path, _SITE_FILE)
    return load_site(path)


def _run_gateway(site: Site, day: int, last_day: int, on_progress: OnProgress) -> None:
    windows = str((last_day - day) * _WINDOWS_A_DAY)
    command = [sys.executable, "-m", "spanpulse_edge", "run", str(site.path), "--windows", windows]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as gateway:
        while True:
            with suppress(subprocess.TimeoutExpired):
                messages = gateway.communicate(timeout=0.5)[1]
                break
            if latest := journal_history(site).latest_state():
                on_progress(latest.time_s - _time_s(day), (last_day - day) * DAY_S)
    if gateway.returncode:
        raise SpanpulseError(f"The gateway stopped: {messages}")


def _time_s(day: int) -> float:
    return parse_time(_START) + day * DAY_S
