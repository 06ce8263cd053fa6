"""The verdicts on a table's rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from spanpulse.columns import STATE
from spanpulse.display import Tabular, counted
from spanpulse.incidents import Detectable, Event, Incident, IncidentKind, NotJudged, State, Trend, Verdict
from spanpulse.table import Table

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Assessment(Tabular):
    """``table`` has a row for each row judged: its ``state``, the faults, and the derived columns.

    ``events`` holds incidents and notices alike. The fields after ``bundle_version`` are as of the last row.
    """

    table: Table
    events: Sequence[Event] = ()
    bundle_version: int | None = None
    not_judged: Sequence[NotJudged] = ()
    detectable: Mapping[str, Detectable] = field(default_factory=dict)
    trends: Sequence[Trend] = ()

    @property
    def incidents(self) -> list[Incident]:
        """Each incident that these rows raised, revised or closed, as it last stood, in order of raising."""
        return [one for one in self._latest() if one.kind != IncidentKind.NOTICE]

    @property
    def notices(self) -> list[Incident]:
        """The same for the changes that send no message."""
        return [one for one in self._latest() if one.kind == IncidentKind.NOTICE]

    @property
    def state(self) -> State:
        """That of the last row."""
        return State(self.table.text(STATE)[-1]) if len(self.table) else State.UNVERIFIED

    def to_pandas(self) -> pd.DataFrame:
        return self.table.to_pandas()

    def in_brief(self) -> str:
        found = f"{counted(len(self.incidents), 'incident')} and {counted(len(self.notices), 'notice')}"
        return f"{self.state} now; {found} in {counted(len(self.table), 'row')}"

    def verdicts(self) -> list[Verdict]:
        """One for each row. Only the last says what is not judged, and has the trends."""
        by_row: dict[int, dict[str, Incident]] = defaultdict(dict)
        for row, incident in self.events:
            by_row[row][incident.id] = incident
        rows = enumerate(zip(self.table.observations(), self.table.text(STATE), strict=True))
        return [
            Verdict(
                observation.time_s,
                State(state),
                self.bundle_version,
                observation.values,
                observation.faults,
                incidents=tuple(one for one in by_row[row].values() if one.kind != IncidentKind.NOTICE),
                notices=tuple(one for one in by_row[row].values() if one.kind == IncidentKind.NOTICE),
                not_judged=tuple(self.not_judged) if row == len(self.table) - 1 else (),
                trends=tuple(self.trends) if row == len(self.table) - 1 else (),
                detectable=self.detectable if row == len(self.table) - 1 else {},
            )
            for row, (observation, state) in rows
        ]

    def _latest(self) -> list[Incident]:
        latest = {incident.id: incident for _, incident in self.events}
        return sorted(latest.values(), key=lambda incident: incident.raised_s)
