"""A structure's history: in InfluxDB or, with no server, in the gateway's journal."""

from spanpulse.history.interface import History, LatestState
from spanpulse.history.journal import read_tables
from spanpulse.history.opening import journal_history, open_history

__all__ = ["History", "LatestState", "export", "influx", "journal_history", "open_history", "read_tables"]
