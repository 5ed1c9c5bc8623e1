"""Search coordinates: boxes whose every point is a valid set of parameters."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

Interval = tuple[float, float]


class Scales(NamedTuple):
    """What the data can resolve, in the user's time unit."""

    step: float
    window: float

    @property
    def rates(self) -> Interval:
        """Beyond these, a window cannot tell a rate from zero or from infinity."""
        return 0.01 / self.window, 20 / self.step

    @property
    def likely_rates(self) -> Interval:
        return min(2 / self.window, 0.1 / self.step), 5 / self.step


class Axis(NamedTuple):
    """One coordinate's bounds, and the part of them that start values cover."""

    bounds: Interval
    starts: Interval


class Chart(NamedTuple):
    """Coordinates for some parameters. ``values`` takes numbers, arrays or symbols."""

    axes: list[Axis]
    values: Callable[[Sequence[Any]], dict[str, Any]]


def log_axis(bounds: Interval, starts: Interval | None = None) -> Axis:
    low, high = sorted(math.log(abs(limit)) for limit in bounds)
    first, last = sorted(math.log(abs(limit)) for limit in starts or bounds)
    overlap = max(low, first), min(high, last)
    return Axis((low, high), overlap if overlap[0] < overlap[1] else (low, high))


def interval_chart(name: str, bounds: Interval, starts: Interval | None = None) -> Chart:
    """Logarithmic where the sign is known, else linear on a comparable scale."""
    low, high = bounds
    if low * high > 0:
        sign = math.copysign(1.0, low)
        return Chart([log_axis(bounds, starts)], lambda x: {name: sign * np.exp(x[0])})
    return Chart([Axis((0, 4), (0, 4))], lambda x: {name: low + x[0] * ((high - low) / 4)})


def joined(charts: Sequence[Chart]) -> Chart:
    def values(x: Sequence[Any]) -> dict[str, Any]:
        named, first = {}, 0
        for chart in charts:
            named.update(chart.values(x[first : first + len(chart.axes)]))
            first += len(chart.axes)
        return named

    return Chart([axis for chart in charts for axis in chart.axes], values)
