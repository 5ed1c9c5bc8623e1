"""What a window's contrast is computed from, one class for each kind of data.

``open_window`` prepares window w. ``weighted_sums`` then gives, for a model with Var L(1) = 1,
the kernel-weighted means of ε² / V and of log V: all that a Gaussian contrast needs.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from lstat.compiled import by_type, inner
from lstat.estimation import whittle
from lstat.estimation.filters import (
    observe,
    predict,
    stationary_belief,
    steady_memory,
    steady_squares,
)
from lstat.estimation.markov import Markov, markov_sums, open_markov, pair_squares
from lstat.estimation.uneven_steps import advance, tabulate_steps
from lstat.estimation.whittle import FIRST_LAGS, LAG_BLOCK, MARGIN, MAX_LAGS
from lstat.estimation.windows import Windows, fill_weights, inner_product, summed
from lstat.lanes import Lanes, absolute, largest, load, log, spread, zeros
from lstat.models.algebra import apply, output_variance
from lstat.models.sampled import System, memory

WHITTLE, TRUNCATED, FULL, EXACT = range(4)

# The window being fitted.
WINDOW = np.dtype(
    [
        ("index", "i8"),
        ("first", "i8"),
        ("count", "i8"),  # observations
        ("terms", "i8"),  # term i has observation i's weight and predicts observation i + 1
        ("lags", "i8"),  # lagged products known so far
        ("groups", "i8"),
        ("offset", "f8"),  # of the centre from the first observation
        ("weight", "f8"),  # summed over the observations
        ("term_weight", "f8"),
        ("size", "f8"),  # the equally weighted sample that is as informative
        ("power", "f8"),  # the mean square
        ("step", "f8"),  # the mean step
        ("lost", "f8"),
        ("rough", "?"),  # whether the Whittle function stands in for the contrast
        ("hasty", "?"),  # whether even that may leave out its wrapping around
    ],
    align=True,
)


class Grid(NamedTuple):
    """Equally spaced observations without a gap."""

    values: np.ndarray
    contrast: int  # WHITTLE, or the history that the likelihood uses
    weights: np.ndarray
    taper: np.ndarray
    tapered: np.ndarray
    products: np.ndarray
    inverse: np.ndarray


class Uneven(NamedTuple):
    """Observations at any times, with or without measurement errors."""

    values: np.ndarray
    positions: np.ndarray
    errors: np.ndarray
    weights: np.ndarray
    steps: np.ndarray


class Pairs(NamedTuple):
    """All that an order-one model sees: by window, the means of y², y d, d², and the size.

    d is the change from y to the next observation.
    """

    moments: np.ndarray


class Custom(NamedTuple):
    """A contrast in Python: the callback turns rows of coordinates into a row of values."""

    address: int
    sizes: np.ndarray
    table: np.ndarray  # coordinates, then the window's index in and the values out


@inner(forceinline=True)
def _weigh(weights: np.ndarray, window: Any) -> None:
    weights = weights[: window.count]
    window.weight = summed(weights)
    window.term_weight = window.weight - (window.terms < window.count) * weights[-1]
    window.size = window.weight**2 / inner_product(weights, weights)


@inner
def _open_grid(grid: Grid, windows: Windows, window: Any) -> None:
    w = window.index
    first, count = windows.first[w], windows.last[w] + 1 - windows.first[w]
    sees_next = windows.kernel.right > 0 and first + count < len(grid.values)
    terms = count - 1 + (grid.contrast == FULL and sees_next)
    offset = windows.centres[w] - first
    if (count, terms, offset) != (window.count, window.terms, window.offset):
        window.count, window.terms, window.offset = count, terms, offset
        fill_weights(windows, w, None, grid.weights)
        _weigh(grid.weights, window)
        for i in range(count):
            grid.taper[np.uintp(i)] = math.sqrt(grid.weights[np.uintp(i)])
    values, tapered = grid.values[first : first + count], grid.tapered[MARGIN:]
    for i in range(count):
        tapered[np.uintp(i)] = grid.taper[np.uintp(i)] * values[np.uintp(i)]
    for i in range(count, count + MARGIN):
        tapered[i] = 0.0
    window.first, window.lags, window.rough = first, 0, True
    extend_lags(grid, window, FIRST_LAGS)
    window.power = grid.products[0] / window.weight


@inner
def extend_lags(grid: Grid, window: Any, lags: int) -> None:
    while window.lags < lags:
        whittle.lagged_products(grid.tapered, window.count, window.lags, grid.products)
        window.lags += LAG_BLOCK


@inner(forceinline=True)
def paired_with_lags(grid: Grid, window: Any, inverse: np.ndarray, lags: int) -> Lanes:
    even, odd = spread(0.0), spread(0.0)
    for h in range(0, lags - 1, 2):
        even += load(inverse, h) * grid.products[h]
        odd += load(inverse, h + 1) * grid.products[h + 1]
    if lags % 2:
        even += load(inverse, lags - 1) * grid.products[lags - 1]
    return (even + odd) / window.weight


@inner(forceinline=True)
def _whittle_sums(grid: Grid, window: Any, system: System) -> tuple[Lanes, Lanes]:
    steps, aliased = memory(system.transition)
    limit = min(MAX_LAGS, window.count // 2)
    if steps > 2 * window.count and not window.hasty:
        aliased += whittle.aliased_logarithm(system.transition, window.count)
        # A zero that all but cancels so slow a pole leaves a short filter, yet wraps around too.
        limit *= steady_memory(system) <= 2 * window.count
    tolerance = 1e-8 if window.rough else 2e-10
    tolerance *= min(1.0, 1 - grid.products[1] / grid.products[0])
    lags = whittle.inverse_autocovariance(system, limit, tolerance, grid.inverse)
    if lags:
        extend_lags(grid, window, lags)
        return paired_with_lags(grid, window, grid.inverse, lags), aliased
    squares, more = whittle.filtered_squares(system, grid.tapered, window.count, not window.hasty)
    return squares / window.weight, aliased + more


@inner
def _likelihood_sums(grid: Grid, window: Any, system: System, V: Lanes) -> tuple[Lanes, Lanes]:
    B, values, first = system.B, grid.values, window.first
    state, squares, logs, done = zeros(B, 1), spread(0.0), memory(system.transition)[1], 0
    if grid.contrast == EXACT:
        # The Kalman filter, until it has settled into the steady-state recursion.
        belief = stationary_belief(system)
        tolerance = 1e-11 + 1e-15 * output_variance(B, belief.covariance) / V
        settled = 0
        for done in range(window.terms + 1):
            innovation, variance = observe(B, belief, values[first + done], 0.0)
            predict(system.transition, system.noise, belief)
            ratio = variance / V
            if done:
                squares += innovation * innovation / ratio * grid.weights[done - 1]
                logs += log(ratio) * grid.weights[done - 1]
            settled = 0 if largest(absolute(ratio - 1.0) - tolerance) > 0 else settled + 1
            if settled == len(B):
                break
        apply(system.basis, belief.mean, state)
    else:
        history = min(first, steady_memory(system)) if grid.contrast == FULL else 0
        steady_squares(system, state, values[first - history : first + 1], None)
    later = values[first + done + 1 : first + window.terms + 1]
    squares += steady_squares(system, state, later, grid.weights[done:])
    return squares / window.term_weight, logs / window.term_weight


@inner(forceinline=True)
def _grid_sums(grid: Grid, window: Any, system: System, V: Lanes, _: Lanes) -> tuple[Lanes, Lanes]:
    if window.rough or grid.contrast == WHITTLE:
        squares, logs = _whittle_sums(grid, window, system)
    else:
        squares, logs = _likelihood_sums(grid, window, system, V)
    return squares / V, logs + log(V)


@inner
def _open_uneven(data: Uneven, windows: Windows, window: Any) -> None:
    first, last = windows.first[window.index], windows.last[window.index]
    window.first, window.count, window.terms = first, last + 1 - first, last - first
    window.step = (data.positions[last] - data.positions[first]) / window.terms
    fill_weights(windows, window.index, data.positions, data.weights)
    _weigh(data.weights, window)
    values = data.values[first : last + 1]
    window.power = inner_product(values, values) / window.count


@inner
def _uneven_sums(
    data: Uneven, window: Any, system: System, _: Lanes, variance: Lanes
) -> tuple[Lanes, Lanes]:
    first, positions = window.first, data.positions
    terms = tabulate_steps(system, window.step * window.terms, data.steps)
    belief, precision = stationary_belief(system), 1.0 / variance
    squares, logs = spread(0.0), spread(0.0)
    for i in range(first, first + window.count):
        if i > first:
            advance(system, data.steps, terms, positions[i] - positions[i - 1], belief)
        error = precision * data.errors[i] ** 2 if len(data.errors) else spread(0.0)
        innovation, V = observe(system.B, belief, data.values[i], error)
        if i > first:
            squares += innovation * innovation / V * data.weights[i - first - 1]
            logs += log(V) * data.weights[i - first - 1]
    return squares / window.term_weight, logs / window.term_weight


@inner
def _open_pairs(pairs: Pairs, _: Windows, window: Any) -> None:
    window.power, window.size = pairs.moments[0, window.index], pairs.moments[3, window.index]


@inner
def _pair_sums(
    pairs: Pairs, window: Any, system: System, V: Lanes, _: Lanes
) -> tuple[Lanes, Lanes]:
    return pair_squares(system.transition[0], pairs.moments[:, window.index]) / V, log(V)


@inner
def _open_custom(custom: Custom, _: Windows, window: Any) -> None:
    window.size = custom.sizes[window.index]


open_window = by_type(
    {
        Grid: _open_grid,
        Uneven: _open_uneven,
        Markov: open_markov,
        Pairs: _open_pairs,
        Custom: _open_custom,
    }
)
weighted_sums = by_type(
    {Grid: _grid_sums, Uneven: _uneven_sums, Markov: markov_sums, Pairs: _pair_sums}
)
