"""A pandas DataFrame as a table."""

from typing import Any

from spanpulse.readers.formats import parquet
from spanpulse.readers.options import ReadingOptions
from spanpulse.readers.tables import table_of
from spanpulse.table import Table


def read_frame(frame: Any, options: ReadingOptions) -> Table:
    return table_of(parquet.read(frame.to_parquet(), options), options)
