"""The owner's monthly report: what a month's history comes to, and its page."""

from spanpulse_cloud.monthly.compensation import Compensated
from spanpulse_cloud.monthly.month import Month, review_month

__all__ = ["Compensated", "Month", "logbook_page", "page", "review_month"]
