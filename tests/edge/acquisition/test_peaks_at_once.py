import numpy as np
import pytest

from spanpulse.history import journal_history
from spanpulse.readers import read_record
from spanpulse_edge.agent.agent import Agent
from spanpulse_edge.emulators.accelerometers import EmulatedAdxl355
from spanpulse_edge.emulators.physics import UPRIGHT
from support.gateway import server_section, write_site
from support.sensors import SPI, bench_with


def earthquake(time_s):
    envelope = np.interp(time_s, [20, 20.1, 35, 50], [0, 0.7, 3, 0])
    return UPRIGHT + np.outer(envelope * np.sin(4 * np.pi * time_s), [0, 0, 1])


def test_an_event_is_in_the_journal_at_once_and_ends_as_one_whole_report(tmp_path, influx):
    bench, early = bench_with((SPI, EmulatedAdxl355(earthquake))), []
    sensors = [{"name": "deck", "driver": "adxl355", "bus": SPI}]
    site = write_site(tmp_path, sensors=sensors, analysis={"window": "70s"}, server=server_section(influx))
    bench.clock.at(23, lambda: early.extend(journal_history(site).events()))

    Agent(site, hardware=bench).run(windows=1)

    (first,), (last,) = early, journal_history(site).events()
    assert first.time_s == last.time_s and 0.5 < first.peak < 1.2 and not first.file
    (row,) = influx.query("SELECT peak, file FROM event", site.database)
    assert row["peak"] == last.peak == pytest.approx(3, abs=0.05)
    (file,) = site.data_folder.glob(f"raw/*/{row['file']}")
    assert read_record(file).duration_s > 45
