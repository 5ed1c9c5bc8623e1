"""Is the model right? Innovations, their whiteness, and an information criterion."""

import math
from dataclasses import replace

import numpy as np

from lstat.estimation.design import Centred, Design
from lstat.estimation.innovations import piecewise_innovations
from lstat.estimation.local import LocalEstimator
from lstat.inference.bandwidth import two_sided
from lstat.inference.curve import Curve, across
from lstat.models.family import StateSpace

_LONGEST_PIECE = 2**14
_START_UP = 8  # innovations at the start that no model is judged on


def innovations_along(data: Centred, centres: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    """Rows of innovations and variances, each observation under the estimate nearest to it."""
    values, positions, _ = data.present
    borders = (centres[1:] + centres[:-1]) / 2
    borders = np.ceil(borders) if positions is None else np.searchsorted(positions, borders)
    edges = np.union1d(borders, np.r_[np.arange(0, len(values), _LONGEST_PIECE), len(values)])
    params = estimates[np.searchsorted(borders, edges[:-1], side="right")]
    model, step = data.design.model, data.design.series.step
    return piecewise_innovations(model, step, data.present, edges.astype(np.int64), params)


def whiteness(standardised: np.ndarray, fitted: int) -> list[tuple[float, int, float]]:
    """Ljung and Box's statistic, its lags and its p-value, for the innovations and their squares.

    Each autocorrelation is scaled by its own standard error, so that volatility that comes in
    clusters shows in the squares alone. ``fitted`` parameters cost a degree of freedom each.
    """
    from scipy.special import chdtrc

    lags = fitted + max(1, min(20, len(standardised) // 10))
    errors = standardised[np.isfinite(standardised)]
    errors, squares = errors - errors.mean(), errors**2
    spread = squares - squares.mean()
    shifts = range(1, min(lags, len(errors) - 1) + 1)
    levels = sum((errors[k:] @ errors[:-k]) ** 2 / (squares[k:] @ squares[:-k]) for k in shifts)
    sizes = sum((spread[k:] @ spread[:-k]) ** 2 / (len(errors) - k) for k in shifts)
    sizes *= len(errors) * (len(errors) + 2) / (spread @ spread) ** 2
    return [(levels, lags, chdtrc(lags - fitted, levels)), (sizes, lags, chdtrc(lags, sizes))]


def information_criterion(curve: Curve, model: StateSpace) -> float:
    """Schwarz's criterion for a local constant fit of ``model`` in the curve's windows.

    A parameter counts once for each independent window, at the price log(window size).
    """
    options = replace(curve.options, model=model, method="qml", history="exact", search="newton")
    options = replace(options, fixed=(), bounds=(), lag=None, spacing=None)
    data = Centred(Design(curve.design.series, options), curve.data.mean)
    kernel, span = two_sided(options.kernel), curve.design.span
    centres, estimates = across(
        data.design, curve.half_width, 2, LocalEstimator(data, kernel, curve.half_width)
    )
    errors, variances = innovations_along(data, centres, estimates)[:, _START_UP:]
    deviance = np.sum(np.log(2 * np.pi * variances) + errors**2 / variances)
    windows = float(kernel(0.0)) * span / curve.half_width + 0.5
    price = math.log(len(errors) / windows)
    return float(deviance + price * windows * len(model.parameters))
