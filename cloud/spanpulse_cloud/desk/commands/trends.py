"""``spanpulse trends``."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from spanpulse.errors import InputError
from spanpulse.files import check_outputs
from spanpulse.reading_options import ReadingOptions
from spanpulse.terminal import print_json, print_table, progress
from spanpulse_cloud.desk.commands.file_options import GUESSED, reads_files
from spanpulse_cloud.options.common import AsJson, Channels, Report, TableFiles, Weather, files_name, names
from spanpulse_cloud.options.groups import option_group
from spanpulse_cloud.options.imprint import UNSIGNED, signed
from spanpulse_cloud.pages.imprint import Imprint

if TYPE_CHECKING:
    from spanpulse_models.trends import Trends


@dataclass(frozen=True)
class SearchFlags:
    """The command's options for the search for proxies."""

    terms: Annotated[int, Option(help="The largest number of terms in a proxy's formula.")] = 2
    proxies: Annotated[int, Option(help="How many proxies to find. No two of them share a sensor.")] = 3
    max_monotonicity: Annotated[
        float | None,
        Option(metavar="RHO", min=0, max=1, help="Leave out sensors that are this monotonic by themselves."),
    ] = None


_USUAL_SEARCH = SearchFlags()


@signed
@reads_files
@option_group("search", SearchFlags)
def trends(
    files: TableFiles,
    sensors: Annotated[
        Path | None,
        Option(metavar="META.csv", help="A table of the sensors' names and properties, to compare groups."),
    ] = None,
    weather: Weather = None,
    channels: Channels = None,
    baseline: Annotated[
        str | None,
        Option(
            metavar="START..END",
            help="The period from which to learn the weather's effect. Default: the first year.",
        ),
    ] = None,
    search: SearchFlags = _USUAL_SEARCH,
    bundle: Annotated[
        Path | None,
        Option(
            "--bundle", metavar="BUNDLE", help="Remove the weather's effect with a model that 'train' saved."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="BUNDLE",
            help="Save a copy of --bundle that also computes the significant proxies.",
        ),
    ] = None,
    as_json: AsJson = False,
    report: Report = None,
    reading: ReadingOptions = GUESSED,
    imprint: Imprint = UNSIGNED,
) -> None:
    """Give each channel's trend, and look for combinations of sensors in which a drift stands out."""
    check_outputs([output, report], [*files, sensors, weather, bundle])
    if output and not bundle:
        raise InputError("-o saves a copy of a bundle with the proxies added; name that one with --bundle.")
    from spanpulse.bundle import Bundle
    from spanpulse.readers import read_columns, read_table, read_weather, respell
    from spanpulse.times import Period
    from spanpulse_cloud.desk.reports.trends_tables import answer, proxy_tables, rate_table
    from spanpulse_models.trends import TrendOptions, study_trends, with_proxies

    trained = Bundle.load(bundle) if bundle else None
    with progress("Searching for trends") as on_progress:
        table = respell(read_table(files, reading), names(channels) or ())
        options = TrendOptions(
            channels=names(channels),
            metadata=read_columns(sensors, decimal=reading.decimal) if sensors else None,
            weather=read_weather(weather, reading.for_other_files()) if weather else None,
            **asdict(search),
        )
        period = Period.parse(baseline, reading.timezone or "UTC") if baseline else None
        found = study_trends(table, options, baseline=period, bundle=trained, on_progress=on_progress)
    if trained and output:
        with_proxies(trained, [proxy for proxy in found.proxies if proxy.significant]).save(output)
    if report:
        from spanpulse_cloud.desk.reports.trends import trends_page

        trends_page(found, files_name(files)).write(report, imprint)
    if as_json:
        return print_json(_document(found))
    print(f"{answer(found)}\n")
    for title, headers, rows in (*rate_table(found), *proxy_tables(found, most_sensors=10)):
        print_table(headers, rows, title)
    return print(found.conclusion)


def _document(found: Trends) -> dict[str, Any]:
    from spanpulse_cloud.pages.rates import trend_document

    keys = ("formula", "sensors", "monotonicity", "p_value", "significant")
    return {
        "trends": [trend_document(trend) for trend in found.trends],
        "units": found.rates.manifest.units if found.rates else {},
        "proxies": [{key: getattr(proxy, key) for key in keys} for proxy in found.proxies],
        "too_short": found.too_short,
        "conclusion": found.conclusion,
        "sensors": [asdict(sensor) for sensor in found.sensors],
        "subgroups": [asdict(group) for group in found.groups],
        "conditions": [asdict(condition) for condition in found.conditions],
    }
