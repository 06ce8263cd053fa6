"""The options that many commands have in common."""

__all__ = ["common", "groups", "imprint", "people"]
