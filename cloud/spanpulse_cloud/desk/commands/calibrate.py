"""``spanpulse calibrate``."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from spanpulse.errors import InputError
from spanpulse.files import check_outputs
from spanpulse.reading_options import ReadingOptions
from spanpulse.terminal import print_json, print_table, progress
from spanpulse_cloud.desk.commands.file_options import GUESSED, reads_files
from spanpulse_cloud.desk.commands.training_options import read_history
from spanpulse_cloud.options.common import AsJson, Report, TableFiles, Weather, files_name
from spanpulse_cloud.options.imprint import UNSIGNED, signed
from spanpulse_cloud.pages.imprint import Imprint

if TYPE_CHECKING:
    from spanpulse.table import Table


@signed
@reads_files
def calibrate(
    model: Annotated[Path, Argument(metavar="MODEL.toml", help="A beam or frame, with the springs to fit.")],
    files: TableFiles,
    temperature: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The column of the temperature. Default: the first one found."),
    ] = None,
    weather: Weather = None,
    as_json: AsJson = False,
    report: Report = None,
    reading: ReadingOptions = GUESSED,
    imprint: Imprint = UNSIGNED,
) -> None:
    """Fit the support springs of a finite-element model to identified frequencies."""
    check_outputs([report], [model, *files, weather])
    from spanpulse_cloud.desk.reports.calibrate_tables import tables
    from spanpulse_cloud.frame_file import read_frame_model
    from spanpulse_models.calibration import calibrate as fit_supports

    frame = read_frame_model(model)
    channels = [*frame.modes, *filter(None, [temperature])]
    history = _measured(files, weather, channels, reading)
    with progress("Fitting the springs") as on_progress:
        calibration = fit_supports(frame, history, temperature=temperature, on_progress=on_progress)
    if report:
        from spanpulse_cloud.desk.reports.calibrate import calibration_page

        calibration_page(calibration, f"{model.name} and {files_name(files)}").write(report, imprint)
    if as_json:
        return print_json({**asdict(calibration), "slopes": calibration.slopes})
    for title, headers, rows in tables(calibration):
        print_table(headers, rows, title)
    return print(*calibration.notes, sep="\n")


def _measured(files: list[Path], weather: Path | None, channels: list[str], reading: ReadingOptions) -> Table:
    """Saved modes, a history, or a table with no times."""
    import numpy as np

    from spanpulse.modesets import as_table, read_saved
    from spanpulse.readers import NoTimeError, read_columns, respell
    from spanpulse.table import Table

    saved = read_saved(files[0]) if len(files) == 1 else []
    if len(saved) > 1:
        raise InputError(f"{files[0]} holds {len(saved)} runs; save one of them, with `identify --run N`.")
    if saved and weather:
        raise InputError("--weather goes with a table that has times, and saved modes are one visit's.")
    if saved:
        return as_table(saved[0])
    try:
        return read_history(files, weather, channels, reading)
    except NoTimeError:
        if weather or len(files) > 1:
            raise
    columns = read_columns(files[0], decimal=reading.decimal)
    numbers = {name: values.astype(float) for name, values in columns.items() if values.dtype.kind == "f"}
    rows = np.arange(len(next(iter(columns.values()))), dtype=float)
    return respell(Table(rows, numbers), channels)
