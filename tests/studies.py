"""A tiny study, and running it as a user would."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import yaml

import lstat
from lstat.study.reading import merged

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
ODD_NAME = "=a b;$(touch hacked) `x` 'q' \"<script>\" {c} /../%j"

# A user's file, which every rank imports. With FAULT="stage batch action" it also makes
# rank 1 of that job fail while its shard is half written.
OWN_FILE = """
import os, signal, sys, time
from pathlib import Path
import numpy as np

def rate(t):
    return 0.5 + 0.2 * np.sin(t / 50)

def tent(x):
    return np.maximum(1 - np.abs(x), 0)

def _fail(action):
    if action == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if action == "raise":
        raise ArithmeticError("planted fault")
    if action == "fill":
        with open(Path(sys.argv[1]).parents[2] / "filler", "wb") as filler:
            try:
                while True:
                    os.write(filler.fileno(), bytes(4096))
            except OSError:
                return
    Path("stalled").write_text(str(os.getpid()))
    for _ in range(3000):
        time.sleep(0.1)
        if Path("resume").exists():
            return

_stage, _batch, _action = os.environ.get("FAULT", "- - -").split()
if sys.argv[0].endswith(_stage + ".py") and sys.argv[-1].endswith("-" + _batch):
    from mpi4py import MPI
    from lstat.study.shards import BlockWriter

    _append, _calls = BlockWriter.append, []

    def _faulty(self, row):
        _append(self, row)
        _calls.append(row)
        if len(_calls) == 3 and MPI.COMM_WORLD.rank == 1:
            time.sleep(0.5)  # the other rank finishes first
            _fail(_action)

    BlockWriter.append = _faulty
"""

TINY = {
    "seed": 7,
    "replications": 10,
    "N": [1, 4],
    "simulation": {"span": [0, 400]},
    "at": {"span": [100, 300], "points": 5},
    "scenarios": {
        "plain": {"curves": {"a": "own.py:rate"}},
        ODD_NAME: {
            "curves": {"a": "0.5 - t / 2000"},
            "noise": {"law": "nig", "alpha": 3, "beta": 1, "delta": 2},
            "sampling": {"gaps": {"fraction": 0.1}},
        },
    },
    "estimators": {
        "ls": {"method": "ls", "kernel": "own.py:tent", "bandwidth": "100/sqrt(N)", "mean": "zero"}
    },
}


def write_study(folder, changes=None, base=TINY):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "own.py").write_text(OWN_FILE)
    (folder / "tiny.yaml").write_text(
        yaml.safe_dump(merged([base, changes or {}]), sort_keys=False)
    )
    return folder / "tiny.yaml"


def start(folder, *words, fault=None, through=()):
    """Start ``lstat WORDS`` in the folder; output goes to a file, which orphans cannot block."""
    output = folder / f"output-{time.monotonic_ns()}.txt"
    with output.open("w") as stream:
        process = subprocess.Popen(
            [*through, BIN / "lstat", *words],
            cwd=folder,
            env=os.environ | ({"FAULT": fault} if fault else {}),
            stdout=stream,
            stderr=subprocess.STDOUT,
        )
    process.output = output
    return process


def finish(process, succeeds=True):
    try:
        process.wait(timeout=400)
    finally:
        process.kill()
    text = process.output.read_text()
    assert (process.returncode == 0) == succeeds, text
    return text


def command(folder, *words, succeeds=True, **options):
    return finish(start(folder, *words, **options), succeeds)


def run_words(*more):
    """Up to the tables: drawing the report would take as long as the rest."""
    return "run", "tiny.yaml", "--until", "aggregate", *more


def wait_for(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def estimates_of(results):
    study = lstat.load(results)
    return {series: study.estimates(*series)["estimate"].values for series in study.series}


def assert_same_results(results, reference):
    ours, theirs = estimates_of(results), estimates_of(reference)
    assert ours.keys() == theirs.keys()
    for series, values in theirs.items():
        assert np.isfinite(values).all()
        assert ours[series].tobytes() == values.tobytes(), series
    assert (results / "summary.csv").read_text() == (reference / "summary.csv").read_text()


def shard_times(results):
    return {path: path.stat().st_mtime_ns for path in results.glob("estimates/*.h5")}


_references = []


def reference_results(tmp_path_factory):
    """The tiny study, run once on one rank with no fault."""
    if not _references:
        folder = write_study(tmp_path_factory.mktemp("reference")).parent
        command(folder, "run", "tiny.yaml", "--config", "ranks=1")
        _references.append(folder / "results" / "tiny")
    return _references[0]
