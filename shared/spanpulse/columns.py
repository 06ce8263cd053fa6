"""How columns are named, in tables, the journal and InfluxDB alike, and what a name says of its column."""

import re
import unicodedata
from collections.abc import Container

from spanpulse.arrays import Floats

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
_WEATHER_WORDS = {"humidity", "rh", "wind", "windspeed", "rain", "rainfall", "precipitation", "radiation"}
_TEMPERATURE_HINTS = {"t", "ta", "tb", "tair", "tmp"}
_TEMPERATURE_UNITS = {"°c", "degc", "deg c", "celsius", "°f", "degf", "k"}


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


def is_temperature(name: str, unit: str = "") -> bool:
    """By its unit or its name. A name such as ``T1`` counts unless its unit says otherwise."""
    words, unit = _words(name), unit.lower()
    named = any(word.startswith("temp") for word in words)
    hinted = not _TEMPERATURE_HINTS.isdisjoint(words) and unit in ("", "c", "oc")
    return not is_derived(name) and (named or hinted or unit in _TEMPERATURE_UNITS)


def temperature_scale(unit: str, typical: float | None = None) -> tuple[float, float]:
    """The freezing point, and the size of 1 °C.

    A ``typical`` value tells kelvin from °C whatever the unit says, which is often missing or stale.
    """
    scale = re.sub(r"[^a-z]|deg(rees?)?", "", unicodedata.normalize("NFKC", unit.replace("º", "")).lower())
    if scale in ("f", "fahrenheit"):
        return 32.0, 1.8
    is_kelvin = scale in ("k", "kelvin") if typical is None else 200 < typical < 350
    return (273.15 if is_kelvin else 0.0), 1.0


def in_celsius(values: Floats, unit: str, typical: float | None = None) -> Floats:
    freezing, degree = temperature_scale(unit, typical)
    return (values - freezing) / degree


def is_weather(name: str) -> bool:
    """Weather other than temperature: a driver if the user says so, and no target by default."""
    return not (is_derived(name) or is_frequency(name)) and not _WEATHER_WORDS.isdisjoint(_words(name))


def is_frequency(name: str, unit: str = "", beside: Container[str] = ()) -> bool:
    """Known by its name, by its unit, or by a damping among the columns ``beside`` it."""
    words = _words(name)
    named = any(word.startswith("freq") or word in ("f", "fn", "hz", "mode") for word in words)
    return not is_derived(name) and (named or unit.lower() == "hz" or name + DAMPING in beside)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
