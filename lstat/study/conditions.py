"""What can be checked of the paper's assumptions along a study's true curves.

A finding refuses the study when its results would be meaningless. It is a note when the condition
is only sufficient, or fails narrowly. The curves are read on a grid, so no finding is no proof.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lstat.models import structure
from lstat.models.carma import Carma
from lstat.models.catalogue import TwoRate
from lstat.models.catalogue import model as as_model
from lstat.models.charts import Interval, Scales
from lstat.models.curves import Table, parameter_curves
from lstat.models.family import Matrices, StateSpace
from lstat.models.noise import as_noise

_GRID = 1025
_SPECTRA = 16  # estimation points at which identifiability is examined


class Finding(NamedTuple):
    condition: str
    refuses: bool
    message: str


Findings = Iterator[Finding]


def check(
    model: str | StateSpace,
    curves: Mapping[str, Any],
    noise: Any,
    *,
    span: Interval,
    at: ArrayLike,
    bandwidth: float | None,
    N: float,
    step: float,
    lag: float,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Interval] | None = None,
    start: str = "stationary",
    simulated: Interval | None = None,
) -> list[Finding]:
    """The conditions that fail, refusals first.

    ``span`` (observed), ``simulated``, ``at`` and ``bandwidth`` are in rescaled time; ``step``
    (N·δ_N) and ``lag`` (Δ) in the time of the dynamics. An automatic bandwidth is None.
    """
    law, model, points = as_noise(noise), as_model(model), np.ravel(at).astype(float)
    fixed, bounds = fixed or {}, bounds or {}
    free = [name for name in model.parameters if name not in fixed]
    findings = list(_windows(span, points, bandwidth, N, step, len(free)))
    if not np.isfinite(law.cumulant(4)):
        message = "the noise has no finite fourth moment, so standard errors may not hold."
        findings.append(Finding("Theorem 4.7 (d)", False, message))
    with np.errstate(all="ignore"):
        truth = _Truth(model, curves, law.cumulant(2), simulated or span, points)
        # Each stage relies on the ones before it having passed.
        for stage in (
            _finite(truth),
            _stable(truth, start),
            _lipschitz(truth),
            _commuting(truth),
            _resolved(truth, lag),
            _inside(truth, fixed, bounds),
            _identified(truth, free),
        ):
            findings += stage
            if any(finding.refuses for finding in findings):
                break
    return sorted(findings, key=lambda finding: not finding.refuses)


class _Truth:
    """The true model on a grid of times, which holds the estimation points and tables' knots."""

    def __init__(
        self,
        model: StateSpace,
        curves: Mapping[str, Any],
        variance: float,
        span: Interval,
        at: np.ndarray,
    ) -> None:
        self.model, self.at = model, at
        self.curves = parameter_curves(model.parameters, curves, variance)
        self.grid = np.linspace(*span, _GRID)
        knots = [c.times.clip(*span) for c in self.curves.values() if isinstance(c, Table)]
        self.times = np.unique(np.concatenate([self.grid, at, *knots]))
        self.estimated = np.isin(self.times, at)
        self.values = {name: curve(self.times) for name, curve in self.curves.items()}
        self.A, self.B, self.C, self.variance = model.matrices(self.values)
        self.poles = np.linalg.eigvals(np.nan_to_num(self.A))

    def matrices(self, times: np.ndarray) -> Matrices:
        return self.model.matrices({name: curve(times) for name, curve in self.curves.items()})

    def where(self, fails: np.ndarray) -> str:
        return _where(self.times[fails])


def _where(times: np.ndarray) -> str:
    if times.size == 1:
        return f"at t = {times[0]:g}"
    return f"at times from t = {times.min():g} to {times.max():g}"


def _windows(
    span: Interval, at: np.ndarray, bandwidth: float | None, N: float, step: float, unknowns: int
) -> Findings:
    def beyond(reach: float) -> np.ndarray:
        slack = 1e-9 * (span[1] - span[0])
        return at[(at - reach < span[0] - slack) | (at + reach > span[1] + slack)]  # type: ignore[no-any-return]

    observed = f"the observations on [{span[0]:g}, {span[1]:g}]"
    if (outside := beyond(0)).size:
        message = f"the estimates {_where(outside)} lie outside {observed}. Narrow `at`."
        yield Finding("Windows", True, message)
    if bandwidth is None:
        return
    terms = 2 * int(min(bandwidth, (span[1] - span[0]) / 2) * N / step + 1e-9) + 1
    if terms <= 2 * unknowns + 2:
        message = (
            f"a window holds {terms} terms, too few for {unknowns} parameters. "
            "Widen the bandwidth or sample more often."
        )
        yield Finding("Windows", True, message)
    if (cut := beyond(bandwidth)).size:
        message = (
            f"at N = {N:g}, {cut.size} of {at.size} windows reach beyond {observed}. "
            "They use what is there, so their bias and variance are larger."
        )
        yield Finding("Windows", False, message)


