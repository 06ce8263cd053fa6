"""One way to read a structure's history, wherever it is kept."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from spanpulse.columns import is_derived
from spanpulse.exchange.messages import EventReport, Heartbeat, VerdictReport
from spanpulse.guessing import guess_channel
from spanpulse.incidents import Incident, State
from spanpulse.settings.site import Site
from spanpulse.table import Table
from spanpulse.times import Period

ALWAYS = Period()


@dataclass(frozen=True)
class LatestState:
    time_s: float
    state: State
    bundle_version: int | None


class History(ABC):
    """It holds nothing open between calls. A site that has not reported yet has an empty history."""

    site: Site | None = None

    def table(self, period: Period = ALWAYS, columns: Sequence[str] | None = None) -> Table:
        """Observations with their derived columns and ``bundle_version``; ``state`` and faults are texts.

        Naming the ``columns`` that are needed is quicker. ``state`` is always among them.
        """
        table = Table.concatenate(list(self.described_tables(period, columns)))
        return replace(
            table, numbers={name: table.numbers[name] for name in sorted(table.numbers, key=column_order)}
        )

    def described_tables(
        self, period: Period = ALWAYS, columns: Sequence[str] | None = None
    ) -> Iterator[Table]:
        return self.described(self.tables(period, columns))

    def described(self, tables: Iterable[Table]) -> Iterator[Table]:
        """Stored rows, described as the gateway last did, and then as the site file does."""
        heartbeat = self.latest_heartbeat() or Heartbeat(0.0)
        channels = {name: guess_channel(name, unit) for name, unit in heartbeat.units.items()}
        channels |= heartbeat.channels
        for table in tables:
            table = table.with_channels(channels)
            yield table.described(self.site.statements(table.measured())) if self.site else table

    @abstractmethod
    def tables(self, period: Period = ALWAYS, columns: Sequence[str] | None = None) -> Iterator[Table]:
        """The rows of ``table`` in pieces of bounded size, each with the columns that it has values for."""

    @abstractmethod
    def sample(self, period: Period, columns: Sequence[str], most: int) -> Table:
        """For plots: the first values in each of ``most`` equal parts of a finite period, however long."""

    @abstractmethod
    def times(self) -> Period | None:
        """From the first observation to the last."""

    @abstractmethod
    def latest_state(self) -> LatestState | None: ...

    @abstractmethod
    def latest_heartbeat(self) -> Heartbeat | None: ...

    @abstractmethod
    def progress(self, period: Period) -> list[tuple[float, float]]:
        """For each heartbeat that reports an observation, its own time and that of the observation."""

    @abstractmethod
    def incidents(self, period: Period = ALWAYS) -> list[Incident]:
        """Those raised in the period, each as last revised, oldest first."""

    @abstractmethod
    def notices(self, period: Period = ALWAYS) -> list[Incident]:
        """The same for the changes that page nobody. They are never among the incidents."""

    @abstractmethod
    def latest_report(self) -> VerdictReport | None:
        """What is not judged now, the sizes that are detectable now, and the trends."""

    @abstractmethod
    def reports(self, period: Period = ALWAYS) -> list[VerdictReport]: ...

    @abstractmethod
    def events(self, period: Period = ALWAYS) -> list[EventReport]: ...


def column_order(name: str) -> tuple[bool, list[tuple[int, str]]]:
    """Measured columns before derived ones, and ``f2`` before ``f10``."""
    pieces = re.findall(r"(\d*)(\D*)", name)
    return is_derived(name), [(int(digits or -1), letters) for digits, letters in pieces]
