"""``spanpulse train``."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from spanpulse.files import check_outputs
from spanpulse.reading_options import ReadingOptions
from spanpulse.terminal import print_json, print_table, say
from spanpulse_cloud.desk.commands.file_options import GUESSED, reads_files
from spanpulse_cloud.desk.commands.training_options import (
    DEFAULT_TRAINING,
    TrainingFlags,
    read_history,
    train_from_flags,
    trains,
)
from spanpulse_cloud.options.common import AsJson, Report, TableFiles, Weather, files_name
from spanpulse_cloud.options.imprint import UNSIGNED, signed
from spanpulse_cloud.pages.imprint import Imprint

if TYPE_CHECKING:
    from spanpulse_models.training import Training


@signed
@reads_files
@trains
def train(
    files: TableFiles,
    flags: TrainingFlags = DEFAULT_TRAINING,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="BUNDLE", help="Save the trained model in this file.")
    ] = None,
    weather: Weather = None,
    structure: Annotated[str, Option(metavar="ID", help="The site that the bundle is for.")] = "",
    version: Annotated[int, Option(min=1, help="A version number to store in the bundle.")] = 1,
    as_json: AsJson = False,
    report: Report = None,
    reading: ReadingOptions = GUESSED,
    imprint: Imprint = UNSIGNED,
) -> None:
    """Learn a structure's healthy behaviour from a baseline, and compare the models."""
    check_outputs([output, report], [*files, weather, flags.slope_file])
    history = read_history(files, weather, flags.channels, reading)
    training = train_from_flags(history, flags, reading.timezone, structure=structure, version=version)
    if output:
        training.bundle.save(output)
    else:
        say("No bundle is written; name one with -o.")
    if report:
        from spanpulse_cloud.desk.reports.train import training_page

        training_page(training, files_name(files)).write(report, imprint)
    print_json(_document(training)) if as_json else _print(training)


def _print(training: Training) -> None:
    from spanpulse_cloud.desk.reports.train_tables import tables

    for title, headers, rows in tables(training):
        print_table(headers, rows, title)


def _document(training: Training) -> dict[str, Any]:
    from dataclasses import asdict

    from spanpulse.times import iso

    manifest = training.bundle.manifest
    return {
        **manifest.model_dump(include={"model", "targets", "drivers", "units", "rows", "ranges"}),
        "baseline": {"start": iso(manifest.baseline.start_s), "end": iso(manifest.baseline.end_s)},
        "comparison": [asdict(score) for score in training.comparison],
        "tests": [asdict(finding) for finding in training.findings],
        "detectable": manifest.limits.model_dump(mode="json")["detectable"] if manifest.limits else {},
        "notes": list(training.notes),
    }
