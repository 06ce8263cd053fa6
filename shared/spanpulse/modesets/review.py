"""The engineer's last word: dropping, promoting and labelling modes, with a record of who did."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

from spanpulse.errors import InputError
from spanpulse.modal import Mode
from spanpulse.modesets.modeset import ModeSet

_NEAR = 0.02  # of a frequency that a person types


@dataclass(frozen=True)
class Review:
    """A mode is given by its number before the review, as "3", or by its frequency, as "4.77" or "5Hz"."""

    drop: Sequence[str] = ()
    promote: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    by: str = "The engineer"

    def __bool__(self) -> bool:
        return bool(self.drop or self.promote or self.labels)


def reviewed(modeset: ModeSet, review: Review) -> ModeSet:
    dropped = list(dict.fromkeys(_chosen(text, modeset.modes, modeset.modes, "mode") for text in review.drop))
    weak = [_chosen(text, (), modeset.weak_modes, "weak mode") for text in review.promote]
    promoted = {mode: Mode(**{one.name: getattr(mode, one.name) for one in fields(Mode)}) for mode in weak}
    kept = [mode for mode in modeset.modes if mode not in dropped] + list(promoted.values())
    labels = {_chosen(text, modeset.modes, kept, "mode"): label for text, label in review.labels.items()}
    decisions = [
        *(f"{review.by} dropped the mode at {mode.frequency_hz:.4g} Hz." for mode in dropped),
        *(
            f"{review.by} promoted the peak at {mode.frequency_hz:.4g} Hz, which was listed as weak: "
            f"{mode.reason}."
            for mode in modeset.weak_modes
            if mode in promoted
        ),
        *(
            f"{review.by} labelled the mode at {mode.frequency_hz:.4g} Hz “{text}”."
            for mode, text in labels.items()
        ),
    ]
    return replace(
        modeset,
        modes=tuple(sorted(kept, key=lambda mode: mode.frequency_hz)),
        weak_modes=tuple(mode for mode in modeset.weak_modes if mode not in promoted),
        labels={mode: text for mode, text in {**modeset.labels, **labels}.items() if mode in kept and text},
        decisions=(*modeset.decisions, *decisions),
    )


def _chosen(text: str, numbered: Sequence[Mode], among: Sequence[Mode], kind: str) -> Mode:
    given = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(hz)?", text.strip().lower())
    if not given:
        raise InputError(f"{text!r} is neither a mode's number, such as 3, nor a frequency, such as 4.77.")
    if numbered and given[0].isdigit():
        close = [mode for number, mode in enumerate(numbered, 1) if number == int(given[0]) and mode in among]
        wanted = f"number {given[0]}"
    else:
        hz = float(given[1])
        close = [mode for mode in among if abs(mode.frequency_hz - hz) <= _NEAR * hz]
        close.sort(key=lambda mode: abs(mode.frequency_hz - hz))
        wanted = f"near {hz:g} Hz"
    if not close:
        listed = ", ".join(f"{mode.frequency_hz:.4g}" for mode in among)
        raise InputError(
            f"There is no {kind} {wanted}; " + (f"they are at {listed} Hz." if among else "there is none.")
        )
    return close[0]
