"""The global minimum of each window's contrast: screen, descend from each basin, keep the best.

On a complete grid the Whittle function, which costs no pass over the data, finds the basins,
and the contrast itself is then minimised from each of them. A window also starts from the minima
of the one before it.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lstat.compiled import by_type, compiled, in_threads, inner
from lstat.estimation.newton import ABANDONED, CODE, RIVAL, VALUE, Workspace, descend, workspace
from lstat.estimation.objective import Problem, begin
from lstat.estimation.screening import (
    NO_FILTERS,
    Filters,
    candidate_filters,
    choose,
    near_any,
    rank,
)
from lstat.estimation.sources import EXACT, FULL, WHITTLE, WINDOW, Grid
from lstat.estimation.space import Space
from lstat.estimation.status import EDGE_EFFECTS, NOT_CONVERGED, OK
from lstat.estimation.whittle import MARGIN
from lstat.estimation.windows import Windows
from lstat.lanes import WIDTH

_KEPT = 6  # minima a window hands on
_POLISHED = 6.0  # by how much, in twice the log-likelihood, Whittle's function may misrank minima
_WORK_PER_THREAD = 4e6  # observations × evaluations that repay starting a thread
_BORROWING_INTERVAL = 8  # windows between two looks at the scouts' minima

MakeSource = Callable[[Windows], Any]


class Plan(NamedTuple):
    """How hard to look, and room to do it in."""

    filters: Filters
    margin: float  # by how much a candidate can miss the bottom of its basin
    ranks: np.ndarray
    chosen: np.ndarray  # as long as the number of descents allowed
    point: np.ndarray
    rough: np.ndarray  # Whittle's minima in this window and in the one before


@inner
def _try(problem: Problem, work: Workspace, point: np.ndarray, minima: np.ndarray) -> None:
    """Descend, and file a new minimum among the others, best first."""
    descend(problem, work, point, minima)
    if point[CODE] == ABANDONED or not point[VALUE] < minima[-1, VALUE]:
        return
    place = len(minima) - 1
    for other in range(len(minima)):
        # Equal values mean the same model: factors in another order, or a plateau.
        if (
            abs(point[VALUE] - minima[other, VALUE])
            < (1e-2 if problem.window.rough else 1e-5) / problem.window.size
        ):
            place = other
            break
    if point[VALUE] < minima[place, VALUE]:
        while place and minima[place - 1, VALUE] > point[VALUE]:
            _assign(minima[place], minima[place - 1])
            place -= 1
        _assign(minima[place], point)


@inner(forceinline=True)
def _assign(target: np.ndarray, source: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inner
def _follow(
    problem: Problem,
    work: Workspace,
    plan: Plan,
    starts: np.ndarray,
    lead: float,
    minima: np.ndarray,
) -> None:
    """Descend from the ``starts`` that were within ``lead`` of the first where they were found."""
    for index in range(len(starts)):
        value = starts[index, VALUE]
        if value < math.inf and not value > starts[0, VALUE] + lead / problem.window.size:
            _assign(plan.point, starts[index])
            _try(problem, work, plan.point, minima)


@inner
def _is_hopeless(
    problem: Problem, work: Workspace, plan: Plan, start: np.ndarray, minima: np.ndarray
) -> bool:
    """Whether a hasty descent ends far behind. On a plateau it costs a third of a true one."""
    if not minima[0, VALUE] < math.inf:
        return False
    _assign(plan.point, start)
    problem.window.hasty = True
    descend(problem, work, plan.point, minima)
    problem.window.hasty = False
    return bool(plan.point[VALUE] > minima[0, VALUE] + 2 * RIVAL / problem.window.size)


@inner
def _explore(
    problem: Problem, work: Workspace, plan: Plan, plateau: bool, minima: np.ndarray
) -> float:
    """Descend from the promising candidates; return how far the best is clear of any plateau.

    A plateau's basins can be too shallow for the candidates to show, so there the best of them
    are also tried whatever their neighbours.
    """
    if not len(plan.chosen):
        return math.inf
    box, clearance = problem.box, rank(problem.source, problem, plan.filters, plan.ranks)
    margin = plan.margin + RIVAL / problem.window.size
    for sweep in range(1 + plateau):
        neighbours = box.neighbours[:, : 0 if sweep else box.neighbours.shape[1]]
        for index in plan.chosen[: choose(neighbours, plan.ranks[0], margin, plan.chosen)]:
            start = box.candidates[index]
            if problem.window.rough and near_any(box, start, minima):
                continue
            if RIVAL < clearance < math.inf and _is_hopeless(problem, work, plan, start, minima):
                continue
            _assign(plan.point, start)
            _try(problem, work, plan.point, minima)
    # Ranks leave out the window's ends. If no descent got as low as one, that mattered.
    promised = minima[0, VALUE] - RIVAL / problem.window.size
    for value in plan.ranks[0]:
        if value < promised:
            return 0.0
    return clearance


@inner
def _grid_edge_share(grid: Grid, problem: Problem, value: float) -> float:
    """How much of the contrast comes from cutting the series off at the window's ends."""
    window, tapered = problem.window, grid.tapered[MARGIN:]
    edges = tapered[0] ** 2 + tapered[1] ** 2
    if window.rough or grid.contrast == WHITTLE:
        edges += tapered[window.count - 1] ** 2 + tapered[window.count - 2] ** 2
    elif grid.contrast == EXACT or (grid.contrast == FULL and window.first > 100):
        return 0.0
    return edges / 2 / grid.products[0] / math.exp(value - 1)


