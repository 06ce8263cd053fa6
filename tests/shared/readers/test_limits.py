"""Files past a limit are refused before they take the memory, and damaged ones with a message."""

import gzip
import io
import tracemalloc
import zipfile

import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow.parquet import write_table
from scipy.io import savemat

from spanpulse.errors import InputError
from spanpulse.readers import read_columns, read_record, read_table

reusing_the_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)


def zipped(content, depth=1):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data", content)
    return zipped(stream.getvalue(), depth - 1) if depth > 1 else stream.getvalue()


def huge_npy():
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        stream, {"descr": "<f8", "fortran_order": False, "shape": (10**11, 3)}
    )
    return stream.getvalue()


def huge_mat():
    stream = io.BytesIO()
    savemat(stream, {"run": {"x": np.zeros(3_000_000)}}, do_compression=True)
    return stream.getvalue()


def huge_hdf5():
    stream = io.BytesIO()
    with h5py.File(stream, "w") as file:
        file.create_dataset("x", (10**10, 3), float, chunks=(1000, 3))
    return stream.getvalue()


def huge_parquet():
    stream = io.BytesIO()
    repeated = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    write_table(pa.table({"note": repeated}), stream, store_schema=False)
    return stream.getvalue()


def far_corner():
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(stream)
    return stream.getvalue()


PAST_A_LIMIT = {
    "zip": lambda: zipped(b"0\n" * 15_000_000),
    "gzip": lambda: gzip.compress(b"0\n" * 500_000) * 50,
    "nested": lambda: zipped(b"0\n", depth=6),
    "npy": huge_npy,
    "mat": huge_mat,
    "hdf5": huge_hdf5,
    "parquet": huge_parquet,
    "xlsx": far_corner,
    "columns": lambda: (b"1," * 20_000 + b"1\n") * 3,
    "one line": lambda: b"1," * 2_000_000,
    "channels": lambda: b"x," * 1100 + b"x\n" + (b"1.5," * 1100 + b"1\n") * 3,
}


@pytest.mark.parametrize("kind", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused_in_little_memory(save, kind):
    path = save(PAST_A_LIMIT[kind]())
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="the limit is"):
            read_record(path, rate_hz=100)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_a_huge_file_is_not_opened(save):
    with (path := save(b"")).open("wb") as stream:
        stream.truncate(2 * 10**9)
    with pytest.raises(InputError, match="2,000,000,000 bytes"):
        read_table(path)


def test_hdf5_cannot_point_at_other_files(save, tmp_path):
    other = save(np.arange(100.0).tobytes(), "other")
    with h5py.File(tmp_path / "pointer", "w") as file:
        file.create_dataset("x", (100,), float, external=[(str(other), 0, 800)])
    with pytest.raises(InputError, match="no array"):
        read_record(tmp_path / "pointer", rate_hz=1)


WORDS = [
    "",
    "time",
    "t",
    "date",
    "Year",
    "sensor",
    "x [g]",
    "ms",
    "# a",
    "Total",
    "NaN",
    "-",
    '"',
    "é",
    "state",
]
VALUES = ["0", "1", "2", "0.5", "1,5", "-9999", "1e308", "-1e15", "2024", "45000", "20240301", "1710331200"]
STAMPS = ["2024-03-01", "2024-03-01T12:00Z", "13/01/2024", "0000-00-00", "12:00", "25:61:00"]
CELLS = st.sampled_from(WORDS + VALUES + STAMPS)


@reusing_the_folder
@given(st.lists(st.lists(CELLS, min_size=1, max_size=4), min_size=1, max_size=8), st.sampled_from(",;\t "))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_text_gives_a_result_or_a_message(save, rows, separator):
    path = save("".join(separator.join(row) + "\n" for row in rows))
    for read in (read_table, read_columns, read_record, lambda path: read_record(path, rate_hz=1)):
        try:
            read(path)
        except InputError as error:
            assert "damaged" not in str(error)


NUMBERS = st.floats(-900, 900).filter(lambda value: abs(value) not in (99, 99.9, 99.99))


@reusing_the_folder
@given(
    st.lists(st.tuples(NUMBERS, NUMBERS), min_size=1, max_size=12),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), (" ", "."), ("|", ".")]),
    st.sampled_from(["{!r}", "{:.4f}", "{:.6E}"]),
    st.sampled_from(["", "Report\n\n", "# by: logger 7\n"]),
)
def test_any_numbers_in_any_dialect_come_back(save, rows, marks, form, title):
    separator, decimal = marks
    cells = [[form.format(value) for value in row] for row in rows]
    lines = [["time", "a", "b"], *([f"2024-03-{day:02}", *row] for day, row in enumerate(cells, 1))]
    text = "".join(separator.join(line).replace(".", decimal) + "\n" for line in lines)
    table = read_table(save(title + text), decimal=decimal)
    assert table.matrix(["a", "b"]).tolist() == [[float(cell) for cell in row] for row in cells]
