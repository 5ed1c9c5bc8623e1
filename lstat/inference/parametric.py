"""A parametric curve through the local estimates, as at the end of Example 5.15."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np


def fit_curve(
    function: Callable[..., Any],
    times: np.ndarray,
    estimates: np.ndarray,
    start: Mapping[str, float],
) -> dict[str, float]:
    """The coefficients of ``function(t, **coefficients)`` that fit by least squares.

    Estimates are not weighted by their standard errors, which depend on the estimates and would
    bias the curve.
    """
    from scipy.optimize import least_squares

    names = list(inspect.signature(function).parameters)[1:]
    if unknown := set(start) - set(names):
        raise ValueError(f"the curve has no coefficient {sorted(unknown)}: it has {names}")
    found = np.isfinite(estimates)
    if not 0 < len(names) <= found.sum():
        raise ValueError(
            f"the curve must take t and then its coefficients, at most one for each of the "
            f"{found.sum()} estimates; it has {len(names)}"
        )
    times, estimates = times[found], estimates[found]
    unit = np.abs(estimates).mean()
    result = least_squares(
        lambda coefficients: (function(times, *coefficients) - estimates) / unit,
        [start.get(name, 1.0) for name in names],
        x_scale="jac",
    )
    if not result.success:
        raise ValueError(f"the curve's fit did not converge: give start values for {names}")
    return dict(zip(names, result.x.tolist(), strict=True))
