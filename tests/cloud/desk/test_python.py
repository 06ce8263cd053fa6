"""The package as researchers use it: DataFrames in and out."""

from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

import spanpulse
from spanpulse import InputError, Period
from spanpulse.notes import note
from spanpulse.simulator import Bridge, Damage
from spanpulse.times import parse_time

BASELINE = "..2024-06-30"


@pytest.fixture(scope="module")
def frame():
    damage = Damage(parse_time("2024-07-10"), {1: 0.05})
    table = Bridge(3, damage=(damage,)).history(parse_time("2024-05-01"), days=80)
    return table.to_pandas()[["f1", "f2", "f3", "temperature"]]


@pytest.fixture(scope="module")
def training(frame):
    return spanpulse.train(frame, BASELINE, model="linear")


@pytest.fixture(scope="module")
def record():
    return Bridge().record(duration_s=300)


def test_a_dataframe_is_judged_and_comes_back_as_one(frame, training):
    assessment = spanpulse.assess(frame, training)
    [incident] = assessment.incidents
    assert incident.channels[0] == "f2"
    assert abs(incident.onset - datetime(2024, 7, 10, tzinfo=UTC)).total_seconds() < 4 * 3600
    rows = assessment.to_pandas()
    assert rows.index.equals(frame.index) and str(rows.index.tz) == "UTC"
    assert (rows["f2_expected"] + rows["f2_residual"] - frame["f2"]).abs().max() < 1e-9
    assert rows["state"].iloc[-1] == assessment.state == "alarm"


@pytest.mark.parametrize(
    "baseline",
    [
        (None, date(2024, 6, 30)),
        ("2024-01-01", "2024-06-30"),
        (pd.Timestamp("2024-01-01"), pd.Timestamp("2024-07-01 01:59", tz="Europe/Zurich")),
        Period(datetime(2024, 1, 1, tzinfo=UTC), np.datetime64("2024-06-30T23:30")),
    ],
)
def test_a_period_is_given_in_any_usual_way(frame, baseline):
    period = Period.of(baseline)
    times = frame.index.map(pd.Timestamp.timestamp).to_numpy()
    assert times[period.contains(times)].max() == times[Period.parse(BASELINE).contains(times)].max()


def test_a_dataframe_keeps_its_names_and_descriptions(frame):
    named = frame.rename(columns={"f1": "Pier 2, x"}).reset_index()
    stated = {"Pier 2, x": {"quantity": "tilt", "unit": "mrad", "place": "Pier 2"}}
    training = spanpulse.train(named, BASELINE, descriptions=stated, model="linear")
    again = spanpulse.train(training.baseline.to_pandas(), BASELINE, model="linear")
    channel = again.bundle.manifest.descriptions["Pier 2, x"]
    assert (channel.measures, channel.place) == ("tilt in mrad", "Pier 2")


def test_a_name_in_fahrenheit_yields_to_the_scale_that_a_bundle_was_trained_on(frame):
    named = frame.rename(columns={"temperature": "temp_F"})
    training = spanpulse.train(named, BASELINE, descriptions={"temp_F": {"unit": "°C"}}, model="linear")
    conformed = training.bundle.conformed(spanpulse.read_table(named))
    assert conformed["temp_F"] == pytest.approx(frame["temperature"].to_numpy(), nan_ok=True)


def test_vibration_comes_as_a_dataframe_or_an_array(record):
    expected = [mode.frequency_hz for mode in spanpulse.identify(record).modes]
    frame = record.to_pandas()
    assert spanpulse.Record(frame, 100).channels == record.channels
    for found in (spanpulse.identify(frame), spanpulse.identify(record.samples, rate_hz=record.rate_hz)):
        assert list(found.to_pandas()["frequency_hz"]) == pytest.approx(expected, rel=1e-4)
    with pytest.raises(InputError, match="rate_hz says 40"):
        spanpulse.identify(frame, rate_hz=40)


def test_a_record_is_tracked_window_by_window():
    bridge = Bridge()
    record = bridge.record(duration_s=900)
    rows = spanpulse.track(record.to_pandas(), window="5min").to_pandas()
    assert len(rows) == 3
    assert rows["f1"].median() == pytest.approx(
        bridge.frequencies(np.array([record.start_s]))[0, 0], rel=0.01
    )


def test_results_print_in_a_line_and_as_tables_in_a_notebook(frame, training, record):
    found, assessment = spanpulse.identify(record), spanpulse.assess(frame, training)
    for result in (record, found, training, training.baseline, assessment, spanpulse.trends(frame)):
        assert len(repr(result)) < 250 and "\n" not in repr(result)
        assert "<table" in result._repr_html_()
    assert repr(found.modes[0]).startswith("<Mode: 1.")
    named = spanpulse.Table(np.zeros(1), {"<script>": np.zeros(1)})
    assert "<script>" not in named._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda frame, bundle: spanpulse.train(frame.to_numpy(), BASELINE), "DataFrame"),
        (lambda frame, bundle: spanpulse.train(frame, 2024), "not a period"),
        (lambda frame, bundle: spanpulse.train(frame, BASELINE, targets="f11"), "did you mean 'f1'"),
        (lambda frame, bundle: spanpulse.train(frame, BASELINE, descriptions={"f": {}}), "no column 'f'"),
        (lambda frame, bundle: spanpulse.train(frame, BASELINE, descriptions={"f1": {"role": "x"}}), "role"),
        (lambda frame, bundle: spanpulse.train(frame, BASELINE, options={}), "must be TrainingOptions"),
        (lambda frame, bundle: spanpulse.assess(bundle, frame), "DataFrame"),
        (lambda frame, bundle: spanpulse.assess(frame, frame), "Bundle"),
        (lambda frame, bundle: spanpulse.assess(frame), "bundle or a baseline"),
        (lambda frame, bundle: spanpulse.identify(np.zeros((999, 2))), "rate_hz"),
        (lambda frame, bundle: spanpulse.identify(np.zeros((999, 2)), rate_hz="50"), "sample rate"),
        (lambda frame, bundle: spanpulse.identify({"a": 1}), "Record"),
        (lambda frame, bundle: spanpulse.trends(None), "not None"),
        (lambda frame, bundle: spanpulse.trends(frame, term=2), "no option 'term'"),
        (
            lambda frame, bundle: spanpulse.assess(frame, baseline=BASELINE, timezone="UTC"),
            "go to read_table",
        ),
    ],
)
def test_a_wrong_argument_is_an_input_error(frame, training, call, message):
    with pytest.raises(InputError, match=message):
        call(frame, training.bundle)


def test_the_namespace_lists_its_names():
    assert {"identify", "track", "train", "assess", "trends", "Table"} <= set(dir(spanpulse))
    assert all(getattr(spanpulse, name) for name in dir(spanpulse))


def test_a_dataframe_is_described_as_its_file_is(data):
    for path in sorted((data / "field").glob("*.csv")):
        tables = spanpulse.read_table(path), spanpulse.read_table(pd.read_csv(path))
        of_file, of_frame = ([(one.measures, one.role) for one in t.channels.values()] for t in tables)
        assert of_frame == of_file, path.name


def test_the_readers_notes_are_still_given_after_tracking(caplog):
    spanpulse.track(Bridge().record(duration_s=60), window="1min")
    note("This row was left out.")
    assert "This row was left out." in caplog.text
