"""lstat against itself and the machine: growth with size, threads, and the hot loops' floors."""

import os
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

import lstat
from benchmarks import simulation, studies
from benchmarks.fits import constant, series
from benchmarks.timing import cpu_seconds
from lstat.models.noise_draws import standard_normals
from lstat.simulation import Simulator
from lstat.study import shards


def peak_mb(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def tenfold(name, prepare, size):
    """``prepare(size)`` gives the work. Its peer is a tenth as large, so 0.1× is linear."""
    works = [prepare(size // 10), prepare(size)]
    seconds = [cpu_seconds(work, 2) for work in works]
    small, large = map(peak_mb, works)
    return f"{name}: {size:,} ({large:.3g} MB)", f"a tenth ({small:.3g} MB)", *seconds


def default_fit(count, missing=0.0, irregular=False):
    rng = np.random.default_rng(1)
    y = np.where(rng.random(count) < missing, np.nan, series(count))
    times = np.cumsum(rng.uniform(0.5, 1.5, count)) if irregular else None
    return lambda: lstat.fit(y, times=times).conf_int()


def two_rate_fit(count, windows=101, bandwidth=2000):
    y, at = constant("two_rate", [-0.4, -3], np.arange(count)), np.linspace(0, count, windows)
    return lambda: lstat.fit(y.to_numpy(), model="two_rate", bandwidth=bandwidth, at=at).params


def path(count):
    curves, times = simulation.CURVES["two_rate"], np.linspace(0, 1800, count)
    return partial(lstat.simulate, "two_rate", curves, times, N=count / 1800, seed=1)


def growth():
    yield tenfold("default fit, points", default_fit, 10**7)
    yield tenfold("the same with 30 % missing", partial(default_fit, missing=0.3), 10**7)
    yield tenfold("the same at irregular times", partial(default_fit, irregular=True), 10**6)
    yield tenfold("two_rate, points", lambda count: two_rate_fit(count, 101, count / 50), 10**7)
    yield tenfold("two_rate, windows", partial(two_rate_fit, 10**5), 10_000)
    yield tenfold("simulation, points", path, 10**7)
    study = studies.ROOT / "config.yaml"
    _, small, large = (
        studies.run(study, "--config", f"replications={count}", "ranks=2")
        for count in (2, 400, 4000)
    )
    yield (
        f"config.yaml, replications: 4,000 ({large.memory_mb:.0f} MB)",
        f"a tenth ({small.memory_mb:.0f} MB)",
        small.cpu,
        large.cpu,
    )


def on_threads(work, count):
    """The best wall time, and the result."""
    with patch.dict(os.environ, NUMBA_NUM_THREADS=str(count)):
        costs = []
        for _ in range(4):
            start, result = time.perf_counter(), work()
            costs.append(time.perf_counter() - start)
    return min(costs), np.asarray(result)


def threads():
    cores = len(os.sched_getaffinity(0))
    for name, work in (
        ("simulating 10⁷ points", path(10**7)),
        ("the default fit of 10⁷ points", default_fit(10**7)),
        ("two_rate in 10,000 windows", two_rate_fit(10**5, 10_000)),
    ):
        (alone, expected), (together, result) = on_threads(work, 1), on_threads(work, cores)
        np.testing.assert_array_equal(result, expected)
        yield f"{name} on {cores} threads, wall time", "one thread", alone, together


def floors():
    """Each row's peer does only what cannot be avoided, so 1× is the limit."""
    count, rng = 2**19, np.random.default_rng(1)
    simulator = Simulator("ou", {"a": "0.5 + t/4000"}, np.arange(count) / 256, N=256)
    draws = cpu_seconds(lambda: [standard_normals(rng, 2**15) for _ in range(16)])
    yield "an OU step", "its normal draw", draws / count, cpu_seconds(simulator.path) / count
    numpy = cpu_seconds(partial(rng.standard_normal, count))
    yield "that draw", "NumPy's", numpy / count, draws / count

    y = series(10**7)
    fit = partial(lstat.fit, y, method="ls", kernel="rectangular", bandwidth=1e5, mean="zero")
    yield "least squares on 10⁷ points", "one pass", cpu_seconds(lambda: y @ y), cpu_seconds(fit)

    with tempfile.TemporaryDirectory() as folder:

        def shard():
            with shards.writing(Path(folder, "shard"), "simulate") as file:
                writer = shards.BlockWriter(file, "key", range(20), {})
                for row in y.reshape(20, -1):
                    writer.append({"values": row})

        plain = partial(y.tofile, Path(folder, "plain"))
        yield "a sealed shard of 80 MB", "a plain write", cpu_seconds(plain), cpu_seconds(shard)


GROUPS = growth, threads, floors
