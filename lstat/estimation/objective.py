"""The localized contrast (3) at eight points of the search space."""

from typing import Any, NamedTuple

import numpy as np

from lstat.compiled import by_type, compiled, inner
from lstat.estimation.mean import bias_penalty
from lstat.estimation.sources import Custom, open_window, weighted_sums
from lstat.estimation.space import Box
from lstat.estimation.windows import Windows
from lstat.lanes import WIDTH, Lanes, clip, exp, lane, load, log, spread, store, zeros
from lstat.models.algebra import output_variance
from lstat.models.sampled import (
    empty_system,
    realise,
    sample,
    stationary_covariance,
)
from lstat.models.tape import call_back


class Problem(NamedTuple):
    source: Any
    box: Box
    window: Any  # a WINDOW record
    registers: np.ndarray  # the tape's; the first rows hold the points


@inner(forceinline=True)
def profile(
    box: Box, window: Any, sums: tuple[Lanes, Lanes], variance: Lanes
) -> tuple[Lanes, Lanes]:
    """The Gaussian contrast, less a constant, and the variance that goes with it.

    Unless it is searched for, the variance is the best one within its bounds.
    """
    squares, logs = sums
    kept = 1 - window.lost / 2
    if not box.searches_variance:
        variance = clip(squares / kept, box.variance_low, box.variance_high)
    return kept * log(variance / window.power) + logs + squares / variance, variance


@inner(forceinline=True)
def _gaussian(source: Any, problem: Problem) -> tuple[Lanes, Lanes]:
    box, window = problem.box, problem.window
    system = empty_system(box.order)
    realise(box.tape, problem.registers, system)
    V, variance = sample(system, window.step), spread(box.variance_low)
    penalty = bias_penalty(system, V, window.lost)
    if box.searches_variance:
        # The coordinate is the log of the model's variance of Y over the window's.
        covariance = zeros(system.B, system.B)
        stationary_covariance(system, covariance)
        share = exp(load(problem.registers, len(box.lower) - 1))
        variance = share * window.power / output_variance(system.B, covariance)
        variance = clip(variance, box.variance_low, box.variance_high)
    squares, logs = weighted_sums(source, window, system, V, variance)
    return profile(box, window, (squares, logs + penalty), variance)


@inner
def _called_back(custom: Custom, problem: Problem) -> tuple[Lanes, Lanes]:
    dimension = len(problem.box.lower)
    for i in range(dimension):
        store(custom.table, i, load(problem.registers, i))
    store(custom.table, dimension, problem.window.index)
    call_back(custom.address, custom.table)
    return load(custom.table, dimension), load(custom.table, dimension + 1)


_contrast = by_type({Custom: _called_back}, otherwise=_gaussian)


@inner(forceinline=True)
def begin(problem: Problem, windows: Windows, w: int) -> None:
    window = problem.window
    window.index, window.lost, window.step, window.rough = w, windows.lost[w], 1.0, False
    open_window(problem.source, windows, window)


@inner
def evaluate_rows(problem: Problem, points: np.ndarray, out: np.ndarray) -> None:
    """At each row the contrast, into ``out[0]``, and the variance; NaN where infeasible."""
    for first in range(0, len(points), WIDTH):
        for column in range(WIDTH):
            for i in range(points.shape[1]):
                problem.registers[i, column] = points[min(first + column, len(points) - 1), i]
        values, variances = _contrast(problem.source, problem)
        for column in range(min(WIDTH, len(points) - first)):
            out[0, first + column] = lane(values, column)
            out[1, first + column] = lane(variances, column)


@compiled
def contrast_at(
    problem: Problem, windows: Windows, w: int, points: np.ndarray, out: np.ndarray
) -> None:
    """``evaluate_rows`` for window w, from Python."""
    begin(problem, windows, w)
    problem.window.rough = False
    evaluate_rows(problem, points, out)
