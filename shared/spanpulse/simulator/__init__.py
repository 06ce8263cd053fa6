"""A bridge with known modes under weather: the truth that tests, benchmarks and the demo measure against."""

from spanpulse.simulator.bridge import CHILLON_MODES, START_S, Bridge, Damage, TrueMode
from spanpulse.simulator.gauges import Gauge
from spanpulse.simulator.population import field_bridge, random_bridge
from spanpulse.simulator.weather import Climate

__all__ = [
    "CHILLON_MODES",
    "START_S",
    "Bridge",
    "Climate",
    "Damage",
    "Gauge",
    "TrueMode",
    "field_bridge",
    "mishaps",
    "random_bridge",
]
