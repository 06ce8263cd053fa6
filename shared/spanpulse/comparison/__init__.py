"""Before and after: what changed between two visits to a structure, and what else could explain it."""

from spanpulse.comparison.changes import Pair
from spanpulse.comparison.result import PAIR_HEADERS, Comparison, between_runs
from spanpulse.comparison.sources import as_visits, compare_visits, files_of

__all__ = ["PAIR_HEADERS", "Comparison", "Pair", "as_visits", "between_runs", "compare_visits", "files_of"]
