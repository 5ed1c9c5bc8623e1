"""Whole commands, files and studies."""

import os
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv

import lstat
from benchmarks import celerite, fits, simulation, studies
from benchmarks.fits import series
from benchmarks.timing import cpu_seconds

LSTAT = str(Path(sys.executable).with_name("lstat"))
PAPER_N = (1, 4, 16, 64, 256)


def process_seconds(*command, **environment):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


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
    used = studies.run(paper)
    yield "the paper's study, with its report", "Euler loop + celerite2", baseline, used.cpu
    for stage, seconds in used.stages.items():
        yield f"its {stage} stage, wall time", "the whole", used.wall, seconds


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


def reading():
    """Minutes, four columns of noise, and the series."""
    rows, rng = 9_000_000, np.random.default_rng(5)
    columns = {"time": np.datetime64("2001-01-01", "s") + 60 * np.arange(rows)}
    columns |= {name: rng.normal(size=rows) for name in "abcd"} | {"level": series(rows)}
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        pyarrow.csv.write_csv(pyarrow.table(columns), file.name)
        np.testing.assert_array_equal(lstat.read(file.name, "level").values, columns["level"])
        peer = partial(pd.read_csv, file.name, usecols=["time", "level"], parse_dates=["time"])
        yield (
            f"reading a CSV file of {os.path.getsize(file.name) / 1e9:.1f} GB",
            "pandas",
            cpu_seconds(peer, 1),
            cpu_seconds(partial(lstat.read, file.name, "level"), 1),
        )


GROUPS = command, reading, study
