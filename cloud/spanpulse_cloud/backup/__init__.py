"""Backing up structures and their server into one file, and restoring them from it."""

from spanpulse_cloud.backup.restoring import restore_backup
from spanpulse_cloud.backup.saving import back_up, server_folder

__all__ = ["back_up", "restore_backup", "server_folder"]
