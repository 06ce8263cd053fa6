"""``spanpulse event``"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spanpulse.files import check_outputs
from spanpulse.reading_options import ReadingOptions
from spanpulse.terminal import print_json, print_table, progress, say
from spanpulse_cloud.desk.commands.file_options import GUESSED, reads_files
from spanpulse_cloud.options import common as options
from spanpulse_cloud.options.imprint import UNSIGNED, signed
from spanpulse_cloud.pages.imprint import Imprint

Output = Annotated[
    Path | None, Option("-o", "--output", metavar="SPECTRUM.csv", help="Write the response spectrum.")
]


@signed
@reads_files
def event(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="The record of an earthquake or an impact.")
    ],
    rate: options.Rate = None,
    channels: options.Channels = None,
    damping: Annotated[
        float, Option(metavar="PERCENT", help="The damping ratio of the response spectrum.")
    ] = 5.0,
    output: Output = None,
    as_json: options.AsJson = False,
    report: options.Report = None,
    reading: ReadingOptions = GUESSED,
    imprint: Imprint = UNSIGNED,
) -> None:
    """Give the peaks, traces and response spectrum of an earthquake or an impact."""
    check_outputs([output, report], files)
    from spanpulse.readers import read_record
    from spanpulse.shaking import EVENT_HEADERS, Shaking
    from spanpulse.writers import write_rows

    name = options.files_name(files)
    with progress(f"Analysing {name}"):
        record = read_record(files, reading, rate_hz=rate, channels=options.names(channels))
        shaking = Shaking.of(record, damping / 100)
        if output:
            write_rows(output, *shaking.spectrum_table())
        if report:
            from spanpulse_cloud.pages.shaking import event_page

            event_page(name, shaking).write(report, imprint)
    if as_json:
        print_json(shaking.document())
    else:
        print("; ".join(f"{label}: {value}" for label, value in shaking.facts().items()))
        print_table(EVENT_HEADERS, shaking.rows())
    for path in filter(None, [output, report]):
        say(f"Wrote {path}")
