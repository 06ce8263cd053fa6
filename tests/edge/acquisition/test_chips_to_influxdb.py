import re

import pytest

from spanpulse import identify
from spanpulse.simulator import START_S, Bridge
from spanpulse_edge.agent.agent import Agent
from support.gateway import server_section, write_site
from support.sensors import instrumented

BAND_HZ = (0.5, 24.0)


@pytest.mark.parametrize(
    ("drivers", "errors", "rms"),
    [
        (["adxl355"] * 4, [-0.04, -0.013, 0.017, 0.04], 0.02),
        (["adxl345", "adxl355"], [0.04, 0.04], 0.3),
    ],
)
def test_frequencies_in_influxdb_are_those_of_perfectly_timed_samples(tmp_path, influx, drivers, errors, rms):
    record = Bridge(seed=5, channels=3 * len(drivers), rms=rms).record(duration_s=620, steady=True)
    bench, sensors = instrumented(record, drivers, errors)
    site = write_site(tmp_path, sensors=sensors, analysis={"band_hz": BAND_HZ}, server=server_section(influx))

    Agent(site, hardware=bench).run(windows=1)

    (row,) = influx.query("SELECT * FROM observation", site.database)
    stored = sorted(value for name, value in row.items() if re.fullmatch(r"f\d+", name))
    perfect = identify(record.part(row["time"] / 1000 - START_S, 600), BAND_HZ).modes
    assert len(perfect) >= 8
    assert stored == pytest.approx([mode.frequency_hz for mode in perfect], rel=0.001)
