"""Scores and information of a contrast along a piecewise constant pilot curve.

The series is cut into short cells, and a few cells make a run that shares one pilot estimate.
Scores are summed in batches before they are squared, which takes in their serial correlation:
under non-Gaussian noise that is where the fourth cumulant enters.
"""

from typing import NamedTuple

import numpy as np

from lstat.compiled import compiled, in_threads, inner
from lstat.estimation.contrasts import Contrast
from lstat.estimation.custom import Terms, contrast_terms
from lstat.estimation.design import Centred
from lstat.estimation.innovations import Filter, filter_for, run_filter, warm_up
from lstat.estimation.mean import bias_penalty
from lstat.estimation.windows import Observations
from lstat.lanes import WIDTH, load, store
from lstat.models.sampled import empty_system, realise, sample

_PIECE = 1024  # observations filtered at a time
_OBSERVATIONS_PER_THREAD = 2**18


class Runs(NamedTuple):
    """Run r has the cells ``first_cell[r]`` up to ``first_cell[r + 1]``."""

    cell_edges: np.ndarray
    first_cell: np.ndarray
    reach: np.ndarray  # start and stop of the observations that give a run's information
    params: np.ndarray  # the pilot's, then a zero for the mean
    nudges: np.ndarray  # finite-difference steps for the columns
    columns: np.ndarray  # which of ``params`` to differentiate by
    lost: np.ndarray
    batch: int


class Scores(NamedTuple):
    """Derivatives of the contrast, in units of the nudges."""

    gradient: np.ndarray  # summed, by cell
    covariance: np.ndarray  # of that sum, by cell
    hessian: np.ndarray  # of one observation's term, by run
    curvature: np.ndarray  # the Hessian's diagonal, summed by cell; for the likelihood only


def empty_scores(runs: Runs) -> Scores:
    cells, d = len(runs.cell_edges) - 1, len(runs.columns)
    shapes = (cells, d), (cells, d, d), (len(runs.params), d, d), (cells, d)
    return Scores(*map(np.zeros, shapes))


@compiled(_nrt=False)
def add_scores(runs: Runs, run: int, start: int, scores: np.ndarray, out: Scores) -> None:
    """File the scores of the observations from ``start`` on, a row a column, under their cells."""
    d, stop = len(scores), start + scores.shape[1]
    for cell in range(runs.first_cell[run], runs.first_cell[run + 1]):
        low, high = max(start, runs.cell_edges[cell]), min(stop, runs.cell_edges[cell + 1])
        for first in range(low - start, high - start, runs.batch):
            for k in range(d):
                value = 0.0
                for i in range(first, min(first + runs.batch, high - start)):
                    value += scores[k, np.uintp(i)]
                scores[k, first] = value
                out.gradient[cell, k] += value
                for j in range(k + 1):
                    out.covariance[cell, k, j] += value * scores[j, first]
                    out.covariance[cell, j, k] = out.covariance[cell, k, j]


@inner
def _nudge(kalman: Filter, runs: Runs, run: int, first: int, step: float, out: np.ndarray) -> None:
    """Lane 0 takes the pilot and each other lane one nudge. ``out`` takes their bias penalties."""
    for k in range(runs.params.shape[1]):
        store(kalman.registers, k, runs.params[run, k])
    for k in range(first, min(first + WIDTH - 1, len(runs.columns))):
        kalman.registers[runs.columns[k], k - first + 1] += runs.nudges[run, k]
    system = empty_system(kalman.order)
    realise(kalman.tape, kalman.registers, system)
    store(out, 0, bias_penalty(system, sample(system, step), runs.lost[run]))


