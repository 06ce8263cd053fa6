"""Ageing: proxies that move one way while the weather cancels, and whether they can be believed."""

from spanpulse_models.trends.analysis import Proxy, TrendOptions, Trends, find_trends
from spanpulse_models.trends.rates import Rates
from spanpulse_models.trends.refresh import refresh_proxies, with_proxies
from spanpulse_models.trends.sensors import block_means
from spanpulse_models.trends.study import study_trends

__all__ = [
    "Proxy",
    "Rates",
    "TrendOptions",
    "Trends",
    "block_means",
    "find_trends",
    "refresh_proxies",
    "study_trends",
    "with_proxies",
]
