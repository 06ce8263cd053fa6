"""``spanpulse calibrate``: textbook beams, how often intervals hold the true springs, and cost."""

import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from spanpulse_models.calibration import calibrate, natural_frequencies
from support.frames import SPRUNG, TEXTBOOK, beam, exact_hz, hertz, noisy_history, storeys

TRIALS = 60


def textbook():
    for name, (supports, roots) in TEXTBOOK.items():
        errors = natural_frequencies(beam(supports), 5) / hertz(roots) - 1
        print(f"{name}: five modes within {np.abs(errors).max():.4%}")


def recovery(model_error, modulus_error):
    """The truth is the continuous beam, with errors in modes and modulus as large as the model states."""
    errors = {"model_error_percent": model_error, "modulus_error_percent": modulus_error}
    model, inside, widths = beam(SPRUNG, ["bearing", "abutment"], **errors), [], []
    for seed in range(TRIALS):
        random = np.random.default_rng([seed, 1])
        true = 10 ** random.uniform([8.7, 9], [10, 10.5])
        hz = exact_hz(4, (true[0],) * 2, (true[1],) * 2, stiffer=1 + random.normal(0, modulus_error / 100))
        hz *= 1 + random.normal(0, model_error / 100, 4)
        table = noisy_history(seed, lambda _, hz=hz: hz, rows=300, warm=False)
        for spring, stiffness in zip(calibrate(model, table).overall.springs, true, strict=True):
            inside.append((spring.low or 0) <= stiffness <= (spring.high or np.inf))
            widths.append(((spring.high or np.inf) - (spring.low or 0)) / 2 / stiffness)
    print(f"{errors}: {sum(inside)} of {len(inside)} inside, typically ± {np.median(widths):.1%}")


def cost(bays):
    """A three-storey plane frame with three springs, and a year of rows."""
    model, springs = storeys(bays)
    table = noisy_history(0, lambda t: natural_frequencies(model, 5, springs, t), rows=52_560)
    start = time.process_time()
    found = calibrate(model, table).overall.springs
    ratios = ", ".join(f"{spring.stiffness / springs[spring.name]:.2f}" for spring in found)
    print(f"{len(model.bars())} members: {time.process_time() - start:.1f} s; found over true {ratios}")


if __name__ == "__main__":
    textbook()
    recovery(0.001, 0)
    recovery(0.3, 2)
    cost(2)
    cost(20)
