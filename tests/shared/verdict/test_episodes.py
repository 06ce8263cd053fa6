"""Incidents that last as long as a condition: faults, fixed limits and lost modes. Rows are hourly."""

import time
from dataclasses import replace

import numpy as np
import pytest

from spanpulse.incidents import Incident
from spanpulse.settings.alarms import FixedLimit
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S
from spanpulse.verdict.alarms.conditions import breach, faults
from spanpulse.verdict.alarms.episodes import Episodes, FaultCondition, incident_id
from spanpulse.verdict.alarms.lost_modes import LostModes
from spanpulse.verdict.alarms.wording import Wording
from spanpulse.verdict.detection.screening import Screened
from support.exact import ExactBundle, at, described, exact_bundle, exact_limits, exact_table

WORDING = Wording((), {"g": described("g")})
DAY = "." * 24


def hours(count, first=0):
    return at(0) + HOUR_S * np.arange(first, first + count)


def drawn(mask, mark="x"):
    return "".join(mark if one else "." for one in mask)


def run(episodes=None, first=0, cause=lambda name: "", **rows):
    """A row is bad (x), bad but too soon (s), good (.) or missing (_). Returns what lasts, and the events."""
    time_s, conditions = hours(max(map(len, rows.values())), first), []
    for name, text in rows.items():
        marks = np.array(list(text.ljust(len(time_s), ".")))

        def describe(row, first_s, name=name):
            return Incident(name, "instrument", time_s[row], first_s, (name,), ""), cause(name)

        conditions.append(
            FaultCondition(name, np.isin(marks, ["x", "s"]), marks == ".", describe, marks == "s")
        )
    lasting, events = (episodes or Episodes()).update(time_s, conditions)
    return drawn(lasting), [
        (row, "".join(one.channels), (one.onset_s - at(0)) / HOUR_S, one.closed_s == time_s[row])
        for row, one in events
    ]


@pytest.mark.parametrize(
    ("rows", "lasting", "events"),
    [
        ("xx.xx.", "......", []),
        ("xx.xxx_.x.", ".....xx.x.", [(5, "a", 3, False)]),
        ("x_x_x", "....x", [(4, "a", 0, False)]),
        ("ssssx", "....x", [(4, "a", 0, False)]),
        ("xxx" + DAY[1:] + "x" + DAY, "..x" + DAY[1:] + "x" + DAY, [(2, "a", 0, False), (50, "a", 0, True)]),
        (
            "xxx" + DAY + "xxx",
            "..x" + DAY + "..x",
            [(2, "a", 0, False), (26, "a", 0, True), (29, "a", 27, False)],
        ),
    ],
)
def test_three_bad_rows_raise_an_incident_and_a_clear_day_closes_it(rows, lasting, events):
    assert run(a=rows) == (lasting, events)


def test_faults_that_begin_together_share_an_incident_until_the_last_has_ended():
    rows = {"a": "xxx", "b": "......xxxx" + DAY + ".", "c": ".......xxx_" + "_" * 24}
    assert run(**rows)[1] == [
        (2, "a", 0, False),
        (8, "ab", 0, False),
        (9, "c", 7, False),
        (33, "ab", 0, True),
    ]
    assert run(a="ssssx", b="..xxx")[1] == [(4, "a", 0, False), (4, "ab", 0, False)]
    assert run(cause=str, a="xxx", b="xxx")[1] == [(2, "a", 0, False), (2, "b", 0, False)]


def test_an_episode_goes_on_in_the_next_rows_and_raises_nothing_more_once_it_is_closed():
    episodes = Episodes()
    run(episodes, a="xxx", b=".xx")
    assert run(episodes, 3, a="x", b="x")[1] == [(0, "ab", 0, False)]
    assert [one.closed_s for one in episodes.close("a", at(1))] == [at(1)]
    assert run(episodes, 4, a="xxx" + DAY, b=".") == ("xxx" + DAY, [])
    assert episodes == Episodes()


def test_a_fault_is_dated_from_when_it_began_and_a_short_dropout_or_glitch_raises_nothing():
    marks = np.array(["dead", "dead", "dead", "jumped", "jumped", "frozen", "", "", "noisy"], object)
    lead_s = HOUR_S * np.array([0, 23, 24, 11, 12, 7, 0, 0, 0])
    table = Table(hours(9), {"g": np.array([0] * 6 + [np.nan, 0, 0])}, {"g_fault": marks})
    one, other = faults(Screened(table, {"g": lead_s}), ["raw"], np.arange(9) < 8, WORDING)
    assert [drawn(mask) for mask in (one.bad, one.good, one.too_soon)] == [
        "xxxxxx...",
        ".......x.",
        ".x.x.....",
    ]
    assert (other.key, drawn(other.good)) == ("raw", "xxxxxxxx.")
    incident, cause = one.describe(5, at(0))
    evidence = (
        "g is frozen: it keeps repeating one value. It is left out, and the other channels are still judged."
    )
    assert (incident, cause) == (
        Incident(incident.id, "instrument", hours(6)[5], at(-2 / 24), ("g",), evidence),
        "frozen",
    )
    assert incident.id.startswith("instrument-20240131-050000-")
    assert incident.id != other.describe(5, at(0))[0].id
    assert other.describe(5, hours(6)[5])[0].onset_s == hours(6)[5]


