"""Damped Newton descent in a box, with derivatives from one finite-difference stencil."""

import math
from typing import NamedTuple

import numpy as np

from lstat.compiled import inner
from lstat.estimation.objective import Problem, evaluate_rows
from lstat.estimation.space import Box
from lstat.estimation.status import AT_A_BOUND, NOT_CONVERGED, NOT_IDENTIFIED, OK
from lstat.lanes import (
    WIDTH,
    Lanes,
    absolute,
    clip,
    if_positive,
    lane,
    load,
    spread,
    store,
)

# A point is a row: its coordinates, then these.
VALUE, VARIANCE, CODE = -3, -2, -1
ABANDONED = -1  # the code of a descent that met a known minimum, or cannot catch up with it
RIVAL = 16.0  # a minimum this far behind, in twice the log-likelihood, may yet overtake

_MAX_ITERATIONS = 300
_PATIENCE = 20  # pairs of iterations, at the present pace, in which a descent must catch up
_LONGEST_STEP = 2.0
# Each iteration tries eight steps: Newton's, a stretched one for plateaus, and six damped ones.
_DAMPINGS = np.array([0.0, 0.0, 0.0, 0.02, 0.2, 2.0, 30.0, 1000.0])
_STRETCHES = np.array([1.0, 2.5, 0.4, 1.0, 1.0, 1.0, 1.0, 1.0])


class Workspace(NamedTuple):
    difference: float  # the finite-difference step where the curvature is at most one
    differences: np.ndarray
    points: np.ndarray
    values: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray
    factors: np.ndarray
    steps: np.ndarray
    trials: np.ndarray


def workspace(box: Box, difference: float) -> Workspace:
    d = len(box.lower)
    return Workspace(
        difference,
        np.empty(d),
        np.empty_like(box.stencil),
        np.empty((2, len(box.stencil))),
        np.empty(d),
        np.empty((d, d)),
        np.empty((d * d, WIDTH)),
        np.empty((d, WIDTH)),
        np.empty((WIDTH, d)),
    )


@inner
def _differentiate(values: np.ndarray, work: Workspace) -> bool:
    """Fill in the gradient and Hessian; return whether they are finite."""
    h, d = work.differences, len(work.gradient)
    check, pair = values[0], 2 * d + 1
    for i in range(d):
        work.gradient[i] = (values[2 * i + 1] - values[2 * i + 2]) / (2 * h[i])
        work.hessian[i, i] = ((values[2 * i + 1] - values[0]) + (values[2 * i + 2] - values[0])) / (
            h[i] * h[i]
        )
        check += work.hessian[i, i]
    for i in range(d):
        for j in range(i + 1, d):
            both = (values[pair] - values[0]) + (values[pair + 1] - values[0])
            alone = work.hessian[i, i] * h[i] ** 2 + work.hessian[j, j] * h[j] ** 2
            work.hessian[i, j] = work.hessian[j, i] = (both - alone) / (2 * h[i] * h[j])
            check, pair = check + both, pair + 2
    return math.isfinite(check)


@inner
def _solve(work: Workspace, box: Box, x: np.ndarray, damping: Lanes) -> float:
    """Steps for eight dampings, by LDL' with the pivots' signs dropped so that each descends.

    A coordinate that presses on its bound stays. Returns the smallest undamped pivot.
    """
    d, factors, steps, weakest = len(work.gradient), work.factors, work.steps, math.inf
    for i in range(d):
        held = x[i] <= box.lower[i] if work.gradient[i] > 0 else x[i] >= box.upper[i]
        pivot, step = damping + work.hessian[i, i], spread(-work.gradient[i])
        for j in range(i):
            entry = spread(work.hessian[i, j])
            for k in range(j):
                entry -= load(factors, k * d + i) * load(factors, j * d + k)
            scaled = entry * load(factors, j * d + j)
            store(factors, j * d + i, entry)
            store(factors, i * d + j, scaled)
            pivot -= entry * scaled
            step -= scaled * load(steps, j)
        store(factors, i * d + i, spread(0.0) if held else 1.0 / (absolute(pivot) + 1e-14))
        store(steps, i, step)
        weakest = weakest if held else min(weakest, lane(pivot, 0))
    for i in range(d - 1, -1, -1):
        step = load(steps, i)
        for j in range(i + 1, d):
            step -= load(factors, i * d + j) * load(steps, j)
        store(steps, i, step * load(factors, i * d + i))
    return weakest


@inner
def _propose(problem: Problem, work: Workspace, x: np.ndarray) -> tuple[float, float, bool]:
    """Fill in the eight trial points.

    Returns the decrease that Newton's step promises, its length, and whether the box allows it.
    """
    box, longest, decrease, inside = problem.box, spread(0.0), 0.0, True
    for i in range(len(work.gradient)):
        size = absolute(load(work.steps, i))
        longest = if_positive(size - longest, size, longest)
        decrease -= work.gradient[i] * work.steps[i, 0] / 2
        inside &= box.lower[i] <= x[i] + work.steps[i, 0] <= box.upper[i]
    stretch = load(_STRETCHES, 0) * clip(_LONGEST_STEP / longest, 0.0, 1.0)
    for i in range(len(work.gradient)):
        moved = load(work.steps, i) * stretch + x[i]
        moved = clip(moved, box.lower[i], box.upper[i])
        for trial in range(WIDTH):
            work.trials[trial, i] = lane(moved, trial)
    return decrease, lane(longest, 0), inside


