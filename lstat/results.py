"""``Fit``: estimated curves, labelled with the user's times, and all that follows from them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from lstat.estimation.periodogram import periodograms
from lstat.estimation.status import STATUS
from lstat.inference import diagnostics
from lstat.inference.constancy import ConstancyTest, constancy_pvalues, merged
from lstat.inference.curve import Curve
from lstat.inference.estimates import Estimates
from lstat.inference.forecasting import forecast
from lstat.inference.intervals import check_alpha
from lstat.inference.parametric import fit_curve
from lstat.models.catalogue import model as as_model

MAX_FORECAST_STEPS = 10**7


class Fit:
    """What ``lstat.fit`` returns. Tables have a row for each estimation time.

    ``estimates``, ``codes`` and ``times`` are the same results as plain arrays. Everything beyond
    the estimates is computed on first use.
    """

    def __init__(self, curve: Curve, times: np.ndarray) -> None:
        self.times, self._fingerprint = times, curve.design.model.fingerprint()
        self.series, self.model, self.options = (
            curve.design.series,
            curve.design.model,
            curve.options,
        )
        self.bandwidth, self.variance_bandwidth, self.mean_bandwidth = (
            width * self.series.step for width in curve.half_widths
        )
        # Computations run in time order; ``_given`` restores the order asked for.
        centres = curve.design.positions(times)
        self._given: slice | np.ndarray = slice(None)
        if not (times[1:] >= times[:-1]).all():
            order = np.argsort(times)
            centres, self._given = centres[order], np.argsort(order)
        self._found = Estimates(curve, centres)
        self.estimates = self._found.values[self._given]

    @property
    def _ordered(self) -> Estimates:
        if self.model.fingerprint() != self._fingerprint:
            raise ValueError(
                f"a constant that {self.model.name} reads has changed since this fit: set it "
                "back, or make a StateSpace of a separate function for each value"
            )
        return self._found

    @property
    def _curve(self) -> Curve:
        return self._ordered.curve

    def __repr__(self) -> str:
        return f"<Fit of {self.model.name} to {self.series.name!r} at {len(self.times)} times>"

    @cached_property
    def _index(self) -> pd.Index:
        return self.series.clock.to_labels(self.times)

    def _table(self, values: np.ndarray, columns: tuple[Any, ...]) -> pd.DataFrame:
        return pd.DataFrame(values, self._index, _labels(columns).view(), copy=False)

    @cached_property
    def params(self) -> pd.DataFrame:
        """The estimates, a column for each parameter. Rates are per unit of the time axis."""
        return self._table(self.estimates, self.model.parameters)

    @cached_property
    def codes(self) -> np.ndarray:
        return self._ordered.codes[self._given]

    @cached_property
    def status(self) -> pd.Series:
        """``"ok"``, or why an estimate is not to be trusted."""
        return pd.Series(np.array(STATUS, dtype=object)[self.codes], self._index, name="status")

    @cached_property
    def std_err(self) -> pd.DataFrame:
        """Sandwich standard errors, valid for non-Gaussian noise; zero for a fixed parameter.

        They leave out smoothing bias, for which ``conf_int`` allows.
        """
        return self._table(self._ordered.std_err[self._given], self.model.parameters)

    def conf_int(self, alpha: float = 0.05, simultaneous: bool = False) -> pd.DataFrame:
        """Limits with columns (parameter, "lower" | "upper").

        With ``simultaneous``, each parameter's band holds at all times at once. Where there is
        no detectable mean reversion, the interval of the slowest rate reaches to zero.
        """
        limits = self._ordered.limits(alpha, simultaneous)[self._given]
        columns = tuple(product(self.model.parameters, ("lower", "upper")))
        return self._table(limits.reshape(len(limits), -1), columns)

    def derived(
        self, quantity: str, alpha: float = 0.05, simultaneous: bool = False
    ) -> pd.DataFrame:
        """``estimate``, ``std_err``, ``lower`` and ``upper`` of a quantity in the data's units.

        ``"half_life"`` is that of the slowest mode with a tenth of the variance, ``"volatility"``
        the noise's standard deviation over one time unit, ``"std"`` the series' own, and
        ``"mean"`` its level.
        """
        table = self._ordered.derived(quantity, alpha, simultaneous)[self._given]
        return self._table(table, ("estimate", "std_err", "lower", "upper"))

    def constancy_test(self) -> ConstancyTest:
        """Test that the parameters do not vary, together and each alone."""
        pvalues = constancy_pvalues(self._curve.automatic.influence.parameters)
        return ConstancyTest(merged(pvalues), pd.Series(pvalues, self.options.free, name="pvalue"))

    @property
    def bandwidth_criterion(self) -> pd.Series:
        """Mallows's Cp above its minimum, by bandwidth. ``"auto"`` takes the lowest."""
        candidates, values = self._curve.automatic[1:3]
        return pd.Series(
            values, pd.Index(candidates * self.series.step, name="bandwidth"), name="criterion"
        )

    def sensitivity(self, factors: Sequence[float] = (0.5, 1, 2)) -> dict[float, pd.DataFrame]:
        """The estimates at multiples of the bandwidth, keyed by bandwidth."""
        if not all(0 < factor < np.inf for factor in factors):
            raise ValueError(f"the factors must be positive, got {factors}")
        curve = self._curve
        others = {
            f: Curve(curve.design, curve.half_widths._replace(dynamics=curve.half_width * f))
            for f in factors
            if f != 1
        }
        return {
            self.bandwidth * f: (Fit(others[f], self.times) if f != 1 else self).params
            for f in factors
        }

    def local_parameters(self, times: Any) -> dict[str, np.ndarray]:
        """The fitted curves at any numeric times, held constant beyond the series."""
        positions = self._curve.design.positions(np.asarray(times, dtype=float))
        centres, estimates = self._curve.whole
        columns = (np.interp(positions, centres, column) for column in estimates.T)
        return dict(zip(self.model.parameters, columns, strict=True))

    def fit_curve(self, parameter: str, function: Callable[..., Any], **start: float) -> pd.Series:
        """Fit ``function(t, *coefficients)`` to one parameter's estimates; t is as in ``times``."""
        if parameter not in self.model.parameters:
            raise ValueError(f"unknown parameter {parameter!r}: use one of {self.model.parameters}")
        estimates = self.estimates[:, self.model.parameters.index(parameter)]
        return pd.Series(fit_curve(function, self.times, estimates, start), name=parameter)

    @cached_property
    def _observed_times(self) -> np.ndarray:
        return self.series.times[~np.isnan(self.series.values)]

    @cached_property
    def _standardised(self) -> np.ndarray:
        errors, variances = diagnostics.innovations_along(self._curve.data, *self._curve.whole)
        return errors / np.sqrt(variances)

    @cached_property
    def innovations(self) -> pd.Series:
        """Standardised one-step prediction errors: white, of variance 1, if the model is right."""
        index = self.series.clock.to_labels(self._observed_times)
        return pd.Series(self._standardised, index, name="innovation")

    def whiteness_test(self) -> pd.DataFrame:
        """Tests of the innovations, for missed dynamics, and of their squares, for volatility."""
        fitted = len(set(self.options.free) & set(self.model.dynamics))
        rows = diagnostics.whiteness(self._standardised, fitted)
        return pd.DataFrame(rows, ["innovations", "squares"], ["statistic", "lags", "pvalue"])

    def spectrum(self, at: Any = None, bands: int = 256) -> pd.DataFrame:
        """The localized periodogram and the fitted density at one time, by default the middle."""
        curve, series = self._curve, self.series
        curve.design.require_grid("a spectrum")
        if np.ndim(at):
            raise ValueError("at must be one time; lstat.local_periodogram takes many")
        times = (
            np.array([series.start + series.end]) / 2 if at is None else series.clock.to_times([at])
        )
        frequencies, table = periodograms(
            curve.data.grid,
            self.options.kernel,
            curve.half_width,
            curve.design.positions(times),
            bands,
        )
        params = {name: values[0] for name, values in self.local_parameters(times).items()}
        fitted = self.model.spectral_density(params, frequencies, series.step)
        if series.errors is not None:
            fitted += np.sum(series.errors**2) / series.count / (2 * np.pi)
        index = pd.Index(frequencies / series.step, name="frequency")
        return pd.DataFrame({"periodogram": table[0], "fitted": fitted}, index) * series.step

    def compare_models(
        self, models: Sequence[Any] = ("ou", "carma(2,0)", "carma(2,1)")
    ) -> pd.DataFrame:
        """A local information criterion for each model, best first, above the best one's."""
        models = [models] if isinstance(models, str) else models
        criteria = pd.Series(
            {
                m.name: diagnostics.information_criterion(self._curve, m)
                for m in map(as_model, models)
            }
        )
        return (criteria - criteria.min()).sort_values().rename_axis("model").to_frame("criterion")

    def noise_increments(self) -> pd.Series:
        """Estimates of the driving noise's increment from each observation to the next."""
        from lstat.inference.driving_noise import increments

        return increments(self)

    def noise_laws(self) -> pd.DataFrame:
        """Gaussian, NIG and variance gamma laws fitted to the driving noise, best first."""
        from lstat.inference.driving_noise import laws

        return laws(self)

    def forecast(self, steps: int = 1, alpha: float = 0.05) -> pd.DataFrame:
        """``mean``, ``std_err``, ``lower`` and ``upper`` for the steps after the series' end."""
        from scipy.special import stdtrit

        if not isinstance(steps, int | np.integer) or not 1 <= steps <= MAX_FORECAST_STEPS:
            raise ValueError(
                f"steps must be a whole number from 1 to {MAX_FORECAST_STEPS:,}, got {steps!r}"
            )
        check_alpha(alpha)
        means, std_err, freedom = forecast(self._curve, steps)
        times = self.series.end + self.series.step * np.arange(1, steps + 1)
        means, reach = (
            means + self.series.cycles_at(times),
            stdtrit(freedom, 1 - alpha / 2) * std_err,
        )
        columns = {
            "mean": means,
            "std_err": std_err,
            "lower": means - reach,
            "upper": means + reach,
        }
        return pd.DataFrame(columns, self.series.clock.to_labels(times))

    def simulate(self, seed: Any = None, noise: Any = "gaussian", paths: int | None = None) -> Any:
        """New series from the fitted curves and mean, with this one's times and errors.

        Refitting them is a parametric bootstrap. ``paths`` gives a DataFrame with that many.
        """
        from lstat.inference.bootstrap import resample

        series, values = (
            self.series,
            resample(self._curve, seed, noise, 1 if paths is None else paths),
        )
        table = pd.DataFrame(values, series.clock.to_labels(series.times))
        return table[0].rename(series.name) if paths is None else table

    def objective(self, params: Mapping[str, float] | None = None) -> pd.Series:
        """The localized contrast in each window, at ``params`` or else at the estimates."""
        if params is not None and set(params) != set(self.model.parameters):
            raise ValueError(f"params must give exactly {self.model.parameters}")
        if params is not None:
            self.model.stationary(params)  # refuses parameters that have no stationary law
        values = [
            self._curve.local.contrast(
                centre, params or dict(zip(self.model.parameters, row, strict=True))
            )
            for centre, row in zip(
                self._ordered.centres, self._ordered.values.tolist(), strict=True
            )
        ]
        return pd.Series(np.array(values)[self._given], self._index, name="objective")

    def summary(self) -> Any:
        """A short account in words and figures; print it."""
        from lstat.report.fit_summary import summarise

        return summarise(self)

    def plot(self, kind: str = "curves") -> Any:
        """A figure of "curves", "bands", "bandwidth", "diagnostics" or "spectrum"."""
        from lstat.report.fit_figures import plot

        return plot(self, kind)

    def report(self, path: Any) -> Any:
        """Write a self-contained HTML page with bands and diagnostics."""
        from lstat.report.fit_page import write

        return write(self, path)

    def _repr_html_(self) -> str:
        return str(self.summary()._repr_html_())


@lru_cache(maxsize=64)
def _labels(columns: tuple[Any, ...]) -> pd.Index:
    """Building an index of strings takes as long as a small fit."""
    return pd.Index(list(columns))
