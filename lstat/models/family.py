"""A model: a map from parameters to the matrices of dX = A X dt + C dL, Y = B'X."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lstat.models.charts import Chart, Interval, Scales, interval_chart, joined
from lstat.models.symbols import evaluate

MAX_ORDER = 8
MAX_PARAMETERS = 16
Matrices = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class StateSpace:
    """A family of Lévy-driven state space models, equation (19) of the paper.

    ``function`` takes the parameters by name and returns ``(A, B, C)``; lstat then adds the
    parameter ``variance`` = Var L(1). Or it returns ``(A, B, C, variance)`` and nothing is added.
    ``bounds`` gives each of its arguments a finite interval.

    Arithmetic and NumPy's ``exp``, ``log``, ``sqrt``, ``sin`` and ``cos``, on lists or arrays
    built from the arguments, run at the speed of a built-in model. Anything else also works,
    at the speed of Python.
    """

    slow_parameter: str | None = None  # the one that is zero at a unit root, if there is one

    def __init__(
        self,
        function: Callable[..., Any],
        bounds: Mapping[str, Interval],
        name: str | None = None,
    ) -> None:
        self.function = function
        self.name = name or getattr(function, "__name__", "model")
        arguments = inspect.signature(function).parameters
        takes_any = any(argument.kind is argument.VAR_KEYWORD for argument in arguments.values())
        self.dynamics = tuple(bounds if takes_any else arguments)
        self.bounds = {name: (float(low), float(high)) for name, (low, high) in bounds.items()}
        self._check_bounds()
        parts = function(**self._interior_point())
        self.order = self._checked_order(parts)
        self.has_variance = len(parts) == 3
        if self.has_variance and "variance" in self.dynamics:
            raise ValueError(
                f"{self.name} takes 'variance' but returns only (A, B, C): return it as a "
                "fourth value, or drop the argument and lstat adds it"
            )
        self.parameters = self.dynamics + ("variance",) * self.has_variance

    def __repr__(self) -> str:
        return f"StateSpace({self.name}: {', '.join(self.parameters)})"

    def _check_bounds(self) -> None:
        if set(self.bounds) != set(self.dynamics):
            raise ValueError(
                f"bounds must name exactly the arguments of {self.name}, {list(self.dynamics)}, "
                f"but name {list(self.bounds)}"
            )
        if len(self.dynamics) > MAX_PARAMETERS:
            raise ValueError(f"a model may have at most {MAX_PARAMETERS} parameters")
        for name, (low, high) in self.bounds.items():
            if not low < high:
                raise ValueError(f"the bounds of {name} must be (low, high), got {low, high}")

    def _interior_point(self) -> dict[str, float]:
        # Unequal fractions, because models are often singular where two parameters coincide.
        point = {}
        for index, (name, (low, high)) in enumerate(self.bounds.items()):
            low, high = max(low, min(high, 0) - 1e3), min(high, max(low, 0) + 1e3)
            point[name] = low + (high - low) / (index + 2.5)
        return point

    def _checked_order(self, parts: Any) -> int:
        if not isinstance(parts, tuple | list) or len(parts) not in (3, 4):
            raise ValueError(f"{self.name} must return (A, B, C) or (A, B, C, variance)")
        order = int(np.size(parts[1]))
        if np.shape(np.atleast_2d(parts[0])) != (order, order) or np.size(parts[2]) != order:
            shapes = [np.shape(part) for part in parts[:3]]
            raise ValueError(f"{self.name} must return A as p × p, B and C of length p: {shapes}")
        if order > MAX_ORDER:
            raise ValueError(f"{self.name} has order {order}; the limit is {MAX_ORDER}")
        return order

    def fingerprint(self) -> bytes:
        """The matrices at one point. They tell if a constant that the function reads changed."""
        return np.array(self.entries(self._interior_point()), dtype=float).tobytes()

    def entries(self, params: Mapping[str, Any]) -> list[Any]:
        """A by rows, B, C and Var L(1) in one flat list of numbers, arrays or symbols."""
        parts = self.function(**{name: params[name] for name in self.dynamics})
        return _flatten([*parts, params.get("variance", 1.0)][:4])

    def entries_per_step(self, params: Mapping[str, Any], step: float) -> list[Any]:
        """A, B and C of a model with the same stationary law, whose time unit is ``step``.

        The parameter ``variance``, where there is one, is left out as a factor.
        """
        *entries, variance = self.entries(
            {**params, "variance": 1.0} if self.has_variance else params
        )
        p = self.order
        scales = [step] * p**2 + [1.0] * p + [np.sqrt(variance * step)] * p
        return [entry * scale for entry, scale in zip(entries, scales, strict=True)]

    def matrices(self, params: Mapping[str, ArrayLike]) -> Matrices:
        """A (n, p, p), B (n, p), C (n, p) and Var L(1) (n,) for n sets of parameters."""
        named = dict(params)
        if missing := [name for name in self.dynamics if name not in named]:
            raise ValueError(f"{self.name} needs values for {missing}")
        if unknown := [name for name in named if name not in self.parameters]:
            raise ValueError(f"{self.name} has no parameter {unknown}: it has {self.parameters}")
        columns = np.broadcast_arrays(*(np.atleast_1d(v).astype(float) for v in named.values()))
        table = self._entry_table(dict(zip(named, columns, strict=True)))
        p = self.order
        A, B, C = table[:, : p * p], table[:, p * p : p * p + p], table[:, p * p + p : -1]
        return A.reshape(-1, p, p), B, C, table[:, -1]

    def _entry_table(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        def entries(values: Any) -> list[Any]:
            return self.entries(dict(zip(columns, values, strict=True)))

        return evaluate(entries, list(columns.values()), self.order * (self.order + 2) + 1)

    def stationary(self, params: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A, B and the stationary covariance of the state, for one set of parameters."""
        from scipy.linalg import solve_continuous_lyapunov

        named = {"variance": 1.0, **params} if self.has_variance else dict(params)
        self.matrices(named)  # checks the names
        p = self.order
        entries = np.array(self.entries_per_step(named, 1.0), dtype=float)
        A, B, C = entries[: p * p].reshape(p, p), entries[p * p : -p], entries[-p:]
        if not np.linalg.eigvals(A).real.max() < 0:
            raise ValueError(f"{self.name} is not stationary at {named}: an eigenvalue of A is ≥ 0")
        variance = named["variance"] if self.has_variance else 1.0
        return A, B, solve_continuous_lyapunov(A, -variance * np.outer(C, C))

    def autocovariance(self, params: Mapping[str, float], lags: ArrayLike) -> np.ndarray:
        """Cov(Y(t + h), Y(t)) = B' exp(A|h|) P B at each lag h."""
        from scipy.linalg import expm

        A, B, P = self.stationary(params)
        return expm(np.abs(np.asarray(lags, dtype=float))[..., None, None] * A) @ (P @ B) @ B

    def spectral_density(
        self, params: Mapping[str, float], frequencies: ArrayLike, step: float | None = None
    ) -> np.ndarray:
        """The density that integrates to Var Y.

        Without ``step`` it is over radians per time unit. With it, it is that of the process
        sampled ``step`` apart, equation (22), over radians per step in [-π, π].
        """
        from scipy.linalg import expm

        A, B, P = self.stationary(params)
        z = 1j * np.asarray(frequencies, dtype=float)[..., None, None]
        if step is None:
            dynamics, noise = A, -(A @ P + P @ A.T)
        else:
            z, dynamics = np.exp(z), expm(A * step)
            noise = P - dynamics @ P @ dynamics.T
        response = B @ np.linalg.inv(z * np.eye(self.order) - dynamics)
        return np.sum((response @ noise) * response.conj(), axis=-1).real / (2 * np.pi)

    @property
    def regular(self) -> "StateSpace":
        """A model with the same stationary laws whose matrices are finite wherever a fit can be."""
        return self

    def sign(self, name: str) -> int:
        """+1 or -1 if the parameter can have only that sign, else 0."""
        low, high = self.bounds.get(name, (0.0, math.inf))
        return (low >= 0) - (high <= 0)

    def resolvable(self, name: str, scales: Scales) -> tuple[Interval, Interval | None]:
        """The values of a parameter worth searching, and those worth starting from."""
        return self.bounds[name], None

    def chart(
        self, scales: Scales, fixed: Mapping[str, float], bounds: Mapping[str, Interval]
    ) -> Chart:
        """Search coordinates for the parameters, other than the variance, that are not fixed."""
        free = [name for name in self.dynamics if name not in fixed]
        return joined([self._parameter_chart(name, scales, bounds) for name in free])

    def _parameter_chart(self, name: str, scales: Scales, bounds: Mapping[str, Interval]) -> Chart:
        default, starts = self.resolvable(name, scales)
        low, high = bounds.get(name, default)
        sign = self.sign(name) if starts else 0
        # An open or impossible end falls back on what the data can resolve.
        open_low, open_high = (math.isinf(end) or (sign and sign * end <= 0) for end in (low, high))
        if open_low:
            low = min(default[0], high - abs(high) / 2) if sign else default[0]
        if open_high:
            high = max(default[1], low + abs(low) / 2) if sign else default[1]
        if not -math.inf < low < high < math.inf:
            raise ValueError(f"{name} needs finite bounds (low, high), got {low, high}")
        given = name in bounds and not (open_low or open_high)
        return interval_chart(name, (low, high), None if given else starts)


def _flatten(nested: Any) -> list[Any]:
    if isinstance(nested, np.ndarray):
        return list(nested.flat)
    if isinstance(nested, list | tuple):
        return [entry for part in nested for entry in _flatten(part)]
    return [nested]
