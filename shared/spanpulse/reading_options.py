"""What the user says about a file. Each option overrules one of the reader's guesses."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from spanpulse.channels import Quantity, Role
from spanpulse.errors import InputError
from spanpulse.guessing.headers import find_name
from spanpulse.notes import listed

if TYPE_CHECKING:
    from spanpulse.settings.channels import ChannelSettings

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_TYPES = (
    (str, "text", "encoding separator decimal time_format timezone"),
    (Integral, "a whole number", "header_row"),
    (Real, "a number", "same_row_s rate_hz"),
    (bool, "True or False", "day_first year_first side_by_side"),
    (Mapping, "a dictionary by channel", "quantities units roles"),
)


@dataclass(frozen=True)
class ReadingOptions:
    """None leaves the choice to the reader. ``docs/reference/files.md`` describes each option.

    A column is given by its name, or by its number from 1. An empty sequence says that there is none.
    ``quantities``, ``units`` and ``roles`` are by channel, and ``*`` in a name stands for any text.
    """

    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    decimal: str | None = None
    missing: Sequence[str] | None = None
    time_column: Sequence[str] | None = None
    time_format: str | None = None
    day_first: bool | None = None
    year_first: bool = False
    timezone: str | None = None
    key_column: Sequence[str] | None = None
    same_row_s: float | None = None
    rate_hz: float | None = None
    side_by_side: bool = False
    quantities: Mapping[str, str] = field(default_factory=dict, hash=False)
    units: Mapping[str, str] = field(default_factory=dict, hash=False)
    roles: Mapping[str, str] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        for kind, wanted, names in _TYPES:
            for name in names.split():
                if (given := getattr(self, name)) is not None and not isinstance(given, kind):
                    raise InputError(f"The option {name} takes {wanted}, not {given!r}.")
        for name in ("missing", "time_column", "key_column"):
            if (given := getattr(self, name)) is not None:
                items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
                object.__setattr__(self, name, tuple(map(str, items)))
        object.__setattr__(self, "separator", _SEPARATOR_NAMES.get(self.separator or "", self.separator))
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(f"The separator is one character, 'tab' or 'space', not {self.separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")
        if self.rate_hz is not None and not 0 < self.rate_hz < math.inf:
            raise InputError(f"The sample rate must be a positive number of hertz, not {self.rate_hz}.")
        if (self.header_row or 0) < 0 or (self.same_row_s or 0) < 0:
            raise InputError("Neither the header's row nor the time that a row spans can be negative.")

    @classmethod
    def of(cls, options: ReadingOptions | None, changes: Mapping[str, Any]) -> ReadingOptions:
        """The options with a caller's keywords on top, except those that are None."""
        if not isinstance(options, cls | None):
            raise InputError(f"The options must be ReadingOptions or keywords, not {options!r}.")
        known = [each.name for each in fields(cls)]
        if unknown := [name for name in changes if name not in known]:
            raise InputError(f"There is no reading option {unknown[0]!r}; there are {', '.join(known)}.")
        given = {name: value for name, value in changes.items() if value is not None}
        return replace(options or cls(), **given)

    def channel_settings(self, names: Sequence[str]) -> list[ChannelSettings]:
        """All that is stated of these channels. The last word counts."""
        if not (self.quantities or self.units or self.roles):
            return []
        from spanpulse.settings.channels import ChannelSettings

        stated: dict[str, dict[str, str]] = {}
        given = (
            ("quantity", self.quantities, Quantity),
            ("unit", self.units, ()),
            ("role", self.roles, Role),
        )
        for key, by_channel, choices in given:
            for wanted, value in by_channel.items():
                if choices and "_".join(str(value).lower().split()) not in list(choices):
                    raise InputError(f"There is no {key} {value!r}; there are {', '.join(choices)}.")
                for name in _meant(str(wanted), names):
                    stated.setdefault(name, {"name": name})[key] = str(value)
        return [ChannelSettings.model_validate(one) for one in stated.values()]

    def for_other_files(self) -> ReadingOptions:
        """The local conventions alone, for a file of another layout, such as a weather service's."""
        return ReadingOptions(timezone=self.timezone, day_first=self.day_first, decimal=self.decimal)


def _meant(wanted: str, names: Sequence[str]) -> list[str]:
    pattern = re.compile(".*".join(map(re.escape, wanted.split("*"))), re.I)
    exact = None if "*" in wanted else find_name(wanted, dict.fromkeys(names))
    if not (meant := [exact] if exact else list(filter(pattern.fullmatch, names))):
        raise InputError(f"There is no channel {wanted!r} to describe; there are {listed(names)}.")
    return meant
