"""What the drivers that read files share: reading one, and cutting windows out of several."""

from __future__ import annotations

import re
from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.guessing import guess_channel
from spanpulse.reading_options import ReadingOptions
from spanpulse.record import Record
from spanpulse.settings.section import Duration, Name, Section
from spanpulse.table import Table
from spanpulse.times import Period
from spanpulse.units import GRAVITY, convert
from spanpulse_edge.footprint import return_free_memory
from spanpulse_edge.sensors.channel import ACCELERATION, SensorChannel, column_name
from spanpulse_edge.sensors.resampling import on_grid
from spanpulse_edge.sensors.sensor import MOST_MISSING, RecordedSensor, Recording

_IN_M_S2 = {"g": GRAVITY, "mg": GRAVITY / 1e3, "m/s2": 1.0, "cm/s2": 0.01, "gal": 0.01, "mm/s2": 0.001}
_SAME_RATE = 1e-4
# The reader's messages name options of the command line, which are keys in a site file.
_KEYS = {
    "--rate": "'rate_hz'",
    "--day-first": "day_first = true",
    "--month-first": "day_first = false",
    "--year-first": "year_first = true",
}
_OPTION = re.compile(r"(?<![\w-])--([a-z]+(?:-[a-z]+)*)")


class FileSettings(Section):
    """``channels`` are analysed for modes, and ``means`` averaged. A ``table`` has means alone."""

    contents: Literal["vibration", "table"] = "vibration"
    rate_hz: PositiveFloat | None = None
    unit: Literal["m/s2", "m/s²", "g", "mg"] | None = None
    channels: tuple[Name, ...] = ()
    means: tuple[Name, ...] | None = None
    timezone: str | None = None
    day_first: bool | None = None
    year_first: bool = False
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    separator: str | None = None
    header_row: NonNegativeInt | None = None
    missing: tuple[str | float, ...] | None = None
    time_column: str | int | tuple[str | int, ...] | None = None
    time_format: str | None = None
    key_column: str | int | tuple[str | int, ...] | None = None
    same_row: Duration | None = None

    def reading_options(self, timezone: str) -> ReadingOptions:
        """``timezone`` is the structure's."""
        shared = self.model_dump(include={field.name for field in fields(ReadingOptions)})
        shared |= {"timezone": self.timezone or timezone, "same_row_s": self.same_row}
        return ReadingOptions(**shared)


@dataclass(frozen=True)
class LoggerFile:
    """One file. A row of ``slow`` stands for the ``step_s`` around it.

    The samples of ``vibration`` are the file's own. ``factors`` take each window to the record's units.
    """

    stretches: list[Period]
    vibration: Record | None
    slow: Table
    step_s: float = 0.0
    factors: tuple[float, ...] = ()


