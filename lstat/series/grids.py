"""Tells a grid, with or without gaps, from times that are truly irregular."""

import numpy as np

_SPARSEST = 8  # slots an observation; emptier grids cost more than irregular times do


def _tolerance(times: np.ndarray, step: float) -> float:
    """Rounding error that a grid may carry, as from a running sum of steps."""
    rounding = 4 * np.spacing(max(abs(times[0]), abs(times[-1])))
    return min(1e-6 * step + rounding + 1e-10 * (times[-1] - times[0]), 0.01 * step)


def tidy(step: float) -> float:
    """0.1 for 0.09999999999999998."""
    short = float(f"{step:.9g}")
    return short if abs(short - step) <= 1e-13 * step else float(step)


def even_step(times: np.ndarray) -> float | None:
    """The step of increasing, equally spaced times; None for any others."""
    from lstat.series.evenness import is_even  # a study's ranks must set up numba's cache first

    if len(times) < 2:
        return 1.0 if np.isfinite(times).all() else None
    step = (times[-1] - times[0]) / (len(times) - 1)
    if not 0 < step < np.inf:
        return None
    return tidy(step) if is_even(times, step, _tolerance(times, step)) else None


def grid_slots(times: np.ndarray) -> tuple[float, np.ndarray] | None:
    """The step of a grid that holds the increasing times, and their places on it."""
    span, steps = times[-1] - times[0], np.diff(times)
    smallest = steps.min()
    if span > smallest * _SPARSEST * len(times):
        return None
    # The smallest step is biased by rounding; the mean of the single steps is not.
    step = span / np.rint(steps / steps[steps < 1.01 * smallest].mean()).sum()
    places = np.subtract(times, times[0])
    places /= step
    slots = np.rint(places)
    places -= slots
    if max(places.max(), -places.min()) * step > _tolerance(times, step):
        return None
    return tidy(step), slots.astype(np.intp)


def unrounded(times: np.ndarray, years: bool) -> np.ndarray:
    """Restore a grid that printing has rounded, as in 1990.083, 1990.167, 1990.25.

    In decimal ``years``, months of unequal length count as such rounding.
    """
    if len(times) < 10 or even_step(times):
        return times
    steps = np.abs(np.diff(times))
    typical = np.median(steps[:10_000])
    near = steps[np.abs(steps - typical) < 0.3 * typical]
    if not (2 * len(near) > len(steps) and steps.min() > 0):
        return times
    slots = np.concatenate([[0], np.cumsum(np.rint(np.diff(times) / near.mean()))])
    if years and abs(12 * near.mean() - 1) < 0.02:
        step, allowed = 1 / 12, 0.01
    else:
        first = times[:1000]
        printed = (10.0**-d for d in range(10) if (np.round(first, d) == first).all())
        step, allowed = (times[-1] - times[0]) / (slots[-1] or 1), next(printed, 0.0)
        if allowed >= 1 or allowed > step / 5:
            return times
    grid = times[0] + step * slots
    deviation = np.abs(times - grid).max()
    return grid if _tolerance(np.sort(times[[0, -1]]), step) < deviation <= allowed else times
