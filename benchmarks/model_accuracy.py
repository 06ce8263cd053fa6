"""Every model's error on rows after its baseline, beside ``auto``'s in the same view.

python benchmarks/model_accuracy.py [CASE ...]
"""

import os
import sys
from pathlib import Path

import numpy as np

from spanpulse.simulator import START_S, Bridge, random_bridge
from spanpulse.terminal import print_table
from spanpulse.times import DAY_S, Period
from spanpulse_models.training import train
from spanpulse_models.training.catalogue import MODELS

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("SPANPULSE_DATA", ROOT.parent / "shared" / "data"))
sys.path.append(str(ROOT / "tests"))

from support import histories  # noqa: E402

YEAR = Period(end_s=START_S + 365 * DAY_S)


def tie_rod():
    """The healthy rows end at 8,002."""
    table = histories.tie_rod(DATA).rows(slice(8002))
    return table, Period(end_s=table.time_s[4999]), {}, None


def dam():
    channels = {"targets": histories.DAM_TARGETS, "drivers": histories.DAM_DRIVERS}
    return histories.dam(DATA), Period.parse("..2007-12-31"), channels, None


def simulated(bridge):
    table = bridge.history(days=730)
    return table, YEAR, {}, np.hstack([bridge.frequencies(table.time_s), bridge.tilts(table.time_s)])


CASES = {
    "tie-rod": tie_rod,
    "dam": dam,
    "frost-and-lag": lambda: simulated(Bridge(seed=101)),
    "random-bridge": lambda: simulated(random_bridge(102)),
    "tiltmeters": lambda: simulated(Bridge(seed=103, modes=(), tiltmeters=15)),
}


def error(residuals):
    """Each target's root mean square, with the largest 2 % left out as outliers."""
    size = np.abs(residuals)
    return np.sqrt(np.nanmean(np.where(size <= np.nanquantile(size, 0.98, axis=0), size**2, np.nan), axis=0))


def compare(table, baseline, channels, truth):
    later, errors = table.time_s > baseline.end_s, {}
    for model in MODELS:
        bundle = train(table, baseline, model=model, **channels).bundle
        measured = table.matrix(bundle.manifest.targets)
        for view, prediction in bundle.predict(table).views.items():
            errors[view, model] = error((measured - prediction.expected)[later])
    if truth is not None:
        errors["environment", "noise floor"] = error((measured - truth)[later])
    best = np.minimum(errors["environment", "auto"], errors["coherence", "auto"])
    for (view, model), found in sorted(errors.items(), key=lambda item: item[0][0], reverse=True):
        if model != "auto":
            yield view, model, summary(errors[view, "auto"] / found), summary(best / found)


def summary(ratios):
    return f"{np.exp(np.log(ratios).mean()):.3f} (worst target {ratios.max():.3f})"


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        headers = ["View", "Model", "auto's same view ÷ model", "auto's better view ÷ model"]
        print_table(headers, compare(*CASES[case]()), case)
