"""A small simulated fleet. Readings and the gateways' health are made up, and the verdicts are the judge's.

No gateway runs. A thread stands in for them: it sends heartbeats, and takes orders to close incidents.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from spanpulse.bundle import Bundle
from spanpulse.channels import Channel, Quantity
from spanpulse.exchange.logbook import EntryKind
from spanpulse.exchange.messages import Heartbeat, JudgedObservation, Message, SensorReport, VerdictReport
from spanpulse.files import write_whole
from spanpulse.history import journal_history
from spanpulse.journal import FILE_NAME, Journal
from spanpulse.record import Record
from spanpulse.settings.site import Site, load_site
from spanpulse.simulator import CHILLON_MODES, START_S, Bridge, Climate, Damage, Gauge
from spanpulse.simulator.mishaps import stuck
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S, Period
from spanpulse.verdict import Judge
from spanpulse.writers import write_record
from spanpulse_cloud.publishing import read_ledger, sign_release
from spanpulse_cloud.service.decisions import publish
from spanpulse_models.training import train

_DAYS, _BASELINE_DAYS = 150, 90
_END_S = START_S + 280 * DAY_S  # October: the simulated months have no frost, whatever today's date
_ANSWER_S = 5.0
_BRIDGE = Bridge(
    modes=CHILLON_MODES[:4],
    climate=Climate(yearly=6.0),
    channels=4,
    rate_hz=20.0,
    missing=0.1,
    gauges=tuple(
        Gauge(Channel(name, Quantity.TILT, "°", place=place), 0.0, per_degree, wander=3e-4, scatter=4e-4)
        for name, place, per_degree in (("pier1", "West pier", 6e-4), ("pier2", "East pier", -4e-4))
    ),
)
_SITE_FILE = """\
[structure]
name = "{name}"
id = "{id}"

[analysis]
every = "1h"

[notifications]
silent_after = "4d"

[[channels]]
name = "f2"
label = "second bending mode"
place = "Main span"
"""


@dataclass(frozen=True)
class _ExampleStructure:
    id: str
    name: str
    damage: tuple[Damage, ...] = ()
    frozen: str = ""
    silent_s: float = 0.0


_EXAMPLES = (
    _ExampleStructure("healthy", "Mill Lane footbridge"),
    _ExampleStructure("damaged", "River viaduct", (Damage(_END_S - 20 * HOUR_S, drops={1: 0.04, 3: 0.02}),)),
    _ExampleStructure("faulty", "Station overpass", frozen="pier1"),
    _ExampleStructure(
        "drifting",
        "Harbour bridge",
        (Damage(_END_S - 55 * DAY_S, ramp_s=55 * DAY_S, shifts={"pier2": 0.04}),),
    ),
    _ExampleStructure("silent", "Forest road bridge", silent_s=5 * DAY_S),
)


@contextmanager
def demo_fleet() -> Iterator[list[Path]]:
    """Yield the site files, in a folder that is removed afterwards."""
    for name in [name for name in os.environ if name.startswith("SPANPULSE_INFLUX_")]:
        del os.environ[name]  # the demo's history is its own journals, whatever server the user works with
    shift_s = time.time() // HOUR_S * HOUR_S - _END_S
    healthy = _history(_BRIDGE, shift_s)
    baseline = Period(end_s=healthy.time_s[0] + _BASELINE_DAYS * DAY_S)
    bundle = train(healthy, baseline, model="linear").bundle
    with TemporaryDirectory(prefix="spanpulse-demo-") as folder:
        sites = [_simulate(example, Path(folder), bundle, shift_s) for example in _EXAMPLES]
        alive = [site for site, example in zip(sites, _EXAMPLES, strict=True) if not example.silent_s]
        stopping = threading.Event()
        gateways = threading.Thread(target=_answer, args=(alive, stopping))
        gateways.start()
        try:
            yield [site.path for site in sites]
        finally:
            stopping.set()
            gateways.join()


def _history(bridge: Bridge, shift_s: float) -> Table:
    table = bridge.history(_END_S - _DAYS * DAY_S, _DAYS)
    return replace(table, time_s=table.time_s + shift_s)


def _simulate(example: _ExampleStructure, folder: Path, bundle: Bundle, shift_s: float) -> Site:
    write_whole(folder / example.id / "site.toml", _SITE_FILE.format(id=example.id, name=example.name))
    site, bridge = load_site(folder / example.id), replace(_BRIDGE, damage=example.damage)
    end_s = _END_S + shift_s - example.silent_s
    table = _history(bridge, shift_s).during(Period(end_s=end_s))
    table = table.described(site.statements(table.measured()))
    if example.frozen:
        table = stuck(table, example.frozen, Period(end_s - 3 * DAY_S))
    publish(site, bundle, by="spanpulse console --demo")
    sign_release(site)
    judged = Judge(bundle, site.alarms).judge(table)
    verdicts = judged.verdicts()
    last = verdicts[-1]
    report = VerdictReport(last.time_s, last.bundle_version, last.not_judged, last.detectable, last.trends)
    beat = Heartbeat(
        end_s,
        software=version("spanpulse"),
        uptime_s=_DAYS * DAY_S,
        bundle_version=last.bundle_version,
        orders_serial=read_ledger(site).orders.serial,
        sensors={name: SensorReport() for name in ("deck", "piers", "air")},
        channels=table.channels,
        disk_free_mb=24_000.0,
        memory_mb=140.0,
        cpu_percent=3.0,
    )
    rows = map(JudgedObservation.of, table.observations(), verdicts)
    _commit(site, [*rows, *judged.incidents, *judged.notices, report, beat])
    for incident in (one for one in judged.incidents if example.damage and example.damage[0].drops):
        for time_s in (incident.onset_s - 3 * HOUR_S, incident.raised_s):
            _keep_raw(site, bridge.record(time_s - shift_s, 1200.0, steady=True), time_s)
    return site


def _keep_raw(site: Site, record: Record, time_s: float) -> None:
    name = time.strftime("structure-%Y%m%dT%H%M%SZ.npz", time.gmtime(time_s))
    dated = Record(record.samples, record.rate_hz, record.channels, record.units, time_s)
    write_record(dated, site.data_folder / "raw" / "kept" / name)


def _answer(sites: list[Site], stopping: threading.Event) -> None:
    while not stopping.wait(_ANSWER_S):
        for site in sites:
            history, orders = journal_history(site), read_ledger(site).orders
            beat = history.latest_heartbeat()
            if beat and (beat.orders_serial < orders.serial or beat.time_s < time.time() - beat.interval_s):
                closed = {entry.incident for entry in orders.logbook if entry.kind == EntryKind.CLOSED}
                ending = [one for one in history.incidents() if one.id in closed and one.closed_s is None]
                fresh = replace(beat, time_s=time.time(), orders_serial=orders.serial)
                _commit(site, [*(replace(one, closed_s=time.time()) for one in ending), fresh])


def _commit(site: Site, messages: Iterable[Message]) -> None:
    with closing(Journal(site.data_folder / FILE_NAME, writable=True)) as journal:
        journal.commit(messages)
