"""A model observed at discrete times: equations (20) and (21), and Proposition 5.4.

Everything is for eight parameter values at once, with Var L(1) = 1 and time counted in steps.
"""

import math
from typing import NamedTuple

import numpy as np

from lstat.compiled import inner
from lstat.lanes import Block, Lanes, absolute, exp, if_positive, largest, load, spread, sqrt, zeros
from lstat.models.algebra import (
    add_congruent,
    add_to_diagonal,
    apply,
    copy,
    dot,
    invert,
    magnitude,
    multiply,
    output_variance,
    premultiply,
)
from lstat.models.tape import Tape, replay

Order = tuple[int, ...]  # p zeros: a length that the compiler knows
SERIES_REACH = 0.5  # the largest |A| h at which the Taylor series is summed
_MAX_DOUBLINGS = 48


class System(NamedTuple):
    """The sampled process is ARMA(p, p - 1): ar(z) Y = ma(z) ε, both monic."""

    A: Block
    B: Block
    C: Block
    transition: Block  # over one step
    noise: Block  # the covariance that one step adds
    ar: Block  # the coefficients after the leading 1
    ma: Block
    basis: Block  # takes a predicted state to the state of the ARMA recursion


@inner(inline="always")
def empty_system(p: Order) -> System:
    return System(
        zeros(p, p),
        zeros(p, 1),
        zeros(p, 1),
        zeros(p, p),
        zeros(p, p),
        zeros(p, 1),
        zeros(p, 1),
        zeros(p, p),
    )


@inner
def realise(tape: Tape, registers: np.ndarray, system: System) -> None:
    """Set A, B and C from the arguments in the first registers."""
    replay(tape, registers)
    p = len(system.A)
    for i in range(p * p):
        system.A[i] = load(registers, tape.outputs[i])
    for i in range(p):
        system.B[i] = load(registers, tape.outputs[p * p + i])
        system.C[i] = load(registers, tape.outputs[p * p + p + i])


@inner(forceinline=True)
def series_length(p: int, reach: float) -> int:
    """The smallest entry of the noise is of order h^(2p - 1)."""
    return 2 * p + (11 if reach > 0.1 else 7 if reach > 0.01 else 4)


@inner(forceinline=True)
def series_step(system: System, source: float, factor: float, change: Block, noise: Block) -> None:
    """One step of the Taylor series of exp(A h) - I and of the noise covariance.

    With a ``source`` of 1 it is a step of Horner's rule; with 0 it turns a term into the next.
    """
    A, C, product = system.A, system.C, zeros(change, change)
    multiply(A, change, product)
    for i in range(len(A) * len(A)):
        change[i] = (A[i] * source + product[i]) * factor
    multiply(A, noise, product)
    for i in range(len(A)):
        for j in range(len(A)):
            noise[i, j] = (C[i] * C[j] * source + product[i, j] + product[j, i]) * factor


@inner
def discretise(system: System, step: float, transition: Block, noise: Block) -> None:
    """exp(A step) and the noise covariance (21), by a Taylor series and doubling.

    It doubles exp(A h) - I rather than exp(A h), which keeps slow rates accurate beside fast.
    """
    A, C, p = system.A, system.C, len(system.A)
    if p == 1:
        exponent = A[0] * step
        transition[0] = exp(exponent)
        series = spread(1.0)
        for order in range(7, 1, -1):
            series = 1.0 + series * exponent * (2.0 / order)
        closed = (transition[0] * transition[0] - 1.0) / (2.0 * exponent)
        noise[0] = C[0] * C[0] * step * if_positive(exponent * exponent - 1e-4, closed, series)
        return
    reach, doublings = largest(magnitude(A)) * step, 0
    while reach > SERIES_REACH and doublings < _MAX_DOUBLINGS:
        reach, step, doublings = reach / 2, step / 2, doublings + 1
    change, product = zeros(A, A), zeros(A, A)
    copy(change, noise)
    for order in range(series_length(p, reach), 0, -1):
        series_step(system, 1.0, step / order, change, noise)
    for doubling in range(doublings + 1):
        copy(change, transition)
        add_to_diagonal(transition, 1.0)
        if doubling < doublings:
            add_congruent(transition, noise, noise, noise)
            multiply(change, change, product)
            for i in range(p * p):
                change[i] = 2.0 * change[i] + product[i]


@inner
def accumulate(step: Block, total: Block) -> None:
    """Add stepᵏ total step'ᵏ for every k; NaN if that diverges."""
    power = zeros(total, total)
    copy(step, power)
    for _ in range(_MAX_DOUBLINGS):
        add_congruent(power, total, total, total)
        premultiply(power, power)
        if not largest(magnitude(power)) > 1e-10:
            break
    for i in range(len(total) * len(total)):
        total[i] = if_positive(1e-6 - magnitude(power), total[i], math.nan)


