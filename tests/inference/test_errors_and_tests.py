"""Small Monte Carlo checks. Limits are about four standard errors wide at these sizes."""

import numpy as np
import pytest

import lstat

NIG = {"law": "nig", "alpha": 3, "beta": 1, "delta": 2}
TIMES = np.arange(4000)


def rate(t):
    return 0.35 + 0.2 * np.sin(t / 600)


def paths(curves, count, times=TIMES, model="ou", noise=NIG):
    table = lstat.simulate(model, curves, times, noise=noise, seed=11, paths=count)
    return [table[column] for column in table]


def covered(limits, truth):
    return ((limits["lower"] <= truth) & (truth <= limits["upper"])).to_numpy()


def test_default_intervals_and_bands_cover():
    fits = [lstat.fit(y + 3 + y.index / 2000) for y in paths({"a": rate}, 150)]
    times = fits[0].times
    assert 0.92 < np.mean([covered(f.conf_int()["a"], rate(times)) for f in fits]) < 0.98
    assert (
        np.mean([covered(f.conf_int(simultaneous=True)["a"], rate(times)).all() for f in fits])
        > 0.9
    )
    for name, truth in (("half_life", np.log(2) / rate(times)), ("mean", 3 + times / 2000)):
        assert 0.91 < np.mean([covered(f.derived(name), truth) for f in fits]) < 0.99


@pytest.mark.parametrize("method", ["qml", "whittle"])
def test_the_sandwich_takes_in_the_fourth_cumulant(method):
    jumps = {"law": "compound_poisson", "rate": 0.5, "jumps": {"law": "normal"}}
    series = paths({"a1": 0.8, "a2": 1.2}, 300, model="carma(2,0)", noise=jumps)
    options = {"model": "carma(2,0)", "method": method, "bandwidth": 1900, "at": [2000]}
    fits = [lstat.fit(y, **options) for y in series]
    spread = np.std([f.estimates[0] for f in fits], axis=0)
    np.testing.assert_allclose(
        np.mean([f.std_err.iloc[0] for f in fits], axis=0), spread, rtol=0.16
    )


@pytest.mark.parametrize("sampling", ["missing", "blocks", "poisson", "noise"])
def test_gaps_and_noise_leave_the_rate_and_its_coverage(sampling):
    rng = np.random.default_rng(1)
    times = np.cumsum(rng.exponential(size=3000)) if sampling == "poisson" else TIMES[:3000]
    fits = []
    for y in paths({"a": 0.3}, 60, times):
        if sampling in ("missing", "blocks"):
            length = 1 if sampling == "missing" else 50
            y = y.where(np.repeat(rng.random(3000 // length) > 0.3, length))
        errors = 0.5 if sampling == "noise" else None
        fits.append(lstat.fit(y + (errors or 0) * rng.normal(size=3000), errors=errors))
    means = np.array([f.params["a"].mean() for f in fits])
    assert abs(means.mean() - 0.3) < 4 * means.std() / np.sqrt(len(fits))
    assert np.mean([covered(f.conf_int()["a"], 0.3) for f in fits]) > 0.91


def test_short_windows_and_an_estimated_mean_leave_little_bias():
    (y,) = paths({"a": 0.1}, 1, np.arange(400_000))
    at = np.arange(200, 400_000, 400)
    assert lstat.fit(y + 10, bandwidth=150, at=at).params["a"].mean() == pytest.approx(
        0.1, abs=0.005
    )


def test_a_line_removes_the_bias_at_the_ends():
    (y,) = paths({"a": "0.2 + t / 500000"}, 1, np.arange(400_000))
    options = {"bandwidth": 100_000, "at": [0, 399_999]}
    constant, line = (lstat.fit(y, degree=degree, **options).params["a"] for degree in (0, 1))
    assert np.abs(constant - [0.2, 1.0]).min() > 0.05 > 0.04 > np.abs(line - [0.2, 1.0]).max()


def test_the_bandwidths_follow_what_varies():
    fast_rate, fast_variance = (
        lstat.fit(paths(curves, 1, np.arange(40_000))[0])
        for curves in ({"a": rate}, {"a": 0.3, "variance": "exp(sin(t / 300))"})
    )
    assert 200 < fast_rate.bandwidth < 1500 and fast_rate.mean_bandwidth > 10_000
    assert fast_variance.bandwidth > 10_000 and fast_variance.variance_bandwidth < 800
    assert fast_rate.bandwidth_criterion.idxmin() == fast_rate.bandwidth


def test_constancy_tells_the_rate_from_the_variance():
    def rejected(curves, count):
        return np.mean(
            [lstat.fit(y).constancy_test().pvalues < 0.05 for y in paths(curves, count)], axis=0
        )

    only_variance = rejected({"a": 0.3, "variance": "exp(sin(t / 400))"}, 300)
    assert 0.01 < only_variance[0] < 0.1 and only_variance[1] == 1
    assert rejected({"a": rate}, 30)[0] == 1


def test_a_random_walk_shows_no_mean_reversion():
    fits = [lstat.fit(y) for y in np.random.default_rng(2).normal(size=(60, 3000)).cumsum(axis=1)]
    assert np.mean([f.status == "no mean reversion" for f in fits]) > 0.9
    flagged = fits[0].status == "no mean reversion"
    assert flagged.any() and (fits[0].conf_int()["a", "lower"][flagged] == 0).all()
    assert np.isinf(fits[0].derived("half_life")["upper"][flagged]).all()


def test_white_noise_gets_a_short_half_life_and_a_finite_limit():
    for y in np.random.default_rng(3).normal(size=(10, 3000)):
        assert lstat.fit(y).derived("half_life")["upper"].median() < 0.5


def test_a_random_walk_with_growing_volatility_shows_none_either():
    steps = np.random.default_rng(4).normal(size=(100, 3000)) * np.exp(np.arange(3000) / 750)
    assert (
        np.mean([lstat.fit(y).status == "no mean reversion" for y in steps.cumsum(axis=1)]) > 0.85
    )
