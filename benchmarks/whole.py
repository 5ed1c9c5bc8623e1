"""Whole commands and studies, the features that have no peer, and growth with size."""

import os
import resource
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import lstat
from benchmarks import celerite, fits, simulation, studies
from benchmarks.timing import cpu_seconds

LSTAT = str(Path(sys.executable).with_name("lstat"))
PAPER_N = (1, 4, 16, 64, 256)


def process_seconds(*command, **environment):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def series(count):
    times = np.linspace(0, 2000, count)
    path = lstat.simulate("ou", {"a": "0.5 + 0.3*sin(t/300)"}, times, N=(count - 1) / 2000, seed=2)
    return path.to_numpy()


def study():
    """The peer simulates each path once, and fits the windows of the paper's own four tables."""
    observations = 400 * sum(2000 * N for N in PAPER_N)
    baseline = sum(
        scenarios * observations * simulation.euler_seconds(model, noise)
        for model, scenarios in (("ou", 3), ("two_rate", 1))
        for noise in ("gaussian", simulation.NIG)
    )
    for N in PAPER_N:
        times = np.arange(800 * N**0.5 + 1)
        for model, truth, curves in (("ou", [0.4], 6), ("two_rate", [-0.45, -3.1], 8)):
            box = list(fits.BOX.values()) if model == "two_rate" else None
            samples = [fits.constant(model, truth, times, seed).to_numpy() for seed in range(5)]
            costs = [
                cpu_seconds(partial(celerite.fit, model, times, y, truth, box), 1) for y in samples
            ]
            baseline += curves * 400 * 101 * np.mean(costs)
    paper = studies.STUDIES / "paper.yaml"
    studies.run(paper, "--until", "estimate", "--config", "replications=1")
    yield (
        "the paper's study, with its report",
        "Euler loop + celerite2",
        baseline,
        studies.run(paper).cpu,
    )


def command():
    with tempfile.TemporaryDirectory() as folder:
        file, cache = f"{folder}/series.csv", f"{folder}/cache"
        dates = pd.date_range("1990-01-01", periods=10_000, name="date")
        pd.Series(series(10_000), dates, name="level").to_csv(file)
        cold, *warm = (process_seconds(LSTAT, "fit", file, NUMBA_CACHE_DIR=cache) for _ in range(4))
    imports = min(
        process_seconds(sys.executable, "-c", "import numba, pandas, scipy.linalg")
        for _ in range(3)
    )
    yield "`lstat fit` on 10,000 rows", "importing numba, pandas and SciPy", imports, min(warm)
    yield "the same, compiling first", "importing numba, pandas and SciPy", imports, cold


def features():
    y = series(20_000)
    plain = partial(lstat.fit, y, bandwidth=2000)
    own = lstat.StateSpace(
        lambda a1, a2: ([[0, 1], [-a2, -a1]], [1, 0], [0, 1]), {"a1": (0.05, 9), "a2": (0.05, 9)}
    )
    smooth = partial(
        lstat.fit, fits.constant("carma(2,0)", [0.9, 0.6], np.arange(20_000)), bandwidth=2000
    )
    yield (
        "a user's model",
        "the built-in one",
        *(cpu_seconds(partial(smooth, model=m)) for m in ("carma(2,0)", own)),
    )
    squares = lstat.Contrast(lambda y, step, a: (y[1:] - np.exp(-a * step) * y[:-1]) ** 2, memory=1)
    baseline = cpu_seconds(plain)
    for name, work in {
        "a user's contrast": partial(plain, method=squares),
        "Huber's contrast": partial(plain, method="huber"),
        "with standard errors": lambda: plain().std_err,
        "with simultaneous bands": lambda: plain().conf_int(simultaneous=True),
        "with the constancy test": lambda: plain().constancy_test(),
        "with 100 forecasts": lambda: plain().forecast(100),
    }.items():
        yield f"{name}, 20,000 points", "the plain fit", baseline, cpu_seconds(work, 1)


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth():
    """Each row's peer is the same work at a tenth of the size, so 0.1× is linear."""
    short, long = series(10**6), series(10**7)
    gapped = [
        np.where(np.random.default_rng(1).random(len(y)) < 0.3, np.nan, y) for y in (short, long)
    ]
    for name, pair in (("complete", (short, long)), ("30 % missing", gapped)):
        works = [lambda y=y: lstat.fit(y).conf_int() for y in pair]
        memory = " from ".join(f"{peak_bytes(work) / 1e6:.0f}" for work in works[::-1])
        yield (
            f"default fit, 10⁷ points, {name} ({memory} MB)",
            "10⁶ points",
            *(cpu_seconds(work, 2) for work in works),
        )
    y = fits.constant("two_rate", [-0.4, -3], np.arange(10**5)).to_numpy()
    works = [
        partial(lstat.fit, y, model="two_rate", bandwidth=2000, at=np.linspace(0, 1e5, count))
        for count in (1000, 10_000)
    ]
    yield "two_rate, 10,000 windows", "1,000 windows", *map(cpu_seconds, works)


GROUPS = command, features, growth, study
