"""The linear algebra of one panel, for eight steps at once. See ``panels.py``.

Every array has the steps along its last axis, whose length is a multiple of eight.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from lstat.compiled import compiled, inner
from lstat.lanes import WIDTH, Lanes, absolute, clip, if_positive, load, spread, sqrt, store

DEGREE = 8
_LOBATTO = np.r_[-1.0, legendre.Legendre.basis(DEGREE).deriv().roots(), 1.0]
POSITIONS = (_LOBATTO + 1) / 2
TO_LEGENDRE = np.linalg.inv(legendre.legvander(_LOBATTO, DEGREE))
_INTEGRATE = legendre.legval(_LOBATTO, legendre.legint(TO_LEGENDRE, lbnd=-1)).T / 2
_TAIL = TO_LEGENDRE[-2:] * [[0.1], [1.0]]
_POINTS = DEGREE + 1


class Panel(NamedTuple):
    """Matrices are flattened along the first axis; the second runs over the Lobatto points."""

    A: np.ndarray
    C: np.ndarray
    widths: np.ndarray
    transition: np.ndarray  # M where the panel begins; replaced by M where it ends
    peaks: np.ndarray  # the largest response so far; updated
    responses: np.ndarray  # G, to be filled in
    errors: np.ndarray  # relative; to be filled in


@compiled
def collocate(panel: Panel) -> None:
    """Solve M' = M A across the panel, and estimate what a polynomial misses of M, G and A."""
    p = len(panel.C)
    system = np.empty((DEGREE * p, DEGREE * p + p, WIDTH))
    M, sizes = np.empty((p * p, _POINTS, WIDTH)), np.empty((2, WIDTH))
    for first in range(0, len(panel.widths), WIDTH):
        before = spread(0.0)
        for entry in range(p * p):
            store(M[entry], 0, load(panel.transition[entry], first))
            before = _larger(before, load(M[entry], 0))
        _set_up(panel, first, M, system)
        _eliminate(system)
        for row in range(p):
            for column in range(p):
                values = M[row * p + column]
                for point in range(DEGREE):
                    store(values, point + 1, load(system[point * p + column], DEGREE * p + row))
                store(panel.transition[row * p + column], first, load(values, DEGREE))
            for point in range(_POINTS):
                response = spread(0.0)
                for k in range(p):
                    response += load(M[row * p + k], point) * load(panel.C[k, point], first)
                store(panel.responses[row, point], first, response)
        error = _roughness(M, 0, sizes[0]) / clip(before, 1.0, np.inf)
        missed = _roughness(panel.responses, first, sizes[0])
        peak = _larger(load(panel.peaks, first), load(sizes, 0))
        error = _larger(error, missed / (peak + 1e-300))
        # A kink or jump in A is far plainer in A itself than in its integral.
        kink = _roughness(panel.A, first, sizes[1]) - 1e-12 * load(sizes, 1)
        kink *= 100 * load(panel.widths, first) * clip(before, 0.0, 1.0)
        store(panel.errors, first, if_positive(kink - error, kink, error))
        store(panel.peaks, first, peak)


@inner(forceinline=True)
def _larger(size: Lanes, value: Lanes) -> Lanes:
    return if_positive(size - absolute(value), size, absolute(value))


@inner
def _roughness(values: np.ndarray, first: int, size: np.ndarray) -> Lanes:
    """The last two Legendre coefficients, which bound what the panel misses; also the ``size``."""
    tail, largest = spread(0.0), spread(0.0)
    for entry in range(len(values)):
        last_but_one, last = spread(0.0), spread(0.0)
        for point in range(_POINTS):
            value = load(values[entry, point], first)
            last_but_one, last = (
                last_but_one + value * _TAIL[0, point],
                last + value * _TAIL[1, point],
            )
            largest = _larger(largest, value)
        tail = _larger(_larger(tail, last_but_one), last)
    store(size, 0, largest)
    return tail


@inner
def _set_up(panel: Panel, first: int, M: np.ndarray, system: np.ndarray) -> None:
    """M_i - Σ_j S_ij M_j A_j w = M_0, with a right-hand side for each row of M."""
    p, width = len(panel.C), load(panel.widths, first)
    for column in range(p):
        for k in range(p):
            for j in range(DEGREE):
                scaled = load(panel.A[k * p + column, j + 1], first) * width
                for i in range(DEGREE):
                    own = 1.0 * (i == j and k == column)
                    store(
                        system[i * p + column], j * p + k, own - scaled * _INTEGRATE[i + 1, j + 1]
                    )
        for row in range(p):
            slope = spread(0.0)
            for k in range(p):
                slope += load(M[row * p + k], 0) * load(panel.A[k * p + column, 0], first)
            for i in range(DEGREE):
                known = load(M[row * p + column], 0) + slope * width * _INTEGRATE[i + 1, 0]
                store(system[i * p + column], DEGREE * p + row, known)


@inner
def _eliminate(system: np.ndarray) -> None:
    """Replace the right-hand sides by the solutions.

    There is no pivoting: a tiny pivot would show as roughness, and the panel would be halved.
    """
    rows, columns = system.shape[:2]
    for k in range(rows):
        pivot_row = system[k]
        reciprocal = 1.0 / load(pivot_row, k)
        for j in range(k + 1, columns):
            store(pivot_row, j, load(pivot_row, j) * reciprocal)
        for i in range(k + 1, rows):
            row = system[i]
            factor = load(row, k)
            for j in range(k + 1, columns):
                store(row, j, load(row, j) - factor * load(pivot_row, j))
    for j in range(rows, columns):
        for k in range(rows - 1, 0, -1):
            value = load(system[k], j)
            for i in range(k):
                store(system[i], j, load(system[i], j) - value * load(system[i], k))


@compiled
def triangulate(columns: np.ndarray, root: np.ndarray) -> None:
    """R of the QR decomposition of (p, rows, steps), by modified Gram-Schmidt, in place.

    It keeps the small variances that a Cholesky factor of the product would round away.
    """
    p, rows, steps = columns.shape
    for first in range(0, steps, WIDTH):
        for k in range(p):
            scale = spread(0.0)
            for j in range(k, p):
                product = spread(0.0)
                for i in range(rows):
                    product += load(columns[k, i], first) * load(columns[j, i], first)
                if j == k:
                    scale = if_positive(product, 1.0 / sqrt(product), 0.0)
                store(root[j, k], first, product * scale)
                for i in range(rows if j > k else 0):
                    along = load(columns[k, i], first) * (product * scale * scale)
                    store(columns[j, i], first, load(columns[j, i], first) - along)
