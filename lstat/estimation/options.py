"""An estimator's settings, checked before any data are touched."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from lstat.estimation.contrasts import HUBER, Contrast
from lstat.estimation.kernels import Kernel, as_kernel
from lstat.models.catalogue import model as as_model
from lstat.models.charts import Interval
from lstat.models.family import StateSpace

_METHODS = ("ls", "qml", "whittle", "huber")


@dataclass(frozen=True)
class Options:
    """The keywords of ``lstat.fit``, with every "auto" but the bandwidth's decided."""

    model: StateSpace
    method: str | Contrast
    kernel: Kernel
    mean: str
    fixed: tuple[tuple[str, float], ...]
    bounds: tuple[tuple[str, Interval], ...]
    lag: Any
    spacing: Any
    history: str
    degree: int
    search: str

    @property
    def method_name(self) -> str:
        return self.method if isinstance(self.method, str) else self.method.name

    @property
    def free(self) -> list[str]:
        """The parameters to estimate."""
        return [name for name in self.model.parameters if name not in dict(self.fixed)]


def check_options(
    *,
    model: Any = "ou",
    method: Any = "qml",
    kernel: Any = "epanechnikov",
    bandwidth: Any = "auto",
    at: Any = None,
    mean: str = "local",
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Interval] | None = None,
    lag: Any = None,
    spacing: Any = None,
    history: str = "auto",
    degree: int | None = None,
    search: str = "newton",
) -> Options:
    """Raise the ValueError that ``lstat.fit`` would for these settings, whatever the data."""
    model, kernel, automatic = as_model(model), as_kernel(kernel), is_automatic(bandwidth)
    if not isinstance(method, Contrast):
        if callable(method):
            raise ValueError("wrap the function as lstat.Contrast(function, memory=...)")
        method = _one_of("method", method, _METHODS)
        method = HUBER if method == "huber" else method
    if isinstance(method, Contrast):
        method.check(model)
    mean = _one_of("mean", mean, ("local", "zero"))
    history = _one_of("history", history, ("auto", "window", "full", "exact"))
    if history == "auto":
        as_published = mean == "zero" and not automatic
        history = "exact" if not as_published else "full" if method == "ls" else "window"
    for name, length in (("bandwidth", bandwidth), ("lag", lag), ("spacing", spacing)):
        if isinstance(length, Real) and not 0 < float(length) < math.inf:
            raise ValueError(f"{name} must be a positive length of time, got {length}")
    if method == "whittle" and (lag, spacing) != (None, None) and lag != spacing:
        comparable = isinstance(lag, Real) and isinstance(spacing, Real)
        if comparable and not math.isclose(lag, spacing):
            raise ValueError(WHITTLE_NEEDS_O1)
    if degree not in (None, 0, 1):
        raise ValueError(f"degree must be 0 (local constant) or 1 (local linear), got {degree!r}")
    if degree and not kernel.is_two_sided:
        raise ValueError("degree=1 draws on both sides of each time: use degree=0 with this kernel")
    if bandwidth is None:
        raise ValueError("bandwidth must be 'auto', a number, or a duration such as '180D'")
    checked_fixed, checked_bounds = _constraints(model, dict(fixed or {}), dict(bounds or {}))
    return Options(
        model,
        method,
        kernel,
        mean,
        checked_fixed,
        checked_bounds,
        lag,
        spacing,
        history,
        int(automatic and kernel.is_two_sided) if degree is None else degree,
        _one_of("search", search, ("newton", "evolution")),
    )


WHITTLE_NEEDS_O1 = (
    "Whittle's estimator needs scheme (O1) with the lag equal to the spacing: otherwise the "
    "localized autocovariance does not converge to the model's (Remark 5.18). Use method='qml'."
)


def is_automatic(bandwidth: Any) -> bool:
    return isinstance(bandwidth, str) and bandwidth.lower() == "auto"


def _one_of(name: str, given: Any, choices: tuple[str, ...]) -> str:
    if str(given).lower() not in choices:
        raise ValueError(f"unknown {name} {given!r}: use one of {', '.join(choices)}")
    return str(given).lower()


def _constraints(
    model: StateSpace, fixed: dict[str, Any], bounds: dict[str, Any]
) -> tuple[tuple[tuple[str, float], ...], tuple[tuple[str, Interval], ...]]:
    for name in (*fixed, *bounds):
        if name not in model.parameters:
            known = ", ".join(model.parameters)
            raise ValueError(f"{model.name} has no parameter {name!r}: it has {known}")
    for name, value in fixed.items():
        sign = model.sign(name)
        if not isinstance(value, Real) or not math.isfinite(value):
            raise ValueError(f"fixed[{name!r}] must be a finite number, got {value!r}")
        if (
            sign
            and sign * float(value) <= 0
            and math.isinf(sum(model.bounds.get(name, [math.inf])))
        ):
            raise ValueError(f"{name} must be {_SIGNS[sign]}, but is fixed at {value}")
        fixed[name] = float(value)
    for name, pair in bounds.items():
        bounds[name] = low, high = _interval(name, pair)
        if name in fixed and not low <= fixed[name] <= high:
            raise ValueError(f"{name} is fixed at {fixed[name]}, outside its bounds {low, high}")
        sign = model.sign(name)
        if sign and max(sign * low, sign * high) <= 0:
            raise ValueError(f"{name} must be {_SIGNS[sign]}, but its bounds are {low, high}")
    if len(fixed) == len(model.parameters):
        raise ValueError("every parameter is fixed: free one, or use lstat.loglikelihood")
    return tuple(sorted(fixed.items())), tuple(sorted(bounds.items()))


_SIGNS = {1: "positive", -1: "negative"}


def _interval(name: str, pair: Any) -> Interval:
    try:
        low, high = pair
        low, high = (
            float(-math.inf if low is None else low),
            float(math.inf if high is None else high),
        )
    except (TypeError, ValueError):
        low = high = math.nan
    if not low < high:
        raise ValueError(f"bounds[{name!r}] must be (low, high) with low < high, got {pair!r}")
    return low, high
