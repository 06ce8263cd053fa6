"""Campaigns and comparisons, against simulated truth and on real records that did not change."""

import argparse
import os
import sys
import tempfile
import time
from itertools import combinations
from pathlib import Path

import numpy as np

import spanpulse
from spanpulse.modal import mac
from spanpulse.modesets import ModeSet
from spanpulse.shaking import vibration_levels

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.campaigns import (
    FREQUENCIES_HZ,
    POOR_REFERENCES,
    REFERENCES,
    Footbridge,
    true_shapes,
    visit,
    write_weimar,
)

DATA = Path(os.environ.get("SPANPULSE_DATA", Path(__file__).parents[2] / "shared" / "data"))
RECORDS = {
    "Palisaden_dataset.npy": 100,
    "acc_data_hardanger.txt": None,
    "good_tdms_1.tdms": None,
    "measurement_1.npy": 256,
    **{f"weimar/measurement_{number}.npy": 256 for number in (2, 3, 4)},
}


def campaigns(seeds):
    for name, references in (("Good", REFERENCES), ("Poor", POOR_REFERENCES)):
        print(f"{name} references.", end=" ")
        _campaigns(seeds, references)


def _campaigns(seeds, references):
    macs, warnings = [], 0
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            campaign = spanpulse.identify(Footbridge(seed, references).write(Path(folder)))
        truth = true_shapes([(dof.node, dof.direction) for dof in campaign.dofs])
        assert len(campaign.modes) == len(truth), seed
        macs.append([mac(mode.shape, shape) for mode, shape in zip(campaign.modes, truth, strict=True)])
        warnings += len(campaign.warnings)
    print(f"{len(macs)} campaigns, {warnings} warnings. MAC by mode:")
    print("  median", np.median(macs, axis=0).round(4), "\n  least ", np.min(macs, axis=0).round(4))
    print("  share of 0.99 or more", np.mean(np.array(macs) >= 0.99, axis=0).round(2))


def coverage(seeds):
    """Each mode changes by up to 5 % either way; a third visit is unchanged."""
    frequency, damping, wrong, false = [], [], 0, 0
    for seed in seeds:
        changes = np.random.default_rng(seed).uniform(-0.05, 0.05, len(FREQUENCIES_HZ))
        before = _modes(visit(3 * seed))
        false += spanpulse.compare(before, _modes(visit(3 * seed + 1))).has_changed
        for pair in spanpulse.compare(before, _modes(visit(3 * seed + 2, changes))).pairs:
            truth = changes[np.argmin(np.abs(FREQUENCIES_HZ - pair.before.frequency_hz))]
            frequency.append(abs(pair.change - truth) < 1.96 * pair.change_std)
            damping.append(abs(pair.damping_change) < 1.96 * pair.damping_change_std)
            wrong += abs(pair.change - truth) > 5 * pair.change_std
    print(f"{len(frequency)} of {len(seeds) * len(FREQUENCIES_HZ)} modes paired, {wrong} wrongly.")
    print(f"95 % intervals cover {np.mean(frequency):.1%} (frequency) and {np.mean(damping):.1%} (damping).")
    print(f"{false} of {len(seeds)} unchanged structures were called changed.")


def real(seeds):
    for name, rate_hz in RECORDS.items():
        record = spanpulse.read_record(DATA / "vibration" / name, rate_hz=rate_hz)
        half_s = record.duration_s / 2
        print(name, spanpulse.compare(record.part(0, half_s), record.part(half_s, half_s)).headline)
    minutes = [
        _modes(spanpulse.read_record(file)) for file in sorted((DATA / "vibration/telegraph-road").iterdir())
    ]
    comparisons = [spanpulse.compare(*two) for two in combinations(minutes, 2)]
    beyond = sum(comparison.is_beyond_conditions for comparison in comparisons)
    print(
        f"telegraph-road, {len(comparisons)} pairs of minutes: "
        f"{sum(bool(c.changed_pairs) for c in comparisons)} "
        f"with a changed frequency, {sum(bool(c.places) for c in comparisons)} with a changed shape, "
        f"{beyond} beyond the weather, {sum(not c.is_conclusive for c in comparisons)} inconclusive."
    )


def speed(seeds):
    with tempfile.TemporaryDirectory() as folder:
        path = write_weimar(DATA, Path(folder))
        records = [setup.run.record for setup in spanpulse.identify(path).setups]
        whole = _seconds(lambda: spanpulse.identify(path))
    alone = _seconds(lambda: [spanpulse.identify(record) for record in records])
    print(f"Weimar: {whole:.2f} s, or {whole / alone:.2f} times the identification of its set-ups.")
    for duration_s in (600, 6000):
        record = visit(0, duration_s=duration_s)
        ratio = _seconds(lambda r=record: vibration_levels(r)) / _seconds(
            lambda r=record: spanpulse.identify(r)
        )
        print(f"The levels of {duration_s} s take {ratio:.2f} times as long as its modes.")


def _modes(record):
    return ModeSet.of("visit", record, spanpulse.identify(record))


def _seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


if __name__ == "__main__":
    cases = {case.__name__: case for case in (campaigns, coverage, real, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    for name in arguments.cases:
        cases[name](range(arguments.first_seed, arguments.first_seed + arguments.seeds))
