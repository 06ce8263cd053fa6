"""What the agent costs: real records, 1,000 windows of 12 channels at 100 Hz, and a year of backlog.

    python benchmarks/gateway_load.py [real | WINDOWS]

It needs Linux, influxd and strace, and the public records in SPANPULSE_DATA.
"""

import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from spanpulse.exchange.messages import JudgedObservation
from spanpulse.history import journal_history, open_history
from spanpulse.incidents import State
from spanpulse.journal import FILE_NAME, Journal
from spanpulse.settings.site import load_site
from spanpulse.simulator import START_S, Bridge
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period, iso
from spanpulse_cloud.service.decisions import publish
from spanpulse_edge.agent import agent, judging, observer, pipeline
from spanpulse_models.training import train
from support.commands import command_line
from support.gateway import fill_journal, observations, publish_simulated_bundle, server_section, write_site
from support.influx import running_influx
from support.server import provisioned_server

TWELVE = {"name": "sim", "driver": "simulator", "accelerometers": 12, "rate_hz": 100}
CHIP_AGENT = Path(__file__).parents[1] / "tests" / "support" / "chip_agent.py"
VIBRATION = Path(os.environ.get("SPANPULSE_DATA", Path(__file__).parents[2] / "shared/data")) / "vibration"
TIMBER_HZ = [1.882, 2.422, 2.687]
# The file, what it does not say itself, the window in seconds, and the modes that are judged.
RECORDS = {
    "Timber building": ("Palisaden_dataset.npy", {"rate_hz": 100}, 600, TIMBER_HZ),
    "Steel frame": ("measurement_1.npy", {"rate_hz": 256}, 60, [1.229, 1.436, 2.1, 4.017, 4.769, 6.683]),
    "Turbine tower": ("good_tdms_1.tdms", {}, 200, [0.374]),
    "Suspension bridge": ("acc_data_hardanger.txt", {}, 600, [0.051, 0.143, 0.184, 0.275, 0.367]),
}
WINDOW_S, YEAR_ROWS, COLUMNS = 600, 52_560, 200


def watched(command, under=()):
    """Run a command as a user would. Returns its CPU seconds, its resident MB over time, and their peak."""
    plain = {name: value for name, value in os.environ.items() if not re.match("ORT_|.*_NUM_THREADS", name)}
    parent = psutil.Popen([*under, *command], env=plain, stderr=subprocess.DEVNULL)
    cpu_s, resident_mb, peak_mb = 0.0, [], 0.0
    while parent.poll() is None:
        with suppress(psutil.Error, IndexError, OSError):
            process = parent.children()[0] if under else parent
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak_mb = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
            resident_mb.append(process.memory_info().rss / 1e6)
            cpu_s = sum(process.cpu_times()[:2])
        time.sleep(0.05)
    assert parent.returncode == 0
    return cpu_s, np.array(resident_mb), peak_mb


def monitored_site(folder, influx, **sections):
    publish_simulated_bundle(site := write_site(folder, TWELVE, analysis={}, **sections))
    agent.Agent(site).run(windows=0)
    return write_site(folder, TWELVE, analysis={}, server=server_section(influx), **sections)


def steady_load(folder, influx, windows):
    site, trace = monitored_site(folder, influx, storage={"raw_ring_mb": 100}), folder / "trace"
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-o", trace]
    command = command_line("spanpulse-edge", "run", site.path, "--windows", windows)
    cpu_s, resident_mb, peak_mb = watched(command, strace)
    assert len(open_history(site).table(columns=[])) == windows
    print(
        f"{windows} windows: {cpu_s / windows:.3f} s of CPU each, {cpu_s / windows / WINDOW_S:.3%} of a core"
    )
    tenths = [f"{np.median(part):.0f}" for part in np.array_split(resident_mb, 10)]
    print(f"  memory: peak {peak_mb:.0f} MB; median by tenth of the run {' '.join(tenths)}")
    print(f"  journal: {journal_history(site).path.stat().st_size / windows / 1000:.1f} kB a window")
    addresses = set(re.findall(r"\{sa_family=AF_INET6?, ([^}]*)\}", trace.read_text()))
    assert addresses == {f'sin_port=htons({influx.port}), sin_addr=inet_addr("127.0.0.1")'}, addresses
    print("  addresses contacted, by strace: the configured server alone")


