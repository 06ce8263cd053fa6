"""Before and after: what changed between two visits to a structure, and what else could explain it."""
