"""Coefficient curves: a parameter's value as a function of rescaled time t."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lstat.models.formulas import Formula

Curve = Callable[[ArrayLike], np.ndarray]

_TABLE_FORMS = "{t: [...], values: [...]}, {time: value, ...} or [[time, value], ...]"


class Table:
    """Values at given times, joined by straight lines or held until the next time (``"step"``).

    The first and last values hold outside the table.
    """

    def __init__(self, t: ArrayLike, values: ArrayLike, interpolation: str = "linear") -> None:
        try:
            times, levels = np.asarray(t, dtype=float), np.asarray(values, dtype=float)
        except (TypeError, ValueError):
            raise ValueError(f"a table holds numbers only; write it as {_TABLE_FORMS}") from None
        if times.ndim != 1 or times.shape != levels.shape or times.size == 0:
            raise ValueError(
                f"a table needs one value a time, not {levels.size} for {times.size} times"
            )
        if not (np.isfinite(times).all() and np.isfinite(levels).all()):
            raise ValueError("a table may hold no missing or infinite entry; leave that row out")
        if interpolation not in ("linear", "step"):
            raise ValueError(f"interpolation is 'linear' or 'step', not {interpolation!r}")
        order = np.argsort(times)
        self.times, self.values, self.interpolation = times[order], levels[order], interpolation
        repeated = self.times[1:][np.diff(self.times) == 0]
        if repeated.size:
            raise ValueError(
                f"a table has t = {repeated[0]:g} twice; for a jump use interpolation: step"
            )

    def __call__(self, t: ArrayLike) -> np.ndarray:
        points = np.asarray(t, dtype=float)
        if self.interpolation == "step":
            return self.values[np.searchsorted(self.times[1:], points, side="right")]
        return np.interp(points, self.times, self.values)


class Function:
    """A Python function of t, which may take arrays or only single numbers."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __call__(self, t: ArrayLike) -> np.ndarray:
        points = np.asarray(t, dtype=float)
        flat = points.ravel()
        try:
            values = np.asarray(self.function(flat.copy()), dtype=float)
        except (TypeError, ValueError):
            values = np.empty(0)
        if values.shape != flat.shape:
            values = np.fromiter(map(self.function, flat.tolist()), float, flat.size)
        if not np.isfinite(values).all():
            where = flat[~np.isfinite(values)][0]
            raise ValueError(f"the curve {self.function!r} has no finite value at t = {where:g}")
        return values.reshape(points.shape)


def as_curve(spec: Any) -> Curve:
    """A curve from a number, a formula in t, a table, a pandas Series or a function."""
    if isinstance(spec, Formula | Table | Function):
        return spec
    if isinstance(spec, str | Real):
        return Formula(str(spec))
    if callable(spec):
        return Function(spec)
    if isinstance(spec, Mapping):
        if "values" not in spec:
            return Table(list(spec), list(spec.values()))
        options = {"t" if key in ("time", "times") else key: value for key, value in spec.items()}
        if options.keys() - {"interpolation"} != {"t", "values"}:
            raise ValueError(f"a table has the keys t, values and interpolation, not {list(spec)}")
        return Table(**options)
    if hasattr(spec, "to_numpy") and spec.ndim == 1:
        if spec.index.dtype.kind not in "iuf":
            raise ValueError("a Series used as a curve needs times that are numbers as its index")
        return Table(spec.index, spec.to_numpy())
    if isinstance(spec, Sequence | np.ndarray) and all(np.shape(row) == (2,) for row in spec):
        return Table([row[0] for row in spec], [row[1] for row in spec])
    raise ValueError(f"a curve is a number, a formula in t, a function or a table: {_TABLE_FORMS}")


def parameter_curves(
    parameters: Sequence[str], curves: Mapping[str, Any], variance: float
) -> dict[str, Curve]:
    """One curve a parameter, in the model's order. ``variance`` stands in if none is given."""
    expected = ", ".join(parameters)
    if not hasattr(curves, "keys"):
        raise ValueError(f"curves must map each parameter ({expected}) to its curve")
    specs = {"variance": variance} if "variance" in parameters else {}
    specs.update(curves)
    for name in specs:
        if name not in parameters:
            raise ValueError(f"there is a curve for {name!r}, but the parameters are {expected}")
    result = {}
    for name in parameters:
        if name not in specs:
            raise ValueError(
                f"the parameter {name} has no curve; give it a number or a formula in t"
            )
        try:
            result[name] = as_curve(specs[name])
        except ValueError as error:
            raise ValueError(f"curve of {name}: {error}") from None
    return result
