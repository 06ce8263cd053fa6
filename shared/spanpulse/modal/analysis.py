"""What a record shows as ambient vibration and in its free decays, and which of the two is used."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

from spanpulse.modal.candidate import RejectionReason
from spanpulse.modal.decays import EXACT
from spanpulse.modal.mode import Mode, WeakMode
from spanpulse.modal.results import Identification, Rejection
from spanpulse.modal.screening.weak_modes import MOST_FREQUENCY_ERROR, WeakReason

Entry = TypeVar("Entry", Mode, WeakMode, Rejection)
Span = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Analysis:
    """``in_decays`` are the modes of the free decays, the clearest first. See ``Spectrum`` for ``driven``."""

    ambient: Identification
    in_decays: tuple[Mode, ...]
    driven: bool

    @property
    def evidence(self) -> float:
        return sum(mode.significance for mode in self.ambient.modes)

    def combined(self) -> Identification:
        """A decay's mode takes the place of whatever else was made of its peak."""
        found, in_decays = self.ambient, self._accepted()

        def others(entries: Iterable[Entry]) -> list[Entry]:
            return [entry for entry in entries if not any(_on_peak(entry, mode) for mode in in_decays)]

        modes, rejected = others(found.modes), tuple(others(found.rejected))
        harmonics = [m for m in modes if self.driven and any(_is_multiple(m, each) for each in in_decays)]
        weak = others(found.weak_modes) + [WeakMode(**vars(m), reason=WeakReason.HARMONIC) for m in harmonics]
        unseen = [mode for mode in in_decays[1:] if not self._is_seen(mode)]
        weak += [WeakMode(**vars(mode), reason=WeakReason.ONLY_IN_DECAY) for mode in unseen]
        return replace(
            found,
            modes=within(
                found.band_hz, (mode for mode in in_decays + modes if mode not in harmonics + unseen)
            ),
            weak_modes=within(found.band_hz, weak),
            rejected=rejected,
            tones_hz=tuple(tone.frequency_hz for tone in _tones(rejected)),
        )

    def _accepted(self) -> list[Mode]:
        """A decay that is not exact, as when someone stands on the floor, yields to a precise ambient mode.

        If even its clearest mode yields, a load went on, and the fit's other poles may be that load's.
        """
        precise = [mode for mode in self.ambient.modes if _is_precise(mode)]

        def is_accepted(mode: Mode) -> bool:
            is_best = self._is_seen(mode) and not any(_on_peak(other, mode) for other in precise)
            return is_best or mode.signal_to_noise > EXACT

        return [mode for mode in self.in_decays if is_accepted(mode) and is_accepted(self.in_decays[0])]

    def _is_seen(self, mode: Mode) -> bool:
        """Where no blow was seen, a decay's mode needs a peak in the whole record too."""
        found = self.ambient
        peaks: list[Mode | Rejection] = [*found.modes, *found.weak_modes, *_tones(found.rejected)]
        return not self.driven or any(_on_peak(peak, mode) for peak in peaks)


def within(span_hz: Span, entries: Iterable[Entry]) -> tuple[Entry, ...]:
    inside = (entry for entry in entries if span_hz[0] <= entry.frequency_hz <= span_hz[1])
    return tuple(sorted(inside, key=lambda entry: entry.frequency_hz))


def _tones(rejected: Iterable[Rejection]) -> list[Rejection]:
    return [each for each in rejected if each.reason in (RejectionReason.TONE, RejectionReason.HARMONIC)]


def _is_precise(mode: Mode) -> bool:
    is_placed = mode.frequency_std_hz < MOST_FREQUENCY_ERROR * mode.frequency_hz
    return is_placed and mode.damping_ratio > 2 * mode.damping_ratio_std


def _is_multiple(mode: Mode, driven: Mode) -> bool:
    """Whether a peak lies at one of the harmonics that footfall and jumping have."""
    return any(_on_peak(mode, replace(driven, frequency_hz=n * driven.frequency_hz)) for n in (2, 3, 4))


def _on_peak(entry: Mode | Rejection, mode: Mode) -> bool:
    return abs(entry.frequency_hz / mode.frequency_hz - 1) < mode.damping_ratio + entry.damping_ratio
