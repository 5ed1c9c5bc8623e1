"""The checked series that every estimator takes."""

from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from lstat.series.clocks import CLOCKS, Clock, NumericClock, unit_name
from lstat.series.grids import even_step, grid_slots
from lstat.series.ordering import in_order, ticks
from lstat.series.sentinels import find_sentinels, looks_like_code

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Clock", "NumericClock", "SentinelWarning", "TimeSeries", "as_series"]

_PLAIN_CLOCK = NumericClock()


class SentinelWarning(UserWarning):
    """A number such as -999 was taken for a missing observation."""


@dataclass(frozen=True, eq=False)
class TimeSeries:
    """Observations on a clock: either on a grid, where NaN marks a gap, or at irregular times."""

    values: np.ndarray
    start: float = 0.0
    step: float = 1.0  # off a grid, the median step
    irregular: np.ndarray | None = None
    errors: np.ndarray | None = None  # standard deviations of measurement errors; 0 in gaps
    clock: Clock = _PLAIN_CLOCK
    name: str = "y"
    source: str = ""  # the file and its time columns
    notes: tuple[str, ...] = ()  # what was done to the data on the way in
    cycles: tuple[Callable[[np.ndarray], np.ndarray], ...] = ()  # subtracted from the values

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<TimeSeries {self.name!r}: {self.count:,} observations on {self.clock.describe()}>"

    @property
    def times(self) -> np.ndarray:
        if self.irregular is not None:
            return self.irregular
        return self.start + self.step * np.arange(len(self.values), dtype=float)

    @property
    def end(self) -> float:
        if self.irregular is not None:
            return float(self.irregular[-1])
        return self.start + self.step * (len(self.values) - 1)

    @cached_property
    def complete(self) -> bool:
        """On a grid, with no gap."""
        return self.irregular is None and not math.isnan(self.values.min())

    @cached_property
    def count(self) -> int:
        """The number of observations present."""
        return len(self) - (0 if self.complete else int(np.isnan(self.values).sum()))

    def times_of(self, rows: Any) -> np.ndarray:
        """The times of some rows, without building them all."""
        return self.start + self.step * rows if self.irregular is None else self.irregular[rows]

    def cycles_at(self, times: np.ndarray) -> np.ndarray:
        """What was subtracted at these times, for a forecast to add back."""
        return sum((cycle(times) for cycle in self.cycles), np.zeros(len(times)))

    def when(self, row: int) -> str:
        """A row's time as the user would write it."""
        return self.clock.write(self.times_of(np.array([row])))[0]

    def to_pandas(self) -> pd.Series:
        """The values, labelled with the user's times."""
        import pandas as pd

        return pd.Series(self.values, self.clock.to_labels(self.times), name=self.name)


def as_series(
    y: Any,
    *,
    times: Any = None,
    errors: Any = None,
    clock: str = "auto",
    unit: str | None = None,
    sentinels: bool = True,
) -> TimeSeries:
    """Check an array or a pandas Series and put it on a clock.

    ``times`` replaces the index. With ``sentinels``, codes such as -999 that lie far from the
    other values become gaps, with a warning.
    """
    if isinstance(y, TimeSeries):
        if times is not None or errors is not None or clock != "auto" or unit is not None:
            raise ValueError(
                "This series has its clock: give times, errors, clock and unit to read."
            )
        return y
    if clock not in CLOCKS:
        raise ValueError(f"Unknown clock {clock!r}. Choose from {', '.join(CLOCKS)}.")
    name, labels = "y", times
    if type(y) is not np.ndarray and _is_pandas(y):
        y = _only_column(y)
        name = name if y.name is None else str(y.name)
        labels = y.index if times is None else times
        if _is_pandas(errors) and not errors.index.equals(y.index):
            raise ValueError("The errors have another index than the series. Align the two first.")
    notes: list[str] = []
    values, gapless = _screened(_numbers(y, "series"), name, sentinels, notes)
    if errors is not None:
        errors = _checked_errors(errors, values)

    axis, start, step, irregular = _numeric_clock(unit), 0.0, 1.0, None
    counted = type(labels).__name__ in ("range", "RangeIndex")
    if labels is not None and np.shape(labels) != values.shape:
        raise ValueError(f"There are {np.size(labels):,} times for {len(values):,} values.")
    if labels is not None and counted and labels.step > 0:
        start, step = float(labels.start), float(labels.step)
    elif labels is not None:
        given = len(values)
        axis, start, step, irregular, values, errors = _on_axis(
            _as_labels(labels), values, errors, clock, unit, notes
        )
        gapless = gapless and len(values) == given and not notes
    if clock != "auto" and isinstance(axis, NumericClock):
        raise ValueError(f"The {clock} clock needs dates, but the times are plain numbers.")
    series = TimeSeries(values, start, step, irregular, errors, axis, name, "", tuple(notes))
    if gapless:  # spares a second pass over the values
        vars(series)["complete"] = irregular is None
    return series


def _numeric_clock(unit: str | None) -> Clock:
    return _PLAIN_CLOCK if unit is None else NumericClock(unit_name(unit) or unit)


