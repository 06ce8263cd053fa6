"""How each structure stands, and which needs someone first."""

from spanpulse_cloud.fleet.agreement import differences
from spanpulse_cloud.fleet.clock import latest_state
from spanpulse_cloud.fleet.notified import Notified, editing_notified, read_notified, save_notified
from spanpulse_cloud.fleet.sites import load_sites, refuse
from spanpulse_cloud.fleet.standing import Standing, read_standing
from spanpulse_cloud.fleet.summaries import write_decisions, write_fleet_summary
from spanpulse_cloud.fleet.tasks import READERS, Task, incident_document, ranked, task_of, worklist

__all__ = [
    "READERS",
    "Notified",
    "Standing",
    "Task",
    "differences",
    "editing_notified",
    "incident_document",
    "latest_state",
    "load_sites",
    "ranked",
    "read_notified",
    "read_standing",
    "refuse",
    "save_notified",
    "task_of",
    "worklist",
    "write_decisions",
    "write_fleet_summary",
]
