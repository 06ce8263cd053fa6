"""What a channel measures, from its name, its unit and its values."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.channels import Channel, Quantity, Role
from spanpulse.columns import DAMPING, is_derived
from spanpulse.units import CELSIUS, HERTZ, Dimension, convert, parse_unit, same_unit

if TYPE_CHECKING:
    from spanpulse.settings.channels import ChannelSettings

# Each pattern matches whole words of a name, and the first that fits the unit wins: so `crack_temp` is a
# temperature, and `temp_corrected_crack [mm]` a crack.
_WORDS = {
    Quantity.HOUSEKEEPING: r"batt(ery|v)?|v ?batt?|(supply|solar|panel) v(olt\w*)?|rssi|snr|wind ?dir\w*",
    Quantity.TEMPERATURE: r"temp(?!o|l)\w*(?! (comp|corr))|\w+temp(erat\w*)?|therm(o|ist)\w*",
    Quantity.CRACK: r"crack\w*|riss\w*|fissur\w*|fessur\w*|grietas?",
    Quantity.TILT: r"tilt\w*|inclin\w*|incl?|clinometer|neigung\w*|rotation|pitch|roll",
    Quantity.STRAIN: r"(micro)?strains?|dehnung\w*",
    Quantity.PORE_PRESSURE: r"piezo\w*|pz\w*|pore|wells?|standpipe|uplift|ground ?water\w*",
    Quantity.DISPLACEMENT: r"disp|displ\w*|deflect\w*|settle\w*|lvdt|extensometer|verschiebung\w*|setzung\w*",
    Quantity.FREQUENCY: r"\w*freq\w*|frecuencia|fn|hz|mode|^f(?! [a-z])",
    Quantity.HUMIDITY: r"\w*humid\w*|hum|rh|\w*feuchte\w*",
    Quantity.WIND: r"wind(speed|gust|geschwindigkeit)?|gusts?",
    Quantity.RAIN: r"rain(fall)?|precip\w*|niederschlag\w*|pluie",
    Quantity.RADIATION: r"radiation|irradiance|solar|\w*strahlung",
    Quantity.WATER_LEVEL: r"hydrometer|(water|river|reservoir|lake) ?(level|elevation)|^level$|reservoir|tide"
    r"|wasserstand|\w*pegel",
    Quantity.PRESSURE: r"(air|atm\w*) ?pressure|baro\w*|luftdruck",
    Quantity.FORCE: r"force|tension|anchor|load ?cell|kraft|(pile|bearing|strut|cable|bolt|tendon) ?load",
    Quantity.LOAD: r"traffic|load|vehicles|trucks",
    Quantity.ACCELERATION: r"acc|accel\w*|beschleunigung",
    Quantity.VELOCITY: r"vel|velocity|geophone",
}
_PATTERNS = {quantity: re.compile(rf"\b(?:{words})\b") for quantity, words in _WORDS.items()}
_TEMPERATURE_HINT = re.compile(r"\b(t|ta|tb|tair|tmp)\b")
_BRACKETED_UNIT = re.compile(r"\s*[\[(]([^\[(]*)[\])]$")  # which a DataFrame's names keep
_NUMBERED_T = re.compile(r"t[\W_]?\d+(\W?[xyz]|_[xyz])?", re.IGNORECASE)

# What each dimension can measure. The first is taken where the name says nothing.
_MEASURED_IN = {
    Dimension.FREQUENCY: (Quantity.FREQUENCY, Quantity.CRACK, Quantity.STRAIN, Quantity.PORE_PRESSURE),
    Dimension.ANGLE: (Quantity.TILT,),
    Dimension.STRAIN: (Quantity.STRAIN, Quantity.TILT),
    Dimension.LENGTH: (
        Quantity.DISPLACEMENT,
        Quantity.CRACK,
        Quantity.PORE_PRESSURE,
        Quantity.WATER_LEVEL,
        Quantity.RAIN,
    ),
    Dimension.VELOCITY: (Quantity.VELOCITY, Quantity.WIND),
    Dimension.ACCELERATION: (Quantity.ACCELERATION,),
    Dimension.TEMPERATURE: (Quantity.TEMPERATURE,),
    Dimension.PRESSURE: (Quantity.UNKNOWN, Quantity.PORE_PRESSURE, Quantity.PRESSURE, Quantity.LOAD),
    Dimension.FORCE: (Quantity.FORCE, Quantity.LOAD),
}
_USUAL_UNITS = {Quantity.FREQUENCY: HERTZ, Quantity.TEMPERATURE: CELSIUS}
_LAST_WORD = re.compile(r"(?:[\s_(*]|(?<=[a-z])(?=F$))([^\s_()*.]+)\.?\)?(?:_Avg)?$")
_NO_UNIT_IN_A_NAME = re.compile(r"(?i)[a-eg-z]|in|of|oc|us|mn|pa|strain")  # as often a place or a label

_WEATHER_C = (-40.0, 60.0)
_WEATHER_K = (200.0, 350.0)
_LEAST_SWING_C = 1.0


@lru_cache(maxsize=16_384)
def guess_channel(name: str, unit: str = "") -> Channel:
    """The description that a name and a unit suggest."""
    if same_unit(unit, "°") and _named(name) == [Quantity.TEMPERATURE]:
        unit = ""  # Degrees, with no word on their scale.
    return _completed(Channel(name, _quantity(name, unit), unit, guessed=("quantity", "role")))


def describe_columns(
    columns: Mapping[str, Floats], units: Mapping[str, str], known: Mapping[str, Channel]
) -> dict[str, Channel]:
    """A description of each column: the ``known`` one, unless ``units`` contradicts it, or else a guess."""
    kept = {
        name: one for name in columns if (one := known.get(name)) and units.get(name, one.unit) == one.unit
    }
    guesses = _guesses({name: columns[name] for name in columns if name not in kept}, units)
    return _with_levels_placed({name: kept.get(name) or guesses[name] for name in columns})


def overruled(channel: Channel, settings: ChannelSettings) -> Channel:
    """The description with what the user states. Guesses that rested on something else are made again."""
    stated = settings.model_dump(exclude={"name"}, exclude_none=True)
    guessed = tuple(field for field in channel.guessed if field not in stated)
    channel = replace(channel, **stated, guessed=guessed)
    if "unit" in stated and "quantity" in guessed:
        channel = replace(channel, quantity=_quantity(channel.name, channel.unit))
    if "quantity" in stated and "unit" in guessed:
        channel = replace(channel, unit="", guessed=tuple(field for field in guessed if field != "unit"))
    if "role" not in stated and ("quantity" in stated or "role" in guessed):
        channel = replace(channel, role=channel.quantity.role)
    return _completed(channel)


def beyond_name(channel: Channel) -> dict[str, Any]:
    """The statement that gives this description to a bare column of its name. Empty if none is needed."""
    guess = guess_channel(channel.name)
    if replace(channel, guessed=guess.guessed, source_unit="") == guess:
        return {}
    fields = ("name", "quantity", "unit", "role", "label", "place")
    stated = {field: str(value) for field in fields if (value := getattr(channel, field))}
    return stated | ({"least_change": channel.least_change} if channel.least_change else {})


def with_scale(channel: Channel, values: Floats) -> Channel:
    """A temperature that states no unit is in °C, unless it reads as weather does in kelvin.

    Small values in K are differences, which are the same in °C.
    """
    if not channel.is_temperature or same_unit(channel.unit, "°F"):
        return channel
    values = values[np.isfinite(values)]
    if channel.states_unit:
        is_difference = same_unit(channel.unit, "K") and len(values) and values.max() < _WEATHER_K[0]
        return replace(channel, unit=CELSIUS) if is_difference else channel
    is_kelvin = len(values) > 0 and _WEATHER_K[0] < np.median(values) < _WEATHER_K[1]
    return replace(channel, unit="K" if is_kelvin else CELSIUS)


def in_celsius(values: Floats, unit: str) -> Floats:
    """Air temperatures from a weather or climate file, whose unit is often missing or stale."""
    if not same_unit(unit, "°F"):
        unit = with_scale(guess_channel("temperature"), values).unit
    return convert(values, unit, CELSIUS)


def says_temperature(name: str) -> bool:
    """Whether a word of the name is, or plainly abbreviates, "temperature"."""
    words = _words(name)
    return bool(re.search(r"\btemp", words) or _TEMPERATURE_HINT.search(words))


def _with_levels_placed(channels: dict[str, Channel]) -> dict[str, Channel]:
    """A water level drives a structure, but in a table of nothing else, as of wells, it is the target."""
    levels = {name for name, one in channels.items() if one.quantity is Quantity.WATER_LEVEL}
    alone = not any(one.role is Role.TARGET for name, one in channels.items() if name not in levels)
    role = Role.TARGET if alone else Role.DRIVER
    for name in levels:
        if "role" in channels[name].guessed and channels[name].role is not role:
            channels[name] = replace(channels[name], role=role)
    return channels


def _guesses(columns: Mapping[str, Floats], units: Mapping[str, str]) -> dict[str, Channel]:
    """As ``guess_channel``, with what the values and the neighbouring columns add."""
    channels = {name: guess_channel(name, units.get(name, "")) for name in columns}
    for name, channel in channels.items():
        if channel.quantity is Quantity.UNKNOWN and name + DAMPING in columns:
            channels[name] = _completed(replace(channel, quantity=Quantity.FREQUENCY))
        elif channel.is_temperature and not channel.states_unit and _is_lettered(name, columns):
            channels[name] = with_scale(replace(channel, unit=CELSIUS), columns[name])
        else:
            channels[name] = with_scale(channel, columns[name])
    for name in _false_thermometers(columns, channels):
        channels[name] = Channel(name, guessed=("quantity", "role"))
    return channels


def _is_lettered(name: str, others: Container[str]) -> bool:
    """Beside ``temp_E``, the F of ``temp_F`` is no unit."""
    return name.endswith(("F", "f")) and name[:-1] + chr(ord(name[-1]) - 1) in others


def _completed(channel: Channel) -> Channel:
    """With the unit that ends the name, as in ``crack_mm``, or else the one that goes without saying."""
    if channel.unit:
        return channel
    unit = _unit_in_name(channel.name)
    if not ((known := parse_unit(unit)) and channel.quantity in _MEASURED_IN[known.dimension]):
        unit = _USUAL_UNITS.get(channel.quantity, "")
    unit = next((usual for usual in (HERTZ, CELSIUS, "°F") if same_unit(unit, usual)), unit)
    return replace(channel, unit=unit, guessed=(*channel.guessed, "unit")) if unit else channel


def _unit_in_name(name: str) -> str:
    match = _LAST_WORD.search(name)
    return match[1] if match and not _NO_UNIT_IN_A_NAME.fullmatch(match[1]) else ""


def _quantity(name: str, unit: str) -> Quantity:
    name = _BRACKETED_UNIT.sub(lambda match: "" if same_unit(match[1], unit) else match[0], name)
    if is_derived(name):
        return Quantity.DERIVED
    words, named, known = _words(name), _named(name), parse_unit(unit)
    if known:
        possible = _MEASURED_IN[known.dimension]
        if Quantity.WIND in named and known.dimension is Dimension.ANGLE:
            return Quantity.HOUSEKEEPING
        return next((quantity for quantity in named if quantity in possible), possible[0])
    if named:
        return named[0]
    if not unit and len(ending := _unit_in_name(name)) > 1 and parse_unit(ending):
        return _quantity(name, ending)
    return Quantity.TEMPERATURE if not unit and _TEMPERATURE_HINT.search(words) else Quantity.UNKNOWN


def _named(name: str) -> list[Quantity]:
    words = _words(name)
    return [quantity for quantity, pattern in _PATTERNS.items() if pattern.search(words)]


def _words(name: str) -> str:
    """``AirTemp_2`` as ``air temp``."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", plain)).lower()


