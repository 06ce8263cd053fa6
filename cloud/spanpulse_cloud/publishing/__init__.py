"""Signed updates: the keys, and the TUF repository that a gateway reads."""

from spanpulse_cloud.publishing.ledger import (
    SERVICE,
    LastTraining,
    Ledger,
    NewBundle,
    PublishedBundle,
    bundle_path,
    editing,
    handover_path,
    note_provisioned,
    order_settings,
    read_ledger,
    sign_release,
)
from spanpulse_cloud.publishing.repository import ROOT_RENEWAL_S, Repository, prepare_repository

__all__ = [
    "ROOT_RENEWAL_S",
    "SERVICE",
    "LastTraining",
    "Ledger",
    "NewBundle",
    "PublishedBundle",
    "Repository",
    "bundle_path",
    "editing",
    "handover_path",
    "note_provisioned",
    "order_settings",
    "prepare_repository",
    "read_ledger",
    "sign_release",
]
