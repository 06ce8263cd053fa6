"""What someone on call needs in order to decide. Messages and the console say and show the same."""

from spanpulse_cloud.briefing.incident import SUBJECTS, Briefing, brief, headline_of
from spanpulse_cloud.briefing.links import console_url, link, page_path
from spanpulse_cloud.briefing.local_time import local, localised
from spanpulse_cloud.briefing.series import last_value, read_series, recent_rows, valid_values

__all__ = [
    "SUBJECTS",
    "Briefing",
    "brief",
    "console_url",
    "headline_of",
    "last_value",
    "link",
    "local",
    "localised",
    "page_path",
    "pictures",
    "read_series",
    "recent_rows",
    "valid_values",
]
