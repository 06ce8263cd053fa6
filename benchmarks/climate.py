"""``spanpulse climate``: check values of public files, a structure of known sensitivity, and cost."""

import os
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from spanpulse_cloud.scenarios import read_observed, read_scenarios
from spanpulse_models.climate import project_climate
from support.warming import HZ_PER_C, bundle_of, history, warming_run

DATA = Path(os.environ.get("SPANPULSE_DATA", Path(__file__).parents[2] / "shared" / "data")) / "climate"


def report(name, bundle, runs, observed=None):
    start = time.process_time()
    scenario = project_climate(bundle, runs, observed).scenarios[-1]
    warming, seconds = scenario.warming_c_per_decade.mean, time.process_time() - start
    errors = [t.change_per_decade.mean / (warming * HZ_PER_C[t.target]) - 1 for t in scenario.targets]
    print(f"{name}: {warming:.3f} °C a decade, error {np.abs(errors).max():.2%}, {seconds:.1f} s")


def main():
    vancouver = read_scenarios(DATA / "CanESM2_1950-2100.nc", location="Vancouver")
    print(f"Vancouver: {vancouver[0].mean_c(1981, 2010):.2f} and {vancouver[0].mean_c(2070, 2099):.2f} °C")
    seattle = read_scenarios(DATA / "seattle_avg_tas.csv")
    for name in sorted({run.scenario for run in seattle}):
        late = [run.temperature_c[run.years >= 2070] for run in seattle if run.scenario == name]
        print(f"Seattle, {name}: {np.concatenate(late).mean():.2f} °C")

    bundle = bundle_of(history(), "auto")
    observed = read_observed(DATA / "ahccd_1950-2013.nc", [], location="Vancouver")
    for name, per_year in (("daily", 365), ("monthly", 12), ("yearly", 1)):
        report(f"A {name} ramp", bundle, [warming_run(0.5, per_year)])
    report("CanESM2", bundle, vancouver)
    report("CanESM2, corrected", bundle, vancouver, observed)
    report("Seattle", bundle, seattle, observed)
    report("CMIP5", bundle, read_scenarios(DATA / "cmip5_tas_pnw_mon.nc"))
    for count in (7, 68):
        runs = [warming_run(0.5, seed=seed, model=str(seed)) for seed in range(count)]
        report(f"{count} daily runs, corrected", bundle, runs, observed)


if __name__ == "__main__":
    main()
