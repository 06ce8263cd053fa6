"""A campaign file: the geometry, and each set-up's files and channels.

It is checked before any record is read.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from glob import escape, glob
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, PositiveFloat

from spanpulse.errors import InputError
from spanpulse.geometry import Dof, Geometry, check_channels, geometry_files, read_geometry
from spanpulse.settings.geometry import Direction, FrameSettings, PlacedChannel
from spanpulse.settings.section import Section
from spanpulse.settings.toml_file import read_toml
from spanpulse.settings.validation import validated

FORMAT_VERSION = 1


class DirectedChannel(PlacedChannel):
    direction: Direction


class SetupSettings(Section):
    name: str = ""
    files: Annotated[
        tuple[str, ...],
        BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
        Field(min_length=1),
    ]
    rate_hz: PositiveFloat | None = None
    channels: Annotated[tuple[DirectedChannel, ...], Field(min_length=1)]


class CampaignSettings(FrameSettings):
    format_version: int = FORMAT_VERSION
    band_hz: tuple[float, float] | None = None
    setups: Annotated[tuple[SetupSettings, ...], Field(min_length=1)]


@dataclass(frozen=True)
class Setup:
    name: str
    files: tuple[Path, ...]
    channels: Sequence[PlacedChannel]
    rate_hz: float | None = None


@dataclass(frozen=True)
class CampaignPlan:
    """``files`` are all that the campaign reads."""

    name: str
    geometry: Geometry
    setups: tuple[Setup, ...]
    band_hz: tuple[float, float] | None = None
    files: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Placement:
    """The campaign's degrees of freedom.

    For each set-up's channels, ``entries`` has an index in them and a sign.
    """

    dofs: tuple[Dof, ...]
    entries: tuple[tuple[tuple[int, int], ...], ...]

    @classmethod
    def of(cls, setups: Sequence[Setup]) -> Placement:
        dofs: list[Dof] = []

        def place(channel: PlacedChannel) -> tuple[int, int]:
            assert channel.direction
            dof = Dof(channel.node, channel.direction)
            if known := dof.find_in(dofs):
                return known
            dofs.append(dof)
            return len(dofs) - 1, 1

        entries = tuple(tuple(map(place, setup.channels)) for setup in setups)
        return cls(tuple(dofs), entries)

    def measured(self, setup: int) -> set[int]:
        return {entry for entry, _ in self.entries[setup]}

    def references(self, setup: int) -> list[int]:
        """The degrees of freedom that a set-up shares with any other."""
        others = (self.measured(other) for other in range(len(self.entries)) if other != setup)
        return sorted(self.measured(setup) & set().union(*others))

    def roving(self, setup: int) -> list[int]:
        return sorted(self.measured(setup).difference(self.references(setup)))

    def linked(self, first: int) -> list[int]:
        """The set-ups that shared references link to one, each after one that it shares some with."""
        order, known = [first], self.measured(first)
        while waiting := [s for s in range(len(self.entries)) if s not in order and self.measured(s) & known]:
            order.append(max(waiting, key=lambda setup: len(self.measured(setup) & known)))
            known |= self.measured(order[-1])
        return order


def read_plan(path: Path | str) -> CampaignPlan:
    path = Path(path)
    given = read_toml(path, "campaign", FORMAT_VERSION)
    if "setups" not in given and given.keys() & {"structure", "channels"}:
        raise InputError(
            f"{path} has no [[setups]]. For one record, name its file, and give --geometry {path}."
        )
    settings = validated(CampaignSettings, given, str(path))
    geometry = read_geometry(settings, path)
    setups = []
    for number, setup in enumerate(settings.setups, start=1):
        name = setup.name or f"Set-up {number}"
        check_channels(setup.channels, geometry, f"{path}, {name}")
        files = tuple(file for pattern in setup.files for file in _files(pattern, path, name))
        setups.append(Setup(name, files, setup.channels, setup.rate_hz))
    _check_distinct(setups, path)
    _check_linked(setups, path)
    files = (*geometry_files(settings, path), *(file for setup in setups for file in setup.files))
    return CampaignPlan(path.name, geometry, tuple(setups), settings.band_hz, files)


def _files(pattern: str, path: Path, name: str) -> list[Path]:
    file = path.parent / Path(pattern).expanduser()
    matches = glob(str(Path(escape(str(path.parent)), pattern))) if not file.exists() else [str(file)]  # noqa: PTH207
    if not matches:
        raise InputError(f"{path}, {name}: there is no file {file}.")
    return sorted(map(Path, matches))


def _check_distinct(setups: Sequence[Setup], path: Path) -> None:
    """A set-up that was copied from another may still name that one's files."""
    placed: dict[tuple[tuple[Path, ...], str], tuple[str, str]] = {}
    for setup in setups:
        for channel in setup.channels:
            other, node = placed.setdefault((setup.files, channel.name), (setup.name, channel.node))
            if node != channel.node:
                raise InputError(
                    f"{path}: {other} and {setup.name} both read {setup.files[0].name}, and put its channel "
                    f"{channel.name!r} on different nodes. Give each set-up its own files."
                )


def _check_linked(setups: Sequence[Setup], path: Path) -> None:
    placement = Placement.of(setups)
    linked = placement.linked(0)
    if len(linked) < len(setups):
        linked = max((placement.linked(first) for first in range(len(setups))), key=len)
        apart = next(setup.name for number, setup in enumerate(setups) if number not in linked)
        others = ", ".join(setups[number].name for number in sorted(linked))
        raise InputError(
            f"{path}: {apart} shares no reference with {others}, so their shapes cannot be joined. "
            "A reference is a channel with the same node and direction in both."
        )
