"""The kernels of the Chillon paper's Table 2, and one that adds frost, as sums of basis functions.

A linear kernel is one exactly. A periodic one is a Fourier series whose weights are Bessel functions, and a
dozen terms suffice. Only the others need inducing points.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.special import ive

from spanpulse.arrays import Floats, Integers
from spanpulse.errors import InputError
from spanpulse_models.environment.terms import Terms
from spanpulse_models.fitting.problem import Array, ones
from spanpulse_models.fitting.robust import thinned

HARMONICS = 12
NOT_PERIODIC = -1

_INDUCING_POINTS = 100
_LENGTHS = tuple(2.0 ** np.arange(-2, 5))
_PERIODIC_LENGTHS = (0.7, 2.0)


@dataclass(frozen=True)
class Inputs:
    """Which columns hold the time in days and the standardised drivers, and the baseline's rows of them.

    ``frost`` holds groups of terms for the stiffening by frost, if the baseline had frost.
    """

    x: Floats
    time: int
    drivers: Sequence[int]
    frost: Sequence[Terms] = ()


@dataclass(frozen=True)
class KernelTerm:
    """Basis functions that share a variance. In a periodic term each has its ``harmonics`` weight too.

    A ``sparse`` term leaves out whatever of a unit variance its functions' squares do not add up to.
    """

    basis: Callable[[Array], Array]
    harmonics: Integers
    sparse: bool = False
    lengths: dict[str, float] = field(default_factory=dict)


def harmonic_weights(harmonics: Integers, length: float) -> Floats:
    """The Fourier coefficients of exp(−2 sin²(πt) / length²)."""
    weights = np.where(harmonics > 0, 2, 1) * ive(np.abs(harmonics), length**-2)
    return np.where(harmonics == NOT_PERIODIC, 1.0, np.maximum(weights, 1e-30))


def linear(columns: Sequence[int]) -> KernelTerm:
    return KernelTerm(lambda x: x[:, columns], np.full(len(columns), NOT_PERIODIC))


def linear_in_frost(inputs: Inputs) -> list[KernelTerm]:
    """A linear kernel on each group of terms for frost.

    Frost raises a frequency several times as far as the rest of the year moves it. A kernel that cannot turn
    at 0 °C misses that rise, and the frosty rows pull its slope away from that of all the others.
    """
    return [KernelTerm(group, np.full(group(inputs.x[:0]).shape[1], NOT_PERIODIC)) for group in inputs.frost]


def trend(inputs: Inputs) -> KernelTerm:
    centre, scale = inputs.x[:, inputs.time].mean(), inputs.x[:, inputs.time].std() or 1.0
    return KernelTerm(lambda x: (x[:, [inputs.time]] - centre) / scale, np.array([NOT_PERIODIC]))


def periodic(inputs: Inputs) -> KernelTerm:
    orders = np.arange(1, HARMONICS + 1)

    def basis(x: Array) -> Array:
        angles = x[:, [inputs.time]] * (2 * np.pi * orders)
        cosines = np.sin(angles + np.pi / 2)  # onnxruntime has no cosine of doubles before 1.29
        return np.hstack([ones(x), cosines, np.sin(angles)])

    return KernelTerm(basis, np.concatenate([[0], orders, orders]))


def linear_times_periodic(inputs: Inputs) -> KernelTerm:
    waves = periodic(inputs)

    def basis(x: Array) -> Array:
        cycle = waves.basis(x)
        return np.hstack([cycle * x[:, [driver]] for driver in inputs.drivers])

    return KernelTerm(basis, np.tile(waves.harmonics, len(inputs.drivers)))


def stationary(
    inputs: Inputs,
    columns: Sequence[int],
    length: float,
    *,
    matern: bool = False,
    periodic_length: float = 0.0,
) -> KernelTerm:
    """A squared exponential or Matérn 3/2, optionally times the periodic kernel, on inducing points.

    The points are picked one by one where those so far explain least: a pivoted Cholesky factorisation.
    """

    def kernel(x: Array, points: Floats) -> Array:
        squares = sum(np.square((x[:, [column]] - points[:, column]) / length) for column in columns)
        if matern:
            distance = np.sqrt(3 * squares)
            return (1 + distance) * np.exp(-distance)
        if periodic_length:
            phase = np.sin(np.pi * (x[:, [inputs.time]] - points[:, inputs.time]))
            squares = squares + np.square(2 * phase / periodic_length)
        return np.exp(-squares / 2)

    pool = inputs.x[thinned(np.arange(len(inputs.x)), 6 * _INDUCING_POINTS)]
    factor, pivots, rank, _ = lapack.dpstrf(kernel(pool, pool), tol=1e-8, lower=True)
    size = min(rank, _INDUCING_POINTS)
    points, whitening = (
        pool[pivots[:size] - 1],
        solve_triangular(factor[:size, :size], np.eye(size), lower=True).T,
    )
    lengths = {"length": length, "periodic_length": periodic_length}
    return KernelTerm(lambda x: kernel(x, points) @ whitening, np.full(size, NOT_PERIODIC), True, lengths)


def _quasi_periodic(inputs: Inputs) -> list[list[KernelTerm]]:
    days = np.ptp(inputs.x[:, inputs.time]) or 1.0
    return [
        [stationary(inputs, [inputs.time], days * length / 8, periodic_length=periodic_length)]
        for length in _LENGTHS[:5]
        for periodic_length in _PERIODIC_LENGTHS
    ]


def _se_times_periodic(inputs: Inputs) -> list[list[KernelTerm]]:
    return [
        [stationary(inputs, inputs.drivers, length, periodic_length=periodic_length)]
        for length in _LENGTHS[1:]
        for periodic_length in _PERIODIC_LENGTHS
    ]


KERNELS: dict[str, Callable[[Inputs], list[list[KernelTerm]]]] = {
    "linear-periodic-frost": lambda on: [[linear(on.drivers), periodic(on), *linear_in_frost(on)]],
    "linear-plus-periodic": lambda on: [[linear(on.drivers), periodic(on)]],
    "linear-times-periodic": lambda on: [[linear_times_periodic(on)]],
    "linear": lambda on: [[trend(on), linear(on.drivers)]],
    "additive-linear": lambda on: [[trend(on), *(linear([driver]) for driver in on.drivers)]],
    "periodic": lambda on: [[periodic(on)]],
    "quasi-periodic": _quasi_periodic,
    "squared-exponential": lambda on: [[stationary(on, on.drivers, length)] for length in _LENGTHS],
    "matern32": lambda on: [[stationary(on, on.drivers, length, matern=True)] for length in _LENGTHS],
    "se-plus-periodic": lambda on: [
        [stationary(on, on.drivers, length), periodic(on)] for length in _LENGTHS
    ],
    "se-times-periodic": _se_times_periodic,
}
_WITHOUT_DRIVERS = (
    "linear-periodic-frost",
    "linear-plus-periodic",
    "linear",
    "additive-linear",
    "periodic",
    "quasi-periodic",
)


def variants(kernel: str, inputs: Inputs) -> list[list[KernelTerm]]:
    """A kernel's terms, once for each set of length scales to try."""
    if kernel not in KERNELS:
        raise InputError(f"Unknown kernel {kernel!r}; choose from {', '.join(KERNELS)}.")
    if not inputs.drivers and kernel not in _WITHOUT_DRIVERS:
        raise InputError(f"The {kernel} kernel needs a driver; name one with --drivers.")
    return [[term for term in terms if len(term.harmonics)] for terms in KERNELS[kernel](inputs)]
