"""A record: raw samples of several channels on one even time base."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from spanpulse.arrays import Floats
from spanpulse.display import Tabular, counted, some_of, utc_index
from spanpulse.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_LONG = 4_000_000  # values: an hour of 11 channels at 100 Hz


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Record(Tabular):
    """Samples as time × channel, with NaN in gaps. ``start_s`` is None where the source has no date.

    They are in double precision, except that a long record that comes in single precision stays so.
    """

    samples: Floats
    rate_hz: float
    channels: tuple[str, ...]
    units: tuple[str, ...]
    start_s: float | None

    def __init__(
        self,
        samples: ArrayLike,
        rate_hz: float,
        channels: Sequence[str] = (),
        units: Sequence[str] = (),
        start_s: float | None = None,
    ) -> None:
        array = _time_by_channel(samples)
        count = array.shape[1]
        if not (isinstance(rate_hz, Real) and math.isfinite(rate_hz) and rate_hz > 0):
            raise InputError(f"The sample rate must be a positive number of hertz, not {rate_hz!r}.")
        names = tuple(channels) or tuple(map(str, getattr(samples, "columns", ())))
        names = names or tuple(f"ch{number}" for number in range(1, count + 1))
        if len(names) != count or len(set(names)) != count or len(units) not in (0, count):
            raise InputError(
                f"A record of {count} channels needs {count} different names, and as many units."
            )
        vars(self).update(
            samples=array,
            rate_hz=float(rate_hz),
            channels=names,
            units=tuple(units) or ("",) * count,
            start_s=start_s,
        )

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz

    def to_pandas(self) -> pd.DataFrame:
        """With a UTC index or, if the record has no date, one of seconds from its start."""
        import pandas as pd

        time_s = np.arange(len(self.samples)) / self.rate_hz
        index = pd.Index(time_s, name="time") if self.start_s is None else utc_index(self.start_s + time_s)
        return pd.DataFrame(self.samples, index, list(self.channels))

    def in_brief(self) -> str:
        size = f"{self.duration_s:g} s at {self.rate_hz:g} Hz, {counted(len(self.channels), 'channel')}"
        return f"{size}; {some_of(self.channels)}"

    def select(self, channels: Sequence[str]) -> Record:
        """The named channels, in that order."""
        for name in channels:
            if name not in self.channels:
                raise InputError(f"The record has no channel {name!r}; it has {', '.join(self.channels)}.")
        columns = [self.channels.index(name) for name in channels]
        units = [self.units[column] for column in columns]
        return Record(self.samples[:, columns], self.rate_hz, channels, units, self.start_s)

    def part(self, offset_s: float, duration_s: float) -> Record:
        """The samples from ``offset_s`` after the start, for at most ``duration_s``."""
        first = round(offset_s * self.rate_hz)
        samples = self.samples[first : first + round(duration_s * self.rate_hz)]
        start_s = None if self.start_s is None else self.start_s + first / self.rate_hz
        return Record(samples, self.rate_hz, self.channels, self.units, start_s)


def _time_by_channel(samples: ArrayLike) -> Floats:
    if np.iscomplexobj(samples):
        raise InputError("Samples must be real numbers, and these are complex.")
    stays_single = isinstance(samples, np.ndarray) and samples.dtype == np.float32 and samples.size > _LONG
    try:
        array = np.ma.filled(np.ma.asarray(samples, np.float32 if stays_single else np.float64, "K"), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"Samples must be numbers: {error}.") from error
    if array.ndim not in (1, 2):
        raise InputError(f"Samples must be time × channel, and these have the shape {array.shape}.")
    return array[:, None] if array.ndim == 1 else array
