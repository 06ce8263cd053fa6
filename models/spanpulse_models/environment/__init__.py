"""The environment view: models that predict each target from the drivers and the clock."""

__all__ = ["gp", "terms"]