@compiled
def _gaussian_scores(
    kalman: Filter, data: Observations, runs: Runs, which: tuple[int, int], lead: int, out: Scores
) -> None:
    d = len(runs.columns)
    innovations, variances = np.empty((_PIECE + lead, WIDTH)), np.empty((_PIECE + lead, WIDTH))
    scores, by_error, by_variance = np.empty((3, d, _PIECE))
    penalties = np.empty(WIDTH)
    for run in range(*which):
        low, high = max(runs.reach[run, 0], 1), runs.reach[run, 1]
        for start in range(low, high, _PIECE):
            count, skip = min(_PIECE, high - start), min(lead, start)
            span = start - skip, start + count
            step = _mean_step(data.positions, span)
            for first in range(0, d, WIDTH - 1):
                _nudge(kalman, runs, run, first, step, penalties)
                run_filter(
                    kalman, data.values, data.positions, data.errors, span, innovations, variances
                )
                for i in range(count):
                    error, precision = innovations[skip + i, 0], 1 / variances[skip + i, 0]
                    root = np.sqrt(2 * precision)
                    store(innovations, i, (load(innovations, skip + i) - error) * root)
                    store(variances, i, load(variances, skip + i) * precision - 1.0)
                    innovations[i, 0], variances[i, 0] = error * root, 1 - error * error * precision
                for k in range(first, min(first + WIDTH - 1, d)):
                    lane = k - first + 1
                    penalty = penalties[lane] - penalties[0]
                    for i in range(count):
                        slope, stretch = innovations[i, lane], variances[i, lane]
                        by_error[k, i], by_variance[k, i] = slope, stretch
                        scores[k, i] = (
                            slope * innovations[i, 0] + stretch * variances[i, 0] + penalty
                        )
            for k in range(d):
                for j in range(k + 1):
                    value = 0.0
                    for i in range(count):
                        value += (
                            by_error[k, i] * by_error[j, i] + by_variance[k, i] * by_variance[j, i]
                        )
                    out.hessian[run, k, j] += value / (high - low)
                    out.hessian[run, j, k] = out.hessian[run, k, j]
            for cell in range(runs.first_cell[run], runs.first_cell[run + 1]):
                edges = (
                    max(runs.cell_edges[cell] - start, 0),
                    min(runs.cell_edges[cell + 1] - start, count),
                )
                for k in range(d):
                    value = 0.0
                    for i in range(*edges):
                        value += by_error[k, np.uintp(i)] ** 2 + by_variance[k, np.uintp(i)] ** 2
                    out.curvature[cell, k] += value
            add_scores(runs, run, start, scores[:, :count], out)


@inner
def _mean_step(positions: np.ndarray | None, span: tuple[int, int]) -> float:
    if positions is None:
        return 1.0
    return (positions[span[1] - 1] - positions[span[0]]) / (span[1] - 1 - span[0])


def gaussian_scores(data: Centred, runs: Runs) -> Scores:
    """Of the quasi-likelihood, which to first order are least squares' and Whittle's too."""
    model, out = data.design.model, empty_scores(runs)
    lead, step = warm_up(model, data.present), data.design.series.step
    size = max(1, len(runs.params) * _OBSERVATIONS_PER_THREAD // len(data.present.values))

    def work_on(first: int) -> None:
        which = first, min(first + size, len(runs.params))
        _gaussian_scores(filter_for(model, step), data.present, runs, which, lead, out)

    in_threads(work_on, range(0, len(runs.params), size))
    return out


def python_scores(data: Centred, contrast: Contrast, runs: Runs) -> Scores:
    """Of a contrast in Python, by central differences. The mean is not among the columns."""
    out, d, names = empty_scores(runs), len(runs.columns), data.design.model.parameters
    positions = data.present.positions
    slots = np.arange(len(data.grid)) if positions is None else positions.astype(np.int64)
    for run, (low, high) in enumerate(runs.reach):
        terms = contrast_terms(
            data, contrast, slots[low], slots[high - 1] + 1, 64 * data.design.lag
        )

        def at(offsets: np.ndarray, run: int = run, terms: Terms = terms) -> np.ndarray:
            params = runs.params[run, :-1].copy()
            params[runs.columns] += offsets * runs.nudges[run]
            return terms(dict(zip(names, params.tolist(), strict=True)))

        axes, centre = np.eye(d), at(np.zeros(d))
        exist = np.isfinite(centre)
        scores = np.zeros((d, slots[high - 1] + 1 - slots[low]))
        curvature = out.hessian[run]
        for k in range(d):
            up, down = at(axes[k]), at(-axes[k])
            scores[k, : len(centre)] = np.where(exist, (up - down) / 2, 0.0)
            curvature[k, k] = (up + down - 2 * centre)[exist].sum() / (high - low)
            for j in range(k):
                both = at(axes[k] + axes[j]) + at(-axes[k] - axes[j]) - 2 * centre
                both = both[exist].sum() / (high - low)
                curvature[k, j] = curvature[j, k] = (both - curvature[k, k] - curvature[j, j]) / 2
        add_scores(runs, run, low, scores[:, slots[low:high] - slots[low]], out)
    return out
