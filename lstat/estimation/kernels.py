"""Localizing kernels, Definition 3.1, as piecewise polynomials that compiled code can evaluate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lstat.compiled import compiled, inner

_PIECES = 4096  # for a user's function


class Pieces(NamedTuple):
    """Equal pieces of [left, right]; each row is a polynomial in x, highest power first."""

    left: float
    right: float
    coefficients: np.ndarray


@inner(forceinline=True)
def height(pieces: Pieces, x: float) -> float:
    """K(x), for x in the support."""
    count = len(pieces.coefficients)
    piece = min(max(int((x - pieces.left) / (pieces.right - pieces.left) * count), 0), count - 1)
    value = 0.0
    for power in range(pieces.coefficients.shape[1]):
        value = value * x + pieces.coefficients[piece, power]
    return max(value, 0.0)


@compiled
def _heights(pieces: Pieces, x: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(x)):
        out[i] = height(pieces, x[i]) if pieces.left <= x[i] <= pieces.right else 0.0


@dataclass(frozen=True, eq=False)
class Kernel:
    """A non-negative function on [-1, 1] that integrates to one. Negative x is the past."""

    name: str
    pieces: Pieces

    def __call__(self, x: ArrayLike) -> np.ndarray:
        points = np.asarray(x, dtype=float)
        values = np.empty(points.size)
        _heights(self.pieces, points.ravel(), values)
        return values.reshape(points.shape)

    @property
    def is_causal(self) -> bool:
        """Whether an estimate must use nothing from after its own time."""
        return self.pieces.right <= 0

    @property
    def is_two_sided(self) -> bool:
        return self.pieces.left < 0 < self.pieces.right

    @cached_property
    def roughness(self) -> float:
        """∫ K², to which the estimates' variance is proportional."""
        left, right, coefficients = self.pieces
        edges = np.linspace(left, right, len(coefficients) + 1)
        primitives = [np.polyint(np.convolve(row, row)) for row in coefficients]
        spans = zip(primitives, edges, edges[1:], strict=False)
        return float(sum(np.polyval(f, high) - np.polyval(f, low) for f, low, high in spans))


_SYMMETRIC = {
    "rectangular": [1 / 2],
    "epanechnikov": [-3 / 4, 0, 3 / 4],
    "biweight": [15 / 16, 0, -30 / 16, 0, 15 / 16],
    "triweight": [-35 / 32, 0, 105 / 32, 0, -105 / 32, 0, 35 / 32],
}
_PIECES_BY_NAME = {"triangular": Pieces(-1.0, 1.0, np.array([[1.0, 1.0], [-1.0, 1.0]]))}
for _name, _row in _SYMMETRIC.items():
    _PIECES_BY_NAME[_name] = Pieces(-1.0, 1.0, np.array([_row]))
    _PIECES_BY_NAME[f"past_{_name}"] = Pieces(-1.0, 0.0, 2 * np.array([_row]))
    _PIECES_BY_NAME[f"future_{_name}"] = Pieces(0.0, 1.0, 2 * np.array([_row]))
KERNELS = {name: Kernel(name, pieces) for name, pieces in _PIECES_BY_NAME.items()}


def as_kernel(kernel: str | Kernel | Callable[..., ArrayLike]) -> Kernel:
    """A kernel by name, or a user's function checked against Definition 3.1."""
    if isinstance(kernel, Kernel):
        return kernel
    if callable(kernel):
        # Part of the cache's key: the function may read a constant that has since changed.
        fingerprint = np.vectorize(kernel, otypes=[float])(np.linspace(-0.97, 0.99, 9)).tobytes()
        return _from_function(kernel, fingerprint)
    if str(kernel).lower() not in KERNELS:
        raise ValueError(f"unknown kernel {kernel!r}: use a function or one of {sorted(KERNELS)}")
    return KERNELS[kernel.lower()]


@lru_cache(maxsize=16)
def _from_function(function: Callable[..., ArrayLike], _: bytes) -> Kernel:
    name = getattr(function, "__name__", "kernel")
    at = np.vectorize(function, otypes=[float])
    grid = np.linspace(-1, 1, _PIECES + 1)
    inside = at((grid[1:] + grid[:-1]) / 2)
    if not np.isfinite(inside).all() or not np.isfinite(at(grid)).all():
        raise ValueError(f"the kernel {name} must be bounded, but is not finite on [-1, 1]")
    if inside.min() < 0:
        raise ValueError(f"the kernel {name} is negative in places; a contrast needs weights ≥ 0")
    if at(np.array([-3, -1.5, -1.001, 1.001, 1.5, 3])).any():
        raise ValueError(f"the kernel {name} must be 0 outside [-1, 1]: multiply by (abs(x) <= 1)")
    area = 2 * inside.mean()
    if abs(area - 1) > 5e-3:
        raise ValueError(f"the kernel {name} integrates to {area:.4g}, not 1: divide it by that")
    if np.abs(np.diff(inside)).sum() > 1.5 * np.abs(np.diff(inside[::4])).sum() + inside.max():
        raise ValueError(f"the kernel {name} oscillates too fast to be of bounded variation")
    first, last = np.flatnonzero(inside)[[0, -1]]
    knots = grid[first : last + 2]
    # Each piece is read just inside its ends, so that a jump at a knot stays a jump.
    starts, ends = at(knots[:-1] + 1e-12), at(knots[1:] - 1e-12)
    slopes = (ends - starts) / np.diff(knots)
    lines = np.column_stack([slopes, starts - slopes * knots[:-1]])
    return Kernel(name, Pieces(float(knots[0]), float(knots[-1]), lines))
