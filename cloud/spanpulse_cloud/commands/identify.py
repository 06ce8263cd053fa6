"""``spanpulse identify``"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from spanpulse.console import print_json, print_table, progress, say
from spanpulse.errors import InputError
from spanpulse.files import check_outputs
from spanpulse.readers.options import ReadingOptions
from spanpulse_cloud.commands import options
from spanpulse_cloud.commands.reading import GUESSED, reads_files


@reads_files
def identify(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="The file or files of one record.")],
    rate: options.Rate = None,
    band: options.Band = None,
    channels: options.Channels = None,
    as_json: options.AsJson = False,
    report: options.Report = None,
    reading: ReadingOptions = GUESSED,
) -> None:
    """Find the modes in a record of vibration, with error bars."""
    check_outputs([report], files)
    from spanpulse.modal import identification, summary
    from spanpulse.readers.records import read_runs

    name = options.files_name(files)
    with progress(f"Analysing {name}"):
        records = read_runs(files, reading, rate_hz=rate, channels=options.names(channels))
        record = records[0]
        try:
            found = identification.identify(records, band)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        if report:
            from spanpulse_cloud.pages.identify import identification_page

            identification_page(name, record, found).write(report)

    if as_json:
        print_json(summary.as_json(record, found))
    else:
        for remark in summary.run_remarks(found):
            print(remark)
        for run in summary.runs_of(record, found):
            facts = "; ".join(f"{k}: {v}" for k, v in summary.facts(run.record, run.found).items())
            print(f"\n{run.name}. {facts}" if run.name else facts)
            if run.found.modes:
                print_table(summary.MODE_HEADERS, summary.mode_rows(run.found))
            for remark in summary.remarks(run.found):
                print(remark)
    if report:
        say(f"Wrote {report}")
