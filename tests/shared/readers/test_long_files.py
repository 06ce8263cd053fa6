"""Long files are read in little memory, and give what a short one would."""

import os
import subprocess
import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from nptdms import ChannelObject, TdmsWriter
from numpy.testing import assert_array_equal

from spanpulse import InputError, Record, read_record, read_table
from spanpulse.notes import ReadingLog, accounted
from spanpulse.readers.formats import delimited
from spanpulse.readers.sheets import long_text
from spanpulse.readers.timing.zones import to_utc
from spanpulse.shaking import vibration_levels
from spanpulse.writers import write_record

X = np.random.default_rng(0).normal(size=(900, 2)).round(4)
ROWS = [f"{n / 100},{a},{b}" for n, (a, b) in enumerate(X)]
STAMPED = [f"2024-03-13 12:00:{n / 100:05.2f},{a},{b}" for n, (a, b) in enumerate(X)]
UNTIMED = [row.partition(",")[2] for row in ROWS]


def text(rows, header="time,a [g],b [g]", **changes):
    return "\n".join([header, *(changes.get(f"row{n}", row) for n, row in enumerate(rows)), ""])


def changing(early, late, header):
    """Rows by one pattern, and from the 200th on by another."""
    return text([(early if n < 200 else late).format(n / 100, *(x + 5)) for n, x in enumerate(X)], header)


REGULAR = {
    "plain": text(ROWS),
    "stamps": text(STAMPED),
    "decimal commas": text(ROWS).replace(",", ";").replace(".", ","),
    "spaces": text(ROWS).replace(",", "  "),
    "windows": ("Logger at 20 °C\n\n" + text(ROWS)).replace("\n", "\r\n").encode("cp1252"),
    "no value": text(ROWS, row500="5.0,,NaN"),
    "joined files": text(ROWS, row600="time,a [g],b [g]\n" + ROWS[600]),
    "a long gap": text([*UNTIMED[:290], *[","] * 70, *UNTIMED[360:]], "a,b"),
}
IRREGULAR = {
    "a word": text(ROWS, row700="7.0,ERR,1.5"),
    "a short row": text(ROWS, row700="7.0,1.5"),
    "cut off": text(ROWS) + "9.0,1",
    "the mark changes": text([*ROWS[:450], *(row.replace(",", ";").replace(".", ",") for row in ROWS[450:])]),
    "the unit changes": text([f"{row} {'m' * (n > 440)}g" for n, row in enumerate(ROWS)], "time,a,b"),
    "the prefix changes": changing("{},{:.2f} g,{:.2f}", "{},{:.2f} mg,{:.2f}", "time,a [g],b"),
    "thousands appear": changing("{1:.2f};99{2:.0f}", "{1:.0f};1,00{2:.0f}", "a;b"),
    "a middle sensor dies": changing(
        "{:8.2f}{:8.3f}{:8.3f}", "{0:8.2f}{2:16.3f}", "    time       a       b"
    ),
    "the header changes": text(ROWS, row600="time,c,d"),
    "utf-16": text(ROWS).encode("utf-16"),
}


def outcome(path):
    with accounted(log := ReadingLog()):
        try:
            record = read_record(path, rate_hz=100)
        except InputError as error:
            return str(error), log
    return record.samples.tobytes(), record.channels, record.units, record.start_s, log


@pytest.mark.parametrize("kind", [*REGULAR, *IRREGULAR])
def test_blocks_give_what_the_whole_text_gives(save, monkeypatch, kind):
    path = save((REGULAR | IRREGULAR)[kind])
    whole = outcome(path)
    monkeypatch.setattr(long_text, "_FEWEST_LINES", 100)
    monkeypatch.setattr(long_text, "_FEWEST_BYTES", 1000)
    if kind in REGULAR:
        assert isinstance(whole[0], bytes)
        monkeypatch.delattr(delimited, "sheet_in")
    assert outcome(path) == whole


def test_the_cells_prefix_overrules_the_headers(save):
    record = read_record(save(text([f"{row} mg" for row in ROWS])))
    assert record.units == ("g", "mg")


