import csv
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spanpulse.errors import InputError
from spanpulse.readers import read_record, read_table
from spanpulse.record import Record
from spanpulse.table import Table
from spanpulse.writers import table_writer, write_record, write_table

TABLE = Table(
    1.7e9 + np.array([0, 600, 1200.25]),
    {"f1": np.array([1 / 3, np.nan, -2e-9]), "=cmd()": np.array([1.0, 2, 3]), "f2": np.full(3, np.nan)},
    {
        "state": np.array(["normal", "alarm", "normal"], object),
        "f1_fault": np.full(3, "", object),
        "remark": np.array(["=1+1", 'a, "b"\nc', "'@é"], object),
    },
)


@pytest.mark.parametrize("rows", [slice(0, 1), slice(1, 2), slice(0, 3)])
def test_a_table_comes_back_exactly(tmp_path, rows):
    written = TABLE.rows(rows)
    write_table(written, tmp_path / "table.csv")
    table = read_table(tmp_path / "table.csv")
    assert_array_equal(table.time_s, written.time_s)
    assert list(table.numbers) == list(written.numbers)
    assert_array_equal(table.matrix(list(table.numbers)), written.matrix(list(table.numbers)))
    assert {name: list(text) for name, text in table.texts.items()} == {
        name: list(text) for name, text in written.texts.items()
    }


def test_a_spreadsheet_finds_no_formula(tmp_path):
    write_table(TABLE, tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8") as stream:
        cells = [cell for row in csv.reader(stream) for cell in row]
    assert {"'=cmd()", "'=1+1"} <= set(cells)
    assert not any(cell.startswith(("=", "@", "+")) for cell in cells)


def test_a_stream_that_fails_leaves_the_old_file(tmp_path):
    path = tmp_path / "table.csv"
    with table_writer(path, list(TABLE.numbers), list(TABLE.texts)) as write:
        write(TABLE.rows(slice(0, 2)))
        write(TABLE.rows(slice(2, 3)))
    with pytest.raises(ValueError, match="no place"), table_writer(path, ["f1"]) as write:
        write(TABLE)
    assert_array_equal(read_table(path).time_s, TABLE.time_s)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("offset", "start_s", "bytes_a_sample"), [(0, 1.7e9 + 0.125, 4), (1e6, None, 8)])
def test_a_record_comes_back_with_its_signal(tmp_path, offset, start_s, bytes_a_sample):
    samples = offset + np.random.default_rng(1).normal(size=(5000, 2))
    samples[100:200, 0] = np.nan
    write_record(Record(samples, 62.5, ["déck z", "temp"], ["m/s²", ""], start_s), tmp_path / "raw")
    record = read_record(tmp_path / "raw")
    assert (record.channels, record.units) == (("déck z", "temp"), ("m/s²", ""))
    assert (record.rate_hz, record.start_s) == (62.5, start_s)
    assert_allclose(record.samples, samples, rtol=0, atol=1e-6)
    assert (tmp_path / "raw").stat().st_size < 1.05 * bytes_a_sample * samples.size


def test_a_newer_record_is_refused(tmp_path):
    np.savez(tmp_path / "raw.npz", spanpulse_record=99)
    with pytest.raises(InputError, match=r"version 99.*upgrade"):
        read_record(tmp_path / "raw.npz")


def test_the_gateways_modules_and_a_plain_csv_need_no_pandas(tmp_path):
    (tmp_path / "r.csv").write_text(
        "time,a\n" + "".join(f"2024-03-01 12:00:{n / 10:04.1f},{n % 3}\n" for n in range(99))
    )
    code = (
        "import sys, spanpulse.writers, spanpulse.textfile; assert 'pyarrow' not in sys.modules;"
        "spanpulse.read_record('r.csv'); assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
