"""What the words in a header mean."""

import re
import unicodedata
from collections.abc import Iterable

from spanpulse.columns import FAULT, STATE
from spanpulse.times import DAY_S, HOUR_S, YEAR_S

SECONDS_IN = {
    **dict.fromkeys(["ns", "nsec", "nanos", "nanoseconds"], 1e-9),
    **dict.fromkeys(["us", "μs", "usec", "μsec", "micros", "microseconds"], 1e-6),
    **dict.fromkeys(["ms", "msec", "msecs", "millis", "millisec", "millisecond", "milliseconds"], 1e-3),
    **dict.fromkeys(["s", "sec", "secs", "sek", "second", "seconds", "sekunde", "sekunden"], 1.0),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], HOUR_S),
    **dict.fromkeys(["d", "day", "days"], DAY_S),
    **dict.fromkeys(["week", "weeks"], 7 * DAY_S),
    **dict.fromkeys(["yr", "years"], YEAR_S),
}

_TIME = re.compile(
    r"times?|time(stamp|step|vec|vector)s?|date(time|num)?s?|epoch|unix(time)?|utc|elapsed|uptime|ts|yyyymmdd\w*"
    r"|(uhr)?zeit(stempel|punkt)?|datum|tijd(stip)?|temps|horodatage|tempo|tiempo|fecha|czas|tid|время"
    r"|时间|時間|時刻|日期|日時|시간"
)
_COUNTER = re.compile(
    r"(record|rec|sample|scan|row|line|packet|frame|seq|sequence|point)s?"
    r"( (no|nr|num|number|index|id|count|counter))?"
    r"|(entry|reading|measurement|message|log|data) id|index|idx|count|counter|cnt|n|i|no|nr|id|unnamed|step|"
)
_SENSOR = (
    r"sensor|channel|node|device|station|gauge|instrument|prism|piezometer|well|borehole|messstelle|capteur"
)
_OTHER_KEY = (
    r"id|name|field|variable|parameter|quantity|metric|series|location|point|tags?|mode|axis|stn|measurement"
    r"|type|label|target|site|serial|entity|no|nr|dev|imu|addr(ess)?"
)
_KEY_ENDING = r" ?(id|name|type|no|nr|number|code|abbr)"
_VALUE = re.compile(r"value|val|reading|result|(mess)?wert|valeur|valor|valore|waarde|measurement|state")
_HOBO = re.compile(r"([^,]+), ([^\s,(]+)(?: \(LGR S/N.*?(?:LBL: (.*))?\))?")
_SYMBOL = (
    r"(?:[kmcunμhM]?(?:m|g|s|V|A|N|Pa|Hz|W|J|T|Nm|rad|bar|strain|ε|[Oo]hms?|Ω)|G|K|h|d|l|L|min|ue|uE|μe|μE|dB"
    r"|[°º]\s?[CFK]?|C|F|%|‰|mph|rpm|psi|ppm|kn|in|ft|mgal"
    r"|(?i:deg(?:rees?)?[ _]?[CF]?|mdeg|celsius|gal|counts?|lsb|volts?|micro ?strain"
    r"|sec(?:onds?)?|msec|hz|mm|ms"
    r"|m/s|mpa|kpa|hpa|days?|hours?|arcsec|utc|gmt|local))(?:\^?-?[123]|\*\*2)?"
)
_UNIT = re.compile(
    rf"{_SYMBOL}(?:\s?[/*·. ]\s?{_SYMBOL}){{0,3}}|-+|1/s|(?i:[ymdhs]{{1,4}}([-/.: T][ymdhs]{{1,4}})+)"
)
_BRACKETED = re.compile(r"(.*?)[\s_]*(?:\[([^\[\]]*)\]|\(([^()]*)\)|\s(?:/|in)\s(\S+))", re.S)


def tidy(text: str) -> str:
    """Text with one spelling for each accent, single plain spaces, and none at its ends."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def tidy_unit(text: str) -> str:
    """A unit without its brackets, and without the ``Â`` that twice-encoded UTF-8 puts before ° or µ."""
    unit = re.sub("Â(?=[°µ²³])", "", tidy(text))
    unit = re.sub(r"^[\[(](.*)[\])]$", r"\1", unit).strip()
    return "" if unit.strip("-") in ("", "NONE") else unit


def words(name: str) -> list[str]:
    """``AccX_2 raw`` gives acc, x and raw."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W\d_]+", spaced.lower())


