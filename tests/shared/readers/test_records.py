import bz2
import io
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
import pyuff
from nptdms import ChannelObject, TdmsWriter
from numpy.testing import assert_allclose, assert_array_equal
from pymseed import MS3TraceList
from scipy.io import savemat, wavfile

from spanpulse.errors import InputError
from spanpulse.readers import find_recordings, read_record, read_with_temperatures
from spanpulse.times import iso

START_S = 1_710_331_200.0
N = 2000
T = np.arange(N) / 100
X = np.random.default_rng(1).normal(size=(N, 2)).round(5)


def wave(time_s):
    return np.column_stack([np.sin(2 * np.pi * 3.1 * time_s), np.cos(2 * np.pi * 7.3 * time_s)])


def csv(times=T, header="time,a,b", values=X, separator=","):
    rows = (
        values.tolist()
        if times is None
        else [[t, *row] for t, row in zip(times, values.tolist(), strict=True)]
    )
    return "".join([header + "\n" if header else "", *(separator.join(map(str, row)) + "\n" for row in rows)])


def stamps(form, time_s=T, cut=0):
    return [
        text[: len(text) - cut]
        for text in pd.to_datetime(np.round((START_S + time_s) * 1e3), unit="ms").strftime(form)
    ]


def written(write, *arguments, **options):
    stream = io.BytesIO()
    write(stream, *arguments, **options)
    return stream.getvalue()


def tdms(stream, *channels):
    with TdmsWriter(stream) as writer:
        writer.write_segment([ChannelObject("group", *channel) for channel in channels])


def timing(rate_hz, unit="g"):
    start = np.datetime64(int(START_S), "s").astype("datetime64[us]")
    return {"wf_increment": 1 / rate_hz, "unit_string": unit, "wf_start_time": start}


def mat_73(stream):
    with h5py.File(stream, "w", userblock_size=512) as file:
        file["acc"], file["Fs"] = X.T, [[100.0]]
        file["note"] = np.array([[ord(letter)] for letter in "x" * 3000], np.uint16)
        file["note"].attrs["MATLAB_class"] = np.bytes_("char")
    stream.seek(0)
    stream.write(b"MATLAB 7.3 MAT-file")


def miniseed(path, channel, counts, start_s=START_S, rate_hz=100.0, version=2):
    traces = MS3TraceList()
    traces.add_data(
        f"FDSN:XX_DECK__{'_'.join(channel)}", counts.astype(np.int32), "i", rate_hz, starttime_seconds=start_s
    )
    traces.to_file(path, format_version=version, max_record_length=512)
    return path


def phone_zip(stream):
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("Raw Data.csv", SAME["phone"])
        archive.writestr("meta/device.csv", '"property","value"\n"version","1.1.16"\n"build","1011602"\n')
        archive.writestr(
            "meta/time.csv", '"event","experiment time","system time"\n"START",0,1.7e9\n"PAUSE",20,1.71e9\n'
        )


