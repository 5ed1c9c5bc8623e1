"""The noise L that drove a fitted series: its increments, and its law.

A one-step prediction error of an invertible model is a weighted sum ∫ k dL of recent noise, and
as the step shrinks these errors add up to L itself. At any step, the error's cumulant of order n
is that of L(1) times ∫ kⁿ, which the fit of the law allows for.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import expm

from lstat.estimation.innovations import innovations
from lstat.inference.noise_laws import rank_laws
from lstat.models.family import StateSpace

if TYPE_CHECKING:
    from lstat.results import Fit

FEWEST_INCREMENTS = 50
_PLACES = 9  # along the curve, at which the weights k are worked out
_LAGS = 100


class _Shocks(NamedTuple):
    values: np.ndarray  # standardised, and of the sign of dL
    times: np.ndarray
    durations: np.ndarray
    # How long an increment of L with the shock's kurtosis is, and how much skewness that leaves.
    effective_durations: np.ndarray
    skew_kept: float


def increments(fit: "Fit") -> pd.Series:
    """Estimates of L(t) - L(previous time), labelled with t. None is given just after a gap."""
    shocks = _shocks(fit)
    values = shocks.values * np.sqrt(_variance(fit, shocks.times) * shocks.durations)
    return pd.Series(values, fit.series.clock.to_labels(shocks.times), name="increment")


def laws(fit: "Fit") -> pd.DataFrame:
    """Gaussian, NIG and variance gamma laws of L(1), best first.

    ``criterion`` is Schwarz's, less the best one's. The moments are those of L(1) at the median
    fitted variance, and ``law`` can be given to ``lstat.simulate`` as its ``noise``.
    """
    shocks = _shocks(fit)
    if shocks.values.size < FEWEST_INCREMENTS or not np.ptp(shocks.values):
        raise ValueError(
            f"a noise law needs at least {FEWEST_INCREMENTS} increments that differ, but the fit "
            f"gives {np.unique(shocks.values).size}; use a longer series"
        )
    variance = float(np.median(_variance(fit, _spread_over(shocks.times, 1001))))
    return rank_laws(shocks.values, shocks.effective_durations, variance, shocks.skew_kept)


def _variance(fit: "Fit", times: np.ndarray) -> np.ndarray:
    params = fit.local_parameters(times)
    return params["variance"] if fit.model.has_variance else fit.model.matrices(params)[3]


def _spread_over(times: np.ndarray, count: int) -> np.ndarray:
    return times[((np.arange(count) + 0.5) / count * times.size).astype(int)]


def _shocks(fit: "Fit") -> _Shocks:
    series, model = fit.series, fit.model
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
    present, values = ~np.isnan(series.values), np.full(len(series), np.nan)
    values[present] = fit.innovations.to_numpy()
    # A prediction needs the last p observations.
    seen = np.convolve(present, np.ones(model.order + 1))[: len(series)]
    rows = np.flatnonzero((seen > model.order) & np.isfinite(values))
    if not rows.size:
        raise ValueError(f"recovering the noise needs {model.order + 1} observations in a row")
    times = series.times_of(rows)
    durations = times - series.times_of(rows - 1)

    places = _spread_over(times, _PLACES)
    curve = fit.local_parameters(places)
    along = [{name: float(column[k]) for name, column in curve.items()} for k in range(_PLACES)]
    first, third, fourth = np.array([_weights(model, each, series.step) for each in along]).T
    signs = np.sign(np.interp(times, places, np.sign(first)))
    if model.order == 1:  # k is exponential over the step, whatever its length
        rate = -model.matrices(fit.local_parameters(times))[0].ravel()
        effective = np.tanh(rate * durations) / rate
    else:
        effective = np.interp(times, places, 1 / fourth)
    kept = float(np.mean(np.sign(first) * third / np.sqrt(fourth)))
    return _Shocks(signs * values[rows], times, durations, effective, kept)


def _weights(model: StateSpace, params: dict[str, float], step: float) -> tuple[float, ...]:
    """∫ k, ∫ k³ and ∫ k⁴ where ∫ k² = 1, from the prediction errors that one jump causes."""
    p = model.order
    entries = np.array(model.entries_per_step(params, step), dtype=float)
    A, B, C = entries[: p * p].reshape(p, p), entries[p * p : -p], entries[-p:]
    _require_invertible(model.name, A, B, C)
    nodes, shares = np.polynomial.legendre.leggauss(12)
    states, transition = expm(A * (nodes[:, None, None] + 1) / 2) @ C, expm(A)
    responses = np.zeros((len(nodes), 2 * _LAGS))  # the filter settles on the leading zeros
    for lag in range(_LAGS):
        responses[:, _LAGS + lag], states = states @ B, states @ transition.T
    k = np.array([innovations(response, model, params, step)[0] for response in responses])
    first, second, third, fourth = (shares @ (k**n).sum(1) * step / 2 for n in (1, 2, 3, 4))
    return first / math.sqrt(second), third / second**1.5, fourth / second**2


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