@pytest.mark.parametrize(
    ("bounds", "bad"), [({"low": 0}, "x....."), ({"high": 0}, "..xx.x"), ({"low": -1, "high": 2}, "x....x")]
)
def test_a_value_beyond_a_fixed_limit_is_bad(bounds, bad):
    values = np.array([-3, 0, 0.5, 2, np.nan, 2.5])
    condition = breach({}, FixedLimit(channel="g", **bounds), hours(6), values, WORDING)
    assert drawn(condition.bad) == bad
    assert (condition.good == ~condition.bad & np.isfinite(values)).all()


@pytest.mark.parametrize(
    ("value", "size", "words"),
    [
        (-3.12345, -2.12345, "is -3.123 mm, below its fixed limit of -1"),
        (2.5, 0.5, "is 2.5 mm, above its fixed limit of 2"),
        (1.5, 1.5, "has changed by 1.5 mm in a day, more than its fixed limit of 1"),
    ],
)
def test_a_crossed_limit_says_by_how_much(value, size, words):
    limit = FixedLimit(channel="g", low=-1, high=2, change_per_day=1)
    condition = breach({}, limit, hours(4), np.array([0, 0, 0, value]), WORDING)
    incident, cause = condition.describe(3, at(0))
    assert incident == Incident(incident.id, "structure", hours(4)[3], at(0), ("g",), f"g {words}.", size)
    assert (cause, incident.id[:26]) == ("g", "structure-20240131-030000-")


@pytest.mark.parametrize("parts", [1, 7, 70])
def test_a_daily_change_is_from_a_day_before_and_across_a_gap_it_is_a_rate(parts):
    time_s = np.append(hours(69), hours(69)[-1] + 4 * DAY_S - HOUR_S)
    values = np.append(np.arange(69) / 8, 67 / 8 + 12.4)
    values[50] = np.nan
    limit, last_day, found = FixedLimit(channel="g", change_per_day=3), {}, []
    for rows in np.split(np.arange(70), parts):
        condition = breach(last_day, limit, time_s[rows], values[rows], WORDING)
        found += [(condition.describe(row, 0)[0].size, condition.bad[row]) for row in range(len(rows))]
        assert all(kept.shape[1] <= 26 for kept in last_day.values())
    assert [found[row] for row in (5, 25, 49, 68)] == [(0.5, False), (3, False), (3, False), (3, False)]
    assert found[69] == (pytest.approx((values[69] - values[68]) * 24 / 95), True)


def lost(table, counted=None, **limits):
    bundle = exact_bundle("f1 f2 f3 g", **limits)
    modes = LostModes(bundle.manifest, bundle.manifest.limits, Wording((), {}))
    state, episodes, events = modes.start(), Episodes(), []
    counted = np.ones((len(table), 3), bool) if counted is None else np.tile(counted[:, None], 3)
    for rows in np.array_split(np.arange(len(table)), 6):
        conditions = modes.conditions(state, table.rows(rows), counted[rows])
        events += [one for _, one in episodes.update(table.time_s[rows], conditions)[1]]
    return events


def without_f1(**changes):
    return exact_table("f1 f2 f3 g", 3, **{"f1": {0.5: np.nan}} | changes)


def without_known_modes(**changes):
    return exact_table(
        "f1 f2 f3 f9 g g9", 3, **{name: {0.5: np.nan} for name in ("f1", "f2", "f3")} | changes
    )


def rows_missed(events):
    return [round((one.raised_s - at(0.5)) / HOUR_S) + 1 for one in events if one.channels == ("f1",)]


