"""An engineer's work on files: the commands, their reports, and the same work as Python functions."""

__all__ = ["api", "commands"]
