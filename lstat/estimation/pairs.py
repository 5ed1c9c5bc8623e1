"""The order-one shortcut: every window's sums in two sweeps.

With d the change from y to the observation one lag later, the contrast (12) is
Σ K (d + r y)² for r = 1 - exp(-a Δ), so a window needs only the means of y², y d and d².

A polynomial kernel lets overlapping windows share their sums. Windows that contain a common
pivot each split into a part before it and a part after it, and both parts grow outward from the
pivot. Nothing is ever subtracted, so one wild stretch cannot spoil a calm window.
"""

import math
from typing import NamedTuple

import numpy as np

from lstat.compiled import compiled, inner
from lstat.estimation.kernels import height
from lstat.estimation.windows import Windows, count_below
from lstat.lanes import (
    WIDTH,
    Block,
    Lanes,
    if_positive,
    lane,
    load,
    ramp,
    spread,
    total,
    with_lane,
    zeros,
)

Sums = tuple[float, float, float, float]


class PairedValues(NamedTuple):
    """Term i is (before[i], after[i]). A pair that touches a gap is absent."""

    before: np.ndarray
    after: np.ndarray
    overhang: int  # terms that a window gives up so that it reads nothing past its end


@inner(forceinline=True)
def _products(pairs: PairedValues, i: int) -> Lanes:
    """y², y d, d² and 1 in the first four lanes; zeros for an absent pair."""
    y = pairs.before[np.uintp(i)]
    change = pairs.after[np.uintp(i)] - y
    if math.isnan(change):
        return spread(0.0)
    return with_lane(with_lane(with_lane(spread(1.0), 0, y * y), 1, y * change), 2, change * change)


@inner
def _add_long_run(
    pairs: PairedValues, start: int, stop: int, pivot: int, scale: float, moments: Block
) -> None:
    sums, offsets = zeros(moments, 4), ramp() - pivot
    for i in range(start, stop, WIDTH):
        y = load(pairs.before, i)
        change = load(pairs.after, i) - y
        exists = change * change + 1.0
        y, change = if_positive(exists, y, 0.0), if_positive(exists, change, 0.0)
        weight, x = if_positive(exists, 1.0, 0.0), (offsets + i) * scale
        square, product, squared_change = y * y, y * change, change * change
        for power in range(len(moments)):
            sums[power, 0] += square * weight if power else square
            sums[power, 1] += product * weight if power else product
            sums[power, 2] += squared_change * weight if power else squared_change
            sums[power, 3] += weight
            weight *= x
    for power in range(len(moments)):
        for k in range(4):
            moments[power] += with_lane(spread(0.0), k, total(sums[power, k]))


@inner(forceinline=True)
def _add_run(
    pairs: PairedValues, start: int, stop: int, pivot: int, scale: float, moments: Block
) -> None:
    """moments[k] += Σ x^k · products, x being the distance from the pivot in half-widths."""
    if stop - start >= 4 * WIDTH:
        bulk = stop - (stop - start) % WIDTH
        run = zeros(moments, 1)
        _add_long_run(pairs, start, bulk, pivot, scale, run)
        for power in range(len(moments)):
            moments[power] += run[power]
        start = bulk
    for i in range(start, stop):
        products = _products(pairs, i)
        for power in range(len(moments)):
            moments[power] += products
            products *= (i - pivot) * scale


@inner(forceinline=True)
def _weighted(polynomial: tuple[float, ...], moments: Block, shift: float) -> Lanes:
    """Σ K(x + shift) · products, by Horner's rule on the moments."""
    shifted = zeros(moments, 1)
    for power in range(len(moments)):
        shifted[power] = moments[power]
    value = shifted[0] * polynomial[-1]
    for done in range(1, len(moments)):
        for power in range(len(moments) - done):
            shifted[power] = shifted[power + 1] + shifted[power] * shift
        value += shifted[0] * polynomial[len(moments) - 1 - done]
    return value


@inner(forceinline=True)
def _stop(pairs: PairedValues, windows: Windows, w: int) -> int:
    return min(windows.last[np.uintp(w)] + 1 - pairs.overhang, len(pairs.before))


