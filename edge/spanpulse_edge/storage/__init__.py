"""What the gateway keeps on its disk: the journal, and raw samples."""

from spanpulse_edge.storage.evidence import EvidenceWindows, is_new
from spanpulse_edge.storage.inbox import Inbox, InboxError
from spanpulse_edge.storage.journal import DROPPED_MESSAGES, DROPPED_RAW, RESCUES, JournalStore
from spanpulse_edge.storage.raw import MB, KeepReason, RawStore

__all__ = [
    "DROPPED_MESSAGES",
    "DROPPED_RAW",
    "MB",
    "RESCUES",
    "EvidenceWindows",
    "Inbox",
    "InboxError",
    "JournalStore",
    "KeepReason",
    "RawStore",
    "is_new",
]
