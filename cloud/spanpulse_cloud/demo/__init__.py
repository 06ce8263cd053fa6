"""The demonstrations: the whole loop on one simulated bridge, and a small fleet for the console."""

__all__ = ["fleet", "loop", "page"]
