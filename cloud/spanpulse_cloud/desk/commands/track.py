"""``spanpulse track``: an archive of records to a table of tracked modes."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spanpulse.files import check_outputs
from spanpulse.reading_options import ReadingOptions
from spanpulse.terminal import print_json, print_table, progress, say
from spanpulse.times import parse_duration
from spanpulse_cloud.desk.commands.file_options import GUESSED, reads_files
from spanpulse_cloud.options.common import AsJson, Band, Channels, Rate, Report, Scheduler, names
from spanpulse_cloud.options.imprint import UNSIGNED, signed
from spanpulse_cloud.pages.imprint import Imprint


@signed
@reads_files
def track(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Records, or folders of them.")],
    output: Annotated[
        Path,
        Option(
            "-o", "--output", metavar="TABLE.csv", help="Write the results here, one row for each window."
        ),
    ],
    window: Annotated[
        str, Option(metavar="DURATION", help="The length of record that gives one row.")
    ] = "10min",
    rate: Rate = None,
    band: Band = None,
    channels: Channels = None,
    site: Annotated[Path | None, Option(help="Track the [[modes]] that this site file names.")] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    report: Report = None,
    reading: ReadingOptions = GUESSED,
    imprint: Imprint = UNSIGNED,
) -> None:
    """Follow the modes through long records or folders of them. Run it again to resume."""
    from dataclasses import asdict, replace

    from spanpulse.settings.site import load_site
    from spanpulse_cloud.archive import HEADERS, UNDATED, ArchiveOptions, summarise, track_archive

    check_outputs([output, report], [*paths, site])
    settings = load_site(site) if site else None
    timezone = reading.timezone
    if settings:
        band, timezone = band or settings.analysis.band_hz, timezone or settings.structure.timezone
    chosen = tuple(names(channels) or ()) or None
    reading = replace(reading, rate_hz=rate, timezone=timezone)
    options = ArchiveOptions(parse_duration(window), band, chosen, reading)
    with progress("Identifying") as on_progress:
        known = settings.modes if settings else ()
        archive = track_archive(
            paths, output, options, known=known, scheduler=scheduler, on_progress=on_progress
        )
    if archive.resumed:
        say(f"Resumed: {archive.resumed} recordings had been analysed before.")
    if not archive.dated:
        say(UNDATED)
    if archive.guessed:
        say(
            f"{archive.guessed} recordings share their date with another, and are taken to follow it by name."
        )
    for problem in archive.problems:
        say(f"Left out {problem}")
    tracks = summarise(archive)
    if as_json:
        print_json(
            {
                "windows": len(archive.table),
                "modes": [asdict(t) for t in tracks],
                "problems": archive.problems,
            }
        )
    else:
        print_table(
            HEADERS, (t.cells() for t in tracks), f"{len(archive.table)} windows, written to {output}"
        )
    if report:
        from spanpulse_cloud.desk.reports.track import track_page

        track_page(archive, output.name).write(report, imprint)
