"""A structure's history: in InfluxDB or, with no server, in the gateway's journal."""

from spanpulse.history.interface import History, LatestState
from spanpulse.history.journal import read_tables
from spanpulse.history.opening import journal_history, open_history
from spanpulse.history.spacing import is_overdue, usual_spacing_s

__all__ = [
    "History",
    "LatestState",
    "export",
    "influx",
    "is_overdue",
    "journal_history",
    "open_history",
    "read_tables",
    "usual_spacing_s",
]
