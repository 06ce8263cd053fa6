"""Every model's error on rows after its baseline, as a multiple of ``auto``'s in the same view.

python benchmarks/model_accuracy.py [--cache FOLDER] [--simulated] [RECORD ...]

The level error is that of the residuals themselves. The step error is that of the mean of four rows less the
mean of the 24 before them, which is what hides a step from the verdict: a slow drift hardly adds to it.
"""

import argparse
import os
import pickle
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from spanpulse.errors import InputError
from spanpulse.simulator import Bridge, random_bridge
from spanpulse.terminal import print_table
from spanpulse.times import DAY_S, Period
from spanpulse_models.coherence import networks
from spanpulse_models.fitting import selection
from spanpulse_models.fitting.folds import Folds
from spanpulse_models.training import train
from spanpulse_models.training.catalogue import AUTO, MODELS

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("SPANPULSE_DATA", ROOT.parent / "shared" / "data"))
sys.path.append(str(ROOT / "tests"))

from support import field, histories  # noqa: E402
from support.training import rms  # noqa: E402

ROWS_AFTER, ROWS_BEFORE = 4, 24
UNTRAINED = "leave-one-out untrained"  # its regression alone, to show what the network adds
RIVALS = [*(model for model in MODELS if model != AUTO), UNTRAINED]
MEASURES = ("Step error", "Level error", "Step error if auto could choose it", "The same, in the better view")


def of_field(record, *days):
    return lambda: (record.table(DATA), days, {"drivers": record.drivers})


def simulated(bridge):
    return lambda: (bridge.history(days=730), [365], {})


# Each gives a table, the lengths of its baselines in days, and options for training.
REAL = {
    **{record.name: of_field(record, 7, 30) for record in field.HOURLY},
    "rock-zion": of_field(field.Quiet("rock-zion"), 7, 30),
    "crackmeters": of_field(field.Quiet("crackmeters", "..2025-03-12"), 7, 30),
    "house-2010": of_field(field.Quiet("house-2010", "2012-06-01.."), 730),
    "house-2023": of_field(field.Quiet("house-2023"), 365),
    **{record.name: of_field(record, 365, 1095) for record in field.DAMS},
    "tie-rod": lambda: (histories.tie_rod(DATA).rows(slice(8002)), [7, 30], {}),
}
SIMULATED = {
    "frost-and-lag": simulated(Bridge(seed=101)),
    "random-bridge": simulated(random_bridge(102)),
}


@dataclass(frozen=True)
class Residuals:
    """Rows × targets, of one view. ``kept`` is the share of a step that stays in each target's residual."""

    held_out_s: np.ndarray
    held_out: np.ndarray
    later: np.ndarray
    kept: np.ndarray


def residuals(table, days, model, options):
    """By view. There is none if the model does not apply, as with no driver or a single target."""
    baseline = Period(end_s=table.time_s[0] + days * DAY_S - 1)
    try:
        with patch.object(networks, "descend") if model == UNTRAINED else nullcontext():
            training = train(table, baseline, model=model.split()[0], **options)
    except InputError:
        return {}
    bundle, later = training.bundle, table.time_s > baseline.end_s
    targets, rows = bundle.manifest.targets, training.baseline
    return {
        view: Residuals(
            rows.time_s,
            rows.matrix(targets) - training.held_out.views[view].expected,
            (table.matrix(targets) - prediction.expected)[later],
            kept_shares(bundle, table, later) if model == "autoencoder" else np.ones(len(targets)),
        )
        for view, prediction in bundle.predict(table).views.items()
    }


def kept_shares(bundle, table, later):
    """A model that sees its own target follows a part of any step, so its errors are divided by the rest."""
    before, shares = bundle.predict(table).main.expected, []
    for index, name in enumerate(bundle.manifest.targets):
        step = np.nanstd(table.column(name)[~later])
        after = bundle.predict(table.with_numbers({name: table.column(name) + step * later})).main.expected
        shares.append(1 - np.median((after - before)[later, index]) / step)
    return np.maximum(shares, 0.01)


def cached(folder, name, compute):
    if folder is None:
        return compute()
    if not (path := folder / f"{name}.pickle").exists():
        path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())


def trimmed_rms(values):
    """Each target's root mean square, with the largest 2 % left out as outliers."""
    size = np.abs(values)
    return np.sqrt(np.nanmean(np.where(size <= np.nanquantile(size, 0.98, axis=0), size**2, np.nan), axis=0))


