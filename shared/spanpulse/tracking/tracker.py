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
from spanpulse.tracking.matching import LARGEST_JUMP, compare_shapes, mac_p_value, match
from spanpulse.tracking.reference import OUTLIER_SCATTERS, ModeDetection, Reference, unit_shape

MEMORY_VERSION = 2

_KNOWN_MODE_SCATTER = 0.025  # of the frequency: the site file's may be from another season
_DETECTIONS_TO_NAME, _SHARE_TO_NAME = 12, 0.05  # a mast's upper modes show in a tenth of the windows
_REGULAR_RATE = 0.5  # the share of windows that show a regular mode
_WINDOWS_TO_FORGET = 40

# When a candidate takes over the name of a mode that has gone.
_DETECTIONS_TO_INHERIT, _DETECTIONS_TO_REPLACE = 3, 8
_WINDOWS_TO_HAND_OVER = 4
_LARGEST_DROP = -math.log(0.45)  # in log-frequency: four fifths of the stiffness are lost
_LEAST_DISPLACEMENT = 0.03  # in log-frequency, from the long-term mean: the weather does less to one mode
_UNLIKELY, _BEYOND_CHANCE = 0.05, 1e-4  # that an unrelated shape is as alike

# Without a MAC, as on one channel, two shapes count as similar, but not as the halves of one split mode.
_SIMILAR_MAC, _UNKNOWN_MAC, _SPLIT_MAC, _SAME_MAC = 0.5, 0.55, 0.6, 0.8