def is_unit(text: str) -> bool:
    text = unicodedata.normalize("NFKC", text).strip()
    return bool(_UNIT.fullmatch(text) or re.fullmatch(r"\[.*\]|\(.*\)", text) or text in SECONDS_IN)


def name_and_unit(label: str) -> tuple[str, str]:
    """``Time [ms]`` gives Time and ms. Brackets with no unit, as in ``acc[0]`` or ``tilt (A1)``, stay."""
    label = tidy(label.replace("（", "(").replace("）", ")"))
    hobo = _HOBO.fullmatch(label) if len(label) < 500 else None
    if hobo and ("LGR S/N" in label or (is_unit(hobo[2]) and not re.fullmatch("[a-zA-Z]", hobo[2]))):
        return tidy(f"{hobo[1]} {hobo[3] or ''}"), tidy_unit(hobo[2])
    match = _BRACKETED.fullmatch(label) if len(label) < 500 else None
    if match and match[1]:
        square, other = match[2], match[3] or match[4] or ""
        if square is not None and (is_unit(square) or not re.fullmatch(r"\d+|[xyzXYZ]", square)):
            return match[1], tidy_unit(square)
        if is_unit(other) or other.lower() in SECONDS_IN:
            return match[1], tidy_unit(other)
    return label, ""


def is_verdict(name: str) -> bool:
    """Whether this is one of the columns of text that Spanpulse writes, which stay text even if empty."""
    return name.lower() == STATE or name.lower().endswith(FAULT)


def names_time(name: str) -> bool:
    """Whether a word of the name means time or date. ``t`` is not one, since it may be a temperature."""
    return any(_TIME.fullmatch(word) for word in words(name)) or name.lower() == "x_value"


def may_name_time(name: str) -> bool:
    """Also ``t``, ``t_ms`` and ``millis``, which are times only if their values run as times do."""
    parts = words(name)
    return names_time(name) or (bool(parts) and all(word == "t" or word in SECONDS_IN for word in parts))


def names_arrival(name: str) -> bool:
    """Whether a date is that of a row's way into a database, and not of its reading."""
    return bool(re.search(r"(?i)receiv|upload|insert|ingest|import|export|creat|updat|modif|server", name))


def may_name_counter(name: str) -> bool:
    return bool(_COUNTER.fullmatch(" ".join(words(name)))) and not name.isdigit()


def names_sensors(name: str, *, numbered: bool) -> bool:
    """Whether a column plainly lists sensors. With numbers, ``sensor`` may be a reading, unlike its id."""
    pattern = f"({_SENSOR})({_KEY_ENDING})" + ("" if numbered else "?")
    return not re.search(r"\d", name) and bool(re.fullmatch(pattern, " ".join(words(name))))


def may_name_key(name: str) -> bool:
    pattern = f"({_SENSOR}|{_OTHER_KEY})({_KEY_ENDING})?"
    return not re.search(r"\d", name) and bool(re.fullmatch(pattern, " ".join(words(name))))


def names_value(name: str) -> bool:
    """Whether the name only says that the column holds a long table's values."""
    return not re.search(r"\d", name) and bool(_VALUE.fullmatch(" ".join(words(name))))


def names_unit(name: str) -> bool:
    return bool(re.fullmatch(r"units?|uom|einheit|unité|unidad|eenheid", " ".join(words(name))))


def seconds_in(name: str, unit: str) -> float | None:
    """The seconds in one unit of a time column, if its unit or the end of its name says."""
    candidates = words(unit)[:1] or words(name)[::-1]
    return next((SECONDS_IN[word] for word in candidates if word in SECONDS_IN), None)


def find_name(wanted: str, names: Iterable[str]) -> str | None:
    """The name that is meant: the same, or the only one that differs in case, punctuation or a unit."""
    names = list(names)
    if wanted in names:
        return wanted
    for fold in (str.casefold, _letters_and_digits):
        key = fold(name_and_unit(wanted)[0])
        if len(alike := [name for name in names if key and fold(name) == key]) == 1:
            return alike[0]
    return None


def _letters_and_digits(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
