"""Ranking the start values, and choosing one in each basin."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from lstat.compiled import by_type, compiled, inner
from lstat.estimation.objective import Problem, evaluate_rows, profile
from lstat.estimation.sources import Custom, Grid, Pairs, Uneven, extend_lags, paired_with_lags
from lstat.estimation.space import Box, Space
from lstat.estimation.whittle import MAX_LAGS, inverse_autocovariance
from lstat.lanes import WIDTH, load, log, spread, store
from lstat.models.sampled import empty_system, memory, realise, sample

_LONGEST_FILTER = 2**14
_NEIGHBOURHOOD = 2.3  # in spacings: it spans the knight's move along a slanting valley


class Filters(NamedTuple):
    """The candidates' inverse filters, in batches of eight: they serve every window."""

    inverse: np.ndarray
    lags: np.ndarray
    constants: np.ndarray  # V and log V


NO_FILTERS = Filters(np.empty((0, 0, WIDTH)), np.empty(0, np.int64), np.empty((0, 2, WIDTH)))


@lru_cache(maxsize=8)
def candidate_filters(space: Space) -> Filters:
    batches = len(space.box.candidates) // WIDTH
    filters = Filters(
        np.zeros((batches, MAX_LAGS, WIDTH)),
        np.empty(batches, np.int64),
        np.empty((batches, 2, WIDTH)),
    )
    registers = np.empty((len(space.tape.code), WIDTH))
    _tabulate(space.box, registers, np.empty((_LONGEST_FILTER, WIDTH)), filters)
    space.reraise()
    return filters


@compiled
def _tabulate(box: Box, registers: np.ndarray, scratch: np.ndarray, filters: Filters) -> None:
    system = empty_system(box.order)
    for batch in range(len(filters.lags)):
        for column in range(WIDTH):
            for i in range(len(box.lower)):
                registers[i, column] = box.candidates[batch * WIDTH + column, i]
        realise(box.tape, registers, system)
        V = sample(system, 1.0)
        tolerance, lags = 1e-5, 0
        while not lags:
            lags = inverse_autocovariance(system, len(scratch), tolerance, scratch)
            tolerance *= 30
        filters.lags[batch] = min(lags, MAX_LAGS)
        for h in range(filters.lags[batch]):
            store(filters.inverse[batch], h, load(scratch, h))
        store(filters.constants[batch], 0, V)
        store(filters.constants[batch], 1, log(V) + memory(system.transition)[1])


@inner
def _rank_directly(_: Any, problem: Problem, filters: Filters, out: np.ndarray) -> None:
    evaluate_rows(problem, problem.box.candidates, out)


@inner
def _rank_by_lags(grid: Grid, problem: Problem, filters: Filters, out: np.ndarray) -> None:
    """Whittle's function, cut off where the window's autocovariance has faded into noise."""
    window, needed = problem.window, 0
    for lags in filters.lags:
        needed = max(needed, min(lags, window.count))
    while window.rough and window.lags < needed:
        tail = 0.0
        for h in range(window.lags - WIDTH, window.lags):
            tail = max(tail, abs(grid.products[h]))
        if tail < grid.products[0] * max(0.05, 4 / math.sqrt(window.size)):
            break
        extend_lags(grid, window, window.lags + 1)
    if not window.rough or window.lags == MAX_LAGS:
        evaluate_rows(problem, problem.box.candidates, out)
        return
    for batch in range(len(filters.lags)):
        lags, constants = min(window.lags, filters.lags[batch]), filters.constants[batch]
        V, squares = (
            load(constants, 0),
            paired_with_lags(grid, window, filters.inverse[batch], lags),
        )
        sums = squares / V, load(constants, 1) * (1 - window.lost / 2)
        value, _ = profile(problem.box, window, sums, spread(1.0))
        store(out[0], batch * WIDTH, value)


rank = by_type(
    {Grid: _rank_by_lags, Uneven: _rank_directly, Pairs: _rank_directly, Custom: _rank_directly}
)


@inner
def choose(
    box: Box, values: np.ndarray, margin: float, order: np.ndarray, chosen: np.ndarray
) -> int:
    """The best candidates within ``margin`` of the best that have no better neighbour."""
    best = math.inf
    for value in values:
        best = value if value < best else best
    ranked = 0
    for index in range(len(values)):
        value = values[index]
        if value <= best + margin and (ranked < len(order) or value < values[order[-1]]):
            ranked = min(ranked + 1, len(order))
            place = ranked - 1
            while place and values[order[place - 1]] > value:
                order[place], place = order[place - 1], place - 1
            order[place] = index
    count = 0
    for place in range(ranked):
        alone = True
        for better in range(place - 1, -1, -1):
            distance = 0.0
            for i in range(len(box.spacing)):
                gap = box.candidates[order[place], i] - box.candidates[order[better], i]
                distance += (gap / box.spacing[i]) ** 2
            if distance < _NEIGHBOURHOOD**2:
                alone = False
                break
        if alone and count < len(chosen):
            chosen[count], count = order[place], count + 1
    return count
