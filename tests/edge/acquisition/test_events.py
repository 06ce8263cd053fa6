from itertools import islice

import numpy as np
import pytest

from spanpulse.record import Record
from spanpulse.settings.events import EventSettings
from spanpulse.simulator import START_S, Bridge
from spanpulse_edge.acquisition import Acquisition
from spanpulse_edge.acquisition.events import RecordedEventDetector
from spanpulse_edge.acquisition.trigger import Trigger
from spanpulse_edge.emulators.accelerometers import EmulatedAdxl345, EmulatedAdxl355
from spanpulse_edge.emulators.physics import UPRIGHT
from support.sensors import SPI, bench_with, site_with, windows_of

TIME_S = np.arange(60_000) / 100
AMBIENT = Bridge(channels=2).record().samples + np.array([0, 9.8])
ADXL355 = {"driver": "adxl355", "bus": SPI}


def impact(time_s, at_s, peak):
    since_s = np.maximum(time_s - at_s, 0)
    return peak * np.exp(-since_s / 2) * np.sin(2 * np.pi * 5 * since_s) / np.exp(-0.025)


def record_with(shaking):
    return Record(AMBIENT + np.outer(shaking, [0.5, 1]), 100, ["x", "z"], ["m/s²"] * 2, START_S)


def events_in(shaking):
    return Trigger(EventSettings()).scan(record_with(shaking), last=True)


def test_an_impact_gives_its_time_its_peaks_and_the_seconds_around_it():
    (event,) = events_in(impact(TIME_S, 200, 2.0))
    assert event.time_s - START_S == pytest.approx(200, abs=0.05)
    assert event.peaks == pytest.approx({"x": 1.0, "z": 2.0}, abs=0.03)
    assert event.record.start_s == pytest.approx(event.time_s - 10)
    assert event.record.duration_s == pytest.approx(22.8, abs=0.3)


def test_a_slow_earthquake_is_one_event_with_its_late_peak():
    envelope = np.interp(TIME_S, [200, 230, 260], [0, 1.5, 0])
    (event,) = events_in(envelope * np.sin(2 * np.pi * 0.8 * TIME_S))
    assert event.peaks["z"] == pytest.approx(1.5, abs=0.05)


@pytest.mark.parametrize(
    "shaking",
    [
        impact(TIME_S, 200, 0.3),
        np.sin(2 * np.pi * 2 * TIME_S),
        np.where(TIME_S % 100 < 5, np.nan, 0),
        TIME_S / 200,
    ],
    ids=["a lorry at night", "steady footfall", "gaps", "drift"],
)
def test_ordinary_life_is_no_event(shaking):
    assert events_in(shaking) == []


def test_every_event_of_a_lively_day_is_reported():
    peaks = [1.0] + [0.8] * 8 + [3.0]
    events = events_in(sum(impact(TIME_S, 50 + 55 * n, peak) for n, peak in enumerate(peaks)))
    assert [round(event.peaks["z"], 1) for event in events] == peaks


@pytest.mark.parametrize("at_s", [295, 300.5, 597])
def test_an_event_at_the_edge_of_a_window_is_reported_once(at_s):
    events, record = [], record_with(impact(TIME_S, at_s, 2.0))
    detector = RecordedEventDetector(EventSettings(), events.append)
    detector.scan(record.part(0, 300))
    detector.scan(record.part(300, 300))
    detector.finish()
    assert [(round(event.time_s - START_S, 1), round(event.peaks["z"], 1)) for event in events] == [
        (at_s, 2.0)
    ]


def struck_bench():
    motion = lambda time_s: UPRIGHT + np.outer(impact(time_s, 20, 2.0), [0, 0.5, 1])  # noqa: E731
    return bench_with((SPI, EmulatedAdxl355(motion)))


def test_a_live_event_does_not_wait_for_its_window():
    bench, heard = struck_bench(), []
    on_event = lambda event: heard.append((bench.clock.now_s, event))  # noqa: E731
    with Acquisition(site_with(ADXL355, window="60s"), hardware=bench, on_event=on_event) as acquisition:
        (window,) = islice(acquisition.windows(), 1)
    ((heard_s, event),) = heard
    assert heard_s < 38
    assert event.time_s - START_S == pytest.approx(20, abs=0.05)
    assert event.peaks == pytest.approx({"s_x": 0, "s_y": 1.0, "s_z": 2.0}, abs=0.04)
    assert event.record.start_s == pytest.approx(event.time_s - 10)
    assert window.faults == {}


def test_events_can_be_switched_off_and_a_failing_report_stops_nothing():
    heard = []
    windows_of(site_with(ADXL355, events={"enabled": False}), struck_bench(), 2, on_event=heard.append)
    assert heard == []
    assert len(windows_of(site_with(ADXL355), struck_bench(), 2, on_event=lambda event: 1 / 0)) == 2


