"""Whether times are evenly spaced, in one pass: NumPy's three would outlast the quickest fits."""

import numpy as np

from lstat.compiled import compiled, frozen

_BLOCK = 1 << 12


def is_even(times: np.ndarray, step: float, tolerance: float) -> bool:
    """Whole numbers, with a whole step and tolerance, are compared exactly."""
    return bool(_follows_ramp(frozen(np.ascontiguousarray(times)), step, tolerance))


@compiled(fastmath=False)
def _follows_ramp(times: np.ndarray, step: float, tolerance: float) -> bool:
    ramp = np.empty(min(_BLOCK, len(times)), times.dtype)
    for i in range(len(ramp)):
        ramp[i] = i * step
    for first in range(0, len(times), _BLOCK):
        block, start, near = times[first : first + _BLOCK], times[0] + first * step, 0
        for i in range(len(block)):
            offset = block[i] - start - ramp[i]
            near += (offset >= -tolerance) & (offset <= tolerance)  # abs would overflow on NaT
        if near < len(block):
            return False
    return True
