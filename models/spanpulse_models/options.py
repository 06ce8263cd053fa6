"""The choices that a user has about models."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ModelOptions:
    """``kernel`` is the GP's. ``cointegrate`` is ``targets``, or the GP's ``residuals``.

    ``slopes`` are the PINN's, by target, in its unit per °C. A frequency's default is concrete's.
    """

    kernel: str = "linear-periodic-frost"
    cointegrate: str = "targets"
    slopes: Mapping[str, float] = field(default_factory=dict)
    seed: int = 0
