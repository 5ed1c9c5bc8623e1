"""A Python contrast as a source for the compiled search."""

from collections.abc import Callable

import numpy as np

from lstat.estimation.contrasts import Contrast
from lstat.estimation.design import Centred
from lstat.estimation.kernels import Kernel
from lstat.estimation.sources import Custom
from lstat.estimation.space import Space
from lstat.estimation.windows import Windows
from lstat.lanes import WIDTH
from lstat.models.tape import Callback

Terms = Callable[[dict[str, float]], np.ndarray]


def contrast_terms(data: Centred, contrast: Contrast, first: int, stop: int, lead: int) -> Terms:
    """Φ at the grid points ``first`` to ``stop``, each predicting one lag ahead.

    A contrast of unlimited memory also reads the ``lead`` points before them.
    """
    design, lag = data.design, data.design.lag
    lead = lead if contrast.memory is None else min(lead, max(contrast.memory - 1, 0) * lag)
    start = max(0, first - lead)
    values = data.grid[start : stop + lag]
    skipped = np.arange(first, first + len(values[first - start + lag :])) % design.spacing > 0

    def terms(params: dict[str, float]) -> np.ndarray:
        every = contrast.terms(values, lag, design.series.step, design.model, params)
        return np.where(skipped, np.nan, every[first - start + lag :])

    return terms


def window_terms(
    data: Centred, contrast: Contrast, kernel: Kernel, windows: Windows, w: int
) -> tuple[Terms, np.ndarray]:
    """Window w's terms, and their weights."""
    first, stop = windows.first[w], windows.last[w] + 1
    full = data.design.options.history == "full"
    stop -= 0 if full and not kernel.is_causal else data.design.lag
    stop = max(first, min(stop, len(data.grid) - data.design.lag))
    weights = kernel((np.arange(first, stop) - windows.centres[w]) / windows.half_width)
    return contrast_terms(data, contrast, first, stop, first if full else 0), weights


class PythonSource:
    """Evaluates a contrast for the search. The variance is counted from a guess for each window."""

    def __init__(
        self,
        data: Centred,
        contrast: Contrast,
        kernel: Kernel,
        space: Space,
        windows: Windows,
        guesses: np.ndarray,
    ) -> None:
        self.data, self.contrast, self.kernel, self.space = data, contrast, kernel, space
        self.centres, self.guesses = windows.centres, guesses
        self.callback = Callback(self._evaluate, len(space.axes) + 2)
        self.units: dict[float, float] = {}

    def __call__(self, windows: Windows) -> Custom:
        self.windows, self.opened = windows, -1
        sizes = (windows.last - windows.first) / self.data.design.spacing
        return Custom(self.callback.address, sizes, np.empty((len(self.space.axes) + 2, WIDTH)))

    def _evaluate(self, table: np.ndarray) -> None:
        space, d = self.space, len(self.space.axes)
        if (w := int(table[d, 0])) != self.opened:
            self.terms, self.weights = window_terms(
                self.data, self.contrast, self.kernel, self.windows, w
            )
            self.opened = w
        centre = self.windows.centres[w]
        guess = self.guesses[np.searchsorted(self.centres, centre)]
        shares = np.exp(table[d - 1]) if space.searches_variance else np.ones(WIDTH)
        table[d + 1] = np.clip(guess[-2] * shares, *space.variance_bounds)
        if centre not in self.units:
            # The search's tolerances are absolute, and a contrast may have any unit.
            terms = self.terms(self._named(space.parameters(guess[None, :d], guess[-2])[0]))
            spread = (
                np.nanmean(np.abs(terms - np.nanmedian(terms))) if np.isfinite(terms).any() else 1
            )
            self.units[centre] = float(spread) or 1.0
        rows, repeats = np.unique(
            space.parameters(table[:d].T, table[d + 1]), axis=0, return_inverse=True
        )
        means = np.array(
            [weighted_mean(self.terms(self._named(row)), self.weights) for row in rows]
        )
        table[d] = means[repeats.ravel()] / self.units[centre]

    def _named(self, row: np.ndarray) -> dict[str, float]:
        return dict(zip(self.space.model.parameters, row.tolist(), strict=True))


def weighted_mean(terms: np.ndarray, weights: np.ndarray) -> float:
    """Over the terms that exist."""
    exist = ~np.isnan(terms)
    weight = weights @ exist
    return float(np.where(exist, terms, 0.0) @ weights / weight) if weight else np.nan
