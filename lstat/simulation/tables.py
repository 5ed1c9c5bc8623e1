"""The steps of a stretch of time, stored compactly.

Where times are evenly spaced and the curves smooth, a step's Φ, B and g_j change slowly from one
step to the next. A whole run of steps is then stored as cubics in the step's number, checked against
further exact steps and against the curves at every observation. Other steps are stored one by one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lstat.compiled import compiled
from lstat.simulation.process import Process
from lstat.simulation.recursion import STRIP, STRIP_LENGTH, TERMS
from lstat.simulation.schemes import Steps

Scheme = Callable[[np.ndarray, np.ndarray], Steps]

_SHORTEST_RUN = 12
_DRAWS_A_BLOCK = 1 << 15  # with their durations they stay in the second-level cache
_CURVE_CHUNK = 1 << 13

# The cubic passes through every other one of these points and is checked at the rest.
_PROBES = -np.cos(np.linspace(0, np.pi, 2 * TERMS - 1))
_FIT = np.linalg.inv(np.vander(_PROBES[::2], increasing=True))
_PREDICT = np.vander(_PROBES[1::2], TERMS, increasing=True) @ _FIT


class Table(NamedTuple):
    """A run has ``TERMS`` rows, one a power, where a single step has one."""

    strips: np.ndarray  # of dtype STRIP, in the order of time
    heads: np.ndarray  # rows of Φ, flattened, then B
    nodes: np.ndarray  # rows of a node's duration, then its g
    blocks: list[tuple[np.ndarray, int]]  # the strips that draw their noise together; its size

    @property
    def nbytes(self) -> int:
        return self.strips.nbytes + self.heads.nbytes + self.nodes.nbytes


class _Runs(NamedTuple):
    first: np.ndarray
    length: np.ndarray
    counts: np.ndarray
    heads: np.ndarray  # (runs, terms, p² + p)
    nodes: np.ndarray  # (nodes, terms, 1 + p)


def tabulate(
    process: Process, scheme: Scheme, times: np.ndarray, accuracy: float, batch: int
) -> Table:
    """The steps between ``times``. ``scheme`` is asked for at most ``batch`` of them at once."""
    runs = _smooth_runs(times, _varying_values(process, times), accuracy / 4)
    parts, single = [], np.ones(times.size - 1, bool)
    groups = max(1, batch // _PROBES.size)
    while len(runs):
        first, length = runs[:groups].T
        low, high = times[first + 1], times[first + length]
        ends = low[:, None] + (high - low)[:, None] * (_PROBES + 1) / 2
        steps = scheme(ends, (high - times[first]) / length * process.N)
        heads, nodes = _rows(steps)
        good = _interpolates(steps, accuracy)
        kept = _FIT @ heads[good, ::2], _FIT @ nodes[good.repeat(steps.counts), ::2]
        parts.append(_Runs(first[good], length[good], steps.counts[good], *kept))
        for start, count in runs[:groups][good]:
            single[start : start + count] = False
        first, length = first[~good], length[~good]
        halves = np.c_[np.r_[first, first + length // 2], np.r_[length // 2, (length + 1) // 2]]
        runs = np.concatenate([runs[groups:], halves[halves[:, 1] >= _SHORTEST_RUN]])
    alone = np.flatnonzero(single)
    for start in range(0, alone.size, batch):
        first = alone[start : start + batch]
        steps = scheme(times[first + 1, None], (times[first + 1] - times[first]) * process.N)
        parts.append(_Runs(first, np.ones_like(first), steps.counts, *_rows(steps)))
    return _assemble(parts)


def single_step(steps: Steps) -> Table:
    return _assemble([_Runs(np.array([0]), np.array([1]), steps.counts, *_rows(steps))])


def _rows(steps: Steps) -> tuple[np.ndarray, np.ndarray]:
    groups, size, p = steps.output.shape
    heads = np.concatenate([steps.transition.reshape(groups, size, p * p), steps.output], axis=2)
    durations = np.broadcast_to(steps.durations[:, None, None], (len(steps.durations), size, 1))
    return heads, np.concatenate([durations, steps.weights], axis=2)


def _interpolates(steps: Steps, accuracy: float) -> np.ndarray:
    """For each group, whether the cubic predicts the steps it was not fitted to."""

    def misses(values: np.ndarray, floor: float | np.ndarray) -> np.ndarray:
        flat = values.reshape(*values.shape[:2], np.prod(values.shape[2:]))
        error = np.abs(_PREDICT @ flat[:, ::2] - flat[:, 1::2]).max(1)
        return (error > accuracy * np.abs(flat).max(1) + floor).any(1)  # type: ignore[no-any-return]

    groups, _, p = steps.output.shape
    owners = np.arange(groups).repeat(steps.counts)
    largest = np.zeros((groups, p))
    np.maximum.at(largest, owners, np.abs(steps.weights).max(1))
    # On short steps Φ is nearly I, and what matters is its distance from I.
    change = steps.transition - np.eye(p)
    bad = misses(change, 1e-14 + accuracy * 1e-2 * np.abs(change).max((1, 2, 3))[:, None])
    bad |= misses(steps.output, 1e-14 * np.abs(steps.output).max((1, 2))[:, None])
    bad[owners[misses(steps.weights, accuracy * largest[owners])]] = True
    return ~bad  # type: ignore[no-any-return]


def _varying_values(process: Process, times: np.ndarray) -> np.ndarray:
    curves = [c for c in process.curves.values() if not getattr(c, "is_constant", False)]
    values = np.empty((len(curves), times.size))
    for row, curve in zip(values, curves, strict=True):
        for start in range(0, times.size, _CURVE_CHUNK):
            row[start : start + _CURVE_CHUNK] = curve(times[start : start + _CURVE_CHUNK])
    return values


@compiled
def _smooth_runs(times: np.ndarray, curves: np.ndarray, accuracy: float) -> np.ndarray:
    """Rows of (first step, number of steps) on which times are even and every curve is a cubic."""
    steps = times.size - 1
    runs = np.empty((steps // _SHORTEST_RUN + 1, 2), np.int64)
    found, first, length = 0, 0, steps
    while steps - first >= _SHORTEST_RUN:
        length = min(length, steps - first)
        smooth = True
        for stride in (max(1, length // 8), 1):  # most failures show at a few points
            for row in range(len(curves)):
                smooth = smooth and _is_cubic(
                    curves[row, first : first + length + 1], stride, accuracy
                )
            smooth = smooth and _is_even(times[first : first + length + 1], stride)
        if smooth:
            runs[found, 0], runs[found, 1] = first, length
            found, first, length = found + 1, first + length, 2 * length
        elif length > _SHORTEST_RUN:
            length = max(_SHORTEST_RUN, length // 2)
        else:
            first += _SHORTEST_RUN // 2
    return runs[:found]


@compiled
def _is_even(times: np.ndarray, stride: int) -> bool:
    step = (times[-1] - times[0]) / (times.size - 1)
    slack = 1e-10 * step + 1e-15 * max(abs(times[0]), abs(times[-1]))
    later, misses = times[1:], 0
    for k in range(later.size // stride):
        misses += abs(later[k] - times[k] - step) > slack
    return misses == 0


@compiled
def _is_cubic(values: np.ndarray, stride: int, accuracy: float) -> bool:
    last = values.size - 1
    a, b = last // 4, last - last // 4
    # Newton's divided differences through the points 0, a, b and last.
    left, middle = (values[a] - values[0]) / a, (values[b] - values[a]) / (b - a)
    right = (values[last] - values[b]) / (last - b)
    second = (middle - left) / b
    third = ((right - middle) / (last - a) - second) / last
    slack = accuracy * max(abs(values[0]), abs(values[a]), abs(values[last]))
    start, misses = values[0], 0
    if stride > 1:
        for k in range(0, last, stride):
            misses += (
                abs(start + k * (left + (k - a) * (second + (k - b) * third)) - values[k]) > slack
            )
        return misses == 0
    for k in range(last):
        x = float(k)
        misses += abs(start + x * (left + (x - a) * (second + (x - b) * third)) - values[k]) > slack
    return misses == 0


def _assemble(parts: list[_Runs]) -> Table:
    """Cut the runs into strips, and the strips into blocks."""
    first, length, counts = (np.concatenate([part[i] for part in parts]) for i in range(3))
    heads = np.concatenate([part.heads.reshape(-1, part.heads.shape[2]) for part in parts])
    nodes = np.concatenate([part.nodes.reshape(-1, part.nodes.shape[2]) for part in parts])
    terms = np.where(length > 1, TERMS, 1)
    longest = np.clip(_DRAWS_A_BLOCK // np.maximum(counts, 1), 32, STRIP_LENGTH)

    order = np.argsort(first)
    cuts = -(-length // longest)[order]
    run = order.repeat(cuts)
    offset = (np.arange(run.size) - (np.cumsum(cuts) - cuts).repeat(cuts)) * longest[run]
    strips = np.empty(run.size, STRIP)
    strips["first"] = first[run] + offset
    strips["length"] = np.minimum(longest[run], length[run] - offset)
    strips["count"] = counts[run]
    strips["head"] = (np.cumsum(terms) - terms)[run]
    strips["node"] = (np.cumsum(terms * counts) - terms * counts)[run]
    strips["pace"] = np.where(length > 1, 2 / np.maximum(length - 1, 1), 0.0)[run]
    strips["position"] = offset * strips["pace"] - 1

    drawn = np.r_[0, np.cumsum(strips["length"] * counts[run])]
    edges = np.r_[np.flatnonzero(np.diff(drawn[:-1] // _DRAWS_A_BLOCK, prepend=-1)), run.size]
    blocks = [
        (strips[a:b], int(drawn[b] - drawn[a])) for a, b in zip(edges, edges[1:], strict=False)
    ]
    return Table(strips, heads, nodes, blocks)
