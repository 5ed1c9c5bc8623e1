import numpy as np
import pytest
from oracles import estimation as oracle

import lstat

MODELS = {
    "ou": {"a": "0.4 + 0.2 * sin(t / 800)"},
    "carma(2,0)": {"a1": 0.8, "a2": 0.9},
    "carma(2,1)": {"a1": 0.5, "a2": 1.5, "b0": 0.6},
}


def path(model, seed=1):
    return lstat.simulate(model, MODELS[model], np.arange(4000), seed=seed) + 7


@pytest.mark.parametrize("model", MODELS)
def test_the_criterion_and_the_innovations_find_the_true_model(model):
    fit = lstat.fit(path(model), model=model)
    assert fit.compare_models().index[0] == model
    assert fit.innovations.std() == pytest.approx(1, abs=0.03)
    assert fit.whiteness_test()["pvalue"].min() > 0.001
    spectrum = fit.spectrum(bands=16)
    np.testing.assert_allclose(spectrum["periodogram"], spectrum["fitted"], rtol=0.7)


def test_a_wrong_model_leaves_correlated_innovations():
    assert lstat.fit(path("carma(2,1)")).whiteness_test().loc["innovations", "pvalue"] < 1e-10


def test_a_forecast_is_the_conditional_mean():
    y = path("carma(2,1)").to_numpy() - 7
    fit = lstat.fit(y, model="carma(2,1)", bandwidth=4000, mean="zero")
    parts = [part[0] for part in fit.model.matrices(dict(fit.params.iloc[-1]))]
    covariance = oracle.covariance_matrix(np.arange(105.0), *parts)
    weights = np.linalg.solve(covariance[:100, :100], covariance[:100, 100:]).T
    forecast = fit.forecast(5)
    assert list(forecast.index) == [4000, 4001, 4002, 4003, 4004]
    np.testing.assert_allclose(forecast["mean"], weights @ y[-100:], atol=1e-4)
    variances = np.diag(covariance[100:, 100:] - weights @ covariance[:100, 100:])
    np.testing.assert_allclose(forecast["std_err"] ** 2, variances, rtol=0.01)


def test_forecast_intervals_cover():
    hits = []
    for seed in range(200):
        y = path("ou", seed)
        forecast, future = lstat.fit(y.iloc[:-10]).forecast(10), y.iloc[-10:]
        hits.append(future.between(forecast["lower"], forecast["upper"]))
    assert 0.92 < np.mean(hits) < 0.98


def test_the_bootstrap_agrees_with_the_standard_errors():
    y = path("ou").where(lambda y: y.index % 11 > 0)
    options = {"bandwidth": 600, "at": [2000]}
    fit = lstat.fit(y, **options)
    copies = fit.simulate(seed=1, paths=150)
    assert (copies[0].isna() == y.isna()).all() and copies.mean(axis=None) == pytest.approx(
        7, abs=0.2
    )
    spread = np.std([lstat.fit(copies[k], **options).estimates[0] for k in copies], axis=0)
    np.testing.assert_allclose(spread, fit.std_err.iloc[0], rtol=0.3)


def test_a_parametric_curve_is_recovered():
    curves = {"theta1": "-0.5 + 0.1 * abs(sin(t / 500))", "theta2": -3}
    y = lstat.simulate("two_rate", curves, np.arange(512_001) / 256, N=256, seed=1)
    fit = lstat.fit(y, model="two_rate", bandwidth=6400, mean="zero")
    found = fit.fit_curve(
        "theta1", lambda t, level, swing: level + swing * abs(np.sin(t / 128_000))
    )
    assert found.to_dict() == pytest.approx({"level": -0.5, "swing": 0.1}, abs=0.03)
