"""The forms that each maker's format takes, beyond those of the sample files."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pymseed import MS3TraceList

from spanpulse import InputError, read_record, read_table
from spanpulse.readers import find_recordings
from spanpulse.times import iso

X = np.random.default_rng(0).normal(0, 200, (400, 2)).round(3)


def labview(step_s=0.01, x="One", starts_s=(0, 1, 2, 3), restart=False, decimal="."):
    text = "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t.\n***End_of_Header***\t\n"
    for rows, start_s in zip(np.split(X, len(starts_s)), starts_s, strict=True):
        origin_s = 0 if restart else start_s
        text += (
            "\t\nNotes\tX values guaranteed valid only for a\t\nChannels\t2\t\nDate\t2024/03/14\t2024/03/14\n"
        )
        text += (
            f"Time\t09:30:{start_s:019.16f}\nY_Unit_Label\t\tVolts\nX0\t{origin_s:.16E}\t{origin_s:.16E}\n"
        )
        text += f"Delta_X\t{step_s:.6f}\t{step_s:.6f}\n***End_of_Header***\t\nX_Value\ta\tb\tComment\n"
        for row, (a, b) in enumerate(rows):
            time = f"{origin_s + row * step_s:.6f}" if x == "One" else ""
            text += f"{time}\t{a}\t{b}" + "\tfirst" * (row == 0) + "\n"
    return text.replace(".", decimal)


@pytest.mark.parametrize("x", ["One", "No"])
@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("decimal", ".,")
def test_labviews_segments_keep_their_gaps(save, x, restart, decimal):
    record = read_record(save(labview(x=x, starts_s=(0, 1, 2, 5), restart=restart, decimal=decimal)))
    assert (record.rate_hz, record.units, iso(record.start_s)) == (100, ("", "Volts"), "2024-03-14T09:30:00Z")
    assert_array_equal(record.samples, np.insert(X, [300] * 200, np.nan, axis=0))


def test_labviews_rounded_or_default_step_is_not_believed(save):
    fast = labview(1 / 25_600, "No", np.arange(4) / 256)
    assert read_record(save(fast)).rate_hz == pytest.approx(25_600)
    with pytest.raises(InputError, match="--rate"):
        read_record(save(labview(1, starts_s=[0])))
    assert_array_equal(read_record(save(labview(1, starts_s=[0])), rate_hz=100).samples, X)


def fields(values, form, count):
    return "".join(
        "".join(map(form.format, row)) + "\n" for row in np.split(values, range(count, 400, count))
    )


def test_channels_follow_one_another_in_fields_that_touch(save):
    text = "".join(
        f"CORRECTED ACCELEROGRAM  CHAN  {number}:  UP\n TRIGGER TIME: 1/17/94, 12:31: 3.5 GMT\n"
        "   400 POINTS OF ACCEL DATA EQUALLY SPACED AT  .020 SEC.  (UNITS: CM/SEC/SEC)\n"
        f"{fields(X[:, number - 3], '{:10.5f}', 8)}/&  END OF DATA FOR CHANNEL {number}\n"
        for number in (3, 4)
    )
    record = read_record(save(text))
    assert (record.channels, record.units[0], record.rate_hz) == (("chan3", "chan4"), "cm/s2", 50)
    assert iso(record.start_s) == "1994-01-17T12:31:03.500000Z"
    assert_array_equal(record.samples, X)
    with pytest.raises(InputError, match="cut off"):
        read_record(save(text[:-300]))


def test_a_step_with_an_exponent_and_a_header_without_a_step(save):
    body = fields(X[:, 0], "{:15.7E}", 5)
    assert read_record(save("A\nB\nUNITS OF G\nNPTS=  400, DT= .5000E-02 SEC\n" + body)).rate_hz == 200
    cosmos = "Corrected acceleration (Format v01.20 with 13 text lines)\n 100 -999 -999\n"
    path = save(f"{cosmos}  400 acceleration pts, approx  2 secs, units=cm/sec2(04),Format=(5E15.7)\n{body}")
    with pytest.raises(InputError, match="--rate"):
        read_record(path)
    assert_array_equal(read_record(path, rate_hz=200).samples, X[:, :1])


@pytest.mark.parametrize("kind", ["SAC", "TSPAIR", "SLIST", "GSE2"])
def test_what_obspy_writes(tmp_path, kind):
    import obspy

    facts = {"sampling_rate": 128, "starttime": obspy.UTCDateTime(2024, 3, 14, 9, 30), "station": "DECK"}
    obspy.Trace(X[:, 0].astype(np.int32), facts).write(str(tmp_path / "file"), kind)
    record = read_record(tmp_path / "file")
    assert (record.rate_hz, iso(record.start_s)) == (128, "2024-03-14T09:30:00Z")
    assert_array_equal(record.samples[:, 0], X[:, 0].astype(int))


@pytest.mark.parametrize(("true_hz", "every"), [(48.2, 1), (50.3, 1), (49.8, 4)])
def test_a_clock_that_is_off_shows_in_the_blocks_times(tmp_path, true_hz, every):
    """Some recorders set the time anew only in every few blocks."""
    counts, blocks = np.tile(X[:, 0], 30).astype(np.int32), []
    for first in range(0, len(counts), 100):
        anew, traces = first - first % (100 * every), MS3TraceList()
        start_s = 1.7e9 + anew / true_hz + (first - anew) / 50
        traces.add_data("FDSN:XX_A__H_N_Z", counts[first : first + 100], "i", 50.0, starttime_seconds=start_s)
        blocks += traces.generate(format_version=2, max_record_length=512)
    (tmp_path / "file").write_bytes(b"000001".ljust(512) + b"".join(blocks))
    record = read_record(tmp_path / "file")
    assert record.rate_hz == pytest.approx(true_hz, rel=2e-4)
    assert_array_equal(record.samples[:, 0], counts)


def test_campbells_arrays_are_kept_apart_and_months_are_no_days(save):
    hours = "".join(f"60,2024,15,{100 * hour},{hour / 2},-.5\n" for hour in range(1, 25))
    table = read_table(save(hours + "24,2024,15,2400,12.25\n"))
    assert iso(table.time_s[-1]) == "2024-01-16T00:00:00Z"
    assert_allclose(table.matrix(["array60_ch1", "array60_ch2", "array24_ch1"])[-1], [12, -0.5, 12.25])
    with pytest.raises(InputError, match="--time-column"):
        read_table(
            save("".join(f"260,2024,{n // 3 + 1},{n % 3 * 9 + 1},{x}\n" for n, x in enumerate(X[:9, 0])))
        )


def test_grafanas_thousands_are_not_kelvin(save):
    with pytest.raises(InputError, match="thousands"):
        read_table(save("Time,load\n2024-03-01,950\n2024-03-02,1.05 K\n"))


def test_an_archive_named_with_short_years_is_asked_about(save, tmp_path):
    for hour in range(24):
        save("x", f"deck_170130{hour:02}00.csv")
    with pytest.raises(InputError, match="--year-first"):
        find_recordings([tmp_path])
    assert len(find_recordings([tmp_path], year_first=True)) == 24


def test_counts_near_the_middle_of_twelve_bits_are_no_years(save):
    counts = (X[:, [0, 1, 0, 1]] / 50 + np.array([2040, 300, 1030, 500])).round()
    rows = (",".join(f"{cell:.0f}" for cell in [number, *row]) + "\n" for number, row in enumerate(counts))
    assert_array_equal(read_record(save("".join(rows)), rate_hz=100).samples, counts)


def test_spaces_that_do_not_break_lose_no_unit(save):
    header = "A\nB\nIN UNITS OF G\n".replace(" ", "\xa0") + "NPTS=  400, DT= .01 SEC\n"
    assert read_record(save(header + fields(X[:, 0], "{:15.7E}", 5))).units == ("g",)