def site_with_modes(folder, influx, sensor, window_s, modes_hz):
    """Its bundle has learned 60 days of scatter around these modes."""
    modes = [{"name": f"f{number}", "frequency_hz": hz} for number, hz in enumerate(modes_hz, 1)]
    sections = {"sensor": {"name": "log"} | sensor, "analysis": {"window": f"{window_s}s"}, "modes": modes}
    site, random = write_site(folder, **sections), np.random.default_rng(0)
    time_s = START_S + 3600 * np.arange(-60 * 24, 0)
    past = {mode["name"]: mode["frequency_hz"] * random.normal(1, 0.005, len(time_s)) for mode in modes}
    publish(site, train(Table(time_s, past), Period()).bundle, by="benchmark")
    subprocess.run(command_line("spanpulse-edge", "update", site.path), check=True, capture_output=True)
    return write_site(folder, server=server_section(influx), **sections)


def real_load(label, site):
    """The start is measured apart."""
    window_s = site.analysis.window
    start_s, _, _ = watched(command_line("spanpulse-edge", "run", site.path, "--windows", 0))
    cpu_s, _, peak_mb = watched(command_line("spanpulse-edge", "run", site.path, "--windows", 9))
    versions = open_history(site).table().column("bundle_version")
    assert set(versions) == {1}, versions
    each_s = (cpu_s - start_s) / len(versions)
    print(
        f"{label}, {len(versions)} windows of {window_s:g} s: start {start_s:.1f} s of CPU, "
        f"then {each_s:.2f} s each, {each_s / window_s:.3%} of a core; peak {peak_mb:.0f} MB"
    )


def real_records(folder, influx):
    for label, (name, settings, window_s, modes_hz) in RECORDS.items():
        sensor = {"driver": "replay", "file": str(VIBRATION / name), "start": iso(START_S)} | settings
        real_load(label, site_with_modes(folder / label, influx, sensor, window_s, modes_hz))
    windows = np.split(np.load(VIBRATION / "Palisaden_dataset.npy"), 9)
    logger_files("6 channels and Unix times", folder / "six", influx, windows, "{:.2f}".format)
    twelve = map(np.hstack, pairwise([*windows, windows[0]]))
    logger_files("12 channels and ISO times", folder / "twelve", influx, twelve, iso)


def logger_files(label, folder, influx, windows, stamp):
    (files := folder / "logger").mkdir(parents=True)
    for number, samples in enumerate(windows):
        times = map(stamp, (START_S + WINDOW_S * number + np.arange(len(samples)) / 100).tolist())
        header = ",".join(["time", *(f"a{channel}" for channel in range(samples.shape[1]))])
        form = "%s" + ",%.6g" * samples.shape[1]
        rows = (form % (shown, *values) for shown, values in zip(times, samples.tolist(), strict=True))
        (files / f"{number}.csv").write_text("\n".join([header, *rows, ""]))
    sensor = {"driver": "folder", "folder": str(files), "settle": "1s"}
    site = site_with_modes(folder / "site", influx, sensor, WINDOW_S, TIMBER_HZ)
    real_load(f"Timber building from a logger's CSV files, {label}", site)


def real_record_through_chips(folder, influx, windows=4):
    """Two stretches of ten minutes make 12 channels, scaled to 0.01 m/s² so that the chips resolve them."""
    site = site_with_modes(folder, influx, TWELVE, WINDOW_S, TIMBER_HZ)
    samples = np.hstack(np.split(np.load(VIBRATION / "Palisaden_dataset.npy"), 9)[:2])
    np.save(record := folder / "record.npy", 0.01 * (samples - samples.mean(axis=0)) / samples.std(axis=0))
    cpu_s, _, peak_mb = watched([sys.executable, CHIP_AGENT, folder, str(windows), record])
    table = open_history(site).table()
    assert table.column("bundle_version").tolist() == [1] * windows
    assert np.allclose(table.column("f1"), TIMBER_HZ[0], rtol=0.02), table.column("f1")
    print(f"Timber building through four emulated ADXL355, {windows} windows: peak {peak_mb:.0f} MB")
    print(f"  {cpu_s / windows / WINDOW_S:.2%} of a core, with the start and the emulators")


def past_observations(days):
    history = Bridge().history(START_S - days * DAY_S, days=days, step_s=WINDOW_S)
    filler = {f"f1_shape_{number}": np.pi * number for number in range(COLUMNS)}
    for row in history.observations():
        values = filler | row.values | {"sim_temperature": row.values["temperature"]}
        yield JudgedObservation(row.time_s, State.NORMAL, values)


