"""Retraining that learns new seasons and never a decline. No I/O, so that it can run on any worker."""

from spanpulse_cloud.retraining.healthy import accepted_s, concerns, follows, open_changes, unaccepted
from spanpulse_cloud.retraining.job import JobResult, TrainingJob, waiting_for
from spanpulse_cloud.retraining.renaming import Renamings

__all__ = [
    "JobResult",
    "Renamings",
    "TrainingJob",
    "accepted_s",
    "candidate",
    "concerns",
    "follows",
    "open_changes",
    "unaccepted",
    "waiting_for",
]
