"""Simulated paths: their moments, their random streams and the checks on the arguments."""

import numpy as np
import pandas as pd
import pytest
from cases import NAMED_CASES
from oracles.processes import kernel_integrals
from scipy import stats

import lstat
from lstat.cli import main
from lstat.models.noise import as_noise
from lstat.simulation import Simulator, simulator

LAWS = {
    "gaussian": "gaussian",
    "nig": {"law": "nig", "alpha": 3, "beta": 1, "delta": 2},
    "variance gamma": {"law": "variance_gamma", "sigma": 0.8, "nu": 0.5, "theta": -0.4},
    "gamma": {"law": "gamma", "shape": 2, "rate": 3},
    "compound poisson": {"law": "compound_poisson", "rate": 1.5, "jumps": "exponential"},
    "sum": ["gaussian", {"law": "compound_poisson", "rate": 0.5, "jumps": -1.5}],
}


def assert_mean(samples, expected):
    """Within five standard errors, taken from the means of batches far longer than the memory."""
    batches = samples[: samples.size // 100 * 100].reshape(100, -1).mean(1)
    assert abs(batches.mean() - expected) < 5 * batches.std(ddof=1) / 10


@pytest.mark.parametrize("name", NAMED_CASES)
def test_paths_have_the_theoretical_moments_under_every_law(name):
    model, params = NAMED_CASES[name]
    A, B, C, variance = (part[0] for part in model.matrices(params))
    decay = -np.linalg.eigvals(A).real.max()
    integrals = kernel_integrals(lambda s: (A, B, C), 0, -12 / decay)[0]
    step = max(1.0, 0.02 / decay)
    for seed, spec in enumerate(LAWS.values()):
        law = as_noise(spec)
        y = Simulator(model, params, step * np.arange(200_000), noise=spec).path(seed)
        scale = np.sqrt(variance / law.cumulant(2))
        second, third, fourth = (integrals[k - 2] * law.cumulant(k) * scale**k for k in (2, 3, 4))
        assert_mean(y, 0)
        assert_mean(y * y * y, third)
        assert_mean((y * y - 6 * second) * y * y + 3 * second**2, fourth)
        for lag in (0, 1, 3):
            assert_mean(y[lag:] * y[: y.size - lag], model.autocovariance(params, lag * step))


@pytest.mark.parametrize("noise", ["gaussian", "nig"])
def test_the_default_agrees_in_law_with_euler(noise):
    curves = {"theta1": "-0.5 + 0.1*abs(sin(t/500))", "theta2": "-3 - 0.2*abs(cos(t/500))"}
    times = np.arange(60_000) / 256
    default, euler = (
        Simulator("two_rate", curves, times, N=256, noise=noise, scheme=scheme).path(seed)
        for seed, scheme in enumerate(["auto", "euler"])
    )
    for view in (lambda y: y[::12], lambda y: np.diff(y)[::6]):
        assert stats.ks_2samp(view(default), view(euler)).pvalue > 1e-4


def test_starts():
    options = {"noise": "gamma", "seed": 1}
    assert lstat.simulate("ou", {"a": 1}, [5, 6], start="zero", **options).iloc[0] == 0
    first = lstat.simulate("ou", {"a": 1}, [5], paths=3000, **options).to_numpy().ravel()
    assert_mean(first**2, 1 / 2)
    assert_mean(first**3, 2 / 3)


def test_the_variance_is_the_laws_own_unless_a_curve_sets_it():
    for noise in ({"law": "gaussian", "variance": 0.2}, "nig"):
        own = Simulator("ou", {"a": "1 + t"}, np.arange(9), noise=noise)
        variance = as_noise(noise).cumulant(2)
        np.testing.assert_allclose(own.truth([0, 2]), [[1, variance], [3, variance]])
        given = Simulator("ou", {"a": "1 + t", "variance": 4 * variance}, np.arange(9), noise=noise)
        np.testing.assert_allclose(given.path(1), 2 * own.path(1))


def test_a_seed_fixes_the_path_whatever_the_threads_and_the_table_cache(monkeypatch):
    def path(seed):
        curves = {"a": "1 + 0.1*sin(t/150)"}
        return Simulator("ou", curves, np.arange(600_000) / 256, N=256, noise="nig").path(seed)

    seed = np.random.SeedSequence(7, spawn_key=(1, 2))
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    expected = path(seed)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    monkeypatch.setattr(simulator, "TABLE_BYTES", 0)
    np.testing.assert_array_equal(path(seed), expected)
    other = path(np.random.SeedSequence(7, spawn_key=(1, 3)))
    assert abs(np.corrcoef(other, expected)[0, 1]) < 0.01


@pytest.mark.parametrize("rate", [0.0, 0.05])
def test_segments_join_without_a_seam(monkeypatch, rate):
    monkeypatch.setattr(simulator, "_SEGMENT", 50)
    y = lstat.simulate("ou", {"a": rate}, np.arange(10_001), start="zero", seed=2).to_numpy()
    shocks = y[1:] - np.exp(-rate) * y[:-1]
    variance = -np.expm1(-2 * rate) / (2 * rate) if rate else 1.0
    assert_mean(shocks[::50] ** 2, variance)
    assert_mean(shocks[50:] * shocks[:-50], 0)


def test_results_are_labelled_with_the_time_of_the_dynamics():
    frame = lstat.simulate("ou", {"a": 1}, [0, 0.5, 2], N=4, paths=2, seed=0)
    assert frame.index.tolist() == [0, 2, 8]
    assert frame.shape == (3, 2)
    assert (frame[0] != frame[1]).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"times": [0, 2, 1]}, "1 follows 2"),
        ({"times": [0, np.nan, 1]}, "finite"),
        ({"times": 100}, "sequence of numbers"),
        ({"curves": {}}, "a has no curve"),
        ({"curves": {"a": 1, "b": 1}}, "curve for 'b'"),
        ({"curves": {"a": -1}}, "no stationary law"),
        ({"curves": {"a": "1 - t"}, "times": np.arange(200)}, "not stable"),
        ({"curves": {"a": 1, "variance": "1 - t"}}, "variance is negative"),
        ({"curves": {"a": "sqrt(1.5 - t)"}}, "no finite value at t"),
        ({"curves": {"a": 30}, "scheme": "euler", "ratio": 10}, "raise the ratio"),
        ({"N": 0}, "N must be positive"),
        ({"start": "cold"}, "'stationary' or 'zero'"),
        ({"seed": -1}, "seed"),
        ({"paths": 0}, "paths"),
    ],
)
def test_bad_arguments_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        lstat.simulate(**{"model": "ou", "curves": {"a": 1}, "times": [0, 1, 2], **changes})


def test_the_command_writes_the_librarys_path(tmp_path):
    out = tmp_path / "path.csv"
    words = "simulate --curve a=1+t/10 --end 5 --N 4 --noise nig alpha=2 --seed 3 --out"
    assert not main([*words.split(), str(out)])
    noise = {"law": "nig", "alpha": 2}
    expected = lstat.simulate("ou", {"a": "1+t/10"}, np.arange(21) / 4, N=4, noise=noise, seed=3)
    pd.testing.assert_series_equal(pd.read_csv(out, index_col="time")["y"], expected)
