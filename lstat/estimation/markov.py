"""An order-one model without measurement errors, at any times: each term reads two observations.

Terms of one step come from the sums that windows share (pairs.py). Of the rest, those of the same
few whole steps, as gaps in a grid make them, are summed once a window.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from lstat.compiled import inner
from lstat.estimation.kernels import height
from lstat.estimation.windows import Observations, Windows, count_below
from lstat.lanes import Lanes, if_positive, log, spread, zeros
from lstat.models.algebra import output_variance
from lstat.models.sampled import System, discretise

WHOLE_STEPS = 16
_STEP, _SQUARES, _WEIGHT = 0, 1, 4  # a group's columns; the squares are y², y d and d²


class Markov(NamedTuple):
    positions: np.ndarray  # of all observations
    unit_sums: np.ndarray  # ``pair_sums`` by window
    others: np.ndarray  # rows of the other terms' position, step, y and d
    roughness: float
    groups: np.ndarray


def other_terms(data: Observations, on_grid: bool) -> np.ndarray:
    assert data.positions is not None
    steps = np.diff(data.positions)
    starts = np.flatnonzero(steps > 1) if on_grid else np.arange(len(steps))
    before = data.values[starts]
    return np.array(
        [data.positions[starts], steps[starts], before, data.values[starts + 1] - before]
    )


@inner(forceinline=True)
def _start_group(groups: np.ndarray, row: int, step: float) -> None:
    for column in range(_WEIGHT + 1):
        groups[row, column] = step * (column == _STEP)


@inner
def open_markov(data: Markov, windows: Windows, window: Any) -> None:
    w, groups, others = window.index, data.groups, data.others
    first, last = data.positions[windows.first[w]], data.positions[windows.last[w]]
    for row in range(WHOLE_STEPS):
        _start_group(groups, row, row + 1)
    for k in range(4):
        groups[0, _SQUARES + k] = data.unit_sums[k, w]
    count, total, power, scale = (
        WHOLE_STEPS,
        groups[0, _WEIGHT],
        groups[0, _SQUARES],
        1 / windows.half_width,
    )
    for i in range(np.uintp(count_below(others[0], first)), np.uintp(count_below(others[0], last))):
        step, y, change = others[1, i], others[2, i], others[3, i]
        weight = height(windows.kernel, (others[0, i] - windows.centres[w]) * scale)
        row = int(min(step, WHOLE_STEPS)) - 1
        if step != row + 1:
            row, count = count, count + 1
            _start_group(groups, row, step)
        group = groups[np.uintp(row)]
        group[_SQUARES] += weight * y * y
        group[_SQUARES + 1] += weight * y * change
        group[_SQUARES + 2] += weight * change * change
        group[_WEIGHT] += weight
        total, power = total + weight, power + weight * y * y
    window.groups, window.term_weight, window.power = count, total, power / total
    window.size, window.step = (
        total / data.roughness,
        (last - first) / (windows.last[w] - windows.first[w]),
    )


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
    for row in range(window.groups):
        group = data.groups[row]
        if group[_WEIGHT]:
            discretise(system, group[_STEP], transition, noise)
            V = output_variance(system.B, noise)
            squares += pair_squares(transition[0], group[_SQUARES:]) / V
            logs += log(V) * group[_WEIGHT]
    return squares / window.term_weight, logs / window.term_weight
