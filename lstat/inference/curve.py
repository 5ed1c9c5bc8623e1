"""A fitted curve: estimates at any positions, local constant or linear, with the search's codes."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from lstat.estimation.design import Design
from lstat.estimation.local import LocalEstimator
from lstat.estimation.status import (
    AT_A_BOUND,
    CONSTANT_WINDOW,
    NOT_CONVERGED,
    OK,
)
from lstat.inference.bandwidth import Choice, HalfWidths, choose_bandwidth, pilot_width, two_sided
from lstat.inference.influence import Influence
from lstat.inference.quantities import is_stationary
from lstat.inference.smoothing import smooth

_SWAMPED = 0.05
_VAGUE = 0.4  # a relative standard error beyond which a linearisation is not to be trusted


class Curve:
    """A design at given half-widths or, for None, at the automatic ones."""

    def __init__(self, design: Design, half_widths: HalfWidths | None) -> None:
        self.design, self.options, kernel = design, design.options, design.options.kernel
        self.choice = None if half_widths else choose_bandwidth(design)
        self.half_widths = half_widths or self.automatic.half_widths
        self.half_width = self.half_widths.dynamics
        if self.choice and kernel.is_two_sided:
            self.data = self.choice.influence.data
        else:
            self.data = design.centred(kernel, self.half_widths.mean, self.half_width)
        self.local = LocalEstimator(self.data, kernel, self.half_width)

    @cached_property
    def parameter_widths(self) -> np.ndarray:
        """The half-width of each free parameter."""
        widths = self.half_widths
        return np.array(
            [
                widths.variance if name == "variance" else widths.dynamics
                for name in self.options.free
            ]
        )

    @cached_property
    def automatic(self) -> Choice:
        """What the automatic bandwidth is, or would have been."""
        return self.choice or choose_bandwidth(self.design)

    @cached_property
    def influence(self) -> Influence:
        if self.choice:
            return self.choice.influence
        width = min(self.half_width, pilot_width(self.design)) if self.options.degree else None
        return Influence(self.data, two_sided(self.options.kernel), width or self.half_width)

    def estimate(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Parameters and the search's status codes at ascending positions."""
        estimates, codes = self.local(centres)
        if self.options.degree:
            self._make_linear(centres, estimates, codes)
        if self.half_widths.variance != self.half_width:
            self._narrow_variance(centres, estimates, codes)
        return estimates, codes

    def _narrow_variance(
        self, centres: np.ndarray, estimates: np.ndarray, codes: np.ndarray
    ) -> None:
        """Estimate the variance again, in its own windows."""
        kernel, width, influence = self.options.kernel, self.half_widths.variance, self.influence
        track, narrow = (
            influence.parameters.rows(slice(-1, None)),
            LocalEstimator(self.data, kernel, width),
        )
        level, line = (
            smooth(track, kernel, [width], degree, centres).values[0]
            for degree in (0, self.options.degree)
        )
        variances = np.clip(line, level / 2, level * 2)
        # So far below the pilot, one Newton step from it is too coarse.
        swamped = ~(
            level > _SWAMPED * np.interp(centres, influence.anchors, influence.pilot[:, -1])
        )
        if swamped.any():
            variances[swamped] = narrow(centres[swamped])[0][:, -1]
        found = np.isfinite(variances + estimates[:, -1])
        estimates[found, -1] = variances[found].clip(
            *dict(self.options.bounds).get("variance", (0, np.inf))
        )
        still = narrow.windows(centres).codes == CONSTANT_WINDOW
        estimates[still], codes[still] = np.nan, CONSTANT_WINDOW

    def _make_linear(self, centres: np.ndarray, estimates: np.ndarray, codes: np.ndarray) -> None:
        """Move each local constant estimate to the local linear one, as far as that is safe."""
        model, free = self.design.model, self.influence.free
        line = smooth(
            self.influence.parameters,
            self.options.kernel,
            [self.half_width] * len(free),
            1,
            centres,
        )
        constant, names = estimates[:, free], self.options.free
        signs = np.array([model.sign(name) for name in names])
        limits = np.array(
            [dict(self.options.bounds).get(n, model.bounds.get(n, (0, np.inf))) for n in names]
        )
        sizes = np.where(signs, np.abs(constant), np.diff(limits).T / 4)
        with np.errstate(all="ignore"):
            vagueness = line.std_err.T / sizes / _VAGUE
            if model.order > 1:  # the parameters lean on each other, so all move or none
                vagueness = vagueness.max(axis=1, keepdims=True)
            trust = 1 / (1 + vagueness**4)
            shift = np.nan_to_num(trust * (line.values.T - constant))
            # Past a halving, a signed parameter only approaches zero.
            ratio = 1 + shift / constant
            shift = np.where(
                (signs != 0) & (ratio < 0.5), constant * (0.25 / (1 - ratio) - 1), shift
            )
        moved = estimates.copy()
        moved[:, free] = (constant + shift).clip(*limits.T)
        safe = np.isfinite(moved).all(axis=1) & (codes != NOT_CONVERGED)
        if model.order > 1:
            safe &= is_stationary(model, moved)
        held = (moved[:, free, None] == limits).any(axis=(1, 2))
        # Clipping one parameter would leave the others where only the unclipped one suits them.
        codes[safe & held & (codes == OK)] = AT_A_BOUND
        safe &= ~held
        estimates[safe] = moved[safe]
        codes[safe & (codes == AT_A_BOUND) & (np.abs(shift) > 0.01 * sizes).all(axis=1)] = OK

    @cached_property
    def whole(self) -> tuple[np.ndarray, np.ndarray]:
        """Positions across the whole series, and the estimates there."""
        return across(self.design, self.half_width, 8, self.estimate)


def across(
    design: Design,
    half_width: float,
    density: int,
    estimate: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
) -> tuple[np.ndarray, np.ndarray]:
    """Estimates from end to end, ``density`` in a half-width; one that failed is left out."""
    count = int(density * max(design.span / half_width, 4))
    centres = np.linspace(0, design.span, min(count, design.series.count) + 1)
    estimates, _ = estimate(centres)
    found = np.isfinite(estimates).all(axis=1)
    if not found.any():
        raise ValueError("no window has an estimate: see fit.status, and try a wider bandwidth")
    return centres[found], estimates[found]
