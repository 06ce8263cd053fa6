"""A table: a structure's observations over time, by column."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

import numpy as np

from spanpulse.arrays import Floats, Integers, Mask, Texts
from spanpulse.channels import Channel, Quantity, Role
from spanpulse.columns import FAULT
from spanpulse.display import Tabular, counted, some_of, utc_index
from spanpulse.errors import InputError
from spanpulse.guessing import beyond_name, describe_columns, overruled, with_scale
from spanpulse.observation import Fault, Observation
from spanpulse.times import Period, readable
from spanpulse.units import CELSIUS, convert

if TYPE_CHECKING:
    import pandas as pd

    from spanpulse.settings.channels import ChannelSettings


@dataclass(frozen=True, eq=False, repr=False)
class Table(Tabular):
    """Rows in order of time. A missing number is NaN, and a missing text is empty.

    ``channels`` describes each column of numbers; one that is not described is guessed from its name and
    its entry in ``units``. Temperatures are converted to °C. Faults are the text columns ``<channel>_fault``.
    """

    time_s: Floats
    numbers: Mapping[str, Floats]
    texts: Mapping[str, Texts] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    channels: Mapping[str, Channel] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not np.isfinite(self.time_s).all() or (np.diff(self.time_s) < 0).any():
            raise InputError("Every row of a table needs a time, and the rows must be in order of time.")
        for name, column in (*self.numbers.items(), *self.texts.items()):
            if len(column) != len(self):
                raise InputError(f"Column {name!r} has {len(column)} rows, and the table has {len(self)}.")
        numbers, channels = dict(self.numbers), describe_columns(self.numbers, self.units, self.channels)
        for name, channel in channels.items():
            if channel.unit != CELSIUS and channel.in_degrees:
                numbers[name] = convert(numbers[name], channel.unit, CELSIUS)
                channels[name] = channel.in_celsius()
        units = {name: channel.unit for name, channel in channels.items() if channel.unit}
        vars(self).update(numbers=numbers, channels=channels, units=units)

    @classmethod
    def of(cls, observations: Sequence[Observation], channels: Mapping[str, Channel] | None = None) -> Table:
        names = dict.fromkeys(name for row in observations for name in row.values)
        faulty = dict.fromkeys(name for row in observations for name in row.faults)
        return cls(
            np.array([row.time_s for row in observations], dtype=float),
            {name: np.array([row.values.get(name, np.nan) for row in observations], float) for name in names},
            {
                name + FAULT: np.array([str(row.faults.get(name, "")) for row in observations], object)
                for name in faulty
            },
            channels=channels or {},
        )

    @classmethod
    def concatenate(cls, tables: Sequence[Table]) -> Table:
        """Tables that follow one another in time, with the columns of all."""
        channels = {name: channel for table in tables for name, channel in table.channels.items()}
        texts = dict.fromkeys(name for table in tables for name in table.texts)
        return cls(
            np.concatenate([np.empty(0), *(table.time_s for table in tables)]),
            {name: np.concatenate([table.column_or_nan(name) for table in tables]) for name in channels},
            {name: np.concatenate([table.text(name) for table in tables]) for name in texts},
            channels=channels,
        )

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, name: str) -> Floats | Texts:
        return self.texts[name] if name in self.texts else self.column(name)

    def __contains__(self, name: str) -> bool:
        return name in self.numbers or name in self.texts

    def to_pandas(self) -> pd.DataFrame:
        """With a UTC index. ``attrs["channels"]`` holds what was stated about the channels."""
        import pandas as pd

        frame = pd.DataFrame({**self.texts, **self.numbers}, index=utc_index(self.time_s))
        frame.attrs["channels"] = self.statements()
        return frame

    def in_brief(self) -> str:
        span = f" from {readable(self.time_s[0])} to {readable(self.time_s[-1])}" if len(self) else ""
        return f"{counted(len(self), 'row')}{span}; {some_of([*self.texts, *self.numbers])}"

    def statements(self) -> list[dict[str, Any]]:
        """What the columns' names would not tell, in the form of a site file's ``[[channels]]``."""
        return [stated for channel in self.channels.values() if (stated := beyond_name(channel))]

    def column(self, name: str) -> Floats:
        """A column of numbers."""
        self.require([name])
        return self.numbers[name]

    def column_or_nan(self, name: str) -> Floats:
        """All missing if the table lacks the column, as a few rows may lack a mode."""
        return self.numbers[name] if name in self.numbers else np.full(len(self), np.nan)

    def require(self, names: Iterable[str]) -> None:
        """Raise ``InputError`` unless each is a column of numbers."""
        for name in names:
            if name in self.texts:
                raise InputError(f"Column {name!r} holds text, not numbers.")
            if name not in self.numbers:
                close = get_close_matches(str(name), list(self.numbers), 1)
                hint = f"did you mean {close[0]!r}? It" if close else "it"
                raise InputError(f"The table has no column {name!r}; {hint} has {', '.join(self.numbers)}.")

    def named(self, role: Role) -> list[str]:
        """The columns that have this role."""
        return [name for name, channel in self.channels.items() if channel.role is role]

    def measured(self) -> list[str]:
        """The columns that are not derived from others."""
        return [name for name, channel in self.channels.items() if channel.quantity is not Quantity.DERIVED]

    def thermometers(self) -> list[str]:
        """The drivers that are temperatures."""
        return [name for name in self.named(Role.DRIVER) if self.channels[name].in_degrees]

    def text(self, name: str) -> Texts:
        """A column of text; all empty if the table lacks it."""
        return self.texts[name] if name in self.texts else np.full(len(self), "", dtype=object)

    def matrix(self, names: Sequence[str]) -> Floats:
        """Rows × the named columns, all missing where the table lacks one."""
        columns = [self.column_or_nan(name) for name in names]
        return np.column_stack(columns) if columns else np.empty((len(self), 0))

    def rows(self, which: Mask | Integers | slice) -> Table:
        numbers = {name: column[which] for name, column in self.numbers.items()}
        texts = {name: column[which] for name, column in self.texts.items()}
        if not isinstance(which, slice) or which.step:
            return Table(self.time_s[which], numbers, texts, channels=self.channels)
        run = copy(self)  # consecutive rows need no check, which would read them all
        vars(run).update(time_s=self.time_s[which], numbers=numbers, texts=texts)
        return run

    def during(self, period: Period) -> Table:
        inside = np.flatnonzero(period.contains(self.time_s))
        return self.rows(slice(inside[0], inside[-1] + 1) if len(inside) else slice(0))

    def with_numbers(self, numbers: Mapping[str, Floats]) -> Table:
        """This table with columns added or replaced."""
        return replace(self, numbers={**self.numbers, **numbers})

    def only(self, numbers: Mapping[str, Floats]) -> Table:
        """These columns alone, at this table's times and under its descriptions."""
        return Table(self.time_s, numbers, channels=self.channels)

    def source_column(self, name: str) -> Floats:
        """A column in the unit that it came in."""
        channel = self.channels[name]
        return convert(self.numbers[name], channel.unit, channel.at_source().unit)

    def with_channels(self, channels: Mapping[str, Channel]) -> Table:
        """This table with other descriptions of the values as they came."""
        given = {name: channel for name, channel in channels.items() if name in self.numbers}
        numbers = {**self.numbers, **{name: self.source_column(name) for name in given}}
        return Table(self.time_s, numbers, self.texts, channels={**self.channels, **given})

    def on_scales_of(self, others: Mapping[str, Channel]) -> Table:
        """Where only a name such as ``temp_F`` says °F, the scale of the other description holds."""
        guesses = [one for one in self.channels.values() if one.source_unit == "°F" and not one.states_unit]
        scales = {
            one.name: replace(one.at_source(), unit=others[one.name].at_source().unit)
            for one in guesses
            if one.name in others
        }
        return self.with_channels(scales) if scales else self

    def described(self, settings: Iterable[ChannelSettings]) -> Table:
        """This table with what the user states. Statements about other columns are passed over."""
        stated: dict[str, Channel] = {}
        for one in settings:
            if one.name in self.channels:
                channel = stated.get(one.name) or self.channels[one.name].at_source()
                stated[one.name] = with_scale(overruled(channel, one), self.source_column(one.name))
        return self.with_channels(stated)

    def observations(self) -> Iterator[Observation]:
        faults = {name.removesuffix(FAULT): text for name, text in self.texts.items() if name.endswith(FAULT)}
        for row, time_s in enumerate(self.time_s):
            values = ((name, float(column[row])) for name, column in self.numbers.items())
            yield Observation(
                float(time_s),
                {name: value for name, value in values if math.isfinite(value)},
                {name: Fault(column[row]) for name, column in faults.items() if column[row]},
            )
