"""The OU model's estimates in closed form, from the sums of ``pairs.py``.

They minimise the contrast of ``objective.profile``. Three short loops over a stretch of windows
keep more of them in flight than one long loop would.
"""

import math
from typing import NamedTuple

import numpy as np

from lstat.compiled import compiled, inner
from lstat.estimation.status import AT_A_BOUND, CONSTANT_WINDOW, OK
from lstat.estimation.windows import Windows
from lstat.lanes import WIDTH, clip, if_positive, load, log, sqrt, store

_STRETCH = 256


class Limits(NamedTuple):
    slowest: float
    fastest: float
    variance_low: float
    variance_high: float


@compiled
def least_squares(
    sums: np.ndarray, windows: Windows, lag: float, limits: Limits, out: np.ndarray
) -> None:
    """Write rows of a and the variance to ``out``, and update the windows' codes."""
    rates, ratios, lost = np.empty(_STRETCH), np.empty(_STRETCH), np.zeros(_STRETCH)
    weakest, strongest = -math.expm1(-limits.slowest * lag), -math.expm1(-limits.fastest * lag)
    for first in range(0, len(out), _STRETCH):
        count, corrected = min(_STRETCH, len(out) - first), False
        for i in range(count):
            lost[i] = windows.lost[np.uintp(first + i)]
            corrected |= lost[i] > 0
        for i in range(0, count, WIDTH):
            y_y, y_d = load(sums[0], first + i), load(sums[1], first + i)
            scale, share = 1.0 / y_y, load(lost, i)
            pull, kept = -y_d * scale, 1.0 - share * 0.5
            r, residual = pull, load(sums[2], first + i) * scale - pull * pull
            if corrected:  # the penalty's pull on r is a quadratic's root nearer zero
                reach, leading = pull + share, 2.0 * kept + share
                root = sqrt(kept * kept * reach * reach - share * leading * residual)
                shift = if_positive(reach, (root - kept * reach) / leading, math.nan)
                r += if_positive(share, shift, 0.0)
            r = if_positive(r, r, 0.0)
            store(rates, i, r)
            r = clip(r, weakest, strongest)
            squares = (residual + (r - pull) * (r - pull)) * y_y
            store(ratios, i, 2.0 * squares / (load(sums[3], first + i) * kept * r * (2.0 - r)))
        for i in range(0, count, WIDTH):
            r = load(rates, i)
            rate = if_positive(r - 1e-5, -log(1.0 - r), r + r * r * 0.5) * (1 / lag)
            rate = if_positive(strongest - r, rate, limits.fastest)
            store(rates, i, if_positive(r - weakest, rate, limits.slowest))
        rows = slice(first, first + count)
        _finish(rates, ratios, limits, windows.codes[rows], out.reshape(-1)[2 * first :])


@inner
def _finish(
    rates: np.ndarray, ratios: np.ndarray, limits: Limits, codes: np.ndarray, out: np.ndarray
) -> None:
    """``ratios`` are the variances over the rates. Both loops vectorise, for want of branches."""
    slowest, fastest, low, high = limits
    for i in range(len(codes)):
        rate, variance, located = rates[i], rates[i] * ratios[i], codes[i]
        held = (slowest < fastest) & ((rate <= slowest) | (rate >= fastest))
        held |= (low < high) & ((variance <= low) | (variance >= high))
        found = held * AT_A_BOUND * (variance > 0) + (not variance > 0) * CONSTANT_WINDOW
        codes[i] = located + (located == OK) * found
        usable = 1.0 if (located == OK) & (variance > 0) else math.nan
        rates[i], ratios[i] = rate * usable, min(max(variance, low), high) * usable
    for i in range(len(codes)):
        out[2 * i], out[2 * i + 1] = rates[i], ratios[i]
