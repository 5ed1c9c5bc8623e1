"""From observations to innovations: the steady-state recursion and the exact Kalman filter."""

from typing import NamedTuple

import numpy as np

from lstat.compiled import inner
from lstat.lanes import MANY_REGISTERS, Block, Lanes, spread, zeros
from lstat.models.algebra import add_congruent, apply, dot
from lstat.models.sampled import System, memory, stationary_covariance


@inner(forceinline=True)
def steady_coefficients(system: System, ma: Block, gain: Block) -> None:
    """Copy what ``steady_step`` needs to local blocks, which can stay in registers."""
    for k in range(len(ma)):
        ma[k], gain[k] = system.ma[k], system.ma[k] - system.ar[k]


@inner(forceinline=True)
def steady_step(ma: Block, gain: Block, state: Block, observation: Lanes) -> Lanes:
    """The innovation (23) of the next observation; ``state[0]`` is its prediction."""
    prediction, p = state[0], len(state)
    for k in range(p - 1):
        state[k] = (state[k + 1] + gain[k] * observation) - ma[k] * prediction
    state[p - 1] = gain[p - 1] * observation
    return observation - prediction


@inner(forceinline=True)
def steady_transition(system: System, out: Block) -> None:
    """What ``steady_step`` does to its state when the observation is zero."""
    for k in range(len(out) - 1):
        out[k, 0], out[k, k + 1] = -system.ma[k], 1.0


@inner
def steady_memory(system: System) -> int:
    """The number of steps after which the recursion has forgotten its state."""
    transition = zeros(system.B, system.B)
    steady_transition(system, transition)
    return memory(transition)[0]


@inner
def steady_squares(
    system: System, state: Block, values: np.ndarray, weights: np.ndarray | None
) -> Lanes:
    """Filter ``values`` on from ``state`` and sum the weighted squared innovations."""
    ma, gain, early, late = zeros(state, 1), zeros(state, 1), zeros(state, 1), zeros(state, 1)
    steady_coefficients(system, ma, gain)
    for k in range(len(state)):
        early[k] = late[k] = state[k]
    squares, more, done = spread(0.0), spread(0.0), 0
    # Each step waits for the last, so the two halves run side by side if both fit the registers
    # and a short run-up can give the second its state.
    run_up = steady_memory(system) if MANY_REGISTERS else 0
    if MANY_REGISTERS and len(values) > 8 * run_up:
        half = len(values) // 2
        for i in range(half - run_up, half):
            steady_step(ma, gain, late, values[i])
        for i in range(half):
            squares += _weighted_square(
                steady_step(ma, gain, early, values[np.uintp(i)]), weights, i
            )
            j = half + i
            more += _weighted_square(steady_step(ma, gain, late, values[np.uintp(j)]), weights, j)
        done = 2 * half
    for i in range(done, len(values)):
        more += _weighted_square(steady_step(ma, gain, late, values[np.uintp(i)]), weights, i)
    for k in range(len(state)):
        state[k] = late[k]
    return squares + more


@inner(forceinline=True)
def _weighted_square(value: Lanes, weights: np.ndarray | None, i: int) -> Lanes:
    return value * value if weights is None else value * weights[np.uintp(i)] * value


class Belief(NamedTuple):
    """The Kalman filter's mean and covariance of the state."""

    mean: Block
    covariance: Block


@inner(inline="always")
def stationary_belief(system: System) -> Belief:
    belief = Belief(zeros(system.B, 1), zeros(system.B, system.B))
    stationary_covariance(system, belief.covariance)
    return belief


@inner(forceinline=True)
def observe(B: Block, belief: Belief, value: Lanes, error_variance: Lanes) -> tuple[Lanes, Lanes]:
    """Take in one observation; return its innovation and that innovation's variance."""
    cross = zeros(B, 1)
    apply(belief.covariance, B, cross)
    variance = dot(B, cross) + error_variance
    innovation = value - dot(B, belief.mean)
    precision = 1.0 / variance
    for i in range(len(B)):
        gain = cross[i] * precision
        belief.mean[i] += gain * innovation
        for j in range(i + 1):
            entry = belief.covariance[i, j] - gain * cross[j]
            belief.covariance[i, j] = belief.covariance[j, i] = entry
    if len(B) == 1:  # the same, without the cancellation
        belief.covariance[0] = cross[0] / B[0] * (error_variance * precision)
    return innovation, variance


@inner(forceinline=True)
def predict(transition: Block, noise: Block, belief: Belief) -> None:
    moved = zeros(noise, 1)
    apply(transition, belief.mean, moved)
    for i in range(len(noise)):
        belief.mean[i] = moved[i]
    add_congruent(transition, belief.covariance, noise, belief.covariance)
