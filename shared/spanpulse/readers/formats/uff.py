"""Universal File Format: time histories in datasets 58 and 58b."""

import re
import tempfile
from pathlib import Path
from typing import Any, BinaryIO

from pyuff import UFF

from spanpulse.errors import InputError
from spanpulse.guessing.headers import seconds_in, tidy, tidy_unit
from spanpulse.readers.parts import Column, Part, Series, Sheet, as_floats, distinct
from spanpulse.reading_options import ReadingOptions
from spanpulse.textfile import decode

_TIME_FUNCTIONS = (0, 1)
_FREQUENCY_AXIS = 18
_DIRECTIONS = ("", "X", "Y", "Z", "RX", "RY", "RZ")


def read(stream: BinaryIO, options: ReadingOptions) -> list[Part]:
    data = stream.read()
    if not re.search(rb"-1\s*\Z", data[-200:].rstrip(b"\0\x1a")):
        raise InputError("It is cut off: its last dataset has no end.")
    if not re.search(rb"\n    58[bB]", data):
        data = decode(data).encode()
    with tempfile.TemporaryDirectory() as folder:  # The library reads from a path only.
        path = Path(folder, "data.uff")
        path.write_bytes(data)
        file = UFF(str(path))
        functions = [file.read_sets(index) for index, kind in enumerate(file.get_set_types()) if kind == 58]
    histories = [
        function
        for function in functions
        if function["func_type"] in _TIME_FUNCTIONS and function["abscissa_spec_data_type"] != _FREQUENCY_AXIS
    ]
    if not histories:
        raise InputError("It holds no time history (dataset 58), only spectra, modes or geometry.")
    names = distinct([_name(function) for function in histories])
    return [_part(function, name) for function, name in zip(histories, names, strict=True)]


def _name(function: dict[str, Any]) -> str:
    entity, node, direction = _text(function["rsp_ent_name"]), function["rsp_node"], function["rsp_dir"]
    if not node:
        return entity or _text(function["ordinate_axis_lab"]) or _text(function["id1"])
    axis = ("-" if direction < 0 else "+") + _DIRECTIONS[abs(direction)] if 0 < abs(direction) <= 6 else ""
    return f"{entity} {node}{axis}".strip()


def _part(function: dict[str, Any], name: str) -> Part:
    count, unit = function["num_pts"], tidy_unit(function["ordinate_axis_units_lab"])
    if len(function["data"]) < count:
        raise InputError(f"It is cut off: {name!r} has {len(function['data']):,} of its {count:,} samples.")
    values = as_floats(function["data"][:count])
    scale = seconds_in("", function["abscissa_axis_units_lab"]) or 1.0
    if not function["abscissa_spacing"]:
        return Sheet([Column("time", function["x"][:count] * scale, "s"), Column(name, values, unit)])
    if not function["abscissa_inc"] > 0:
        return Sheet([Column(name, values, unit)])
    return Series(
        name, values, _rate(function["abscissa_inc"] * scale), unit, function["abscissa_min"] * scale
    )


def _rate(step_s: float) -> float:
    """The format keeps six digits of the step, so 1.52588E-05 stands for 65536 Hz."""
    whole = round(1 / step_s)
    return whole if abs(whole * step_s - 1) < 5e-6 else float(f"{1 / step_s:.6g}")


def _text(field: str) -> str:
    return "" if field.strip().upper() == "NONE" else tidy(field)