def _is_pandas(thing: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(thing, pandas.Series | pandas.DataFrame)


def _only_column(y: Any) -> Any:
    if y.ndim == 1:
        return y
    if y.shape[1] != 1:
        names = ", ".join(map(str, y.columns[:20]))
        raise ValueError(f"The table has the columns {names}. Pass one of them, as in y[name].")
    return y.iloc[:, 0]


def _numbers(given: Any, role: str) -> np.ndarray:
    if getattr(getattr(given, "dtype", None), "kind", "f") in "cmM":
        raise ValueError(f"The {role} must hold real numbers, not {given.dtype}.")
    try:
        if isinstance(given, np.ma.MaskedArray):
            given = np.ma.filled(given.astype(float), np.nan)
        elif type(given) is not np.ndarray and _is_pandas(given):
            plain = given.values.dtype == np.float64
            given = given.values if plain else given.to_numpy(float, na_value=np.nan)
        numbers = np.ascontiguousarray(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The {role} must hold numbers ({error}). lstat.read takes files and text."
        ) from None
    if numbers.ndim == 2 and numbers.shape[1] == 1:
        return numbers[:, 0]
    if numbers.ndim != 1:
        raise ValueError(f"The {role} must be one column, but has the shape {numbers.shape}.")
    return numbers


def _screened(
    values: np.ndarray, name: str, sentinels: bool, notes: list[str]
) -> tuple[np.ndarray, bool]:
    """The values without sentinels, and whether all are present. The extremes tell both."""
    low, high = float(np.minimum.reduce(values, initial=np.inf)), -math.inf
    gapless = not math.isnan(low)
    if not gapless:
        low = float(np.fmin.reduce(values))
    high = float(np.fmax.reduce(values, initial=high))
    if low == -math.inf or high == math.inf:
        raise ValueError(
            f"Observation {np.isinf(values).argmax() + 1} of {name} is infinite. "
            "Write NaN for a missing one."
        )
    if not low <= high:
        raise ValueError(f"{name} has no observations: it is empty, or every value is missing.")
    if sentinels and (looks_like_code(low) or looks_like_code(high)):
        for code in find_sentinels(values):
            coded = values == code
            values, gapless = np.where(coded, np.nan, values), False
            if np.isnan(values).all():
                raise ValueError(f"{name} has no observations: it holds only the code {code:g}.")
            notes.append(
                f"{code:g} lies far from the other values of {name} and was read as missing "
                f"({coded.sum():,} of {len(values):,} rows). If it is real, read the series "
                "with missing='none'."
            )
            warnings.warn(notes[-1], SentinelWarning, stacklevel=4)
    return values, gapless


def _checked_errors(given: Any, values: np.ndarray) -> np.ndarray:
    errors = _numbers(given, "errors")
    if np.ndim(given) == 0:
        errors = np.full(len(values), errors[0])
    if len(errors) != len(values):
        raise ValueError(f"There are {len(errors):,} errors for {len(values):,} values.")
    errors = np.where(np.isnan(values), 0.0, errors)
    wrong = ~(np.isfinite(errors) & (errors >= 0))
    if wrong.any():
        raise ValueError(
            f"The error of observation {wrong.argmax() + 1} is {errors[wrong.argmax()]:g}. "
            "Each observation needs a standard deviation of 0 or more."
        )
    return errors


def _as_labels(given: Any) -> Any:
    """Times as an array of floats, or as a pandas index of dates or timedeltas."""
    if getattr(getattr(given, "dtype", None), "kind", "O") in "iuf":
        return _numbers(given, "times")
    import pandas as pd

    index = pd.Index(given).infer_objects()
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp()
    if index.dtype.kind in "mM":  # perhaps backed by Arrow
        return pd.DatetimeIndex(index) if index.dtype.kind == "M" else pd.TimedeltaIndex(index)
    if index.dtype.kind in "iuf":
        return index.to_numpy(float)
    try:
        return pd.DatetimeIndex(pd.to_datetime(index, format="ISO8601"))
    except (TypeError, ValueError):
        raise ValueError(
            f"The times must be numbers or dates, not labels such as {index[0]!r}. "
            "lstat.read understands other spellings of dates."
        ) from None


def _increasing(labels: Any) -> bool:
    times = ticks(labels)
    return bool((times[1:] > times[:-1]).all() and not np.isnan(times[0]))


def _on_axis(
    labels: Any,
    values: np.ndarray,
    errors: np.ndarray | None,
    clock: str,
    unit: str | None,
    notes: list[str],
) -> tuple[Clock, float, float, np.ndarray | None, np.ndarray, np.ndarray | None]:
    """The clock, start, step, irregular times, values and errors of labelled observations."""
    axis, numeric = _numeric_clock(unit), isinstance(labels, np.ndarray)
    if numeric and (step := even_step(labels)):
        return axis, float(labels[0]), step, None, values, errors
    if not numeric:
        from lstat.series.calendars import even_grid, place

        if found := even_grid(labels, clock, unit):
            return *found, None, values, errors
    if not _increasing(labels):
        labels, values, errors = in_order(labels, values, errors, notes)
    if numeric:
        times = labels.copy()
        if np.isinf(times[[0, -1]]).any():
            raise ValueError("A time is infinite. Remove that observation.")
    else:
        axis, times = place(labels, clock, unit)
    if step := even_step(times):
        return axis, float(times[0]), step, None, values, errors
    if grid := grid_slots(times):
        step, slots = grid
        errors = None if errors is None else _spread(errors, slots, 0.0)
        return axis, float(times[0]), step, None, _spread(values, slots, np.nan), errors
    present = ~np.isnan(values)
    if not present.all():
        times, values = times[present], values[present]
        errors = None if errors is None else errors[present]
    step = float(np.median(np.diff(times), overwrite_input=True)) if len(times) > 1 else 1.0
    return axis, float(times[0]), step, times, values, errors


def _spread(values: np.ndarray, slots: np.ndarray, filler: float) -> np.ndarray:
    spread = np.full(slots[-1] + 1, filler)
    spread[slots] = values
    return spread
