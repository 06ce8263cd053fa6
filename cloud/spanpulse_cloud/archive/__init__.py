"""From an archive of records to a table of tracked modes."""

from spanpulse_cloud.archive.analysis import ArchiveOptions
from spanpulse_cloud.archive.summary import HEADERS, UNDATED, summarise
from spanpulse_cloud.archive.tracking import TrackedArchive, track_archive

__all__ = ["HEADERS", "UNDATED", "ArchiveOptions", "TrackedArchive", "summarise", "track_archive"]
