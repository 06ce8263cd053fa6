"""Every file that comes in.

``source`` unpacks a file and hands it to one of ``formats``, which gives the ``parts`` that it holds: sheets
of columns, or evenly sampled series. ``sheets`` finds a sheet's header and its sensors, and ``timing`` its
times. Then ``records``, ``tables`` and ``weather`` make their results. Each guess goes to
``spanpulse.notes``, and one of the ``ReadingOptions`` overrules it.
"""

from spanpulse.readers import file_names
from spanpulse.readers.archive import find_recordings
from spanpulse.readers.channels import SLOWEST_VIBRATION_HZ
from spanpulse.readers.parts import Column, Sheet
from spanpulse.readers.records import read_record, read_runs, read_with_temperatures
from spanpulse.readers.source import read_parts
from spanpulse.readers.tables import NoTimeError, read_columns, read_table, respell
from spanpulse.readers.timing.timeline import split_time
from spanpulse.readers.weather import join_weather, read_weather

__all__ = [
    "SLOWEST_VIBRATION_HZ",
    "Column",
    "NoTimeError",
    "Sheet",
    "file_names",
    "find_recordings",
    "join_weather",
    "read_columns",
    "read_parts",
    "read_record",
    "read_runs",
    "read_table",
    "read_weather",
    "read_with_temperatures",
    "respell",
    "split_time",
]