@inner
def _no_edge_share(source: Any, problem: Problem, value: float) -> float:
    return 0.0


_edge_share = by_type({Grid: _grid_edge_share}, otherwise=_no_edge_share)


@compiled
def _search(
    problem: Problem,
    windows: Windows,
    work: Workspace,
    plan: Plan,
    polish: bool,
    starts: np.ndarray,
    minima: np.ndarray,
) -> None:
    window, settled_until = problem.window, -math.inf
    for w in range(len(minima)):
        rough, last_rough = plan.rough[w % 2], plan.rough[1 - w % 2]
        for row in range(len(rough)):
            rough[row, VALUE] = math.inf
        if windows.codes[w] != OK:
            continue
        begin(problem, windows, w)
        overlaps = w > 0 and windows.first[w] < windows.last[w - 1]
        thorough, clearance = not polish, math.inf
        if polish:
            _follow(problem, work, plan, last_rough[: _KEPT * overlaps], RIVAL, rough)
            _follow(problem, work, plan, starts[w], math.inf, rough)
            # Where the candidates showed one basin, 3 % of new data will not raise a rival.
            if windows.centres[w] > settled_until or not rough[0, VALUE] < math.inf:
                clearance = _explore(problem, work, plan, False, rough)
                if min(clearance, (rough[1, VALUE] - rough[0, VALUE]) * window.size) > RIVAL:
                    settled_until = windows.centres[w] + windows.half_width / 16
            leaks = not _edge_share(problem.source, problem, rough[0, VALUE]) < 0.05
            window.rough = False
            _follow(problem, work, plan, rough, _POLISHED, minima[w])
            thorough = leaks or not clearance > 0 or not minima[w, 0, VALUE] < math.inf
        if thorough:
            _follow(problem, work, plan, minima[w - 1, : _KEPT * overlaps], RIVAL, minima[w])
            _follow(problem, work, plan, starts[w], math.inf, minima[w])
            _explore(problem, work, plan, not clearance > 0, minima[w])
        share = _edge_share(problem.source, problem, minima[w, 0, VALUE])
        if share > max(0.1, 3 / math.sqrt(window.size)):
            minima[w, 0, CODE] = EDGE_EFFECTS


def problem_for(space: Space, source: Any) -> Problem:
    window = np.zeros(1, WINDOW)[0]
    return Problem(source, space.box, window, np.empty((len(space.tape.code), WIDTH)))


