"""The only code that reads meaning from a name. Each guess is marked as one."""

from spanpulse.guessing.quantities import (
    beyond_name,
    describe_columns,
    guess_channel,
    in_celsius,
    overruled,
    says_temperature,
    with_scale,
)

__all__ = [
    "beyond_name",
    "describe_columns",
    "guess_channel",
    "headers",
    "in_celsius",
    "overruled",
    "says_temperature",
    "vibration",
    "weather",
    "with_scale",
]
