"""The slowly moving mean, and what estimating it costs.

A local linear smoother removes the mean before anything else is fitted. It also removes some of
the process's slow motion, so the rest looks too quick to revert; a short window does the same.
To first order both add β / 2 · ∂ log f(0) to the contrast's gradient, where β / 2 is the share
of a degree of freedom that each observation loses: κ to the mean and 1 / size to the rate.
A penalty in the manner of restricted likelihood cancels that. In place of log f(0) it has the
mean of log f over the frequencies below about β, which stays finite at a unit root.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lstat.compiled import compiled, inner
from lstat.estimation.kernels import Kernel, Pieces, height
from lstat.estimation.windows import Observations, summed
from lstat.lanes import Lanes, log, spread
from lstat.models.sampled import System, filter_gain

_BINS_PER_HALF_WIDTH = 8
_MOST_LOST = 0.5


@inner(forceinline=True)
def bias_penalty(system: System, V: Lanes, lost: float) -> Lanes:
    """-β / 2 · log f, averaged near frequency zero by Poisson's kernel."""
    if not lost:
        return spread(0.0)
    gain = filter_gain(system, 1 / (1 + lost))
    return lost / 2 * log(gain * gain / V)


@inner(forceinline=True)
def position(positions: np.ndarray | None, i: int) -> float:
    return float(i) if positions is None else positions[i]


@compiled
def cut(count: int, positions: np.ndarray | None, width: float) -> np.ndarray:
    """Edges of runs of consecutive observations, each spanning less than ``width`` steps."""
    if positions is None:
        return np.append(np.arange(0, count, max(1, int(width))), count)
    edges = [0]
    for i in range(1, count):
        if positions[i] - positions[edges[-1]] >= width:
            edges.append(i)
    edges.append(count)
    return np.array(edges)


class _Bins(NamedTuple):
    edges: np.ndarray
    centres: np.ndarray
    means: np.ndarray
    levels: np.ndarray  # the smoothed mean
    lost: np.ndarray  # κ


@compiled
def _average(values: np.ndarray, positions: np.ndarray | None, bins: _Bins) -> None:
    for b in range(len(bins.centres)):
        start, stop = bins.edges[b], bins.edges[b + 1]
        bins.means[b] = summed(values[start:stop]) / (stop - start)
        if positions is None:
            bins.centres[b] = (start + stop - 1) / 2
        else:
            bins.centres[b] = summed(positions[start:stop]) / (stop - start)


@compiled
def _smooth(bins: _Bins, kernel: Pieces, half_width: float) -> None:
    centres, low = bins.centres, 0
    for b in range(len(centres)):
        while low < b and centres[low] < centres[b] + kernel.left * half_width:
            low += 1
        s0 = s1 = s2 = t0 = t1 = q0 = q1 = q2 = own = 0.0
        for j in range(low, len(centres)):
            x = (centres[j] - centres[b]) / half_width
            if x > kernel.right and j > b:
                break
            K = height(kernel, x) if kernel.left <= x <= kernel.right else 0.0
            K += 1e-9 * (j == b)
            own = K if j == b else own
            w, y = K * (bins.edges[j + 1] - bins.edges[j]), bins.means[j] - bins.means[b]
            s0, s1, s2, t0, t1 = s0 + w, s1 + w * x, s2 + w * x * x, t0 + w * y, t1 + w * x * y
            q0, q1, q2 = q0 + w * K, q1 + w * K * x, q2 + w * K * x * x
        if s0 * s2 - s1 * s1 <= 1e-9 * s0 * s0:  # a lone bin has no slope
            s1, s2 = 0.0, 1.0
        level, tilt = s2 / (s0 * s2 - s1 * s1), -s1 / (s0 * s2 - s1 * s1)
        bins.levels[b] = bins.means[b] + level * t0 + tilt * t1
        scatter = level * level * q0 + 2 * level * tilt * q1 + tilt * tilt * q2
        one_sided = kernel.left >= 0 or kernel.right <= 0
        bins.lost[b] = abs((1 if one_sided else 2) * level * own - scatter)


