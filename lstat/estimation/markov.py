"""An order-one model without measurement errors, at any times: each term reads two observations.

So a window comes down to sums of y², y d, d² and 1 for each length of step. Those of one step
are the sums that windows share (pairs.py), and gaps in a grid add a few whole steps. Irregular
steps all differ, but a term is a smooth function of its step's logarithm: each is shared out
among the eight Chebyshev nodes of its half octave, which is exact to 1e-10.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from lstat.compiled import inner
from lstat.estimation.kernels import height
from lstat.estimation.windows import Observations, Windows, count_below
from lstat.lanes import WIDTH, Lanes, if_positive, load, log, spread, store, zeros
from lstat.models.algebra import output_variance
from lstat.models.sampled import System, discretise

_WHOLE_STEPS = 16
_BINS = 40  # half octaves around the usual step
_FEWEST_BINNED = 256  # fewer terms cost less than their nodes would
_STEP, _SQUARES, _WEIGHT = 0, 1, 4  # rows of the groups; the squares are y², y d and d²

_NODES = (1 - np.cos(np.pi * (np.arange(WIDTH) + 0.5) / WIDTH)) / 2
_LAGRANGE = np.linalg.inv(np.vander(_NODES - 0.5))  # a column a node, highest power first
_NODE_STEPS = 2 ** ((np.arange(_BINS)[:, None] - _BINS / 2 + _NODES).ravel() / 2)
_STEPS = np.r_[1 : _WHOLE_STEPS + 1, _NODE_STEPS]


class Markov(NamedTuple):
    positions: np.ndarray  # of all observations
    unit_sums: np.ndarray  # ``pair_sums`` by window
    others: np.ndarray  # see ``other_terms``
    roughness: float
    groups: np.ndarray  # a column for each length of step


def group_table(terms: int) -> np.ndarray:
    """Room for the groups of a window of that many terms."""
    return np.empty((_WEIGHT + 1, len(_STEPS) + terms))


def other_terms(data: Observations, on_grid: bool) -> np.ndarray:
    """Rows of position, step, y and d; off a grid also of the step's place among the bins."""
    assert data.positions is not None
    steps = np.diff(data.positions)
    starts = np.flatnonzero(steps > 1) if on_grid else slice(len(steps))
    before, steps = data.values[starts], steps[starts]
    rows = [data.positions[starts], steps, before, data.values[1:][starts] - before]
    return np.array(rows if on_grid else [*rows, 2 * np.log2(steps) + _BINS / 2])


@inner(forceinline=True)
def _start_group(groups: np.ndarray, column: int, step: float) -> None:
    for row in range(_WEIGHT + 1):
        groups[row, np.uintp(column)] = step * (row == _STEP)


@inner(forceinline=True)
def _share_out(groups: np.ndarray, place: float, weight: float, products: Any) -> None:
    x, shares = place - math.floor(place) - 0.5, spread(0.0)
    for power in range(WIDTH):
        shares = shares * x + load(_LAGRANGE, power)
    first = _WHOLE_STEPS + WIDTH * int(place)
    for k in range(len(products)):
        sums = groups[_SQUARES + k]
        store(sums, first, load(sums, first) + shares * (weight * products[k]))


@inner
def open_markov(data: Markov, windows: Windows, window: Any) -> None:
    w, groups, others = window.index, data.groups, data.others
    first, last = data.positions[windows.first[w]], data.positions[windows.last[w]]
    start, stop = count_below(others[0], first), count_below(others[0], last)
    binned = len(others) > 4 and stop - start >= _FEWEST_BINNED
    count = len(_STEPS) if binned else _WHOLE_STEPS
    for column in range(count):
        _start_group(groups, column, _STEPS[column])
    for k in range(4):
        groups[_SQUARES + k, 0] = data.unit_sums[k, w]
    total, power, scale = groups[_WEIGHT, 0], groups[_SQUARES, 0], 1 / windows.half_width
    for i in range(np.uintp(start), np.uintp(stop)):
        step, y, change = others[1, i], others[2, i], others[3, i]
        weight = height(windows.kernel, (others[0, i] - windows.centres[w]) * scale)
        products = y * y, y * change, change * change, 1.0
        total, power = total + weight, power + weight * products[0]
        if binned and 0 <= others[4, i] < _BINS:
            _share_out(groups, others[4, i], weight, products)
            continue
        column = int(min(step, _WHOLE_STEPS)) - 1
        if step != column + 1:
            column, count = count, count + 1
            _start_group(groups, column, step)
        for k in range(len(products)):
            groups[_SQUARES + k, np.uintp(column)] += weight * products[k]
    window.groups, window.term_weight, window.power = count, total, power / total
    window.size = total / data.roughness
    window.step = (last - first) / (windows.last[w] - windows.first[w])


@inner(forceinline=True)
def pair_squares(transition: Lanes, moments: np.ndarray) -> Lanes:
    """Σ (d + r y)², from the sums of y², y d and d²."""
    pull = 1.0 - transition
    return moments[2] + pull * (2 * moments[1] + pull * moments[0])


@inner
def markov_sums(
    data: Markov, window: Any, system: System, _: Lanes, __: Lanes
) -> tuple[Lanes, Lanes]:
    transition, noise = zeros(system.B, system.B), zeros(system.B, system.B)
    squares, logs = spread(0.0), if_positive(-system.A[0], 0.0, math.nan)
    for column in range(window.groups):
        group = data.groups[:, column]
        if group[_WEIGHT]:
            discretise(system, group[_STEP], transition, noise)
            V = output_variance(system.B, noise)
            squares += pair_squares(transition[0], group[_SQUARES:]) / V
            logs += log(V) * group[_WEIGHT]
    return squares / window.term_weight, logs / window.term_weight
