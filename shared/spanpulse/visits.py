"""A visit: the modes that one record, one campaign or one file of saved modes shows, whichever it is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spanpulse.errors import InputError
from spanpulse.modal import Identification, Run, identify, summary
from spanpulse.modesets import ModeSet, read_saved
from spanpulse.notes import first_and_more, note
from spanpulse.reading_options import ReadingOptions
from spanpulse.record import Record
from spanpulse.terminal import OnProgress

if TYPE_CHECKING:
    from spanpulse.campaign import Campaign
    from spanpulse.geometry import SensorLayout


@dataclass(frozen=True)
class VisitOptions:
    """``layout`` places a record's channels on the structure; a campaign has its own."""

    reading: ReadingOptions = field(default_factory=ReadingOptions)
    band_hz: tuple[float, float] | None = None
    channels: Sequence[str] | None = None
    layout: SensorLayout | None = None


@dataclass(frozen=True, eq=False)
class Visit:
    """A record has a ``run``, and with a geometry also a ``campaign`` of one set-up.

    Saved modes have neither.
    """

    modeset: ModeSet
    run: Run | None = None
    campaign: Campaign | None = None

    def facts(self) -> dict[str, str]:
        if self.run:
            return summary.facts(self.run.record, self.run.found)
        facts = {"Set-ups": str(len(self.campaign.setups))} if self.campaign else {}
        facts["Degrees of freedom" if self.modeset.dofs else "Channels"] = str(len(self.modeset.channels))
        if band_hz := self.modeset.band_hz:
            facts["Band"] = f"{band_hz[0]:.3g} to {band_hz[1]:.4g} Hz"
        return facts

    def remarks(self) -> list[str]:
        found = self.run.found if self.run else Identification(())
        sentences = summary.remarks(
            replace(found, modes=self.modeset.modes, weak_modes=self.modeset.weak_modes)
        )
        return [*self.campaign.notes, *sentences] if self.campaign and not self.run else sentences

    def document(self) -> dict[str, Any]:
        document = summary.as_json(self.run.record, self.run.found) if self.run else {}
        return (self.campaign.document() if self.campaign else {}) | document | self.modeset.document()


def is_campaign(files: Sequence[Path]) -> bool:
    campaigns = [file for file in files if file.suffix.lower() == ".toml"]
    if campaigns and len(files) > 1:
        raise InputError(f"{campaigns[0]} is read as a campaign, which names its own files; give it alone.")
    return bool(campaigns)


def read_visits(
    files: Sequence[Path], options: VisitOptions, on_progress: OnProgress = lambda done, total: None
) -> list[Visit]:
    """There are several if the files hold separate runs."""
    from spanpulse.readers import read_runs

    if is_campaign(files):
        from spanpulse.campaign import identify_campaign, read_plan

        if options.channels:
            raise InputError(f"{files[0]} lists its own channels; leave --channels out.")
        campaign = identify_campaign(read_plan(files[0]), options.band_hz, options.reading, on_progress)
        return [Visit(campaign.modeset, campaign=campaign)]
    if len(files) == 1 and (saved := read_saved(files[0])):
        if options.channels or options.layout:
            note(f"{files[0]} holds saved modes, which keep their own channels and geometry.")
        return [Visit(modeset.within(options.band_hz) if options.band_hz else modeset) for modeset in saved]
    placed = [channel.name for channel in options.layout.directed] if options.layout else []
    records = read_runs(files, options.reading, channels=options.channels or placed or None)
    return visits_of(first_and_more([file.name for file in files]), records, options)


def visits_of(name: str, records: Sequence[Record], options: VisitOptions) -> list[Visit]:
    try:
        runs = summary.runs_of(records[0], identify(records, options.band_hz))
        return [_visit(f"{name}, {run.name}" if run.name else name, run, options.layout) for run in runs]
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def chosen_run(visits: Sequence[Visit], number: int | None, option: str) -> Visit:
    """The only run, or the one of that number, from 1. ``option`` is how the user gives the number."""
    if number is None and len(visits) == 1:
        return visits[0]
    if number is None or not 1 <= number <= len(visits):
        names = "; ".join(visit.modeset.name for visit in visits)
        raise InputError(f"Choose a run by its number with {option}. There are {len(visits)}: {names}.")
    return visits[number - 1]


def _visit(name: str, run: Run, layout: SensorLayout | None) -> Visit:
    if not (layout and layout.directed):
        return Visit(ModeSet.of(name, run.record, run.found), run)
    from spanpulse.campaign import place_run

    campaign = place_run(name, run, layout)
    return Visit(campaign.modeset, campaign.setups[0].run, campaign)