class FileSensor(RecordedSensor):
    """Its channels are those of the files that it has met, so one that disappears is reported dead."""

    settings: FileSettings
    known: list[Period]
    declares_channels = False

    @abstractmethod
    def contents_during(self, period: Period) -> Iterable[LoggerFile]: ...

    def stretches(self, after_s: float) -> Iterator[Period]:
        first = bisect_right(self.known, after_s, key=lambda stretch: stretch.end_s)
        return (self.known[number] for number in range(first, len(self.known)))

    def recording(self, start_s: float, duration_s: float) -> Recording:
        files = list(self.contents_during(Period(start_s, start_s + duration_s)))
        records = [each.vibration for each in files if each.vibration]
        slow = [_rows(each.slow, start_s - each.step_s / 2, duration_s) for each in files]
        fast = (
            SensorChannel(*pair) for each in records for pair in zip(each.channels, each.units, strict=True)
        )
        self.fast = _with(self.fast, fast)
        self.slow = _with(
            self.slow, (SensorChannel.of(one.at_source()) for each in slow for one in each.channels.values())
        )
        readings = {
            channel.name: np.concatenate([np.empty(0), *(_readings(channel, each) for each in slow)])
            for channel in self.slow
        }
        return Recording(_stitch(files, self.fast, start_s, duration_s) if records else None, readings)

    def load(self, path: Path, start_s: float | None = None) -> LoggerFile:
        """Read a file. Vibration with no date is taken to end when the file was last written."""
        try:
            return (self._load_table if self.settings.contents == "table" else self._load_record)(
                path, start_s
            )
        except InputError as error:
            raise InputError(_OPTION.sub(_as_key, str(error))) from error
        finally:
            return_free_memory()

    def joined(self, stretches: Iterable[Period]) -> list[Period]:
        """Stretches in order, as one wherever a window can bridge the gap between them."""
        whole: list[Period] = []
        for stretch in sorted(stretches, key=lambda each: each.start_s):
            if whole and stretch.start_s - whole[-1].end_s <= MOST_MISSING * self.site.analysis.window:
                whole[-1] = Period(whole[-1].start_s, max(whole[-1].end_s, stretch.end_s))
            else:
                whole.append(stretch)
        return whole

    def fills_a_window(self, stretch: Period) -> bool:
        return stretch.end_s - stretch.start_s >= (1 - MOST_MISSING) * self.site.analysis.window

    def _reading_options(self) -> ReadingOptions:
        return self.settings.reading_options(self.site.structure.timezone)

    def _load_record(self, path: Path, start_s: float | None) -> LoggerFile:
        record, rest = self._read_records(path)
        if start_s is None:
            written_s = float(round(path.stat().st_mtime - record.duration_s))
            start_s = written_s if record.start_s is None else record.start_s
        time_s = start_s + np.arange(len(rest.samples)) / rest.rate_hz
        slow_units = dict(zip(rest.channels, rest.units, strict=True))
        slow = Table(time_s, dict(zip(rest.channels, rest.samples.T, strict=True)), units=slow_units)
        stretch = Period(start_s, start_s + record.duration_s)
        units, factors = self._in_si(record.units)
        names = [self.channel_name(name) for name in record.channels]
        vibration = Record(record.samples, record.rate_hz, names, units, start_s) if names else None
        return LoggerFile([stretch], vibration, self._renamed(slow), factors=factors)

    def _read_records(self, path: Path) -> tuple[Record, Record]:
        """The vibration, and the channels to average: those that are named, or else the temperatures."""
        from spanpulse.readers import read_record

        rest = self._read_means(path)  # first, so that the file is never in memory twice
        return_free_memory()
        record = read_record(path, self._reading_options(), channels=list(self.settings.channels) or None)
        kept = [name for name in record.channels if name not in rest.channels]
        return record if len(kept) == len(record.channels) else record.select(kept), rest

    def _read_means(self, path: Path) -> Record:
        from spanpulse.readers import read_record

        settings, options = self.settings, self._reading_options()
        if settings.means:
            return read_record(path, options, channels=list(settings.means))
        every = read_record(path, options, every_channel=True)
        pairs = zip(every.channels, every.units, strict=True) if settings.means is None else ()
        names = [
            name
            for name, unit in pairs
            if guess_channel(name, unit).is_temperature and name not in settings.channels
        ]
        return every.select(names) if names else Record(np.empty((0, 0)), every.rate_hz)

    def _load_table(self, path: Path, start_s: float | None) -> LoggerFile:
        from spanpulse.readers import read_table, respell

        table, window_s = read_table(path, self._reading_options()), self.site.analysis.window
        if names := self.settings.means:
            table = respell(table, names)
            table = replace(table, numbers={name: table.column(name) for name in names})
        if start_s is not None:
            table = replace(table, time_s=table.time_s - table.time_s[0] + start_s)
        step_s = min(float(np.median(np.diff(table.time_s))), window_s) if len(table) > 1 else window_s
        stretches = self.joined(Period(time_s, time_s + step_s) for time_s in table.time_s.tolist())
        return LoggerFile(stretches, None, self._renamed(table), step_s)

    def _in_si(self, stated: Iterable[str]) -> tuple[list[str], tuple[float, ...]]:
        """Each channel's unit, and the factor that takes its samples there."""
        given = [unit or self.settings.unit or "" for unit in stated]
        factors = [_IN_M_S2.get(re.sub(r"[\s^*]", "", unit.lower().replace("²", "2"))) for unit in given]
        units = [ACCELERATION if factor else unit for factor, unit in zip(factors, given, strict=True)]
        return units, tuple(factor or 1.0 for factor in factors)

    def _renamed(self, table: Table) -> Table:
        """With the sensor's name before each column's. What a column measures was read before that."""
        numbers, channels = {}, {}
        for name, channel in table.channels.items():
            column = column_name(self.channel_name(name), channel.unit if channel.states_unit else "")
            numbers[column], channels[column] = table.numbers[name], replace(channel, name=column)
        return Table(table.time_s, numbers, channels=channels)


def _as_key(option: re.Match[str]) -> str:
    return _KEYS.get(option[0], repr(option[1].replace("-", "_")))


def _rows(table: Table, start_s: float, duration_s: float) -> Table:
    return table.rows(slice(*np.searchsorted(table.time_s, [start_s, start_s + duration_s])))


def _with(known: tuple[SensorChannel, ...], met: Iterable[SensorChannel]) -> tuple[SensorChannel, ...]:
    return tuple({channel.name: channel for channel in (*known, *met)}.values())


def _readings(channel: SensorChannel, table: Table) -> Floats:
    """In the channel's unit, should a logger's files differ in theirs."""
    if channel.name not in table.numbers:
        return np.full(len(table), np.nan)
    values = table.source_column(channel.name)
    with suppress(ValueError):
        return convert(values, table.channels[channel.name].at_source().unit, channel.unit)
    return values


def _stitch(
    files: list[LoggerFile], channels: tuple[SensorChannel, ...], start_s: float, duration_s: float
) -> Record:
    """One logger's files as one record. Samples move to the nearest tick, so they keep their values."""
    records = [(each.vibration, each.factors) for each in files if each.vibration]
    names, rate_hz = [channel.name for channel in channels], records[0][0].rate_hz
    count, samples = round(duration_s * rate_hz), None
    for record, factors in records:
        own_hz = rate_hz if abs(record.rate_hz / rate_hz - 1) < _SAME_RATE else record.rate_hz
        skipped = round((start_s - (record.start_s or 0)) * record.rate_hz)
        part = on_grid(Record(record.samples, own_hz, start_s=0.0), skipped / own_hz, count, rate_hz)
        part = part * factors if set(factors) != {1} else part
        if list(record.channels) != names:
            spread = np.full((count, len(names)), np.nan)
            spread[:, [names.index(name) for name in record.channels]] = part
            part = spread
        samples = part if samples is None else np.where(np.isnan(samples), part, samples)
    assert samples is not None
    return Record(samples, rate_hz, names, [channel.unit for channel in channels], start_s)
