"""Apache Parquet."""

from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile, read_metadata

from spanpulse.guessing.headers import name_and_unit
from spanpulse.readers.parts import Column, Part, Sheet
from spanpulse.readers.sheets.frames import typed_column
from spanpulse.reading_options import ReadingOptions
from spanpulse.size_limits import MAX_BYTES, MAX_COLUMNS, MAX_VALUES, check_limit


def read(stream: BinaryIO, options: ReadingOptions) -> list[Part]:
    data = stream.read()
    facts = read_metadata(pa.BufferReader(data))
    check_limit(facts.num_columns, MAX_COLUMNS, "columns")
    check_limit(facts.num_rows * facts.num_columns, MAX_VALUES, "values")
    unpacked = sum(facts.row_group(index).total_byte_size for index in range(facts.num_row_groups))
    check_limit(unpacked, MAX_BYTES, "bytes when unpacked")
    # As dictionaries, texts take little memory until it is known how often each is repeated.
    file = ParquetFile(pa.BufferReader(data), read_dictionary=[column.path for column in facts.schema])
    flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
    table = file.read(flat, use_threads=False)
    check_limit(sum(map(_text_bytes, table.columns)), MAX_BYTES, "bytes when unpacked")
    columns = [_column(*pair, options) for pair in zip(table.column_names, table.columns, strict=True)]
    attributes = (table.schema.metadata or {}).items()
    return [Sheet(columns, [[text.decode(errors="replace") for text in pair] for pair in attributes])]


def _text_bytes(values: pa.ChunkedArray) -> int:
    chunks = values.chunks if pa.types.is_dictionary(values.type) else []
    return sum(pc.sum(pc.binary_length(c.dictionary).take(c.indices)).as_py() or 0 for c in chunks)


def _column(label: str, values: pa.ChunkedArray, options: ReadingOptions) -> Column:
    index = "time" if pa.types.is_duration(values.type) else "index"
    name, unit = name_and_unit(index if label.startswith("__index_level") else label)
    return typed_column(name, unit, values, options.decimal)
