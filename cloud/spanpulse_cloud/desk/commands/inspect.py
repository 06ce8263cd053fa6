"""``spanpulse inspect``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from spanpulse.errors import InputError
from spanpulse.reading_options import ReadingOptions
from spanpulse.terminal import print_json, print_table
from spanpulse.times import DAY_S, HOUR_S
from spanpulse_cloud.desk.commands.file_options import GUESSED, reads_files
from spanpulse_cloud.options.common import AsJson, Channels, Rate, files_name, names

_CHANNEL_HEADERS = ("Channel", "Quantity", "Unit", "Role", "Values", "First", "Lowest", "Highest")
_SECONDS_IN = {"d": DAY_S, "h": HOUR_S, "min": 60}
_OVERRULING = "? marks a guess. Overrule it with --quantity, --unit or --role, as in --unit 'tilt*=mrad'."


@reads_files
def inspect(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="A table or record, in one file or more.")],
    read_as: Annotated[
        str | None,
        Option(
            "--as",
            metavar="table|record",
            help="Default: a record if sampled at 0.5 Hz or more, else a table.",
        ),
    ] = None,
    rate: Rate = None,
    channels: Channels = None,
    as_json: AsJson = False,
    reading: ReadingOptions = GUESSED,
) -> None:
    """Show what is read from files: the times, each channel, every guess, and what is left out."""
    from spanpulse_cloud.desk.inspection import inspect_files

    found = inspect_files(files, replace(reading, rate_hz=rate), names(channels), read_as)
    if as_json:
        print_json(found)
    else:
        _print(files_name(files), found)
    if "refusal" in found:
        raise InputError(found["refusal"])


def _print(name: str, found: dict[str, Any]) -> None:
    runs = found.get("runs") or ([found] if "channels" in found else [])
    for number, run in enumerate(runs, 1):
        print(f"{name}, run {number}:" if len(runs) > 1 else f"{name}:", _extent(run))
        print_table(_CHANNEL_HEADERS, map(_channel_cells, run["channels"]))
    if any(channel["guessed"] for run in runs for channel in run["channels"]):
        print(_OVERRULING, end="\n\n")
    if found.get("texts"):
        print(f"These columns hold text, and are not analysed: {', '.join(found['texts'])}.", end="\n\n")
    if found["guesses"]:
        print_table(("Guess", "Taken as", "Overrule with", "In"), _guess_rows(found["guesses"]))
    for note in found["notes"]:
        print(f"Note: {note}")


def _extent(run: dict[str, Any]) -> str:
    if "rate_hz" in run:
        start = f"from {run['start']}" if run["start"] else "with no date"
        size = f"{run['rows']:,} samples at {run['rate_hz']:g} Hz"
        return f"a record of {size}, {_duration(run['duration_s'])}, {start}."
    period = f"a table of {run['rows']:,} rows, from {run['start']} to {run['end']}."
    if run["step_s"] is None:
        return period
    usual, longest = _duration(run["step_s"]), _duration(run["longest_step_s"])
    return f"{period} The usual step is {usual}, and the longest {longest}."


def _duration(seconds: float) -> str:
    unit, unit_s = next(((unit, size) for unit, size in _SECONDS_IN.items() if seconds >= size), ("s", 1))
    return f"{seconds / unit_s:.3g} {unit}"


def _channel_cells(channel: dict[str, Any]) -> list[str]:
    cells = {key: channel[key] + " ?" * (key in channel["guessed"]) for key in ("quantity", "unit", "role")}
    if channel["source_unit"]:
        cells["unit"] += f" (from {channel['source_unit']})"
    numbers = [
        "" if channel[key] is None else f"{channel[key]:.7g}" for key in ("first", "lowest", "highest")
    ]
    return [channel["name"], *cells.values(), f"{channel['values']:,}", *numbers]


def _guess_rows(guesses: list[dict[str, str]]) -> list[tuple[str, ...]]:
    """One row for a guess that was made alike in several files."""
    sources: dict[tuple[str, ...], list[Path]] = {}
    for guess in guesses:
        sources.setdefault((guess["subject"], guess["value"], guess["option"]), []).append(
            Path(guess["source"])
        )
    return [(*cells, files_name(files)) for cells, files in sources.items()]
