"""The logarithm of a series."""

import warnings
from dataclasses import replace

import numpy as np

from lstat.series.timeseries import TimeSeries

_MOST_LEFT_OUT = 0.01  # beyond this share, leaving values out would censor the series


def logarithm(series: TimeSeries) -> TimeSeries:
    """Natural logarithms. A stray value of zero or less becomes a gap, with a warning."""
    values, times, errors, notes = series.values, series.irregular, series.errors, series.notes
    undefined = values <= 0
    if count := int(undefined.sum()):
        row = int(undefined.argmax())
        cause = (
            f"{series.name} is zero or negative in {count:,} of {series.count:,} rows, "
            f"first at {series.when(row)} ({values[row]:g})"
        )
        if count > max(1, _MOST_LEFT_OUT * series.count) or count == series.count:
            raise ValueError(f"{cause}, so it has no logarithm. Fit the values as they are.")
        notes = (*notes, f"{cause}. With no logarithm, such rows count as missing.")
        warnings.warn(notes[-1], stacklevel=3)
        if times is None:
            values = np.where(undefined, np.nan, values)
        else:
            values, times = values[~undefined], times[~undefined]
            errors = None if errors is None else errors[~undefined]
    return replace(
        series,
        values=np.log(values),
        start=series.start if times is None else float(times[0]),
        irregular=times,
        errors=None if errors is None else np.nan_to_num(errors / values),  # to first order
        name=f"log {series.name}",
        notes=notes,
    )
