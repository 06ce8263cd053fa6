"""The installer's check: is everything as it should be, and if not, what to do."""

from spanpulse_edge.commissioning.findings import CheckStatus
from spanpulse_edge.commissioning.procedure import survey

__all__ = ["CheckStatus", "survey"]
