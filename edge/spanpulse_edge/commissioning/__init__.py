"""The installer's check: is everything as it should be, and if not, what to do."""

from spanpulse_edge.commissioning.procedure import run_checks
from spanpulse_edge.commissioning.results import CheckStatus

__all__ = ["CheckStatus", "run_checks"]
