"""``spanpulse serve``: its passes over the structures, its schedule, and what people ask of it."""

__all__ = ["daemon", "decisions", "drills", "passes"]
