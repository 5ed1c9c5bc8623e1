"""The parameter space Θ as the search sees it: a box, start values and the way to A, B and C."""

import math
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from lstat.lanes import WIDTH
from lstat.models.charts import Axis, Interval, Scales
from lstat.models.family import StateSpace
from lstat.models.tape import Tape, record

_GRID_SIDE = 16
NEIGHBOURHOOD = 2.3  # in spacings: it spans the knight's move along a slanting valley
_VARIANCE_AXIS = Axis((-30.0, 30.0), (-3.0, 1.0))  # log variance, from a guess at it


class Box(NamedTuple):
    """The part of a space that compiled code needs."""

    order: tuple[int, ...]
    tape: Tape
    lower: np.ndarray
    upper: np.ndarray
    candidates: np.ndarray  # start values, a row each, a multiple of eight rows
    spacing: np.ndarray  # the distance between neighbouring candidates, by coordinate
    neighbours: np.ndarray  # of each candidate, nearest first
    stencil: np.ndarray  # finite-difference offsets, a row each, a multiple of eight rows
    variance_low: float
    variance_high: float
    searches_variance: bool  # if so it is the last coordinate; else it is profiled out


def variance_limits(
    fixed: tuple[tuple[str, float], ...], bounds: tuple[tuple[str, Interval], ...]
) -> Interval:
    """A fixed variance is an interval of no width."""
    value = dict(fixed).get("variance")
    return (value, value) if value else dict(bounds).get("variance", (0.0, math.inf))


class Space:
    """A model with some parameters fixed or bounded, at the scales of one series."""

    def __init__(
        self,
        model: StateSpace,
        scales: Scales,
        fixed: tuple[tuple[str, float], ...],
        bounds: tuple[tuple[str, Interval], ...],
        profiles_variance: bool,
    ) -> None:
        self.model, self.step, self.fixed = model, scales.step, dict(fixed)
        self.chart = model.chart(scales, self.fixed, dict(bounds))
        self.variance_bounds = (1.0, 1.0)
        if model.has_variance:
            low, high = variance_limits(fixed, bounds)
            self.variance_bounds = (max(low, 0.0), high)
        self.searches_variance = not profiles_variance and len(set(self.variance_bounds)) > 1
        self.axes = self.chart.axes + [_VARIANCE_AXIS] * self.searches_variance
        self.tape, self.callback = record(
            self._entries, len(self.axes), model.order * (model.order + 2)
        )

    def _entries(self, x: Sequence[Any]) -> list[Any]:
        return self.model.entries_per_step(self.fixed | self.chart.values(x), self.step)

    @cached_property
    def box(self) -> Box:
        lower, upper, first, last = np.array(self.axes, dtype=float).reshape(-1, 4).T.copy()
        unit, spacing = _design(len(self.axes))
        return Box(
            (0,) * self.model.order,
            self.tape,
            lower,
            upper,
            first + unit * (last - first),
            spacing * (last - first),
            _neighbours(len(self.axes)),
            _stencil(len(self.axes)),
            *self.variance_bounds,
            self.searches_variance,
        )

    def parameters(self, points: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """Rows of coordinates as rows of the model's parameters."""
        named = self.fixed | self.chart.values(list(points.T))
        if self.model.has_variance:
            named["variance"] = variances
        table = np.empty((len(points), len(self.model.parameters)))
        for column, name in enumerate(self.model.parameters):
            table[:, column] = named[name]
        return table

    def reraise(self) -> None:
        """Raise what the model's function raised while compiled code was calling it."""
        if self.callback:
            self.callback.reraise()


def space_for(model: StateSpace, *settings: Any) -> Space:
    """A ``Space``, shared with earlier fits where it can be."""
    return _cached_space(model.fingerprint(), model, *settings)


@lru_cache(maxsize=32)
def _cached_space(_: bytes, *arguments: Any) -> Space:
    return Space(*arguments)


def _design(dimension: int) -> tuple[np.ndarray, float]:
    """Points that fill the unit cube evenly, and their spacing."""
    if dimension == 0:
        return np.empty((WIDTH, 0)), 1.0
    if dimension <= 2:
        side = np.linspace(0, 1, _GRID_SIDE)
        return np.stack(np.meshgrid(*[side] * dimension), -1).reshape(-1, dimension), side[1]
    # The additive recurrence of the generalised golden ratio.
    count, ratio = min(2 ** (dimension + 5), 2048), 2.0
    for _ in range(40):
        ratio = (1 + ratio) ** (1 / (dimension + 1))
    steps = ratio ** -np.arange(1.0, dimension + 1)
    return (0.5 + np.outer(np.arange(count), steps)) % 1, 0.3 * count ** (-1 / dimension)


@cache
def _neighbours(dimension: int) -> np.ndarray:
    """Beyond two dimensions the candidates are too sparse to have any."""
    points, spacing = _design(dimension)
    if not 0 < dimension <= 2:
        return np.empty((len(points), 0), np.int64)
    distances = np.linalg.norm(points[:, None] - points, axis=-1).round(9) / spacing
    near = distances < NEIGHBOURHOOD
    nearest = np.argsort(distances, kind="stable")[:, 1 : near.sum(axis=1).max()]
    return np.where(np.take_along_axis(near, nearest, 1), nearest, nearest[:, :1])


@cache
def _stencil(dimension: int) -> np.ndarray:
    """The centre, then ± each axis, then ± each pair of axes."""
    axes = np.eye(dimension)
    directions = [*axes, *(axes[i] + axes[j] for j, i in combinations(range(dimension), 2))]
    offsets = np.zeros((-(-(1 + 2 * len(directions)) // WIDTH) * WIDTH, dimension))
    for index, direction in enumerate(directions):
        offsets[2 * index + 1], offsets[2 * index + 2] = direction, -direction
    return offsets
