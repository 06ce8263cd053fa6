"""Telling people of incidents, events and silence, until someone answers."""

from spanpulse_cloud.notifications.addresses import has_addresses
from spanpulse_cloud.notifications.delivery import delivered_keys, notify
from spanpulse_cloud.notifications.drill import Drill, read_drill
from spanpulse_cloud.notifications.periodic import send_digests, send_heartbeats, send_report

__all__ = [
    "Drill",
    "delivered_keys",
    "has_addresses",
    "notify",
    "read_drill",
    "send_digests",
    "send_heartbeats",
    "send_report",
]
