"""What the gateway keeps on its disk: the journal, and raw samples."""

from spanpulse_edge.storage.inbox import Inbox, InboxError
from spanpulse_edge.storage.journal import JournalStore, LifetimeCount
from spanpulse_edge.storage.raw import MB, EvidenceWindows, KeepReason, RawStore

__all__ = [
    "MB",
    "EvidenceWindows",
    "Inbox",
    "InboxError",
    "JournalStore",
    "KeepReason",
    "LifetimeCount",
    "RawStore",
]
