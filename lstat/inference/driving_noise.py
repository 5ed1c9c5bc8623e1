"""The noise L that drove a fitted series: its increments, and its law.

A one-step prediction error of an invertible model is a weighted sum ∫ k dL of recent noise, and
as the step shrinks these errors add up to L itself. The weights k follow from the fitted model, and
both the increments and the law allow for them, so neither needs a short step.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import expm

from lstat.estimation.innovations import innovations
from lstat.inference.noise_laws import Sums, rank_laws
from lstat.models.family import StateSpace
from lstat.series.timeseries import TimeSeries

if TYPE_CHECKING:
    from lstat.results import Fit

FEWEST_INCREMENTS = 50
_STRETCHES = 8  # of the series, in each of which k is taken as constant
_LAGS = 100
_NODES, _SHARES = np.polynomial.legendre.leggauss(12)


class _Weights(NamedTuple):
    """The function k at the quadrature's nodes, scaled so that ∫ k² = 1."""

    k: np.ndarray  # a row a node; a column for the latest step, the one before it, and so on
    spans: np.ndarray

    @property
    def by_step(self) -> np.ndarray:
        return self.spans @ self.k


def _normalised(k: np.ndarray, step: float) -> _Weights:
    spans = _SHARES * step / 2
    return _Weights(k / math.sqrt(np.sum(spans @ k**2)), spans)


def _exponential(rate: float, step: float) -> _Weights:
    return _normalised(np.exp(-rate * step * (_NODES[:, None] + 1) / 2), step)


