"""The tracker owns the modes' names. A name is never reused, and a missing mode is never filled in."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spanpulse import columns
from spanpulse.modal import Mode, normalised
from spanpulse.settings.analysis import ModeSettings
from spanpulse.tracking.matching import LARGEST_JUMP, chance_of_likeness, compare_shapes, match
from spanpulse.tracking.reference import Reference, Sighting, unit_shape

MEMORY_VERSION = 2

_KNOWN_MODE_SCATTER = 0.025
_SIGHTINGS_TO_NAME, _SHARE_TO_NAME = 12, 0.05  # a mast's upper modes show in a tenth of the windows
_REGULAR = 0.5
_SIGHTINGS_TO_INHERIT = 3
_SIGHTINGS_TO_REPLACE, _WINDOWS_TO_HAND_OVER = 8, 4
_ALIKE = 0.5
_SAME_SHAPE = 0.8
_WINDOWS_TO_FORGET = 40
_LARGEST_DROP = -math.log(0.45)
_UNLIKELY, _BEYOND_CHANCE = 0.05, 1e-4  # that an unrelated shape is as alike


class Tracker:
    """Follows modes from window to window.

    With ``known`` modes, only those get names. Otherwise the first window's modes do, and later any that
    keeps coming back.
    """

    def __init__(self, known: Sequence[ModeSettings] = (), memory: dict[str, Any] | None = None) -> None:
        memory = memory or {}
        self._names_new_modes = not known
        self._window: int = memory.get("window", 0)
        self._level: float = memory.get("level", 0.0)
        self._names_given: list[str] = list(memory.get("names_given", []))
        version = memory.get("version", 1)
        self._references = [Reference.from_json(fields, version) for fields in memory.get("references", [])]
        for mode in known:
            if mode.name not in self.names:
                self._add_known(mode)

    @classmethod
    def learnt_from(cls, windows: Sequence[tuple[Sequence[Mode], Sequence[str]]]) -> Tracker:
        """A tracker that already knows the regular modes of these windows, numbered by rising frequency.

        It learns from the last window to the first, so that it is ready to start at the first.
        """
        learner, tracker = cls(), cls()
        for modes, channels in reversed(windows):
            learner.track(modes, channels)
        tracker._window, tracker._level = learner._window, learner._level
        # A quarter of the windows, but three at least; of fewer than six, most.
        needed = min(max(learner._window / 4, _SIGHTINGS_TO_INHERIT), (learner._window + 1) / 2)
        for reference in sorted(learner._references, key=lambda reference: reference.home):
            regular = reference.name and reference.sightings >= needed
            rare = replace(reference, name=None, sightings=1, first_window=learner._window)
            tracker._references.append(replace(reference, name=tracker._new_name()) if regular else rare)
        return tracker

    @property
    def names(self) -> list[str]:
        return [reference.name for reference in self._references if reference.name]

    @property
    def frequencies_hz(self) -> list[float]:
        """Where the named modes were last."""
        return [math.exp(reference.pitch) for reference in self._references if reference.name]

    def memory(self) -> dict[str, Any]:
        """All that a tracker needs to carry on from here, as JSON."""
        return {
            "version": MEMORY_VERSION,
            "window": self._window,
            "level": self._level,
            "names_given": list(self._names_given),
            "references": [reference.as_json() for reference in self._references],
        }

    def track(
        self, modes: Sequence[Mode], channels: Sequence[str], weak_modes: Sequence[Mode] = ()
    ) -> dict[str, float]:
        """The columns of the next window's modes: frequency, damping, their error bars, and shape.

        A weak mode counts only where it is plainly a named one: earlier windows vouch for it.
        """
        modes = [*modes, *self._vouched_for(weak_modes, modes, list(channels))]
        if not modes:
            return {}
        self._window += 1
        modes.sort(key=lambda mode: mode.frequency_hz)
        values: dict[str, float] = {}
        seen = self._observe(modes, list(channels))
        for reference, mode in sorted(seen, key=lambda pair: not pair[0].name):
            owner = reference if reference.name else self._consider(reference)
            values |= _columns(owner.name, owner, mode, list(channels)) if owner.name else {}
        self._references = [reference for reference in self._references if not self._is_forgotten(reference)]
        return values

    def _vouched_for(self, weak: Sequence[Mode], listed: Sequence[Mode], channels: list[str]) -> list[Mode]:
        """For each named mode that no listed one is in place of, the nearest weak one that is."""
        named, modes = [reference for reference in self._references if reference.name], [*listed, *weak]
        if not (named and weak):
            return []
        known = np.array([reference.shape_on(channels) for reference in named])
        unlike = compare_shapes(known, np.array([mode.shape for mode in modes])) < _SAME_SHAPE
        centres, scatters = np.array([(r.pitch, r.scatter) for r in named]).T[:, :, None]
        offsets = np.abs(np.log([mode.frequency_hz for mode in modes]) - centres) / scatters
        in_place = (offsets < 3) & ~unlike
        wanting = in_place.any(axis=1) & ~in_place[:, : len(listed)].any(axis=1)
        return [modes[n] for n in np.unique(np.where(in_place, offsets, np.inf).argmin(axis=1)[wanting])]

    def _observe(self, modes: Sequence[Mode], channels: list[str]) -> list[tuple[Reference, Mode]]:
        """Let each mode update its reference, or become a candidate."""
        pitches = np.log([mode.frequency_hz for mode in modes])
        shapes = np.array([normalised(mode.shape) for mode in modes])
        matched = match(self._references, pitches, shapes, channels, self._level)
        self._move_level((self._references[known], pitches[mode]) for known, mode in matched.pairs)
        owners = {mode: known for known, mode in matched.pairs}
        seen = []
        for number, mode in enumerate(modes):
            sighting = Sighting(
                self._window, float(pitches[number]), self._level, unit_shape(channels, shapes[number])
            )
            if number in owners:
                reference = self._references[owners[number]]
                reference.learn(
                    replace(sighting, mismatch=float(np.nan_to_num(1 - matched.mac[owners[number], number])))
                )
            else:
                reference = Reference.first_seen(sighting)
                self._references.append(reference)
            seen.append((reference, mode))
        return seen

    def _move_level(self, pairs: Iterable[tuple[Reference, float]]) -> None:
        levels = [pitch - reference.pitch_at(0) for reference, pitch in pairs if reference.sightings]
        if len(levels) > 1:
            self._level = float(np.median(levels))

    def _consider(self, candidate: Reference) -> Reference:
        """The named mode that a candidate turns out to be; or the candidate, with a new name or none yet."""
        named = [(r, _likeness(r, candidate)) for r in self._references if r.name]
        doubled = any(_is_double(reference, candidate, likeness) for reference, likeness in named)
        if doubled and candidate.presence < _REGULAR:
            return candidate
        alike = [r for r, likeness in named if likeness > _ALIKE and self._was_lost_to(r, candidate)]
        fallen = [r for r, likeness in named if self._fell_to(r, candidate, likeness, _UNLIKELY)]
        certain = [r for r, likeness in named if self._fell_to(r, candidate, likeness, _BEYOND_CHANCE)]
        replaced = [r for r, likeness in named if self._was_replaced_by(r, candidate, likeness)]
        lost = certain or alike or fallen or replaced
        needed = 1 if certain else _SIGHTINGS_TO_INHERIT if alike or fallen else _SIGHTINGS_TO_REPLACE
        if lost and candidate.sightings >= needed:
            heir = min(lost, key=lambda reference: abs(reference.pitch - candidate.pitch))
            heir.move_to(candidate)
            self._references.remove(candidate)
            return heir
        if not lost and self._names_new_modes and self._keeps_coming(candidate):
            candidate.name = self._new_name()
        return candidate

    def _was_lost_to(self, reference: Reference, candidate: Reference) -> bool:
        """Whether a mode vanished as the candidate came, or strayed from the home where that now is."""
        vanished = reference.last_window < candidate.first_window and (
            reference.presence > _REGULAR or not reference.sightings
        )
        if vanished and abs(reference.pitch_at(self._level) - candidate.pitch) < LARGEST_JUMP:
            return (
                candidate.first_window - reference.last_window <= _WINDOWS_TO_FORGET
                or not reference.sightings
            )
        home = reference.home + self._level
        return abs(reference.pitch - home) > max(4 * abs(candidate.pitch - home), 0.03)

    def _fell_to(self, reference: Reference, candidate: Reference, likeness: float, chance: float) -> bool:
        """Whether a mode ended just as one of its very shape began, lower than matching reaches."""
        channels = len(reference.shape.keys() & candidate.shape.keys())
        return (
            likeness > _SAME_SHAPE
            and chance_of_likeness(likeness, channels) < chance
            and 0 < candidate.first_window - reference.last_window <= _WINDOWS_TO_HAND_OVER
            and reference.presence > _REGULAR / 2
            and 0 < reference.pitch_at(self._level) - candidate.pitch < _LARGEST_DROP
        )

    def _was_replaced_by(self, reference: Reference, candidate: Reference, likeness: float) -> bool:
        """Whether one regular mode ended just as another began, at its frequency or below.

        Whatever the shapes say, that is one mode: a sensor was turned round, or damage changed both.
        """
        drop = reference.pitch_at(self._level) - candidate.pitch
        return (
            0 < candidate.first_window - reference.last_window <= _WINDOWS_TO_HAND_OVER
            and reference.presence > _REGULAR
            and candidate.sightings > _REGULAR * (self._window - candidate.first_window + 1)
            and -3 * reference.scatter < drop < (_LARGEST_DROP if likeness > _ALIKE else LARGEST_JUMP)
        )

    def _keeps_coming(self, candidate: Reference) -> bool:
        needed = 1 if self._window == 1 else min(3 + candidate.first_window // 3, _SIGHTINGS_TO_NAME)
        return candidate.sightings >= max(
            needed, _SHARE_TO_NAME * (self._window - candidate.first_window + 1)
        )

    def _is_forgotten(self, reference: Reference) -> bool:
        """Candidates fade, and so does a stray that was named because it came in the first windows."""
        if not reference.name:
            age = self._window - reference.first_window
            return age > _WINDOWS_TO_FORGET and reference.sightings < _SHARE_TO_NAME * age / 2 + 1
        stray = self._names_new_modes and reference.sightings < _SIGHTINGS_TO_INHERIT
        return stray and self._window - reference.last_window > 10 * _WINDOWS_TO_FORGET

    def _new_name(self) -> str:
        names = map(columns.mode_name, itertools.count(1))
        self._names_given.append(next(name for name in names if name not in self._names_given))
        return self._names_given[-1]

    def _add_known(self, mode: ModeSettings) -> None:
        pitch = math.log(mode.frequency_hz)
        size = math.hypot(*mode.shape.values()) or 1
        shape = {channel: complex(value / size) for channel, value in mode.shape.items()}
        reference = Reference(
            mode.name, [pitch], [self._level], pitch - self._level, shape, _KNOWN_MODE_SCATTER
        )
        self._references.append(replace(reference, first_window=self._window, last_window=self._window))
        self._names_given.append(mode.name)


def _likeness(reference: Reference, candidate: Reference) -> float:
    """The MAC of two references; 0.55 where shapes cannot tell, which neither joins them nor parts them."""
    channels = list(candidate.shape)
    mac = compare_shapes(reference.shape_on(channels)[None], candidate.shape_on(channels)[None])
    return float(np.nan_to_num(mac[0, 0], nan=0.55))


def _is_double(reference: Reference, candidate: Reference, likeness: float) -> bool:
    """Whether a candidate is a named mode that the analysis split in two."""
    return likeness > 0.6 and abs(reference.pitch - candidate.pitch) < 3 * reference.scatter


def _columns(name: str, reference: Reference, mode: Mode, channels: list[str]) -> dict[str, float]:
    values = {
        name: mode.frequency_hz,
        name + columns.STD: mode.frequency_std_hz,
        name + columns.DAMPING: mode.damping_ratio,
        name + columns.DAMPING_STD: mode.damping_ratio_std,
    }
    if len(channels) > 1:
        shape = reference.aligned(unit_shape(channels, mode.shape))
        values |= {columns.shape_column(name, channel): x.real for channel, x in shape.items()}
        values |= {
            columns.shape_column(name + columns.IMAGINARY, channel): x.imag for channel, x in shape.items()
        }
    return {column: float(value) for column, value in values.items() if math.isfinite(value)}
