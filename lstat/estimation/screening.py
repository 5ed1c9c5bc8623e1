"""Ranking the start values, and choosing one in each basin."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from lstat.compiled import by_type, compiled, inner
from lstat.estimation.newton import VALUE
from lstat.estimation.objective import Problem, evaluate_rows, profile
from lstat.estimation.sources import WHITTLE, Grid, extend_lags, paired_with_lags
from lstat.estimation.space import NEIGHBOURHOOD, Box, Space
from lstat.estimation.whittle import FIRST_LAGS, MAX_LAGS, inverse_autocovariance
from lstat.lanes import WIDTH, clip, if_positive, largest, load, log, spread, sqrt, store
from lstat.models.sampled import empty_system, memory, realise, sample

_LONGEST_FILTER = 2**14


class Filters(NamedTuple):
    """The candidates' inverse filters, in batches of eight: they serve every window."""

    inverse: np.ndarray
    lags: np.ndarray
    constants: np.ndarray  # V, log V, and the size of the filter beyond the first lags


NO_FILTERS = Filters(np.empty((0, 0, WIDTH)), np.empty(0, np.int64), np.empty((0, 3, WIDTH)))


@lru_cache(maxsize=8)
def candidate_filters(space: Space) -> Filters:
    batches = len(space.box.candidates) // WIDTH
    filters = Filters(
        np.zeros((batches, MAX_LAGS, WIDTH)),
        np.empty(batches, np.int64),
        np.empty((batches, 3, WIDTH)),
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
        tail = spread(0.0)
        for h in range(filters.lags[batch]):
            store(filters.inverse[batch], h, load(scratch, h))
            tail += load(scratch, h) * load(scratch, h) * (h >= FIRST_LAGS)
        store(filters.constants[batch], 2, sqrt(tail))
        store(filters.constants[batch], 0, V)
        store(filters.constants[batch], 1, log(V) + memory(system.transition)[1])


@inner
def _rank_directly(_: Any, problem: Problem, filters: Filters, out: np.ndarray) -> float:
    evaluate_rows(problem, problem.box.candidates, out)
    return math.inf


@inner
def _rank_by_lags(grid: Grid, problem: Problem, filters: Filters, out: np.ndarray) -> float:
    """Whittle's function, cut off where the window's autocovariance has faded into noise.

    That is unreliable if a candidate with a long filter is among the best: on such plateaus the
    later lags, and the window's ends, make shallow minima of their own. It returns by how much,
    in twice the log-likelihood, the best candidate is clear of those.
    """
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
        _rank_directly(grid, problem, filters, out)
        # With so long a memory, Whittle's function may not show the likelihood's basins.
        stands_in = window.rough and grid.contrast != WHITTLE and len(problem.box.lower) <= 2
        return 0.0 if stands_in else math.inf
    best, doubtful = spread(-math.inf), spread(-math.inf)  # negated, to use ``largest``
    for batch in range(len(filters.lags)):
        lags, constants = min(window.lags, filters.lags[batch]), filters.constants[batch]
        V, squares = (
            load(constants, 0),
            paired_with_lags(grid, window, filters.inverse[batch], lags),
        )
        sums = squares / V, load(constants, 1) * (1 - window.lost / 2)
        value, _ = profile(problem.box, window, sums, spread(1.0))
        store(out[0], batch * WIDTH, value)
        omitted = load(constants, 2) * math.sqrt(window.size)  # in twice the log-likelihood
        hope = if_positive(
            omitted - 0.15, clip(omitted, 1.0, 4.0) * (3 / window.size) - value, -math.inf
        )
        best, doubtful = (
            if_positive(-value - best, -value, best),
            if_positive(hope - doubtful, hope, doubtful),
        )
    return (
        math.inf
        if len(problem.box.lower) > 2
        else (largest(best) - largest(doubtful)) * window.size
    )


rank = by_type({Grid: _rank_by_lags}, otherwise=_rank_directly)


@inner
def near_any(box: Box, candidate: np.ndarray, minima: np.ndarray) -> bool:
    """Whether a minimum already found explains why this candidate looks good."""
    for row in range(len(minima)):
        distance = 0.0 if minima[row, VALUE] < math.inf else math.inf
        for i in range(len(box.spacing)):
            distance += ((candidate[i] - minima[row, i]) / box.spacing[i]) ** 2
        if distance < NEIGHBOURHOOD**2:
            return True
    return False


@inner
def choose(neighbours: np.ndarray, values: np.ndarray, margin: float, chosen: np.ndarray) -> int:
    """The best candidates within ``margin`` of the best that have no better neighbour."""
    best = spread(-math.inf)
    for first in range(0, len(values), WIDTH):
        best = if_positive(-load(values, first) - best, -load(values, first), best)
    count, limit = 0, margin - largest(best)
    for index in range(len(values)):
        value = values[index]
        if not value <= limit or (count == len(chosen) and value >= values[chosen[-1]]):
            continue
        for other in range(neighbours.shape[1]):
            if values[np.uintp(neighbours[index, other])] < value:
                break
        else:
            count = min(count + 1, len(chosen))
            place = count - 1
            while place and values[chosen[place - 1]] > value:
                chosen[place], place = chosen[place - 1], place - 1
            chosen[place] = index
    return count
