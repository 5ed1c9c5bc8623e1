"""The search finds the global minimum, whatever the model, the scale and the thread count."""

import numpy as np
import pytest
from cases import CASCADE, NAMED_CASES

import lstat
from benchmarks import celerite, minima


def test_never_worse_than_evolution_on_the_wide_box():
    assert minima.wide(count=200, seed=7).max() <= 1e-6


@pytest.mark.parametrize("method", ["qml", "whittle"])
@pytest.mark.parametrize("bandwidth", [100, 500])
def test_a_persistent_series_does_not_mislead_the_ranking(method, bandwidth):
    y = lstat.simulate("ou", {"a": 0.01}, np.arange(6000), seed=5)
    options = {"method": method, "bandwidth": bandwidth, "at": np.linspace(500, 5500, 8)}
    assert minima.excess(y, model="two_rate", **options)[1].max() <= 1e-4


@pytest.mark.parametrize("p, q", [(1, 0), (2, 0), (2, 1), (3, 1), (3, 2)])
def test_random_models_at_any_scale(p, q):
    rng = np.random.default_rng(10 * p + q)
    for _ in range(3):
        name, params, y = minima.random_model(p, q, rng)
        fit, excess = minima.excess(y, model=name, bandwidth=500, at=[500])
        assert excess[0] <= 1e-6
        assert fit.objective().iloc[0] <= fit.objective(params).iloc[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["(4,3)", "(6,2)"])
def test_high_orders_need_no_start_values(name):
    model, params = NAMED_CASES[name]
    y = lstat.simulate(model, params, np.arange(6001), seed=1)
    fit = lstat.fit(y, model=model, bandwidth=3000, at=[2900, 3000, 3100], mean="zero")
    assert (fit.objective() <= fit.objective(params)).all()
    assert np.isfinite(fit.std_err).all(axis=None)
    for row in fit.estimates:
        poles = np.roots(np.r_[1, row[: model.order]])
        assert (poles.real < 0).all() and (np.abs(poles.imag) <= np.pi + 1e-6).all()
        assert (np.roots(np.r_[1, row[model.order : -1][::-1]]).real <= 1e-9).all()


@pytest.mark.parametrize("name", ["ou", "complex (2,1)", "real (2,0)"])
@pytest.mark.parametrize("method", ["qml", "whittle", "ls"])
def test_constant_fits_agree_with_celerite(name, method):
    model, params = NAMED_CASES[name]
    y = lstat.simulate(model, params, np.arange(5001), seed=3)
    options = {"kernel": "rectangular", "bandwidth": 2500, "at": [2500], "mean": "zero"}
    fit = lstat.fit(y, model=model, method=method, **options)
    theirs = celerite.fit(model.name, y.index.to_numpy(), y.to_numpy(), list(params.values())[:-1])
    assert (np.abs(fit.estimates - theirs) < 0.3 * fit.std_err).all(axis=None)


def test_a_curve_has_the_minima_of_its_windows_alone():
    model, params = NAMED_CASES["mixed (3,2)"]
    y = lstat.simulate(model, params, np.arange(3000), seed=4)
    options = {"model": model, "bandwidth": 500, "mean": "zero"}
    together = lstat.fit(y, **options).objective().iloc[::20]
    alone = [lstat.fit(y, at=u, **options).objective().iloc[0] for u in together.index]
    np.testing.assert_allclose(together, alone, atol=1e-5)


def test_results_do_not_depend_on_the_thread_count(monkeypatch):
    y = lstat.simulate("two_rate", {"theta1": -0.4, "theta2": -3}, np.arange(600_000), seed=5)
    tables = []
    for threads in "13":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        fit = lstat.fit(y, model="two_rate")
        tables.append(np.hstack([fit.estimates, fit.std_err]))
    np.testing.assert_array_equal(*tables)


def test_bounds_and_fixed_values_hold():
    y = lstat.simulate("two_rate", {"theta1": -0.4, "theta2": -3}, np.arange(4000), seed=6)
    options = {"model": "two_rate", "fixed": {"variance": 1.0}, "bounds": {"theta1": (-0.1, -0.05)}}
    for bandwidth in (1500, "auto"):
        fit = lstat.fit(y, bandwidth=bandwidth, **options)
        assert (fit.params["variance"] == 1).all() and (fit.std_err["variance"] == 0).all()
        assert fit.params["theta1"].between(-0.1 - 1e-12, -0.05).all()
        assert fit.status.iloc[50] == "at a bound"


def test_a_model_that_cannot_be_recorded_is_called_back():
    params = NAMED_CASES["user called back"][1]
    y = lstat.simulate(CASCADE, params, np.arange(4001), seed=7)
    fit = lstat.fit(y, model=CASCADE, bandwidth=2000, at=[2000], mean="zero")
    assert (np.abs(fit.estimates - list(params.values())) < 4 * fit.std_err).all(axis=None)


def test_an_error_in_a_users_function_reaches_the_user():
    def fragile(a):
        if a > 3:
            raise ZeroDivisionError("too fast")
        return [[-a]], [1], [1]

    y = lstat.simulate("ou", {"a": 0.5}, np.arange(500), seed=8)
    with pytest.raises(ZeroDivisionError, match="too fast"):
        lstat.fit(y, model=lstat.StateSpace(fragile, {"a": (0.1, 5)}), bandwidth=200)
