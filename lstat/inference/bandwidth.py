"""The automatic bandwidth: an unbiased estimate of a local line's error, minimised.

The criterion is Mallows's Cp on the pseudo-values. Their variances are the sandwich's, so it
allows for dependence and heavy tails, and no candidate needs a fit of its own.
"""

import math
from typing import NamedTuple

import numpy as np

from lstat.estimation.design import Design
from lstat.estimation.kernels import KERNELS, Kernel
from lstat.inference.influence import Influence, Tracks
from lstat.inference.quantities import slowest_rate
from lstat.inference.smoothing import misfits

# Too narrow a window costs far more than too wide a one, so a degree of freedom is charged more
# than Cp's 2. The mean's is dearer still: it competes with slow mean reversion.
_PRICE = 2.8
_PRICE_OF_MEAN = 5.0
# Less its mean over a half-width h, even a random walk seems to revert within about h / 2.5.
_MEMORIES_IN_MEAN = 8
_MEMORIES = 20  # a narrower window gets the rate to no better than a quarter
_RUNGS_PER_DOUBLING = 3
_LINEAR_ERROR = 0.2  # the relative error of a pilot that can be linearised around
_CLOSE_ENOUGH = 1.6  # a pilot this near to the one wanted is kept


class HalfWidths(NamedTuple):
    """In steps. The mean and the variance often move at another pace than the dynamics."""

    dynamics: float
    variance: float
    mean: float


class Choice(NamedTuple):
    half_widths: HalfWidths
    candidates: np.ndarray
    criterion: np.ndarray
    influence: Influence


def two_sided(kernel: Kernel) -> Kernel:
    """The kernel for pilots and for the criterion."""
    return kernel if kernel.is_two_sided else KERNELS["epanechnikov"]


def narrowest(design: Design) -> float:
    """The half-width that leaves 25 terms a parameter on each side."""
    per_term = design.span / max(design.series.count - 1, 1) * design.spacing
    return min(25 * len(design.model.parameters) * per_term, design.span)


def pilot_width(design: Design) -> float:
    """Narrow enough that one Newton step removes its bias, wide enough to linearise around."""
    terms = design.series.count / design.spacing
    share = terms**-0.25 * max(1, len(design.model.dynamics) / 1.5)
    return max(design.span * min(share, 0.5), narrowest(design))


def criterion(
    tracks: Tracks, kernel: Kernel, design: Design, shortest: float = 0.0, price: float = _PRICE
) -> tuple[np.ndarray, np.ndarray]:
    """Candidate half-widths up to the whole span, and Cp at each above its minimum."""
    lowest = min(max(narrowest(design), shortest, 3 * float(tracks.widths.max())), design.span)
    rungs = int(math.log2(design.span / lowest) * _RUNGS_PER_DOUBLING)
    candidates = design.span * 2.0 ** (np.arange(-rungs, 1) / _RUNGS_PER_DOUBLING)
    squares, freedom = misfits(tracks, kernel.pieces, candidates)
    values = squares + price * freedom
    return candidates, values - values.min()


def _best(candidates: np.ndarray, values: np.ndarray) -> float:
    """The widest of the best."""
    return float(candidates[::-1][np.argmin(values[::-1])])


def choose_bandwidth(design: Design) -> Choice:
    """Choose the three half-widths, renewing the pilot until it suits them."""
    kernel, usual = two_sided(design.options.kernel), pilot_width(design)
    free = design.options.free
    apart = design.model.has_variance and "variance" in free and len(free) > 1
    pilot = mean_width = usual
    for _ in range(5):
        influence = Influence(design.centred(kernel, mean_width, pilot), kernel, pilot)
        memory = _memory(influence)
        shortest = 0.0 if free == ["variance"] else _MEMORIES * memory
        dynamics = influence.parameters.rows(slice(len(free) - apart))
        candidates, values = criterion(dynamics, kernel, design, shortest)
        half_width, used_mean, used_pilot = _best(candidates, values), mean_width, pilot
        if influence.data.mean:
            shortest = _MEMORIES_IN_MEAN * memory
            mean_width = _best(*criterion(influence.mean, kernel, design, shortest, _PRICE_OF_MEAN))
        vagueness = min((_relative_error(influence) / _LINEAR_ERROR) ** 2, 9.0)
        pilot = min(max(min(half_width, usual), used_pilot * vagueness), design.span)
        ratios = np.abs(np.log([pilot / used_pilot, mean_width / used_mean]))
        if ratios.max() < math.log(_CLOSE_ENOUGH):
            break
    variance_width = half_width
    if apart:
        own = _best(*criterion(influence.parameters.rows(slice(-1, None)), kernel, design))
        variance_width = own if own * _CLOSE_ENOUGH < half_width else half_width
    return Choice(HalfWidths(half_width, variance_width, used_mean), candidates, values, influence)


def _memory(influence: Influence) -> float:
    """The pilot's median time to revert, in steps; shorter if part of it reverts much faster."""
    design = influence.data.design
    rates = np.sort(slowest_rate(design.model, influence.pilot) * design.series.step)
    rates = rates[rates > 0]
    return (
        1 / max(rates[len(rates) // 2], rates[len(rates) * 9 // 10] / 8) if len(rates) else math.inf
    )


def _relative_error(influence: Influence) -> float:
    """The upper quartile of the relative standard error of the pilot's vaguest parameter."""
    design, tracks, cells = (
        influence.data.design,
        influence.parameters,
        influence.runs.first_cell[:-1],
    )
    window = design.series.count * min(1.7 * influence.half_width / design.span, 1)
    sizes = influence.runs.nudges.T[: len(tracks.values)]
    with np.errstate(all="ignore"):
        shares = influence.information_shares[:, cells]
        errors = np.sqrt(tracks.typical[:, cells] * shares * tracks.counts[cells] / window) / sizes
    if design.model.order == 1:  # linear in a slow rate, however vague
        errors = errors[:1] * np.minimum(
            slowest_rate(design.model, influence.pilot) * design.series.step, 1
        )
    errors = np.sort(errors[:, np.isfinite(errors).all(axis=0)], axis=1)
    return float(errors[:, 3 * errors.shape[1] // 4].max()) if errors.size else math.inf
