"""Every model of the fixture against literal versions of the paper's formulas."""

import numpy as np
import pytest
from cases import NAMED_CASES
from oracles import estimation as oracle
from scipy.integrate import quad

import lstat
from lstat.compiled import compiled
from lstat.estimation.design import Design
from lstat.estimation.innovations import filter_for
from lstat.estimation.local import LocalEstimator
from lstat.estimation.options import check_options
from lstat.lanes import lane, zeros
from lstat.models.sampled import empty_system, realise, sample, solve_riccati
from lstat.series.timeseries import TimeSeries

every_model = pytest.mark.parametrize("model, params", NAMED_CASES.values(), ids=NAMED_CASES)


def matrices(model, params):
    return [part[0] for part in model.matrices(params)]


@compiled
def sampled_form(kalman, out):
    system, omega = empty_system(kalman.order), zeros(kalman.order, kalman.order)
    realise(kalman.tape, kalman.registers, system)
    variance = sample(system, 1.0)
    solve_riccati(system, omega)
    for i in range(out.shape[1]):
        out[0, i], out[1, i] = lane(system.transition[i], 0), lane(system.noise[i], 0)
        out[2, i] = lane(omega[i], 0)
    return lane(variance, 0)


@every_model
def test_transition_noise_and_riccati(model, params):
    p, kalman = model.order, filter_for(model, 1.0)
    kalman.registers[: len(params)] = [[params[name]] for name in model.parameters]
    out = np.empty((3, p * p))
    V = sampled_form(kalman, out)
    # The search may use another realisation than the model's own; V is the same in all.
    entries = np.array(model.entries_per_step(params, 1.0), float)
    A, B, C = entries[: p * p].reshape(p, p), entries[p * p : -p], entries[-p:]
    transition, noise = oracle.sampled(A, C, params.get("variance", 1.0))
    omega, _, _ = oracle.riccati(transition, noise, B)
    for ours, expected in zip(out, (transition, noise, omega), strict=True):
        np.testing.assert_allclose(ours, expected.ravel(), atol=1e-10 * np.abs(expected).max())
    A, B, C, variance = matrices(model, params)
    assert pytest.approx(oracle.riccati(*oracle.sampled(A, C, variance), B)[2], rel=1e-10) == V


@every_model
def test_spectra_and_autocovariance(model, params):
    parts, frequencies = matrices(model, params), np.linspace(0, np.pi, 9)
    ours = model.spectral_density(params, frequencies)
    np.testing.assert_allclose(ours, oracle.spectrum(*parts, frequencies), rtol=1e-8)
    ours = model.spectral_density(params, frequencies, step=0.7)
    np.testing.assert_allclose(ours, oracle.sampled_spectrum(*parts, frequencies, 0.7), rtol=1e-8)
    at_lag = (
        2 * quad(lambda w: oracle.spectrum(*parts, [w])[0], 0, np.inf, weight="cos", wvar=1.5)[0]
    )
    assert model.autocovariance(params, -1.5) == pytest.approx(at_lag, rel=1e-5, abs=1e-7)


def contrast(y, model, params, step=1.0, **options):
    options = check_options(model=model, mean="zero", bandwidth=1, **options)
    data = Design(TimeSeries(y, 0.0, step), options).centred(options.kernel, 200, 200)
    return LocalEstimator(data, options.kernel, 200).contrast(300, params)


@every_model
@pytest.mark.parametrize("kernel, step", [("rectangular", 1.0), ("epanechnikov", 0.8)])
def test_objectives(model, params, kernel, step):
    parts = matrices(model, params)
    y = oracle.gaussian_path(*parts, 520, np.random.default_rng(1), step)
    window = y, 300, 200, kernel, *parts, step
    for options, expected in (
        ({"method": "whittle"}, oracle.whittle(*window)),
        ({"history": "window"}, oracle.qml(*window)),
        ({"history": "full"}, oracle.qml(*window, full=True)),
    ):
        ours = contrast(y, model, params, step, kernel=kernel, **options)
        assert ours == pytest.approx(expected, abs=1e-9), options


