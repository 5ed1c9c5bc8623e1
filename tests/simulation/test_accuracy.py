"""The simulator's law, read off its tables without Monte Carlo error."""

import numpy as np
import pytest
from cases import NAMED_CASES
from oracles.processes import euler_path, kernel_integrals, transition_and_covariance

import lstat
from lstat.models.curves import as_curve
from lstat.simulation import Simulator, schemes
from lstat.simulation.recursion import TERMS

TWO_RATE = {"theta1": "-0.5 + 0.1*abs(sin(t/500))", "theta2": "-3 - 0.2*abs(cos(t/500))"}
TWISTING = {"a1": "1 + 0.5*sin(t)", "a2": "3 + 2*cos(1.7*t)", "b0": "1 + t/10", "variance": "1 + t"}


def steps_of(table, p):
    """Each step's Φ, B, durations and weights."""
    for strip in table.strips:
        terms = TERMS if strip["pace"] else 1
        for k in range(strip["length"]):
            powers = (strip["position"] + k * strip["pace"]) ** np.arange(terms)
            head = powers @ table.heads[strip["head"] :][:terms]
            rows = table.nodes[strip["node"] :][: terms * strip["count"]]
            nodes = powers @ rows.reshape(-1, terms, 1 + p)
            yield head[: p * p].reshape(p, p), head[p * p :], nodes[:, 0], nodes[:, 1:]


def all_steps(simulator):
    tables = [simulator._start] * (simulator._start is not None) + [*simulator._tables(0)]
    return [step for table in tables for step in steps_of(table, simulator.model.order)]


def implied_integrals(steps):
    """Σ duration·(weight in the last Y)^k for k = 2, 3, 4."""
    view, totals = steps[-1][1], np.zeros(3)
    for transition, _, durations, weights in reversed(steps):
        totals += (weights @ view) ** np.array([[2], [3], [4]]) @ durations
        view = view @ transition
    return totals


def coefficients_of(model, curves, N=1, noise_variance=1.0):
    model, curves = lstat.model(model), {name: as_curve(spec) for name, spec in curves.items()}

    def coefficients(s):
        values = {name: curve(s / N) for name, curve in curves.items()}
        if "variance" in model.parameters:
            values.setdefault("variance", noise_variance)
        A, B, C, variance = (part[0] for part in model.matrices(values))
        return A, B, C * np.sqrt(variance / noise_variance)

    return coefficients


def errors(model, curves, times, *, noise="gamma", N=1, memory=np.inf, **options):
    """Relative errors in cumulants 2 to 4 of the last observation. Both laws have variance 1."""
    simulator = Simulator(model, curves, times, N=N, noise=noise, **{"start": "zero", **options})
    end = N * times[-1]
    start = end - memory if options.get("start") else max(N * times[0], end - memory)
    exact, size = kernel_integrals(coefficients_of(model, curves, N), end, start)
    return np.abs(implied_integrals(all_steps(simulator)) - exact) / size


@pytest.mark.parametrize("name", NAMED_CASES)
@pytest.mark.parametrize("step", [0.05, 1.0, 7.0])
def test_gaussian_steps_are_exact(name, step):
    model, params = NAMED_CASES[name]
    simulator = Simulator(model, params, [0, step], start="zero")
    ((transition, _, _, root),) = all_steps(simulator)
    exact, covariance = transition_and_covariance(
        coefficients_of(model, params), 0, step, 1e-15 * min(step, 1) ** 11
    )
    units = simulator._process._units
    np.testing.assert_allclose(transition * units[:, None] / units, exact, atol=1e-8)
    spread = np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))
    root = root * units
    np.testing.assert_allclose(root.T @ root / spread, covariance / spread, atol=1e-7)


