"""Numbers such as -999 that stand for a missing observation."""

import numpy as np

_NINES = [float("9" * whole + "." + "9" * part) for whole in range(2, 11) for part in range(5)]
_FILL_VALUES = [32767.0, 32768.0, 65535.0, 2147483647.0, 2147483648.0, 8888.0, 7777.0, 9998.0]
# Single precision turns -99.9 into -99.90000153, but 9999.9999 into a round and innocent 10000.
_CODES = frozenset(
    sign * code
    for exact in [*_NINES, *_FILL_VALUES]
    for code in (exact, float(np.float32(exact)))
    for sign in (1, -1)
    if code % 10
) | {-9.0, -9.9, -9.99, -9.999, -888.0, -777.0}
_ROUND_CODES = frozenset({-100.0, -200.0, -1000.0, -10000.0})  # only if they are repeated
_HUGE = 9.9e19  # fill values of netCDF, Fortran and GRIB start at 1e20


def looks_like_code(value: float) -> bool:
    return value in _CODES or value in _ROUND_CODES or abs(value) >= _HUGE


def find_sentinels(values: np.ndarray) -> list[float]:
    """The customary codes among the values that also lie apart from all the others."""
    rest = values[~np.isnan(values)]
    counts: dict[float, int] = {}
    while rest.size and len(counts) < 6:
        suspects = [float(end) for end in (rest.min(), rest.max()) if looks_like_code(end)]
        if not suspects:
            break
        others = rest[rest != suspects[0]]
        counts[suspects[0]] = rest.size - others.size
        rest = others
    if not rest.size:
        return [code for code in counts if code <= -99 or code >= 999]
    low, high = float(rest.min()), float(rest.max())
    return [code for code, count in counts.items() if _apart(code, count, low, high)]


def _apart(code: float, count: int, low: float, high: float) -> bool:
    """The shorter and rarer a code, the further from the data it must lie."""
    distance, spread = max(low - code, code - high), high - low
    if abs(code) >= _HUGE:
        return abs(code) > 1e6 * max(abs(low), abs(high))
    if code in _ROUND_CODES and count < 3:
        return False
    if code <= -99 and low >= 0:
        return True
    if abs(code) < 100:
        return distance > spread * (0.5 if count > 2 else 2)
    return distance > spread * (0.1 if count > 2 else 0.5)
