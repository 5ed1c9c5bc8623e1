"""The estimation problem, linearised: each short cell of the series as a noisy reading of θ.

A cell's pseudo-value is the pilot estimate plus one Newton step on that cell's scores. It has
mean θ(t) and the sandwich variance of Theorem 3.5, and cells are uncorrelated. Standard errors,
local polynomials, bands, the bandwidth and the constancy test are then regression on them.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lstat.estimation.design import Centred
from lstat.estimation.kernels import Kernel
from lstat.estimation.local import LocalEstimator
from lstat.estimation.mean import cut
from lstat.inference.scores import Runs, Scores, gaussian_scores, python_scores

_CELLS_PER_HALF_WIDTH = 16
_INFORMATION_SAMPLE = 1536  # observations that pin the information down well enough
Quantity = Callable[[np.ndarray], np.ndarray]  # from rows of parameters to a number each


class Tracks(NamedTuple):
    """Pseudo-values by cell, a row for each of some quantities."""

    centres: np.ndarray
    widths: np.ndarray
    counts: np.ndarray
    values: np.ndarray
    variances: np.ndarray
    weights: np.ndarray  # information, in observations; less where the pilot is on a plateau
    typical: np.ndarray  # the variances, averaged over the pilot's window

    def rows(self, which: slice) -> "Tracks":
        return Tracks(*self[:3], *(table[which] for table in self[3:]))


class Influence:
    """Pseudo-values around a local constant pilot. Time is counted in steps."""

    def __init__(self, data: Centred, kernel: Kernel, half_width: float) -> None:
        self.data, self.half_width = data, half_width
        design, (values, positions, _) = data.design, data.present
        design.require_unchanged()
        mean_step = design.span / max(len(values) - 1, 1)
        half_width = min(half_width, design.span)
        cells = min(max(len(values) / 256, min(len(values) / 16, 256)), 4096)
        width = min(half_width / _CELLS_PER_HALF_WIDTH, design.span / cells)
        edges = cut(len(values), positions, max(width, 2.0))
        ends = np.array([edges[:-1], edges[1:] - 1], float)
        ends = ends if positions is None else positions[ends.astype(np.int64)]
        self.centres, self.widths = ends.mean(axis=0), ends[1] - ends[0] + 1
        self.counts = np.diff(edges).astype(float)
        _, first_cell, self.run_of = np.unique(
            self.centres // (half_width / 2 if half_width < 0.6 * design.span else np.inf),
            return_index=True,
            return_inverse=True,
        )
        first_cell = np.append(first_cell, len(self.counts))
        self.anchors = (self.centres[first_cell[:-1]] + self.centres[first_cell[1:] - 1]) / 2
        self.pilot, _ = LocalEstimator(data, kernel, self.half_width)(self.anchors)
        self.free = np.array([design.model.parameters.index(n) for n in design.options.free])
        self.runs = self._runs(kernel, edges, first_cell, half_width / mean_step)

    def _runs(self, kernel: Kernel, edges: np.ndarray, first_cell: np.ndarray, m: float) -> Runs:
        design = self.data.design
        own = np.column_stack([edges[first_cell[:-1]], edges[first_cell[1:]]])
        extra = np.maximum(min(2 * m, _INFORMATION_SAMPLE * design.spacing) - np.diff(own), 16) // 2
        reach = (own + extra * [-1, 1]).clip(0, edges[-1]).astype(np.int64)
        model, columns = design.model, self.free
        if design.options.method == "ls":  # its rates do not lean on a known variance
            columns = np.union1d(columns, [len(model.parameters) - 1])
        sizes = np.abs(self.pilot)
        for k, name in enumerate(model.parameters):
            if not model.sign(name):
                sizes[:, k] = np.maximum(sizes[:, k], np.diff(model.bounds[name])[0] / 10)
        overlap = 12 * (design.lag - 1) if design.lag > design.spacing else 0
        return Runs(
            edges,
            first_cell,
            reach,
            np.column_stack([self.pilot, np.zeros(len(own))]),
            sizes[:, columns],
            columns,
            self.data.lost(kernel, self.half_width, self.anchors),
            max(1, round((2 * m) ** (1 / 3) / 3), overlap),
        )

    @cached_property
    def _parameter_steps(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By cell, for each parameter and then the mean: the Newton step, its covariance, and the
        cell's information as a multiple of the run's average, which the step assumes."""
        runs, contrast, mean = self.runs, self.data.design.scored, len(self.pilot.T)
        steps = np.zeros((len(self.counts), mean + 1))
        covariances = np.zeros((len(self.counts), mean + 1, mean + 1))
        by_likelihood = runs._replace(nudges=runs.nudges * 1e-6)
        if self.data.mean:
            spread = np.abs(self.data.present.values[:: 1 + runs.cell_edges[-1] // 512]).mean()
            by_likelihood = by_likelihood._replace(
                nudges=np.column_stack([by_likelihood.nudges, np.full(len(runs.params), spread)]),
                columns=np.append(runs.columns, mean),
            )
        likelihood, shares = gaussian_scores(self.data, by_likelihood), np.ones_like(steps)
        with np.errstate(all="ignore"):
            average = np.einsum("rkk->rk", likelihood.hessian)[self.run_of] * self.counts[:, None]
            shares[:, by_likelihood.columns] = np.maximum(likelihood.curvature / average, 1e-9)
        step, covariance, correction = self._newton(by_likelihood, likelihood)
        steps[:, by_likelihood.columns] = step
        covariances[:, by_likelihood.columns[:, None], by_likelihood.columns] = covariance
        names = self.data.design.model.parameters
        # The mean, and a variance that the contrast ignores, keep the likelihood's steps.
        taken = [j for j, k in enumerate(runs.columns) if contrast and contrast.takes(names[k])]
        if contrast and taken:
            columns, nudges = (
                runs.columns[taken],
                runs.nudges[:, taken] * (0.01 if contrast.smooth else 0.1),
            )
            own = runs._replace(columns=columns, nudges=nudges)
            step, covariance, _ = self._newton(own, python_scores(self.data, contrast, own))
            steps[:, columns] = step + correction[:, taken] * shares[:, columns]
            covariances[:, columns] = covariances[:, :, columns] = 0.0
            covariances[:, columns[:, None], columns] = covariance
        return steps, covariances, shares

    def _newton(self, runs: Runs, scores: Scores) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By cell: the step, its covariance, and the part of the step that corrects the bias."""
        hessian, d = scores.hessian, len(runs.columns)
        if runs.columns[-1] == len(self.pilot.T):  # the mean is orthogonal to the rest
            hessian[:, -1, :-1] = hessian[:, :-1, -1] = 0.0
        with np.errstate(all="ignore"):
            scale = np.abs(np.einsum("rkk->rk", hessian) + 1e-200) ** -0.5
            balanced = hessian * scale[:, :, None] * scale[:, None] + 1e-11 * np.eye(d)
            broken = ~np.isfinite(balanced).all(axis=(1, 2))
            balanced[broken] = np.eye(d)
            inverse = np.linalg.inv(balanced) * (scale * runs.nudges)[:, :, None] * scale[:, None]
            inverse[broken] = np.nan
            correction = -np.einsum("rij,rj->ri", inverse, scores.penalty)[self.run_of]
            inverse = inverse[self.run_of] / self.counts[:, None, None]
            step = -np.einsum("cij,cj->ci", inverse, scores.gradient)
            return step, inverse @ scores.covariance @ inverse.transpose(0, 2, 1), correction

    @cached_property
    def parameters(self) -> Tracks:
        """A track for each free parameter."""
        return self._columns(self.free, self.pilot.T[self.free][:, self.run_of], signed=True)

    @cached_property
    def mean(self) -> Tracks:
        assert self.data.mean is not None
        return self._columns([-1], self.data.mean.at(self.centres)[None], signed=False)

    @property
    def information_shares(self) -> np.ndarray:
        return self._parameter_steps[2].T[self.free]

    def _columns(self, columns: Any, pilot: np.ndarray, signed: bool) -> Tracks:
        steps, covariances, shares = self._parameter_steps
        variances = np.einsum("ckk->kc", covariances)[columns]
        return self._tracks(pilot, steps.T[columns], variances, shares.T[columns], signed)

    def derived(self, quantity: Quantity) -> Tracks:
        """The track of a function of the parameters, by the delta method."""
        steps, covariances, shares = self._parameter_steps
        base, slopes = quantity(self.pilot), np.zeros((len(self.pilot), steps.shape[1]))
        for k, size in zip(self.runs.columns, self.runs.nudges.T, strict=True):
            moved = self.pilot.copy()
            moved[:, k] += 1e-6 * size
            slopes[:, k] = (quantity(moved) - base) / (1e-6 * size) * (k in self.free)
        slopes = slopes[self.run_of]
        variances = np.einsum("ci,cij,cj->c", slopes, covariances, slopes)
        parts = slopes**2 * self._nearby(np.einsum("ckk->kc", covariances)).T + 1e-300
        columns = (
            base[self.run_of],
            (slopes * steps).sum(1),
            variances,
            (parts * shares).sum(1) / parts.sum(1),
        )
        pilot, step, variance, share = np.array(columns)[:, None]
        return self._tracks(pilot, step, variance, share, signed=True)

    def _tracks(
        self,
        pilot: np.ndarray,
        steps: np.ndarray,
        variances: np.ndarray,
        shares: np.ndarray,
        signed: bool,
    ) -> Tracks:
        with np.errstate(all="ignore"):
            usable = np.isfinite(pilot + steps + variances + shares)
            counts = self.counts * usable
            typical = self._nearby(np.where(usable, variances, 0.0) * counts**2) / self._nearby(
                counts
            )
            usable &= typical > 0
            # Only a variance that is large both outright and beside the estimate marks a plateau.
            excess = _over_median(typical, usable)
            if signed:
                excess = np.minimum(excess, _over_median(typical / pilot**2, usable))
            counts = counts * shares
            rows = (
                pilot + steps / shares,
                variances / shares**2,
                counts / np.maximum(excess / 6, 1.0),
            )
            typical = np.where(usable, typical / counts, np.inf)
        values, variances, weights = np.where(usable, rows, 0.0)
        return Tracks(self.centres, self.widths, self.counts, values, variances, weights, typical)

    def _nearby(self, by_cell: np.ndarray) -> np.ndarray:
        """Sums over each cell's run and, at half weight, the runs beside it."""
        own = np.add.reduceat(by_cell, self.runs.first_cell[:-1], axis=1)
        total = own.copy()
        total[:, 1:] += own[:, :-1] / 2
        total[:, :-1] += own[:, 1:] / 2
        return total[:, self.run_of]


def _over_median(table: np.ndarray, usable: np.ndarray) -> np.ndarray:
    ordered = np.sort(np.where(usable, table, np.inf), axis=1)
    return table / ordered[np.arange(len(table)), (usable.sum(axis=1) - 1) // 2, None]
