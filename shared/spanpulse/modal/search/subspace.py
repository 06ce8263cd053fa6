"""Covariance-driven stochastic subspace identification (SSI) of one band, at a range of model orders.

The band's signal is complex, so one state holds one mode, and there are no conjugate poles to pair.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import get_lapack_funcs
from scipy.linalg.lapack import cgeev

from spanpulse.arrays import Complexes, Floats, Integers
from spanpulse.modal.search.bands import Band

BLOCK_ROWS = 10
BLOCK_ROWS_OF_FEW_CHANNELS = 48  # shared among the channels
FIRST_STATES, MOST_STATES = 12, 32
ORDERS, ORDERS_IF_COSTLY = 6, 4
COSTLY_ORDER = 16  # an eigenproblem costs the cube of its order
STRONG = 0.5  # a canonical correlation
SINGLE_PRECISION_RANGE = 2000  # times a line's usual power


@dataclass(frozen=True, eq=False)
class Poles:
    """The poles of several orders. Frequencies and half-widths are in lines; shapes are unit rows."""

    orders: Integers
    frequencies: Floats
    half_widths: Floats
    shapes: Complexes


@dataclass(frozen=True, eq=False)
class Subspace:
    """A band's observability matrix, with a column for each state, and how many stand clear of the noise.

    A ``saturated`` band holds more modes than the model has states, or than its directions can tell apart.
    """

    band: Band
    observability: Complexes
    clear_states: int
    saturated: bool

    @property
    def best_orders(self) -> range:
        """The few orders just above the number of clear states."""
        highest = min(self.clear_states + ORDERS, self.observability.shape[1])
        return range(1, highest + 1)[-(ORDERS if highest <= COSTLY_ORDER else ORDERS_IF_COSTLY) :]

    def poles(self, orders: range) -> Poles:
        band, directions, states = self.band, len(self.band.lines), self.observability[:, : orders[-1]]
        q, r = np.linalg.qr(states[:-directions])  # one QR serves every order
        shifted, inverse = q.conj().T @ states[directions:], np.linalg.inv(r)
        solutions = [_eigen(inverse[:n, :n] @ shifted[:n, :n]) for n in orders]
        roots = np.concatenate([values for values, _ in solutions], dtype=complex)
        shapes = np.hstack([states[:directions, : len(vectors)] @ vectors for _, vectors in solutions]).T
        per_radian = band.width / (2 * np.pi)
        return Poles(
            orders=np.repeat(orders, orders),
            frequencies=band.first + np.angle(roots) % (2 * np.pi) * per_radian,
            half_widths=-np.log(np.abs(roots) + 1e-12) * per_radian,
            shapes=shapes / (np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-300),
        )


def subspace_of(band: Band, state_counts: tuple[int, ...] = (FIRST_STATES, MOST_STATES)) -> Subspace:
    """It has the first of the ``state_counts`` that leaves room above the clear states."""
    directions = len(band.lines)
    rows = max(4, min(max(BLOCK_ROWS, BLOCK_ROWS_OF_FEW_CHANNELS // directions), band.width // 8))
    observability, clear_states, full = _observability(band, rows, state_counts)
    reduced = directions < len(band.basis)
    return Subspace(band, observability, clear_states, full or (reduced and clear_states > 0.75 * directions))


def _observability(band: Band, rows: int, state_counts: tuple[int, ...]) -> tuple[Complexes, int, bool]:
    """The observability matrix, how many of its states stand clear of the noise, and whether nearly all are
    strong.

    Past and future are whitened (canonical variate weighting), so a weak mode counts beside a strong one.
    """
    correlations = band.correlations(2 * rows)
    size, loudest = rows * len(band.lines), np.abs(correlations[0]).max()
    if loudest > SINGLE_PRECISION_RANGE:
        correlations = correlations.astype(complex)
    two_sided = np.concatenate([correlations[:0:-1].conj().transpose(0, 2, 1), correlations])
    lags = np.arange(rows)[:, None] - np.arange(rows)
    covariance = _blocks(two_sided[lags + 2 * rows - 1])
    loading = 0.02 + 2 * size / band.width  # few lines cannot support a full whitening
    covariance.flat[:: size + 1] += loading + 2e-7 * size * loudest
    cholesky, invert = get_lapack_funcs(("potrf", "trtri"), [covariance])  # numpy's work in double precision
    colouring, _ = cholesky(covariance, lower=True)
    whitening, _ = invert(colouring, lower=True)
    weighted = whitening @ _blocks(correlations[lags + rows]) @ whitening.conj().T
    noise = min(2 * np.sqrt(size / band.width) / (1 + loading / 1.44), 0.6)
    for count in state_counts:
        vectors, values = _leading_subspace(weighted, min(count, size // 2))
        clear_states = int(np.sum(values > noise))
        if clear_states + ORDERS <= count:
            break
    return colouring @ vectors * np.sqrt(values), clear_states, bool(np.mean(values > STRONG) > 0.85)


def _eigen(matrix: Complexes) -> tuple[Complexes, Complexes]:
    """In single precision, which numpy does not offer: it is enough to start a fit, and twice as fast."""
    values, _, vectors, _ = cgeev(matrix, compute_vl=False)
    return values, vectors


def _blocks(matrices: Complexes) -> Complexes:
    return matrices.transpose(0, 2, 1, 3).reshape(matrices.shape[0] * matrices.shape[2], -1)


def _leading_subspace(matrix: Complexes, count: int) -> tuple[Complexes, Floats]:
    """Leading left singular vectors and values, by subspace iteration: a tenth of the cost of an SVD."""
    adjoint, basis = matrix.conj().T, matrix[:, -count:]
    for _ in range(2):
        basis = np.linalg.qr(matrix @ (adjoint @ (matrix @ (adjoint @ basis))))[0]
    projected = adjoint @ basis
    squares, vectors = np.linalg.eigh(projected.conj().T @ projected)
    return basis @ vectors[:, ::-1], np.sqrt(np.maximum(squares[::-1], 1e-12), dtype=float)
