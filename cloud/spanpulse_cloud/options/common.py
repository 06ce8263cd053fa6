"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spanpulse.notes import first_and_more

AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Write a report with plots, which opens in a browser.")
]
SiteFile = Annotated[Path, Argument(metavar="SITE", help="A site.toml, or its folder.")]
SiteFiles = Annotated[list[Path], Argument(metavar="SITE...", help="Site files, or their folders.")]
TableFiles = Annotated[
    list[Path], Argument(metavar="TABLE...", help="Files with a time column and a column for each channel.")
]
Rate = Annotated[float | None, Option(metavar="HZ", help="The sample rate, where the file does not give it.")]
Band = Annotated[
    tuple[float, float] | None, Option(metavar="LOW HIGH", help="Look for modes between these, in Hz.")
]
Channels = Annotated[str | None, Option(metavar="A,B", help="Use only these channels.")]
Weather = Annotated[
    Path | None, Option(metavar="FILE", help="Add the air temperature from a weather service's file.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


def names(listed: str | None) -> list[str] | None:
    """The names in ``A,B``; None if the option was left out."""
    return None if listed is None else [name.strip() for name in listed.split(",") if name.strip()]


def files_name(files: list[Path]) -> str:
    """What to call the files in a title."""
    return first_and_more([file.name for file in files])
