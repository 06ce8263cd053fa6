"""The options of the commands that take records, campaigns or saved modes alike."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from spanpulse.reading_options import ReadingOptions
from spanpulse_cloud.options.common import names

if TYPE_CHECKING:
    from spanpulse.visits import VisitOptions

Geometry = Annotated[
    Path | None,
    Option(
        "--geometry",
        "--site",
        metavar="FILE",
        help="A geometry or site file that says where the sensors are.",
    ),
]


def visit_options(
    reading: ReadingOptions,
    rate: float | None,
    band: tuple[float, float] | None,
    channels: str | None,
    geometry: Path | None,
) -> VisitOptions:
    from spanpulse.visits import VisitOptions

    layout = None
    if geometry:
        from spanpulse.geometry import read_layout

        layout = read_layout(geometry)
    return VisitOptions(ReadingOptions.of(reading, {"rate_hz": rate}), band, names(channels), layout)


def inputs_of(sources: Iterable[Sequence[Path]], options: VisitOptions) -> list[Path]:
    """Every file that will be read, with those that a campaign or a geometry names."""
    from spanpulse.visits import is_campaign

    inputs = list(options.layout.files) if options.layout else []
    for files in sources:
        inputs += files
        if is_campaign(files):
            from spanpulse.campaign import read_plan

            inputs += read_plan(files[0]).files
    return inputs
