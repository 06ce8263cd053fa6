"""A geometry with the channels of one record or one site placed on it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from spanpulse.errors import InputError
from spanpulse.geometry.reading import check_channels, geometry_files, read_geometry
from spanpulse.geometry.structure import Geometry
from spanpulse.settings.geometry import GeometrySettings, PlacedChannel
from spanpulse.settings.site import FORMAT_VERSION, Site, load_site
from spanpulse.settings.toml_file import read_toml
from spanpulse.settings.validation import validated


@dataclass(frozen=True)
class SensorLayout:
    """``sensors`` are those of a site that have a position: each is a node, named after it."""

    geometry: Geometry
    channels: tuple[PlacedChannel, ...] = ()
    sensors: Sequence[str] = ()
    files: Sequence[Path] = ()

    @classmethod
    def of_site(cls, site: Site) -> SensorLayout:
        """Its ``[geometry]``, with the positions of its sensors. It has no nodes if the site has neither."""
        given = _layout(site.geometry, site.path) if site.geometry else cls(Geometry({}))
        positions = {sensor.name: sensor.position_m for sensor in site.sensors if sensor.position_m}
        geometry = Geometry({**positions, **given.geometry.nodes}, given.geometry.lines)
        return cls(geometry, given.channels, tuple(positions), given.files)

    def node_of(self, channel: str) -> str | None:
        """The channel's own node, or else that of its sensor, whose channels are ``<name>_<axis>``."""
        listed = (placed.node for placed in self.channels if placed.name == channel)
        sensors = [name for name in self.sensors if channel == name or channel.startswith(f"{name}_")]
        return next(listed, max(sensors, key=len, default=None))

    @property
    def directed(self) -> tuple[PlacedChannel, ...]:
        return tuple(channel for channel in self.channels if channel.direction)


def read_layout(path: Path | str) -> SensorLayout:
    """From a site, or from a file that holds only what a site has under ``[geometry]``."""
    path = Path(path)
    settings = {} if path.is_dir() else read_toml(path, "geometry", FORMAT_VERSION)
    if not (path.is_dir() or "structure" in settings):
        settings.pop("format_version", None)
        return _layout(validated(GeometrySettings, settings.get("geometry", settings), str(path)), path)
    layout = SensorLayout.of_site(load_site(path))
    if not layout.geometry.nodes:
        raise InputError(f"{path} has no [geometry], and none of its sensors has a position_m.")
    return layout


def _layout(settings: GeometrySettings, path: Path) -> SensorLayout:
    geometry = read_geometry(settings, path)
    check_channels(settings.channels, geometry, str(path))
    return SensorLayout(geometry, settings.channels, files=geometry_files(settings, path))
