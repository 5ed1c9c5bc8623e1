"""Scores and information of a contrast along a piecewise constant pilot curve.

The series is cut into short cells, and a few cells make a run that shares one pilot estimate.
Scores are summed in batches before they are squared, which takes in their serial correlation:
under non-Gaussian noise that is where the fourth cumulant enters.
"""

import math
from typing import NamedTuple

import numpy as np

from lstat.compiled import compiled, in_threads, inner
from lstat.estimation.contrasts import Contrast
from lstat.estimation.custom import Terms, contrast_terms
from lstat.estimation.design import Centred
from lstat.estimation.innovations import Filter, filter_for, run_filter, warm_up
from lstat.estimation.mean import bias_penalty
from lstat.estimation.windows import Observations
from lstat.lanes import WIDTH, Lanes, lane, load, spread, store
from lstat.models.sampled import empty_system, realise, sample

_PIECE = 256  # observations filtered at a time
_COLUMNS = WIDTH - 1  # derivatives from one pass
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
    # For the likelihood only:
    curvature: np.ndarray  # the Hessian's diagonal, summed by cell
    penalty: np.ndarray  # the bias penalty's part of one observation's score, by run


def empty_scores(runs: Runs) -> Scores:
    cells, d = len(runs.cell_edges) - 1, len(runs.columns)
    shapes = (cells, d), (cells, d, d), (len(runs.params), d, d), (cells, d), (len(runs.params), d)
    return Scores(*map(np.zeros, shapes))


@compiled(_nrt=False)
def add_scores(
    runs: Runs, run: int, start: int, stop: int, scores: np.ndarray, out: Scores
) -> None:
    """File the scores of observations ``start`` to ``stop`` under the run's cells.

    Like every table here, ``scores[t, i, 1 + j]`` belongs to observation i and column 7 t + j.
    """
    d = len(runs.columns)
    for cell in range(runs.first_cell[run], runs.first_cell[run + 1]):
        low, high = _rows(runs, cell, start, stop)
        batches = max(0, -((low - high) // runs.batch))
        for table in range(len(scores)):
            rows, cell_sum = scores[table], spread(0.0)
            for batch in range(batches):
                first, value = low + batch * runs.batch, spread(0.0)
                for i in range(first, min(first + runs.batch, high)):
                    value += load(rows, i)
                store(rows, low + batch, value)
                cell_sum += value
            _add_columns(cell_sum, table, out.gradient[cell])
        for k in range(d):
            _add_products(scores, k, low, low + batches, out.covariance[cell, k])


@inner(forceinline=True)
def _rows(runs: Runs, cell: int, start: int, stop: int) -> tuple[int, int]:
    return max(runs.cell_edges[cell], start) - start, min(runs.cell_edges[cell + 1], stop) - start


@inner(forceinline=True)
def _add_columns(value: Lanes, table: int, out: np.ndarray) -> None:
    for k in range(table * _COLUMNS, min((table + 1) * _COLUMNS, len(out))):
        out[k] += lane(value, k - table * _COLUMNS + 1)


@inner
def _add_products(tables: np.ndarray, k: int, low: int, high: int, out: np.ndarray) -> None:
    """Add the products of column k with every column, summed over some rows."""
    own, column = tables[k // _COLUMNS], np.uintp(k % _COLUMNS + 1)
    for table in range(len(tables)):
        rows, even, odd = tables[table], spread(0.0), spread(0.0)
        for i in range(low, high):
            even, odd = odd, even + load(rows, i) * own[np.uintp(i), column]
        _add_columns(even + odd, table, out)


@inner
def _nudge(kalman: Filter, runs: Runs, run: int, first: int, step: float, out: np.ndarray) -> None:
    """Lane 0 takes the pilot and each other lane one nudge. ``out`` takes their bias penalties."""
    for k in range(runs.params.shape[1]):
        store(kalman.registers, k, runs.params[run, k])
    for k in range(first, min(first + _COLUMNS, len(runs.columns))):
        kalman.registers[runs.columns[k], k - first + 1] += runs.nudges[run, k]
    system = empty_system(kalman.order)
    realise(kalman.tape, kalman.registers, system)
    store(out, 0, bias_penalty(system, sample(system, step), runs.lost[run]))


@compiled
def _gaussian_scores(
    kalman: Filter, data: Observations, runs: Runs, which: tuple[int, int], lead: int, out: Scores
) -> None:
    tables = -(-len(runs.columns) // _COLUMNS)
    innovations, variances = np.empty((_PIECE + lead, WIDTH)), np.empty((_PIECE + lead, WIDTH))
    # The Hessian is the sum of the outer products of both kinds of slope.
    scores, slopes = np.empty((tables, _PIECE, WIDTH)), np.empty((tables, 2 * _PIECE, WIDTH))
    penalties = np.empty(WIDTH)
    for run in range(*which):
        low, high = max(runs.reach[run, 0], 1), runs.reach[run, 1]
        for start in range(low, high, _PIECE):
            stop, skip = min(start + _PIECE, high), min(lead, start)
            span = start - skip, stop
            for table in range(tables):
                _nudge(
                    kalman, runs, run, table * _COLUMNS, _mean_step(data.positions, span), penalties
                )
                run_filter(
                    kalman, data.values, data.positions, data.errors, span, innovations, variances
                )
                penalty = load(penalties, 0) - penalties[0]
                _add_columns(penalty * ((stop - start) / (high - low)), table, out.penalty[run])
                rows = slice(skip, skip + stop - start)
                _differentiate(
                    innovations[rows], variances[rows], penalty, slopes[table], scores[table]
                )
                for cell in range(runs.first_cell[run], runs.first_cell[run + 1]):
                    first, last = _rows(runs, cell, start, stop)
                    even, odd = spread(0.0), spread(0.0)
                    for i in range(2 * first, 2 * last):
                        even, odd = odd, even + load(slopes[table], i) * load(slopes[table], i)
                    _add_columns(even + odd, table, out.curvature[cell])
            for k in range(len(runs.columns)):
                _add_products(slopes, k, 0, 2 * (stop - start), out.hessian[run, k])
            add_scores(runs, run, start, stop, scores, out)


@inner
def _differentiate(
    innovations: np.ndarray,
    variances: np.ndarray,
    penalty: Lanes,
    slopes: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Each lane less lane 0: the slopes of √2 ε / √V and of log V, and the scores."""
    variance = precision = root = math.nan
    for i in range(len(innovations)):
        if variances[i, 0] != variance:
            variance = variances[i, 0]
            precision, root = 1 / variance, math.sqrt(2 / variance)
        error = innovations[i, 0]
        by_error, by_variance = (
            (load(innovations, i) - error) * root,
            load(variances, i) * precision - 1.0,
        )
        store(slopes, 2 * i, by_error)
        store(slopes, 2 * i + 1, by_variance)
        # The penalty scales with the square, lest it swamp a stretch much calmer than the pilot.
        square = error * error * precision
        store(scores, i, by_error * (error * root) + by_variance * (1 - square) + penalty * square)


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
    out.hessian[:] /= np.diff(runs.reach.clip(1))[:, :, None].clip(1)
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
        tables, columns = np.zeros((-(-d // _COLUMNS), high - low, WIDTH)), np.arange(d)
        tables[columns // _COLUMNS, :, columns % _COLUMNS + 1] = scores[
            :, slots[low:high] - slots[low]
        ]
        add_scores(runs, run, low, high, tables, out)
    return out
