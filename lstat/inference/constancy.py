"""Do the parameters vary? A test on the pseudo-values' cosine coefficients.

Each parameter's pseudo-values are taken around a pilot in which all of them may move, so one
parameter's change does not count against another. The sums of the first 1, 2, 4, … squared
coefficients are sensitive to ever faster changes; their p-values are merged by the Cauchy rule,
which needs no model of their dependence.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lstat.inference.influence import Tracks

if TYPE_CHECKING:
    import pandas as pd

_MOST_WAVES = 64
_NESTING = 1.15  # the Cauchy rule on nested chi-squares rejects this much too often near 5 %
_OBSERVATIONS_PER_WAVE = 100


@dataclass(frozen=True)
class ConstancyTest:
    """Small p-values speak against constancy: ``pvalue`` of all, ``pvalues`` of each parameter."""

    pvalue: float
    pvalues: "pd.Series"

    def __repr__(self) -> str:
        each = ", ".join(f"{name}: {p:.3g}" for name, p in self.pvalues.items())
        return f"ConstancyTest(pvalue={self.pvalue:.3g}; {each})"


def merged(pvalues: np.ndarray) -> float:
    """The Cauchy combination of the p-values that exist."""
    pvalues = np.clip(pvalues[~np.isnan(pvalues)], 1e-300, 0.99)
    if not len(pvalues):
        return np.nan
    return float(np.arctan2(1, np.mean(1 / np.tan(np.pi * pvalues))) / np.pi)


def constancy_pvalues(tracks: Tracks) -> np.ndarray:
    return np.array(
        [_pvalue(*row) for row in zip(tracks.values, tracks.variances, tracks.weights, strict=True)]
    )


def _pvalue(values: np.ndarray, variances: np.ndarray, weights: np.ndarray) -> float:
    from scipy.special import chdtrc

    total, cells = float(weights.sum()), int(np.count_nonzero(weights))
    if cells < 4 or not variances @ weights > 0:
        return np.nan
    waves = int(max(1, min(_MOST_WAVES, cells // 4, total // _OBSERVATIONS_PER_WAVE)))
    basis = np.cos(
        np.outer(np.arange(1, waves + 1), np.pi * (np.cumsum(weights) - weights / 2) / total)
    )
    basis = (basis - (basis @ weights / total)[:, None]) * weights
    unit = np.sqrt(np.average(variances, weights=weights))
    coefficients, covariance = basis @ (values / unit), (basis * (variances / unit**2)) @ basis.T
    pvalues = []
    for count in 2 ** np.arange(int(np.log2(waves)) + 1):
        # Satterthwaite: the scaled chi-square with the same mean and variance.
        block = covariance[:count, :count]
        if not np.trace(block) > 0:
            return np.nan
        scale = np.sum(block**2) / np.trace(block)
        pvalues.append(chdtrc(np.trace(block) / scale, np.sum(coefficients[:count] ** 2) / scale))
    return min(1.0, _NESTING * merged(np.array(pvalues)))
