"""The compiled loop X ← Φ X + Σ_j g_j ΔL_j, Y = B'X, over the strips of a table."""

import numpy as np

from lstat.compiled import compiled

TERMS = 4
STRIP_LENGTH = 256
_ROW = STRIP_LENGTH + 8  # rows a power of two apart would collide in the cache

# Consecutive steps of one run. Their cubics are read at position + pace·k; a lone step has pace 0.
# A strip's noise is laid out node by node, so that each node's draws are contiguous.
STRIP = np.dtype(
    [(name, np.int32) for name in ("first", "length", "count", "head")]
    + [("node", np.int64), ("position", np.float64), ("pace", np.float64)]
)

# No reordering, so that a path does not depend on the processor's vector width.
_kernel = compiled(fastmath={"contract"})
_inlined = compiled(fastmath={"contract"}, forceinline=True)


@_kernel
def noise_durations(strips: np.ndarray, nodes: np.ndarray, size: int) -> np.ndarray:
    """The length of time that each of a block's increments spans."""
    durations, filled = np.empty(size), 0
    for strip in strips:
        terms = TERMS if strip.pace else 1
        for j in range(strip.count):
            duration, out = nodes[strip.node + j * terms, 0], durations[filled:]
            for k in range(strip.length):
                out[k] = duration
            filled += strip.length
    return durations


@_kernel
def advance(
    strips: np.ndarray,
    heads: np.ndarray,
    nodes: np.ndarray,
    noise: np.ndarray,
    state: np.ndarray,
    path: np.ndarray,
    floor: float,
) -> None:
    """Move ``state`` through the strips and write Y into ``path``.

    With a ``floor`` of zero or more there is no noise: the response to ``state`` alone is added
    to ``path``, until it has shrunk to the floor.
    """
    p, free, used = state.size, floor >= 0, 0
    positions = np.empty(STRIP_LENGTH)
    entries = np.empty((p * p, _ROW))
    states = np.empty((p, _ROW))  # holds each step's noise until the recursion passes
    for strip in strips:
        n, count = strip.length, 0 if free else strip.count
        out = path[strip.first : strip.first + n]
        if free:
            size = 0.0
            for i in range(p):
                size = max(size, abs(state[i]))
            if size <= floor:
                state[:] = 0.0
                return
        if strip.pace == 0:
            y = out[0] if free else 0.0
            for i in range(p):
                total = 0.0
                for j in range(count):
                    total += nodes[strip.node + j, 1 + i] * noise[used + j]
                for j in range(p):
                    total += heads[strip.head, i * p + j] * state[j]
                states[i, 0] = total
                y += heads[strip.head, p * p + i] * total
            for i in range(p):
                state[i] = states[i, 0]
            out[0] = y
        else:
            position, pace = strip.position, strip.pace
            for k in range(n):
                positions[k] = position + pace * k
            for i in range(p):
                shocks = states[i]
                for k in range(n):
                    shocks[k] = 0.0
                for j in range(count):
                    weight = _cubic(nodes, strip.node + j * TERMS, 1 + i)
                    _add_product(weight, positions, noise[used + j * n :], shocks, n)
            for entry in range(p * p):
                cubic, values = _cubic(heads, strip.head, entry), entries[entry]
                for k in range(n):
                    values[k] = _value(cubic, positions[k])
            _recur(entries, states, state, n)
            if not free:
                for k in range(n):
                    out[k] = 0.0
            for i in range(p):
                _add_product(_cubic(heads, strip.head, p * p + i), positions, states[i], out, n)
        used += count * n


Cubic = tuple[float, float, float, float]


@_inlined
def _cubic(rows: np.ndarray, row: int, column: int) -> Cubic:
    return rows[row, column], rows[row + 1, column], rows[row + 2, column], rows[row + 3, column]


@_inlined
def _value(cubic: Cubic, x: float) -> float:
    return cubic[0] + x * (cubic[1] + x * (cubic[2] + x * cubic[3]))


@_inlined
def _add_product(
    cubic: Cubic, positions: np.ndarray, factors: np.ndarray, totals: np.ndarray, n: int
) -> None:
    for k in range(n):
        totals[k] += _value(cubic, positions[k]) * factors[k]


@_kernel
def _recur(entries: np.ndarray, states: np.ndarray, state: np.ndarray, n: int) -> None:
    """The one serial loop. Orders 1 and 2 take two steps at once, which halves its chain."""
    p, done = state.size, 0
    if p == 1:
        x, done = state[0], n - n % 2
        for pair in range(n // 2):
            k = 2 * pair
            first, second, shock = entries[0, k], entries[0, k + 1], states[0, k]
            states[0, k] = first * x + shock
            x = (second * first) * x + (second * shock + states[0, k + 1])
            states[0, k + 1] = x
        state[0] = x
    elif p == 2:
        x, y, done = state[0], state[1], n - n % 2
        for pair in range(n // 2):
            k = 2 * pair
            a, b, c, d = entries[0, k], entries[1, k], entries[2, k], entries[3, k]
            e, f, g, h = entries[0, k + 1], entries[1, k + 1], entries[2, k + 1], entries[3, k + 1]
            u, v = states[0, k], states[1, k]
            states[0, k], states[1, k] = a * x + (b * y + u), d * y + (c * x + v)
            x, y = (
                (e * a + f * c) * x + ((e * b + f * d) * y + (e * u + (f * v + states[0, k + 1]))),
                (g * b + h * d) * y + ((g * a + h * c) * x + (g * u + (h * v + states[1, k + 1]))),
            )
            states[0, k + 1], states[1, k + 1] = x, y
        state[0], state[1] = x, y
    for k in range(done, n):
        for i in range(p):
            total = states[i, k]
            for j in range(p):
                total += entries[i * p + j, k] * state[j]
            states[i, k] = total
        for i in range(p):
            state[i] = states[i, k]
