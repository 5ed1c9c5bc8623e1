"""Local constant estimates: the minimiser of the contrast in each window, by the quickest route."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from lstat.compiled import in_threads
from lstat.estimation.custom import PythonSource, weighted_mean, window_terms
from lstat.estimation.design import Centred
from lstat.estimation.evolution import evolve
from lstat.estimation.filters import step_table
from lstat.estimation.kernels import Kernel
from lstat.estimation.markov import WHOLE_STEPS, Markov, other_terms
from lstat.estimation.newton import CODE, VALUE, VARIANCE
from lstat.estimation.objective import contrast_at
from lstat.estimation.pairs import PairedValues, least_squares, pair_sums
from lstat.estimation.search import problem_for, search
from lstat.estimation.sources import (
    EXACT,
    FULL,
    TRUNCATED,
    WHITTLE,
    Grid,
    Pairs,
    Uneven,
)
from lstat.estimation.space import Space, space_for, variance_limits
from lstat.estimation.status import OK
from lstat.estimation.whittle import LAG_BLOCK, MAX_LAGS, PADDING
from lstat.estimation.windows import Observations, Windows, frozen, locate
from lstat.lanes import WIDTH
from lstat.models.carma import Carma
from lstat.models.charts import Scales

_HISTORIES = {"window": TRUNCATED, "full": FULL, "exact": EXACT}
_WINDOWS_PER_CHUNK = 2**15
_STEPS_PER_CHUNK = 2**21


class LocalEstimator:
    """One estimator on one centred series at one bandwidth. Time is counted in steps."""

    def __init__(self, data: Centred, kernel: Kernel, half_width: float) -> None:
        self.data, self.kernel, self.half_width = data, kernel, half_width
        self.design, self.options, self.model = data.design, data.design.options, data.design.model

    def __call__(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The parameters and status codes at ascending positions."""
        estimates = np.empty((len(centres), len(self.model.parameters)))
        codes = np.empty(len(centres), np.uint8)
        route = self._closed_form if self._has_closed_form() else self._searched

        def work_on(rows: slice) -> None:
            windows = self.windows(centres[rows])
            route(windows, estimates[rows])
            codes[rows] = windows.codes

        if route == self._closed_form:
            # A chunk's ends are summed twice, so each spans many windows' widths.
            reach = max(_STEPS_PER_CHUNK, 8 * self.half_width)
            share = len(centres) * reach / max(centres[-1] - centres[0], reach)
            size = int(max(1, min(share, max(_WINDOWS_PER_CHUNK, 8 * self.half_width))))
            in_threads(work_on, [slice(at, at + size) for at in range(0, len(centres), size)])
        else:
            for first in range(0, len(centres), _WINDOWS_PER_CHUNK):
                work_on(slice(first, first + _WINDOWS_PER_CHUNK))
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

    @cached_property
    def _pairs(self) -> PairedValues:
        values, lag, spacing = self.data.grid, self.design.lag, self.design.spacing
        before, after = (
            frozen(np.ascontiguousarray(part[::spacing])) for part in (values[:-lag], values[lag:])
        )
        sees_next = self.options.history == "full" and not self.kernel.is_causal
        return PairedValues(before, after, 0 if sees_next else -(-lag // spacing))

    def _closed_form(self, windows: Windows, out: np.ndarray) -> None:
        space, (name,) = self._space(), self.model.dynamics
        rates = (
            [math.exp(end) for end in space.axes[0].bounds]
            if space.axes
            else [space.fixed[name]] * 2
        )
        limits = (*rates, *self._variance_limits)
        least_squares(pair_sums(self._pairs, windows), windows, space.step, limits, out)

    def _source(self, windows: Windows) -> Grid | Uneven | Markov | Pairs:
        if self.design.uses_pairs:
            sums = pair_sums(self._pairs, windows)
            with np.errstate(invalid="ignore", divide="ignore"):
                sums[:3] /= sums[3]
            sums[3] /= self.kernel.roughness
            return Pairs(sums)
        values, positions, errors = self.data.present
        room = max(int((windows.last - windows.first).max()), 0) + 2 * WIDTH
        if positions is not None and errors is not None:
            if self.model.order == 1 and not len(errors):
                return self._markov(windows, positions, room)
            return Uneven(values, positions, errors, np.empty(room), step_table(self.model.order))
        contrast = WHITTLE if self.options.method == "whittle" else _HISTORIES[self.options.history]
        tapered = np.empty(LAG_BLOCK + 2 * room + PADDING)
        tapered[:LAG_BLOCK] = 0
        lags = np.empty(MAX_LAGS), np.empty((MAX_LAGS, WIDTH))
        return Grid(values, contrast, np.empty(room), np.empty(room), tapered, *lags)

    @cached_property
    def _other_terms(self) -> np.ndarray:
        return other_terms(self.data.present, on_grid=self.design.series.irregular is None)

    def _markov(self, windows: Windows, positions: np.ndarray, room: int) -> Markov:
        unit_sums = np.zeros((4, len(windows.centres)))
        if self.design.series.irregular is None:
            grid = self.data.grid
            first, last = (
                positions.take(end, mode="clip").astype(np.int64)
                for end in (windows.first, windows.last)
            )
            unit_sums = pair_sums(
                PairedValues(grid[:-1], grid[1:], 1), windows._replace(first=first, last=last)
            )
        groups = np.empty((room + WHOLE_STEPS, 5))
        return Markov(positions, unit_sums, self._other_terms, self.kernel.roughness, groups)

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
