"""The public field records, and what plots of them show. These labels are model-labelled: no inspection
report comes with any of the records."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from spanpulse.readers import read_table
from spanpulse.times import Period, parse_time
from support import histories

LEAST_CHANGES = {("tilt", "°"): 0.02, ("strain", "µm/m"): 20.0, ("disp", "mm"): 1.0, ("crack", "mm"): 0.1}
"""The documented defaults, by the start of a column's name and its unit, apart from the code under test."""


@dataclass(frozen=True)
class Quiet:
    """Where a record shows only weather and slow drift: in ``period``, and ``without`` some channels.

    ``faults`` are the (channel, period) in which a sensor is truly faulty, so that a page is no false one.
    """

    name: str
    period: str = ".."
    without: tuple[str, ...] = ()
    faults: tuple[tuple[str, str], ...] = ()
    drivers: tuple[str, ...] | None = None

    def table(self, data):
        table = record(data, self.name).during(Period.parse(self.period))
        return only(table, [name for name in table.numbers if name not in self.without])


@dataclass(frozen=True)
class KnownStep:
    """``time`` is that of the first row that shows at least half of the step."""

    name: str
    channel: str
    time: str
    size: float

    @property
    def time_s(self):
        return parse_time(self.time)


HOURLY = (
    Quiet("bridge-dgl"),
    Quiet("bridge-gxs"),
    Quiet("bridge-lgy"),
    Quiet("bridge-lh", without=("tilt_01DQJ1y",)),
    Quiet("bridge-ms", "2026-01-30.."),
    Quiet("rock-nahuku"),
)
DAMS = (
    Quiet("weekly-dam", faults=(("Disp06", "2013-02-20..2013-06-30"),), drivers=("level", "temp")),
    Quiet(
        "arch-dam",
        "2000-01-01..2012-12-31",
        faults=(("C4_C5", "2003-03-13..2003-06-15"),),
        drivers=tuple(histories.DAM_DRIVERS),
    ),
)
STEPS = (
    KnownStep("bridge-lh", "tilt_01DQJ1y", "2026-01-31T15:00", 0.062),
    KnownStep("crackmeters", "crack3", "2025-03-18T12:00", 80),
    KnownStep("crackmeters", "crack3", "2025-04-05T02:00", -70),
    KnownStep("crackmeters", "crack5", "2025-04-05T05:00", -4.5),
    KnownStep("crackmeters", "crack5", "2025-05-22T05:00", 5.5),
)


@cache
def record(data, name):
    """A record of ``field/``, or the arch dam's pendulums and crack."""
    if name == "arch-dam":
        return only(histories.dam(data), [*histories.DAM_TARGETS[:3], *histories.DAM_DRIVERS])
    return read_table(data / "field" / f"{name}.csv")


def only(table, names):
    return replace(table, numbers={name: table.numbers[name] for name in names})


def least_change(table, channel, baseline):
    """With no known quantity and unit, it is the standard deviation of the baseline."""
    kind = channel.partition("_")[0], table.units.get(channel, "")
    return LEAST_CHANGES.get(kind) or float(np.nanstd(table.during(baseline).column(channel)))