@pytest.mark.parametrize(
    ("limits", "kind", "rows", "words"),
    [({}, "structure", 10, "nearly always found"), ({"vanished_rows": None}, "notice", 6, "come and gone")],
)
def test_a_lost_mode_is_dated_from_its_first_absence_and_closes_when_it_is_back(limits, kind, rows, words):
    raised, closed = lost(without_f1(f1={0.5: np.nan, 1.5: 0}), **limits)
    assert (raised.kind, raised.onset_s, rows_missed([raised])) == (kind, at(0.5), [rows])
    assert raised.evidence.startswith("Mode f1 has disappeared since about 2024-01-31 12:00 UTC")
    assert words in raised.evidence
    assert closed == replace(raised, closed_s=at(2.5) - HOUR_S)


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        (without_f1(f2={0.5: np.nan}), [10]),
        (without_f1(f2=np.nan, f3=np.nan), []),
        (without_f1(f2={0.5: np.nan, 1: 0}, f3={0.5: np.nan, 1: 0}), [22]),
        (without_f1(t={0: -13, 0.25: 0}), [31]),
        (without_known_modes(t=-13), [10]),
        (without_known_modes(f9=np.nan), []),
    ],
)
def test_a_row_counts_against_a_mode_as_far_as_it_could_have_been_found(table, rows):
    events = [replace(one, channels=("f1",)) for one in lost(table) if "f1" in one.channels]
    assert rows_missed(events[:1]) == rows


@pytest.mark.parametrize(("faulty", "rows"), [("a1", []), ("f2", []), ("g", [10]), ("t", [10])])
def test_no_mode_is_lost_while_an_accelerometer_is_faulty(faulty, rows):
    table = without_f1()
    marks = {
        f"{faulty}_fault": np.full(len(table), "dead", object),
        "remark": np.full(len(table), "x", object),
    }
    assert rows_missed(lost(replace(table, texts=marks))) == rows


def test_the_count_of_absences_starts_again_after_works():
    table = without_f1()
    assert rows_missed(lost(table, table.time_s != at(0.75))) == [17]


def test_modes_that_are_lost_at_different_times_have_incidents_of_their_own():
    table = without_f1(f2={2: np.nan})
    table = replace(table, texts={"a1_fault": np.where(table.time_s < at(0.6), "dead", "").astype(object)})
    first, second = lost(table)
    assert [(one.channels, one.onset_s) for one in (first, second)] == [(("f1",), at(0.5)), (("f2",), at(2))]
    assert (rows_missed([first]), second.raised_s) == ([13], at(2) + 9 * HOUR_S)


@pytest.mark.parametrize(
    ("modes", "found", "counts"), [(2, 1, True), (4, 1, False), (5, 2, True), (6, 2, False)]
)
def test_a_row_counts_if_it_has_half_of_the_other_modes(modes, found, counts):
    names = [f"f{number}" for number in range(1, modes + 1)]
    bundle, table = exact_bundle(" ".join(names)), exact_table(" ".join(names[:found]), 1)
    checks = LostModes(bundle.manifest, bundle.manifest.limits, WORDING)
    assert checks.conditions(checks.start(), table, np.ones((24, modes), bool))[-1].bad.any() == counts


def test_a_limit_on_a_channel_that_nothing_measures_says_so():
    evidence = Wording((), {"g1": described("g1")}).fault("g11", "unmeasured")
    assert all(words in evidence for words in ("g11", "'g1'", "in the site file."))


def test_an_unknown_mode_counts_only_in_the_rows_that_have_it():
    events = lost(without_known_modes(f9={0: np.nan, 1: 0}))
    assert events[0].raised_s == at(1) + 9 * HOUR_S


def test_a_mode_that_comes_and_goes_is_lost_after_its_own_longest_gap():
    limits = exact_limits("f1 f2", vanished_rows=None)
    first = limits.channels[0].model_copy(update={"longest_gap_s": 20 * HOUR_S})
    bundle = ExactBundle(limits.model_copy(update={"channels": (first, *limits.channels[1:])}))
    checks = LostModes(bundle.manifest, bundle.manifest.limits, WORDING)
    conditions = checks.conditions(checks.start(), exact_table("f2", 1), np.ones((24, 2), bool))
    assert conditions[0].bad.argmax() == 17  # and the third such row raises the notice


def test_modes_that_are_lost_in_one_row_have_ids_of_their_own_and_date_from_their_last_value():
    bundle, table = exact_bundle("f1 f2 f3"), exact_table("f1 f2 f3", 0.25, f1={0.25: np.nan})
    checks = LostModes(bundle.manifest, bundle.manifest.limits, WORDING)
    state = checks.start()
    for rows in (slice(5), slice(5, 6)):
        conditions = checks.conditions(state, table.rows(rows), np.ones((len(table.rows(rows)), 3), bool))
    first, second = (one.describe(0, at(1))[0] for one in conditions[:2])
    assert (first.onset_s, first.id[:-4]) == (at(0.25), "structure-20240131-060000-")
    assert first.id != second.id


def test_an_id_is_the_same_in_every_time_zone(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        name = incident_id("structure", at(0))
    time.tzset()
    assert name == "structure-20240131-000000"
