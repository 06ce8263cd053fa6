"""``trends``, ``climate`` and ``calibrate`` as a user runs them."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import spanpulse
from spanpulse.bundle import Bundle
from spanpulse.readers import read_table
from spanpulse.simulator import START_S, Bridge, Climate, Damage
from spanpulse.table import Table
from spanpulse.times import HOUR_S, YEAR_S
from spanpulse.writers import write_table
from spanpulse_edge.updates import Updates
from support.ageing import sensor_set
from support.commands import refusal, run
from support.frames import exact_hz, noisy_history
from support.gateway import SLOW_CHANNELS, write_site
from support.service import commit, history_of, learning
from support.warming import HZ_PER_C, bundle_of, history, warming_run, weather, write_ch2018

MARKUP = "<b>x</b>"


def test_trends(tmp_path, inspect_page):
    table = sensor_set(0, 12, drift=3, drifting=4)
    table = replace(
        table, numbers={name.replace("s0", MARKUP): values for name, values in table.numbers.items()}
    )
    write_table(table, tmp_path / "t.csv")
    write_table(Table(table.time_s, {"temperature": weather(table.time_s)}), tmp_path / "w.csv")
    rows = (f"{name};{'deck' if index < 4 else 'pier'}\n" for index, name in enumerate(table.numbers))
    (tmp_path / "m.csv").write_text("sensor;place\n" + "".join(rows))
    bundle_of(table).save(tmp_path / "in.bundle")
    options = [
        "--sensors",
        "m.csv",
        "--weather",
        "w.csv",
        "--bundle",
        "in.bundle",
        "-o",
        "out.bundle",
        "--report",
        "r.html",
    ]
    result = json.loads(run("spanpulse", "trends", "t.csv", *options, "--json", cwd=tmp_path).stdout)
    assert list(result["proxies"][0]) == ["formula", "sensors", "monotonicity", "p_value", "significant"]
    assert result["proxies"][0]["significant"] is True
    assert result["subgroups"][0]["description"] == "place = deck"
    assert "temperature" in result["conditions"][0]["description"]
    assert len(Bundle.load(tmp_path / "out.bundle").manifest.proxies) == 3
    assert MARKUP in inspect_page(tmp_path / "r.html")
    assert "may be ageing" in run("spanpulse", "trends", tmp_path / "t.csv").stdout


def test_a_step_within_the_first_year_stays_in_the_change_so_far(data):
    trends = spanpulse.trends(data / "field/bridge-lh.csv", channels=["tilt_01DQJ1y", "temp_air"]).trends
    assert trends[0].total == pytest.approx(0.06 * 0.4, abs=0.01)  # the mean holds 60 % of the step


def test_the_trend_of_one_crack_read_by_hand_is_a_rate_and_no_formula(data, tmp_path, inspect_page):
    """It opened by 0.96 mm in 9.4 years."""
    options = data / "field/house-2010.csv", "--unit", "crack=mm", "--report", tmp_path / "r.html"
    (trend,) = json.loads(run("spanpulse", "trends", *options, "--json").stdout)["trends"]
    assert trend["clear"] and trend["per_year"] == pytest.approx(0.1, abs=0.04)
    text = inspect_page(tmp_path / "r.html")
    assert "mm a year" in text and "Formula" not in text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1.5,7\n0.2,3\n4.1,5\n", "no time column"),
        ("time,a\n2024-01-01,1\n2024-01-02,2\n", "at least two"),
    ],
)
def test_trends_refuses(tmp_path, content, message):
    (tmp_path / "t.csv").write_text(content)
    assert message in refusal("spanpulse", "trends", tmp_path / "t.csv")


def test_climate(tmp_path, inspect_page):
    bundle_of(history()).save(tmp_path / "b.bundle")
    write_table(history(), tmp_path / "t.csv")
    files = [
        write_ch2018(
            tmp_path, warming_run(rate, scenario=scenario, bias=2, seed=seed), chain=f"RCM{seed}_GCM_EUR44"
        )
        for seed, (scenario, rate) in enumerate([("rcp26", 0.1), ("rcp85", 0.4), ("rcp85", 0.6)])
    ]
    options = ["--observed", "t.csv", "--first-year", "2040", "--json", "--report", "r.html"]
    result = json.loads(run("spanpulse", "climate", "b.bundle", *files, *options, cwd=tmp_path).stdout)
    assert result["bias_correction"] == ["linear scaling"]
    high = result["scenarios"][1]
    assert (high["scenario"], len(high["models"])) == ("rcp85", 2)
    assert high["targets"][0]["change_per_decade"]["mean"] == pytest.approx(0.5 * HZ_PER_C["f1"], rel=0.1)
    assert "Fatigue of 2.5 % a year" in inspect_page(tmp_path / "r.html")
    assert "--observed" in run("spanpulse", "climate", "b.bundle", files[0], cwd=tmp_path).stdout
    rain = write_ch2018(tmp_path, warming_run(0), "pr")
    assert "no temperature" in refusal("spanpulse", "climate", tmp_path / "b.bundle", rain)


def test_calibrate_with_the_manuals_models(tmp_path, inspect_page):
    beam, frame = re.findall(
        r"```toml\n(.*?)```", (Path(__file__).parents[3] / "docs/calibrate.md").read_text(), re.S
    )
    (tmp_path / "beam.toml").write_text(beam, encoding="utf-16")
    (tmp_path / "frame.toml").write_text(frame)
    (tmp_path / "loose.toml").write_text(beam[: beam.index("[supports]")].replace("fit =", "#"))

    def hz(t):
        return exact_hz(3, (3e9,) * 2, (6e9 * np.exp(0.02 * (t - 10)),) * 2, stiffer=1 - 0.002 * (t - 20))

    write_table(noisy_history(0, hz), tmp_path / "t.csv")
    printed = run(
        "spanpulse", "calibrate", "beam.toml", "t.csv", "--json", "--report", "r.html", cwd=tmp_path
    ).stdout
    result = json.loads(printed)
    assert [spring["stiffness"] for spring in result["overall"]["springs"]] == pytest.approx(
        [3e9, 6e9], rel=0.05
    )
    assert result["slopes"]["f1"] == pytest.approx(hz(10.5)[0] - hz(9.5)[0], rel=0.05)
    assert "clamped" in inspect_page(tmp_path / "r.html")
    assert "does not reproduce" in run("spanpulse", "calibrate", "frame.toml", "t.csv", cwd=tmp_path).stdout
    assert "mechanism" in refusal("spanpulse", "calibrate", "loose.toml", "t.csv", cwd=tmp_path)
    assert "TOML" in refusal("spanpulse", "calibrate", "t.csv", "beam.toml", cwd=tmp_path)


def test_proxies_go_from_serve_to_the_gateways_columns(tmp_path):
    creep = Damage(START_S, tilts={0: 60e-6}, ramp_s=3 * YEAR_S)
    bridge = Bridge(modes=(), tiltmeters=3, damage=(creep,), climate=Climate(mean=20))
    site = write_site(tmp_path, SLOW_CHANNELS, training={"model": "linear"}, analysis={"every": "6h"})
    commit(site, learning(history_of(bridge, START_S, 800, 6 * HOUR_S)))
    run("spanpulse", "serve", site.path, "--once")
    run("spanpulse-edge", "run", site.path, "--windows", 2)
    run("spanpulse", "export", site.path, "-o", tmp_path / "out.csv")
    judged = read_table(tmp_path / "out.csv").rows(slice(-2, None))
    expected = Updates(site).active().bundle.predict(judged).proxies["proxy_1"]
    assert judged.column("proxy_1") == pytest.approx(expected)
