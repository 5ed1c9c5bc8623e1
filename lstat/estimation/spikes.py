"""Lone wild values. A jump of the noise decays; a value that is gone one step later is an error."""

import numpy as np

from lstat.compiled import compiled

_TYPICAL_CHANGES = 25  # a spike is this many mean changes high,
_NEARBY_CHANGES = 8  # and this many times any change around it
_SAMPLE = 512


class SpikeWarning(UserWarning):
    """A lone wild value was left out of a fit."""


@compiled
def find_spikes(values: np.ndarray) -> np.ndarray:
    """Their indices. If they are not rare they belong to the process, and none is returned."""
    total, count, first, second = 0.0, 0, 0.0, 0.0
    for i in range(0, len(values) - 1, len(values) // _SAMPLE + 1):
        change = abs(values[i + 1] - values[i])
        if change > 0:
            total, count = total + change, count + 1
            first, second = max(first, change), max(second, min(first, change))
    # Without the largest two, which may be a spike's own.
    limit = _TYPICAL_CHANGES * (total - first - second) / (count - 2) if count > 20 else np.inf
    suspects = 0
    for i in range(len(values) - 1):
        suspects += abs(values[np.uintp(i + 1)] - values[np.uintp(i)]) > limit
    found, count = np.empty(suspects, np.int64), 0
    for i in range(2, len(values) - 2 if suspects else 0):
        before, after = values[i - 1], values[i + 1]
        height = min(abs(values[i] - before), abs(values[i] - after))
        nearby = max(abs(after - before), abs(before - values[i - 2]), abs(values[i + 2] - after))
        if height > limit and height > _NEARBY_CHANGES * nearby and count < suspects:
            found[count], count = i, count + 1
    return found[: count if count <= 3 + len(values) // 1000 else 0]
