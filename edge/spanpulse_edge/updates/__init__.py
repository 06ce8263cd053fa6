"""Signed updates on the gateway: fetching, checking, switching, and going back."""

from spanpulse_edge.updates.release import Release
from spanpulse_edge.updates.settings import RemoteSettings
from spanpulse_edge.updates.updates import Updates

__all__ = ["Release", "RemoteSettings", "Updates"]