@pytest.mark.parametrize("name", NAMED_CASES)
def test_stationary_start_and_quadrature_keep_the_cumulants(name):
    model, params = NAMED_CASES[name]
    memory = -18 / np.linalg.eigvals(model.matrices(params)[0][0]).real.max()
    exact, size = kernel_integrals(coefficients_of(model, params), 0, -memory)
    steps = all_steps(Simulator(model, params, np.arange(40), noise="gamma"))
    for last in (1, 40):
        assert (np.abs(implied_integrals(steps[:last]) - exact) < 1e-3 * size).all()
    start = all_steps(Simulator(model, params, [0, 1]))[:1]
    assert implied_integrals(start)[0] == pytest.approx(exact[0], rel=1e-7)


@pytest.mark.parametrize("tolerance", [1e-2, 1e-3, 1e-6])
def test_matrices_that_do_not_commute_meet_the_tolerance(tolerance):
    times = np.array([0, 0.01, 0.5, 3, 3.7, 5])
    assert errors("carma(2,1)", TWISTING, times, tolerance=tolerance).max() < tolerance
    gaussian = errors("carma(2,1)", TWISTING, times, tolerance=tolerance, noise="gaussian")
    assert gaussian[0] < tolerance * 1e-3


@pytest.mark.parametrize(
    ("model", "curves"),
    [("ou", {"a": a}) for a in ("0.1+0.4*abs(cos(t/500))", "1+0.1*sin(t/150)", "0.5-t/5000")]
    + [("two_rate", TWO_RATE)],
)
@pytest.mark.parametrize("end", [400, 786])
def test_the_default_is_at_least_as_accurate_as_the_papers_euler(model, curves, end):
    times = np.arange(end - 120, end + 1.0)
    assert errors(model, curves, times).max() < errors(model, curves, times, scheme="euler").max()


def test_euler_converges_at_first_order():
    coarse, fine = (
        errors("carma(2,1)", TWISTING, np.arange(4.0), scheme="euler", ratio=ratio)[0]
        for ratio in (200, 400)
    )
    assert coarse / fine == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize(
    "rate",
    [
        "0.1 + 0.4*abs(cos(t/5))",
        "0.5 + 2*exp(-((t - 7.83)/0.004)^2)",
        "0.5 + max(0, 1 - ((t - 7.83)/0.006)^2)",
        "where(t < 7.8312, 0.2, 1.5)",
        {"t": [0, 7.82, 7.825, 7.83, 20], "values": [1, 1, 3, 1, 1]},
    ],
)
def test_stored_cubics_miss_no_kink_spike_or_jump(rate):
    times, N = np.arange(5121) / 256, 256
    simulator = Simulator("ou", {"a": rate}, times, N=N, start="zero")
    assert len(next(simulator._tables(0)).heads) < 600
    steps = all_steps(simulator)
    coefficients = coefficients_of("ou", {"a": rate}, N)
    for k in [100, 1500, *range(2000, 2013), 5119]:
        exact = transition_and_covariance(coefficients, k, k + 1).ravel()
        np.testing.assert_allclose([steps[k][0].item(), steps[k][3].item() ** 2], exact, rtol=2e-6)


@pytest.mark.parametrize("noise", ["gaussian", "gamma"])
def test_a_step_far_longer_than_the_memory_is_cheap_and_right(noise):
    curves = {"a1": 1, "a2": "2 + sin(t/3)", "b0": 0.5}
    times = np.array([0, 1e6])
    assert errors("carma(2,1)", curves, times, noise=noise, memory=60)[0] < 1e-4
    assert len(all_steps(Simulator("carma(2,1)", curves, times, noise=noise))[-1][2]) < 150


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e6])
def test_stiff_rates_in_any_unit_of_time(unit):
    slow, fast = 1e-3 * unit, 1e4 * unit
    params = {"a1": slow + fast, "a2": slow * fast, "b0": unit, "variance": 1.0}
    variance = (1 + unit**2 / params["a2"]) / (2 * params["a1"])
    for noise, accuracy in (("gaussian", 1e-6), ("gamma", 1e-3)):
        steps = all_steps(Simulator("carma(2,1)", params, np.arange(4) * 300 / unit, noise=noise))
        assert implied_integrals(steps)[0] == pytest.approx(variance, rel=accuracy)
        assert len(steps[-1][2]) < 150


