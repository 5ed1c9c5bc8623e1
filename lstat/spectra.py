"""A series' second-order structure through time, with no model."""

from typing import Any

import numpy as np
import pandas as pd

from lstat.estimation import periodogram
from lstat.estimation.design import Design
from lstat.estimation.kernels import Kernel
from lstat.estimation.options import check_options
from lstat.fitting import estimation_times, half_width
from lstat.series.timeseries import as_series


def _windows(
    y: Any, bandwidth: Any, at: Any, kernel: Any, mean: str
) -> tuple[tuple[np.ndarray, Kernel, float, np.ndarray], pd.Index, float]:
    options = check_options(kernel=kernel, bandwidth=bandwidth, mean=mean)
    design = Design(series := as_series(y), options)
    design.require_grid("a localized periodogram or autocovariance")
    times, width = estimation_times(series, at), half_width(series, bandwidth)
    values = design.centred(options.kernel, width, width).grid
    index = series.clock.to_labels(times)
    return (values, options.kernel, width, design.positions(times)), index, series.step


def local_autocovariance(
    y: Any,
    *,
    bandwidth: Any,
    lags: int = 20,
    at: Any = None,
    kernel: Any = "epanechnikov",
    mean: str = "local",
) -> pd.DataFrame:
    """The localized autocovariance of (30): a row a time, a column a lag, up to ``lags`` steps.

    The other arguments are those of ``lstat.fit``. A product that touches a gap counts as zero.
    """
    windows, index, step = _windows(y, bandwidth, at, kernel, mean)
    if not isinstance(lags, int | np.integer) or not 0 <= lags < len(windows[0]):
        raise ValueError(f"lags must be a number of steps shorter than the series, got {lags!r}")
    table = periodogram.autocovariances(*windows, int(lags))
    return pd.DataFrame(table, index, pd.Index(step * np.arange(lags + 1), name="lag"))


def local_periodogram(
    y: Any,
    *,
    bandwidth: Any,
    at: Any = None,
    kernel: Any = "epanechnikov",
    mean: str = "local",
    bands: int = periodogram.MOST_FREQUENCIES,
) -> pd.DataFrame:
    """The localized periodogram (30): a row a time, a column a frequency in radians a time unit.

    Beyond ``bands`` frequencies, neighbours are averaged.
    """
    if bands < 1:
        raise ValueError(f"bands must be at least 1, got {bands}")
    windows, index, step = _windows(y, bandwidth, at, kernel, mean)
    frequencies, table = periodogram.periodograms(*windows, bands)
    return pd.DataFrame(table * step, index, pd.Index(frequencies / step, name="frequency"))
