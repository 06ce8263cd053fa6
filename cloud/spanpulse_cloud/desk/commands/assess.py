"""``spanpulse assess``."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from spanpulse.errors import InputError
from spanpulse.files import check_outputs
from spanpulse.reading_options import ReadingOptions
from spanpulse.terminal import print_json, print_table, progress
from spanpulse_cloud.desk.commands.file_options import GUESSED, reads_files
from spanpulse_cloud.desk.commands.training_options import (
    DEFAULT_TRAINING,
    TrainingFlags,
    read_history,
    train_from_flags,
    trains,
)
from spanpulse_cloud.options.common import AsJson, Report, TableFiles, Weather, files_name, names
from spanpulse_cloud.options.imprint import UNSIGNED, signed
from spanpulse_cloud.pages.imprint import Imprint

if TYPE_CHECKING:
    from spanpulse.settings.alarms import AlarmSettings
    from spanpulse.settings.sensors import SensorSettings
    from spanpulse_cloud.desk.reports.assess_summary import Summary

_DETECTORS = "3-sigma, z-score, isolation-forest, lof, union, monthly, change-points, or all."

BundleFile = Annotated[
    Path | None, Option(metavar="FILE", help="Use a model that 'train' saved, in place of --baseline.")
]
Rows = Annotated[
    Path | None,
    Option(
        "--output", "-o", metavar="ROWS.csv", help="Write each row's state, expected values and residuals."
    ),
]
Site = Annotated[
    Path | None,
    Option(metavar="FILE", help="Take the alarm rules and the channels' descriptions from a site file."),
]
Budget = Annotated[
    float | None,
    Option(
        metavar="N", min=1e-3, max=1e3, help="How many false alarms in ten years are acceptable. Default: 1."
    ),
]
Detectors = Annotated[str | None, Option(metavar="A,B", help=f"Also run classic detectors: {_DETECTORS}")]


@signed
@reads_files
@trains
def assess(
    files: TableFiles,
    bundle: BundleFile = None,
    flags: TrainingFlags = DEFAULT_TRAINING,
    output: Rows = None,
    weather: Weather = None,
    site: Site = None,
    false_alarms_per_decade: Budget = None,
    detectors: Detectors = None,
    as_json: AsJson = False,
    report: Report = None,
    reading: ReadingOptions = GUESSED,
    imprint: Imprint = UNSIGNED,
) -> None:
    """Say whether, when and where a structure has changed."""
    from spanpulse.bundle import Bundle
    from spanpulse.settings.site import load_site
    from spanpulse.verdict import assess as assess_table
    from spanpulse.writers import write_table
    from spanpulse_cloud.desk.reports.assess_summary import Summary

    check_outputs([output, report], [*files, bundle, weather, site, flags.slope_file])
    _check_source(bundle, flags)
    alarms, sensors, timezone = _rules(site, flags.exclude or [], false_alarms_per_decade, reading.timezone)
    reading = replace(reading, timezone=timezone)
    trained = Bundle.load(bundle) if bundle else None
    channels = list(trained.manifest.ranges) if trained else flags.channels
    history = read_history(files, weather, channels, reading)
    if site:
        history = history.described(load_site(site).statements(history.measured()))
    if trained:
        history = trained.conformed(history)
    else:
        trained = train_from_flags(history, flags, timezone, alarms=alarms).bundle
    with progress("Judging"):
        assessment = assess_table(history, trained, alarms, sensors)
        manifest = trained.manifest.described_as(history.channels)
        summary = Summary.of(assessment, manifest, alarms, names((detectors or "").lower()) or [])
    if output:
        write_table(assessment.table, output)
    if report:
        from spanpulse_cloud.desk.reports.assess import assessment_page

        assessment_page(summary, history, files_name(files), load_site(site) if site else None).write(
            report, imprint
        )
    print_json(summary.document()) if as_json else _print(summary)


def _check_source(bundle: Path | None, flags: TrainingFlags) -> None:
    given = [name for name in flags.given if name != "exclude"]  # works are not judged either
    if bundle and given:
        raise InputError(
            f"--{given[0]} is for training, and a bundle is trained already; give one or the other."
        )
    if not bundle and "baseline" not in given:
        raise InputError(
            "Give --bundle, or say when the structure was healthy: --baseline 2024-01-01..2024-12-31."
        )


def _rules(
    site_file: Path | None, exclude: list[str], budget: float | None, timezone: str | None
) -> tuple[AlarmSettings, tuple[SensorSettings, ...], str | None]:
    """The site's rules, sensors and time zone, with the options on top."""
    from spanpulse.settings.alarms import AlarmSettings
    from spanpulse.settings.site import load_site
    from spanpulse.times import Period

    site = load_site(site_file) if site_file else None
    alarms = site.alarms if site else AlarmSettings()
    timezone = timezone or (site.structure.timezone if site else None)
    works = [str(Period.parse(text, timezone or "UTC")) for text in exclude]
    changes = {
        "exclude": (*alarms.exclude, *works),
        "false_alarms_per_decade": budget or alarms.false_alarms_per_decade,
    }
    return alarms.model_copy(update=changes), site.sensors if site else (), timezone


def _print(summary: Summary) -> None:
    print(f"{summary.headline}\n{summary.advice}\n{summary.trend_summary}\n")
    for title, headers, rows in summary.tables():
        print_table(headers, rows, title)