@inner(forceinline=True)
def stationary_covariance(system: System, out: Block) -> None:
    """The state's covariance, summed over ever longer pasts; NaN if the sum diverges."""
    copy(system.noise, out)
    accumulate(system.transition, out)


@inner
def memory(transition: Block) -> tuple[int, Lanes]:
    """A number of steps after which every lane has forgotten, and 0 or NaN as each is stable."""
    square = zeros(transition, transition)
    copy(transition, square)
    steps = 2
    while largest(magnitude(square)) > 1e-7 and steps < 2**_MAX_DOUBLINGS:
        premultiply(square, square)
        steps *= 2
    return steps, if_positive(1e-6 - magnitude(square), 0.0, math.nan)


@inner
def solve_riccati(system: System, out: Block) -> None:
    """Ω of Proposition 5.4, by the structure-preserving doubling algorithm.

    Seen from the state one step earlier, an observation has noise of its own, so the filtered
    covariance solves a regular equation X = H + F X (I + G X)⁻¹ F'.
    """
    transition, noise, B, p = system.transition, system.noise, system.B, len(out)
    cross, row = zeros(out, 1), zeros(out, 1)
    apply(noise, B, cross)
    precision = 1.0 / dot(B, cross)
    for j in range(p):
        for i in range(p):
            row[j] += B[i] * transition[i, j]
    F, G, H = zeros(out, out), zeros(out, out), zeros(out, out)
    for i in range(p):
        for j in range(p):
            F[i, j] = transition[i, j] - cross[i] * row[j] * precision
            G[i, j] = row[i] * row[j] * precision
            H[i, j] = noise[i, j] - cross[i] * cross[j] * precision
    inverse, middle, transposed = zeros(out, out), zeros(out, out), zeros(out, out)
    for _ in range(_MAX_DOUBLINGS):
        multiply(H, G, inverse)
        add_to_diagonal(inverse, 1.0)
        invert(inverse)
        multiply(inverse, H, middle)
        add_congruent(F, middle, H, H)
        for i in range(p):
            for j in range(p):
                transposed[i, j] = F[j, i]
        multiply(G, inverse, middle)
        add_congruent(transposed, middle, G, G)
        multiply(F, inverse, middle)
        premultiply(middle, F)
        if not largest(magnitude(F)) > 1e-8:
            break
    add_congruent(transition, H, noise, out)


@inner
def sample(system: System, step: float) -> Lanes:
    """Fill in the sampled form from A, B and C, and return the innovation variance V."""
    transition, B, p = system.transition, system.B, len(system.B)
    discretise(system, step, transition, system.noise)
    # Faddeev-LeVerrier: the characteristic polynomial, with the terms of the adjugate.
    adjugate = zeros(B, B)
    add_to_diagonal(adjugate, 1.0)
    for k in range(p):
        for j in range(p):
            entry = spread(0.0)
            for i in range(p):
                entry += B[i] * adjugate[i, j]
            system.basis[k, j] = entry
        premultiply(transition, adjugate)
        trace = spread(0.0)
        for i in range(p):
            trace += adjugate[i, i]
        system.ar[k], system.ma[k] = trace * (-1.0 / (k + 1)), 0.0
        add_to_diagonal(adjugate, system.ar[k])
    if p <= 2:
        return _first_order_average(system)
    predicted, cross, gain = zeros(B, B), zeros(B, 1), zeros(B, 1)
    solve_riccati(system, predicted)
    apply(predicted, B, cross)
    variance = dot(B, cross)
    apply(transition, cross, gain)
    apply(system.basis, gain, cross)
    for k in range(p - 1):
        system.ma[k] = system.ar[k] + cross[k] / variance
    return variance


@inner(forceinline=True)
def _first_order_average(system: System) -> Lanes:
    """Up to order two Riccati's equation is a quadratic: ar(z) Y is an MA(1).

    The roots of its spectrum at 0 and at π are √V (1 + ma) and √V (1 - ma).
    """
    B = system.B
    if len(B) == 1:
        return output_variance(B, system.noise)
    slow, fast = zeros(B, 1), zeros(B, 1)
    for j in range(len(B)):
        slow[j], fast[j] = B[j] + system.basis[1, j], B[j] - system.basis[1, j]
    low, high = (
        sqrt(absolute(output_variance(slow, system.noise))),
        sqrt(output_variance(fast, system.noise)),
    )
    system.ma[0] = (low - high) / (low + high)
    return 0.25 * (low + high) * (low + high)


@inner(forceinline=True)
def filter_gain(system: System, z: float) -> Lanes:
    """ar(z) / ma(z), in powers of the backshift z: the filter from observations to innovations."""
    ar, ma = spread(0.0), spread(0.0)
    for k in range(len(system.ar) - 1, -1, -1):
        ar, ma = (ar + system.ar[k]) * z, (ma + system.ma[k]) * z
    return (1.0 + ar) / (1.0 + ma)
