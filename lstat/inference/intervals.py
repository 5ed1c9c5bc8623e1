"""Standard errors, pointwise intervals and simultaneous bands.

At a given bandwidth an interval surrounds the estimate, as in Theorem 3.5, and is stretched by
any smoothing bias that stands out from the noise. The automatic bandwidth leaves a bias as large
as the noise by design, so its intervals are those of a local parabola: the estimate less its
estimated bias, with the variance of both.
"""

import math
from functools import cached_property
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from lstat.inference.curve import Curve
from lstat.inference.influence import Tracks
from lstat.inference.smoothing import Smoothed, smooth

# A bend too faint for the criterion to see must still fit inside the interval.
_WIDEST = 1 / 4
# A band fails at the worst point, such as a kink, where the bias is several times its average.
_BAND_NARROWING = 0.6


class Uncertainty:
    """Of some quantities' estimates, a row each, at ascending positions."""

    def __init__(
        self,
        curve: Curve,
        tracks: Tracks,
        centres: np.ndarray,
        estimates: np.ndarray,
        half_widths: ArrayLike,
    ) -> None:
        self.curve, self.tracks, self.centres, self.estimates = curve, tracks, centres, estimates
        self.half_widths = np.asarray(half_widths)

    @property
    def std_err(self) -> np.ndarray:
        """Of the estimates themselves."""
        return self._own.std_err

    @cached_property
    def _own(self) -> Smoothed:
        options = self.curve.options
        result = smooth(self.tracks, options.kernel, self.half_widths, options.degree, self.centres)
        std_err = np.where(np.isnan(self.estimates), np.nan, result.std_err)
        return result._replace(values=self.estimates, std_err=std_err)

    def _basis(self, narrowing: float) -> Smoothed:
        """What an interval surrounds."""
        curve = self.curve
        if not curve.choice:
            return self._own
        width = np.minimum(self.half_widths, _WIDEST * curve.design.span) * narrowing
        return smooth(self.tracks, curve.options.kernel, width, 2, self.centres)

    def _evident_bias(self) -> np.ndarray:
        """How far the estimate lies from a local parabola's, beyond one standard error of that."""
        parabola = smooth(self.tracks, self.curve.options.kernel, self.half_widths, 2, self.centres)
        gap = self.estimates - parabola.values
        noise = np.sqrt(np.abs(parabola.std_err**2 - self.std_err**2))
        return np.nan_to_num(np.sign(gap) * np.maximum(np.abs(gap) - noise, 0))

    def limits(
        self, alpha: float, simultaneous: bool, signs: ArrayLike, scales: ArrayLike
    ) -> np.ndarray:
        """Lower and upper limits.

        A quantity with a sign keeps it. ``scales`` marks those whose errors are proportional.
        """
        signs, scales = np.array(signs)[:, None], np.array(scales)[:, None]
        check_alpha(alpha)
        limits = _around(
            self._basis(1.0), self.estimates, signs, scales, NormalDist().inv_cdf(1 - alpha / 2)
        )
        if simultaneous:
            band = self._basis(_BAND_NARROWING)
            critical = [_critical(length, len(self.centres), alpha) for length in band.path_length]
            limits = np.concatenate(
                [limits, _around(band, self.estimates, signs, scales, np.array(critical)[:, None])]
            )
        if not self.curve.choice:
            limits = np.concatenate([limits, _shifted(limits, -self._evident_bias(), signs)])
        limits = np.concatenate([limits, self.estimates[None]])
        # An estimate with no data near it has no limits but those of its sign.
        lower, upper = np.where(signs > 0, 0.0, -np.inf), np.where(signs < 0, 0.0, np.inf)
        limits = np.array([limits.min(axis=0), limits.max(axis=0)])
        return np.where(np.isnan(limits) & ~np.isnan(self.estimates), [lower, upper], limits)


def check_alpha(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must lie between 0 and 1, such as 0.05 for 95 %; got {alpha}")


def _around(
    smoothed: Smoothed,
    estimates: np.ndarray,
    signs: np.ndarray,
    scales: np.ndarray,
    critical: float | np.ndarray,
) -> np.ndarray:
    """A signed quantity's errors are skewed away from zero, and its limits never reach zero."""
    # The normal quantile as Student's, to second order.
    stretch = (critical**2 + 1) / 4 * np.minimum(smoothed.doubt, 0.25)
    reach = critical * (1 + stretch + 0.8 * stretch**2) * smoothed.std_err
    with np.errstate(all="ignore"):
        size = np.maximum(smoothed.values * signs, estimates * signs / 3)
        share = reach / size
        near = size * np.where(share < 0.8, 1 - share, 0.2 * np.exp(4 - 5 * share))
        near = np.where(scales, size * np.exp(-share), near)
        far = size + reach * (1 + np.minimum(share, 2) / 2)
        plain = [smoothed.values - reach, smoothed.values + reach]
        return np.where(signs != 0, [near * signs, far * signs], plain)


def _shifted(limits: np.ndarray, shift: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """A signed quantity's limit moves toward zero by a factor, so it keeps its sign."""
    with np.errstate(all="ignore"):
        inward = signs * shift < 0
        return np.where(inward, limits / (1 - shift / limits), limits + shift)


def _critical(path_length: float, points: int, alpha: float) -> float:
    """Hotelling's tube formula for the largest error along a curve, or Bonferroni's if lower."""
    normal = NormalDist()
    low, high = 0.0, normal.inv_cdf(1 - alpha / 2 / points)
    for _ in range(30):
        middle = (low + high) / 2
        chance = 2 * normal.cdf(-middle) + path_length / math.pi * math.exp(-middle * middle / 2)
        low, high = (middle, high) if chance > alpha else (low, middle)
    return high
