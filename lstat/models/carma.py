"""CARMA(p, q): a(D) Y = b(D) DL, with a(z) = z^p + a1 z^(p-1) + … + ap and b monic of degree q."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lstat.models.charts import Axis, Chart, Interval, Scales, joined, log_axis
from lstat.models.family import MAX_ORDER, StateSpace

# A zero of b keeps shaping the sampled spectrum far above the rate at which a pole stops.
_ZERO_HEADROOM = 50


class Carma(StateSpace):
    """The companion form of Remark 5.2. ``names`` replaces a1 … ap."""

    def __init__(
        self, p: int, q: int, name: str | None = None, names: Sequence[str] | None = None
    ) -> None:
        if not 0 <= q < p <= MAX_ORDER:
            raise ValueError(f"carma(p,q) needs 0 ≤ q < p ≤ {MAX_ORDER}, got p = {p}, q = {q}")
        self.ar_names = list(names or (f"a{k}" for k in range(1, p + 1)))
        self.ma_names = [f"b{k}" for k in range(q)]
        self.slow_parameter = self.ar_names[-1]
        bounds = dict.fromkeys(self.ar_names + self.ma_names, (0.0, math.inf))
        super().__init__(self._companion, bounds, name or f"carma({p},{q})")

    def _companion(self, **params: Any) -> tuple[list[Any], list[Any], list[Any]]:
        p = len(self.ar_names)
        A = [*np.eye(p, k=1)[:-1].tolist(), [-params[name] for name in reversed(self.ar_names)]]
        B = ([params[name] for name in self.ma_names] + [1.0] + [0.0] * p)[:p]
        return A, B, [0.0] * (p - 1) + [1.0]

    def fingerprint(self) -> bytes:
        return b""

    def _degree(self, name: str) -> int:
        """The parameter's unit is 1 / time to this power."""
        if name in self.ar_names:
            return self.ar_names.index(name) + 1
        return len(self.ma_names) - self.ma_names.index(name)

    def entries_per_step(self, params: Mapping[str, Any], step: float) -> list[Any]:
        # Rescaling the coefficients keeps A balanced in any time unit.
        scaled = {name: params[name] * step ** self._degree(name) for name in self.dynamics}
        *entries, _, _ = self.entries(scaled)
        return [*entries, step ** (len(self.ar_names) - len(self.ma_names) - 0.5)]

    def resolvable(self, name: str, scales: Scales) -> tuple[Interval, Interval]:
        power = self._degree(name)
        (low, high), (first, last) = scales.rates, scales.likely_rates
        terms = math.comb(self.order, power)
        return (low**power, terms * high**power), (first**power, terms * last**power)

    def chart(
        self, scales: Scales, fixed: Mapping[str, float], bounds: Mapping[str, Interval]
    ) -> Chart:
        """Each polynomial is a product of stable factors, unless a coefficient is constrained."""
        charts = []
        for names, headroom in ((self.ar_names, 1), (self.ma_names[::-1], _ZERO_HEADROOM)):
            if any(name in fixed or name in bounds for name in names):
                free = [name for name in names if name not in fixed]
                charts += [self._parameter_chart(name, scales, bounds) for name in free]
            else:
                charts.append(_stable_polynomial(names, scales, headroom))
        return joined(charts)


def _stable_polynomial(names: Sequence[str], scales: Scales, headroom: float) -> Chart:
    """Monic polynomials whose roots have Re < 0 and |Im| ≤ headroom · π / step, condition (C7).

    A factor z² + c z + d has such roots exactly if c > 0 and 0 < d ≤ strip² + c² / 4.
    """
    strip = headroom * math.pi / scales.step
    (slowest, fastest), (first, last) = scales.rates, scales.likely_rates
    rate = log_axis((slowest, fastest * headroom), (first, last))
    likely = log_axis(((first / strip) ** 2, (0.95 / headroom) ** 2)).bounds
    product = Axis((2 * math.log(slowest / strip), 0.0), likely)

    def values(x: Sequence[Any]) -> dict[str, Any]:
        coefficients: list[Any] = [1.0]
        for index in range(0, len(x), 2):
            factor = [1.0, np.exp(x[index])]
            if index + 1 < len(x):
                factor.append(np.exp(x[index + 1]) * (strip**2 + factor[1] * factor[1] * 0.25))
            coefficients = _product(coefficients, factor)
        return dict(zip(names, coefficients[1:], strict=True))

    return Chart([(rate, product)[index % 2] for index in range(len(names))], values)


def _product(left: list[Any], right: list[Any]) -> list[Any]:
    result: list[Any] = [0.0] * (len(left) + len(right) - 1)
    for i, first in enumerate(left):
        for j, second in enumerate(right):
            result[i + j] = result[i + j] + first * second
    return result
