"""One box that version 0.1.0 has run, taken over by this version. That version's code comes from git."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from spanpulse.history import journal_history
from spanpulse.readers import read_record
from spanpulse.times import DAY_S, iso
from spanpulse_cloud.publishing import read_ledger
from spanpulse_cloud.service.decisions import close
from spanpulse_cloud.service.passes import serve_site
from spanpulse_edge.agent.agent import Agent
from support.gateway import QUICK, stored_messages, write_site
from support.installation import Logger, logger_sensor
from support.service import SPRING_S, receiver

RELEASED = "b18754f"
PACKAGES = ("shared", "edge", "models", "provisioning", "cloud")
FIRST_WEEKS = """
import json, shutil
from pathlib import Path
from spanpulse.history import journal_history
from spanpulse.settings.site import load_site
from spanpulse_cloud.service import decisions
from spanpulse_cloud.service.passes import serve_site
from spanpulse_edge.agent.agent import Agent

def live(windows):
    Agent(site := load_site(Path("site.toml"))).run(windows=windows)
    assert not serve_site(site).failed
    return site

live(120)
decisions.acknowledge(live(16), None, by="Engineer", close=True)
live(24)
shutil.copy("with_modes/site.toml", "site.toml")
decisions.acknowledge(site := live(8), None, by="On call")
history = journal_history(site)
rows = [[row.time_s, row.values] for row in history.table().observations()]
print(json.dumps([rows, list(history.table().text("state")), [one.id for one in history.incidents()]]))
"""


@pytest.fixture
def released(tmp_path):
    """The environment in which Python imports the released packages."""
    archive, root = tmp_path / "released.tar", Path(__file__).parents[2]
    if subprocess.run(["git", "archive", "-o", archive, RELEASED, *PACKAGES], cwd=root).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this copy lacks the commit {RELEASED}")
    subprocess.run(["tar", "-xf", archive], cwd=tmp_path, check=True)
    return os.environ | {"PYTHONPATH": os.pathsep.join(str(tmp_path / name) for name in PACKAGES)}


def test_a_box_goes_on_with_its_history_modes_model_incidents_and_decisions(tmp_path, released):
    folder, modes_s = tmp_path / "bridge", SPRING_S + 40 * DAY_S
    with receiver() as inbox:
        sections = {
            "analysis": {"every": "6h"},
            "training": {"model": "linear", "first_after": "28d", "drivers": ["log_air_temperature"]},
            "notifications": {"urls": [inbox.url]},
        }
        sensors = [logger_sensor(), QUICK | {"start": iso(modes_s)}]
        write_site(folder, logger_sensor(), **sections)
        write_site(folder / "with_modes", sensors=sensors, **sections)
        logger = Logger(folder / "table.csv", seed=0, days=50)
        logger.change("tilt0", SPRING_S + 32 * DAY_S, offset=0.1)
        logger.change("tilt1", modes_s + DAY_S / 4, offset=0.1)
        logger.write(np.inf)
        script = [sys.executable, "-c", FIRST_WEEKS]
        output = subprocess.run(script, cwd=folder, env=released, stdout=subprocess.PIPE, check=True).stdout
        rows, states, (closed_id, open_id) = json.loads(output)
        told, raw = list(inbox.messages), sorted((folder / "data/raw").glob("*/*.npz"))

        site = write_site(folder, sensors=sensors, **sections)
        history = journal_history(site)
        assert not serve_site(site).failed
        Agent(site).run(windows=6)
        assert not serve_site(site).failed
        assert len(told) == 2 and inbox.messages == told

        stored = stored_messages(site)
        old, new = stored[: len(rows)], stored[len(rows) :]
        assert [one.state for one in old] == states
        for one, (time_s, values) in zip(old, rows, strict=True):
            assert one.time_s == time_s and one.values.items() <= values.items()
        assert {(one.state, one.bundle_version) for one in new} == {("alarm", 1)}
        assert [(one.id, one.closed_s is None) for one in history.incidents()] == [
            (closed_id, False),
            (open_id, True),
        ]
        for mode in ("f1", "f2", "f3"):
            before, after = (
                np.nanmedian([one.values.get(mode, np.nan) for one in part]) for part in (old, new)
            )
            assert after == pytest.approx(before, rel=0.03)
        assert {read_record(path).samples.shape for path in raw} == {(18000, 3)}
        assert [entry.by for entry in read_ledger(site).orders.logbook] == ["Engineer", "On call"]

        close(site, open_id, by="Engineer")
        Agent(site).run(windows=4)
        assert serve_site(site, now=True).trained
        Agent(site).run(windows=4)
        assert [one.closed_s is None for one in history.incidents()] == [False, False]
        assert history.latest_state().state == "normal" and not history.latest_heartbeat().update_problem