def _finite(truth: _Truth) -> Findings:
    fails = ~np.isfinite(truth.A.sum((1, 2)) + truth.B.sum(1) + truth.C.sum(1))
    if fails.any():
        message = f"the model's matrices are not finite {truth.where(fails)}. Change the curves."
        yield Finding("Proposition 5.3 (b)", True, message)
    fails = ~(truth.variance >= 0) | (truth.estimated & (truth.variance == 0))
    if fails.any():
        message = f"the noise variance is not positive {truth.where(fails)}. Change its curve."
        yield Finding("(C1)", True, message)


def _stable(truth: _Truth, start: str) -> Findings:
    growth = truth.poles.real.max(1)
    rounding = 1e-12 * np.abs(truth.poles).max()
    name = "(C2), Proposition " + ("4.6 (b)" if truth.model.order == 1 else "5.3 (d2)")
    if (growth > rounding).any():
        message = (
            f"the process is not stable {truth.where(growth > rounding)}: an eigenvalue of A has "
            f"a real part of up to {growth.max():.3g}. Change the curves so that it is negative."
        )
        yield Finding(name, True, message)
    elif (neutral := growth >= -rounding).any():
        refuses = bool(neutral[0]) and start == "stationary"
        advice = "Change the curves or use `start: zero`." if refuses else "No theorem covers that."
        message = f"the process does not revert to its mean {truth.where(neutral)}. {advice}"
        yield Finding(name, refuses, message)


def _lipschitz(truth: _Truth) -> Findings:
    """Zoom in on the roughest place of each matrix. A Lipschitz one gets no steeper."""

    def entries(times: np.ndarray) -> list[np.ndarray]:
        A, B, C, variance = truth.matrices(times)
        return [A.reshape(len(times), -1), B, C * np.sqrt(variance)[:, None]]

    def slope(values: np.ndarray, times: np.ndarray) -> float:
        return float(np.abs(np.diff(values, axis=0)).max() / (times[1] - times[0]))

    for index, coarse in enumerate(entries(truth.grid)):
        times, values = truth.grid, coarse
        if np.ptp(coarse, axis=0).max() <= 1e-12 * np.abs(coarse).max():
            continue
        for _ in range(3):
            k = np.abs(np.diff(values, 2, axis=0)).max(1).argmax()
            times = np.linspace(times[k], times[k + 2], 128)
            values = entries(times)[index]
        near = f"near t = {times[64]:.5g}"
        if not np.abs(values).max() < 1000 * np.abs(coarse).max():
            message = f"{'ABC'[index]}(t) is unbounded {near}. Keep the curves away from there."
            yield Finding("Proposition 5.3 (b)", True, message)
        elif slope(values, times) > 100 * slope(coarse, truth.grid):
            name = "Proposition " + ("4.6 (a)" if truth.model.order == 1 else "5.3 (a)")
            message = (
                f"the coefficients are not Lipschitz {near}. "
                "Estimates whose window holds that time may keep a bias."
            )
            yield Finding(name, False, message)


