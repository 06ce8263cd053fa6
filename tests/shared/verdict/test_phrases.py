from dataclasses import replace

import pytest

from spanpulse.incidents import Detectable, NotJudged, Trend
from spanpulse.phrases import Scale, detectable_phrases, not_judged_sentence, trend_sentence
from spanpulse.times import DAY_S, YEAR_S, parse_time

NOW_S = parse_time("2025-06-15")
OPENING = Trend("crack", 0.29, 0.035, 0.21, 0.2, 0.05, 0.5, NOW_S + YEAR_S)


@pytest.mark.parametrize(
    ("trend", "scale", "sentence"),
    [
        (
            OPENING,
            Scale("mm"),
            "Rising, speeding up: +0.290 ± 0.035 mm a year, and +0.21 mm in all. "
            "At this rate it reaches its limit of 0.50 mm in 2026-06.",
        ),
        (
            replace(OPENING, per_year=-28, per_year_std=3, total=-130, limit=100, limit_s=None),
            Scale("µm/m"),
            "Falling: -28.0 ± 3.0 µm/m a year, and -130 µm/m in all. It is past its limit of 100 µm/m.",
        ),
        (
            Trend("f1", 0.0002, 0.0012, 0.001),
            Scale("Hz", 2.0),
            "No clear trend: +0.010 ± 0.060 % a year, and +0.05 % in all.",
        ),
        (
            Trend("f1", 0.0, 0.002, -0.00001, too_early=True),
            Scale("Hz", 2.0),
            "It is too early to give a trend. The change so far is +0.00 %.",
        ),
    ],
)
def test_a_trend_in_words(trend, scale, sentence):
    assert trend_sentence(trend, scale, NOW_S) == sentence


def test_a_detectable_size_comes_with_its_time():
    weekly = Detectable(0.031, 0.02, 21 * DAY_S, 84 * DAY_S)
    assert detectable_phrases(weekly, Scale("°")) == ("0.031° in 21 days", "0.020° in 84 days")


def test_channels_that_share_a_reason_are_named_together():
    unjudged = [NotJudged("f9", "it is new"), NotJudged("x", "it is frozen"), NotJudged("f10", "it is new")]
    assert not_judged_sentence(unjudged) == "Not judged: f9, f10 (it is new); x (it is frozen)."
    assert not_judged_sentence([]) == ""


def test_an_amount_has_two_digits_however_it_rounds():
    assert [Scale("mm").amount(value) for value in (0.9999, 1.0001, 0.0994)] == [
        "1.0 mm",
        "1.0 mm",
        "0.099 mm",
    ]
