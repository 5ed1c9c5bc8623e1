"""Contrasts written in Python, for the general M-estimator (3)."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lstat.estimation.innovations import innovations
from lstat.models.family import StateSpace


class Contrast:
    """A contrast Φ whose kernel-weighted mean ``lstat.fit`` minimises.

    ``function(y, step, ...)`` gets consecutive centred observations ``step`` apart, and by name
    the model's parameters (and ``model``, if it asks). It returns Φ for each observation given
    those before it, aligned with the end of ``y``; NaN marks a term that a gap removes. If it
    does not take ``variance``, that is estimated by quasi-likelihood.

    ``memory`` is how many earlier observations a term reads, or None for all of them.
    Set ``smooth=False`` if Φ has kinks, as an absolute value does.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        memory: int | None = None,
        smooth: bool = True,
        name: str | None = None,
    ) -> None:
        if memory is not None and (not isinstance(memory, int) or memory < 0):
            raise ValueError(f"memory must be a number of observations, or None, got {memory!r}")
        self.function, self.memory, self.smooth = function, memory, smooth
        self.name = name or getattr(function, "__name__", "contrast")
        arguments = list(inspect.signature(function).parameters.values())[2:]
        self._takes_all = any(argument.kind is argument.VAR_KEYWORD for argument in arguments)
        self._named = [a.name for a in arguments if a.kind is not a.VAR_KEYWORD]
        self._required = [
            a.name for a in arguments if a.name in self._named and a.default is a.empty
        ]

    def __repr__(self) -> str:
        return f"Contrast({self.name})"

    def takes(self, name: str) -> bool:
        return self._takes_all or name in self._named

    def check(self, model: StateSpace) -> None:
        unknown = [name for name in self._required if name not in (*model.parameters, "model")]
        if unknown or not all(self.takes(name) for name in model.dynamics):
            raise ValueError(
                f"the contrast {self.name} must take (y, step, {', '.join(model.dynamics)}) to "
                f"fit {model.name}, but takes (y, step, {', '.join(self._named)})"
            )

    def terms(
        self,
        values: np.ndarray,
        lag: int,
        step: float,
        model: StateSpace,
        params: Mapping[str, Any],
    ) -> np.ndarray:
        """Φ for each of ``values``, given those ``lag``, 2 ``lag``, … places before it."""
        named = {name: value for name, value in params.items() if self.takes(name)}
        if "model" in self._named:
            named["model"] = model
        out = np.full(len(values), np.nan)
        for phase in range(min(lag, len(values))):
            slots = out[phase::lag]
            result = np.asarray(self.function(values[phase::lag], step * lag, **named), dtype=float)
            if result.ndim != 1 or len(result) > len(slots):
                raise ValueError(
                    f"the contrast {self.name} must return one value for each observation, "
                    f"but returned the shape {result.shape} for {len(slots)} of them"
                )
            slots[len(slots) - len(result) :] = result
        return out


_HUBER_CORNER = 1.345  # 95 % efficient under Gaussian noise


def huber(y: np.ndarray, step: float, model: StateSpace, **params: float) -> np.ndarray:
    """Huber's loss of the standardised innovations: large ones count linearly, not squared."""
    errors, variances = innovations(y, model, params, step)
    size = np.abs(errors) / np.sqrt(variances)
    clipped = np.minimum(size, _HUBER_CORNER)
    # The factor makes the variance consistent under Gaussian noise.
    share = math.erf(_HUBER_CORNER / math.sqrt(2))
    return (clipped * (2 * size - clipped) + share * np.log(variances))[1:]


def gaussian(y: np.ndarray, step: float, model: StateSpace, **params: float) -> np.ndarray:
    """The quasi-likelihood contrast (24), for lags and spacings that have no compiled route."""
    errors, variances = innovations(y, model, params, step)
    return (errors**2 / variances + np.log(variances))[1:]


def paired(y: np.ndarray, step: float, model: StateSpace, **params: float) -> np.ndarray:
    """The same for an order-one model, without the terms that reach across a gap."""
    return gaussian(y, step, model, **params) + 0 * y[:-1]


PAIRED = Contrast(paired, memory=1)
HUBER = Contrast(huber)
GAUSSIAN = Contrast(gaussian)
