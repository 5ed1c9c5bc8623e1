import numpy as np
import pytest
from oracles import estimation as oracle

import lstat
from lstat.estimation.asymptotics import least_squares_variance

Y = lstat.simulate("ou", {"a": "0.2 + t / 5000"}, np.arange(3000), seed=1).to_numpy()


@pytest.mark.parametrize("kernel", oracle.KERNELS)
@pytest.mark.parametrize("lag, spacing, missing", [(1, 1, 0), (1, 1, 0.2), (3, 1, 0), (2, 3, 0.1)])
def test_equals_the_literal_estimator(kernel, lag, spacing, missing):
    rng = np.random.default_rng(0)
    y, at = np.where(rng.random(len(Y)) < missing, np.nan, Y), rng.uniform(-50, 3050, 40)
    options = {"kernel": kernel, "bandwidth": 410.5, "lag": lag, "spacing": spacing}
    fit = lstat.fit(y, method="ls", at=at, mean="zero", **options)
    expected = [oracle.least_squares(y, u, **options) for u in at]
    np.testing.assert_allclose(fit.params["a"], expected, rtol=1e-9)


@pytest.mark.parametrize("lag, missing", [(1, 0), (1, 0.2), (3, 0.1)])
@pytest.mark.parametrize("start", [0, 0.5, 1400])
def test_a_window_at_every_point(lag, missing, start):
    y = np.where(np.random.default_rng(0).random(len(Y)) < missing, np.nan, Y)
    at, options = np.arange(start, 3000), {"kernel": "rectangular", "bandwidth": 300, "lag": lag}
    fit = lstat.fit(y, method="ls", at=at, mean="zero", **options)
    expected = [oracle.least_squares(y, u, spacing=1, **options) for u in at]
    np.testing.assert_allclose(fit.params["a"], expected, rtol=1e-9)


@pytest.mark.parametrize("kernel", oracle.KERNELS)
def test_a_wild_value_does_not_reach_windows_without_it(kernel):
    y = Y.copy()
    y[1000] = 1.234e12
    options = {"bandwidth": 200, "at": np.arange(3000), "mean": "zero", "method": "ls"}
    options["kernel"] = kernel
    far = np.abs(np.arange(3000) - 1000) > 202
    np.testing.assert_allclose(
        lstat.fit(y, **options).estimates[far], lstat.fit(Y, **options).estimates[far], rtol=1e-9
    )


@pytest.mark.parametrize("mean", ["zero", "local"])
def test_the_closed_form_is_the_general_search(mean):
    general = lstat.StateSpace(lambda a: ([[-a]], [1], [1]), {"a": (1e-4, 10)})
    fits = [lstat.fit(Y, model=model, bandwidth=300, mean=mean) for model in ("ou", general)]
    np.testing.assert_allclose(fits[0].estimates, fits[1].estimates, rtol=2e-4)


def test_formula_13_as_printed():
    a, lag, delta = 0.4, 1.0, 0.3
    k, e = np.ceil(lag / delta), np.exp
    middle = (
        2 * e(2 * a * (lag - delta)) * (1 - e(-2 * a * delta * (k - 1))) / (1 - e(-2 * a * delta))
    )
    printed = (e(2 * a * lag) + middle - 2 * k + 1) / (2 * lag**2)
    assert least_squares_variance(a, lag, delta) == pytest.approx(printed)
    assert least_squares_variance(a, 2, 9, "O2") == pytest.approx(np.expm1(4 * a) / 8)
    assert least_squares_variance(a, kernel="epanechnikov") == pytest.approx(0.6 * np.expm1(2 * a))


@pytest.mark.parametrize("lag, spacing", [(1, 1), (1, 0.25)])
def test_the_sandwich_agrees_with_formula_13(lag, spacing):
    noise = {"law": "nig", "alpha": 3, "beta": 1, "delta": 2}
    y = lstat.simulate("ou", {"a": 0.5}, spacing * np.arange(200_000), noise=noise, seed=2)
    width = 10_000 * spacing
    fit = lstat.fit(y, method="ls", bandwidth=width, lag=lag, spacing=spacing, mean="zero")
    expected = np.sqrt(least_squares_variance(0.5, lag, spacing, kernel="epanechnikov") / 10_000)
    assert fit.std_err["a"].iloc[10:-10].mean() == pytest.approx(expected, rel=0.04)
