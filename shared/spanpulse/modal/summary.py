"""An identification in words, table rows and JSON, the same on the terminal and in the report."""

import math
from typing import Any

from spanpulse.modal.mode import Mode
from spanpulse.modal.results import Identification, Run
from spanpulse.record import Record

MODE_HEADERS = ("Mode", "Frequency (Hz) ± σ", "Damping (%) ± σ", "Significance (σ)", "Collinearity")
WEAK_HEADERS = ("Frequency (Hz) ± σ", "Damping (%) ± σ", "Why it is not listed as a mode")


def as_json(record: Record, found: Identification) -> dict[str, Any]:
    """With several runs, the top level repeats the first of ``runs``."""
    record = found.runs[0].record if found.runs else record
    return {
        "rate_hz": record.rate_hz,
        "duration_s": record.duration_s,
        "channels": list(record.channels),
        "units": list(record.units),
        "left_out": found.left_out,
        "set_aside_s": found.set_aside_s,
        "band_hz": list(found.band_hz),
        "tones_hz": list(found.tones_hz),
        "modes": [mode_as_json(mode) for mode in found.modes],
        "weak_modes": [mode_as_json(mode) for mode in found.weak_modes],
        "rejected": [vars(rejection) for rejection in found.rejected],
        "runs": [
            {"name": run.name, "start_s": run.record.start_s} | as_json(run.record, run.found)
            for run in found.runs
        ],
    }


def facts(record: Record, found: Identification) -> dict[str, str]:
    return {
        "Channels": str(len(record.channels)),
        "Duration": f"{record.duration_s:,.0f} s"
        if record.duration_s >= 100
        else f"{record.duration_s:.3g} s",
        "Rate": f"{record.rate_hz:g} Hz",
        "Band": f"{found.band_hz[0]:.3g} to {found.band_hz[1]:.4g} Hz",
    }


def mode_rows(found: Identification) -> list[tuple[str, ...]]:
    return [
        (
            str(number),
            with_error(mode.frequency_hz, mode.frequency_std_hz),
            with_error(100 * mode.damping_ratio, 100 * mode.damping_ratio_std),
            f"{mode.significance:.0f}",
            f"{mode.collinearity:.2f}",
        )
        for number, mode in enumerate(found.modes, start=1)
    ]


def weak_rows(found: Identification) -> list[tuple[str, ...]]:
    return [
        (
            with_error(mode.frequency_hz, mode.frequency_std_hz),
            with_error(100 * mode.damping_ratio, 100 * mode.damping_ratio_std),
            mode.reason,
        )
        for mode in found.weak_modes
    ]


def runs_of(record: Record, found: Identification) -> tuple[Run, ...]:
    """What to show in turn: the runs, or the one record as a run without a name."""
    return found.runs or (Run("", record, found),)


def remarks(found: Identification) -> list[str]:
    sentences = [f"Channel {name} was left out: it is {why}." for name, why in found.left_out.items()]
    if found.set_aside_s:
        sentences.append(
            f"Loud disturbances that hid the modes were set aside: {found.set_aside_s:.3g} s in all."
        )
    if found.tones_hz:
        listed = ", ".join(f"{tone_hz:.5g}" for tone_hz in found.tones_hz)
        sentences.append(f"Tones from machinery or hum, which are not modes: {listed} Hz.")
    if found.weak_modes:
        sentences.append(
            f"Peaks too weak or doubtful to list: {len(found.weak_modes)}. "
            "The report and the JSON output give them, with the reasons."
        )
    if not found.modes:
        sentences.append(
            "No mode stands out from the noise. A longer record, or a busier hour, may show some."
        )
    return sentences


def mode_as_json(mode: Mode) -> dict[str, Any]:
    """An unusable channel's entry in the shape is None."""
    shape = {"shape_real": mode.shape_real, "shape_imag": mode.shape_imag}
    return {
        **{name: value for name, value in vars(mode).items() if name != "shape"},
        "collinearity": mode.collinearity,
        "phase_deviation_deg": mode.phase_deviation_deg,
        **{name: [None if math.isnan(x) else x for x in part.tolist()] for name, part in shape.items()},
    }


def with_error(value: float, std: float) -> str:
    """Both to the second digit of the error."""
    decimals = min(max(1 - math.floor(math.log10(std or 1e-6)), 0), 7)
    return f"{value:.{decimals}f} ± {std:.{decimals}f}"
