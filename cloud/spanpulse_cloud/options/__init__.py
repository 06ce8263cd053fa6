"""The options that many commands have in common."""

__all__ = ["common", "imprint", "people"]
