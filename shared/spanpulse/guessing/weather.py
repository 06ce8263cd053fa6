"""Which column of a weather file holds what, by its name."""

import re
from collections.abc import Iterable

from spanpulse.guessing.headers import words
from spanpulse.guessing.quantities import guess_channel

_PLAIN_NAMES = {
    "humidity": r"(relative )?humidity( m)?|rh|rhum",
    "wind_speed": r"wind ?speed( m)?",
    "precipitation": r"precipitation( sum)?|rain(fall)?|prcp",
    "radiation": r"(shortwave|solar|global) radiation",
}
_NOT_THE_AIR = re.compile(
    r"\w*dew\w*|tau\w*|soil|ground|boden\w*|water|sea|apparent|feels\w*|heat|chill|wet|mwet|surface|grass"
    r"|inside|indoor|innen\w*|\w*m(in|ax)(imum)?"
)
_THE_AIR = re.compile(r"t?air|ambient|outside|outdoor|luft\w*|au(ss|ß)en\w*|dry|t?mean|t?avg")


def plain_name(name: str) -> str | None:
    """Our name for a column of humidity, wind, rain or sun."""
    return next(
        (plain for plain, form in _PLAIN_NAMES.items() if re.fullmatch(form, " ".join(words(name)))), None
    )


def is_any_temperature(name: str, unit: str) -> bool:
    return guess_channel(name, unit).is_temperature or bool(
        re.fullmatch(r"(?i)t(avg|mean|as|min|max|mp[cf])", name)
    )


def of_the_air(temperatures: Iterable[str]) -> list[str]:
    """Those that may be the air's, the plainest first."""
    air = [name for name in temperatures if not any(map(_NOT_THE_AIR.fullmatch, words(name)))]
    return sorted(
        air, key=lambda name: (-sum(bool(_THE_AIR.fullmatch(word)) for word in words(name)), len(name))
    )


def unit_in_name(name: str) -> str:
    """The F of ``temp_F`` and ``tmpf``."""
    return "".join(words(name)[-1:]).removeprefix("tmp")
