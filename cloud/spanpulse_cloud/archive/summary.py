"""Each tracked mode in a few figures."""

from dataclasses import dataclass

import numpy as np

from spanpulse.columns import DAMPING
from spanpulse_cloud.archive.tracking import TrackedArchive

HEADERS = ("Mode", "Median (Hz)", "5 % to 95 % (Hz)", "Damping (%)", "Windows with it (%)")
UNDATED = "The records have no dates, so they are laid end to end by name, from 1 January 1970."


@dataclass(frozen=True)
class Track:
    name: str
    frequency_hz: float
    low_hz: float
    high_hz: float
    damping_ratio: float
    share_of_windows: float

    def cells(self) -> list[str]:
        return [
            self.name,
            f"{self.frequency_hz:#.4g}",
            f"{self.low_hz:#.4g} to {self.high_hz:#.4g}",
            f"{100 * self.damping_ratio:.2f}",
            f"{100 * self.share_of_windows:.0f}",
        ]


def summarise(archive: TrackedArchive) -> list[Track]:
    tracks = []
    for name in archive.modes:
        frequencies = archive.table.column_or_nan(name)
        middle, low, high = np.nanpercentile(frequencies, [50, 5, 95]).tolist()
        damping = float(np.nanmedian(archive.table.column_or_nan(name + DAMPING)))
        tracks.append(Track(name, middle, low, high, damping, float(np.isfinite(frequencies).mean())))
    return tracks
