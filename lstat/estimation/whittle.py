"""The Whittle function (31), exactly, without a Fourier transform.

The mean of I / f over the frequencies is Σ c(h) Γ(h), where Γ is the localized autocovariance
and c that of the inverse filter. c dies out geometrically, so a few lags suffice. Where it dies
out too slowly, the same mean is the energy of the tapered window filtered around a circle.
"""

import numpy as np

from lstat.compiled import inner
from lstat.estimation.filters import (
    steady_coefficients,
    steady_squares,
    steady_step,
    steady_transition,
)
from lstat.lanes import (
    MANY_REGISTERS,
    WIDTH,
    Block,
    Lanes,
    absolute,
    largest,
    load,
    log,
    spread,
    store,
    total,
    zeros,
)
from lstat.models.algebra import add_to_diagonal, apply, invert, magnitude, power
from lstat.models.sampled import System, accumulate

LAG_BLOCK = 12
FIRST_LAGS = 2 * LAG_BLOCK
MAX_LAGS = 40 * LAG_BLOCK
MARGIN = 4 * WIDTH  # zeros before and after a tapered window
# One sweep multiplies each of some early loads by each of some later ones, a running sum a pair.
_EARLY, _LATER = ((0,) * count for count in ((3, 4) if MANY_REGISTERS else (1, 6)))


@inner
def lagged_products(tapered: np.ndarray, count: int, first_lag: int, out: np.ndarray) -> None:
    """Σ z[t] z[t + h] for a block of lags. The window z starts at ``tapered[MARGIN]``."""
    for lowest in range(first_lag, first_lag + LAG_BLOCK, len(_EARLY) * len(_LATER)):
        sums = zeros(_EARLY, _LATER)
        for t in range(MARGIN, MARGIN + count - lowest, WIDTH):
            for shift in range(len(_LATER)):
                later = load(tapered, t + lowest + shift)
                for row in range(len(_EARLY)):
                    sums[row, shift] += load(tapered, t - row * len(_LATER)) * later
        for lag in range(len(_EARLY) * len(_LATER)):
            out[lowest + lag] = total(sums[lag])


@inner
def inverse_autocovariance(system: System, limit: int, tolerance: float, out: np.ndarray) -> int:
    """Write c(0), 2 c(1), 2 c(2), … to the rows of ``out`` and return how many matter.

    It returns 0 if more than ``limit`` do.
    """
    p, state, ma, gain = (
        len(system.ar),
        zeros(system.ar, 1),
        zeros(system.ar, 1),
        zeros(system.ar, 1),
    )
    steady_coefficients(system, ma, gain)
    store(out, 0, steady_step(ma, gain, state, 1.0))
    length, alive = 1, True
    while alive:
        if length + 4 > limit:
            return 0
        for _ in range(4):
            store(out, length, steady_step(ma, gain, state, 0.0))
            length += 1
        remainder = spread(0.0)
        for k in range(p):
            remainder += absolute(state[k])
        alive = largest(remainder) > tolerance
    # So far the rows hold the filter's impulse response. Its first p + 1 lagged products are
    # summed; later ones follow the same recursion as the response itself.
    variance, recent = spread(0.0), zeros(state, 1)
    for j in range(length):
        response = load(out, j)
        variance += response * response
        for k in range(min(p, j)):
            recent[k] += response * load(out, j - k - 1)
    store(out, 0, variance)
    for k in range(p):
        store(out, k + 1, 2.0 * recent[k])
    for k in range(p):
        state[k] = 2.0 * recent[p - 1 - k]
    for h in range(p + 1, length):
        value = spread(0.0)
        for k in range(p - 2, -1, -1):
            value -= ma[k] * state[k]
            state[k + 1] = state[k]
        state[0] = value
        store(out, h, value)
    return length


@inner
def _around_the_circle(transition: Block, steps: int, out: Block) -> Lanes:
    """out = (I - transition^steps)⁻¹; returns the determinant of that inverse."""
    power(transition, steps, out)
    for i in range(len(out) * len(out)):
        out[i] = -out[i]
    add_to_diagonal(out, 1.0)
    return 1.0 / invert(out)


@inner
def aliased_logarithm(transition: Block, count: int) -> Lanes:
    """The mean of -log |det(I - z transition)|² over the 2 · count frequencies.

    Its integral is zero; the mean is not, for roots near the unit circle.
    """
    return log(_around_the_circle(transition, 2 * count, zeros(transition, transition))) / count


@inner
def filtered_squares(
    system: System, tapered: np.ndarray, count: int, circular: bool
) -> tuple[Lanes, Lanes]:
    """Σ c(h) Γ(h) for any filter, and the moving average's share of the mean of log f.

    Unless it is ``circular``, what outlasts a window's length is not fed back to the start.
    """
    circle, B = tapered[MARGIN : MARGIN + 2 * count], system.B
    transition, echo, state, start = zeros(B, B), zeros(B, B), zeros(B, 1), zeros(B, 1)
    steady_transition(system, transition)
    squares = steady_squares(system, state, circle[:count], None)
    power(transition, count, echo)
    if not (circular and largest(magnitude(echo)) > 1e-13):
        for i in range(len(B)):
            for j in range(len(B)):
                echo[i, j] = state[i] * state[j]
        accumulate(transition, echo)  # all that follows the window's end
        return squares + echo[0, 0], spread(0.0)
    for i in range(count, 2 * count):
        circle[i] = 0.0
    apply(echo, state, start)
    determinant = _around_the_circle(transition, 2 * count, echo)
    apply(echo, start, state)
    return steady_squares(system, state, circle, None), -log(determinant) / count
