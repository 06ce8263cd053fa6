"""What a bundle expects of a table's rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final

from spanpulse.arrays import Floats

ENVIRONMENT: Final = "environment"
COHERENCE: Final = "coherence"


@dataclass(frozen=True)
class ViewPrediction:
    """Rows × targets, in the targets' units, and never missing.

    ``spread`` is the standard deviation of one row's residual. It holds the held-out scatter, the
    uncertainty of the fit, which grows outside the trained range, and that of inputs which were missing.
    """

    expected: Floats
    spread: Floats


@dataclass(frozen=True)
class ViewPredictions:
    views: Mapping[str, ViewPrediction]

    @property
    def main(self) -> ViewPrediction:
        """The view whose values go into ``<target>_expected`` and ``<target>_residual``."""
        return self.views[ENVIRONMENT if ENVIRONMENT in self.views else COHERENCE]


@dataclass(frozen=True)
class Prediction(ViewPredictions):
    """``features`` is rows × the manifest's features, and NaN where a driver is unknown."""

    features: Floats
    proxies: Mapping[str, Floats] = field(default_factory=dict)
