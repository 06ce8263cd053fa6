"""Beams with exact answers, and noisy histories of them."""

import numpy as np
from scipy.optimize import brentq

from spanpulse.table import Table
from spanpulse.times import DAY_S
from spanpulse_models.calibration import FrameModel

LENGTH_M, RIGIDITY, MASS_KG_M = 30.0, 35e9 * 2.0, 2500 * 5.0
DECK = {"modulus_gpa": 35, "density_kg_m3": 2500, "area_m2": 5.0, "inertia_m4": 2.0}
TEXTBOOK = {
    "hinged": ({"A": "hinged", "B": "roller"}, np.pi * np.arange(1, 6)),
    "cantilever": ({"A": "clamped"}, [1.8751041, 4.6940911, 7.8547574, 10.9955407, 14.1371684]),
    "clamped": ({"A": "clamped", "B": "clamped"}, [4.7300407, 7.8532046, 10.9956078, 14.1371655, 17.2787597]),
    "propped": ({"A": "clamped", "B": "hinged"}, [3.9266023, 7.0685827, 10.2101761, 13.3517688, 16.4933614]),
}
"""Supports, and the roots βL of the frequency equation."""
SPRUNG = {"A": {"y": "bearing", "rz": "abutment"}, "B": {"y": "bearing", "rz": "abutment"}}


def beam(supports, fit=(), section=None, **settings) -> FrameModel:
    sections = {"deck": DECK | (section or {})}
    return FrameModel(**{"spans_m": [LENGTH_M]} | settings, sections=sections, supports=supports, fit=fit)


def hertz(roots, stiffer=1.0):
    return np.square(roots) / (2 * np.pi * LENGTH_M**2) * np.sqrt(stiffer * RIGIDITY / MASS_KG_M)


def exact_hz(count, shift=(1e18, 1e18), turn=(0.0, 0.0), stiffer=1.0):
    """The continuous beam's frequencies on springs at both ends, from its boundary conditions."""
    shifts = np.array(shift) * LENGTH_M**3 / (stiffer * RIGIDITY)
    turns = np.array(turn) * LENGTH_M / (stiffer * RIGIDITY)

    def determinant(root):
        rows = []
        for end, sign in ((0, 1), (1, -1)):
            waves = np.exp(root * np.array([1j * end, -end, end - 1]))
            w = [waves * (root * np.array([1j, -1, 1])) ** order for order in range(4)]
            w = np.column_stack([np.real(w), np.imag(w)[:, 0]])
            rows += [shifts[end] * w[0] + sign * w[3], turns[end] * w[1] - sign * w[2]]
        return np.linalg.det([row / np.abs(row).max() for row in rows])

    grid = np.arange(0.3, (count + 1) * np.pi, 0.15)
    changes = np.flatnonzero(np.diff(np.sign([determinant(root) for root in grid])))[:count]
    return hertz([brentq(determinant, grid[i], grid[i + 1]) for i in changes], stiffer)


def noisy_history(seed, frequencies_at, rows=2000, scatter=0.005, warm=True) -> Table:
    """Frequencies with scatter, outliers and gaps. ``frequencies_at`` takes a temperature."""
    random = np.random.default_rng(seed)
    time_s = 1.7e9 + np.arange(rows) * 365 * DAY_S / rows
    temperature = 10 + 12 * np.sin(np.linspace(0, 2 * np.pi, rows)) + random.normal(0, 3, rows)
    knots = np.linspace(-15, 35, 6) if warm else np.array([20.0])
    exact = np.column_stack(
        [np.interp(temperature, knots, mode) for mode in np.transpose([frequencies_at(t) for t in knots])]
    )
    values = exact * (1 + scatter * random.standard_normal(exact.shape))
    values[random.random(exact.shape) < 0.02] *= 1.2
    values[random.random(exact.shape) < 0.2] = np.nan
    numbers = {f"f{mode + 1}": column for mode, column in enumerate(values.T)}
    return Table(time_s, numbers | ({"temperature": temperature} if warm else {}))


def storeys(bays):
    """A three-storey plane frame, and the true values of its three springs."""
    nodes = {f"{bay}_{floor}": (6.0 * bay, 3.5 * floor) for bay in range(bays + 1) for floor in range(4)}
    chains = [[f"{bay}_{floor}" for floor in range(4)] for bay in range(bays + 1)]
    chains += [[f"{bay}_{floor}" for bay in range(bays + 1)] for floor in (1, 2, 3)]
    springs = {"slide": 2e8, "soil": 5e8, "foot": 1e8}
    supports = {f"{bay}_0": {"x": "slide", "y": "soil", "rz": "foot"} for bay in range(bays + 1)}
    section = DECK | {"area_m2": 0.2, "inertia_m4": 4e-3, "modulus_percent_per_c": -0.2}
    model = FrameModel(
        sections={"s": section}, nodes=nodes, members={"s": chains}, supports=supports, fit=list(springs)
    )
    return model, springs
