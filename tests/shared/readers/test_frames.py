"""DataFrames are read as files are, and keep their names."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from spanpulse import read_table
from spanpulse.inputs import as_records

X = np.random.default_rng(0).normal(size=(1000, 2))
SECONDS = np.arange(len(X)) / 50
MOMENTS = pd.Timestamp("2024-03-01") + pd.to_timedelta(SECONDS, "s")
PLAIN = pd.DataFrame(X, columns=["a [g]", "b"])
RECORDS = {
    "dates": PLAIN.set_axis(MOMENTS),
    "durations": PLAIN.set_axis(MOMENTS - MOMENTS[0]),
    "seconds": PLAIN.set_axis(SECONDS),
    "t": PLAIN.assign(t=SECONDS),
    "milliseconds": PLAIN.assign(**{"Time (ms)": 20 * PLAIN.index}),
    "text, a label and a temperature": PLAIN.assign(at=MOMENTS.astype(str), run="A", temperature=20.0),
    "no times": PLAIN,
}


@pytest.mark.parametrize("form", RECORDS)
def test_times_are_no_channel_and_dropped_rows_are_a_gap(form):
    kept = (SECONDS < 5) | (SECONDS >= 7)
    for rate_hz in (50,) if form == "no times" else (50, None):
        (record,) = as_records(RECORDS[form][kept], rate_hz)
        assert (record.channels, record.units, record.rate_hz) == (("a [g]", "b"), ("g", ""), 50)
        assert_array_equal(record.samples, np.where(kept[:, None], X, np.nan))


def test_an_index_of_dates_is_the_time_and_reading_options_hold():
    days = pd.date_range("2024-01-01", periods=len(X), name="measured")
    frame = PLAIN.set_axis(days).assign(upload_time=days + pd.Timedelta("400D"))
    assert read_table(frame).time_s[0] == days[0].timestamp()
    assert read_table(frame["b"], timezone="+01:00").time_s[0] == days[0].timestamp() - 3600
    assert read_table(frame, time_column="measured").time_s[0] == days[0].timestamp()
    assert read_table(frame, time_column="upload_time").time_s[0] == days[400].timestamp()
