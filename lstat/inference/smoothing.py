"""Local polynomial regression on pseudo-values, with its variance and its leverage."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lstat.compiled import compiled, inner
from lstat.estimation.kernels import Kernel, Pieces, height
from lstat.estimation.windows import count_below
from lstat.inference.influence import Tracks

_MOST_TARGETS = 2048
_SCORE_KURTOSIS = 14  # of a squared normal, less one


class Smoothed(NamedTuple):
    """A row for each track."""

    values: np.ndarray
    std_err: np.ndarray
    doubt: np.ndarray  # one over the standard error's degrees of freedom
    path_length: np.ndarray  # the angle through which the standardised error turns, in all


@inner
def _kernel_weights(
    tracks: Tracks, kernel: Pieces, centre: float, half_width: float, x: np.ndarray, K: np.ndarray
) -> tuple[int, int]:
    """Scaled distances and kernel weights of the cells in a window, and their range."""
    left, right = centre + kernel.left * half_width, centre + kernel.right * half_width
    low = max(count_below(tracks.centres, left) - 1, 0)
    high = min(count_below(tracks.centres, right) + 1, len(tracks.centres))
    for cell in range(low, high):
        middle, half = tracks.centres[cell], tracks.widths[cell] / 2
        start, stop = max(middle - half, left), min(middle + half, right)
        x[cell] = (middle - centre) / half_width
        inside = height(kernel, ((start + stop) / 2 - centre) / half_width)
        K[cell] = inside * (stop - start) / (2 * half) if stop > start else 0.0
    return low, high


@inner
def _inverse_moments(
    x: np.ndarray, K: np.ndarray, weights: np.ndarray, degree: int
) -> tuple[float, float, float, float]:
    """The first row of the inverse moment matrix, and for a line also its last entry."""
    s0 = s1 = s2 = s3 = s4 = 0.0
    for i in range(len(x)):
        w, square = K[i] * weights[i], x[i] * x[i]
        s0, s1, s2 = s0 + w, s1 + w * x[i], s2 + w * square
        s3, s4 = s3 + w * square * x[i], s4 + w * square * square
    line = s0 * s2 - s1 * s1
    minors = s2 * s4 - s3 * s3, s2 * s3 - s1 * s4, s1 * s3 - s2 * s2
    parabola = s0 * minors[0] + s1 * minors[1] + s2 * minors[2]
    # Too few cells for the degree lower it.
    if degree == 2 and parabola > 1e-7 * s0 * s2 * s4:
        return minors[0] / parabola, minors[1] / parabola, minors[2] / parabola, 0.0
    if degree and line > 1e-3 * s0 * s2:
        return s2 / line, -s1 / line, 0.0, s0 / line
    return 1 / s0, 0.0, 0.0, 0.0


@compiled
def _smooth(
    tracks: Tracks,
    kernel: Pieces,
    half_widths: np.ndarray,
    degree: int,
    at: np.ndarray,
    out: Smoothed,
) -> None:
    x, K = np.empty(len(tracks.centres)), np.empty(len(tracks.centres))
    previous = np.zeros(tracks.values.shape)
    noise = _SCORE_KURTOSIS / (_SCORE_KURTOSIS + tracks.counts)  # the share of a squared variance
    for target in range(len(at)):
        low = high = 0
        for k in range(len(tracks.values)):
            if k == 0 or half_widths[k] != half_widths[k - 1]:
                low, high = _kernel_weights(tracks, kernel, at[target], half_widths[k], x, K)
            weights, values = tracks.weights[k, low:high], tracks.values[k, low:high]
            c0, c1, c2, _ = _inverse_moments(x[low:high], K[low:high], weights, degree)
            value = variance = shared = scatter = 0.0
            for i in range(high - low):
                cell = np.uintp(low + i)
                share = (c0 + x[cell] * (c1 + x[cell] * c2)) * K[cell] * weights[i]
                value += share * values[i]
                part = share * share * tracks.variances[k, cell]
                variance += part
                scatter += part * part * noise[cell]
                shared += share * previous[k, cell] * tracks.variances[k, cell]
                previous[k, cell] = share
            out.values[k, target] = value if variance > 0 else math.nan
            out.std_err[k, target] = math.sqrt(variance) if variance > 0 else math.nan
            out.doubt[k, target] = scatter / (2 * variance * variance)
            if target and variance > 0:
                correlation = shared / (out.std_err[k, target] * out.std_err[k, target - 1])
                turn = math.acos(min(correlation, 1.0)) if correlation > 0 else math.pi / 2
                out.path_length[k] += turn


def smooth(
    tracks: Tracks, kernel: Kernel, half_widths: ArrayLike, degree: int, at: np.ndarray
) -> Smoothed:
    """The local polynomial's level at ascending positions, with a half-width for each track."""
    widths = np.asarray(half_widths, dtype=float)
    count = max(_MOST_TARGETS, math.ceil(16 * (at[-1] - at[0]) / widths.min()))
    targets = (
        np.require(at, float, ["C", "W"]) if len(at) <= count else np.linspace(at[0], at[-1], count)
    )
    values, std_err, doubt = np.empty((3, len(widths), len(targets)))
    out = Smoothed(values, std_err, doubt, np.zeros(len(widths)))
    _smooth(tracks, kernel.pieces, widths, degree, targets, out)
    if len(targets) == len(at):
        return out
    values, std_err, doubt = (
        np.array([np.interp(at, targets, row) for row in table]) for table in out[:3]
    )
    return Smoothed(values, std_err, doubt, out.path_length)


@compiled
def misfits(tracks: Tracks, kernel: Pieces, half_widths: np.ndarray) -> np.ndarray:
    """For each half-width: a local line's standardised squared residuals, and its leverage.

    One line serves all the cells within an eighth of a half-width, which makes this linear in
    the number of cells.
    """
    centres, out = tracks.centres, np.zeros((2, len(half_widths)))
    x, K = np.empty(len(centres)), np.empty(len(centres))
    for rung, half_width in enumerate(half_widths):
        start = 0
        while start < len(centres):
            stop = count_below(centres, centres[start] + half_width / 4)
            centre = (centres[start] + centres[stop - 1]) / 2
            low, high = _kernel_weights(tracks, kernel, centre, half_width, x, K)
            for k in range(len(tracks.values)):
                weights, values = tracks.weights[k], tracks.values[k]
                c0, c1, _, c3 = _inverse_moments(x[low:high], K[low:high], weights[low:high], 1)
                t0 = t1 = 0.0
                for cell in range(np.uintp(low), np.uintp(high)):
                    term = K[cell] * weights[cell] * values[cell]
                    t0, t1 = t0 + term, t1 + term * x[cell]
                for cell in range(max(start, low), min(stop, high)):
                    if weights[cell] > 0:
                        level, tilt = c0 + c1 * x[cell], c1 + c3 * x[cell]
                        residual = values[cell] - level * t0 - tilt * t1
                        out[0, rung] += residual * residual / tracks.typical[k, cell]
                        out[1, rung] += (level + tilt * x[cell]) * K[cell] * weights[cell]
            start = stop
    return out
