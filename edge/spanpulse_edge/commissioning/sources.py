"""Checks of what other systems deliver, and of the fixed limits that depend on it."""

from collections.abc import Iterator, Sequence

from spanpulse.exchange.orders import is_of_a_mode
from spanpulse.phrases import unmeasured_limit
from spanpulse.settings.site import Site
from spanpulse.times import readable
from spanpulse_edge.commissioning.gateway import GATEWAY
from spanpulse_edge.commissioning.results import CheckResult, Subject
from spanpulse_edge.drivers.feed import Feed
from spanpulse_edge.sensors.sensor import Sensor, SensorError


def check_feed(feed: Feed, wait_s: float) -> Iterator[CheckResult]:
    subject = Subject(feed.name)
    try:
        heard = {reading.channel: reading for reading in feed.try_out(wait_s)}
    except SensorError as error:
        yield subject.failed("answers", str(error), feed.advice)
        return
    yield subject.ok("answers", feed.settings.url)
    if feed.warning:
        yield subject.failed("data", feed.warning, feed.advice)
    for channel in (each for each in feed.slow if each.name in heard):
        time_s, name, raw = heard[channel.name]
        value = f"{feed.fields[name].scaled(raw):.4g} {channel.unit}".strip()
        yield subject.ok("values", f"{name} {value}, at {readable(time_s)}")
    if unheard := [name for name in feed.fields if name not in heard]:
        advice = "Listen for as long as the devices take to report, or make them send now."
        yield subject.warning("channels", f"nothing came for {', '.join(unheard)}", advice)


def check_limits(site: Site, sensors: Sequence[Sensor]) -> Iterator[CheckResult]:
    """After the sensors have been tried, since a logger's channels are known only from its files."""
    names = [channel.name for sensor in sensors for channel in sensor.slow]
    for name in dict.fromkeys(limit.channel for limit in site.alarms.limits):
        if name not in names and not is_of_a_mode(site, name):
            yield GATEWAY.failed(
                "limits", unmeasured_limit(name, names), "Correct the name under [[alarms.limits]]."
            )
