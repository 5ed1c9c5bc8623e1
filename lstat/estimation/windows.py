"""Which observations each window holds, and with what weights. Time is counted in steps."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lstat.compiled import compiled, frozen, inner
from lstat.estimation.kernels import Kernel, Pieces, height
from lstat.estimation.status import CONSTANT_WINDOW, OK, TOO_FEW_POINTS
from lstat.lanes import WIDTH, clip, horner, ramp, store

if TYPE_CHECKING:
    from lstat.series.timeseries import TimeSeries

_ROUNDING = 1e-7  # of a step: an observation this close to a window's edge is inside


class Observations(NamedTuple):
    """A series as the filters see it. Without ``positions`` it is a grid, with NaN in its gaps."""

    values: np.ndarray
    positions: np.ndarray | None = None
    errors: np.ndarray | None = None  # given with the positions; empty if there are none


def present(series: "TimeSeries") -> Observations:
    """The observations that exist; a complete grid stays a grid."""
    values, errors = series.values, series.errors
    if series.irregular is not None:
        positions = (series.irregular - series.start) / series.step
    elif series.complete and errors is None:
        return Observations(frozen(values))
    else:
        kept = np.flatnonzero(~np.isnan(values))
        values, positions = values[kept], kept.astype(float)
        errors = None if errors is None else errors[kept]
    return Observations(
        frozen(values), positions, frozen(np.empty(0) if errors is None else errors)
    )


class Windows(NamedTuple):
    """Window w holds the observations ``first[w]`` to ``last[w]``, both included."""

    kernel: Pieces
    half_width: float
    centres: np.ndarray
    first: np.ndarray
    last: np.ndarray
    lost: np.ndarray  # twice the degrees of freedom that an observation loses; see mean.py
    codes: np.ndarray  # OK where there is something to fit

    def part(self, rows: slice | np.ndarray) -> "Windows":
        return Windows(self.kernel, self.half_width, *(column[rows] for column in self[2:]))


def locate(
    data: Observations,
    kernel: Kernel,
    half_width: float,
    centres: np.ndarray,
    lost: np.ndarray,
    needed: int,
) -> Windows:
    """Find the windows, and mark those without ``needed`` moves from one value to the next."""
    count = len(centres)
    first, last = np.empty(count, np.int64), np.empty(count, np.int64)
    windows = Windows(
        kernel.pieces,
        float(half_width),
        np.require(centres, float, ["C", "W"]),
        first,
        last,
        lost,
        np.full(count, OK, "u1"),
    )
    _locate(data.values, data.positions, windows, needed)
    return windows


@compiled
def _locate(
    values: np.ndarray, positions: np.ndarray | None, windows: Windows, needed: int
) -> None:
    firsts, lasts, centres = windows.first, windows.last, windows.centres
    before = windows.kernel.left * windows.half_width - _ROUNDING
    after = windows.kernel.right * windows.half_width + _ROUNDING
    for w in range(len(centres)):
        low, high = centres[w] + before, centres[w] + after
        if positions is None:
            firsts[w] = _whole(np.ceil(min(max(low, 0.0), len(values))))
            lasts[w] = _whole(np.floor(max(min(high + 1, len(values)), 0.0))) - 1
        else:
            firsts[w], lasts[w] = count_below(positions, low), count_below(positions, high) - 1
    # Moves already counted lie in [counted_from, counted_to): the next window may reuse them.
    counted_from = counted_to = -1
    for w in range(len(centres)):
        first, last = firsts[w], lasts[w]
        if first <= counted_from and counted_to <= last:
            continue
        pairs, moves, i = 0, 0, last
        while i > first and moves < needed:
            change = abs(values[i] - values[i - 1])
            pairs, moves, i = pairs + (change >= 0), moves + (change > 0), i - 1
        if moves < needed:
            windows.codes[w] = TOO_FEW_POINTS if pairs < needed else CONSTANT_WINDOW
        else:
            counted_from, counted_to = i, last


@inner(forceinline=True)
def _whole(number: float) -> int:
    """``int`` of a whole number from 0 up, in a form that AVX2 can vectorise."""
    return np.float64(number + 2.0**52).view(np.int64) & (2**52 - 1)  # type: ignore[return-value]


@inner
def count_below(ascending: np.ndarray, limit: float) -> int:
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < limit else (low, middle)
    return low


@inner
def fill_weights(windows: Windows, w: int, positions: np.ndarray | None, out: np.ndarray) -> None:
    """K at each observation of window w. ``out`` needs eight spare places."""
    first, count = windows.first[w], windows.last[w] + 1 - windows.first[w]
    centre, scale = windows.centres[w], 1 / windows.half_width
    if positions is not None:
        for i in range(count):
            out[i] = height(windows.kernel, (positions[first + i] - centre) * scale)
    elif len(windows.kernel.coefficients) == 1:
        polynomial, offsets = windows.kernel.coefficients[0], ramp() + (first - centre)
        for i in range(0, count, WIDTH):
            store(out, i, clip(horner(polynomial, (offsets + i) * scale), 0.0, math.inf))
    else:
        for i in range(count):
            out[i] = height(windows.kernel, (first + i - centre) * scale)


@inner(forceinline=True)
def inner_product(left: np.ndarray, right: np.ndarray) -> float:
    value = 0.0
    for i in range(len(left)):
        value += left[np.uintp(i)] * right[np.uintp(i)]
    return value


@inner(forceinline=True)
def summed(values: np.ndarray) -> float:
    value = 0.0
    for i in range(len(values)):
        value += values[np.uintp(i)]
    return value
