"""Local constant estimates: the minimiser of the contrast in each window, by the quickest route."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from lstat.compiled import frozen, in_threads
from lstat.estimation.closed_form import Limits, least_squares
from lstat.estimation.custom import PythonSource, weighted_mean, window_terms
from lstat.estimation.design import Centred
from lstat.estimation.evolution import evolve
from lstat.estimation.kernels import Kernel
from lstat.estimation.newton import CODE, VALUE, VARIANCE
from lstat.estimation.objective import contrast_at
from lstat.estimation.search import problem_for, search
from lstat.estimation.source_maker import SourceMaker
from lstat.estimation.space import Space, space_for, variance_limits
from lstat.estimation.status import OK
from lstat.estimation.windows import Observations, Windows, locate
from lstat.models.carma import Carma
from lstat.models.charts import Scales

_WINDOWS_PER_CHUNK = 2**15
_STEPS_PER_CHUNK = 2**21


class LocalEstimator:
    """One estimator on one centred series at one bandwidth. Time is counted in steps."""

    def __init__(self, data: Centred, kernel: Kernel, half_width: float) -> None:
        self.data, self.kernel, self.half_width = data, kernel, half_width
        self.design, self.options, self.model = data.design, data.design.options, data.design.model
        self._source = SourceMaker(data, kernel)

    def __call__(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The parameters and status codes at ascending positions."""
        estimates = np.empty((len(centres), len(self.model.parameters)))
        codes = np.empty(len(centres), np.uint8)
        direct = self._has_closed_form()

        def work_on(rows: slice) -> None:
            windows = self.windows(centres[rows])
            (self._closed_form if direct else self._searched)(windows, estimates[rows])
            codes[rows] = windows.codes

        size = self._closed_form_chunk(centres) if direct else _WINDOWS_PER_CHUNK
        chunks = [slice(first, first + size) for first in range(0, len(centres), size)]
        if direct:
            in_threads(work_on, chunks)
        else:  # the search starts its own threads
            for rows in chunks:
                work_on(rows)
        return estimates, codes

    def windows(self, centres: np.ndarray) -> Windows:
        design, lost = self.design, self.data.lost(self.kernel, self.half_width, centres)
        raw, scale = design.present, design.spacing if design.uses_pairs else 1
        if design.uses_pairs or design.contrast:
            raw = Observations(frozen(np.ascontiguousarray(design.series.values[::scale])))
        if (design.lag, scale) != (1, 1):
            centres, lost = centres / scale, np.minimum(lost * design.lag, 0.5)
        width = self.half_width / scale
        return locate(raw, self.kernel, width, centres, lost, design.needed)

    def _space(self, fixed: Any = None, profiles_variance: bool = True) -> Space:
        design, options = self.design, self.options
        step = design.series.step * (design.lag if design.uses_pairs else 1)
        # A power of two, so that nearby bandwidths share a space.
        length = 2.0 ** math.ceil(math.log2(max(min(2 * self.half_width, design.span), 16)))
        bounds: Any = options.bounds
        if fixed is None:
            fixed = options.fixed
            if options.method == "ls":  # its rates do not depend on the variance
                fixed, bounds = (
                    [p for p in pairs if p[0] != "variance"] for pairs in (fixed, bounds)
                )
        profiles_variance &= design.series.errors is None
        scales = Scales(step, length * design.series.step)
        return space_for(self.model, scales, tuple(fixed), tuple(bounds), profiles_variance)

    @cached_property
    def _variance_limits(self) -> tuple[float, float]:
        return variance_limits(self.options.fixed, self.options.bounds)

    def _has_closed_form(self) -> bool:
        free_variance = self.options.method == "ls" or self._variance_limits == (0.0, math.inf)
        direct = self.design.uses_pairs and self.options.search == "newton"
        return direct and isinstance(self.model, Carma) and free_variance

    def _closed_form_chunk(self, centres: np.ndarray) -> int:
        """A chunk's ends are summed twice, so each spans many windows' widths."""
        reach = max(_STEPS_PER_CHUNK, 8 * self.half_width)
        share = len(centres) * reach / max(centres[-1] - centres[0], reach)
        return int(max(1, min(share, max(_WINDOWS_PER_CHUNK, 8 * self.half_width))))

    def _closed_form(self, windows: Windows, out: np.ndarray) -> None:
        space, (name,) = self._space(), self.model.dynamics
        slowest = fastest = space.fixed.get(name, math.nan)
        if space.axes:
            slowest, fastest = map(math.exp, space.axes[0].bounds)
        limits = Limits(slowest, fastest, *self._variance_limits)
        least_squares(self._source.pair_sums(windows), windows, space.step, limits, out)

    def _minima(self, space: Space, make: Any, windows: Windows, **settings: Any) -> np.ndarray:
        if self.options.search == "evolution" and space.axes:
            return evolve(space, make, windows)
        return search(space, make, windows, **settings)

    def _searched(self, windows: Windows, out: np.ndarray) -> None:
        space, cheap = self._space(), self.design.uses_pairs or self.design.series.complete
        if self.design.contrast:
            space, best = self._python_minima(windows)
        else:
            best = self._minima(
                space, self._source, windows, cheap=cheap and not space.searches_variance
            )
        usable = windows.codes == OK
        variances = best[:, VARIANCE].clip(*self._variance_limits)
        out[:] = space.parameters(best[:, :VALUE], variances)
        out[~np.isfinite(best[:, VALUE])] = np.nan
        windows.codes[usable] = best[usable, CODE]

    def _python_minima(self, windows: Windows) -> tuple[Space, np.ndarray]:
        """Start from the quasi-likelihood estimates, which aim at the same parameters.

        The bias that a local mean causes is about theirs too, so their correction is borrowed.
        """
        design, contrast = self.design, self.design.contrast
        assert contrast is not None
        likely = locate(
            design.present,
            self.kernel,
            self.half_width,
            windows.centres,
            windows.lost / design.lag,
            design.needed,
        )
        guesses = corrected = search(self._space(), self._source, likely, design.series.complete)
        if self.data.mean:
            plain = likely._replace(lost=np.zeros(len(guesses)))
            guesses = search(self._space(), self._source, plain, design.series.complete)
        shift = np.nan_to_num(corrected[:, :VALUE] - guesses[:, :VALUE])
        inflation = np.nan_to_num(corrected[:, VARIANCE] / guesses[:, VARIANCE], nan=1.0)
        space = self._space(profiles_variance=not contrast.takes("variance"))
        if space.searches_variance:
            guesses = np.insert(guesses, VALUE, 0.0, axis=1)
        make = PythonSource(self.data, contrast, self.kernel, space, windows, guesses)
        difference = 1e-3 if contrast.smooth else 0.03
        best = self._minima(
            space, make, windows, cheap=False, guesses=guesses, difference=difference
        )
        make.callback.reraise()
        if self.model.order > 1:  # far apart, the two are different minima and not one displaced
            shift *= np.abs(shift).max(axis=1, keepdims=True, initial=0) < 1
        moved = best[:, : shift.shape[1]]
        moved[:] = (moved + shift).clip(
            space.box.lower[: shift.shape[1]], space.box.upper[: shift.shape[1]]
        )
        best[:, VARIANCE] *= inflation.clip(0.8, 1.25)
        return space, best

    def contrast(self, centre: float, params: Mapping[str, float]) -> float:
        """The localized contrast, in the paper's normalisation and without the bias penalty."""
        windows = self.windows(np.array([centre], float))._replace(lost=np.zeros(1))
        if windows.codes[0] != OK or not np.isfinite(list(params.values())).all():
            return math.nan
        if self.design.contrast:
            terms, weights = window_terms(self.data, self.design.contrast, self.kernel, windows, 0)
            return weighted_mean(terms(dict(params)), weights)
        by_squares = self.options.method == "ls"
        space = self._space(
            [pair for pair in params.items() if not (by_squares and pair[0] == "variance")]
        )
        problem, out = problem_for(space, self._source(windows)), np.empty((2, 1))
        contrast_at(problem, windows, 0, np.empty((1, 0)), out)
        space.reraise()
        value = float(out[0, 0]) + math.log(problem.window["power"])
        if by_squares:
            return math.exp(value - 1)
        return value + math.log(2 * math.pi) * (-1 if self.options.method == "whittle" else 1)
