from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, stats

from lstat.models import noise_draws
from lstat.models.noise import NIG, Gamma, Gaussian, Noise, VarianceGamma, as_noise


def draws(law, duration, count=200_000):
    return as_noise(law).increments(np.random.default_rng(0), np.full(count, duration))


def test_every_lane_is_numpys_sfc64():
    state = noise_draws.seed_lanes(np.random.default_rng(0))
    bits = np.empty(50 * noise_draws.LANES, np.uint64)
    noise_draws.fill_bits(state.copy(), bits)
    for lane in (0, 1, noise_draws.LANES - 1):
        reference = np.random.SFC64()
        reference.state = reference.state | {"state": {"state": state[lane :: noise_draws.LANES]}}
        np.testing.assert_array_equal(bits[lane :: noise_draws.LANES], reference.random_raw(50))


def test_the_polynomials_are_the_logarithm_and_the_circle():
    words = np.random.default_rng(0).integers(2**64, size=500, dtype=np.uint64)
    for word in [*words, np.uint64(0), np.uint64(2**64 - 1)]:
        uniform = (int(word) >> 12) / 2**52
        assert noise_draws.squared_radius(word) == pytest.approx(-2 * np.log1p(-uniform), 1e-13)
        angle, side = (uniform - 0.5) * np.pi, 1 if int(word) % 2 else -1
        expected = side * np.cos(angle), np.sin(angle)
        assert noise_draws.direction(word) == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937])
def test_normals_are_normal_and_independent(bits):
    z = noise_draws.standard_normals(np.random.Generator(bits(0)), 2_000_001)
    assert stats.kstest(z[:500_000], "norm").pvalue > 1e-4
    assert stats.binomtest(int((abs(z) > 4).sum()), z.size, 2 * stats.norm.sf(4)).pvalue > 1e-4
    for lag in (1, 256, 512):
        for series in (z, z * z):
            assert abs(np.corrcoef(series[lag:], series[:-lag])[0, 1]) < 5 / np.sqrt(z.size)


@pytest.mark.parametrize("duration", [0.001, 0.2, 1, 30])
def test_nig_increments_have_scipys_density(duration):
    delta = 2 * duration
    law = stats.norminvgauss(3 * delta, delta, loc=-delta / np.sqrt(8), scale=delta)
    sample = draws(NIG(3, 1, 2), duration)
    edges = np.quantile(sample[:5000], np.linspace(0.002, 0.998, 25))
    chances = [integrate.quad(law.pdf, a, b)[0] for a, b in pairwise(edges)]
    counts = np.histogram(sample[5000:], edges)[0]
    expected = 195_000 * np.r_[chances, 1 - sum(chances)]
    assert stats.chisquare(np.r_[counts, 195_000 - counts.sum()], expected).pvalue > 1e-4


@pytest.mark.parametrize(
    ("law", "reference"),
    [
        (NIG(3, 1, 2), stats.norminvgauss(6, 2, scale=2)),
        (Gamma(2, 3), stats.gamma(2, scale=1 / 3)),
        (Gaussian(0.2), stats.norm(scale=np.sqrt(0.2))),
        (VarianceGamma(sigma=np.sqrt(2), nu=1), stats.laplace()),
    ],
)
def test_cumulants_are_scipys(law, reference):
    variance, skewness, kurtosis = reference.stats("vsk")
    expected = [0, variance, skewness * variance**1.5, kurtosis * variance**2]
    assert [law.cumulant(k) for k in (1, 2, 3, 4)] == pytest.approx(expected)


@pytest.mark.parametrize(
    "spec",
    [
        {"law": "Variance gamma", "sigma": 0.7, "nu": 0.4, "theta": 0.5},
        {"law": "gamma", "shape": "sqrt(2)", "rate": "1e0"},
        {"law": "compound-poisson", "rate": 3, "jumps": {"law": "normal", "mean": 1, "std": 2}},
        {"law": "compound_poisson", "rate": 0.3, "jumps": stats.uniform(-1, 3)},
        Gaussian(0.5) + NIG(2, -1, 1) + Gamma(),
    ],
)
def test_increments_have_the_stated_cumulants(spec):
    law, durations = as_noise(spec), np.tile([0.1, 1.5], 200_000)
    sample = law.increments(np.random.default_rng(0), durations)
    for first, duration in enumerate(durations[:2]):
        for order in (1, 2, 3, 4):
            values = [stats.kstat(part, order) for part in sample[first::2].reshape(100, -1)]
            assert abs(np.mean(values) - duration * law.cumulant(order)) < 5 * stats.sem(values)


class Poisson(Noise):
    def __init__(self, drift=1.0, stated=1.0):
        self.drift, self.stated = drift, stated

    def cumulant(self, order):
        return self.stated

    def increments(self, rng, durations):
        return rng.poisson(durations) - self.drift * durations


def test_a_users_law_is_taken_as_it_is():
    law = Poisson()
    assert as_noise(law) is law
    assert (law + "gaussian").cumulant(2) == 2


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("cauchy", "no noise law 'cauchy'"),
        ({"alpha": 3}, "names no law"),
        ({"law": "nig", "mu": 1}, "takes alpha, beta, delta"),
        ({"law": "nig", "alpha": 1, "beta": 1}, "< alpha"),
        ({"law": "gaussian", "variance": 0}, "must be positive"),
        ({"law": "gaussian", "variance": "0,2"}, "finite number"),
        ({"law": "compound_poisson", "jumps": "cauchy"}, "second moment"),
        ({"law": "compound_poisson", "jumps": "t"}, "take df, loc, scale"),
        (Poisson(drift=0), "not centred"),
        (Poisson(stated=2), "correct one of the two"),
    ],
)
def test_bad_laws_are_named(spec, message):
    with pytest.raises(ValueError, match=message):
        as_noise(spec)
