from dataclasses import replace

import numpy as np
import pytest

from spanpulse.settings.alarms import AlarmSettings, FixedLimit
from spanpulse.simulator import mishaps
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S, Period
from spanpulse.verdict import Judge, assess
from spanpulse.verdict.detection.screening import Screening
from spanpulse_models.training import train
from support.verdicts import day, dropped, shifted

FAULTY = Period(day(255), day(275))


def clipped(table, channel, period):
    values, during = table.column(channel), period.contains(table.time_s)
    ceiling = np.quantile(values[during], 0.3)
    return table.with_numbers({channel: np.where(during, np.minimum(values, ceiling), values)})


def stuck_at(value):
    return lambda *where: mishaps.stuck(*where, value)


@pytest.mark.parametrize(
    ("channel", "spoil", "words", "within_days"),
    [
        ("tilt1", mishaps.stuck, "frozen", 0.5),
        ("tilt1", stuck_at(0.01), "frozen", 0.5),
        ("tilt1", stuck_at(np.nan), "stopped", 0.5),
        ("tilt1", stuck_at(-9999), "impossible", 0.2),
        ("tilt1", lambda *where: mishaps.noisy(*where, 150e-6), "noisier", 1.5),
        ("f2", stuck_at(0.0), "impossible", 0.2),
        ("temperature", stuck_at(-258), "impossible", 0.2),
        ("temperature", mishaps.stuck, "frozen", 0.5),
        ("temperature", stuck_at(np.nan), "stopped", 0.5),
        ("temperature", lambda table, name, period: shifted(table, name, 15, period), "jumped", 1),
    ],
)
def test_a_fault_is_named_for_as_long_as_it_lasts(later, bundle, channel, spoil, words, within_days):
    assessment = assess(spoil(later, channel, FAULTY), bundle)
    (incident,) = assessment.incidents
    assert (incident.kind, incident.channels) == ("instrument", (channel,))
    assert words in incident.evidence
    assert abs(incident.onset_s - FAULTY.start_s) < DAY_S
    assert (
        FAULTY.end_s < incident.closed_s < FAULTY.end_s + (14 if words == "jumped" else 5) * DAY_S
    )  # the model lags
    known = assessment.table.during(Period(FAULTY.start_s + within_days * DAY_S, FAULTY.end_s))
    assert set(known.text("state")) == {"instrument"}
    assert assessment.table.text("state")[-1] == "normal"


def test_clipping_is_a_fault_of_the_instrument(later, bundle):
    assessment = assess(clipped(later, "tilt1", FAULTY), bundle)
    assert {(one.kind, one.channels) for one in assessment.incidents} == {("instrument", ("tilt1",))}
    assert "clipped" in assessment.table.text("tilt1_fault")


@pytest.mark.parametrize("channel", ["temperature", "tilt1", "f1"])
def test_the_other_channels_are_still_judged(later, bundle, channel):
    table = dropped(mishaps.stuck(later, channel, Period(day(250))), ["f3"], 0.03, day(270))
    fault, change = assess(table, bundle).incidents
    assert (fault.channels, change.channels) == ((channel,), ("f3",))
    assert change.raised_s < day(270.5)


def test_a_wrong_clock_is_one_incident_when_the_gateway_has_measured_it(later, bundle):
    modes, during = ["f1", "f2", "f3", "f4"], FAULTY.contains(later.time_s)
    slow = later.with_numbers({name: later.column(name) * (1 - 0.04 * during) for name in modes})
    marks = {f"{name}_fault": np.where(during, "clock", "").astype(object) for name in modes}
    (incident,) = assess(replace(slow, texts=marks), bundle).incidents
    assert (incident.kind, incident.channels) == ("instrument", tuple(modes))
    assert "clock" in incident.evidence


def test_coarse_sensors_are_not_frozen_until_they_are(history):
    steps = {"temperature": 1.0, "tilt1": 1e-4, "f1": 0.01}
    coarse = history.with_numbers(
        {name: np.round(history.column(name) / step) * step for name, step in steps.items()}
    )
    bundle = train(coarse, Period(end_s=day(240))).bundle
    assert assess(coarse, bundle).incidents == []
    (incident,) = assess(mishaps.stuck(coarse, "temperature", Period(day(260))), bundle).incidents
    assert (incident.kind, incident.channels) == ("instrument", ("temperature",))


def test_a_logger_that_is_down_kills_no_channel(later, bundle):
    assert assess(later.rows(~FAULTY.contains(later.time_s)), bundle).incidents == []


def tilts(values, step_s=HOUR_S):
    return Table(day(0) + step_s * np.arange(len(values)), {"tilt": np.array(values, float)})


def test_a_fixed_limit_needs_no_bundle_and_ignores_an_outlier():
    alarms = AlarmSettings(limits=[FixedLimit(channel="tilt", high=5)])
    assessment = Judge(None, alarms).judge(tilts([0] * 10 + [9] + [0] * 10 + [6] * 10 + [0] * 30))
    (incident,) = assessment.incidents
    assert [(at_s - day(0)) / HOUR_S for at_s in (incident.onset_s, incident.raised_s)] == [21, 23]
    assert "above its fixed limit of 5" in incident.evidence
    assert list(assessment.table.text("state")) == ["learning"] * 23 + ["alarm"] * 31 + ["learning"] * 7


@pytest.mark.parametrize(("per_day", "raised"), [(0.5, 0), (3.0, 1)])
def test_a_fixed_rate_is_that_over_a_day(per_day, raised):
    days = np.arange(6 * 144) / 144
    values = 0.6 * np.sin(2 * np.pi * days) + per_day * np.maximum(days - 3, 0)
    values[200] = 50
    alarms = AlarmSettings(limits=[FixedLimit(channel="tilt", change_per_day=1)])
    assert len(Judge(None, alarms).judge(tilts(values, 600)).incidents) == raised


@pytest.mark.parametrize(
    "settings",
    [
        {"exclude": ["May"]},
        {"limits": [{"channel": "a"}]},
        {"limits": [{"channel": "a", "low": 2, "high": 1}]},
    ],
)
def test_rules_that_cannot_work_are_refused(settings):
    with pytest.raises(ValueError, match=r"period|needs|below"):
        AlarmSettings(**settings)


def test_a_channel_that_begins_within_the_baseline_was_not_dead_before(history, bundle):
    late = history.with_numbers(
        {"tilt1": np.where(history.time_s < day(200), np.nan, history.column("tilt1"))}
    )
    assert assess(late, bundle).incidents == []


@pytest.mark.parametrize(("gap_days", "jumped"), [(0, ["temperature"]), (3, [])])
def test_weather_that_turns_in_a_gap_is_no_jump_of_the_thermometer(later, bundle, gap_days, jumped):
    table = shifted(later, "temperature", 15, Period(day(260)))
    table = table.rows((table.time_s < day(260 - gap_days)) | (table.time_s >= day(260)))
    screening = Screening(bundle.manifest.limits)
    assert list(screening.screen(screening.start(), table, {}).jumps) == jumped
