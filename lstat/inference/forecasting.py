"""Forecasts from the end of a series, with the parameters and mean held at their last estimates."""

import numpy as np

from lstat.compiled import frozen
from lstat.estimation.innovations import piecewise_innovations
from lstat.estimation.windows import Observations
from lstat.inference.curve import Curve
from lstat.inference.smoothing import smooth

_HISTORY = 4096  # observations that fix the last state


def _predictions(curve: Curve, params: np.ndarray, level: float, steps: int) -> np.ndarray:
    """Rows of means and variances about ``level``: the filter runs on through missing values."""
    values, positions, errors = curve.data.present
    first, count = max(0, len(values) - _HISTORY), min(len(values), _HISTORY)
    past = np.arange(first, len(values), dtype=float) if positions is None else positions[first:]
    noise = np.zeros(count) if errors is None or not len(errors) else errors[first:]
    data = Observations(
        frozen(np.r_[values[first:] - level, np.zeros(steps)]),
        np.r_[past, curve.design.span + np.arange(1, steps + 1)],
        frozen(np.r_[noise, np.full(steps, np.inf)]),
    )
    model, step, edges = curve.design.model, curve.design.series.step, np.array([0, count + steps])
    innovations, variances = piecewise_innovations(model, step, data, edges, params[None])
    return np.array([level - innovations[count:], variances[count:]])


def forecast(curve: Curve, steps: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Means, standard errors, and the degrees of freedom of Student's t for the intervals.

    The errors include those of the estimated mean and parameters, to first order.
    """
    design, influence, kernel = curve.design, curve.influence, curve.options.kernel
    centres, estimates = curve.whole
    params, end = estimates[-1], centres[-1:]
    means, variances = _predictions(curve, params, 0.0, steps)
    # A local constant fit at the end has half a window, and a line a quarter of that.
    length = (
        min(curve.half_widths.variance, design.span)
        / 2
        / kernel.roughness
        / (1 + 3 * curve.options.degree)
    )
    freedom = max(length * design.series.count / design.span / design.spacing, 4.0)
    variances *= 1 + len(design.model.dynamics) / freedom
    if curve.data.mean:
        error = smooth(influence.mean, kernel, [curve.half_widths.mean], 1, end).std_err[0, 0]
        # Near a unit root the mean is unknown but also matters little.
        error = min(error, np.ptp(curve.data.present.values)) if error > 0 else 0.0
        variances += (_predictions(curve, params, error, steps)[0] - means) ** 2
        means += curve.data.mean.at(np.array([design.span]))
    return means, np.sqrt(variances), freedom
