"""Fitting a Lévy law to its increments.

Standardised, a NIG or variance gamma increment is r√k (W - 1) + √((1 - r²) W) Z. The clock W has
mean 1 and variance 1/k, the shape k grows in proportion to the duration, and r in (-1, 1) is the
asymmetry. The likelihood is that of counts in narrow bins: unlike the variance gamma density it is
bounded, rounded data cannot mislead it, and its cost does not grow with the series.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

from lstat.models.noise import NIG, Gaussian, Noise, VarianceGamma

_BINS, _CLOCK_NODES, _DURATION_GROUPS = 96, 128, 8
_MOST_ASYMMETRY = 0.995

Clock = Callable[[float], tuple[np.ndarray, np.ndarray]]  # shape -> values of W, their weights


def _inverse_gaussian_clock(shape: float) -> tuple[np.ndarray, np.ndarray]:
    logs = np.linspace(-1, 1, _CLOCK_NODES) * math.log1p(80 / shape + 9 / math.sqrt(shape))
    weights = np.exp(-logs / 2 - shape * (np.cosh(logs) - 1))
    return np.exp(logs), weights / weights.sum()


def _gamma_clock(shape: float) -> tuple[np.ndarray, np.ndarray]:
    reach = 40 / shape + 9 / math.sqrt(shape)
    logs, width = np.linspace(-min(reach, 16), math.log1p(reach), _CLOCK_NODES, retstep=True)
    weights = width * np.exp(shape * (logs - np.exp(logs) + math.log(shape)) - math.lgamma(shape))
    weights[0] += max(0.0, 1 - weights.sum())  # a clock that has all but stood still
    return np.exp(logs), weights


def _nig(variance: float, asymmetry: float, shape: float) -> Noise:
    complement = 1 - asymmetry**2
    alpha = math.sqrt(shape / variance) / complement
    return NIG(alpha, asymmetry * alpha, shape / (alpha * math.sqrt(complement)))


def _variance_gamma(variance: float, asymmetry: float, shape: float) -> Noise:
    sigma = math.sqrt(variance * (1 - asymmetry**2))
    return VarianceGamma(sigma, 1 / shape, asymmetry * math.sqrt(shape * variance))


class _Family(NamedTuple):
    clock: Clock
    law: Callable[[float, float, float], Noise]


_FAMILIES = {
    "nig": _Family(_inverse_gaussian_clock, _nig),
    "variance_gamma": _Family(_gamma_clock, _variance_gamma),
}


def rank_laws(
    shocks: np.ndarray, durations: np.ndarray, variance: float = 1.0, skew_kept: float = 1.0
) -> pd.DataFrame:
    """Gaussian, NIG and variance gamma laws for L(1), best first by Schwarz's criterion.

    ``shocks`` are increments over ``durations``, each divided by √(``variance`` · duration).
    ``skew_kept`` is the share of an increment's skewness that a shock shows.
    """
    shocks = shocks - shocks.mean()
    bins, spread = _Bins(shocks, durations), float(shocks.std())
    penalty, rows = math.log(shocks.size), {}
    still = np.ones(1), np.ones(1)
    misfit = bins.misfit(lambda shape: still, spread, 0.0, 1.0)
    rows["gaussian"] = _row(2 * misfit + penalty, Gaussian(variance * spread**2))
    for name, family in _FAMILIES.items():
        misfit, scale, asymmetry, shape = bins.best(family.clock, spread)
        asymmetry, shape = _unblurred(family, asymmetry, shape, skew_kept)
        law = family.law(variance * scale**2, asymmetry, shape)
        rows[name] = _row(2 * misfit + 3 * penalty, law)
    table = pd.DataFrame.from_dict(rows, orient="index").sort_values("criterion")
    return table.assign(criterion=table["criterion"] - table["criterion"].min())


def _row(criterion: float, law: Noise) -> dict[str, object]:
    second, third, fourth = map(law.cumulant, (2, 3, 4))
    shape = {"skewness": third / second**1.5, "excess_kurtosis": fourth / second**2}
    return {"criterion": criterion, "variance": second, **shape, "law": law}


class _Bins:
    """Counts of the shocks by size, for each group of similar durations."""

    def __init__(self, shocks: np.ndarray, durations: np.ndarray) -> None:
        centre = 0.3 * shocks.std()  # bins are even within this and widen outside
        reach = np.arcsinh(np.array([shocks.min(), shocks.max()]) / centre)
        inner = centre * np.sinh(np.linspace(*reach, _BINS + 1))[1:-1]
        self.edges = np.r_[-np.inf, inner, np.inf]
        logs = np.log(durations)
        width = max(0.4, np.ptp(logs) / _DURATION_GROUPS)
        groups = np.minimum((logs - logs.min()) / width, _DURATION_GROUPS - 1).astype(int)
        cells = groups * _BINS + np.searchsorted(inner, shocks)
        counts = np.bincount(cells, minlength=_DURATION_GROUPS * _BINS).reshape(-1, _BINS)
        used = counts.any(1)
        self.counts = counts[used]
        self.durations = np.exp(np.bincount(groups, logs, len(used))[used] / self.counts.sum(1))
        self.typical = math.exp(logs.mean())

    def misfit(self, clock: Clock, scale: float, asymmetry: float, shape: float) -> float:
        """Minus the log-likelihood, for the shape of one unit of time."""
        total = 0.0
        for counts, k in zip(self.counts, shape * self.durations, strict=True):
            times, weights = clock(k)
            shifted = self.edges[:, None] / scale - asymmetry * math.sqrt(k) * (times - 1)
            z = shifted / np.sqrt((1 - asymmetry**2) * times)
            # The distribution function less 1 above the centre keeps both tails accurate.
            above = z > 0
            tails = special.ndtr(-np.abs(z)) * np.where(above, -1, 1)
            chances = (np.diff(tails, axis=0) + np.diff(above, axis=0)) @ weights
            total -= counts @ np.log(chances + 1e-300)
        return total

    def best(self, clock: Clock, spread: float) -> tuple[float, float, float, float]:
        """The least misfit, with its scale, asymmetry and shape."""

        def unpack(x: np.ndarray) -> tuple[float, float, float]:
            return spread * math.exp(x[0]), float(x[1]), math.exp(x[2]) / self.typical

        def mean_misfit(x: np.ndarray) -> float:
            return float(self.misfit(clock, *unpack(x)) / self.counts.sum())

        start = min((np.array([0, 0, k]) for k in (-2.0, 0.0, 2.0)), key=mean_misfit)
        box = [(-3, 3), (-_MOST_ASYMMETRY, _MOST_ASYMMETRY), (-6, 7)]
        found = optimize.minimize(mean_misfit, start, method="L-BFGS-B", bounds=box)
        return found.fun * self.counts.sum(), *unpack(found.x)


def _unblurred(family: _Family, asymmetry: float, shape: float, kept: float) -> tuple[float, float]:
    """The asymmetry and shape that give the same kurtosis, and the skewness over ``kept``."""

    def lean(r: float) -> float:  # the same for every shape
        law = family.law(1.0, r, 1.0)
        return law.cumulant(3) / math.sqrt(law.cumulant(4))

    most = lean(_MOST_ASYMMETRY)
    wanted = np.clip(lean(asymmetry) / kept, -most, most)
    restored = optimize.brentq(lambda r: lean(r) - wanted, -0.999, 0.999)
    old, new = (family.law(1.0, r, 1.0).cumulant(4) for r in (asymmetry, restored))
    return restored, shape * new / old
