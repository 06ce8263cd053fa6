"""The structures of the system test. What would be slow in the guest is done in the chroot."""

import shutil
import time

import numpy as np

from spanpulse.times import HOUR_S, iso
from system.images import in_chroot

PIER = """
[structure]
name = "Pier"
id = "pier"

[analysis]
window = "5s"

[server]
url = "https://shm.test:8443"
heartbeat_every = "20s"

[updates]
every = "20s"

[notifications]
urls = ["json://127.0.0.1:9000"]

[alarms]
limits = [{ channel = "tilt_roll", high = 0.01 }]
"""
TILTMETER = """
[[sensors]]
name = "{}"
driver = "witmotion"
register_map = "high-precision"
port = "/dev/{}"
every = "1s"
timeout = "5s"
"""


def add_structures(root, folder, programs, ports):
    """A pier with a gateway of its own and a trained bundle, and a simulated bridge on the server's box."""
    sites = root / folder.lstrip("/")
    shutil.rmtree(sites, ignore_errors=True)
    (sites / "pier").mkdir(parents=True)
    sensors = "".join(TILTMETER.format(name, port) for name, port in ports.items())
    (sites / "pier/site.toml").write_text(PIER + sensors)
    _write_past_tilts(root / "srv/pier.csv")
    in_chroot(
        root,
        f"""PATH={programs}:$PATH; cd {folder}
        spanpulse train /srv/pier.csv --baseline .. -o /srv/pier.bundle
        spanpulse init bridge --simulated
        spanpulse-edge run bridge --windows 150""",
    )
    return root


def _write_past_tilts(path):
    random = np.random.default_rng(0)
    time_s = (time.time() // HOUR_S + np.arange(-24 * 30, 0)) * HOUR_S
    temperature = 20 + 4 * np.sin(2 * np.pi * time_s / (24 * HOUR_S)) + random.normal(0, 1, len(time_s))
    roll, pitch = 1e-5 * (temperature - 20) + random.normal(0, 5e-5, (2, len(time_s)))
    rows = (f"{iso(t)},{a},{b},{c}\n" for t, a, b, c in zip(time_s, roll, pitch, temperature, strict=True))
    path.write_text("time,tilt_roll,tilt_pitch,tilt_temperature\n" + "".join(rows))
