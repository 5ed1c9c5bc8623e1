"""Finding the runs of steps on which times are evenly spaced and every curve is a cubic."""

from collections.abc import Iterable

import numpy as np

from lstat.compiled import compiled
from lstat.models.curves import Curve
from lstat.models.formulas import Formula

SHORTEST_RUN = 12
_COARSER = 16  # each look at the curves is this much coarser than the next
_FEWEST_LOOKS = 256
_CHUNK = 1 << 13  # a formula's intermediate values then stay in the cache


def smooth_runs(curves: Iterable[Curve], times: np.ndarray, accuracy: float) -> np.ndarray:
    """Rows of (first step, number of steps).

    Curves are read at every time, unless they are formulas that a coarser look resolves.
    """
    varying = [curve for curve in curves if not (isinstance(curve, Formula) and curve.is_constant)]

    def runs_within(first: int, last: int, stride: int) -> np.ndarray:
        points = np.ascontiguousarray(times[first : last + 1 : stride])
        if stride > 1 and not (
            points.size >= _FEWEST_LOOKS
            and all(isinstance(c, Formula) and c.is_resolved_by(points) for c in varying)
        ):
            return runs_within(first, last, stride // _COARSER)
        values = np.empty((len(varying), points.size))
        for row, curve in zip(values, varying, strict=True):
            for start in range(0, points.size, _CHUNK):
                row[start : start + _CHUNK] = curve(points[start : start + _CHUNK])
        runs = _search(times[first:], values, stride, accuracy)
        runs[:, 0] += first
        if stride == 1:
            return runs
        gaps = zip([first, *runs.sum(1)], [*runs[:, 0], last], strict=True)
        wide = (gap for gap in gaps if gap[1] - gap[0] >= SHORTEST_RUN)
        return np.concatenate([runs, *(runs_within(*gap, stride // _COARSER) for gap in wide)])

    return runs_within(0, times.size - 1, _COARSER**2)


@compiled
def _search(times: np.ndarray, curves: np.ndarray, stride: int, accuracy: float) -> np.ndarray:
    """Go from left to right, doubling the run after a success and halving it after a failure."""
    cells = curves.shape[1] - 1
    runs = np.empty((cells // SHORTEST_RUN + 1, 2), np.int64)
    found, first, length = 0, 0, cells
    while cells - first >= SHORTEST_RUN:
        length = min(length, cells - first)
        last, smooth = first + length, True
        for row in range(len(curves)):
            smooth = smooth and _is_cubic(curves[row, first : last + 1], accuracy)
        if smooth and _is_even(times[first * stride : last * stride + 1]):
            runs[found, 0], runs[found, 1] = first * stride, length * stride
            found, first, length = found + 1, last, 2 * length
        elif length > SHORTEST_RUN:
            length = max(SHORTEST_RUN, length // 2)
        else:
            first += SHORTEST_RUN // 2
    return runs[:found]


@compiled
def _is_even(times: np.ndarray) -> bool:
    step = (times[-1] - times[0]) / (times.size - 1)
    slack = 1e-10 * step + 1e-15 * max(abs(times[0]), abs(times[-1]))
    later, misses = times[1:], 0
    for k in range(later.size):
        misses += abs(later[k] - times[k] - step) > slack
    return misses == 0


@compiled
def _is_cubic(values: np.ndarray, accuracy: float) -> bool:
    last = values.size - 1
    a, b = last // 4, last - last // 4
    # Newton's divided differences through the points 0, a, b and last.
    left, middle = (values[a] - values[0]) / a, (values[b] - values[a]) / (b - a)
    right = (values[last] - values[b]) / (last - b)
    second = (middle - left) / b
    third = ((right - middle) / (last - a) - second) / last
    start, slack = values[0], accuracy * max(abs(values[0]), abs(values[a]), abs(values[last]))

    def is_off(k: int) -> bool:
        cubic = start + k * (left + (k - a) * (second + (k - b) * third))
        return abs(cubic - values[k]) > slack

    if is_off(last // 2):  # most failures show here, which saves the pass
        return False
    misses = 0
    for k in range(last):
        misses += is_off(k)
    return misses == 0
