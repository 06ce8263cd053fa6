"""The whole analysis of a campaign: each set-up is identified, its modes paired, and their shapes joined."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spanpulse.campaign.checks import Checks
from spanpulse.campaign.grouping import Grouping, group_modes
from spanpulse.campaign.joining import joined_mode
from spanpulse.campaign.plan import CampaignPlan, Placement, Setup
from spanpulse.campaign.result import Campaign
from spanpulse.campaign.smoothness import smoothness
from spanpulse.campaign.unmixing import unmixed
from spanpulse.errors import InputError
from spanpulse.geometry import SensorLayout
from spanpulse.modal import Mode, Run, WeakMode, identify, normalised
from spanpulse.modesets import ModeSet
from spanpulse.reading_options import ReadingOptions
from spanpulse.record import Record
from spanpulse.settings.geometry import PlacedChannel
from spanpulse.shaking import ACCELERATION_UNIT, to_acceleration, vibration_levels
from spanpulse.terminal import OnProgress
from spanpulse.units import same_unit


def identify_campaign(
    plan: CampaignPlan,
    band_hz: tuple[float, float] | None = None,
    reading: ReadingOptions | None = None,
    on_progress: OnProgress = lambda done, total: None,
) -> Campaign:
    from spanpulse.readers import read_record

    runs = []
    for setup in plan.setups:
        try:
            names = [channel.name for channel in setup.channels]
            record = read_record(setup.files, reading, channels=names, rate_hz=setup.rate_hz)
            record = _with_units(record, setup.channels)
            runs.append(Run(setup.name, record, identify(record, band_hz or plan.band_hz)))
        except InputError as error:
            raise InputError(f"{plan.name}, {setup.name}: {error}") from error
        on_progress(len(runs), len(plan.setups))
    return join_setups(plan, runs)


def place_run(name: str, run: Run, layout: SensorLayout) -> Campaign:
    """One record on a geometry is a campaign of one set-up, whose entries keep the channels' names."""
    placed = {channel.name: channel for channel in layout.directed}
    if absent := [channel for channel in run.record.channels if channel not in placed]:
        raise InputError(f"The geometry gives channel {absent[0]!r} no node and direction.")
    channels = [placed[channel] for channel in run.record.channels]
    plan = CampaignPlan(name, layout.geometry, (Setup(run.name, (), channels),))
    campaign = join_setups(plan, [replace(run, record=_with_units(run.record, channels))])
    if len(campaign.modeset.dofs) < len(channels):
        return campaign
    modeset = replace(campaign.modeset, channels=run.record.channels, levels=campaign.setups[0].levels)
    return replace(campaign, modeset=modeset)


def _with_units(record: Record, channels: Sequence[PlacedChannel]) -> Record:
    """With the units that are stated for its channels, which must let them be compared."""
    units = [given.unit or unit for given, unit in zip(channels, record.units, strict=True)]
    unknown = [index for index, unit in enumerate(units) if not to_acceleration(unit)]
    if unknown and not all(same_unit(unit, units[0]) for unit in units):
        name, unit = record.channels[unknown[0]], units[unknown[0]]
        raise InputError(
            f"The channels' units differ, and that of {name!r} is {repr(unit) if unit else 'not stated'}. "
            'Give it a unit of acceleration, velocity or displacement, such as unit = "m/s2".'
        )
    return Record(record.samples, record.rate_hz, record.channels, units, record.start_s)


def join_setups(plan: CampaignPlan, runs: Sequence[Run]) -> Campaign:
    """A mode is listed if some set-up shows it clearly, and at least half show it at all."""
    placement = Placement.of(plan.setups)
    modes = [
        [
            _placed(mode, run.record, entries, len(placement.dofs))
            for mode in (*run.found.modes, *run.found.weak_modes)
        ]
        for run, entries in zip(runs, placement.entries, strict=True)
    ]
    grouping = _smoothest(group_modes(modes, placement), modes, placement, plan)
    parts = grouping.members(modes)
    joined = [joined_mode(list(members.values())) for members in unmixed(parts, placement)]
    groups = dict(sorted(zip(joined, parts, strict=True), key=lambda group: group[0].frequency_hz))
    reasons = {mode: _weak_reason(members, len(runs)) for mode, members in groups.items()}
    listed = {mode: members for mode, members in groups.items() if not reasons[mode]}
    levels = [vibration_levels(run.record) for run in runs]
    # Where set-ups share an entry, the first speaks for it.
    by_entry = {
        entry: level
        for entries, own in reversed(list(zip(placement.entries, levels, strict=True)))
        for (entry, _), level in zip(entries, own, strict=True)
    }
    names = tuple(dof.name for dof in placement.dofs)
    modeset = ModeSet(
        plan.name,
        tuple(listed),
        names,
        (ACCELERATION_UNIT if to_acceleration(unit := runs[0].record.units[0]) else unit,) * len(names),
        tuple(WeakMode(**vars(mode), reason=reason) for mode, reason in reasons.items() if reason),
        placement.dofs,
        plan.geometry,
        tuple(replace(by_entry[entry], channel=name) for entry, name in enumerate(names)),
        runs[0].record.start_s,
        (max(run.found.band_hz[0] for run in runs), min(run.found.band_hz[1] for run in runs)),
    )
    checks = Checks(plan, placement, runs, listed, grouping.signs)
    fits = tuple(checks.fit(setup, own) for setup, own in enumerate(levels))
    return Campaign(replace(modeset, warnings=tuple(checks.warnings(fits))), fits, tuple(checks.notes()))


def _placed(mode: Mode, record: Record, entries: Sequence[tuple[int, int]], count: int) -> Mode:
    """The mode with its shape as acceleration, at the campaign's entries.

    Each derivative multiplies by iω.
    """
    derivatives, scales = np.transpose([to_acceleration(unit) or (0, 1.0) for unit in record.units])
    columns, signs = np.transpose(entries)
    values = mode.shape * signs * scales * (2j * np.pi * mode.frequency_hz) ** derivatives
    sums, counts = np.zeros(count, complex), np.zeros(count)
    np.add.at(sums, columns, np.nan_to_num(values))
    np.add.at(counts, columns, np.isfinite(values))
    with np.errstate(invalid="ignore"):
        return replace(mode, shape=normalised(sums / counts))


def _smoothest(
    grouping: Grouping, modes: Sequence[Sequence[Mode]], placement: Placement, plan: CampaignPlan
) -> Grouping:
    """Of two references that disagree in sign, either may be the reversed one: only the shapes can tell."""

    def score(candidate: Grouping) -> float:
        joined = [joined_mode(list(group.values())) for group in candidate.members(modes) if len(group) > 1]
        return smoothness(joined, placement.dofs, plan.geometry)

    for setup in np.flatnonzero((grouping.signs < 0).any(axis=1)).tolist():
        if len(references := placement.references(setup)) == 2:
            other = replace(grouping, signs=grouping.signs.copy())
            other.signs[setup, references] *= -1
            grouping = max(grouping, other, key=score)
    return grouping


def _weak_reason(members: dict[int, Mode], setups: int) -> str:
    """Why a group is no mode; empty if it is one."""
    weak = [mode for mode in members.values() if isinstance(mode, WeakMode)]
    if len(weak) == len(members):
        return weak[0].reason
    return f"only {len(members)} of {setups} set-ups showed it" if 2 * len(members) < setups else ""
