"""The gateway's SQLite journal, which is the truth: InfluxDB can be refilled from it."""

from spanpulse.journal.database import (
    FILE_NAME,
    Journal,
    JournalUnavailableError,
    Urgency,
    identity,
    is_withheld,
    urgency,
)
from spanpulse.journal.entries import JournalDamagedError, Memory, decode_row
from spanpulse.journal.lock import is_running, sole_agent
from spanpulse.journal.salvage import needs_rescue, rescue

__all__ = [
    "FILE_NAME",
    "Journal",
    "JournalDamagedError",
    "JournalUnavailableError",
    "Memory",
    "Urgency",
    "decode_row",
    "identity",
    "is_running",
    "is_withheld",
    "needs_rescue",
    "rescue",
    "sole_agent",
    "urgency",
]