LABVIEW = (
    "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nDate\t2024/03/13\nTime\t12:00:00.5\n"
    "***End_of_Header***\t\n\t\nChannels\t2\t\t\nSamples\t2000\t2000\t\nDate\t2024/03/13\t2024/03/13\t\n"
    "Time\t12:00:00.5\t12:00:00.5\t\nY_Unit_Label\tg\tg\t\nX_Dimension\tTime\tTime\t\nX0\t0.0E+0\t0.0E+0\t\n"
    "Delta_X\t0.010000\t0.010000\t\n***End_of_Header***\t\t\t\nX_Value\ta\tb\tComment"
)
EXTRAS = np.column_stack([X, 20 + T / 100, np.arange(N) % 256, 3.7 - T / 1000])
SAME = {
    "clean": csv(),
    "no header": csv(header=""),
    "numpy's text": written(np.savetxt, np.column_stack([T, X]), header="t a b"),
    "milliseconds": csv(np.arange(N) * 10, "Time [ms],a,b"),
    "unit in the name": csv(np.arange(N) * 10_000 + 5_000_000, "t_us,a,b"),
    "uptime": csv(np.arange(N) * 10 + 20_000, "millis,a,b"),
    "seconds like a year": csv(T + 1990),
    "seconds like a spreadsheet's date": csv(T + 45_000),
    "units row": csv(np.arange(N) * 10, "time,a,b\nms,g,g"),
    "decimal commas": csv(header="Zeit;a;b", separator=";").replace(".", ","),
    "decimal commas and spaces": csv(header="t a b", separator=" ").replace(".", ","),
    "iso": csv(stamps("%Y-%m-%dT%H:%M:%S.%fZ")),
    "day first": csv(stamps("%d.%m.%Y,%H:%M:%S.%f", cut=3), "Date,Time,a,b"),
    "clock only": csv(stamps("%H:%M:%S:%f", cut=3)),
    "clock past midnight": csv(stamps("%H:%M:%S.%f", T + 43_190)),
    "spreadsheet's minutes": csv(stamps("%M:%S.%f", T - 10, cut=4)),
    "whole seconds": csv(stamps("%Y-%m-%d %H:%M:%S", T + 0.37)),
    "whole unix seconds": csv((START_S + T + 0.37).astype(int)),
    "coarse stamps and a fine count": csv(
        [f"{a},{t}" for a, t in zip(stamps("%Y-%m-%d %H:%M"), T, strict=True)], "date,elapsed [s],a,b"
    ),
    "packets": csv((np.arange(N) // 25 * 0.25 + np.arange(N) % 25 * 1e-5).round(6)),
    "unix ns": csv(
        [f"{int(START_S) * 10**9 + n * 10**7},{n / 100}" for n in range(N)], "time,seconds_elapsed,a,b"
    ),
    "spreadsheet days": csv((START_S + T) / 86400 + 25569),
    "newest first": csv(T[::-1], values=X[::-1]),
    "shuffled, repeated": csv(
        T[(order := np.random.default_rng(2).permutation(N + 300) % N)], values=X[order]
    ),
    "sent twice": csv() + csv(T[500:900], "", X[500:900]),
    "a unit in the cell": csv([f"{10 * row} ms" for row in range(N)]),
    "pandas' durations": csv(pd.to_timedelta(10 * np.arange(N), "ms")),
    "bzip2": bz2.compress(csv().encode(), 1),
    "rate above": "Logger 7\nSample rate: 100 Hz\n" + csv(None, "a,b"),
    "step above, no names": "Sampling interval (ms),10\nChannels,2\n" + csv(None, ""),
    "index and rate": "# fs = 0.1 kHz\n" + csv(range(N), "sample,a,b"),
    "names in a comment": ";Title, X16-1D, logger, v2\n;SampleRate, 100,Hz\n"
    + csv(header=";Headers, time,a,b"),
    "events above": "Events\nType,Event,Time\n1,started,0.0\n2,stopped,20.0\n\n" + csv(header="Time (s),a,b"),
    "spaces in tabbed cells": csv([f"{t}\tWT 901" for t in T], "Time\tDevice name\ta\tb", separator="\t"),
    "labview": csv(header=LABVIEW, separator="\t"),
    "housekeeping": csv(header="time,a,b,Temp,seq,battery [V]", values=EXTRAS),
    "phone": csv([f"{t:.9E}" for t in T], '"Time (s)","Acceleration x (m/s^2)","Acceleration y (m/s^2)"'),
    "stacked": pd.DataFrame(X, pd.Index(T, name="time"), ["a", "b"])
    .melt(ignore_index=False, var_name="channel")
    .to_csv(),
    "npy with time": written(np.save, np.column_stack([T, X])),
    "npz": written(np.savez, data=X.T, sample_rate=100),
    "mat": written(savemat, {"acc": X.T, "t": T, "modes": np.ones((2, 6))}),
    "mat 4": written(savemat, {"acc": X, "fs": 100.0}, format="4"),
    "mat structure": written(savemat, {"run": {"a": X[:, 0], "b": X[:, 1], "dt": 0.01}}, do_compression=True),
    "mat 7.3": written(mat_73),
    "tdms": written(
        tdms, ("a", X[:, 0], timing(100)), ("b", X[:, 1], timing(100)), ("air", T[:20], timing(1, "degC"))
    ),
    "tdms with a time channel": written(tdms, ("Time", T), ("a", X[:, 0]), ("b", X[:, 1])),
    "wav": written(wavfile.write, 100, X),
    "parquet": pd.DataFrame(X, pd.to_timedelta(T, "s"), ["a", "b"]).to_parquet(),
}
SAME["phone's zip"] = written(phone_zip)


@pytest.mark.parametrize("form", SAME)
def test_a_record_in_any_form_equals_the_clean_one(save, form):
    record = read_record(save(SAME[form]))
    assert record.rate_hz == 100
    assert_array_equal(record.samples, X)


NO_RATE = {
    "npy": written(np.save, X),
    "npy of rows": written(np.save, X.T),
    "text": csv(None, ""),
    "index": csv(range(N), "time,a,b"),
    "numbered sensors": csv([""] * N, ",101,102"),
    "a spectrum's axis": csv(header="Frequency (Hz),a,b"),
    "pandas": pd.DataFrame(X).to_csv(),
    "time with no unit": csv(np.arange(N) * 10),
    "stamps to the minute": csv(stamps("%Y-%m-%d %H:%M")),
}


@pytest.mark.parametrize("form", NO_RATE)
def test_a_missing_rate_is_asked_for(save, form):
    path = save(NO_RATE[form])
    with pytest.raises(InputError, match="--rate"):
        read_record(path)
    record = read_record(path, rate_hz=100)
    assert record.rate_hz == 100
    assert_array_equal(record.samples, X)


@pytest.mark.parametrize("header", ["", "acceleration\n"])
def test_one_column_with_decimal_commas(save, header):
    text = header + "".join(f"{value:.5f}\n" for value in X[:, 0]).replace(".", ",")
    assert_array_equal(read_record(save(text), rate_hz=100).samples, X[:, :1])


@pytest.mark.parametrize("form", ["iso", "day first", "unix ns", "tdms", "spreadsheet days"])
def test_the_start_comes_from_the_file(save, form):
    assert read_record(save(SAME[form], "2020-01-01_00-00")).start_s == pytest.approx(START_S, abs=1e-4)


@pytest.mark.parametrize(
    "name", ["deck_20240313_120000.csv", "2024-03-13T12-00.txt", "2024/03/13/1200.csv", "1710331200"]
)
def test_or_else_from_its_name(save, name):
    assert read_record(save(csv(), name)).start_s == START_S


@pytest.mark.parametrize("rate_hz", [128, 256, 400, 800, 1600, 3200])
def test_times_rounded_to_milliseconds_hide_no_samples(save, rate_hz):
    record = read_record(save(csv((np.arange(N) / rate_hz).round(3))))
    assert record.rate_hz == pytest.approx(rate_hz, rel=1e-4)
    assert_array_equal(record.samples, X)


@pytest.mark.parametrize("jitter", [0, 0.1])
@pytest.mark.parametrize("lost", [[700], range(500, 1400), np.random.default_rng(3).choice(N - 2, 200) + 1])
def test_lost_rows_become_gaps(save, lost, jitter):
    kept = ~np.isin(np.arange(N), lost)
    times = T + np.random.default_rng(4).uniform(-jitter, jitter, N) / 100
    record = read_record(save(csv(times[kept], values=X[kept])))
    assert record.rate_hz == 100
    assert_array_equal(record.samples, np.where(kept[:, None], X, np.nan))


def test_a_gap_between_whole_seconds(save):
    kept = (T < 7) | (T >= 11)
    record = read_record(save(csv((START_S + T[kept]).astype(int), values=X[kept])))
    assert_array_equal(record.samples, np.where(kept[:, None], X, np.nan))


@pytest.mark.parametrize("jitter", [0.1, 0.45])
@pytest.mark.parametrize("truly", [True, False])
def test_jitter_is_undone_only_if_the_samples_share_it(save, jitter, truly):
    times = T + np.random.default_rng(5).uniform(-jitter, jitter, N) / 100
    record = read_record(save(csv(START_S + times, values=wave(times if truly else T))))
    true = wave(record.start_s - START_S + np.arange(len(record.samples)) / record.rate_hz)
    assert record.rate_hz == pytest.approx(100, rel=1e-5)
    assert np.std(record.samples - true) < 0.01


@pytest.mark.parametrize(
    "steps",
    [
        np.linspace(0.0098, 0.0102, N),
        np.repeat([0.005, 0.01], N // 2),
        np.random.default_rng(6).uniform(0.005, 0.015, N),
        np.random.default_rng(7).gamma(4, 0.002, N),
    ],
    ids=["drifts", "halves", "wanders", "ragged"],
)
def test_a_rate_that_changes_keeps_the_frequencies(save, steps):
    times = np.cumsum(steps)
    record = read_record(save(csv(START_S + times, values=wave(times))))
    true = wave(record.start_s - START_S + np.arange(len(record.samples)) / record.rate_hz)
    assert np.nanstd(record.samples - true) < 0.02
    assert np.isnan(record.samples).mean() < 0.01


def test_a_phones_magnitude_is_left_out(save):
    axes = np.random.default_rng(8).normal(size=(N, 3))
    path = save(
        csv(header="time,ax,ay,az,aT", values=np.column_stack([axes, np.linalg.norm(axes, axis=1)]).round(4))
    )
    assert read_record(path).channels == ("ax", "ay", "az")


def test_channels_can_be_named_in_any_case(save, caplog):
    path = save(SAME["housekeeping"])
    assert read_record(path, channels=["TEMP", "a"]).channels == ("Temp", "a")
    assert read_record(path, every_channel=True).channels == ("a", "b", "Temp", "battery")
    assert read_record(path).channels == ("a", "b")
    assert "Left out 'Temp', 'battery'" in caplog.text
    with pytest.raises(InputError, match="no channel 'c'; it has 'a', 'b'"):
        read_record(path, channels=["c"])


def test_temperatures_come_apart_in_celsius(save):
    sparse = np.where(np.arange(N) % 100 == 50, 68.0, np.nan)
    record, (air,) = read_with_temperatures(
        save(csv(T + 5, "time,a,b,air [°F]", np.column_stack([X, sparse])))
    )
    assert_array_equal(record.samples, X)
    assert (*air.channels, air.rate_hz, air.start_s, air.samples[:, 0].tolist()) == (
        "air",
        1,
        pytest.approx(0.5),
        [20] * 20,
    )


@pytest.mark.parametrize("other_hz", [50, 128, 250])
def test_another_rate_is_resampled_without_aliases(save, other_hz):
    times = np.arange(20 * other_hz) / other_hz
    other = 5 + wave(times)[:, 0] + (np.sin(2 * np.pi * 90 * times) if other_hz > 180 else 0)
    channels = [(name, X[:, 0], timing(100)) for name in "abc"]
    record = read_record(save(written(tdms, *channels, ("other", other, timing(other_hz)))))
    assert record.rate_hz == 100
    assert_allclose(record.samples[50:-50, 3], 5 + wave(T)[50:-50, 0], atol=0.01)


def test_files_that_follow_one_another_are_joined(save):
    paths = [
        save(csv(START_S + T[rows], values=X[rows]), f"{rows.start}")
        for rows in (slice(1200, N), slice(0, 1000))
    ]
    expected = X.copy()
    expected[1000:1200] = np.nan
    assert_array_equal(read_record(paths).samples, expected)


def test_files_side_by_side_are_aligned_to_a_fraction_of_a_sample(save):
    paths = [
        save(csv(START_S + T + late_s, values=wave(T + late_s)), name)
        for name, late_s in (("north.csv", 0), ("south.csv", 1.234))
    ]
    record = read_record(paths)
    assert record.channels == ("north:a", "north:b", "south:a", "south:b")
    assert record.start_s == pytest.approx(START_S + 1.234, abs=1e-5)
    assert_allclose(record.samples[:-2, :2], record.samples[:-2, 2:], atol=0.01)


def test_each_sensors_files_stay_one_channel(save):
    paths = [
        save(csv(None, "z", X[rows, column : column + 1]), f"{name}_20240313_1200{rows.start // 100:02}.csv")
        for column, name in enumerate(["north", "south"])
        for rows in (slice(0, 1000), slice(1000, N))
    ]
    record = read_record(paths, rate_hz=100)
    assert record.channels == ("north:z", "south:z")
    assert_array_equal(record.samples, X)


@pytest.mark.parametrize("version", [2, 3])
def test_a_stations_channels_are_aligned(tmp_path, version):
    counts = (X * 1e5).round()
    east = miniseed(tmp_path / "e", "HNE", counts[:, 0], version=version)
    north = miniseed(tmp_path / "n", "HNN", counts[30:, 1], START_S + 0.3, version=version)
    slow = miniseed(tmp_path / "l", "LNZ", counts[:20, 0], rate_hz=1.0, version=version)
    record = read_record([east, north, slow])
    assert record.channels == ("XX.DECK..HNE", "XX.DECK..HNN")
    assert_array_equal(record.samples, counts[30:])
    east.write_bytes(east.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut off"):
        read_record(east)


def test_an_archive_is_grouped_by_time(save, tmp_path):
    names = ["north/20240313_1200.csv", "south/20240313_1200.csv", "north/20240313_1210.csv", "run10", "run2"]
    for name in [*names, "2024-03-14_1.npy", "2024-03-14_2.npy", "README.txt", ".cache/x", "a.tdms_index"]:
        save("x", name)
    for name, channel, late_s in [("s1", "HNE", 0), ("s2", "HNN", 3), ("s3", "HNE", 60)]:
        miniseed(tmp_path / name, channel, X[:, 0], START_S + late_s)
    found = [[str(file.relative_to(tmp_path)) for file in files] for files in find_recordings([tmp_path])]
    assert found == [
        ["2024-03-14_1.npy"],
        ["2024-03-14_2.npy"],
        names[:2],
        [names[2]],
        ["run2"],
        ["run10"],
        ["s1", "s2"],
        ["s3"],
    ]


BAD = {
    "empty": b"",
    "every sample is NaN": written(np.save, X * np.nan),
    "every sample is NaN or": csv(values=X * np.nan),
    "every sample": csv(None, "a,b", X * np.nan),
    "cut off: it has": NO_RATE["npy"][:5000],
    "cut off: line 2,001": csv()[:-12],
    "cut off: its last segment": SAME["tdms"][:-500],
    "MATLAB file is damaged or cut off": SAME["mat"][:5000],
    "WAV file is damaged or cut off": SAME["wav"][:5000],
    "7.3 file is damaged or cut off": SAME["mat 7.3"][:5000],
    "zip file is damaged or cut off": SAME["phone's zip"][:5000],
    "pickled": written(np.save, np.array([{}, {}])),
    "complex": written(np.save, X * 1j),
    r"only '\(10, 10, 10\)'": written(np.save, np.ones((10, 10, 10))),
    "start again": csv() + csv(T, "", -X),
    "times start again": csv() + csv(T + 0.0037, "", -X),
    "nearly all gaps": csv([START_S - 1e6, *(START_S + T[1:])]),
    "sampled at 200 Hz": csv(T / 2),
}


@pytest.mark.parametrize("cause", BAD)
def test_refusals_name_the_file_and_the_cause(save, cause):
    path = save(BAD[cause])
    with pytest.raises(InputError, match=cause) as refusal:
        read_record(path, rate_hz=100)
    assert str(refusal.value).startswith(str(path))


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_record(tmp_path / "absent")
    with pytest.raises(InputError, match="not a regular file"):
        read_record(tmp_path)


@pytest.mark.parametrize(
    ("name", "shape", "rate_hz", "unit", "first"),
    [
        ("vibration/acc_data_hardanger.txt", (3720, 6), 2, "", 5.347218e-02),
        ("vibration/good_tdms_1.tdms", (18000, 8), 30, "g", 0.00521885),
        ("vibration/Example02_Smartphone_Data.csv", (25291, 3), 425.08, "m/s2", 0.01510695),
        ("vibration/BridgeData.mat", (54000, 5), 15, "", 4.84768997e-06),
        ("formats/good_tdms_2.tdms", (15000, 8), 250, "g", 0.9691352),
        ("formats/Sample_UFF58b_bin.uff", (79292, 1), 65536, "Pa", -0.01475526),
        ("formats/binary8byte.uff", (250, 1), 100, "g", 0),
        ("formats/time-history-not-all-columns-filled.uff", (13, 1), 20000, "m/s²", -3.81956),
        ("formats/gaps.mseed", (54376, 1), 200, "counts", -363),
        ("formats/UniBw_2022-04-11_ref_support_load_01AllM100Hz.csv.zip", (72000, 4), 100, "g", 4.931014e-05),
    ],
)
def test_public_records(data, save, name, shape, rate_hz, unit, first):
    record = read_record(save((data / name).read_bytes()))
    assert (record.samples.shape, record.units[0]) == (shape, unit)
    assert (record.rate_hz, record.samples[0, 0]) == pytest.approx((rate_hz, first), rel=1e-5)


def test_a_stations_gaps_and_a_garbled_degree_sign(data):
    record = read_record(data / "formats/gaps.mseed")
    assert (iso(record.start_s), np.isnan(record.samples).sum()) == ("2007-12-31T23:59:59.915000Z", 1648)
    assert read_record(data / "formats/good_tdms_2.tdms", channels=["displacement avg"]).units == ("°",)


@pytest.mark.parametrize(("first", "step"), [(9e8, 1e4), (9e14, 1e7)], ids=["µs", "ns"])
def test_uptime_is_not_mistaken_for_a_date(save, first, step):
    path = save(csv((first + step * np.arange(N)).astype(int), "timestamp,a,b"))
    with pytest.raises(InputError, match="--rate"):
        read_record(path)
    record = read_record(path, rate_hz=100)
    assert (record.rate_hz, record.start_s) == (100, None)


def test_counts_in_columns_named_like_keys_stay_channels(save):
    counts = (X * 5).round()
    assert_array_equal(read_record(save(csv(header="time,Sensor 1,channel", values=counts))).samples, counts)


def test_a_strong_motion_file_wraps_one_channel_over_its_lines(save):
    values = wave(T[:-2]).sum(axis=1).round(5)
    body = "".join("".join(f"{value:15.7E}" for value in values[n : n + 5]) + "\n" for n in range(0, N, 5))
    record = read_record(save("ACCELERATION IN UNITS OF G\nNPTS=  1998, DT=   .0100 SEC\n" + body))
    assert record.rate_hz == 100
    assert_array_equal(record.samples[:, 0], values)
    neighbours = wave(T)[:, :1] * [1, 1.02, 1.04, 1.06, 1.08]
    assert_array_equal(read_record(save("fs=100\n" + csv(None, "", neighbours))).samples, neighbours)


def test_universal_files_name_channels_by_node_and_pass_over_spectra(tmp_path):
    def function(column, kind):
        where = {
            "rsp_node": 7 + column,
            "rsp_dir": 3,
            "ref_node": 0,
            "ref_dir": 0,
            "orddenom_spec_data_type": 0,
        }
        return pyuff.prepare_58(func_type=kind, data=X[:, column], x=T, abscissa_spacing=1, **where)

    path = tmp_path / "test.uff"
    pyuff.UFF(str(path)).write_sets([function(0, 1), function(0, 9), function(1, 1)], "add")
    record = read_record(path)
    assert (record.channels, record.rate_hz) == (("7+Z", "8+Z"), 100)
    assert_allclose(record.samples, X)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(InputError, match="cut off"):
        read_record(path)


def test_short_seconds_at_even_intervals_need_the_rate(save):
    kept = np.arange(N) % 300 < 260
    path = save(csv((START_S + T[kept]).astype(int), values=X[kept]))
    with pytest.raises(InputError, match=r"Rows may be missing.*--rate"):
        read_record(path)
    record = read_record(path, rate_hz=100)
    assert record.rate_hz == 100
    assert_allclose(record.samples[305:495], X[305:495], atol=1e-6)
    assert np.isnan(record.samples[505:595]).all()
    in_packets = save(csv((START_S + (np.arange(N) // 26 + 1) * 0.26).astype(int)))
    assert_array_equal(read_record(in_packets, rate_hz=100).samples, X)


LONG = np.arange(12_000) / 100
KEPT = np.r_[True, np.random.default_rng(2).random(len(LONG) - 2) > 0.02, True]


def test_rows_lost_at_random_between_whole_seconds_keep_their_time(save, caplog):
    slow = np.sin(2 * np.pi * 1.3 * LONG)[:, None]
    record = read_record(save(csv((START_S + LONG[KEPT]).astype(int), "time,a", slow[KEPT])))
    true = np.sin(2 * np.pi * 1.3 * (record.start_s - START_S + np.arange(len(record.samples)) / 100))
    assert record.rate_hz == 100
    assert np.std(record.samples[:, 0] - true) < 0.06
    assert "Rows were lost" in caplog.text


@pytest.mark.parametrize("period", [256, 10**6])
@pytest.mark.parametrize("stamped", [True, False])
def test_a_counter_shows_which_rows_are_lost(save, stamped, period):
    frame = pd.DataFrame({"sample": np.arange(len(LONG)) % period, "a": wave(LONG)[:, 0]})
    frame = frame.assign(time=(START_S + LONG).astype(int)) if stamped else frame
    record = read_record(save(frame[KEPT].to_csv(index=False)), rate_hz=None if stamped else 100)
    assert record.rate_hz == pytest.approx(100)
    assert_allclose(record.samples[:, 0], np.where(KEPT, frame["a"], np.nan), atol=1e-12)


@pytest.mark.parametrize(
    ("line", "decimal", "rate_hz"),
    [
        ("Sample rate: 1,024 Hz", ".", 1024),
        ("Sample rate: 12,800 Hz", ".", 12_800),
        ("Sample rate: 1 000 Hz", ",", 1000),
        ("Sample rate: 100.000 Hz", ".", 100),
        ("Abtastrate: 100,000 Hz", ",", 100),
        ("Abtastrate: 1.000 Hz", ",", None),
        ("dt = 1/256 s", ".", 256),
        ("Ts = 0.004", ".", 250),
    ],
)
def test_a_stated_rate_is_read_with_the_files_decimal_mark(save, line, decimal, rate_hz):
    path = save(f"{line}\n" + csv(None, "a;b", separator=";").replace(".", decimal))
    if rate_hz:
        assert read_record(path).rate_hz == rate_hz
    else:
        with pytest.raises(InputError, match="--rate"):
            read_record(path)


def test_a_dead_channel_or_a_place_in_a_name_loses_no_other(save):
    values = np.column_stack([T * np.nan, X, 9.81 + X[:, 0] * X[:, 1]])
    record = read_record(save(csv(T, "time,dead,Location 1,Location 2,z", values)))
    assert record.channels == ("dead", "Location 1", "Location 2", "z")


WORKSPACES = {
    "a time vector that is one longer": {"acc": X, "t": np.arange(N + 1) / 100},
    "channels of unequal length": {"a": X[:, 0], "b": np.r_[X[:, 1], 0], "fs": 100},
    "a padded spectrum": {"acc": X, "fs": 100, "f": np.linspace(0, 50, 4097), "pxx": np.ones((4097, 2))},
    "a slower structure": {"acc": {"data": X, "fs": 100}, "temp": {"data": T[:20], "fs": 1}},
}


@pytest.mark.parametrize("kind", WORKSPACES)
def test_the_record_is_found_in_a_matlab_workspace(save, kind):
    record = read_record(save(written(savemat, WORKSPACES[kind])))
    assert record.rate_hz == 100
    assert_array_equal(record.samples, X)


def test_matlab_objects_are_not_taken_for_samples(save, caplog):
    def timetable(stream):
        with h5py.File(stream, "w", userblock_size=512) as file:
            file["run"], file["#subsystem#/MCOS"] = np.uint32([[0xDD000000, 2, 1, 1, 1, 1]]), [1]
            file["run"].attrs["MATLAB_object_decode"] = 3

    with pytest.raises(InputError, match="no array"):
        read_record(save(written(timetable)), rate_hz=100)
    assert "writetable" in caplog.text


def test_channels_may_run_along_the_rows_of_text(save):
    assert_array_equal(read_record(save(csv(None, "", X.T)), rate_hz=100).samples, X)


def test_a_seismic_list_of_samples_is_one_channel(save):
    title = f"TIMESERIES XX_DECK__HNZ_D, {N} samples, 100 sps, 2024-03-13T12:00:00.000000, SLIST, FLOAT, "
    record = read_record(save(csv(None, title, X[:, 0].reshape(-1, 5), "\t")))
    assert (record.rate_hz, record.start_s) == (100, START_S)
    assert_array_equal(record.samples, X[:, :1])


def test_a_phones_uptime_is_in_nanoseconds(save):
    record = read_record(save(csv(86_400 * 10**9 + 10**7 * np.arange(N), "timestamp,a,b")))
    assert (record.rate_hz, record.start_s) == (100, None)


def test_row_numbers_do_not_part_sensors_that_share_a_time(save):
    numbers = np.arange(3 * N) + (np.arange(3 * N) > 100)
    frame = pd.DataFrame({"id": numbers, "time": T.repeat(3), "sensor": [*"abc"] * N})
    record = read_record(save(frame.assign(value=X[:, 0].repeat(3)).to_csv(index=False)))
    assert_array_equal(record.samples, X[:, [0, 0, 0]])