def as_tdms(samples, path, segments=50):
    with TdmsWriter(path) as writer:
        for part in np.array_split(samples, segments):
            timing = {"wf_increment": 0.01}
            writer.write_segment([ChannelObject("g", f"a{n}", row, timing) for n, row in enumerate(part.T)])


def as_csv(samples, path):
    block = "".join(",".join(f"{value:.6f}" for value in row) + "\n" for row in samples[:1000])
    path.write_text(block * (len(samples) // 1000))


WRITERS = {
    "a.npy": lambda samples, path: np.save(path, samples),
    "a.npz": lambda samples, path: write_record(Record(samples, 100), path),
    "a.tdms": as_tdms,
    "one segment.tdms": lambda samples, path: as_tdms(samples, path, 1),
    "a.csv": as_csv,
}
MEASURE = """
import re, sys, nptdms
from spanpulse.readers import read_record
def peak(): return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
if sys.argv[1].endswith("csv"):
    import spanpulse.readers.formats.delimited
before = peak()
record = read_record(sys.argv[1], rate_hz=100)
print(peak() - before, *{"pyarrow", "pandas"} & set(sys.modules))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("name", WRITERS)
def test_a_long_record_takes_under_twice_its_files_size(tmp_path, name):
    WRITERS[name](
        np.random.default_rng(0).standard_normal((600_000, 11), np.float32), path := tmp_path / name
    )
    like_a_day = os.environ | {"MALLOC_MMAP_THRESHOLD_": "1000000"}  # glibc returns long channels when freed
    run = subprocess.run(
        [sys.executable, "-c", MEASURE, path], env=like_a_day, capture_output=True, text=True, check=True
    )
    taken, *libraries = run.stdout.split()
    assert int(taken) < 1.7 * path.stat().st_size
    assert libraries == ["pyarrow"] * name.endswith("csv")


def test_a_loggers_local_times_and_footer_load_no_pandas(save):
    path = save("Start: 2024-03-13 12:00:00\n" + text(ROWS) + "# end\n")
    code = "import sys, spanpulse; spanpulse.read_record(sys.argv[1], timezone='Europe/Zurich')"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'pandas' not in sys.modules", path], check=True)


@pytest.mark.parametrize(
    ("dtype", "offset", "kept_as"),
    [(np.float32, 1e5, np.float32), (np.int32, 8e6, np.float32), (np.int32, 2e9, np.float64)],
)
def test_large_offsets_and_counts_keep_every_digit(tmp_path, monkeypatch, dtype, offset, kept_as):
    monkeypatch.setattr("spanpulse.record._LONG", 1000)
    np.save(tmp_path / "a.npy", samples := (offset + 10 * X).astype(dtype))
    record = read_record(tmp_path / "a.npy", rate_hz=100, units={"*": "g"})
    assert (record.samples.dtype, record.part(0, 2).samples.dtype) == (kept_as, np.float64)
    assert_array_equal(record.samples, samples)
    assert vibration_levels(record) == vibration_levels(Record(samples.astype(float), 100, units=["g", "g"]))


def test_times_in_whole_numbers_are_reckoned_in_double_precision(tmp_path):
    np.savez(tmp_path / "a.npz", time_s=np.arange(900, dtype=np.int32) + 16_000_000, a=X[:, 0].astype("f4"))
    np.savez(tmp_path / "b.npz", time_ms=np.arange(900, dtype=np.int32) + 16_000_000, a=X[:, 0].astype("f4"))
    assert read_table(tmp_path / "a.npz").column("a").dtype == np.float64
    record = read_record(tmp_path / "b.npz")
    assert record.rate_hz == 1000
    assert_array_equal(record.samples[:, 0], X[:, 0].astype("f4"))


@pytest.mark.parametrize("name", ["Europe/Zurich", "America/Santiago", "Australia/Lord_Howe", "Asia/Tehran"])
def test_a_year_of_local_times_comes_back_as_utc(name):
    time_s = datetime(2021, 1, 1, tzinfo=UTC).timestamp() + 1200.0 * np.arange(72 * 365)
    shown = (datetime.fromtimestamp(each, ZoneInfo(name)).replace(tzinfo=UTC) for each in time_s)
    assert_array_equal(to_utc(np.array([moment.timestamp() for moment in shown]), name), time_s)
