"""Moving the Kalman filter on by a step of any length, exactly, without a matrix exponential.

A step is written in base 16, from 1/256 of the usual step up. A table holds the transition and
the noise of each digit, and the Taylor coefficients that give those of the remainder.
"""

import numpy as np

from lstat.compiled import inner
from lstat.estimation.filters import Belief, predict
from lstat.lanes import WIDTH, Block, aligned, largest, load, store, zeros
from lstat.models.algebra import add_congruent, add_to_diagonal, copy, magnitude, premultiply
from lstat.models.family import MAX_ORDER
from lstat.models.sampled import SERIES_REACH, System, discretise, series_length, series_step

_BASE = 16
_FINEST = 1 / 256
_PLACES = 12
_SERIES = _PLACES * _BASE  # the entry at which the coefficients begin
_ENTRIES = _SERIES + series_length.py_func(MAX_ORDER, SERIES_REACH)


def step_table(order: int) -> np.ndarray:
    """Room for ``tabulate_steps``."""
    return aligned(_ENTRIES * 2 * order**2 * WIDTH).reshape(-1, WIDTH)


@inner(forceinline=True)
def _write(table: np.ndarray, entry: int, transition: Block, noise: Block) -> None:
    cells = len(noise) ** 2
    for i in range(cells):
        store(table, 2 * cells * entry + i, transition[i])
        store(table, 2 * cells * entry + cells + i, noise[i])


@inner(forceinline=True)
def _read(table: np.ndarray, entry: int, x: float, transition: Block, noise: Block) -> None:
    """Each block becomes x times itself, or nothing if x is zero, plus the entry."""
    p = len(noise)
    for i in range(p * p):
        value = load(table, 2 * p * p * entry + i)
        transition[i] = transition[i] * x + value if x else value
    for i in range(p):
        for j in range(i + 1):
            value = load(table, (2 * entry + 1) * p * p + i * p + j)
            noise[i, j] = noise[j, i] = noise[i, j] * x + value if x else value


@inner
def tabulate_steps(system: System, longest: float, table: np.ndarray) -> int:
    """Prepare for steps up to ``longest``. Returns the series' length, or 0 if none serves."""
    A = system.A
    if len(A) == 1:  # which has a closed form
        return 0
    unit, unit_noise, transition, noise = zeros(A, A), zeros(A, A), zeros(A, A), zeros(A, A)
    reach = largest(magnitude(A)) * _FINEST
    terms = series_length(len(A), reach) if reach <= SERIES_REACH else 0
    for order in range(1, terms + 1):
        series_step(system, 1.0 * (order == 1), 1 / order, transition, noise)
        _write(table, _SERIES + order - 1, transition, noise)
    for place in range(_PLACES):
        length = _FINEST * float(_BASE) ** place
        if length > longest:
            break
        discretise(system, length, unit, unit_noise)
        copy(unit, transition)
        copy(unit_noise, noise)
        for digit in range(1, _BASE):
            _write(table, place * _BASE + digit, transition, noise)
            add_congruent(unit, noise, unit_noise, noise)
            premultiply(unit, transition)
    return terms


@inner(forceinline=True)
def advance(system: System, table: np.ndarray, terms: int, step: float, belief: Belief) -> None:
    """``terms`` is what ``tabulate_steps`` returned."""
    A, p = system.A, len(system.A)
    digits = 0 if p == 1 else int(min(step / _FINEST, float(_BASE) ** _PLACES - 1))
    rest = step if p == 1 else min(step - digits * _FINEST, _FINEST)
    transition, noise = zeros(A, A), zeros(A, A)
    if rest > 0 and terms and p > 1:
        for entry in range(_SERIES + terms - 1, _SERIES - 1, -1):
            _read(table, entry, rest, transition, noise)
        for i in range(p * p):
            transition[i], noise[i] = transition[i] * rest, noise[i] * rest
        add_to_diagonal(transition, 1.0)
        predict(transition, noise, belief)
    elif rest > 0:
        slow, slow_noise = zeros(A, A), zeros(A, A)  # the call would keep the others in memory
        discretise(system, rest, slow, slow_noise)
        predict(slow, slow_noise, belief)
    place = 0
    while digits:
        if digits % _BASE:
            _read(table, place * _BASE + digits % _BASE, 0.0, transition, noise)
            predict(transition, noise, belief)
        digits, place = digits // _BASE, place + 1
