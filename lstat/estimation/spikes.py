"""Wild values. A jump of the noise decays; one that is gone at once is an error in the data."""

import math

import numpy as np

from lstat.compiled import compiled, inner

_TYPICAL_CHANGES = 25  # a spike is this many mean changes high,
_NEARBY_CHANGES = 8  # and this many times any change around it
_WIDEST = 3
_SAMPLE = 512


class SpikeWarning(UserWarning):
    """Wild values were left out of a fit."""


@inner
def _mean_change(values: np.ndarray, below: float) -> float:
    total, count = 0.0, 0
    for i in range(0, len(values) - 1, len(values) // _SAMPLE + 1):
        change = abs(values[i + 1] - values[i])
        if 0 < change < below:
            total, count = total + change, count + 1
    return total / count if count > 20 else math.inf


@inner
def _is_spike(values: np.ndarray, start: int, stop: int, limit: float) -> bool:
    after = values[stop]
    before = values[start - 1] if start else after
    height, nearby = math.inf, max(abs(after - before), abs(values[stop + 1] - after))
    for i in range(start, stop):
        height = min(height, abs(values[i] - before), abs(values[i] - after))
    if start > 1:
        nearby = max(nearby, abs(before - values[start - 2]))
    return height > limit and height > _NEARBY_CHANGES * nearby


@compiled
def find_spikes(values: np.ndarray) -> np.ndarray:
    """Their indices, among values without NaN. At the very end a spike looks like a jump."""
    limit = _TYPICAL_CHANGES * _mean_change(values, 10 * _mean_change(values, math.inf))
    suspects = 0
    for i in range(len(values) - 1):
        suspects += abs(values[np.uintp(i + 1)] - values[np.uintp(i)]) > limit
    found, count, start = np.empty(_WIDEST * (suspects + 1), np.int64), 0, 0
    while suspects and start < len(values):
        if not start or abs(values[start] - values[start - 1]) > limit:
            for stop in range(start + 1, min(start + _WIDEST + 1, len(values) - 1)):
                if _is_spike(values, start, stop, limit):
                    for i in range(start, stop):
                        found[count], count = i, count + 1
                    start = stop
                    break
        start += 1
    return found[:count]
