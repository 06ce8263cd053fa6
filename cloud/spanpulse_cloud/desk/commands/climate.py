"""``spanpulse climate``."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from spanpulse.files import check_outputs
from spanpulse.reading_options import ReadingOptions
from spanpulse.terminal import print_json, print_table, progress
from spanpulse_cloud.desk.commands.file_options import GUESSED, reads_files
from spanpulse_cloud.options.common import AsJson, Report
from spanpulse_cloud.options.imprint import UNSIGNED, signed
from spanpulse_cloud.pages.imprint import Imprint


@signed
@reads_files
def climate(
    bundle: Annotated[
        Path, Argument(metavar="BUNDLE", help="A model that 'train' saved, with a temperature as a driver.")
    ],
    scenarios: Annotated[
        list[Path],
        Argument(metavar="SCENARIO_FILE...", help="CH2018 or other tables, CF NetCDF, or folders."),
    ],
    observed: Annotated[
        Path | None, Option(metavar="FILE", help="A year or more of local temperatures, to correct the bias.")
    ] = None,
    location: Annotated[
        str | None, Option(metavar="NAME|LAT,LON", help="The place, where a file has several.")
    ] = None,
    fatigue: Annotated[
        float, Option(metavar="PERCENT", help="The yearly loss of frequency to compare with.")
    ] = 2.5,
    daily_range: Annotated[
        float, Option(metavar="°C", help="The swing from night to day, if --observed does not show it.")
    ] = 8.0,
    first_year: Annotated[
        int | None,
        Option(
            metavar="YEAR", min=1800, help="Where the projection starts. Default: the end of the baseline."
        ),
    ] = None,
    as_json: AsJson = False,
    report: Report = None,
    reading: ReadingOptions = GUESSED,
    imprint: Imprint = UNSIGNED,
) -> None:
    """Project a structure's frequencies to 2100 under climate scenarios, and set them beside fatigue."""
    check_outputs([report], [bundle, observed])
    from spanpulse.bundle import Bundle
    from spanpulse_cloud.desk.reports.climate_tables import conclusion, tables
    from spanpulse_cloud.scenarios import read_observed, read_scenarios, scenario_files
    from spanpulse_models.climate import project_climate, thermometers

    files = scenario_files(scenarios, location)
    check_outputs([report], files)
    loaded = Bundle.load(bundle)
    drivers = thermometers(loaded)
    conventions = replace(reading.for_other_files(), timezone=None)
    with progress("Computing the projection") as on_progress:
        projection = project_climate(
            loaded,
            [run for path in files for run in read_scenarios(path, conventions, location=location)],
            read_observed(observed, drivers, reading, location=location, daily_range_c=daily_range)
            if observed
            else None,
            first_year=first_year,
            daily_range_c=daily_range,
            fatigue_percent_per_year=fatigue,
            on_progress=on_progress,
        )
    if report:
        from spanpulse_cloud.desk.reports.climate import climate_page

        climate_page(projection, bundle.name).write(report, imprint)
    if as_json:
        return print_json(asdict(projection, dict_factory=_without_series))
    for title, headers, rows in tables(projection):
        print_table(headers, rows, title)
    return print(conclusion(projection), *projection.notes, sep="\n")


def _without_series(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if not hasattr(value, "shape")}
