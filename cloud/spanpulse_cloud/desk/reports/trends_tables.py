"""The tables of ``spanpulse trends``, for the terminal and the page alike."""

from collections.abc import Iterator

import numpy as np

from spanpulse_cloud.pages.listing import Listing
from spanpulse_cloud.pages.rates import trend_listing, trend_summary
from spanpulse_models.trends import Trends


def answer(trends: Trends) -> str:
    """To "what is the trend?"."""
    if trends.rates is None:
        return f"The channels' own trends could not be estimated. {trends.without_rates}"
    return trend_summary(trends.trends, trends.rates.manifest, np.ptp(trends.time_s))


def rate_table(trends: Trends) -> Iterator[Listing]:
    if trends.rates and trends.trends:
        yield trend_listing(trends.trends, trends.rates.manifest, trends.time_s[-1])


def proxy_tables(trends: Trends, most_sensors: int) -> Iterator[Listing]:
    if not trends.proxies:
        return
    proxies = [
        (
            number,
            proxy.formula,
            f"{proxy.monotonicity:.3f}",
            f"{proxy.p_value:.3f}",
            "yes" if proxy.significant else "no",
        )
        for number, proxy in enumerate(trends.proxies, start=1)
    ]
    yield Listing(
        "Proxies: combinations of sensors in which the weather's effect cancels",
        ("Proxy", "Formula", "Monotonicity", "p", "Significant"),
        proxies,
    )
    if trends.groups:
        groups = [
            (
                group.description,
                ", ".join(group.sensors),
                f"{group.mean_monotonicity:.3f}",
                f"{group.p_value:.3f}",
            )
            for group in trends.groups
        ]
        yield Listing(
            "The most monotonic groups of sensors", ("Group", "Sensors", "Mean monotonicity", "p"), groups
        )
    if trends.conditions:
        conditions = [
            (
                one.description,
                f"{one.share_of_time:.0%}",
                f"{one.rate_per_day:.3g}",
                f"{one.rate_otherwise_per_day:.3g}",
                f"{one.p_value:.2f}",
            )
            for one in trends.conditions
        ]
        title = (
            f"When proxy {trends.proxies.index(trends.leading) + 1} rises fastest (chance, unless p ≤ 0.05)"
        )
        yield Listing(
            title, ("Daily mean weather", "Share of time", "Rise a day", "Otherwise", "p"), conditions
        )
    sensors = [
        (sensor.name, f"{sensor.monotonicity:.3f}", f"{sensor.share_present:.0%}", sensor.set_aside)
        for rank, sensor in enumerate(trends.sensors)
        if rank < most_sensors or sensor.set_aside
    ]
    yield Listing(
        "The most monotonic sensors, and those set aside",
        ("Sensor", "Monotonicity", "Present", "Set aside"),
        sensors,
    )
