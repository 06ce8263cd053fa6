"""The gateway's commands, as a user runs them."""

import itertools
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tomli_w

from spanpulse.history import open_history
from spanpulse.readers import read_table
from spanpulse.simulator import Bridge
from spanpulse_edge.agent.agent import Agent
from support.commands import command_line, refusal, run
from support.gateway import QUICK, SLOW_CHANNELS, publish_simulated_bundle, server_section, write_site

DOCS = Path(__file__).parents[3] / "docs"

WATCHED_RUN = """
import atexit, json, sys
addresses = set()
def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto"):
        addresses.add(str(arguments[1]))
    if event == "socket.getaddrinfo":
        addresses.add(str(arguments[:2]))
sys.addaudithook(watch)
atexit.register(lambda: print(json.dumps([sorted(addresses), sorted(sys.modules)])))
from spanpulse_edge.cli import main
main()
"""


def test_the_manuals_commands_lead_from_nothing_to_a_monitored_bridge(tmp_path):
    lines = "".join(re.findall(r"(?s)```sh\n(.*?)```", (DOCS / "gateway.md").read_text())).splitlines()
    for line in lines:
        run(*shlex.split(line), cwd=tmp_path)
        if line.startswith("spanpulse init"):  # Smaller windows, for speed
            path = tmp_path / "bridge" / "site.toml"
            path.write_text(
                path.read_text().replace("accelerometers = 6", "accelerometers = 3\nrate_hz = 30")
            )
    table = read_table(tmp_path / "history.csv")
    assert list(table.text("state")[:200]) == ["learning"] * 200
    assert list(table.text("state")[200:]) == ["normal"] * 24
    assert {"f1", "f1_expected", "f1_residual", "sim_temperature"} <= table.numbers.keys()


def test_the_manuals_queries_and_fields_are_real(tmp_path, influx):
    sensor = {"name": "air", "driver": "simulator", "accelerometers": 3, "rate_hz": 30}
    sections = {"alarms": {"limits": [{"channel": "air_temperature", "high": -40}]}}
    publish_simulated_bundle(site := write_site(tmp_path, sensor, **sections), model="linear")
    Agent(site).run(windows=0)
    Agent(site := write_site(tmp_path, sensor, **sections, server=server_section(influx))).run(windows=5)
    page = (DOCS / "reference" / "influxdb.md").read_text()
    for query in re.findall(r"(?m)^SELECT.*", page):
        assert influx.query(query, site.database), query
    fields = influx.query("SHOW FIELD KEYS FROM heartbeat, sensor, incident", site.database)
    assert [row["fieldKey"] for row in fields if f"`{row['fieldKey']}`" not in page] == []


def test_a_service_runs_alone_reports_to_systemd_and_stops_cleanly(tmp_path, influx):
    site = write_site(tmp_path, server=server_section(influx))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := str(tmp_path / "n"))
        systemd.settimeout(120)
        environment = os.environ | {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "300000"}
        command = command_line("spanpulse-edge", "run", site.path)
        with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as agent:
            try:
                assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
                assert any(line.endswith("learning\n") for line in agent.stderr)
                assert "already running" in refusal("spanpulse-edge", "run", tmp_path, "--windows", 1)
                status = json.loads(run("spanpulse-edge", "status", tmp_path, "--json").stdout)
                run("spanpulse", "export", tmp_path, "-o", tmp_path / "history.csv")
            finally:
                agent.send_signal(signal.SIGTERM)
            assert agent.wait(120) == 0
    assert (status["running"], status["state"]) == (True, "learning")
    assert len(read_table(tmp_path / "history.csv")) == len(open_history(site).table()) == 1
    assert not open_history(site).latest_heartbeat().running
    assert re.search("State +silent", run("spanpulse-edge", "status", tmp_path).stdout)


def test_the_agent_stays_light_and_talks_to_its_server_alone(tmp_path, influx):
    publish_simulated_bundle(site := write_site(tmp_path), model="linear")
    Agent(site).run(windows=0)
    site = write_site(tmp_path, server=server_section(influx))
    addresses, modules = json.loads(
        subprocess.check_output([sys.executable, "-c", WATCHED_RUN, "run", site.path, "--windows", "2"])
    )
    assert addresses == [str(("127.0.0.1", influx.port))]
    assert "onnxruntime" in modules
    heavy = "pandas torch sklearn statsmodels onnx plotly scipy.stats scipy.signal scipy.optimize reactivex"
    assert not set(heavy.split()) & set(modules)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"analysis": {"windwo": "1h"}}, "did you mean 'window'"),
        ({"sensors": [QUICK | {"sede": 1}]}, "'seed'"),
    ],
)
def test_a_misspelt_key_is_refused(tmp_path, sections, message):
    settings = {"structure": {"name": "x"}, "sensors": [QUICK]} | sections
    (tmp_path / "site.toml").write_text(tomli_w.dumps(settings))
    assert message in refusal("spanpulse-edge", "run", tmp_path, "--windows", 1)


def test_a_log_on_a_full_disk_does_not_end_monitoring(tmp_path):
    site = write_site(tmp_path, SLOW_CHANNELS, analysis={"window": "1s"})
    history = open_history(site)
    with Path("/dev/full").open("w") as full:
        agent = subprocess.Popen(command_line("spanpulse-edge", "run", site.path), stderr=full)
    with agent:
        while agent.poll() is None and len(history.table()) < 2:
            time.sleep(0.1)
        agent.terminate()
    assert len(history.table()) >= 2


def test_a_replay_says_that_it_has_ended(tmp_path):
    np.save(tmp_path / "r.npy", Bridge(channels=2).record(duration_s=250).samples)
    write_site(
        tmp_path,
        {"name": "r", "driver": "replay", "file": "r.npy", "rate_hz": 100},
        analysis={"window": "2min"},
    )
    first, second = (run("spanpulse-edge", "run", tmp_path, "--windows", count).stderr for count in (1, 5))
    assert "ended" not in first
    assert "The recorded data have ended.\nWindows: 1 learning." in second


def test_init_and_export_overwrite_nothing(tmp_path):
    site = write_site(tmp_path)
    assert "exists already" in refusal("spanpulse", "init", tmp_path)
    assert "exists already" in refusal("spanpulse", "init", site.path)
    assert "no observations yet" in refusal("spanpulse", "export", tmp_path, "-o", tmp_path / "history.csv")
    Agent(site).run(windows=0)
    assert "is an input" in refusal(
        "spanpulse", "export", tmp_path, "-o", tmp_path / "data" / "journal.sqlite"
    )


def test_a_server_that_never_answers_holds_up_neither_windows_nor_a_stop(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        site = write_site(tmp_path, server={"url": f"http://127.0.0.1:{deaf.getsockname()[1]}"})
        command = command_line("spanpulse-edge", "run", site.path)
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as agent:
            try:
                log = list(itertools.takewhile(lambda line: "learning" not in line, agent.stderr))
            finally:
                agent.send_signal(signal.SIGTERM)
            assert "timed out" not in "".join(log) + agent.stderr.read()
    assert agent.returncode == 0
