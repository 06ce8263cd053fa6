"""The agent on four emulated ADXL355, a TMP117 and a fast clock: ``chip_agent.py SITE WINDOWS [RECORD]``.

They feel the simulator or, if one is given, a record of 12 channels at 100 Hz in an NPY file.
The chips take the place of the site's sensors. The thermometer's channel has the simulator's name.
One accelerometer is unplugged during the sixth window, since a window with a fault takes more memory.
"""

import sys
from pathlib import Path

import spanpulse_edge.cli  # noqa: F401 - the command holds it in memory too
from spanpulse_edge.footprint import keep_footprint_small

if __name__ == "__main__":
    keep_footprint_small()
    sys.path.insert(0, str(Path(__file__).parents[1]))
    import numpy as np

    from spanpulse.record import Record
    from spanpulse.settings.sensors import SensorSettings
    from spanpulse.settings.site import load_site
    from spanpulse.simulator import Bridge
    from spanpulse_edge.agent.agent import Agent
    from spanpulse_edge.emulators.physics import steady
    from spanpulse_edge.emulators.thermometers import EmulatedTmp117
    from support.sensors import I2C, instrumented

    errors, left = [-0.04, 0.0, 0.01, 0.04], list(range(int(sys.argv[2])))
    record = Record(np.load(sys.argv[3]), 100) if sys.argv[3:] else Bridge(channels=12).record(duration_s=30)
    bench, chips = instrumented(record, ["adxl355"] * 4, errors, noise=1)
    del record
    bench.attach(I2C, EmulatedTmp117(steady(0.0)), 0x48)
    chips.append({"name": "sim", "driver": "tmp117", "bus": I2C})
    loose = bench.spi(chips[0]["bus"], 0, 0).chip
    bench.clock.at(3100, lambda: setattr(loose, "plugged", False))
    bench.clock.at(3500, lambda: setattr(loose, "plugged", True))
    site = load_site(sys.argv[1])
    site = site.model_copy(update={"sensors": tuple(SensorSettings(**chip) for chip in chips)})
    agent = Agent(site, hardware=bench)
    agent.run(on_window=lambda _: left.pop() or agent.stop())
