"""The description of features, as a bundle's manifest stores it."""

from collections.abc import Iterable, Mapping
from enum import StrEnum

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat

from spanpulse.arrays import Floats
from spanpulse.times import HOUR_S


class Stored(BaseModel):
    """A part of the manifest."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Kind(StrEnum):
    TIME = "time"  # days since 1970
    SINE = "sine"  # of the clock, with the span as its period
    COSINE = "cosine"
    VALUE = "value"  # a driver's current reading
    MEAN = "mean"  # its running mean, with weights that fall linearly to nothing at the span
    RATE = "rate"  # its change per hour, against that mean
    FROZEN_SHARE = "spell"  # the running share of the span for which the air was frozen
    PEER = "peer"  # a target's value, the span ago
    LEVEL = "level"  # the running mean of its median of five, which an outlier does not move


class Feature(Stored):
    """``swing`` is how far, typically, the feature lies from what it would be with no past to go on."""

    kind: Kind
    channel: str = ""
    span_s: NonNegativeFloat = 0.0
    swing: NonNegativeFloat = 0.0

    @property
    def reach_s(self) -> float:
        """How far back it looks, but for the reading that precedes that."""
        return 2 * self.span_s if self.kind is Kind.LEVEL else self.span_s

    @property
    def name(self) -> str:
        span = f"{self.span_s / HOUR_S:g}h" if self.span_s else ""
        return "_".join(part for part in (self.channel, self.kind, span) if part)


class InputChannel(Stored):
    """How to read a column: values beyond ``low`` and ``high`` are absurd, and count as missing.

    ``step_s`` is the usual time between readings. A temperature has its ``freezing`` point, and the size of
    1 °C as ``degree``, on the scale that the graphs take: 0 and 1, except in a bundle of format 1.
    """

    low: float
    high: float
    step_s: PositiveFloat
    freezing: float | None = None
    degree: PositiveFloat = 1.0

    def as_input(self, values: Floats) -> Floats:
        """A table's values, whose temperatures are in °C, on the graphs' scale."""
        return values if self.freezing is None else self.freezing + self.degree * values

    @property
    def bridge_s(self) -> float:
        """The longest gap that running means interpolate across."""
        return max(3.5 * HOUR_S, 2.5 * self.step_s)


def lookback_s(features: Iterable[Feature], channels: Mapping[str, InputChannel]) -> float:
    """How far back a row's features can reach."""
    return max((one.reach_s + channels[one.channel].bridge_s for one in features if one.channel), default=0.0)