def test_peaks_are_told_at_once_and_as_they_grow_under_one_time():
    def motion(time_s):
        quake = np.interp(time_s, [20, 20.1, 50, 80], [0, 0.7, 3, 0]) * np.sin(2 * np.pi * 2 * time_s)
        return UPRIGHT + np.outer(quake + impact(time_s, 160, 1.0), [0, 0, 1])

    bench, heard = bench_with((SPI, EmulatedAdxl355(motion))), []
    hear = lambda event: heard.append((bench.clock.now_s, event))  # noqa: E731
    bench.clock.at(40, lambda: setattr(bench.clock, "offset_s", START_S + 3600))
    windows_of(site_with(ADXL355, window="180s"), bench, 1, on_event=hear, on_peaks=hear)
    *early, (_, whole), (told_s, second), (_, second_whole) = heard
    assert early[0][0] - 20 < 3 and told_s - 160 < 3
    assert {event.time_s for _, event in early} == {whole.time_s}
    assert whole.time_s - START_S == pytest.approx(20.1, abs=0.05)
    assert all(event.ongoing for _, event in early) and not whole.ongoing
    assert len(early) < 10 and early[-1][0] < 53 and early[-1][1].peak > 3 / 1.2
    assert whole.peak == pytest.approx(3, abs=0.03)
    assert second.time_s == second_whole.time_s == pytest.approx(START_S + 3600 + 160, abs=0.1)
    assert second.peak == pytest.approx(1, abs=0.03)


def test_peaks_are_told_at_once_however_many_events_came_before():
    motion = lambda time_s: UPRIGHT + np.outer(impact(time_s, 20, 2) + impact(time_s, 80, 1), [0, 0, 1])  # noqa: E731
    site, heard = site_with(ADXL355, window="100s", events={"per_day": 1}), []
    windows_of(site, bench_with((SPI, EmulatedAdxl355(motion))), 1, on_peaks=heard.append)
    assert [round(event.peak, 1) for event in heard] == [2.0, 1.0]


def test_a_bit_flipped_on_the_cable_is_a_short_gap_and_no_impact():
    chip, heard = EmulatedAdxl355(), []
    bench = bench_with((SPI, chip))
    bench.clock.at(20, lambda: setattr(chip, "garbled", 1))
    (window,) = windows_of(site_with(ADXL355), bench, 1, on_event=heard.append, on_peaks=heard.append)
    assert heard == [] and window.faults == {}
    assert window.missing == {"s_x": pytest.approx(0.01, abs=0.003)}


@pytest.mark.parametrize("at_s", [20, 20.002, 20.004, 20.006])
def test_the_sharpest_knock_that_passes_the_filter_is_still_an_impact(at_s):
    # A low-pass filter that is 2 dB down at a quarter of 125 Hz answers a knock with about this bell.
    motion = lambda time_s: UPRIGHT + 3 * np.exp(-0.5 * ((time_s[:, None] - at_s) / 0.0035) ** 2)  # noqa: E731
    bench, heard = bench_with((SPI, EmulatedAdxl355(motion))), []
    (window,) = windows_of(site_with(ADXL355), bench, 1, on_event=heard.append)
    assert len(heard) == 1 and window.missing == {}


@pytest.mark.parametrize("traffic", [0.0, 0.2])
def test_no_flipped_bit_of_an_adxl345_is_an_impact_and_a_real_one_follows(traffic):
    def motion(time_s):
        shaking = traffic * np.sin(2 * np.pi * 3 * time_s) + impact(time_s, 65, 1.5)
        return UPRIGHT + np.outer(shaking, [0, 0, 1])

    chip, heard = EmulatedAdxl345(motion), []
    bench = bench_with((SPI, chip))
    for bit in range(48):
        bench.clock.at(10 + bit, lambda bit=bit: setattr(chip, "flipped", 1 << bit))
    site = site_with({"driver": "adxl345", "bus": SPI}, window="85s")
    (window,) = windows_of(site, bench, 1, on_event=heard.append)
    assert [event.time_s - START_S for event in heard] == [pytest.approx(65, abs=EventSettings().short)]
    assert window.faults == {}


def test_a_knock_that_rings_far_above_an_adxl345s_rate_is_still_an_impact():
    def motion(time_s):
        since_s = np.maximum(time_s - 20, 0)
        return UPRIGHT + np.outer(
            5 * np.exp(-since_s / 0.03) * np.sin(2 * np.pi * 370 * since_s + 1) * (time_s > 20), [0, 0, 1]
        )

    bench, heard = bench_with((SPI, EmulatedAdxl345(motion))), []
    (window,) = windows_of(site_with({"driver": "adxl345", "bus": SPI}), bench, 1, on_event=heard.append)
    assert len(heard) == 1 and window.missing == {}
