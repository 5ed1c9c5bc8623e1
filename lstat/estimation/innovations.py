"""The exact innovations of a series under given parameters, and its Gaussian likelihood."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from lstat.compiled import compiled, inner
from lstat.estimation.filters import observe, predict, stationary_belief
from lstat.estimation.uneven_steps import advance, step_table, tabulate_steps
from lstat.estimation.windows import Observations, present
from lstat.lanes import WIDTH, lane, load, spread, store
from lstat.models.algebra import dot, output_variance
from lstat.models.catalogue import model as as_model
from lstat.models.family import StateSpace
from lstat.models.sampled import discretise, empty_system, realise
from lstat.models.tape import Callback, Tape, record
from lstat.series import timeseries


class Filter(NamedTuple):
    """A Kalman filter for eight sets of parameters.

    The first registers take the model's parameters and then a mean.
    """

    order: tuple[int, ...]
    tape: Tape
    registers: np.ndarray
    steps: np.ndarray


@lru_cache(maxsize=32)
def _tape(model: StateSpace, _: bytes, step: float) -> tuple[Tape, Callback | None]:
    def entries(values: Any) -> list[Any]:
        params = dict(zip(model.parameters, values[:-1], strict=True))
        flat, p = model.entries_per_step(params, step), model.order
        scale = np.sqrt(params["variance"]) if model.has_variance else 1.0
        return flat[:-p] + [entry * scale for entry in flat[-p:]]

    return record(entries, len(model.parameters) + 1, model.order * (model.order + 2))


def filter_for(model: StateSpace, step: float) -> Filter:
    tape, p = _tape(model, model.fingerprint(), step)[0], model.order
    registers = np.zeros((len(tape.code), WIDTH))
    return Filter((0,) * p, tape, registers, step_table(p))


@inner
def run_filter(
    kalman: Filter,
    values: np.ndarray,
    positions: np.ndarray | None,
    errors: np.ndarray | None,
    span: tuple[int, int],
    innovations: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Filter the observations in ``span`` from the stationary law, into rows eight wide."""
    system, (start, stop) = empty_system(kalman.order), span
    realise(kalman.tape, kalman.registers, system)
    discretise(system, 1.0, system.transition, system.noise)
    belief, mean = stationary_belief(system), load(kalman.registers, kalman.tape.inputs - 1)
    terms = 0
    if positions is not None:
        terms = tabulate_steps(system, positions[stop - 1] - positions[start], kalman.steps)
    if positions is None and len(system.B) == 1:  # an order-one filter is steady at once
        transition, first = system.transition[0], output_variance(system.B, belief.covariance)
        prediction, steady = spread(0.0), output_variance(system.B, system.noise)
        for i in range(stop - start):
            value = values[np.uintp(start + i)] - mean
            store(innovations, i, value - prediction)
            store(variances, i, steady if i else first)
            prediction = transition * value
        return
    for i in range(start, stop):
        error = 0.0
        if errors is not None and len(errors):
            error = errors[i] ** 2
        if i > start:
            if positions is None:
                predict(system.transition, system.noise, belief)
            else:
                advance(system, kalman.steps, terms, positions[i] - positions[i - 1], belief)
        if error == math.inf:  # a forecast: nothing is learnt
            innovation, variance = (
                values[i] - mean - dot(system.B, belief.mean),
                output_variance(system.B, belief.covariance),
            )
        else:
            innovation, variance = observe(system.B, belief, values[i] - mean, spread(error))
        store(innovations, i - start, innovation)
        store(variances, i - start, variance)


def warm_up(model: StateSpace, data: Observations) -> int:
    """How many earlier observations a filter that starts mid-series reads first."""
    return 1 if model.order == 1 and not (data.errors is not None and len(data.errors)) else 64


@compiled
def _piecewise(
    kalman: Filter, data: Observations, edges: np.ndarray, params: np.ndarray, lead: int
) -> np.ndarray:
    out = np.empty((2, len(data.values)))
    rows = lead + np.diff(edges).max()
    innovations, variances = np.empty((rows, WIDTH)), np.empty((rows, WIDTH))
    for run in range(len(params)):
        for k in range(params.shape[1]):
            store(kalman.registers, k, params[run, k])
        start, stop = max(0, edges[run] - lead), edges[run + 1]
        run_filter(
            kalman, data.values, data.positions, data.errors, (start, stop), innovations, variances
        )
        for i in range(edges[run], stop):
            out[0, i] = lane(load(innovations, i - start), 0)
            out[1, i] = lane(load(variances, i - start), 0)
    return out


def piecewise_innovations(
    model: StateSpace, step: float, data: Observations, edges: np.ndarray, params: np.ndarray
) -> np.ndarray:
    """Rows of innovations and their variances, under a row of parameters for each piece."""
    kalman = filter_for(model, step)
    result = _piecewise(kalman, data, edges, params, warm_up(model, data))
    if callback := _tape(model, model.fingerprint(), step)[1]:
        callback.reraise()
    return result


def innovations(
    y: np.ndarray, model: str | StateSpace, params: Mapping[str, float], step: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """The one-step prediction errors of equally spaced values, and their variances.

    Both are NaN where ``y`` is. This is the building block of contrasts such as Huber's.
    """
    series = timeseries.TimeSeries(np.ascontiguousarray(y, dtype=float), 0.0, step)
    rows = _constant(series, as_model(model), params)
    if not series.complete:
        found, rows = rows, np.full((2, len(series)), np.nan)
        for row, values in zip(rows, found, strict=True):
            row[~np.isnan(series.values)] = values
    return rows[0], rows[1]


def _constant(
    series: timeseries.TimeSeries, model: StateSpace, params: Mapping[str, float]
) -> np.ndarray:
    if set(params) != set(model.parameters):
        raise ValueError(f"{model.name} needs exactly {model.parameters}, got {tuple(params)}")
    data, row = present(series), np.array([[params[name] for name in model.parameters]], float)
    if not len(data.values):
        return np.empty((2, 0))
    return piecewise_innovations(model, series.step, data, np.array([0, len(data.values)]), row)


def loglikelihood(
    y: Any, model: str | StateSpace, params: Mapping[str, float], **series_options: Any
) -> float:
    """The exact Gaussian log-likelihood of a centred series under constant parameters.

    Gaps, irregular ``times`` and measurement ``errors`` are as in ``lstat.fit``.
    """
    model = as_model(model)
    model.stationary(params)  # refuses parameters that have no stationary law
    errors, variances = _constant(timeseries.as_series(y, **series_options), model, params)
    return -0.5 * float(np.sum(np.log(2 * math.pi * variances) + errors**2 / variances))
