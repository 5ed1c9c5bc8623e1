"""Fitting a Lévy law to weighted sums ∫ k dL of its increments.

Such a sum has the characteristic function exp ∫ ψ(u k), whatever the weights, and a Fourier
transform gives its density. Density and data are blurred alike by a narrow normal law. That bounds
the variance gamma density, keeps rounding from misleading the fit, and makes the cost independent
of the number of sums.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import fft, ndimage, optimize

from lstat.models.noise import NIG, Gaussian, Noise, VarianceGamma

# In standard deviations of a sum.
_SPACING, _BLUR, _FARTHEST = 0.05, 0.15, 200.0
_LEAST_DENSITY = 1e-11  # just above the transform's rounding errors


class Sums(NamedTuple):
    """Independent draws of Σ weights·ΔL, for increments ΔL over the given durations."""

    values: np.ndarray
    weights: np.ndarray
    durations: np.ndarray


class _Family(NamedTuple):
    """Brownian motion with drift on a random clock, scaled to variance 1 a unit of time.

    The clock has mean 1 and variance 1 / shape. The drift is r √shape for an asymmetry r in
    (-1, 1), and the Brownian variance is 1 - r².
    """

    clock: Callable[[np.ndarray], np.ndarray]  # its cumulant function, for shape 1
    law: Callable[[float, float, float], Noise]  # from variance, asymmetry and shape


def _nig(variance: float, asymmetry: float, shape: float) -> Noise:
    complement = 1 - asymmetry**2
    alpha = math.sqrt(shape / variance) / complement
    return NIG(alpha, asymmetry * alpha, shape / (alpha * math.sqrt(complement)))


def _variance_gamma(variance: float, asymmetry: float, shape: float) -> Noise:
    sigma = math.sqrt(variance * (1 - asymmetry**2))
    return VarianceGamma(sigma, 1 / shape, asymmetry * math.sqrt(shape * variance))


_GAUSSIAN = _Family(lambda s: s, lambda variance, *_: Gaussian(variance))
_FAMILIES = {
    "nig": _Family(lambda s: 1 - np.sqrt(1 - 2 * s), _nig),
    "variance_gamma": _Family(lambda s: -np.log(1 - s), _variance_gamma),
}


def rank_laws(groups: Sequence[Sums], variance: float = 1.0) -> pd.DataFrame:
    """Gaussian, NIG and variance gamma laws for L(1), best first by Schwarz's criterion.

    Each group's weights must have Σ weight²·duration = 1, and its values be divided by √variance.
    """
    sample = _Sample(groups)
    penalty, spread = math.log(sample.size), sample.spread
    misfit = sample.misfit(_GAUSSIAN, 1.0, 0.0, 1.0)
    rows = {"gaussian": _row(2 * misfit + penalty, Gaussian(variance * spread**2))}
    for name, family in _FAMILIES.items():
        misfit, scale, asymmetry, shape = sample.best(family)
        law = family.law(variance * (spread * scale) ** 2, asymmetry, shape)
        rows[name] = _row(2 * misfit + 3 * penalty, law)
    table = pd.DataFrame.from_dict(rows, orient="index").sort_values("criterion")
    return table.assign(criterion=table["criterion"] - table["criterion"].min())


def _row(criterion: float, law: Noise) -> dict[str, object]:
    second, third, fourth = map(law.cumulant, (2, 3, 4))
    shape = {"skewness": third / second**1.5, "excess_kurtosis": fourth / second**2}
    return {"criterion": criterion, "variance": second, **shape, "law": law}


class _Sample:
    """Each group's blurred histogram, on a circle long enough for its tails not to meet."""

    def __init__(self, groups: Sequence[Sums]) -> None:
        values = np.concatenate([group.values for group in groups])
        self.size, self.spread, mean = values.size, float(values.std()), values.mean()
        reach = min(np.abs(values - mean).max() / self.spread, _FARTHEST)
        self.points = fft.next_fast_len(int((3 * reach + 10) / _SPACING), real=True)
        self.frequencies = 2 * np.pi * fft.rfftfreq(self.points, _SPACING)[:, None]
        self.groups = []
        for group in groups:
            standardised = np.clip((group.values - mean) / self.spread, -reach, reach)
            cells = np.rint(standardised / _SPACING).astype(int) % self.points
            counts = np.bincount(cells, minlength=self.points).astype(float)
            blurred = ndimage.gaussian_filter1d(counts, _BLUR / _SPACING, mode="wrap", truncate=5)
            self.groups.append((blurred, *_condensed(group.weights, group.durations)))
        self.typical = float(np.median([np.sum(spans * k**4) for _, k, spans in self.groups]))

    def misfit(self, family: _Family, scale: float, asymmetry: float, shape: float) -> float:
        """Minus the log-likelihood."""
        blur = (_BLUR**2 + _SPACING**2 / 12) * self.frequencies[:, 0] ** 2 / 2
        total = 0.0
        for counts, weights, durations in self.groups:
            u = self.frequencies * weights * (scale / math.sqrt(shape))
            drift = 1j * asymmetry * u
            exponent = (family.clock(drift - (1 - asymmetry**2) * u**2 / 2) - drift) * shape
            transform = np.exp((exponent * durations).sum(1) - blur).conj()
            total -= counts @ np.log(fft.irfft(transform, self.points) + _LEAST_DENSITY)
        return total

    def best(self, family: _Family) -> tuple[float, float, float, float]:
        """The least misfit, with its scale, asymmetry and shape."""

        def unpack(x: np.ndarray) -> tuple[float, float, float]:
            return math.exp(x[0]), float(x[1]), math.exp(x[2]) * self.typical

        def mean_misfit(x: np.ndarray) -> float:
            return self.misfit(family, *unpack(x)) / self.size

        start = min((np.array([0, 0, k]) for k in (-2.0, 0.0, 2.0)), key=mean_misfit)
        box = [(-3, 1), (-0.995, 0.995), (-6, 7)]
        found = optimize.minimize(
            mean_misfit, start, method="L-BFGS-B", bounds=box, options={"eps": 1e-5}
        )
        return found.fun * self.size, *unpack(found.x)


def _condensed(weights: np.ndarray, durations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge similar weights, keeping the sum's second and third cumulants."""
    classes = (np.floor(weights / np.abs(weights).max() * 5.999) + 6).astype(int)
    second, third = (np.bincount(classes, durations * weights**n) for n in (2, 3))
    kept = second > 1e-9
    merged = third[kept] / second[kept]
    return merged, second[kept] / merged**2
