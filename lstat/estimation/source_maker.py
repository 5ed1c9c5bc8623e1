"""Lays out a centred series as the source that suits it, with a thread's own working memory."""

from functools import cached_property

import numpy as np

from lstat.compiled import frozen
from lstat.estimation.design import Centred
from lstat.estimation.kernels import Kernel
from lstat.estimation.markov import Markov, group_table, other_terms
from lstat.estimation.pairs import PairedValues, pair_sums
from lstat.estimation.sources import EXACT, FULL, TRUNCATED, WHITTLE, Grid, Pairs, Uneven
from lstat.estimation.uneven_steps import step_table
from lstat.estimation.whittle import MARGIN, MAX_LAGS
from lstat.estimation.windows import Windows
from lstat.lanes import WIDTH, aligned

_HISTORIES = {"window": TRUNCATED, "full": FULL, "exact": EXACT}


class SourceMaker:
    def __init__(self, data: Centred, kernel: Kernel) -> None:
        self._data, self._design, self._kernel = data, data.design, kernel

    def __call__(self, windows: Windows) -> Grid | Uneven | Markov | Pairs:
        if self._design.uses_pairs:
            return self._pairs(windows)
        values, positions, errors = self._data.present
        room = max(int((windows.last - windows.first).max()), 0) + 2 * WIDTH
        if positions is None or errors is None:
            return self._grid(values, room)
        order = self._design.model.order
        if order == 1 and not len(errors):
            return self._markov(windows, positions, room)
        return Uneven(values, positions, errors, np.empty(room), step_table(order))

    def pair_sums(self, windows: Windows) -> np.ndarray:
        return pair_sums(self._paired_values, windows)

    @cached_property
    def _paired_values(self) -> PairedValues:
        values, lag, spacing = self._data.grid, self._design.lag, self._design.spacing
        before, after = (
            frozen(np.ascontiguousarray(part[::spacing])) for part in (values[:-lag], values[lag:])
        )
        sees_next = self._design.options.history == "full" and not self._kernel.is_causal
        return PairedValues(before, after, 0 if sees_next else -(-lag // spacing))

    def _pairs(self, windows: Windows) -> Pairs:
        sums = self.pair_sums(windows)
        with np.errstate(invalid="ignore", divide="ignore"):
            sums[:3] /= sums[3]
        sums[3] /= self._kernel.roughness
        return Pairs(sums)

    def _grid(self, values: np.ndarray, room: int) -> Grid:
        options = self._design.options
        contrast = WHITTLE if options.method == "whittle" else _HISTORIES[options.history]
        tapered = aligned(2 * (room + MARGIN))
        tapered[:MARGIN] = 0
        lags = np.empty(MAX_LAGS), np.empty((MAX_LAGS, WIDTH))
        return Grid(values, contrast, np.empty(room), np.empty(room), tapered, *lags)

    @cached_property
    def _other_terms(self) -> np.ndarray:
        return other_terms(self._data.present, on_grid=self._design.series.irregular is None)

    def _markov(self, windows: Windows, positions: np.ndarray, room: int) -> Markov:
        unit_sums = np.zeros((4, len(windows.centres)))
        if self._design.series.irregular is None:
            grid = self._data.grid
            first, last = (
                positions.take(end, mode="clip").astype(np.int64)
                for end in (windows.first, windows.last)
            )
            unit_sums = pair_sums(
                PairedValues(grid[:-1], grid[1:], 1), windows._replace(first=first, last=last)
            )
        roughness = self._kernel.roughness
        return Markov(positions, unit_sums, self._other_terms, roughness, group_table(room))