@inner(forceinline=True)
def _write_sums(sums: Lanes, out: np.ndarray, w: int) -> None:
    for k in range(4):
        out[k, np.uintp(w)] = lane(sums, k)


@inner
def _are_consecutive(pairs: PairedValues, windows: Windows, begin: int, end: int) -> bool:
    """Whether each window is the one before it moved on by one, and none is cut short."""
    first, last, strays = windows.first[begin:end], windows.last[begin:end], 0
    for w in range(len(first)):
        strays |= (first[w] - first[0] - w) | (last[w] - last[0] - w)
    stop, final_stop = last[0] + 1 - pairs.overhang, last[-1] + 1 - pairs.overhang
    return not strays and first[0] <= stop and final_stop <= len(pairs.before)


@inner(forceinline=True)
def _plus_term(sums: Sums, pairs: PairedValues, i: int, height: float) -> Sums:
    y = pairs.before[np.uintp(i)]
    change = pairs.after[np.uintp(i)] - y
    if math.isnan(change):
        return sums
    y_y, y_d, d_d, count = sums
    return (
        y_y + height * y * y,
        y_d + height * y * change,
        d_d + height * change * change,
        count + height,
    )


@inner
def _slide(pairs: PairedValues, first: int, pivot: int, height: float, out: np.ndarray) -> None:
    """``_shared_sums`` for consecutive windows and a flat kernel, at half the cost."""
    sums, windows = (0.0, 0.0, 0.0, 0.0), out.shape[1]
    for w in range(pivot - first, -1, -1):
        if w < windows:
            for k in range(4):
                out[k, np.uintp(w)] = sums[k]
        if w:
            sums = _plus_term(sums, pairs, first + w - 1, height)
    sums = (0.0, 0.0, 0.0, 0.0)
    for w in range(1, windows):
        sums = _plus_term(sums, pairs, pivot + w - 1, height)
        for k in range(4):
            out[k, np.uintp(w)] += sums[k]


@compiled
def _shared_sums(
    pairs: PairedValues, windows: Windows, polynomial: tuple[float, ...], out: np.ndarray
) -> None:
    scale, first, begin = 1 / windows.half_width, windows.first, 0
    while begin < len(first):
        pivot = max(_stop(pairs, windows, begin), first[begin])
        end = max(begin + 1, count_below(first, pivot + 1))
        if len(polynomial) == 1 and _are_consecutive(pairs, windows, begin, end):
            _slide(pairs, first[begin], pivot, polynomial[0], out[:, begin:end])
            begin = end
            continue
        moments, reached = zeros(polynomial, 1), min(pivot, len(pairs.before))
        for w in range(end - 1, begin - 1, -1):
            start = min(first[np.uintp(w)], reached)
            _add_run(pairs, start, reached, pivot, scale, moments)
            reached = start
            sums = _weighted(polynomial, moments, (pivot - windows.centres[w]) * scale)
            _write_sums(sums, out, w)
        moments, reached = zeros(polynomial, 1), pivot
        for w in range(begin, end):
            stop = max(_stop(pairs, windows, w), reached)
            _add_run(pairs, reached, stop, pivot, scale, moments)
            reached = stop
            sums = _weighted(polynomial, moments, (pivot - windows.centres[w]) * scale)
            for k in range(4):
                out[k, np.uintp(w)] += lane(sums, k)
        begin = end


@compiled
def _separate_sums(pairs: PairedValues, windows: Windows, out: np.ndarray) -> None:
    for w in range(len(windows.first)):
        sums = spread(0.0)
        for i in range(windows.first[w], _stop(pairs, windows, w)):
            weight = height(windows.kernel, (i - windows.centres[w]) / windows.half_width)
            sums += _products(pairs, i) * weight
        _write_sums(sums, out, w)


def pair_sums(pairs: PairedValues, windows: Windows) -> np.ndarray:
    """Rows of the kernel-weighted sums of y², y d, d² and 1, with eight spare columns."""
    sums = np.empty((4, len(windows.first) + WIDTH))
    sums[:, -WIDTH:] = 1.0
    if len(windows.kernel.coefficients) == 1:
        _shared_sums(pairs, windows, tuple(windows.kernel.coefficients[0].tolist()), sums)
    else:
        _separate_sums(pairs, windows, sums)
    return sums