def everything_at_once(folder, windows=8):
    """Chips, a backlog and raw files going out over TLS, and a second bundle coming in meanwhile."""
    limits = [{"channel": "sim_temperature", "high": -40}]
    site = write_site(
        folder / "site", TWELVE, analysis={}, updates={"every": "1s"}, alarms={"limits": limits}
    )
    with provisioned_server(folder / "server", site.path) as server:
        bundle, gateway = publish_simulated_bundle(site), load_site(server.gateway_site(site.id))
        fill_journal(gateway.data_folder, past_observations(days=105))
        history = journal_history(gateway)

        def publish_again():
            while history.latest_state().bundle_version is None:
                time.sleep(0.2)
            publish(site, bundle, by="benchmark")

        threading.Thread(target=publish_again, daemon=True).start()
        _, _, peak_mb = watched([sys.executable, CHIP_AGENT, gateway.path, str(windows)])
    versions = history.table(Period(START_S), ["bundle_version"]).column("bundle_version")
    assert (versions[0], versions[-1]) == (1, 2), versions
    print(f"Chips, two new bundles and 105 days of backlog at once, over TLS: peak {peak_mb:.0f} MB")


def load_with_chips(folder, influx, windows=12):
    """The real drivers keep buffers that the simulator does not. The emulators' memory counts too."""
    site = monitored_site(folder, influx)
    cpu_s, resident_mb, peak_mb = watched([sys.executable, CHIP_AGENT, folder, str(windows)])
    assert open_history(site).table().column("bundle_version").tolist() == [1] * windows
    thirds = " ".join(f"{np.median(part):.0f}" for part in np.array_split(resident_mb, 3))
    print(f"{windows} windows from four emulated ADXL355: peak {peak_mb:.0f} MB; median by third {thirds}")
    print(f"  {cpu_s / windows / WINDOW_S:.2%} of a core, emulators included")


def loop_overhead(folder, windows=100):
    """The time of each stage, and of the rest of the loop: observation, memory, encoding and commit."""
    publish_simulated_bundle(site := write_site(folder, TWELVE, analysis={}))
    spent = {}

    def timed(owner, name, label):
        function = getattr(owner, name)

        def wrapper(*arguments):
            start_s = time.thread_time()
            result = function(*arguments)
            spent.setdefault(label, []).append(time.thread_time() - start_s)
            return result

        setattr(owner, name, wrapper)

    timed(pipeline.Pipeline, "process", "all")
    timed(observer.WarmStart, "identify", "modes")
    timed(observer.Tracker, "track", "tracking")
    timed(judging.Judge, "judge", "verdict")
    timed(pipeline.EvidenceWindows, "save", "raw ring")
    written = psutil.Process().io_counters().write_chars
    agent.Agent(site).run(windows)
    written = psutil.Process().io_counters().write_chars - written
    written -= sum(path.stat().st_size for path in folder.glob("data/raw/*/*"))
    spent["the loop itself"] = np.subtract(spent.pop("all"), np.sum(list(spent.values()), axis=0))
    print(
        "CPU ms a window:",
        ", ".join(f"{label} {1000 * np.median(each):.1f}" for label, each in spent.items()),
    )
    print(f"  written besides the ring: {written / windows / 1000:.0f} kB a window")


def backlog(folder, influx, rows):
    site = write_site(folder, TWELVE, server=server_section(influx))
    for first in range(0, rows, 5256):
        fill_journal(site.data_folder, observations(5256, COLUMNS, first))
    cpu_s, _, peak_mb = watched(command_line("spanpulse-edge", "run", site.path, "--windows", 0))
    assert influx.query("SELECT count(f1) FROM observation", site.database)[0]["count"] == rows
    with closing(Journal(site.data_folder / FILE_NAME)) as journal:
        assert journal.backlog() == (0, 0)
    print(f"Backlog of {rows:,} windows × {COLUMNS} columns: {cpu_s:.1f} s of CPU, peak {peak_mb:.0f} MB")
    cpu_s, _, peak_mb = watched(command_line("spanpulse", "export", site.path, "-o", folder / "history.csv"))
    print(f"  export: {cpu_s:.1f} s of CPU, peak {peak_mb:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, running_influx(Path(scratch) / "influx") as server:
        real_records(Path(scratch) / "real", server)
        real_record_through_chips(Path(scratch) / "real-chips", server)
        if sys.argv[1:] == ["real"]:
            sys.exit()
        steady_load(Path(scratch) / "load", server, int(sys.argv[1]) if sys.argv[1:] else 1000)
        load_with_chips(Path(scratch) / "chips", server)
        everything_at_once(Path(scratch) / "all")
        for count in (YEAR_ROWS // 10, YEAR_ROWS):
            backlog(Path(scratch) / f"backlog-{count}", server, count)
        loop_overhead(Path(scratch) / "loop")
