"""Observations that come out of order or share a time."""

from itertools import product
from typing import Any

import numpy as np

# One zone for each rule of changing the clocks: all that share a rule give the same elapsed times.
_ZONES = (
    "Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York",
    "Australia/Sydney", "Pacific/Auckland", "America/Santiago", "America/Sao_Paulo",
)  # fmt: skip

Observations = tuple[Any, np.ndarray, np.ndarray | None]


def ticks(labels: Any) -> np.ndarray:
    """Labels as a NumPy array, with dates in universal time if they have a zone."""
    return np.asarray(labels.tz_convert(None) if getattr(labels, "tz", None) else labels)


def in_order(
    labels: Any, values: np.ndarray, errors: np.ndarray | None, notes: list[str]
) -> Observations:
    """Sort by time and merge repeats, which must agree unless they come with errors."""
    import pandas as pd

    index = pd.Index(labels)
    if index.hasnans:
        orphans = index.isna() & ~np.isnan(values)
        if orphans.any():
            raise ValueError(
                f"Observation {orphans.argmax() + 1} ({values[orphans.argmax()]:g}) has no time. "
                "Give it one or remove it."
            )
        index, values, errors = _take((index, values, errors), ~index.isna())
    if len(index) and index[0] > index[-1]:
        index, values, errors = _take((index, values, errors), slice(None, None, -1))
    if isinstance(index, pd.DatetimeIndex) and index.tz is None and not index.is_unique:
        index = _undo_clock_change(index, notes)
    if not index.is_monotonic_increasing:
        index, values, errors = _take((index, values, errors), index.argsort(kind="stable"))
        notes.append("The rows were not in order of time and were sorted.")
    if not index.is_unique:
        return _merge_repeats((index, values, errors), notes)
    return index, values, errors


def _take(observations: Observations, rows: Any) -> Observations:
    index, values, errors = observations
    return (
        index[rows],
        np.ascontiguousarray(values[rows]),
        None if errors is None else np.ascontiguousarray(errors[rows]),
    )


def localise(dates: Any, zone: str) -> Any:
    """Wall-clock times, in the order they were recorded, in a zone; NaT for a skipped hour."""
    summer = np.ones(len(dates), dtype=bool)
    doubled = dates.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna()
    latest: dict[Any, Any] = {}
    for row in np.flatnonzero(doubled & ~dates.isna()):
        # It is summer time until, that night, the wall clock has run backwards.
        time = dates[row]
        summer[row] = time.date() not in latest or time > latest[time.date()]
        latest[time.date()] = time if summer[row] else time.max
    return dates.tz_localize(zone, ambiguous=summer, nonexistent="NaT")


def _undo_clock_change(dates: Any, notes: list[str]) -> Any:
    """Place local times in a zone whose autumn change explains the repeated hour, if one does."""
    repeated = dates[dates.duplicated()]
    # Meters often label an hour by its end.
    for shift, zone in product(np.array([0, 1], "m8[h]"), _ZONES):
        starts = repeated - shift
        if starts.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").hasnans:
            placed = localise(dates - shift, zone) + shift
            if not placed.hasnans:
                notes.append(
                    f"The hour of {repeated[0]:%Y-%m-%d %H:%M} comes twice: the times were read "
                    f"as local time with the daylight saving of {zone}."
                )
                return placed
    return dates


def _merge_repeats(observations: Observations, notes: list[str]) -> Observations:
    index, values, errors = _take(observations, ~np.isnan(observations[1]))
    first = ~index.duplicated()
    group = np.cumsum(first) - 1
    differs = values != values[first][group]
    if not differs.any():
        notes.append(f"{len(observations[0]) - first.sum():,} repeated or empty rows were dropped.")
        return _take((index, values, errors), first)
    if errors is None or not (errors > 0).all():
        row = differs.argmax()
        raise ValueError(
            f"The time {index[row]} comes more than once, with the values "
            f"{values[first][group[row]]:g} and {values[row]:g}. Keep one row for each time: "
            "select one series if there are several, name every column that holds part of the "
            "time, or give the time zone if the clocks changed."
        )
    # The precision-weighted mean carries all that simultaneous measurements say about the process.
    precision = np.bincount(group, errors**-2.0)
    notes.append(f"{(~first).sum():,} measurements at a repeated time were merged by their errors.")
    return index[first], np.bincount(group, values / errors**2) / precision, precision**-0.5