@inner
def _is_known(x: np.ndarray, value: float, known: np.ndarray) -> bool:
    for other in range(len(known)):
        distance = 0.0
        for i in range(known.shape[1] + VALUE):
            distance = max(distance, abs(x[i] - known[other, i]))
        if distance < 0.1 and value >= known[other, VALUE]:
            return True
    return False


@inner
def _last_step(problem: Problem, work: Workspace, point: np.ndarray, decrease: float) -> None:
    """Take Newton's step unseen: the stencil predicts the value and the variance there."""
    d, variances = len(work.gradient), work.values[1]
    _differentiate(variances, work)
    for i in range(d):
        point[i] = work.trials[0, i]
        slope = work.gradient[i]
        for j in range(d):
            slope += work.hessian[i, j] * work.steps[j, 0] / 2
        point[VARIANCE] += slope * work.steps[i, 0]
    point[VALUE] -= decrease
    if variances[0] in (problem.box.variance_low, problem.box.variance_high):
        point[VARIANCE] = variances[0]
    point[VARIANCE] = min(max(point[VARIANCE], problem.box.variance_low), problem.box.variance_high)


@inner
def descend(problem: Problem, work: Workspace, point: np.ndarray, known: np.ndarray) -> None:
    """Move ``point`` to the minimum below it, and record its value, variance and status."""
    box, d, size = problem.box, len(work.gradient), problem.window.size
    damping, weakest, converged, trusted, stalled = 0.0, 0.0, False, False, 0
    for i in range(d):
        work.differences[i] = work.difference
    # Newton's error after a step is about the square of its length.
    last_step, negligible = (0.06, 1e-3 / size) if problem.window.rough else (0.008, 1e-6 / size)
    point[VALUE] = earlier = before = centre = math.inf
    for _ in range(_MAX_ITERATIONS):
        for row in range(len(box.stencil)):
            for i in range(d):
                work.points[row, i] = point[i] + box.stencil[row, i] * work.differences[i]
        evaluate_rows(problem, work.points, work.values)
        # Only centres are compared: near a unit root, rounding alone can make a trial look better.
        progress, centre = centre - work.values[0, 0], work.values[0, 0]
        if trusted:  # such a step must have helped; if not, none is trusted again
            stalled += 2 * (not progress > 0)
        else:
            stalled = stalled + 1 if progress < negligible else min(stalled, 1)
        point[VALUE], point[VARIANCE] = work.values[0, 0], work.values[1, 0]
        if not _differentiate(work.values[0], work):
            break
        for i in range(d):
            work.differences[i] = work.difference / math.sqrt(max(work.hessian[i, i], 1.0))
            damping = damping or 0.1 * abs(work.hessian[i, i]) + 1e-6
        weakest = _solve(work, box, point, load(_DAMPINGS, 0) * damping)
        decrease, length, inside = _propose(problem, work, point)
        if weakest > 0 and inside and length < last_step and decrease < last_step**2 / 30:
            _last_step(problem, work, point, decrease)
            converged = True
            break
        converged = decrease * size < 1e-2
        if decrease < negligible / 30 or stalled > 4:
            break
        trusted = weakest > 0 and inside and length < 0.3 and decrease < 0.02 and not stalled
        best, value = 0, point[VALUE] - decrease
        if not trusted:
            evaluate_rows(problem, work.trials, work.values)
            best, value = -1, point[VALUE]
            for trial in range(WIDTH):
                if work.values[0, trial] < value:
                    best, value = trial, work.values[0, trial]
            damping *= 1e4 if best < 0 else _DAMPINGS[best] or 0.3
            if best < 0:
                continue
            point[VALUE], point[VARIANCE] = value, work.values[1, best]
        for i in range(d):
            point[i] = work.trials[best, i]
        behind = value - known[0, VALUE] - RIVAL / size
        if behind > _PATIENCE * (earlier - value) or _is_known(point, value, known):
            point[CODE] = ABANDONED
            return
        earlier, before = before, value
    # The standard error of some coordinate exceeds 2: a factor of e² in a rate.
    point[CODE] = OK if weakest * size > 0.5 else NOT_IDENTIFIED
    bounded = box.variance_low < box.variance_high
    if bounded and point[VARIANCE] in (box.variance_low, box.variance_high):
        point[CODE] = AT_A_BOUND
    for i in range(d):
        if not box.lower[i] < point[i] < box.upper[i]:
            point[CODE] = AT_A_BOUND
    if not converged:
        point[CODE] = NOT_CONVERGED
