"""Which raw windows are kept for good: those around an incident's onset, and around its raising."""

from collections.abc import Iterable

from spanpulse.incidents import Incident
from spanpulse.record import Record
from spanpulse.settings.site import Site
from spanpulse_edge.storage.raw import KeepReason, RawStore


def is_new(incident: Incident, time_s: float) -> bool:
    """Whether the observation of this time raised it, and did not just revise it."""
    return incident.raised_s == time_s


class EvidenceWindows:
    """``owed`` says how many more windows are to be kept for each reason; it must outlast a restart."""

    def __init__(self, site: Site, raw: RawStore, owed: dict[str, int]) -> None:
        self._raw, self.owed = raw, owed
        self._each_side = site.storage.windows_around_incident
        self._reach_s = (self._each_side + 0.5) * site.analysis.interval_s

    def save(self, record: Record | None, time_s: float, incidents: Iterable[Incident]) -> None:
        owed = dict(self.owed)
        for incident in (each for each in incidents if is_new(each, time_s)):
            reason = KeepReason(incident.kind.value)
            owed[reason.value] = self._each_side + 1
            for moment_s in (incident.onset_s, time_s):
                self._raw.keep_from_ring(moment_s - self._reach_s, moment_s + self._reach_s, reason)
        if record and owed:
            self._raw.keep(record, time_s, next(reason for reason in reversed(KeepReason) if reason in owed))
        elif record:
            self._raw.add_window(record, time_s)
        self.owed = {reason: count - 1 for reason, count in owed.items() if count > 1}
