"""The whole check of a site, which leaves nothing behind on it."""

import math
import threading
from collections.abc import Iterator, Sequence

from spanpulse.journal import is_running
from spanpulse.settings.site import Site
from spanpulse.terminal import OnProgress
from spanpulse.times import DAY_S, readable
from spanpulse_edge.acquisition import Assembly, Sampler, VibrationChecks
from spanpulse_edge.commissioning.devices import check_device, check_sharing
from spanpulse_edge.commissioning.gateway import GATEWAY, check_clock, check_disk, check_server
from spanpulse_edge.commissioning.results import CheckResult, CheckStatus, Subject
from spanpulse_edge.commissioning.signals import check_channels, check_modes, check_noise, check_rate
from spanpulse_edge.commissioning.sources import check_feed, check_limits
from spanpulse_edge.drivers.feed import Feed
from spanpulse_edge.sensors.clock import Clock
from spanpulse_edge.sensors.hardware import Hardware
from spanpulse_edge.sensors.registry import make_sensors
from spanpulse_edge.sensors.sensor import LiveSensor, RecordedSensor

_SETTLING_S = 2.0
_LEAST_POLLS = 10


def run_checks(
    site: Site,
    duration_s: float = 60.0,
    *,
    hardware: Hardware | None = None,
    on_progress: OnProgress = lambda done, total: None,
) -> list[CheckResult]:
    """Listen to the sensors for ``duration_s``, and look at clock, disk and server."""
    hardware = hardware or Hardware()
    sensors, clock = make_sensors(site, hardware), hardware.clock
    live = [sensor for sensor in sensors if isinstance(sensor, LiveSensor)]
    findings: list[CheckResult] = []
    if live and is_running(site.data_folder):
        advice = "Stop it with `sudo systemctl stop spanpulse-edge`, or see `spanpulse-edge status`."
        findings.append(
            GATEWAY.failed(
                "sensors", "the agent is running and using them, so they cannot be checked", advice
            )
        )
    else:
        findings += _live(live, site, clock, duration_s, on_progress)
    for sensor in sensors:
        if isinstance(sensor, Feed):
            findings += check_feed(sensor, duration_s)
        elif isinstance(sensor, RecordedSensor):
            findings += _recorded(sensor, site, clock, duration_s)
    order = {sensor.name: number for number, sensor in enumerate(sensors)}
    findings.sort(key=lambda finding: order.get(finding.subject, len(order)))
    return [
        *findings,
        *check_limits(site, sensors),
        check_clock(site, clock, dates_windows=bool(live)),
        check_disk(site),
        check_server(site),
    ]


def _live(
    sensors: Sequence[LiveSensor], site: Site, clock: Clock, duration_s: float, on_progress: OnProgress
) -> Iterator[CheckResult]:
    present = []
    for sensor in sensors:
        findings = [*check_device(sensor), *check_sharing(sensor, sensors)]
        present += [sensor] if findings[0].outcome == CheckStatus.OK else []
        yield from findings
    if present:
        yield from _listen(
            [Sampler(each, 2 * duration_s) for each in present], site, clock, duration_s, on_progress
        )


def _listen(
    samplers: Sequence[Sampler], site: Site, clock: Clock, duration_s: float, on_progress: OnProgress
) -> Iterator[CheckResult]:
    began_s, done = clock.steady_s(), threading.Event()
    total_s = _SETTLING_S + duration_s + max(sampler.lag_s for sampler in samplers)
    for sampler in samplers:
        sampler.sensor.poll_s = min(sampler.sensor.poll_s, duration_s / _LEAST_POLLS)
        clock.repeat(sampler.sensor.name, sampler.poll, sampler.close, done)
    try:
        while (passed_s := clock.steady_s() - began_s) < total_s:
            on_progress(passed_s, total_s)
            clock.wait(0.2)
    finally:
        done.set()
        clock.join(timeout_s=5.0)
    assembly = Assembly(0.0, duration_s, VibrationChecks())
    assembly.add_live(samplers, began_s + _SETTLING_S)
    window = assembly.window()
    for sampler in samplers:
        sensor, health = sampler.sensor, sampler.health()
        if health.problem:
            yield Subject(sensor.name).failed("measures", health.problem, sensor.advice)
        elif sensor.fast:
            yield check_rate(sensor, health, window)
        yield from check_channels(sensor, window) if not health.problem else ()
        yield from check_noise(sensor, window, site)
    yield from check_modes(window, site)


def _recorded(sensor: RecordedSensor, site: Site, clock: Clock, wait_s: float) -> Iterator[CheckResult]:
    """The latest window of a growing source, and the first of any other."""
    subject, window_s = Subject(sensor.name), site.analysis.window
    after_s = clock.date_s() - DAY_S if sensor.patience_s else -math.inf
    deadline_s = clock.steady_s() + wait_s
    while (
        not (stretches := list(sensor.stretches(after_s)))
        and not sensor.problem
        and clock.steady_s() < deadline_s
    ):
        clock.wait(0.5)
    if sensor.problem or not stretches:
        advice = (
            "Check 'folder' and 'pattern', the logger's clock, and that `spanpulse identify` reads its files."
        )
        yield subject.failed(
            "data", sensor.problem or "no finished file has data from the last 24 hours", advice
        )
    if not stretches:
        return
    first, last = stretches[0], stretches[-1]
    start_s = max(last.start_s, last.end_s - window_s) if sensor.patience_s else first.start_s
    yield subject.ok("data", f"the window that starts at {readable(start_s)} can be read")
    assembly = Assembly(start_s, window_s, VibrationChecks())
    assembly.add_recorded(sensor)
    window = assembly.window()
    yield from check_channels(sensor, window)
    yield from check_noise(sensor, window, site)
    yield from check_modes(window, site)
