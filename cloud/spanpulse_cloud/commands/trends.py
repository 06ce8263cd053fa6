"""``spanpulse trends``."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from spanpulse.console import print_json, print_table, progress
from spanpulse.errors import InputError
from spanpulse.files import check_outputs
from spanpulse.readers.options import ReadingOptions
from spanpulse_cloud.commands.options import (
    AsJson,
    Channels,
    Report,
    TableFiles,
    Weather,
    files_name,
    names,
)
from spanpulse_cloud.commands.reading import GUESSED, reads_files
from spanpulse_cloud.commands.signing import UNSIGNED, signed
from spanpulse_cloud.pages.imprint import Imprint

if TYPE_CHECKING:
    from spanpulse_models.trends.analysis import Trends


@signed
@reads_files
def trends(
    files: TableFiles,
    sensors: Annotated[
        Path | None, Option(metavar="META.csv", help="A row for each sensor: name, type, place…")
    ] = None,
    weather: Weather = None,
    channels: Channels = None,
    terms: Annotated[int, Option(help="The most terms in a formula.")] = 2,
    proxies: Annotated[int, Option(help="How many formulas to find, each of other sensors.")] = 3,
    max_monotonicity: Annotated[
        float | None, Option(metavar="RHO", min=0, max=1, help="Leave out sensors that reach this alone.")
    ] = None,
    bundle: Annotated[
        Path | None, Option("--bundle", metavar="BUNDLE", help="Add the significant proxies to this.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="BUNDLE", help="Write that bundle.")
    ] = None,
    as_json: AsJson = False,
    report: Report = None,
    reading: ReadingOptions = GUESSED,
    imprint: Imprint = UNSIGNED,
) -> None:
    """Look for ageing: combinations of sensors in which the weather cancels and a drift remains."""
    check_outputs([output, report], [*files, sensors, weather, bundle])
    if (bundle is None) != (output is None):
        raise InputError("--bundle and -o go together: the first is read, and the second is written.")
    from spanpulse.readers.tables import read_columns, read_table, respell
    from spanpulse.readers.weather import read_weather
    from spanpulse_cloud.pages.trends_tables import tables
    from spanpulse_models.trends.analysis import find_trends

    with progress("Searching for trends") as on_progress:
        found = find_trends(
            respell(read_table(files, reading), names(channels) or ()),
            channels=names(channels),
            metadata=read_columns(sensors, decimal=reading.decimal) if sensors else None,
            weather=read_weather(weather, reading.for_other_files()) if weather else None,
            terms=terms,
            proxies=proxies,
            max_monotonicity=max_monotonicity,
            on_progress=on_progress,
        )
    if bundle and output:
        _attach(found, bundle, output)
    if report:
        from spanpulse_cloud.pages.trends import trends_page

        trends_page(found, files_name(files)).write(report, imprint)
    if as_json:
        return print_json(_document(found))
    for title, headers, rows in tables(found, most_sensors=10):
        print_table(headers, rows, title)
    return print(found.conclusion)


def _attach(found: Trends, bundle: Path, output: Path) -> None:
    from spanpulse.bundle import Bundle
    from spanpulse_models.trends.refresh import with_proxies

    with_proxies(Bundle.load(bundle), [proxy for proxy in found.proxies if proxy.significant]).save(output)


def _document(found: Trends) -> dict[str, Any]:
    keys = ("formula", "sensors", "monotonicity", "p_value", "significant")
    return {
        "proxies": [{key: getattr(proxy, key) for key in keys} for proxy in found.proxies],
        "too_short": found.too_short,
        "conclusion": found.conclusion,
        "sensors": [asdict(sensor) for sensor in found.sensors],
        "subgroups": [asdict(group) for group in found.groups],
        "conditions": [asdict(condition) for condition in found.conditions],
    }
