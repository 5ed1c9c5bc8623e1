"""Kernels, contrasts, statuses and refusals, through ``lstat.fit``."""

import numpy as np
import pandas as pd
import pytest

import lstat
from lstat.inference.quantities import slowest_rate

Y = lstat.simulate("ou", {"a": 0.3, "variance": 2.0}, np.arange(3000), seed=1).to_numpy()
GAPPED = np.where(np.arange(3000) % 7 == 3, np.nan, Y)
UNEVEN = pd.Series(Y, np.cumsum(np.random.default_rng(0).uniform(0.5, 1.5, 3000)))
PAPER = {"bandwidth": 500, "at": [700, 1500], "mean": "zero"}


def test_a_users_kernel_equals_the_built_in():
    fit = lstat.fit(Y, kernel=lambda x: 0.75 * (1 - x * x) * (abs(x) <= 1), **PAPER)
    np.testing.assert_allclose(fit.estimates, lstat.fit(Y, **PAPER).estimates, rtol=1e-6)


@pytest.mark.parametrize("method", ["qml", "ls", "whittle"])
def test_a_past_kernel_never_sees_the_future(method):
    options = {"kernel": "past_epanechnikov", "bandwidth": 400, "at": [1500], "method": method}
    changed = np.r_[Y[:1501], 50 + 9 * Y[1501:]]
    np.testing.assert_array_equal(
        lstat.fit(Y, **options).estimates, lstat.fit(changed, **options).estimates
    )


@pytest.mark.parametrize("y", [Y, GAPPED], ids=["complete", "gaps"])
@pytest.mark.parametrize("unit", [1e-9, 1.0])
def test_a_users_contrast_equals_the_built_in(y, unit):
    squares = lstat.Contrast(lambda y, step, a: (y[1:] - np.exp(-a * step) * y[:-1]) ** 2, memory=1)
    options = PAPER | {"history": "full"}
    ours, expected = (lstat.fit(y * unit, method=m, **options) for m in (squares, "ls"))
    np.testing.assert_allclose(ours.params["a"], expected.params["a"], rtol=1e-4)
    np.testing.assert_allclose(ours.std_err["a"], expected.std_err["a"], rtol=0.05)


def test_arrays_reused_after_a_fit_do_not_reach_its_results():
    def arrays():
        return Y.copy(), UNEVEN.index.to_numpy(copy=True), np.array([700.0, 1500.0])

    y, times, at = arrays()
    fit = lstat.fit(y, times=times, at=at)
    y[:], times[:], at[:] = 0, 0, 0
    y, times, at = arrays()
    expected = lstat.fit(y, times=times, at=at)
    pd.testing.assert_frame_equal(fit.conf_int(), expected.conf_int())
    pd.testing.assert_frame_equal(fit.forecast(3), expected.forecast(3))


def test_a_model_follows_a_constant_that_changes_between_fits():
    constants = {"factor": 1}
    model = lstat.StateSpace(lambda a: ([[-a * constants["factor"]]], [1], [1]), {"a": (0.01, 5)})
    first = lstat.fit(Y, model=model, **PAPER)
    rates, errors = first.params["a"], first.std_err["a"]
    constants["factor"] = 2
    second = lstat.fit(Y, model=model, **PAPER)
    np.testing.assert_allclose(second.params["a"], rates / 2, rtol=1e-3)
    np.testing.assert_allclose(second.std_err["a"], errors / 2, rtol=1e-2)
    with pytest.raises(ValueError, match="has changed since this fit"):
        first.forecast()


def test_a_kernel_follows_a_constant_that_changes_between_fits():
    def kernel(x):
        return (abs(x) <= reach) / (2 * reach)

    for reach in (1, 0.5):
        expected = lstat.fit(Y, kernel="rectangular", **PAPER | {"bandwidth": 500 * reach})
        ours = lstat.fit(Y, kernel=kernel, **PAPER)
        np.testing.assert_allclose(ours.estimates, expected.estimates, rtol=1e-6)