def _minimise(
    space: Space, make: MakeSource, windows: Windows, descents: int, starts: np.ndarray, h: float
) -> np.ndarray:
    """The best few minima of each window, from its ``starts`` and that many of the candidates."""
    box, d = space.box, len(space.axes)
    minima = np.full((len(windows.centres), _KEPT, d + 3), np.nan)
    minima[..., VALUE], minima[..., CODE] = np.inf, NOT_CONVERGED

    def work_on(rows: slice) -> None:
        part = windows.part(rows)
        source = make(part)
        on_grid = isinstance(source, Grid)
        plan = Plan(
            candidate_filters(space) if on_grid else NO_FILTERS,
            0.1 * float(box.spacing @ box.spacing) if d <= 2 else math.inf,
            np.empty((2, len(box.candidates))),
            np.empty(descents, np.int64),
            np.empty(d + 3),
            np.full((2, _KEPT, d + 3), np.inf),
        )
        problem = problem_for(space, source)
        _search(problem, part, workspace(box, h), plan, on_grid, starts[rows], minima[rows])

    cost = (2 * windows.half_width + 2000) * max(1, d - 1) ** 3 * (1 + descents * (d > 2))
    in_python = space.callback or hasattr(make, "callback")  # threads would only take turns
    size = len(minima) if in_python else max(1, int(_WORK_PER_THREAD / cost))
    if not descents:  # each thread begins at a window that borrows
        size = math.ceil(size / _BORROWING_INTERVAL / 4) * _BORROWING_INTERVAL * 4
    in_threads(work_on, [slice(first, first + size) for first in range(0, len(minima), size)])
    space.reraise()
    return minima


def search(
    space: Space,
    make: MakeSource,
    windows: Windows,
    cheap: bool,
    guesses: np.ndarray | None = None,
    difference: float = 3e-4,
) -> np.ndarray:
    """A row for each window: the best coordinates, then value, variance and status code.

    Unless screening is ``cheap``, only scouts a bandwidth apart do it, and the windows between
    two scouts start from the minima that those found. ``windows`` are in ascending order.
    """
    d, count = len(space.axes), len(windows.centres)
    own = np.empty((count, 0, d + 3)) if guesses is None else guesses[:, None]
    descents = 1 if guesses is not None else 8 if d <= 2 else min(4 * d * d, 200)

    def minimise(rows: Any, descents: int, starts: np.ndarray) -> np.ndarray:
        return _minimise(space, make, windows.part(rows), descents, starts[rows], difference)

    if cheap and d <= 2:
        return minimise(slice(None), descents, own)[:, 0]
    usable = np.flatnonzero(windows.codes == OK)
    stretch = np.floor((windows.centres[usable] - windows.centres[0]) / windows.half_width)
    scouts = np.union1d(usable[np.unique(stretch, return_index=True)[1]], usable[-1:])
    if len(scouts) < 2:
        return minimise(slice(None), descents, own)[:, 0]
    # Overlapping scouts share their finds, so each needs fewer descents of its own.
    overlapping = np.diff(windows.centres[scouts]).max() < 2 * windows.half_width
    shared = max(
        min(descents, 4), descents // (min(3 * len(scouts) // 2, 10) if overlapping else 1)
    )
    found = minimise(scouts, shared, own)
    sizes = (windows.last - windows.first)[scouts, None]
    found[..., VALUE][found[..., VALUE] > found[:, :1, VALUE] + RIVAL / sizes] = np.inf
    index = np.arange(count)
    after = np.searchsorted(scouts, index).clip(1, len(scouts) - 1)
    borrowed = np.hstack([found[after - 1], found[after]])
    leads = np.r_[True, (windows.first[1:] >= windows.last[:-1]) | (windows.codes[:-1] != OK)]
    leads[scouts] = leads[::_BORROWING_INTERVAL] = True
    starts = np.hstack([own, borrowed])
    starts[~leads, own.shape[1] :, VALUE] = np.inf
    best = minimise(slice(None), 0, starts)[:, 0]
    # Whatever went wrong from borrowed starts gets a search of its own.
    failed = np.flatnonzero((windows.codes == OK) & (best[:, CODE] == NOT_CONVERGED))
    if len(failed):
        best[failed] = minimise(failed, shared, best[:, None])[:, 0]
    return best