@pytest.mark.parametrize("name", ["slow ou", "two_rate", "repeated (2,1)", "mixed (3,2)", "user"])
@pytest.mark.parametrize("sampling", ["grid", "gaps", "irregular", "errors"])
def test_likelihood_is_the_dense_gaussian_one(name, sampling):
    (model, params), rng = NAMED_CASES[name], np.random.default_rng(2)
    times = np.arange(120.0)
    if sampling == "gaps":
        times = np.sort(rng.choice(np.r_[:150, 900:930], 120, replace=False)).astype(float)
    elif sampling != "grid":
        times = np.cumsum(np.exp(rng.normal(size=120)))
    errors = rng.uniform(0.1, 0.5, 120) * (sampling == "errors")
    parts = matrices(model, params)
    y = rng.multivariate_normal(
        0 * times, oracle.covariance_matrix(times, *parts) + np.diag(errors**2)
    )
    options = {"times": times, "errors": errors if errors.any() else None}
    expected = oracle.dense_loglikelihood(y, times, errors, *parts)
    assert lstat.loglikelihood(y, model, params, **options) == pytest.approx(expected, abs=1e-8)
    if model.order <= 2:  # the fit's own contrast conditions on the first observation
        expected -= oracle.dense_loglikelihood(y[:1], times[:1], errors[:1], *parts)
        options |= {"kernel": "rectangular", "bandwidth": 1e4, "at": [60], "history": "exact"}
        ours = lstat.fit(y, model=model, mean="zero", **options).objective(params).iloc[0]
        assert -ours * 119 / 2 == pytest.approx(expected, abs=1e-8)


def test_whittle_is_continuous_where_a_zero_cancels_a_slow_pole():
    y = np.random.default_rng(6).normal(size=520)
    expected = oracle.whittle(y, 300, 200, "rectangular", *matrices(*NAMED_CASES["ou"]))
    rate, variance = NAMED_CASES["ou"][1].values()
    params = {"a1": rate + 1e-6, "a2": rate * 1e-6, "b0": 1e-6, "variance": variance}
    ours = contrast(y, "carma(2,1)", params, method="whittle", kernel="rectangular")
    assert ours == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("fast", [2.0, 50.0, 3000.0])
def test_irregular_likelihood_with_a_rate_far_above_the_sampling(fast):
    model, rng = lstat.model("carma(2,1)"), np.random.default_rng(5)
    params = {"a1": fast + 0.4, "a2": 0.4 * fast, "b0": 3.0, "variance": fast}
    times, y = np.cumsum(rng.exponential(size=80)), rng.normal(size=80)
    expected = oracle.dense_loglikelihood(y, times, 0 * y, *matrices(model, params))
    assert lstat.loglikelihood(y, model, params, times=times) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("a", [1e-6, 0.03, 1.0, 15.0])
@pytest.mark.parametrize("spread", [0.01, 1.0, 4.0])
def test_many_irregular_steps_keep_the_contrast_of_single_ones(a, spread):
    rng = np.random.default_rng(4)
    steps = np.exp(spread * rng.uniform(-2, 2, size=1499))  # up to e^±8, past the bins
    steps = np.round(steps / np.median(steps) * 2**30) / 2**30  # so that no time is rounded
    times = np.r_[0, np.cumsum(steps)]
    y = rng.normal(0, np.sqrt(np.r_[1, steps]).clip(max=1)).cumsum()
    centre, width = times[-1] / 2, times[-1]
    variances = -0.7 * np.expm1(-2 * a * steps) / (2 * a)
    terms = (y[1:] - np.exp(-a * steps) * y[:-1]) ** 2 / variances + np.log(2 * np.pi * variances)
    expected = np.average(terms, weights=1 - ((times[:-1] - centre) / width) ** 2)
    fit = lstat.fit(y, times=times, mean="zero", bandwidth=width, at=centre)
    assert fit.objective({"a": a, "variance": 0.7}).iloc[0] == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("kernel", ["rectangular", "epanechnikov"])
def test_periodogram_and_autocovariance(kernel):
    y = np.random.default_rng(3).normal(size=300).cumsum()
    options = {"bandwidth": 60, "at": [150], "kernel": kernel, "mean": "zero"}
    table = lstat.local_periodogram(y, **options)
    np.testing.assert_allclose(table.columns, np.pi * np.arange(122) / 121)
    expected = oracle.periodogram(y, 150, 60, kernel, table.columns.to_numpy())
    np.testing.assert_allclose(table.iloc[0], expected, rtol=1e-8)
    lags = lstat.local_autocovariance(y, lags=120, **options).iloc[0]
    cosines = np.cos(np.outer(table.columns, lags.index)) * np.r_[1, [2] * 120]
    np.testing.assert_allclose(cosines @ lags / (2 * np.pi), expected, atol=1e-9)
