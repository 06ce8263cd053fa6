import json

import numpy as np
import pytest

from spanpulse.simulator import Bridge
from spanpulse.visits import VisitOptions, visits_of
from spanpulse.writers import write_table
from spanpulse_cloud.desk.reports.identify import identification_page
from support.commands import refusal, run
from support.vibration import Structure, noise_record

STRUCTURE = Structure(channels=4, duration_s=200, tones={14: 0.3})
NAMES = ("deck", "<img src=x onerror=alert(1)>", "[bold]pier", "dead")


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path, samples = tmp_path_factory.mktemp("identify") / "record.csv", STRUCTURE.record().samples
    samples[:, 3] = 0.5
    table = np.column_stack([np.arange(len(samples)) / 50, samples])
    np.savetxt(path, table, "%.5f", ",", header=",".join(["time", *NAMES]), comments="")
    return path


def test_json_has_the_public_keys(file):
    result = json.loads(run("spanpulse", "identify", file, "--json").stdout)
    assert (result["rate_hz"], result["duration_s"]) == pytest.approx((50, 200))
    assert result["channels"] == list(NAMES)
    assert result["tones_hz"] == pytest.approx([14], abs=0.01)
    assert [mode["frequency_hz"] for mode in result["modes"]] == pytest.approx(
        STRUCTURE.frequencies_hz, rel=0.01
    )
    for mode in result["modes"]:
        assert min(mode[key] for key in ("frequency_std_hz", "damping_ratio", "damping_ratio_std")) > 0
        assert max(map(abs, mode["shape_real"][:3])) == pytest.approx(1, abs=0.01)
        assert mode["shape_real"][3] is mode["shape_imag"][3] is None


def test_the_table_follows_the_band_and_channels(file):
    text = run("spanpulse", "identify", file, "--band", 3, 7, "--channels", "deck,[bold]pier,dead").stdout
    rows = [line.split() for line in text.splitlines() if line.strip()[:1].isdigit()]
    assert [float(row[1]) for row in rows] == pytest.approx([3.4, 5.9], rel=0.01)
    assert "Channels: 3" in text
    assert "Channel dead was left out: it is constant." in text


def test_the_report_opens_offline(file, tmp_path, inspect_page):
    run("spanpulse", "identify", file, "--report", tmp_path / "modes.html")
    text = inspect_page(tmp_path / "modes.html")
    for part in (
        "Stabilisation diagram",
        "MAC",
        "Mode 4, 9.",
        "which are not modes: 1",
        "Rejected candidates",
    ):
        assert part in text


def test_a_report_on_noise_says_that_it_found_nothing(tmp_path, inspect_page):
    record = noise_record("white", 1, seed=0)
    identification_page("noise", visits_of("noise", [record], VisitOptions())).write(tmp_path / "noise.html")
    assert "No mode stands out" in inspect_page(tmp_path / "noise.html")


@pytest.mark.parametrize(
    ("samples", "options", "cause"),
    [
        (np.random.default_rng(0).normal(size=(100, 2)), ["--rate", 50], "too short"),
        (np.random.default_rng(0).normal(size=(1000, 2)), [], "--rate"),
        (np.full((1000, 2), np.nan), ["--rate", 50], "record.npy"),
    ],
)
def test_a_record_that_cannot_be_analysed_is_refused(tmp_path, samples, options, cause):
    np.save(tmp_path / "record.npy", samples)
    assert cause in refusal("spanpulse", "identify", tmp_path / "record.npy", *options)


def test_the_report_may_not_replace_the_record(file):
    assert "is an input" in refusal("spanpulse", "identify", file, "--report", file)


def test_a_table_of_slow_readings_is_sent_on_to_assess(file, tmp_path):
    write_table(Bridge().history(days=90), tmp_path / "logger.csv")
    assert "use `spanpulse assess`" in run("spanpulse", "identify", tmp_path / "logger.csv").stderr
    assert "assess" not in run("spanpulse", "identify", file).stderr
