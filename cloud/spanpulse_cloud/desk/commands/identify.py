"""``spanpulse identify``"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from spanpulse.errors import InputError
from spanpulse.files import check_outputs
from spanpulse.reading_options import ReadingOptions
from spanpulse.terminal import print_json, print_table, progress, say
from spanpulse_cloud.desk.commands.file_options import GUESSED, reads_files
from spanpulse_cloud.desk.commands.visit_options import Geometry, inputs_of, visit_options
from spanpulse_cloud.options import common as options
from spanpulse_cloud.options.imprint import UNSIGNED, signed
from spanpulse_cloud.pages.imprint import Imprint

if TYPE_CHECKING:
    from spanpulse.modesets import Review
    from spanpulse.visits import Visit

_SLOW_READINGS = (
    "These readings are too far apart to show how a structure vibrates. "
    "To look for changes in a table of slow readings, use `spanpulse assess`."
)

Files = Annotated[
    list[Path], Argument(metavar="FILE...", help="The files of one record, a CAMPAIGN.toml, or saved modes.")
]
Outputs = Annotated[
    list[Path] | None,
    Option("-o", "--output", metavar="MODES", help="Save the modes: .json, .csv, .uff, or .toml for a site."),
]
RunNumber = Annotated[int | None, Option(metavar="N", help="Take only this run, where there are several.")]
Drop = Annotated[
    list[str] | None, Option(metavar="MODE", help="Leave out a mode, by number or by frequency.")
]
Promote = Annotated[list[str] | None, Option(metavar="HZ", help="List a weak peak as a mode.")]
Label = Annotated[list[str] | None, Option(metavar="MODE=TEXT", help="Name a mode, as in '1=First bending'.")]


@signed
@reads_files
def identify(
    files: Files,
    rate: options.Rate = None,
    band: options.Band = None,
    channels: options.Channels = None,
    geometry: Geometry = None,
    run: RunNumber = None,
    drop: Drop = None,
    promote: Promote = None,
    label: Label = None,
    output: Outputs = None,
    as_json: options.AsJson = False,
    report: options.Report = None,
    reading: ReadingOptions = GUESSED,
    imprint: Imprint = UNSIGNED,
) -> None:
    """Find the modes in a record of vibration, or in a campaign of several set-ups."""
    from spanpulse.modesets import check_export, reviewed, write_modes
    from spanpulse.readers import SLOWEST_VIBRATION_HZ
    from spanpulse.visits import chosen_run, read_visits

    settings, outputs = visit_options(reading, rate, band, channels, geometry), output or []
    imprint = replace(imprint, inputs=[*imprint.inputs, *inputs_of([files], settings)])
    check_outputs([*outputs, report], imprint.inputs)
    for path in outputs:
        check_export(path)
    review = _review(drop or [], promote or [], label or [], imprint.author)
    with progress(f"Analysing {options.files_name(files)}") as on_progress:
        visits = read_visits(files, settings, on_progress)
        if run is not None or review or any(path.suffix.lower() != ".json" for path in outputs):
            visit = chosen_run(visits, run, "--run N")
            visits = [replace(visit, modeset=reviewed(visit.modeset, review))]
        for path in outputs:
            write_modes(visits[0].modeset, path, _document(visits))
        if report:
            from spanpulse_cloud.desk.reports.identify import identification_page

            identification_page(options.files_name(files), visits, settings.layout).write(report, imprint)
    print_json(_document(visits)) if as_json else _print(visits)
    if any(visit.run and visit.run.record.rate_hz < SLOWEST_VIBRATION_HZ for visit in visits):
        say(_SLOW_READINGS)
    for path in filter(None, [*outputs, report]):
        say(f"Wrote {path}")


def _review(drop: list[str], promote: list[str], labels: list[str], author: str) -> Review:
    from spanpulse.modesets import Review
    from spanpulse_cloud.options.people import person

    if malformed := [text for text in labels if "=" not in text]:
        raise InputError(
            f"--label {malformed[0]}: write the mode, '=', and its name, as in '1=First bending'."
        )
    review = Review(
        options.names(",".join(drop)) or (),
        options.names(",".join(promote)) or (),
        {mode: text.strip() for mode, _, text in (given.partition("=") for given in labels)},
    )
    return replace(review, by=person(author, "--author")) if review else review


def _document(visits: Sequence[Visit]) -> dict[str, Any]:
    """With several runs, the top level repeats the first of ``runs``."""
    runs = [{"name": f"Run {number}"} | visit.document() for number, visit in enumerate(visits, start=1)]
    return visits[0].document() | {"runs": runs if len(runs) > 1 else []}


def _print(visits: Sequence[Visit]) -> None:
    from spanpulse.campaign import SETUP_HEADERS
    from spanpulse.comparison import between_runs
    from spanpulse.shaking import LEVEL_HEADERS

    for remark in between_runs([visit.modeset for visit in visits]):
        print(remark)
    for number, visit in enumerate(visits, start=1):
        modeset, campaign = visit.modeset, visit.campaign
        facts = "; ".join(f"{label}: {value}" for label, value in visit.facts().items())
        print(f"\nRun {number}. {facts}" if len(visits) > 1 else facts)
        if modeset.modes:
            print_table(*modeset.table())
        if campaign and not visit.run:
            print_table(SETUP_HEADERS, (setup.cells() for setup in campaign.setups))
        if visit.run:
            print_table(LEVEL_HEADERS, (level.cells() for level in modeset.levels))
        for remark in (*modeset.warnings, *modeset.decisions, *visit.remarks()):
            print(remark)