class Tracker:
    """Follows modes from window to window.

    With ``known`` modes, only those get names. Otherwise the first window's modes do, and later any that
    keeps coming back.
    """

    def __init__(self, known: Sequence[ModeSettings] = (), memory: dict[str, Any] | None = None) -> None:
        memory = memory or {}
        self._names_new_modes = not known
        self._window: int = memory.get("window", 0)
        self._common_shift: float = memory.get("level", 0.0)
        self._names_given: list[str] = list(memory.get("names_given", []))
        version = memory.get("version", 1)
        self._references = [Reference.from_json(fields, version) for fields in memory.get("references", [])]
        for mode in known:
            self._add_known(mode)

    @classmethod
    def learnt_from(cls, windows: Sequence[tuple[Sequence[Mode], Sequence[str]]]) -> Tracker:
        """A tracker that already knows the regular modes of these windows, numbered by rising frequency.

        It learns from the last window to the first, so that it is ready to start at the first.
        """
        learner, tracker = cls(), cls()
        for modes, channels in reversed(windows):
            learner.track(modes, channels)
        tracker._window, tracker._common_shift = learner._window, learner._common_shift
        # A quarter of the windows, but three at least; of fewer than six, most.
        needed = min(max(learner._window / 4, _DETECTIONS_TO_INHERIT), (learner._window + 1) / 2)
        for reference in sorted(learner._references, key=lambda reference: reference.long_term_mean):
            regular = reference.name and reference.detections >= needed
            rare = replace(reference, name=None, detections=1, first_window=learner._window)
            tracker._references.append(replace(reference, name=tracker._new_name()) if regular else rare)
        return tracker

    @property
    def names(self) -> list[str]:
        return [reference.name for reference in self._references if reference.name]

    @property
    def frequencies_hz(self) -> list[float]:
        """Where the named modes were last."""
        return [math.exp(reference.log_frequency) for reference in self._references if reference.name]

    def memory(self) -> dict[str, Any]:
        """All that a tracker needs to carry on from here, as JSON."""
        return {
            "version": MEMORY_VERSION,
            "window": self._window,
            "level": self._common_shift,
            "names_given": list(self._names_given),
            "references": [reference.as_json() for reference in self._references],
        }

    def track(
        self, modes: Sequence[Mode], channels: Sequence[str], weak_modes: Sequence[Mode] = ()
    ) -> dict[str, float]:
        """The columns of the next window's modes: frequency, damping, their error bars, and shape.

        A weak mode counts only where it is plainly a named one, which earlier windows have confirmed.
        """
        modes = [*modes, *self._confirmed(weak_modes, modes, list(channels))]
        if not modes:
            return {}
        self._window += 1
        modes.sort(key=lambda mode: mode.frequency_hz)
        values: dict[str, float] = {}
        seen = self._update_references(modes, list(channels))
        for reference, mode in sorted(seen, key=lambda pair: not pair[0].name):
            owner = reference if reference.name else self._resolve(reference)
            values |= _columns(owner.name, owner, mode, list(channels)) if owner.name else {}
        self._references = [reference for reference in self._references if not self._is_forgotten(reference)]
        return values

    def _confirmed(self, weak: Sequence[Mode], listed: Sequence[Mode], channels: list[str]) -> list[Mode]:
        """For each named mode that no listed one is in place of, the nearest weak one that is."""
        named, modes = [reference for reference in self._references if reference.name], [*listed, *weak]
        if not (named and weak):
            return []
        known = np.array([reference.shape_on(channels) for reference in named])
        unlike = compare_shapes(known, np.array([mode.shape for mode in modes])) < _SAME_MAC
        centres, scatters = np.array([(r.log_frequency, r.scatter) for r in named]).T[:, :, None]
        offsets = np.abs(np.log([mode.frequency_hz for mode in modes]) - centres) / scatters
        in_place = (offsets < OUTLIER_SCATTERS) & ~unlike
        only_weak = in_place.any(axis=1) & ~in_place[:, : len(listed)].any(axis=1)
        return [modes[n] for n in np.unique(np.where(in_place, offsets, np.inf).argmin(axis=1)[only_weak])]

    def _update_references(self, modes: Sequence[Mode], channels: list[str]) -> list[tuple[Reference, Mode]]:
        """Let each mode update its reference, or become a candidate."""
        log_frequencies = np.log([mode.frequency_hz for mode in modes])
        shapes = np.array([normalised(mode.shape) for mode in modes])
        matched = match(self._references, log_frequencies, shapes, channels, self._common_shift)
        self._update_common_shift((self._references[r], log_frequencies[mode]) for r, mode in matched.pairs)
        owners = {mode: known for known, mode in matched.pairs}
        seen = []
        for number, mode in enumerate(modes):
            shape = unit_shape(channels, shapes[number])
            detection = ModeDetection(self._window, float(log_frequencies[number]), self._common_shift, shape)
            if number in owners:
                reference = self._references[owners[number]]
                mismatch = float(np.nan_to_num(1 - matched.mac[owners[number], number]))
                reference.update(replace(detection, mismatch=mismatch))
            else:
                reference = Reference.candidate(detection)
                self._references.append(reference)
            seen.append((reference, mode))
        return seen

    def _update_common_shift(self, pairs: Iterable[tuple[Reference, float]]) -> None:
        shifts = [now - reference.expected_at(0) for reference, now in pairs if reference.detections]
        if len(shifts) > 1:
            self._common_shift = float(np.median(shifts))

    def _resolve(self, candidate: Reference) -> Reference:
        """The named mode that a candidate turns out to be; or the candidate, with a new name or none yet."""
        named = [(r, _mac(r, candidate)) for r in self._references if r.name]
        is_split = any(_is_split(reference, candidate, mac) for reference, mac in named)
        if is_split and candidate.detection_rate < _REGULAR_RATE:
            return candidate
        similar = [r for r, mac in named if mac > _SIMILAR_MAC and self._was_lost_to(r, candidate)]
        fallen = [r for r, mac in named if self._fell_to(r, candidate, mac, _UNLIKELY)]
        certain = [r for r, mac in named if self._fell_to(r, candidate, mac, _BEYOND_CHANCE)]
        replaced = [r for r, mac in named if self._was_replaced_by(r, candidate, mac)]
        lost = certain or similar or fallen or replaced
        needed = 1 if certain else _DETECTIONS_TO_INHERIT if similar or fallen else _DETECTIONS_TO_REPLACE
        if lost and candidate.detections >= needed:
            nearest = min(lost, key=lambda reference: abs(reference.log_frequency - candidate.log_frequency))
            nearest.move_to(candidate)
            self._references.remove(candidate)
            return nearest
        if not lost and self._names_new_modes and self._recurs(candidate):
            candidate.name = self._new_name()
        return candidate

    def _drop(self, reference: Reference, candidate: Reference) -> float:
        """How far the candidate lies below the place where the mode is expected, in log-frequency."""
        return reference.expected_at(self._common_shift) - candidate.log_frequency

    def _was_lost_to(self, reference: Reference, candidate: Reference) -> bool:
        """Whether a mode vanished as the candidate came, or has left its long-term place to the candidate."""
        vanished = reference.last_window < candidate.first_window and (
            reference.detection_rate > _REGULAR_RATE or not reference.detections
        )
        if vanished and abs(self._drop(reference, candidate)) < LARGEST_JUMP:
            gap = candidate.first_window - reference.last_window
            return gap <= _WINDOWS_TO_FORGET or not reference.detections
        usual = reference.long_term_mean + self._common_shift
        displacement = abs(reference.log_frequency - usual)
        return displacement > max(4 * abs(candidate.log_frequency - usual), _LEAST_DISPLACEMENT)

    def _fell_to(self, reference: Reference, candidate: Reference, mac: float, p_value: float) -> bool:
        """Whether a mode ended just as one of its very shape began, lower than matching reaches."""
        channels = len(reference.shape.keys() & candidate.shape.keys())
        return (
            mac > _SAME_MAC
            and mac_p_value(mac, channels) < p_value
            and _follows_at_once(reference, candidate)
            and reference.detection_rate > _REGULAR_RATE / 2
            and 0 < self._drop(reference, candidate) < _LARGEST_DROP
        )

    def _was_replaced_by(self, reference: Reference, candidate: Reference, mac: float) -> bool:
        """Whether one regular mode ended just as another began, at its frequency or below.

        Whatever the shapes say, that is one mode: a sensor was turned round, or damage changed both.
        """
        largest_drop = _LARGEST_DROP if mac > _SIMILAR_MAC else LARGEST_JUMP
        return (
            _follows_at_once(reference, candidate)
            and reference.detection_rate > _REGULAR_RATE
            and candidate.detections > _REGULAR_RATE * (self._window - candidate.first_window + 1)
            and -OUTLIER_SCATTERS * reference.scatter < self._drop(reference, candidate) < largest_drop
        )

    def _recurs(self, candidate: Reference) -> bool:
        """The later a candidate comes, the more detections it needs: a true mode would have shown early."""
        needed = 1 if self._window == 1 else min(3 + candidate.first_window // 3, _DETECTIONS_TO_NAME)
        windows = self._window - candidate.first_window + 1
        return candidate.detections >= max(needed, _SHARE_TO_NAME * windows)

    def _is_forgotten(self, reference: Reference) -> bool:
        """Rare candidates are, and so is a spurious mode that was named for being in the first window."""
        if not reference.name:
            age = self._window - reference.first_window
            return age > _WINDOWS_TO_FORGET and reference.detections < _SHARE_TO_NAME * age / 2 + 1
        is_spurious = self._names_new_modes and reference.detections < _DETECTIONS_TO_INHERIT
        return is_spurious and self._window - reference.last_window > 10 * _WINDOWS_TO_FORGET

    def _new_name(self) -> str:
        names = map(columns.mode_name, itertools.count(1))
        self._names_given.append(next(name for name in names if name not in self._names_given))
        return self._names_given[-1]

    def _add_known(self, mode: ModeSettings) -> None:
        """Until a mode has been detected, a correction of its frequency or shape takes effect."""
        log_frequency = math.log(mode.frequency_hz)
        size = math.hypot(*mode.shape.values()) or 1
        shape = {channel: complex(value / size) for channel, value in mode.shape.items()}
        if earlier := next((r for r in self._references if r.name == mode.name), None):
            was_found = earlier.detections or earlier.last_window > earlier.first_window
            if was_found or (earlier.log_frequencies, earlier.shape) == ([log_frequency], shape):
                return
            self._references.remove(earlier)
        reference = Reference(
            name=mode.name,
            log_frequencies=[log_frequency],
            common_shifts=[self._common_shift],
            long_term_mean=log_frequency - self._common_shift,
            shape=shape,
            scatter=_KNOWN_MODE_SCATTER,
            first_window=self._window,
            last_window=self._window,
        )
        self._references.append(reference)
        self._names_given += [] if mode.name in self._names_given else [mode.name]


def _mac(reference: Reference, candidate: Reference) -> float:
    channels = list(candidate.shape)
    mac = compare_shapes(reference.shape_on(channels)[None], candidate.shape_on(channels)[None])
    return float(np.nan_to_num(mac[0, 0], nan=_UNKNOWN_MAC))


def _follows_at_once(reference: Reference, candidate: Reference) -> bool:
    return 0 < candidate.first_window - reference.last_window <= _WINDOWS_TO_HAND_OVER


def _is_split(reference: Reference, candidate: Reference, mac: float) -> bool:
    """Whether a candidate is a named mode that the analysis split in two."""
    distance = abs(reference.log_frequency - candidate.log_frequency)
    return mac > _SPLIT_MAC and distance < OUTLIER_SCATTERS * reference.scatter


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