def test_robust_contrasts_shrug_off_jumps():
    noise = [
        {"law": "gaussian"},
        {"law": "compound_poisson", "rate": 0.02, "jumps": {"law": "normal", "scale": 25}},
    ]
    y = lstat.simulate("ou", {"a": 0.3}, np.arange(60_001), noise=noise, seed=2)
    absolute = lstat.Contrast(
        lambda y, step, a: np.abs(y[1:] - np.exp(-a * step) * y[:-1]), 1, smooth=False
    )
    options = {"bandwidth": 1000, "at": np.arange(1000, 60_000, 2000), "mean": "zero"}
    errors = [
        np.abs(lstat.fit(y, method=m, **options).params["a"] - 0.3).mean()
        for m in ("qml", "huber", absolute)
    ]
    assert max(errors[1:]) < errors[0] / 2


@pytest.mark.parametrize("model", ["ou", "two_rate"])
def test_a_constant_stretch_spoils_only_its_own_windows(model):
    y = np.r_[Y[:1000], np.full(1000, 0.25), Y[1000:]]
    fit = lstat.fit(y, model=model, bandwidth=300, at=[-900, 500, 1500, 3000])
    assert list(fit.status.iloc[[0, 2]]) == ["too few points", "constant window"]
    assert list(fit.params.notna().all(axis=1)) == [False, True, False, True]
    assert list(fit.std_err.notna().all(axis=1)) == [False, True, False, True]


def test_a_lone_wild_value_is_left_out_or_flagged():
    y = Y.copy()
    y[1000] = 1e4
    with pytest.warns(UserWarning, match="1 wild value of y, first 10000 at 1000"):
        np.testing.assert_allclose(lstat.fit(y).params["a"], lstat.fit(Y).params["a"], rtol=0.02)
    assert y[1000] == 1e4
    assert list(lstat.fit(y, **PAPER | {"at": [700, 1600]}).status) == ["outlier", "ok"]


def test_wild_values_at_the_start_in_pairs_and_beside_gaps_are_found():
    y = GAPPED.copy()
    y[[0, 502, 503, 1005]] = [400, -300, -310, 250]  # 1004 is missing
    with pytest.warns(UserWarning, match="4 wild values"):
        lstat.fit(y)
    y[1500::30] += 300
    assert lstat.fit(y, at=2000).status.iloc[0] == "outlier"


def test_a_past_kernel_starts_without_an_offset():
    y = np.r_[5.0, Y[1:]]
    fit = lstat.fit(y, kernel="past_epanechnikov", bandwidth=3000, at=[600])
    assert fit.params["a"].iloc[0] == pytest.approx(0.3, abs=0.12)


def test_an_active_bound_acts_as_a_fixed_value():
    bounded = lstat.fit(Y, bounds={"variance": (4, 5)}, at=[1500])
    fixed = lstat.fit(Y, fixed={"variance": 4}, bandwidth=bounded.bandwidth, at=[1500])
    np.testing.assert_allclose(bounded.estimates, fixed.estimates, rtol=0.02)
    assert bounded.conf_int()["variance", "lower"].iloc[0] == 4


def test_times_without_data_say_so():
    y = np.where((np.arange(3000) > 500) & (np.arange(3000) < 2500), np.nan, Y)
    fit = lstat.fit(y, bandwidth=3000, at=[-900, 200, 1500])
    assert list(fit.status) == ["no data nearby", "ok", "no data nearby"]


def test_a_calm_stretch_beside_a_wild_one_keeps_its_variance():
    fit = lstat.fit(np.r_[Y[:1500], 100 * Y[1500:]], at=np.arange(1000, 1500, 25))
    calm = fit.params["variance"].loc[: 1480 - fit.variance_bandwidth]
    assert len(calm) > 9 and calm.between(1, 4).all()


def test_a_spare_mode_does_not_set_the_half_life():
    poles, zeros = (0.001, 0.3), (0.00101, 0.2)
    rows = np.array([[sum(poles), np.prod(poles), zero, 1.0] for zero in zeros])
    np.testing.assert_allclose(
        slowest_rate(lstat.model("carma(2,1)"), rows), [0.3, 0.001], rtol=1e-6
    )


