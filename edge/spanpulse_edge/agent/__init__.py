"""The agent: each window goes through modes, tracking and the verdict into the journal."""

__all__ = ["agent", "status"]
