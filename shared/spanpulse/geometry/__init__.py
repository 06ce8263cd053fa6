"""Where things are on a structure: its nodes and lines, and the places and directions of its channels."""

from spanpulse.geometry.layout import SensorLayout, read_layout
from spanpulse.geometry.reading import check_channels, geometry_files, read_geometry
from spanpulse.geometry.structure import Dof, Geometry

__all__ = [
    "Dof",
    "Geometry",
    "SensorLayout",
    "check_channels",
    "geometry_files",
    "read_geometry",
    "read_layout",
]
