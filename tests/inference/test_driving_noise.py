import numpy as np
import pytest
from cases import NAMED_CASES
from oracles.processes import euler_path
from scipy import stats

import lstat
from lstat.inference.noise_laws import Sums, rank_laws
from lstat.models.noise import NIG, Gaussian, VarianceGamma

LAWS = {
    "gaussian": Gaussian(0.5),
    "nig": NIG(2, 0.8, 1),
    "variance_gamma": VarianceGamma(1, 1, -0.4),
}


def assert_recovered(table, name, accuracy):
    assert table.index[0] == name
    found, law = table["law"].iloc[0], LAWS[name]
    for order in (2, 3, 4):
        assert found.cumulant(order) == pytest.approx(
            law.cumulant(order), rel=accuracy * (order - 1)
        )


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize("weights", [[1.0], [1.0, 0.5, -0.3]])
def test_the_law_of_weighted_sums_is_found(name, weights):
    durations = np.full(len(weights), 0.3)
    weights = weights / np.sqrt(np.square(weights) @ durations)
    draws = LAWS[name].increments(np.random.default_rng(0), np.tile(durations, 100_000))
    sums = Sums(draws.reshape(100_000, -1) @ weights, weights, durations)
    assert_recovered(rank_laws([sums]), name, 0.05)


def test_the_blurred_fit_is_close_to_scipys_maximum_likelihood():
    sample = stats.norminvgauss(2, 0.8).rvs(3000, random_state=0)
    variance, skewness, kurtosis = stats.norminvgauss(*stats.norminvgauss.fit(sample)).stats("vsk")
    found = rank_laws([Sums(sample, np.ones(1), np.ones(1))]).loc[
        "nig", ["variance", "skewness", "excess_kurtosis"]
    ]
    assert found.tolist() == pytest.approx([variance, skewness, kurtosis], rel=0.03)


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize(
    ("model", "curves", "step"),
    [("ou", {"a": "1 + 0.3*sin(t/9000)"}, 1.0), (*NAMED_CASES["complex (2,1)"], 0.5)],
)
def test_the_law_is_recovered_from_a_coarsely_sampled_series(model, curves, step, name):
    curves = curves | {"variance": LAWS[name].cumulant(2)}
    y = lstat.simulate(model, curves, step * np.arange(60_000), noise=LAWS[name], seed=0)
    fit = lstat.fit(y, model=model, bandwidth=4000 * step, mean="zero")
    assert_recovered(fit.noise_laws(), name, 0.07)


@pytest.mark.parametrize(
    ("case", "least"), [("ou", 0.995), ("two_rate", 0.98), ("real (2,0)", 0.75)]
)
def test_increments_follow_the_noise_that_drove_the_series(case, least):
    # Samples of a smooth process leave part of each increment unknown: (2,0) allows about 0.8.
    model, params = NAMED_CASES[case]
    A, B, C, _ = (part[0] for part in model.matrices(params))
    times = 0.2 * np.arange(3001)
    fine = NIG(2, 0.8, 1).increments(np.random.default_rng(0), np.full(60_000, 0.01))
    fine = fine.reshape(-1, 20)
    y = euler_path(lambda s: (A, B, C), times, fine)
    fit = lstat.fit(y, times=times, model=model, bandwidth=300, mean="zero")
    found, true = fit.noise_increments(), fine.sum(1)[model.order - 1 :]
    np.testing.assert_allclose(found.index, times[model.order :])
    assert np.corrcoef(found, true)[0, 1] > least
    assert np.polyfit(found, true, 1)[0] == pytest.approx(1, abs=0.1)


def test_irregular_times_and_gaps():
    times = np.cumsum(np.random.default_rng(0).exponential(1, 40_000))
    y = lstat.simulate("ou", {"a": 0.5}, times, noise=LAWS["nig"], seed=0)
    assert_recovered(lstat.fit(y, bandwidth=4000).noise_laws(), "nig", 0.07)
    with pytest.raises(ValueError, match="measurement errors"):
        lstat.fit(y.iloc[:500], errors=np.full(500, 0.1), bandwidth=200).noise_laws()

    y = lstat.simulate("ou", {"a": 0.5}, np.arange(500), seed=0)
    y.iloc[100:110] = np.nan
    found = lstat.fit(y, bandwidth=200).noise_increments()
    assert sorted(set(range(500)) - set(found.index)) == [0, *range(100, 111)]
