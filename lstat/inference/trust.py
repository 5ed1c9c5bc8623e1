"""Doubts about an estimate that the search cannot see."""

from functools import partial

import numpy as np

from lstat.estimation.design import spikes_in
from lstat.estimation.status import (
    NO_DATA_NEARBY,
    NO_MEAN_REVERSION,
    NOT_CONVERGED,
    NOT_IDENTIFIED,
    OK,
    OUTLIER,
)
from lstat.inference.curve import Curve
from lstat.inference.quantities import slowest_rate
from lstat.inference.smoothing import smooth

_DETECTABLE = 1.7  # standard errors from zero: about a one-sided test at 5 %
_CLEAR = 5.0  # beyond this many, changing volatility cannot explain a rate away


def status(
    curve: Curve, centres: np.ndarray, estimates: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """The search's codes, with those doubts added."""
    codes = codes.copy()
    if set(curve.design.model.dynamics) & set(curve.options.free):
        vague = _reversion_is_undetectable(curve, centres, estimates)
        codes[vague & (codes != NOT_CONVERGED)] = NO_MEAN_REVERSION
        if curve.design.model.order == 1:
            codes[(codes == OK) & _is_white(curve, estimates)] = NOT_IDENTIFIED
    found = np.isfinite(estimates[:, 0])
    codes[found & _is_far_from_data(curve, centres)] = NO_DATA_NEARBY
    codes[found & _sees_a_spike(curve, centres)] = OUTLIER
    return codes


def _reversion_is_undetectable(
    curve: Curve, centres: np.ndarray, estimates: np.ndarray
) -> np.ndarray:
    design, kernel, width = curve.design, curve.options.kernel, curve.half_width
    left, right = kernel.pieces[:2]
    covered = np.minimum(centres + right * width, design.span) - np.maximum(
        centres + left * width, 0
    )
    duration = np.maximum(covered / (right - left) / kernel.roughness, 1)
    rate = slowest_rate(design.model, estimates) * design.series.step
    lost = curve.data.lost(kernel, width, centres) * design.series.count / design.span
    # Removing the mean leaves a rate in a random walk, even after the correction.
    excess = rate - 1.4 * np.maximum(lost - 2 / duration, 0)
    # Near zero a rate's estimate has variance 2 a / T, at the a found before the correction.
    std_err = np.sqrt(2 * np.maximum(rate + lost, 0) / duration)
    doubtful = (excess > _DETECTABLE * std_err) & (excess < _CLEAR * std_err)
    if design.model.order == 1 and doubtful.any():
        tracks = curve.influence.derived(partial(slowest_rate, design.model))
        sandwich = smooth(tracks, kernel, [width], 0, centres[doubtful]).std_err[0]
        std_err[doubtful] = np.fmax(std_err[doubtful], sandwich * design.series.step)
    return excess <= _DETECTABLE * std_err


def _is_white(curve: Curve, estimates: np.ndarray) -> np.ndarray:
    """Whether the correlation at one lag is within two standard errors of zero."""
    design, series = curve.design, curve.design.series
    if series.irregular is not None or "variance" not in curve.options.free:
        return np.zeros(len(estimates), bool)  # shorter steps, or the variance, still tell the rate
    terms = min(curve.half_width / curve.options.kernel.roughness / design.span, 1) * series.count
    rate = slowest_rate(design.model, estimates) * series.step * design.lag
    return np.exp(-2 * rate) * terms / design.spacing < 4


def _is_far_from_data(curve: Curve, centres: np.ndarray) -> np.ndarray:
    """Beyond the series' ends, or deep inside a gap."""
    span, positions = curve.design.span, curve.design.present.positions
    far = (centres < -1) | (centres > span + 1)
    if positions is not None:
        after = np.searchsorted(positions, centres).clip(1, len(positions) - 1)
        distance = np.minimum(centres - positions[after - 1], positions[after] - centres)
        far |= distance > min(curve.half_width, span / 4) / 2
    return far


def _sees_a_spike(curve: Curve, centres: np.ndarray) -> np.ndarray:
    """One that could not be left out, in the window or through the mean."""
    series, spikes = curve.design.series, spikes_in(curve.design.series)
    if not len(spikes):
        return np.zeros(len(centres), bool)
    spikes = curve.design.positions(series.times[spikes])
    reach = curve.half_width + curve.half_widths.mean * bool(curve.data.mean)
    first, stop = (
        np.searchsorted(spikes, centres + end * reach) for end in curve.options.kernel.pieces[:2]
    )
    return stop > first
