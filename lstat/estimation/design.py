"""An estimator's settings applied to one series: its lag, its spacing and its route."""

import math
import warnings
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from lstat.compiled import frozen
from lstat.estimation.contrasts import GAUSSIAN, PAIRED, Contrast
from lstat.estimation.kernels import Kernel
from lstat.estimation.mean import LocalMean, local_mean
from lstat.estimation.options import WHITTLE_NEEDS_O1, Options
from lstat.estimation.spikes import SpikeWarning, find_spikes
from lstat.estimation.windows import Observations, present

if TYPE_CHECKING:
    from lstat.series.timeseries import TimeSeries

_ALWAYS_COPIED = 2**16


class Design:
    """Positions and widths are counted in steps of ``series`` from its start."""

    def __init__(self, series: "TimeSeries", options: Options) -> None:
        self.options, self.model = options, options.model
        spacing = _in_steps(series, "spacing", options.spacing) or 1
        lag = _in_steps(series, "lag", options.lag) or spacing
        if (common := math.gcd(lag, spacing)) > 1:
            errors = None if series.errors is None else series.errors[::common].copy()
            values = series.values[::common].copy()
            series = replace(series, values=values, step=series.step * common, errors=errors)
        self.takes_gaps = options.method != "whittle" and (
            options.method != "ls" or self.model.order == 1
        )
        if options.mean == "local" and self.takes_gaps and series.irregular is None:
            series = _without_spikes(series)
        # Errors are computed later, when the caller may have reused the array. A copy would
        # double the time of the quickest long fits, so those are checked instead.
        if options.mean == "local" or len(series) <= _ALWAYS_COPIED:
            series = replace(series, values=series.values.copy())
        self._sample = series.values[:: len(series) // 64 + 1].tobytes()
        self.series, self.lag, self.spacing = series, lag // common, spacing // common
        self.span = (series.end - series.start) / series.step
        self.needed = 3 * len(self.model.parameters) + self.model.order
        self.uses_pairs, self.contrast = self._route()

    def _route(self) -> tuple[bool, Contrast | None]:
        """Whether the order-one sums serve, and the contrast if it must run in Python."""
        series, method, name = self.series, self.options.method, self.options.method_name
        consecutive = (self.lag, self.spacing) == (1, 1)
        if method == "whittle" and not consecutive:
            raise ValueError(WHITTLE_NEEDS_O1)
        if method == "ls" and not self.model.has_variance:
            raise ValueError(f"least squares cannot fit {self.model.name}'s variance: use 'qml'")
        obstacle = (
            "irregular times" if series.irregular is not None
            else "measurement errors" if series.errors is not None
            else "gaps" if not (series.complete or (self.takes_gaps and method != "qml"))
            else None
        )  # fmt: skip
        if obstacle and method != "qml":
            raise ValueError(
                f"method {name!r} needs exact observations on a grid, but this series has "
                f"{obstacle}. Use method='qml', which filters across them exactly."
            )
        if series.errors is not None and not consecutive:
            raise ValueError("with measurement errors the lag must equal the spacing")
        if isinstance(method, Contrast):
            return False, method
        if self.model.order == 1 and method != "whittle" and not obstacle:
            return True, None
        return False, None if consecutive else GAUSSIAN

    @property
    def scored(self) -> Contrast | None:
        """The contrast to differentiate, unless the one-step likelihood has the same scores."""
        one_step = (self.lag, self.spacing) == (1, 1) and self.series.complete
        return PAIRED if self.uses_pairs and not one_step else self.contrast

    def require_unchanged(self) -> None:
        if self._sample != self.series.values[:: len(self.series) // 64 + 1].tobytes():
            raise ValueError("the series was changed after it was fitted: fit a copy of it")

    def require_grid(self, purpose: str) -> None:
        if self.series.irregular is not None:
            raise ValueError(f"{purpose} needs a series on a grid, but its times are irregular")

    @cached_property
    def present(self) -> Observations:
        return present(self.series)

    def positions(self, times: np.ndarray) -> np.ndarray:
        start, step = self.series.start, self.series.step
        return times if (start, step) == (0, 1) else (times - start) / step

    def centred(self, kernel: Kernel, half_width: float, finest: float) -> "Centred":
        """The series less its mean over ``half_width``, for windows no narrower than ``finest``."""
        if self.options.mean == "zero":
            return Centred(self, None)
        return Centred(self, local_mean(self.present, kernel, half_width, finest))


class Centred:
    """A design's observations less their mean."""

    def __init__(self, design: Design, mean: LocalMean | None) -> None:
        self.design, self.mean = design, mean

    @cached_property
    def present(self) -> Observations:
        raw = self.design.present
        return raw._replace(values=frozen(self.mean.centred)) if self.mean else raw

    @cached_property
    def grid(self) -> np.ndarray:
        """As long as the series, with NaN in its gaps."""
        values = self.design.series.values
        if self.mean is None:
            return frozen(values)
        if len(self.mean.centred) == len(values):
            return self.present.values
        filled = values.copy()
        filled[~np.isnan(values)] = self.mean.centred
        return frozen(filled)

    def lost(self, kernel: Kernel, half_width: float, centres: np.ndarray) -> np.ndarray:
        return self.mean.lost(kernel, half_width, centres) if self.mean else np.zeros(len(centres))


def spikes_in(series: "TimeSeries") -> np.ndarray:
    """Where errors are given, they already say how far a value may be off."""
    if series.errors is not None:
        return np.empty(0, np.int64)
    if series.count == len(series):
        return find_spikes(frozen(series.values))
    observed = np.flatnonzero(~np.isnan(series.values))
    return observed[find_spikes(frozen(series.values[observed]))]


def _without_spikes(series: "TimeSeries") -> "TimeSeries":
    """Many of them are not for lstat to remove: they stay, and their windows are flagged."""
    spikes = spikes_in(series)
    if not 0 < len(spikes) <= 3 + series.count // 100:
        return series
    values = series.values.copy()
    values[spikes] = np.nan
    when = series.clock.to_labels(series.start + series.step * spikes[:1]).astype(str)[0]
    note = (
        f"{len(spikes):,} wild value{'s' * (len(spikes) > 1)} of {series.name}, first "
        f"{series.values[spikes[0]]:g} at {when}, cannot come from this kind of model and "
        f"count{'s' * (len(spikes) == 1)} as missing."
    )
    warnings.warn(note, SpikeWarning, stacklevel=4)
    return replace(series, values=values, notes=(*series.notes, note))


def _in_steps(series: "TimeSeries", name: str, length: Any) -> int | None:
    if length is None:
        return None
    if series.irregular is not None:
        raise ValueError(f"a {name} needs a series on a grid; leave it out for irregular times")
    steps = series.clock.duration(length) / series.step
    if not 1 <= round(steps) < len(series) or abs(steps - round(steps)) > 1e-6 * steps:
        raise ValueError(
            f"the {name} {length} must be a multiple of the series' step, {series.step:g}, "
            "and shorter than the series"
        )
    return round(steps)
