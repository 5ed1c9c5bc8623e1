"""lstat in a clean environment, far from any checkout."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from studies import ROOT

import lstat


@pytest.mark.slow
def test_the_wheel_fits_a_file_and_runs_a_study(tmp_path):
    def run(*words):
        clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.run(words, cwd=tmp_path, env=clean | {"PATH": os.defpath}, check=True)

    run(sys.executable, "-m", "venv", "clean")
    pip, program = tmp_path / "clean" / "bin" / "pip", tmp_path / "clean" / "bin" / "lstat"
    run(pip, "wheel", "--quiet", "--no-deps", ROOT)
    run(pip, "install", "--quiet", "-c", ROOT / "envs/requirements.txt", *tmp_path.glob("*.whl"))

    lstat.simulate("ou", {"a": 0.5}, np.arange(3000), seed=1).to_csv(tmp_path / "series.csv")
    run(program, "fit", "series.csv", "--out", "fit.csv")
    assert pd.read_csv(tmp_path / "fit.csv")["a"].median() == pytest.approx(0.5, abs=0.1)

    run(program, "init")
    run(program, "run", "study.yaml", "--profile", "cluster/bwunicluster3", "-n")
    run(program, "run", "study.yaml", "--config", "replications=4", "ranks=2")
    assert (tmp_path / "results" / "study" / "report.html").exists()
    assert (pd.read_csv(tmp_path / "results" / "study" / "summary.csv")["mise"] > 0).all()