def test_a_barely_damped_oscillator_starts_exactly_or_is_refused():
    params = {"a1": 1e-6, "a2": 1, "variance": 1}
    start = all_steps(Simulator("carma(2,0)", params, [0, 1]))[:1]
    assert implied_integrals(start)[0] == pytest.approx(0.5e6, rel=1e-6)
    with pytest.raises(ValueError, match="start='zero'"):
        Simulator("carma(2,0)", params, [0, 1], noise="nig")


def test_short_steps_keep_the_fine_structure_of_a_smooth_process():
    model, params = NAMED_CASES["repeated (3,0)"]
    (exact,), (quadrature,) = (
        all_steps(Simulator(model, params, [0, 1e-3], start="zero", noise=noise))
        for noise in ("gaussian", "gamma")
    )
    white = np.sqrt(quadrature[2])[:, None] * quadrature[3] @ np.linalg.inv(exact[3])
    np.testing.assert_allclose(white.T @ white, np.eye(3), atol=1e-3)


class Recorded:
    """Gaussian noise that remembers its draws."""

    def __init__(self):
        self.draws = []

    def cumulant(self, order):
        return float(order == 2)

    def increments(self, rng, durations):
        self.draws.append(rng.normal(0, np.sqrt(durations)))
        return self.draws[-1]


@pytest.mark.parametrize("name", ["ou", "complex (2,1)", "mixed (3,2)"])
def test_the_compiled_loop_follows_the_table(name):
    model, params = NAMED_CASES[name]
    first = model.parameters[0]
    curves = params | {first: f"{params[first]} * (1 + abs(t - 2) / 10)"}
    noise, times = Recorded(), np.r_[np.arange(1001) / 200, 5.3, 5.31]
    simulator = Simulator(model, curves, times, N=200, noise=noise, start="zero")
    noise.draws.clear()
    path = simulator.path(1)
    draws, shocks = np.concatenate(noise.draws), []
    for strip in next(simulator._tables(0)).strips:
        used, draws = np.split(draws, [strip["count"] * strip["length"]])
        shocks += list(used.reshape(strip["count"], -1).T)
    state, expected = np.zeros(model.order), [0.0]
    for (transition, output, _, weights), shock in zip(all_steps(simulator), shocks, strict=True):
        state = transition @ state + shock @ weights
        expected.append(output @ state)
    np.testing.assert_allclose(path, expected, atol=1e-11)


def test_euler_is_the_literal_scheme():
    noise, times = Recorded(), np.array([0, 0.4, 1, 2.5])
    options = {"N": 2, "noise": noise, "start": "zero", "scheme": "euler", "ratio": 20}
    path = lstat.simulate("carma(2,1)", TWISTING, times, seed=0, **options)
    shocks = noise.draws[-1].reshape(3, 20)[:, ::-1]
    expected = euler_path(coefficients_of("carma(2,1)", TWISTING, 2), 2 * times, shocks)
    np.testing.assert_allclose(path, expected, atol=1e-12)


def test_tables_cut_to_save_memory_hold_the_same_steps(monkeypatch):
    def steps(batch):
        times = np.r_[np.arange(300), 300 + np.sqrt(np.arange(40)), np.arange(310, 600)] / 100
        simulator = Simulator("carma(2,1)", TWISTING, times, N=100, noise="gamma", start="zero")
        simulator._batch = batch
        return np.concatenate([part.ravel() for step in all_steps(simulator) for part in step])

    whole = steps(4096)
    monkeypatch.setattr(schemes, "MAX_PANELS_HELD", 20)
    np.testing.assert_allclose(steps(16), whole, atol=1e-12)
