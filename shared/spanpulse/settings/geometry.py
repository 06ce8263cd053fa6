"""``[geometry]``: the structure's nodes and lines, and where each channel sits on them."""

import math
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainValidator

from spanpulse.settings.section import Name, Section

Vector = tuple[float, float, float]

_AXES = {"x": (1.0, 0.0, 0.0), "y": (0.0, 1.0, 0.0), "z": (0.0, 0.0, 1.0)}


def node_name(given: Any) -> str:
    """A number names the same node however it is written: 5, 5.0, "5" or "05"."""
    text = str(given).strip()
    try:
        return f"{float(text):.15g}" if text.replace(".", "", 1).isdigit() else text
    except ValueError:
        return text


def unit_vector(given: Any) -> Vector:
    if isinstance(given, str):
        text = given.strip().lower().replace("−", "-")
        if axis := _AXES.get(text[1:] if text.startswith(("+", "-")) else text):
            given = [-part if text.startswith("-") else part for part in axis]
    is_vector = isinstance(given, list | tuple) and len(given) == 3
    if not (is_vector and all(isinstance(part, int | float) for part in given)):
        raise ValueError(f'write "x", "-y" or "z", or three numbers, not {given!r}')
    if not 0 < (length := math.hypot(*given)) < math.inf:
        raise ValueError(f"{given!r} points nowhere")
    x, y, z = (part / length + 0.0 for part in given)
    return x, y, z


NodeName = Annotated[Name, BeforeValidator(node_name)]
Direction = Annotated[Vector, PlainValidator(unit_vector)]


class PlacedChannel(Section):
    """``direction`` is that of a positive reading. ``unit`` overrules the file's."""

    name: Annotated[Name, BeforeValidator(str)]
    node: NodeName
    direction: Direction | None = None
    unit: str | None = None


class FrameSettings(Section):
    """Each is the name of a file, or a table. They are checked when they are read, which no gateway does."""

    nodes: Any
    lines: Any = None


class GeometrySettings(FrameSettings):
    channels: tuple[PlacedChannel, ...] = ()
