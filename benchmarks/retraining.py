"""Fatigue and health under monthly retraining, through the real judge, journal, service and signed updates.

python benchmarks/retraining.py [RUNS [CASE...]]     about a minute for each run of all the cases
"""

import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from spanpulse.simulator import START_S, Damage, random_bridge
from spanpulse.times import DAY_S, YEAR_S
from support.service import Loop, history_of, quick_site

RESTLESS = {"wander": 0.001, "wander_memory_s": 30 * DAY_S, "hidden_cycle": 0.001, "ageing_per_year": 0.001}
CASES = {  # fatigue per year, days, and the bridge's temper
    "healthy": (0, 540, {}),
    "restless": (0, 540, RESTLESS),
    "fast": (0.025, 720, {}),
    "slow": (0.005, 1440, {}),
}


def one_run(seed, per_year, days, temper):
    """From the first window, on 1 January, with four modes and default settings."""
    bridge = random_bridge(seed, **temper)
    fatigue = Damage(START_S, dict.fromkeys(range(len(bridge.modes[:4])), 10 * per_year), ramp_s=10 * YEAR_S)
    history = history_of(replace(bridge, modes=bridge.modes[:4], damage=(fatigue,)), START_S, days)
    with tempfile.TemporaryDirectory() as folder:
        loop = Loop(quick_site(Path(folder), training={}), history).run(days, until_change=True)
        manifest = loop.bundle.manifest
    raised = [round((change.raised_s - START_S) / DAY_S) for change in loop.changes]
    refusals = Counter(
        one.reason.partition("because ")[2][:16] for one in loop.outcomes if "turned down" in one.reason
    )
    learned_days = (manifest.baseline.end_s - START_S) / DAY_S
    normal = loop.states.count("normal") / len(loop.states)
    return f"{raised or 'none'} | {manifest.version} | {learned_days:.0f} | {normal:.0%} | {dict(refusals)}"


def main(runs=4, *cases):
    print("Case | Seed | Day of incident | Bundles | Last day learned | Rows normal | Turned down")
    for case in cases or CASES:
        for seed in range(int(runs)):
            print(f"{case} | {seed} | {one_run(seed, *CASES[case])}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
