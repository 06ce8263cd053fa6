"""Writes this folder's files. Run it with Spanpulse 0.1.0; the tests read them with today's."""

import gzip
import json
from pathlib import Path

from spanpulse.settings.alarms import AlarmSettings, FixedLimit
from spanpulse.simulator.bridge import CHILLON_MODES, START_S, Bridge, Damage
from spanpulse.simulator.weather import Climate
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period
from spanpulse.verdict.judge import Judge
from spanpulse_models.training import train

FOLDER = Path(__file__).parent
ALARMS = AlarmSettings(limits=[FixedLimit(channel="tilt1", change_per_day=0.01)])
UPGRADE_S = START_S + 100 * DAY_S
CASES = {"open": 95, "long_open": 65, "accepted": 95, "thermometer": None}
"""By memory, the day on which f2 falls by 3 %."""


def history(case=None):
    """The thermometer is in °F, and the baseline is the first 60 days."""
    first = CASES.get(case)
    damage = (Damage(START_S + first * DAY_S, {1: 0.03}),) if first else ()
    table = Bridge(3, CHILLON_MODES[:3], Climate(mean=20, yearly=6), damage, tiltmeters=1).history(days=130)
    celsius = table.numbers["temperature"] + 10 * (case == "thermometer") * (
        table.time_s >= UPGRADE_S - 3 * DAY_S
    )
    numbers = {**table.numbers, "temperature": 32 + 1.8 * celsius}
    return Table(table.time_s, numbers, units={**table.units, "temperature": "°F"})


if __name__ == "__main__":
    bundle = train(history(), Period(end_s=START_S + 60 * DAY_S)).bundle
    bundle.save(FOLDER / "bridge.bundle")
    memories = {}
    for case in CASES:
        judge = Judge(bundle, ALARMS)
        (incident,) = judge.judge(history(case).during(Period(end_s=UPGRADE_S - 1))).incidents
        if case == "accepted":
            judge.close(incident.id, UPGRADE_S - 1)
        memories[case] = judge.memory()
    (FOLDER / "memories.json.gz").write_bytes(gzip.compress(json.dumps(memories).encode(), mtime=0))
