"""Simulation against a compiled Euler loop with 1,000 steps an observation."""

from collections.abc import Callable, Iterator
from functools import partial

import numba
import numpy as np

import lstat
from benchmarks.timing import cpu_seconds
from lstat.models.curves import as_curve
from lstat.models.noise import as_noise
from lstat.simulation import Simulator

PEER = "numba Euler loop"
RATIO, N, PATHS = 1000, 200, 50
TIMES = np.arange(1800 * N + 1) / N
PEER_STEPS = 10_000
NIG = {"law": "nig", "alpha": 2.5, "beta": -0.8, "delta": 1.5}
CURVES = {
    "ou": {"a": "0.15 + 0.45*abs(cos(t/430))"},
    "two_rate": {"theta1": "-0.45 + 0.1*abs(sin(t/430))", "theta2": "-2.7 - 0.3*cos(t/600)"},
}


@numba.njit(fastmath=True)
def euler(rates, outputs, inputs, nig, rng):
    """At its best: a diagonal A in registers, and coefficients read only once an observation."""
    alpha, beta, delta = nig
    dt = 1 / RATIO
    mean, shape = delta * dt / np.sqrt(alpha**2 - beta**2), (delta * dt) ** 2
    path, x, y = np.empty(len(rates)), 0.0, 0.0
    for k in range(len(rates)):
        keep_x, keep_y = 1 + rates[k, 0] * dt, 1 + rates[k, -1] * dt
        into_x, into_y = inputs[k, 0], inputs[k, -1]
        for _ in range(RATIO):
            if delta:
                clock = rng.wald(mean, shape)
                shock = beta * (clock - mean) + np.sqrt(clock) * rng.standard_normal()
            else:
                shock = np.sqrt(dt) * rng.standard_normal()
            x, y = keep_x * x + into_x * shock, keep_y * y + into_y * shock
        path[k] = outputs[k, 0] * x + (outputs[k, 1] * y if rates.shape[1] > 1 else 0.0)
    return path


def euler_path(model: str, noise: str | dict) -> Callable[[], np.ndarray]:
    values = {name: as_curve(curve)(TIMES[:PEER_STEPS]) for name, curve in CURVES[model].items()}
    A, B, C, _ = lstat.model(model).matrices(values)
    nig = (NIG["alpha"], NIG["beta"], NIG["delta"]) if noise is NIG else (1.0, 0.0, 0.0)
    return partial(euler, np.diagonal(A, axis1=1, axis2=2), B, C, nig, np.random.default_rng(1))


def euler_seconds(model: str, noise: str | dict) -> float:
    """For one observation."""
    return cpu_seconds(euler_path(model, noise)) / PEER_STEPS


def compare(model: str, noise: str | dict) -> Iterator[tuple[str, str, float, float]]:
    curves = CURVES[model]

    def one_path(times=TIMES, N=N):
        return lstat.simulate(model, curves, times, N=N, noise=noise, start="zero", seed=1)

    def many_paths(times=TIMES, N=N):
        simulator = Simulator(model, curves, times, N=N, noise=noise, start="zero")
        for seed in range(PATHS):
            simulator.path(seed)

    theirs, ours = euler_path(model, noise)(), one_path().to_numpy()[:PEER_STEPS]
    np.testing.assert_allclose(np.diff(ours).std(), np.diff(theirs).std(), rtol=0.06)

    peer = euler_seconds(model, noise)
    work = f"simulate {model}, {type(as_noise(noise)).__name__}, an observation"
    yield f"{work} of {PATHS} paths", PEER, peer, cpu_seconds(many_paths) / (PATHS * TIMES.size)
    poisson = np.cumsum(np.random.default_rng(4).exponential(size=1800 * 20)) / 20
    for kind, times, scale in (
        ("even", TIMES, N),
        ("even", np.arange(1800 * 10 * N + 1) / (10 * N), 10 * N),
        ("even", np.arange(1800 * 3 + 1) / 3, 3),
        ("Poisson", poisson, 20),
    ):
        cost = cpu_seconds(partial(one_path, times, scale)) / times.size
        yield f"{work} of one path at {times.size:,} {kind} times", PEER, peer, cost
    cost = cpu_seconds(partial(many_paths, poisson, 20), 1) / (PATHS * poisson.size)
    yield f"{work} of {PATHS} paths at those Poisson times", PEER, peer, cost


def rows() -> Iterator[tuple[str, str, float, float]]:
    """(work, peer, the peer's seconds, lstat's seconds). lstat's include building its tables."""
    for model in CURVES:
        for noise in ("gaussian", NIG):
            yield from compare(model, noise)
