"""From samples to the verdict: damage so large that the tracker loses the mode is caught like any other."""

import shutil

import pytest

from spanpulse.history import journal_history
from spanpulse.times import DAY_S, HOUR_S, parse_time
from spanpulse_cloud.service.passes import serve_site
from support.commands import run
from support.gateway import QUICK, write_site

SENSOR = QUICK | {"start": "2024-05-01"}
DAMAGE_DAY = 7


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    site = write_site(tmp_path_factory.mktemp("learnt"), SENSOR)
    run("spanpulse-edge", "run", site.path, "--windows", 24 * DAMAGE_DAY - 6)
    serve_site(site)
    return site.path.parent


@pytest.mark.parametrize("drop", [0.2, 0.5])
def test_a_mode_that_drops_raises_an_incident_within_hours(learnt, tmp_path, drop):
    shutil.copytree(learnt, tmp_path, dirs_exist_ok=True)
    site = write_site(tmp_path, SENSOR | {"damage": [{"day": DAMAGE_DAY, "mode": 4, "drop": drop}]})
    run("spanpulse-edge", "run", site.path, "--windows", 6 + 12)
    history = journal_history(site)
    (incident,) = history.incidents()
    assert (incident.kind, incident.channels[0], history.latest_state().state) == ("structure", "f4", "alarm")
    assert 0 <= incident.raised_s - parse_time(SENSOR["start"]) - DAMAGE_DAY * DAY_S < 12 * HOUR_S
