"""InfluxDB's line protocol, as influxdb-client writes it. Importing that would cost a gateway 14 MB."""

import math
from collections.abc import Mapping

_IN_NAME = str.maketrans({",": r"\,", "=": r"\=", " ": r"\ "})
_IN_STRING = str.maketrans({'"': r"\"", "\\": r"\\"})


def line(
    measurement: str, tags: Mapping[str, str], fields: Mapping[str, bool | float | str | None], time_ns: int
) -> str:
    """Empty tags and missing fields are left out. Users' text must have passed ``spanpulse.influx.text``."""
    series = [measurement, *(f"{_name(key)}={_name(text)}" for key, text in sorted(tags.items()) if text)]
    values = (f"{_name(key)}={text}" for key, value in sorted(fields.items()) if (text := _value(value)))
    return f"{','.join(series)} {','.join(values)} {time_ns}"


def _name(text: str) -> str:
    return text.translate(_IN_NAME)


def _value(value: bool | float | str | None) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return f'"{value.translate(_IN_STRING)}"'
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return f"{value}i"
    return str(value).removesuffix(".0") if math.isfinite(value) else ""
