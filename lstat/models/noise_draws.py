"""Normal and NIG draws in vector registers.

NumPy's samplers reject and branch, so they make one draw at a time. Here many SFC64 generators,
seeded from the caller's NumPy generator, run side by side, and Box-Muller with polynomial
logarithm and sine (good to 1e-13) turns their bits into draws without a branch.
"""

import math

import numpy as np

from lstat.compiled import compiled

LANES = 256

# No reordering, so that a draw does not depend on the processor's vector width.
_kernel = compiled(fastmath={"contract"})
_inlined = compiled(fastmath={"contract"}, forceinline=True)

_U = np.uint64
_ONE = np.float64(1.0).view(_U)
_ROOT_HALF = np.float64(math.sqrt(0.5)).view(_U)
_TWO_TO_52 = np.float64(2.0**52).view(_U)
_LOG = tuple(2 / n for n in range(15, 0, -2))
_SIN = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(13, 0, -2))
_COS = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(14, -1, -2))


def standard_normals(rng: np.random.Generator, count: int) -> np.ndarray:
    draws = np.empty(-(-count // (2 * LANES)) * 2 * LANES)
    _fill_normal(seed_lanes(rng), draws)
    return draws[:count]


def nig_increments(
    rng: np.random.Generator, durations: np.ndarray, alpha: float, beta: float, delta: float
) -> np.ndarray:
    flat = np.ascontiguousarray(durations, dtype=float).reshape(-1)
    draws = np.empty(flat.size)
    _fill_nig(seed_lanes(rng), flat, math.sqrt(alpha**2 - beta**2), beta, delta, draws)
    return draws.reshape(np.shape(durations))


def seed_lanes(rng: np.random.Generator) -> np.ndarray:
    """The four state words of every lane."""
    if isinstance(rng.bit_generator, np.random.MT19937):  # its raw words have only 32 bits
        return rng.integers(2**64, size=4 * LANES, dtype=_U)
    return rng.bit_generator.random_raw(4 * LANES)


@_kernel
def fill_bits(state: np.ndarray, bits: np.ndarray) -> None:
    """Advance every lane once for each ``LANES`` words of ``bits``."""
    for start in range(0, bits.size, LANES):
        words = bits[start : start + LANES]
        for i in range(LANES):
            a, b, c = state[i], state[LANES + i], state[2 * LANES + i]
            counter = state[3 * LANES + i]
            word = a + b + counter
            state[i] = b ^ (b >> _U(11))
            state[LANES + i] = c + (c << _U(3))
            state[2 * LANES + i] = ((c << _U(24)) | (c >> _U(40))) + word
            state[3 * LANES + i] = counter + _U(1)
            words[i] = word


@_inlined
def _uniform(word: np.uint64) -> float:
    """In [0, 1), from the top 52 bits."""
    return _U((word >> _U(12)) | _ONE).view(np.float64) - 1.0  # type: ignore[return-value]


@_inlined
def _horner(coefficients: tuple[float, ...], x: float) -> float:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


@_inlined
def squared_radius(word: np.uint64) -> float:
    """-2 log U, with U = 2^exponent · mantissa and the mantissa within √2 of one."""
    bits = np.float64(1.0 - _uniform(word)).view(np.uint64) + (_ONE - _ROOT_HALF)
    exponent = _U((bits >> _U(52)) | _TWO_TO_52).view(np.float64) - (2.0**52 + 1023)
    mantissa = _U((bits & _U(2**52 - 1)) + _ROOT_HALF).view(np.float64)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return -2.0 * (exponent * math.log(2.0) + ratio * _horner(_LOG, ratio * ratio))


@_inlined
def direction(word: np.uint64) -> tuple[float, float]:
    """A uniform point of the unit circle: a doubled angle for one half, a bit for the side."""
    half = (_uniform(word) - 0.5) * (math.pi / 2)
    sine, cosine = half * _horner(_SIN, half * half), _horner(_COS, half * half)
    across = 1.0 - 2.0 * sine * sine
    return across if word & _U(1) else -across, 2.0 * sine * cosine


@_kernel
def _fill_normal(state: np.ndarray, draws: np.ndarray) -> None:
    bits = np.empty(2 * LANES, np.uint64)
    for start in range(0, draws.size, 2 * LANES):
        fill_bits(state, bits)
        pairs = draws[start : start + 2 * LANES]
        for i in range(LANES):
            radius = math.sqrt(squared_radius(bits[i]))
            cosine, sine = direction(bits[LANES + i])
            pairs[i], pairs[LANES + i] = radius * cosine, radius * sine


@_kernel
def _fill_nig(
    state: np.ndarray,
    durations: np.ndarray,
    gamma: float,
    beta: float,
    delta: float,
    draws: np.ndarray,
) -> None:
    """β(V - E V) + √V Z, with V inverse Gaussian by the method of Michael, Schucany and Haas."""
    bits = np.empty(3 * LANES, np.uint64)
    squares = np.empty(2 * LANES)
    mean_rate, spread = delta / gamma, 0.5 / gamma**2
    for start in range(0, draws.size, LANES):
        fill_bits(state, bits)
        # Two short loops keep more draws in flight than one long one.
        for i in range(LANES):
            square = squared_radius(bits[i])
            cosine, sine = direction(bits[LANES + i])
            squares[i] = spread * square * cosine * cosine
            squares[LANES + i] = square * sine * abs(sine)
        lengths, out = durations[start : start + LANES], draws[start : start + LANES]
        for i in range(out.size):
            mean, shift, signed = mean_rate * lengths[i], squares[i], squares[LANES + i]
            large = mean + shift + math.sqrt(shift * (shift + 2.0 * mean))
            take_small = _uniform(bits[2 * LANES + i]) * (mean + large) < large
            clock = mean * mean / large if take_small else large
            out[i] = beta * (clock - mean) + math.copysign(math.sqrt(clock * abs(signed)), signed)
