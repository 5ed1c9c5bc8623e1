"""The steps of a stretch of time, stored compactly.

Where times are evenly spaced and the curves smooth, a step's Φ, B and g_j change slowly from one
step to the next. A whole run of steps is then stored as cubics in the step's number, checked
against further exact steps. Other steps are stored one by one.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lstat.simulation.process import Process
from lstat.simulation.recursion import STRIP, STRIP_LENGTH, TERMS
from lstat.simulation.schemes import Steps
from lstat.simulation.smoothness import SHORTEST_RUN, smooth_runs

Scheme = Callable[[np.ndarray, np.ndarray], Steps]

_DRAWS_A_BLOCK = 1 << 15  # with their durations they stay in the second-level cache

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

    @property
    def bounds(self) -> np.ndarray:
        return np.concatenate([self.first, self.first + self.length])

    def select(self, chosen: np.ndarray) -> "_Runs":
        first, length, counts, heads = (column[chosen] for column in self[:4])
        return _Runs(first, length, counts, heads, self.nodes[chosen.repeat(self.counts)])


def tabulate(
    process: Process, scheme: Scheme, times: np.ndarray, accuracy: float, batch: int
) -> Iterator[Table]:
    """The steps between ``times``, in tables that each hold at most ``batch`` single steps."""
    runs = _fitted_runs(process, scheme, times, accuracy, max(1, batch // _PROBES.size))
    edges = np.sort(np.concatenate([[0, times.size - 1], *(part.bounds for part in runs)]))
    begins, sizes = edges[::2], edges[1::2] - edges[::2]
    alone = (begins - np.cumsum(sizes) + sizes).repeat(sizes) + np.arange(sizes.sum())
    cuts = [0, *alone[batch::batch], times.size]
    for number, (begin, end) in enumerate(pairwise(cuts)):
        parts = [part.select((begin <= part.first) & (part.first < end)) for part in runs]
        first = alone[number * batch : (number + 1) * batch]
        if first.size:
            steps = scheme(times[first + 1, None], (times[first + 1] - times[first]) * process.N)
            parts.append(_Runs(first, np.ones_like(first), steps.counts, *_rows(steps)))
        yield _assemble(parts)


def _fitted_runs(
    process: Process, scheme: Scheme, times: np.ndarray, accuracy: float, at_once: int
) -> list[_Runs]:
    waiting, parts = smooth_runs(process.curves.values(), times, accuracy / 4), []
    while len(waiting):
        first, length = waiting[:at_once].T
        low, high = times[first + 1], times[first + length]
        ends = low[:, None] + (high - low)[:, None] * (_PROBES + 1) / 2
        steps = scheme(ends, (high - times[first]) / length * process.N)
        heads, nodes = (_FIT @ rows[:, ::2] for rows in _rows(steps))
        good = _interpolates(steps, accuracy)
        parts.append(_Runs(first, length, steps.counts, heads, nodes).select(good))
        first, length = first[~good], length[~good]
        halves = np.c_[np.r_[first, first + length // 2], np.r_[length // 2, (length + 1) // 2]]
        waiting = np.concatenate([waiting[at_once:], halves[halves[:, 1] >= SHORTEST_RUN]])
    return parts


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
    blocks = [(strips[a:b], int(drawn[b] - drawn[a])) for a, b in pairwise(edges)]
    return Table(strips, heads, nodes, blocks)