@compiled
def _subtract(
    values: np.ndarray, positions: np.ndarray | None, bins: _Bins, causal: bool, out: np.ndarray
) -> None:
    """Subtract a cubic through the levels: a kink would look like a jump in the noise."""
    x, y, last = bins.centres, bins.levels, len(bins.centres) - 1
    start = 0
    for b in range(-1, last + 1):
        left, right = max(b, 0), min(b + 1, last)
        stop = start
        if b == last or causal:
            stop = len(values) if b == last else bins.edges[min(b + 2, last + 1)]
        elif positions is None:
            stop = int(x[right]) + 1
        else:
            while stop < len(values) and positions[stop] <= x[right]:
                stop += 1
        c1 = c2 = c3 = 0.0
        level = values[0] if causal and b < 0 else y[left]
        if last and not causal:
            before, after = max(left - 1, 0), min(left + 1, last)
            c1 = (y[after] - y[before]) / (x[after] - x[before])
            if right > left:
                beyond, width = min(right + 1, last), x[right] - x[left]
                chord, end = (
                    (y[right] - y[left]) / width,
                    (y[beyond] - y[left]) / (x[beyond] - x[left]),
                )
                c2, c3 = (3 * chord - 2 * c1 - end) / width, (c1 + end - 2 * chord) / width**2
        origin = x[left]
        for i in range(np.uintp(start), np.uintp(stop)):
            t = position(positions, i) - origin
            out[i] = values[i] - (level + t * (c1 + t * (c2 + t * c3)))
        start = stop


@compiled
def _window_losses(
    bins: _Bins, kernel: Pieces, half_width: float, centres: np.ndarray, out: np.ndarray
) -> None:
    low = 0
    for w in range(len(centres)):
        while low < len(bins.centres) and bins.centres[low] < centres[w] + kernel.left * half_width:
            low += 1
        weight = squared = lost = 0.0
        for j in range(low, len(bins.centres)):
            x = (bins.centres[j] - centres[w]) / half_width
            if x > kernel.right:
                break
            K, count = height(kernel, x), bins.edges[j + 1] - bins.edges[j]
            weight, squared = weight + K * count, squared + K * K * count
            lost += K * count * bins.lost[j]
        out[w] = min(2 * (lost / weight + squared / weight**2), _MOST_LOST) if weight else 0.0


@dataclass(frozen=True)
class LocalMean:
    """A series' smoothed mean, and the observations less that mean. Time is counted in steps."""

    bins: _Bins
    half_width: float
    centred: np.ndarray

    def at(self, positions: np.ndarray) -> np.ndarray:
        x, y = self.bins.centres, self.bins.levels
        if len(x) > 1:  # the line goes on through the outer half of the first and last bins
            x, y = (np.r_[2 * z[0] - z[1], z, 2 * z[-1] - z[-2]] for z in (x, y))
        return np.interp(positions, x, y)

    def lost(self, kernel: Kernel, half_width: float, centres: np.ndarray) -> np.ndarray:
        """β for windows in ascending order."""
        out = np.empty(len(centres))
        _window_losses(self.bins, kernel.pieces, half_width, centres, out)
        return out


def local_mean(data: Observations, kernel: Kernel, half_width: float, finest: float) -> LocalMean:
    """Smooth over ``half_width``, for use in windows no narrower than ``finest``."""
    span = len(data.values) if data.positions is None else data.positions[-1]
    width = min(half_width, max(finest, half_width / 8), span / 2) / _BINS_PER_HALF_WIDTH
    edges = cut(len(data.values), data.positions, width)
    if kernel.is_causal:  # each bin is centred on the ones before it, so the first are short
        edges = np.union1d(
            edges,
            (1.3 ** np.arange(np.log(edges[min(4, len(edges) - 1)]) / np.log(1.3))).astype(
                np.int64
            ),
        )
    bins = _Bins(edges, *np.empty((4, len(edges) - 1)))
    _average(data.values, data.positions, bins)
    _smooth(bins, kernel.pieces, half_width)
    centred = np.empty(len(data.values))
    _subtract(data.values, data.positions, bins, kernel.is_causal, centred)
    return LocalMean(bins, half_width, centred)
