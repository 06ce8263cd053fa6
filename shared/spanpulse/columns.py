"""How columns are named, in tables, the journal and InfluxDB alike."""

import re

STD = "_std"
DAMPING = "_damping"
DAMPING_STD = "_damping_std"
EXPECTED = "_expected"
RESIDUAL = "_residual"
SPREAD = "_spread"
TOTAL_CHANGE = "_total_change"
DETECTABLE = "_detectable"
COHERENCE = "_coherence"
FAULT = "_fault"
SHAPE = "_shape_"
IMAGINARY = "_imag"  # before SHAPE, for the imaginary part
VIBRATION_RMS = "_vibration_rms"
VIBRATION_PEAK = "_vibration_peak"
VIBRATION_PPV = "_vibration_ppv"
VIBRATION_LEVELS = (VIBRATION_RMS, VIBRATION_PEAK, VIBRATION_PPV)
PROXY = "proxy_"
STATE = "state"
SCORE = "score"
BUNDLE_VERSION = "bundle_version"

_DERIVED_ENDINGS = (
    STD,
    "_std_hz",
    DAMPING,
    "_damping_ratio",
    EXPECTED,
    RESIDUAL,
    SPREAD,
    TOTAL_CHANGE,
    DETECTABLE,
    FAULT,
)


def mode_name(number: int) -> str:
    """The column of a tracked mode's frequency in Hz. A number is never reused."""
    return f"f{number}"


def is_mode_name(name: str) -> bool:
    """Whether the tracker could have given this name."""
    return bool(re.fullmatch(r"f[1-9]\d*", name))


def shape_column(mode: str, channel: str) -> str:
    """The column of a mode's real amplitude at one channel."""
    return f"{mode}{SHAPE}{channel}"


def is_derived(name: str) -> bool:
    """Whether Spanpulse computes this column from others, so that it is no target by default."""
    name = name.lower()
    return (
        name.endswith(_DERIVED_ENDINGS)
        or name.endswith(VIBRATION_LEVELS)
        or name.startswith((PROXY, "damping"))
        or SHAPE in name
        or name in (STATE, SCORE, BUNDLE_VERSION)
    )