def _false_thermometers(columns: Mapping[str, Floats], channels: Mapping[str, Channel]) -> Sequence[str]:
    """``T1``, ``T2``… are as often tiltmeters, so most of them must also read as temperatures do."""
    thermometers = [name for name, channel in channels.items() if channel.is_temperature]
    doubtful = [
        name for name in thermometers if _NUMBERED_T.fullmatch(name) and "unit" in channels[name].guessed
    ]
    if not doubtful:
        return []
    certain = [name for name in thermometers if name not in doubtful and channels[name].unit == CELSIUS]
    reference = columns[certain[0]] if certain else None
    share = np.mean([_reads_as_temperature(columns[name], reference) for name in doubtful])
    return [] if share > 2 / 3 else doubtful


def _reads_as_temperature(values: Floats, reference: Floats | None) -> bool:
    """Whether they lie where temperatures do, and follow a known one if there is any."""
    if not np.isfinite(values).any():
        return True
    low, high = np.nanquantile(values, (0.05, 0.95))
    if reference is None or np.isnan(values - reference).all():
        return _WEATHER_C[0] < low < high - _LEAST_SWING_C and high < _WEATHER_C[1]
    coldest, warmest = np.nanquantile(reference, (0.05, 0.95))
    swing = warmest - coldest
    return high - low > swing / 4 and np.nanmedian(np.abs(values - reference)) < swing / 2
