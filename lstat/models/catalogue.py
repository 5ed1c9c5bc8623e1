"""The built-in models, by name."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from lstat.models.carma import Carma
from lstat.models.charts import Axis, Chart, Interval, Scales, log_axis
from lstat.models.family import StateSpace


def _example_5_15(theta1: Any, theta2: Any) -> tuple[list[Any], list[Any], list[Any]]:
    gap = theta2 - theta1
    C = [-theta1 * (1 + theta2), -theta2 * (1 + theta1)]
    return [[theta1, 0], [0, theta2]], [1 / gap, -1 / gap], C


def _two_filters(theta1: Any, theta2: Any) -> tuple[list[Any], list[Any], list[Any]]:
    """The same transfer function as two filters in series, which is regular where θ1 = θ2."""
    return [[theta1, 0], [1, theta2]], [1, theta2 * (theta1 + 1)], [1, 0]


class TwoRate(StateSpace):
    """The paper's Example 5.15: poles θ1 and θ2, and a zero at -θ1 θ2.

    It is symmetric in the two, so unless either is constrained θ1 is the slower.
    """

    slow_parameter = "theta1"

    def __init__(self) -> None:
        bounds = dict.fromkeys(("theta1", "theta2"), (-math.inf, 0.0))
        super().__init__(_example_5_15, bounds, "two_rate")

    @cached_property
    def regular(self) -> StateSpace:
        return StateSpace(_two_filters, self.bounds, self.name)

    def fingerprint(self) -> bytes:
        return b""

    def entries_per_step(self, params: Mapping[str, Any], step: float) -> list[Any]:
        # ``_two_filters``, with the second state counted in steps.
        slow, fast = params["theta1"] * step, params["theta2"] * step
        return [slow, 0.0, 1.0, fast, 1.0, fast * (params["theta1"] + 1), math.sqrt(step), 0.0]

    def resolvable(self, name: str, scales: Scales) -> tuple[Interval, Interval]:
        return (-scales.rates[1], -scales.rates[0]), scales.likely_rates

    def chart(
        self, scales: Scales, fixed: Mapping[str, float], bounds: Mapping[str, Interval]
    ) -> Chart:
        if any(name in fixed or name in bounds for name in self.dynamics):
            return super().chart(scales, fixed, bounds)
        fast = log_axis(scales.rates, (scales.likely_rates[0], scales.rates[1]))
        ratio = Axis(*((low - high, 0.0) for low, high in fast))
        slowest, fastest = fast.bounds

        def values(x: Sequence[Any]) -> dict[str, Any]:
            # The ratio's axis shrinks with θ2, so that θ1 too stays a rate that a window resolves.
            share = (x[0] - slowest) / (fastest - slowest)
            return {"theta1": -np.exp(x[0] + x[1] * share), "theta2": -np.exp(x[0])}

        return Chart([fast, ratio], values)


@cache
def _built_in(name: str) -> StateSpace:
    if name == "ou":
        return Carma(1, 0, "ou", ["a"])
    if name == "two_rate":
        return TwoRate()
    if orders := re.fullmatch(r"carma\((\d+),(\d+)\)", name):
        return Carma(int(orders[1]), int(orders[2]))
    raise ValueError(f"unknown model {name!r}: use 'ou', 'two_rate', 'carma(p,q)' or a StateSpace")


def model(name: str | StateSpace) -> StateSpace:
    """The model ``"ou"``, ``"two_rate"`` or ``"carma(p,q)"``; a ``StateSpace`` passes through."""
    if isinstance(name, StateSpace):
        return name
    if callable(name):
        raise ValueError("wrap the function as lstat.StateSpace(function, bounds={...})")
    return _built_in(str(name).lower().replace(" ", ""))