def _commuting(truth: _Truth) -> Findings:
    A = truth.A[:: max(1, len(truth.A) // 16)]
    if truth.model.order == 1 or (A[0] == A).all():
        return
    products, sizes = A[:, None] @ A, np.abs(A[:, None]) @ np.abs(A)
    only = "The condition is only sufficient, and the simulation does not rely on it."
    if (np.abs(products - products.swapaxes(0, 1)) > 1e-9 * sizes.max((0, 1))).any():
        yield Finding("Proposition 5.3 (c1)", False, f"the matrices A(t) do not commute. {only}")
    elif (np.linalg.cond(np.linalg.eig(A)[1]) > 1e7).any():
        yield Finding("Proposition 5.3 (e2)", False, f"A(t) is not always diagonalizable. {only}")


def _resolved(truth: _Truth, lag: float) -> Findings:
    frequency = np.abs(truth.poles.imag).max(1)
    if (aliased := truth.estimated & (frequency * lag >= np.pi)).any():
        top = frequency[aliased].max()
        message = (
            f"the process oscillates too fast for Δ = {lag:g} {truth.where(aliased)}: its "
            f"frequency {top:.3g} is aliased. Use a Δ below {np.pi / top:.3g}."
        )
        yield Finding("(C7)", True, message)
    rates, scales = -truth.poles.real, Scales(lag, np.inf)
    lost = truth.estimated & (rates.min(1) > scales.rates[1])
    if (fast := truth.estimated & (rates.max(1) > scales.likely_rates[1])).any():
        top = rates[fast].max()
        message = (
            f"a rate of up to {top:.3g} leaves almost no trace after Δ = {lag:g} "
            f"{truth.where(fast)}. It shows clearly with a Δ below {2 / top:.3g}."
        )
        yield Finding("Sampling", bool(lost.any()), message)


def _inside(truth: _Truth, fixed: Mapping[str, float], bounds: Mapping[str, Interval]) -> Findings:
    model, estimated = truth.model, truth.estimated
    for name, values in truth.values.items():
        if name in fixed:
            if (wrong := estimated & ~np.isclose(values, fixed[name], 1e-3, 0)).any():
                message = (
                    f"{name} is fixed at {fixed[name]:g}, which is not its true value "
                    f"{truth.where(wrong)}. The other estimates may be biased."
                )
                yield Finding("(M1)", False, message)
            continue
        low, high = bounds.get(name, model.bounds.get(name, (0.0, np.inf)))
        limits, slack = f"[{low:g}, {high:g}]", 1e-12 * np.abs(values)
        if (outside := estimated & ((values < low - slack) | (values > high + slack))).any():
            message = (
                f"the true {name} lies outside its bounds {limits} {truth.where(outside)}. "
                "Widen the bounds or change the curve."
            )
            yield Finding("(C3)", True, message)
        elif (edge := estimated & ((values <= low + slack) | (values >= high - slack))).any():
            message = (
                f"the true {name} lies on its bounds {limits} {truth.where(edge)}, "
                "where its estimate is not asymptotically normal."
            )
            yield Finding("Theorem 3.5 (a)", False, message)

    constrained = {*fixed, *bounds}
    if isinstance(model, TwoRate) and constrained.isdisjoint(model.dynamics):
        swapped = estimated & (truth.values["theta1"] < truth.values["theta2"])
        if swapped.any():
            message = (
                f"theta1 is the faster rate {truth.where(swapped)}, but a fit calls the slower "
                "one theta1. Swap the curves or give bounds."
            )
            yield Finding("(C6)", True, message)
    if isinstance(model, Carma) and len(model.ma_names) > 2:  # below that, the signs decide
        polynomials = truth.B[estimated, len(model.ma_names) :: -1]
        mirrored = np.array([np.roots(row).real.max() > 1e-9 for row in polynomials])
        if mirrored.any() and constrained.isdisjoint(model.ma_names):
            message = (
                f"{_where(truth.times[estimated][mirrored])}, b(z) has a root with positive real "
                "part, but a fit finds its mirror image. Use a minimum-phase b."
            )
            yield Finding("(C6)", True, message)


def _identified(truth: _Truth, free: list[str]) -> Findings:
    separation = structure.pole_zero_separation(truth.A, truth.B, truth.C)
    points = np.flatnonzero(truth.estimated & (truth.poles.real.max(1) < 0))
    if not (points.size and free):
        return
    spread = points[np.linspace(0, points.size - 1, _SPECTRA).astype(int)]
    points = np.unique([*spread, points[separation[points].argmin()]])
    values = {name: column[points] for name, column in truth.values.items()}
    margin, blind = structure.identifiability(truth.model, values, free, truth.poles[points])
    lost, weak = margin < 1e-7, margin < 1e-4

    if (near := separation < 1e-2).any():
        exact = truth.estimated & (separation < 1e-7)
        message = (
            f"a pole and a zero {'' if exact.any() else 'nearly '}cancel "
            f"{truth.where(exact if exact.any() else near)}, so the model acts as one of lower "
            "order. Move them apart, fix a parameter or use the smaller model."
        )
        yield Finding("(C5)", bool(exact.any() and lost.any()), message)
    if weak.any():
        direction = np.abs(blind[margin.argmin()])
        names = ", ".join(name for name, part in zip(free, direction, strict=True) if part > 0.1)
        message = (
            f"a change in {names} leaves the spectrum {'' if lost.any() else 'almost '}the same "
            f"{_where(truth.times[points[lost if lost.any() else weak]])}. Fix one of them."
        )
        yield Finding("(C6)", bool(lost.any()), message)