class _Shocks:
    """The standardised prediction errors that follow a full history, and their weights."""

    def __init__(self, fit: "Fit") -> None:
        series, model = fit.series, fit.model
        _require_recoverable(series, model)
        present, self.on_grid = ~np.isnan(series.values), np.zeros(len(series))
        self.on_grid[present] = fit.innovations.to_numpy()
        usable = np.convolve(present, np.ones(model.order + 1))[: len(series)] > model.order
        usable &= np.isfinite(self.on_grid)
        self.on_grid[~usable], self.rows = 0.0, np.flatnonzero(usable)
        if not self.rows.size:
            raise ValueError(f"recovering the noise needs {model.order + 1} observations in a row")
        self.times = series.times_of(self.rows)
        self.durations = self.times - series.times_of(self.rows - 1)

        self.stretches = np.array_split(self.rows, min(_STRETCHES, self.rows.size))
        middles = series.times_of(np.array([rows[rows.size // 2] for rows in self.stretches]))
        self.weights = [
            _weights(model, dict(zip(model.parameters, values, strict=True)), series.step)
            for values in zip(*fit.local_parameters(middles).values(), strict=True)
        ]
        signs = [np.sign(each.by_step.sum()) for each in self.weights]
        self.signs = np.repeat(signs, [rows.size for rows in self.stretches])


def increments(fit: "Fit") -> pd.Series:
    """The best linear estimates of L(t) - L(previous time) from the whole series, labelled with t.

    The first p observations, and the first p after a gap, have none.
    """
    shocks = _Shocks(fit)
    if fit.model.order == 1:  # k is exponential over one step, whatever its length
        rate = _rate(fit, shocks.times)
        weight = shocks.signs * np.sqrt(2 * np.tanh(rate * shocks.durations / 2) / rate)
        values = weight * shocks.on_grid[shocks.rows]
    else:  # later prediction errors also tell of this step's noise
        padded = np.r_[shocks.on_grid, np.zeros(_LAGS)]
        values = np.concatenate(
            [
                np.correlate(padded[rows[0] : rows[-1] + _LAGS], each.by_step)[rows - rows[0]]
                for rows, each in zip(shocks.stretches, shocks.weights, strict=True)
            ]
        )
    index = fit.series.clock.to_labels(shocks.times).rename("time")
    return pd.Series(values * np.sqrt(_variance(fit, shocks.times)), index, name="increment")


def laws(fit: "Fit") -> pd.DataFrame:
    """Gaussian, NIG and variance gamma laws of L(1), best first.

    ``criterion`` is Schwarz's, less the best one's. The moments are those of L(1) at the median
    fitted variance, and ``law`` can be given to ``lstat.simulate`` as its ``noise``.
    """
    shocks = _Shocks(fit)
    values = shocks.on_grid[shocks.rows]
    if values.size < FEWEST_INCREMENTS or not np.ptp(values):
        raise ValueError(
            f"a noise law needs at least {FEWEST_INCREMENTS} increments that differ, but the fit "
            f"gives {np.unique(values).size}; use a longer series"
        )
    if fit.series.irregular is None:
        bounds = np.cumsum([rows.size for rows in shocks.stretches])[:-1]
        pieces = zip(np.split(values, bounds), shocks.weights, strict=True)
    else:  # an OU process, grouped by the length of the step
        logs, rate = np.log(shocks.durations), np.median(_rate(fit, shocks.times))
        classes = ((logs - logs.min()) / (np.ptp(logs) + 0.1) * 2 * _STRETCHES).astype(int)
        members = [classes == each for each in np.unique(classes)]
        weights = [_exponential(rate, math.exp(logs[each].mean())) for each in members]
        pieces = zip([shocks.signs[each] * values[each] for each in members], weights, strict=True)
    groups = [Sums(part, k.ravel(), spans.repeat(k.shape[1])) for part, (k, spans) in pieces]
    variance = np.median(_variance(fit, shocks.times[:: 1 + values.size // 1000]))
    return rank_laws(groups, float(variance))


def _variance(fit: "Fit", times: np.ndarray) -> np.ndarray:
    params = fit.local_parameters(times)
    return params["variance"] if fit.model.has_variance else fit.model.matrices(params)[3]


def _rate(fit: "Fit", times: np.ndarray) -> np.ndarray:
    return np.maximum(-fit.model.matrices(fit.local_parameters(times))[0].ravel(), 1e-100)


def _weights(model: StateSpace, params: dict[str, float], step: float) -> _Weights:
    """k is the prediction errors that one jump of L causes."""
    p = model.order
    entries = np.array(model.entries_per_step(params, step), dtype=float)
    A, B, C = entries[: p * p].reshape(p, p), entries[p * p : -p], entries[-p:]
    _require_invertible(model.name, A, B, C)
    states, transition = expm(A * (_NODES[:, None, None] + 1) / 2) @ C, expm(A)
    responses = np.zeros((len(_NODES), 2 * _LAGS))  # the filter settles on the leading zeros
    for lag in range(_LAGS):
        responses[:, _LAGS + lag], states = states @ B, states @ transition.T
    k = np.array([innovations(response, model, params, step)[0][_LAGS:] for response in responses])
    return _normalised(k, step)


def _require_recoverable(series: TimeSeries, model: StateSpace) -> None:
    if series.errors is not None and series.errors.any():
        raise ValueError(
            "measurement errors hide the driving noise's increments; "
            "fit.innovations holds the prediction errors of both together"
        )
    if series.irregular is not None and model.order > 1:
        raise ValueError(
            f"recovering the noise of {model.name} needs equally spaced times; "
            "model='ou' works at any times"
        )


def _require_invertible(name: str, A: np.ndarray, B: np.ndarray, C: np.ndarray) -> None:
    scale = np.abs(A).max() / (np.abs(B).max() * np.abs(C).max())
    denominator, shifted = np.poly(A), np.poly(A - scale * np.outer(C, B))
    numerator = (shifted - denominator).real
    numerator[np.abs(numerator) < 1e-10 * np.abs(denominator)] = 0.0
    if (np.roots(numerator).real > 1e-6 * np.abs(A).max()).any():
        raise ValueError(
            f"the fitted {name} is not invertible: its transfer function has a zero with positive "
            "real part, so the past of the series does not determine the noise; bound its "
            "parameters to the minimum-phase side"
        )
