"""The status of each structure, and which needs someone first."""

from spanpulse_cloud.fleet.agreement import differences
from spanpulse_cloud.fleet.sent_messages import SentMessages
from spanpulse_cloud.fleet.sites import load_sites, refuse
from spanpulse_cloud.fleet.status import StructureStatus, latest_state, read_status
from spanpulse_cloud.fleet.tasks import READERS, Task, incident_document, ranked, task_of, worklist

__all__ = [
    "READERS",
    "SentMessages",
    "StructureStatus",
    "Task",
    "differences",
    "incident_document",
    "latest_state",
    "load_sites",
    "ranked",
    "read_status",
    "refuse",
    "task_of",
    "worklist",
]
