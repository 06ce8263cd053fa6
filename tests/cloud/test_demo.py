import os
import sys

import pytest

from spanpulse.history import journal_history
from spanpulse.settings.site import load_site
from spanpulse.times import DAY_S, Period, parse_time
from support.commands import refusal, run


@pytest.fixture
def as_on_windows(tmp_path_factory):
    """An environment whose Python lacks the modules that only POSIX systems have."""
    folder = tmp_path_factory.mktemp("windows")
    hidden = ["fcntl", "resource", "termios", "pty", "grp"]
    (folder / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({hidden}))")
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}


def test_the_demo_is_quiet_through_the_seasons_and_then_alarms(tmp_path, inspect_page, as_on_windows):
    done = run("spanpulse", "demo", "-o", tmp_path, env=as_on_windows)
    history, damage_s = journal_history(load_site(tmp_path)), parse_time("2025-03-31")
    [incident] = history.incidents(Period())
    assert (incident.kind, incident.channels[0]) == ("structure", "f2")
    assert "shapes" not in incident.evidence
    assert damage_s <= incident.raised_s < damage_s + 4 * DAY_S
    states = history.table(Period(parse_time("2024-06-01"), damage_s - 1)).text("state")
    assert set(states) <= {"normal", "unverified"} and (states == "normal").mean() > 0.9
    assert "no false alarms" in done.stdout and "spanpulse console --demo" in done.stdout.splitlines()[-1]
    text = inspect_page(tmp_path / "report.html")
    assert "simulated bridge" in text and "Alarm in f2" in text


def test_the_demo_leaves_a_real_site_alone(tmp_path):
    (tmp_path / "site.toml").write_text("mine")
    assert "not the demo's own" in refusal("spanpulse", "demo", "-o", tmp_path)
    assert (tmp_path / "site.toml").read_text() == "mine"
