"""``spanpulse compare``"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spanpulse.files import check_outputs
from spanpulse.reading_options import ReadingOptions
from spanpulse.terminal import print_json, print_table, progress, say
from spanpulse_cloud.desk.commands.file_options import GUESSED, reads_files
from spanpulse_cloud.desk.commands.visit_options import Geometry, inputs_of, visit_options
from spanpulse_cloud.options import common as options
from spanpulse_cloud.options.imprint import UNSIGNED, signed
from spanpulse_cloud.pages.imprint import Imprint

Before = Annotated[
    Path, Argument(metavar="BEFORE", help="A record, a folder of its files, a campaign, or saved modes.")
]
After = Annotated[
    Path | None, Argument(metavar="[AFTER]", help="The later visit. Leave it out if BEFORE holds two runs.")
]
Runs = Annotated[
    tuple[int, int] | None,
    Option(metavar="A B", help="Which run of each visit to use, if there are several."),
]
Temperatures = Annotated[
    tuple[float, float] | None,
    Option(metavar="BEFORE AFTER", help="The structure's temperature at each visit, in °C."),
]


@signed
@reads_files
def compare(
    before: Before,
    after: After = None,
    rate: options.Rate = None,
    band: options.Band = None,
    channels: options.Channels = None,
    geometry: Geometry = None,
    runs: Runs = None,
    temperatures: Temperatures = None,
    as_json: options.AsJson = False,
    report: options.Report = None,
    reading: ReadingOptions = GUESSED,
    imprint: Imprint = UNSIGNED,
) -> None:
    """Say what changed between two visits, or across an earthquake or a repair."""
    from spanpulse.comparison import PAIR_HEADERS, as_visits, compare_visits, files_of

    settings = visit_options(reading, rate, band, channels, geometry)
    sources = [files_of(path) for path in (before, after) if path]
    imprint = replace(imprint, inputs=[*imprint.inputs, *inputs_of(sources, settings)])
    check_outputs([report], imprint.inputs)
    with progress("Comparing"):
        earlier = as_visits(before, "before", settings)
        later = as_visits(after, "after", settings) if after else None
        comparison = compare_visits(earlier, later, runs, temperatures)
        if report:
            from spanpulse_cloud.desk.reports.compare import comparison_page

            comparison_page(comparison, settings.layout).write(report, imprint)
    if as_json:
        print_json(comparison.document())
    else:
        print(f"Before: {comparison.before.name}\nAfter: {comparison.after.name}\n\n{comparison.headline}")
        if comparison.pairs:
            print_table(PAIR_HEADERS, comparison.rows())
        for sentence in (*comparison.findings(), *comparison.explanations()):
            print(sentence)
    if report:
        say(f"Wrote {report}")
