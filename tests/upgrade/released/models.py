"""Runs under version 0.1.0: a bundle of every kind, and judges' memories in the midst of incidents."""

# isort: skip_file
import json
from pathlib import Path

import numpy as np

from spanpulse.settings.alarms import AlarmSettings, FixedLimit
from spanpulse.simulator import Bridge, Climate, Damage
from spanpulse.simulator.bridge import CHILLON_MODES, START_S
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S, Period
from spanpulse.verdict.judge import Judge
from spanpulse_models.catalogue import MODELS
from spanpulse_models.export import to_onnx
from spanpulse_models.training import train

UPGRADE_S = START_S + 100 * DAY_S
DAMAGE_DAYS = {"healthy": None, "open": 95, "long_open": 65, "accepted": 95, "thermometer": None}
"""By case, the day on which f2 falls by 3 %."""


def history(case, step_s=HOUR_S):
    """The thermometer is in °F, and in one case jumps by 10 °C three days before the upgrade."""
    day = DAMAGE_DAYS[case]
    damage = (Damage(START_S + day * DAY_S, {1: 0.03}),) if day else ()
    bridge = Bridge(3, CHILLON_MODES[:3], Climate(mean=20, yearly=6), damage, tiltmeters=1)
    table = bridge.history(days=130, step_s=step_s)
    jumped = (case == "thermometer") * (table.time_s >= UPGRADE_S - 3 * DAY_S)
    numbers = {**table.numbers, "temperature": 32 + 1.8 * (table.numbers["temperature"] + 10 * jumped)}
    return Table(table.time_s, numbers, units={**table.units, "temperature": "°F"})


def document(table):
    numbers = {name: column.tolist() for name, column in table.numbers.items()}
    return {"time_s": table.time_s.tolist(), "numbers": numbers, "units": dict(table.units)}


def predictions(model, table):
    bundle = train(table, Period(end_s=START_S + 60 * DAY_S), model=model, structure="a", version=7).bundle
    bundle = bundle.with_proxies({"proxy_1": (("f1", "temperature"), to_onnx(proxy, 2))})
    bundle.save(f"{model}.bundle")
    views = bundle.predict(table).views
    return {name: [view.expected.tolist(), view.spread.tolist()] for name, view in views.items()}


def proxy(columns):
    return columns @ np.array([[1.0], [0.01]])


def memory(case, bundle):
    judge = Judge(bundle, AlarmSettings(limits=[FixedLimit(channel="tilt1", change_per_day=0.01)]))
    (incident,) = judge.judge(history(case).during(Period(end_s=UPGRADE_S - 1))).incidents
    if case == "accepted":
        judge.close(incident.id, UPGRADE_S - 1)
    return judge.memory()


bridge = train(history("healthy"), Period(end_s=START_S + 60 * DAY_S)).bundle
bridge.save("bridge.bundle")
sparse = history("healthy", step_s=7 * HOUR_S)
found = {
    "histories": {"sparse": document(sparse)} | {case: document(history(case)) for case in DAMAGE_DAYS},
    "predictions": {model: predictions(model, sparse) for model in MODELS},
    "memories": {case: memory(case, bridge) for case in DAMAGE_DAYS if case != "healthy"},
}
Path("found.json").write_text(json.dumps(found))