def level_error(found):
    return trimmed_rms(found.later) / found.kept


def step_error(found):
    rows = pd.DataFrame(found.later)
    before = rows.rolling(ROWS_BEFORE, min_periods=ROWS_AFTER).mean().shift(ROWS_AFTER)
    return trimmed_rms((rows.rolling(ROWS_AFTER, min_periods=2).mean() - before).to_numpy()) / found.kept


def would_be_chosen(rival, own):
    """For each target, whether the held-out blocks prefer the rival, by the rule that ``auto`` uses."""
    loss = selection.losses(np.array([own.held_out, rival.held_out / rival.kept]))
    return selection.choose(loss, Folds.of(own.held_out_s).block) == 1


def log_ratios(rival, auto, view):
    """One row for each target. ``auto`` has the residuals of both its views."""
    own = auto[view]
    level, step = (np.log(error(rival) / error(own)) for error in (level_error, step_error))
    other = np.min([step_error(one) for name, one in auto.items() if name != view] or [np.inf], axis=0)
    better = np.log(np.minimum(step_error(rival), other) / np.minimum(step_error(own), other))
    chosen = would_be_chosen(rival, own)
    measures = dict(zip(MEASURES, (step, level, step * chosen, better * chosen), strict=True))
    return pd.DataFrame({**measures, "chosen": chosen, "kept": rival.kept})


def compare(records, cache):
    for record, load in records.items():
        table, lengths, options = load()
        for days in lengths:
            fits = {
                model: cached(
                    cache, f"{record}-{days}-{model}", partial(residuals, table, days, model, options)
                )
                for model in (AUTO, *RIVALS)
            }
            for model in RIVALS:
                for view, rival in fits[model].items():
                    yield log_ratios(rival, fits[AUTO], view).assign(record=record, model=model)


def frost_by_kernel():
    """Errors in % of the frequency: of the measured values, and of the true ones in and out of frost."""
    bridge = Bridge(seed=101)
    table = bridge.history(days=730)
    baseline, truth = Period(end_s=table.time_s[0] + 365 * DAY_S), bridge.frequencies(table.time_s)
    later, frosty = table.time_s > baseline.end_s, bridge.climate.frost(101, table.time_s) > 0.01
    kernels = ("linear-plus-periodic", "se-plus-periodic", "linear-periodic-frost")
    for options in [*({"model": "gp", "kernel": kernel} for kernel in kernels), {"model": AUTO}]:
        expected = train(table, baseline, **options).bundle.predict(table).main.expected
        measured, true = ((one - expected) / truth for one in (table.matrix(bridge.mode_names), truth))
        parts = measured[later], true[later & frosty], true[later & ~frosty]
        yield " ".join(options.values()), *(f"{100 * rms(part).mean():.2f}" for part in parts)


def report(ratios):
    """Geometric means. The standard error is that between records, whose targets are not independent."""
    for measure in MEASURES:
        means = ratios.pivot_table(measure, "record", "model", sort=False).reindex(columns=RIVALS)
        rows = [
            [name, *(f"{one:.2f}".replace("nan", "") for one in np.exp(row))]
            for name, row in means.iterrows()
        ]
        overall = zip(np.exp(means.mean()), means.sem(), strict=True)
        rows.append(["all", *(f"{mean:.2f} ± {mean * error:.2f}" for mean, error in overall)])
        print_table(["Record", *RIVALS], rows, f"{measure} ÷ auto's")
    by_model = ratios.groupby("model", sort=False)
    rows = [[model, f"{one['chosen'].mean():.0%}", f"{one['kept'].median():.0%}"] for model, one in by_model]
    print_table(["Model", "Targets for which it would be chosen", "Median share of a step kept"], rows, "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("records", nargs="*", metavar="RECORD", help=", ".join([*REAL, *SIMULATED]))
    parser.add_argument(
        "--simulated", action="store_true", help="the simulated bridges, not the real records"
    )
    parser.add_argument("--cache", type=Path, help="a folder for the fits; empty it when a model changes")
    arguments = parser.parse_args()
    names = arguments.records or (SIMULATED if arguments.simulated else REAL)
    report(pd.concat(compare({name: (REAL | SIMULATED)[name] for name in names}, arguments.cache)))
    if arguments.simulated:
        print_table(["Model", "Residual", "In frost", "Out of frost"], frost_by_kernel(), "Error, %")
