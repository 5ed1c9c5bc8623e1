"""The pipeline as users run it: real Snakemake, MPI and HDF5."""

import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from studies import (
    BIN,
    ODD_NAME,
    ROOT,
    assert_same_results,
    command,
    estimates_of,
    run_words,
    shard_times,
    write_study,
)

import lstat


def test_a_study_leaves_tables_and_a_report_and_no_paths(reference):
    summary = pd.read_csv(reference / "summary.csv")
    assert len(summary) == 2 * 2 * 2
    assert set(summary["scenario"]) == {"plain", "'" + ODD_NAME}  # text to a spreadsheet
    assert (summary["mise"] > summary["mise_se"]).all()
    assert "&lt;script&gt;" in (reference / "report.html").read_text(encoding="utf-8")
    assert not list(reference.parents[1].rglob("hacked"))
    assert {path.parent.name for path in reference.glob("*/*.h5")} == {"estimates"}


def test_a_replay_gives_the_stored_estimates(reference):
    study = lstat.load(reference)
    for scenario in ("plain", ODD_NAME):
        stored = study.estimates(scenario, 4).sel(replication=7)
        assert np.array_equal(
            study.replay(scenario, 4, replication=7).estimates, stored["estimate"]
        )
    assert stored["time"].values.tolist() == [100, 150, 200, 250, 300]
    truth = study.pointwise(ODD_NAME, 4)["truth"].sel(parameter="a", time=200)
    assert truth == pytest.approx(0.4)
    with pytest.raises(ValueError, match="Name the N: 1, 4"):
        study.estimates("plain")


def test_plain_snakemake_on_five_ranks_gives_the_same_bits(tmp_path, reference):
    study, results = write_study(tmp_path), tmp_path / "two words, it's"
    words = [BIN / "snakemake", "-s", ROOT / "Snakefile", "--cores", "2", "--until", "aggregate"]
    words += ["--configfile", study, "--config", f"results={results}", "ranks=5"]
    subprocess.run(words, cwd=tmp_path, check=True, env=os.environ | {"PATH": os.defpath})
    assert len(shard_times(results)) == 5
    assert_same_results(results, reference)


def test_a_study_grown_in_steps_equals_one_run_at_once(tmp_path, reference):
    write_study(tmp_path, {"replications": 6, "N": 4, "seed": 7, "keep_paths": True, "ranks": 2})
    command(tmp_path, *run_words())
    results = tmp_path / "results" / "tiny"
    before = shard_times(results)
    assert len(list(results.glob("paths/*.h5"))) == 2
    write_study(tmp_path, {"ranks": 1})
    command(tmp_path, *run_words())
    assert before.items() < shard_times(results).items()
    assert_same_results(results, reference)


@pytest.mark.slow
def test_kept_paths_serve_a_new_estimator_without_a_simulate_job(tmp_path):
    write_study(tmp_path, {"keep_paths": True})
    command(tmp_path, *run_words())
    write_study(tmp_path, {"keep_paths": True, "estimators": {"new": {"bandwidth": 100}}})
    command(tmp_path, *run_words())
    results = tmp_path / "results" / "tiny"
    assert {path.suffixes[0] for path in results.glob("runs/2/*.log")} == {
        ".estimate",
        ".aggregate",
    }
    replayed = lstat.load(results).replay(ODD_NAME, 4, "new", replication=9).estimates
    assert np.array_equal(estimates_of(results)[ODD_NAME, 4, "new"][9], replayed)


def test_a_finished_study_is_left_alone(tmp_path, finished):
    assert "Nothing to be done" in command(tmp_path, "run", "tiny.yaml")
    assert "40 of 40 fitted curves done" in command(tmp_path, "status", "tiny.yaml")


@pytest.mark.parametrize("profile", ["slurm", "bwunicluster3", "bwunicluster2"])
def test_a_dry_run_needs_no_slurm_and_writes_no_results(tmp_path, profile, monkeypatch):
    write_study(tmp_path)
    for program in ("bash", "which"):
        (tmp_path / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path))
    text = command(tmp_path, "run", "tiny.yaml", "-n", "--profile", f"cluster/{profile}")
    assert all(f"rule {rule}:" in text for rule in ("simulate", "sample", "estimate", "aggregate"))
    assert not (tmp_path / "results").exists()


def test_a_bad_config_stops_before_any_job(tmp_path):
    write_study(tmp_path)
    text = command(tmp_path, "run", "tiny.yaml", "--config", "replication=3", succeeds=False)
    assert "Did you mean `replications`" in text
    assert "Traceback" not in text
    assert not (tmp_path / "results").exists()


def test_init_plan_and_doctor(tmp_path):
    (tmp_path / "cluster" / "slurm").mkdir(parents=True)
    (tmp_path / "cluster" / "slurm" / "config.yaml").write_text("jobs: 3\n")
    command(tmp_path, "init")
    assert (tmp_path / "cluster" / "slurm" / "config.yaml").read_text() == "jobs: 3\n"
    planned = command(tmp_path, "plan", "study.yaml", "--profile", "cluster/bwunicluster3")
    assert "SLURM jobs to submit: 1" in planned
    assert "two ranks that see each other" in command(tmp_path, "doctor")
