"""``lstat.fit``: the one entry point for estimation."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lstat.estimation.contrasts import Contrast
from lstat.estimation.design import Design
from lstat.estimation.options import check_options, is_automatic
from lstat.inference.bandwidth import HalfWidths
from lstat.inference.curve import Curve
from lstat.models.family import StateSpace
from lstat.results import Fit
from lstat.series.timeseries import NumericClock, TimeSeries, as_series

__all__ = ["check_options", "fit"]


def fit(
    y: Any,
    *,
    model: str | StateSpace = "ou",
    method: str | Contrast = "qml",
    kernel: str | Callable[..., Any] = "epanechnikov",
    bandwidth: Any = "auto",
    at: Any = None,
    mean: str = "local",
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, tuple[float, float]] | None = None,
    lag: Any = None,
    spacing: Any = None,
    history: str = "auto",
    degree: int | None = None,
    search: str = "newton",
    times: Any = None,
    errors: Any = None,
    clock: str = "auto",
    unit: str | None = None,
) -> Fit:
    """Estimate how a model's parameters change along a series.

    With ``mean="zero"`` and a given ``bandwidth`` the estimators are exactly the paper's.

    Parameters
    ----------
    y : An array (at times 0, 1, 2, …), a pandas Series, or what ``lstat.read`` returns.
        NaN is a missing observation.
    model : ``"ou"``, ``"two_rate"``, ``"carma(p,q)"`` or a ``StateSpace``.
    method : ``"qml"``, ``"ls"``, ``"whittle"``, ``"huber"`` or a ``Contrast``.
    kernel : A name such as ``"rectangular"`` or ``"past_epanechnikov"``, or a function on [-1, 1].
    bandwidth : The window's half-width: a number, a duration such as ``"180D"``, or ``"auto"``.
    at : The times to estimate at; by default 101 across the series.
    mean : ``"local"`` removes a slowly moving mean and corrects the bias that this causes.
    fixed, bounds : By parameter, a known value or an interval ``(low, high)``.
    lag, spacing : How far ahead each term of the contrast predicts (Δ), and the time between
        terms (δ). Both are one step by default.
    history : What a prediction knows. ``"window"``: zeros before the window, equation (27).
        ``"full"``: the whole past, (26). ``"exact"``: the window, from the stationary law.
    degree : 0 for local constant, 1 for local linear; by default 1 if the bandwidth is automatic.
    search : ``"newton"``, or the paper's differential ``"evolution"``, which is far slower.
    times, errors : Observation times in place of the index; measurement standard deviations.
    clock, unit : How dates become times; see ``lstat.read``.
    """
    options = check_options(
        model=model,
        method=method,
        kernel=kernel,
        bandwidth=bandwidth,
        mean=mean,
        fixed=fixed,
        bounds=bounds,
        lag=lag,
        spacing=spacing,
        history=history,
        degree=degree,
        search=search,
    )
    design = Design(as_series(y, times=times, errors=errors, clock=clock, unit=unit), options)
    series = design.series
    if series.count <= design.needed:
        raise ValueError(
            f"{options.model.name} needs more than {design.needed} observations, "
            f"but {series.name} has {series.count}"
        )
    targets = estimation_times(series, at)
    widths = None if is_automatic(bandwidth) else HalfWidths(*[half_width(series, bandwidth)] * 3)
    return Fit(Curve(design, widths), targets)


def estimation_times(series: TimeSeries, at: Any) -> np.ndarray:
    if at is None:
        dated = not isinstance(series.clock, NumericClock) and series.irregular is None
        if dated and len(series) > 100:  # whole dates read better
            return series.start + series.step * np.linspace(0, len(series) - 1, 101).round()
        return np.linspace(series.start, series.end, 101)
    # A copy: labels and errors are computed later, when the caller may have reused the array.
    times = np.array(series.clock.to_times([at] if np.ndim(at) == 0 else at), float)
    if times.ndim != 1 or not len(times) or not np.isfinite(times.sum()):
        raise ValueError("at must be a time or a list of times, none of them missing")
    return times


def half_width(series: TimeSeries, bandwidth: Any) -> float:
    """The bandwidth in steps."""
    steps = series.clock.duration(bandwidth) / series.step
    if not 0 < steps < np.inf:
        raise ValueError(f"bandwidth must be a positive length of time, got {bandwidth!r}")
    return float(steps)