def test_reusing_the_array_never_changes_a_fit():
    y = Y.copy()
    fit = lstat.fit(y, **PAPER)
    y *= 10
    pd.testing.assert_frame_equal(fit.std_err, lstat.fit(Y, **PAPER).std_err)
    y = np.tile(Y, 30)
    fit = lstat.fit(y, **PAPER)
    y *= 10
    with pytest.raises(ValueError, match="changed after it was fitted"):
        fit.conf_int()


def test_cutting_off_a_smooth_series_is_flagged_and_not_the_default():
    y = lstat.simulate("carma(2,0)", {"a1": 0.06, "a2": 0.002}, np.arange(20_000), seed=3)
    options = {"model": "carma(2,0)", "kernel": "rectangular", "bandwidth": 2000}
    assert (lstat.fit(y, mean="zero", **options).status == "edge effects").mean() > 0.7
    default = lstat.fit(y, **options)
    assert default.params.median().to_numpy() == pytest.approx([0.06, 0.002, 1], rel=0.15)


@pytest.mark.parametrize("bandwidth", [400, "auto"])
@pytest.mark.parametrize("model, powers", [("ou", [1, 1]), ("carma(2,0)", [1, 2, 3])])
def test_units_and_level_change_only_the_units(model, powers, bandwidth):
    y = lstat.simulate("carma(2,0)", {"a1": 1.0, "a2": 0.5}, np.arange(3000), seed=4)
    moved = pd.Series(1e6 + 1e-3 * y.to_numpy(), 5e4 + 3600 * y.index)
    wide = bandwidth if bandwidth == "auto" else 3600 * bandwidth
    plain, other = (
        lstat.fit(y, model=model, bandwidth=bandwidth),
        lstat.fit(moved, model=model, bandwidth=wide),
    )
    factors = 3600.0 ** -np.array(powers) * np.r_[np.ones(len(powers) - 1), 1e-6]
    np.testing.assert_allclose(other.estimates / factors, plain.estimates, rtol=1e-3)
    np.testing.assert_allclose(other.std_err / factors, plain.std_err, rtol=1e-3)


def test_times_keep_the_order_given():
    fit = lstat.fit(Y, at=[2500, 300, 1400])
    ascending = lstat.fit(Y, at=[300, 1400, 2500])
    for table in (lambda f: f.params, lambda f: f.conf_int(), lambda f: f.derived("half_life")):
        pd.testing.assert_frame_equal(table(fit), table(ascending).iloc[[2, 0, 1]])


@pytest.mark.parametrize(
    "y, options, message",
    [
        (Y, {"model": "arma"}, "unknown model"),
        (Y, {"model": "carma(2,2)"}, "q < p"),
        (Y, {"model": "carma(400,1)"}, "≤ 8"),
        (Y, {"method": "mle"}, "unknown method"),
        (Y, {"method": lstat.Contrast(lambda y, step, b: y)}, r"must take \(y, step, a\)"),
        (Y, {"kernel": "gaussian"}, "unknown kernel"),
        (Y, {"kernel": lambda x: 1.0 * (abs(x) <= 1)}, "integrates to 2"),
        (Y, {"kernel": lambda x: 0.5}, "0 outside"),
        (Y, {"kernel": lambda x: (0.5 + x) * (abs(x) <= 1)}, "negative"),
        (Y, {"bandwidth": -3}, "positive"),
        (Y, {"at": [1, np.nan, 5]}, "none of them missing"),
        (Y, {"fixed": {"sigma": 1}}, "no parameter 'sigma'"),
        (Y, {"fixed": {"variance": 0}}, "must be positive"),
        (Y, {"bounds": {"a": (2, 1)}}, "low < high"),
        (Y, {"lag": 1.5}, "multiple of the series' step"),
        (Y, {"method": "whittle", "lag": 1, "spacing": 5}, "Remark 5.18"),
        (GAPPED, {"method": "whittle"}, "gaps. Use method='qml'"),
        (UNEVEN, {"method": "ls"}, "irregular times. Use method='qml'"),
        (Y[:5], {}, "needs more than"),
    ],
)
def test_refusals_name_the_cause(y, options, message):
    with pytest.raises(ValueError, match=message):
        lstat.fit(y, **options)
