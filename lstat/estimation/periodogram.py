"""The localized autocovariance and periodogram, equation (30)."""

import math

import numpy as np

from lstat.compiled import frozen
from lstat.estimation.kernels import Kernel
from lstat.estimation.windows import Observations, locate

MOST_FREQUENCIES = 2**14


def tapered_window(
    values: np.ndarray, kernel: Kernel, half_width: float, centre: float
) -> np.ndarray:
    """√K · y, with the weights summing to one over the observations present. A gap counts as 0."""
    windows = locate(
        Observations(frozen(values)), kernel, half_width, np.array([centre]), np.zeros(1), 1
    )
    first, stop = windows.first[0], windows.last[0] + 1
    part = values[first:stop]
    weights = kernel((np.arange(first, stop) - centre) / half_width) * ~np.isnan(part)
    return (
        np.sqrt(weights / weights.sum()) * np.nan_to_num(part)
        if weights.any()
        else np.array([np.nan])
    )


def autocovariances(
    values: np.ndarray, kernel: Kernel, half_width: float, centres: np.ndarray, lags: int
) -> np.ndarray:
    """Γ(0), …, Γ(lags) for each window."""
    table = np.empty((len(centres), lags + 1))
    for row, centre in zip(table, centres, strict=True):
        tapered = tapered_window(values, kernel, half_width, centre)
        length = 1 << (len(tapered) + lags).bit_length()
        row[:] = np.fft.irfft(np.abs(np.fft.rfft(tapered, length)) ** 2)[: lags + 1]
    return table


def periodograms(
    values: np.ndarray, kernel: Kernel, half_width: float, centres: np.ndarray, bands: int
) -> tuple[np.ndarray, np.ndarray]:
    """The frequencies πj / (2m + 1) up to π and each window's periodogram there.

    If there are more than ``bands``, neighbours are averaged.
    """
    count = min(2 * math.floor(half_width + 1e-7) + 1, len(values))
    edges = np.unique(np.linspace(0, count + 1, min(bands, count + 1) + 1).round().astype(int))
    length = 2 * count
    if bands < count:  # the exact grid is lost anyway, so take one that transforms quickly
        length = 1 << count.bit_length()
        edges = np.unique(np.linspace(0, length // 2 + 1, bands + 1).round().astype(int))

    def averaged(ordinates: np.ndarray) -> np.ndarray:
        return np.add.reduceat(ordinates, edges[:-1]) / np.diff(edges)

    windows = (tapered_window(values, kernel, half_width, centre) for centre in centres)
    table = [averaged(np.abs(np.fft.rfft(tapered, length)) ** 2) for tapered in windows]
    return averaged(2 * np.pi * np.fft.rfftfreq(length)), np.array(table) / (2 * np.pi)
