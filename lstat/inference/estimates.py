"""A curve read at given positions: estimates, status, errors and limits, as plain arrays."""

import math
from functools import cached_property, partial

import numpy as np

from lstat.estimation.status import NO_MEAN_REVERSION
from lstat.inference import quantities
from lstat.inference.curve import Curve
from lstat.inference.intervals import Uncertainty
from lstat.inference.trust import status

_QUANTITIES = {
    "half_life": quantities.slowest_rate,
    "volatility": quantities.volatility,
    "std": quantities.stationary_std,
}
_FAST = 1.5  # a rate, per step, beyond which its error is far from symmetric


class Estimates:
    """Every table has a row for each of the ascending ``centres``."""

    def __init__(self, curve: Curve, centres: np.ndarray) -> None:
        self.curve, self.centres, self.model = curve, centres, curve.design.model
        self.values, self._search_codes = curve.estimate(centres)

    @cached_property
    def codes(self) -> np.ndarray:
        return status(self.curve, self.centres, self.values, self._search_codes)

    @cached_property
    def _uncertainty(self) -> Uncertainty:
        curve, influence = self.curve, self.curve.influence
        values = self.values.T[influence.free]
        return Uncertainty(
            curve, influence.parameters, self.centres, values, curve.parameter_widths
        )

    @property
    def std_err(self) -> np.ndarray:
        errors = np.abs(self.values * 0.0)
        errors[:, self.curve.influence.free] = self._uncertainty.std_err.T
        return errors

    def limits(self, alpha: float, simultaneous: bool) -> np.ndarray:
        """By position, parameter and side."""
        model, free = self.model, self.curve.options.free
        signs, scales = [model.sign(name) for name in free], [name == "variance" for name in free]
        limits = np.stack([self.values] * 2, axis=-1)
        limits[:, self.curve.influence.free] = self._uncertainty.limits(
            alpha, simultaneous, signs, scales
        ).T
        if (name := model.slow_parameter) in free:
            sides = limits[:, model.parameters.index(name)].T[:: model.sign(name)]
            self._settle_slowest(sides[0], sides[1], alpha, simultaneous)
        for name, (low, high) in self.curve.options.bounds:
            column = limits[:, model.parameters.index(name)]
            column.clip(low, high, out=column)
        return limits

    def _settle_slowest(
        self, lower: np.ndarray, upper: np.ndarray, alpha: float, simultaneous: bool
    ) -> None:
        """Mend the slowest rate's limits where it is near zero or very fast."""
        curve, step = self.curve, self.curve.design.series.step * self.curve.design.lag
        rate = partial(quantities.slowest_rate, self.model)
        if self.model.order == 1 and (fast := rate(self.values) * step > _FAST).any():
            # Here the autocorrelation is known well, and its logarithm is not.
            tracks = curve.influence.derived(lambda rows: np.exp(-step * rate(rows)))
            correlations = np.exp(-step * rate(self.values))[None]
            uncertainty = Uncertainty(curve, tracks, self.centres, correlations, [curve.half_width])
            ends = uncertainty.limits(alpha, simultaneous, [0], [False])[:, 0, fast]
            with np.errstate(divide="ignore"):
                upper[fast], lower[fast] = -np.log(ends.clip(0, 1)) / step
        lower[self.codes == NO_MEAN_REVERSION] = 0.0

    def derived(self, quantity: str, alpha: float, simultaneous: bool) -> np.ndarray:
        """Columns of estimates, standard errors, and lower and upper limits."""
        curve, widths = self.curve, self.curve.half_widths
        if quantity == "mean":
            if curve.data.mean is None:
                return np.zeros((len(self.centres), 4))
            tracks, values = curve.influence.mean, curve.data.mean.at(self.centres)
            values[(self.centres < 0) | (self.centres > curve.design.span + 1e-6)] = np.nan
        elif quantity in _QUANTITIES:
            function = partial(_QUANTITIES[quantity], self.model)
            tracks, values = curve.influence.derived(function), function(self.values)
        else:
            raise ValueError(
                f"unknown quantity {quantity!r}: use 'mean' or one of {list(_QUANTITIES)}"
            )
        width = {"mean": widths.mean, "half_life": widths.dynamics}.get(quantity, widths.variance)
        uncertainty = Uncertainty(curve, tracks, self.centres, values[None], [width])
        sign, is_scale = int(quantity != "mean"), quantity in ("volatility", "std")
        lower, upper = uncertainty.limits(alpha, simultaneous, [sign], [is_scale])[:, 0]
        std_err = uncertainty.std_err[0]
        if not any(tracks.weights[0]):  # a function of fixed parameters alone
            std_err, lower, upper = values * 0.0, values.copy(), values.copy()
        elif quantity == "half_life":
            self._settle_slowest(lower, upper, alpha, simultaneous)
        elif quantity != "volatility":  # a level that is not reverted to has no bounds
            undetected = self.codes == NO_MEAN_REVERSION
            lower[undetected], upper[undetected] = (0.0 if sign else -np.inf), np.inf
        if quantity != "half_life":
            return np.column_stack([values, std_err, lower, upper])
        with np.errstate(divide="ignore", over="ignore"):
            return math.log(2) * np.column_stack(
                [1 / values, std_err / values**2, 1 / upper, 1 / lower]
            )
