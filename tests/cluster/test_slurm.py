"""Studies on a real SLURM: cluster/sandbox."""

import os
import re
import subprocess

import psutil
import pytest
from studies import (
    ROOT,
    assert_same_results,
    command,
    finish,
    run_words,
    shard_times,
    start,
    wait_for,
    write_study,
)

from lstat.study.design import read_design


def profiles(*names):
    return [word for name in names for word in ("--profile", str(ROOT / "cluster" / name))]


BW3 = profiles("bwunicluster3", "sandbox/openmpi")


def slurm(login, *words):
    return subprocess.run([*login, *words], capture_output=True, text=True, check=True).stdout


def jobs_in(login, folder, fields="%T"):
    """What SLURM says of the jobs submitted from this folder, oldest first."""
    lines = slurm(login, "squeue", "-h", "--states=all", "--sort=i", "-o", f"%Z|{fields}")
    return [line.partition("|")[2] for line in lines.splitlines() if line.startswith(f"{folder}|")]


def own_profile(folder, site):
    (folder / "own").mkdir()
    (folder / "own" / "config.yaml").write_text("retries: 0\n")
    (folder / "own" / "site.yaml").write_text(site)
    return "--profile", "own"


@pytest.mark.slow
def test_bwunicluster3_runs_a_study_as_one_job_with_open_mpi(tmp_path, login, reference):
    write_study(tmp_path, {"ranks": 2, "results": "two words", "shard_mb": 0.13})
    command(tmp_path, "run", "tiny.yaml", *BW3, through=login)
    assert jobs_in(login, tmp_path, "%T %P %D %C") == ["COMPLETED cpu 1 4"]
    assert (tmp_path / "two words" / "report.html").exists()
    assert not list(tmp_path.rglob("hacked"))
    assert_same_results(tmp_path / "two words", reference)


def test_a_job_spans_two_nodes(tmp_path, login, reference):
    write_study(tmp_path, {"ranks": 2})
    command(tmp_path, *run_words(*profiles("slurm", "sandbox/two-nodes")), through=login)
    (log,) = tmp_path.glob("results/tiny/runs/1/*.estimate.log")
    assert set(re.findall(r"of 2 on (\w+)", log.read_text())) == {"old1", "old2"}
    assert_same_results(tmp_path / "results" / "tiny", reference)


@pytest.mark.slow
def test_a_mismatched_launcher_fails_at_once_and_names_the_fix(tmp_path, login):
    write_study(tmp_path, {"ranks": 2})
    wrong = *profiles("slurm", "sandbox/two-nodes"), *own_profile(tmp_path, "launcher: srun")
    text = command(tmp_path, *run_words(*wrong), through=login, succeeds=False)
    assert "2 ranks were asked for, but MPI sees 1" in text
    assert "Set `launcher`" in text
    assert not list(tmp_path.rglob("*.h5"))


@pytest.mark.parametrize("profile", ["bwunicluster3", "bwunicluster2"])
def test_doctor_finds_the_partitions_as_the_profile_describes_them(tmp_path, login, profile):
    text = command(tmp_path, "doctor", *profiles(profile, "sandbox/openmpi"), through=login)
    assert "Open MPI" in text
    assert "it would accept a full node" in text


def test_doctor_finds_a_wrong_launcher_and_a_wrong_limit(tmp_path, login):
    wrong = own_profile(tmp_path, "launcher: mpiexec\npartitions: {cpu: {minutes: 9000}}")
    text = command(tmp_path, "doctor", *BW3, *wrong, through=login, succeeds=False)
    assert "FAIL  launcher" in text
    assert "Correct `cpu`" in text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "shape"),
    [
        ({"ranks": 1}, "single 1 4"),
        ({"ranks": 60}, "multiple 2 120"),
        ({"ranks": 40, "partition": "dev_single"}, "dev_single 1 80"),
        ({"ranks": 80, "partition": "dev_multiple"}, "dev_multiple 2 160"),
    ],
)
def test_the_jobs_of_bwunicluster2_are_accepted(tmp_path, login, changes, shape):
    write_study(tmp_path, changes)
    words = run_words(*profiles("bwunicluster2"))
    driver = start(tmp_path, *words, through=login)  # its jobs start, and fail for want of modules
    try:
        wait_for(lambda: jobs_in(login, tmp_path))
    finally:
        kill(driver)
    assert jobs_in(login, tmp_path, "%P %D %C")[0] == shape


@pytest.mark.slow
def test_a_dev_queue_is_never_overfilled(tmp_path, login, reference):
    study = write_study(tmp_path, {"ranks": 1, "partition": "dev_cpu"})
    key = read_design([study]).cells[0].estimator_keys["ls"]
    (tmp_path / "results" / "tiny" / "runs").mkdir(parents=True)
    (tmp_path / "results" / "tiny" / "runs" / "timings.txt").write_text(f"{key} 3.500e+01\n")
    command(tmp_path, *run_words(*BW3, "--retries", "0"), through=login)
    assert len(states := jobs_in(login, tmp_path, "%T %P")) > 5
    assert set(states) == {"COMPLETED dev_cpu"}
    assert_same_results(tmp_path / "results" / "tiny", reference)


def kill(driver):
    """The driver is the child of nsenter."""
    for child in psutil.Process(driver.pid).children():
        child.kill()
    driver.wait()


def stalled_run(folder, login, *more):
    write_study(folder, {"ranks": 2})
    driver = start(folder, *run_words(*BW3, *more), fault="estimate 1 stall", through=login)
    wait_for(lambda: (folder / "stalled").exists() and shard_times(folder / "results" / "tiny"))
    return driver


def assert_one_rerun_finishes(folder, login, reference):
    results = folder / "results" / "tiny"
    before = shard_times(results)
    text = command(folder, *run_words(*BW3), through=login)
    assert before.items() < shard_times(results).items()
    assert_same_results(results, reference)
    return text


@pytest.mark.slow
def test_scancel(tmp_path, login, reference):
    driver = stalled_run(tmp_path, login, "--retries", "0")
    slurm(login, "scancel", *jobs_in(login, tmp_path, "%i"))
    finish(driver, succeeds=False)
    assert "was cancelled" in command(tmp_path, "status", "tiny.yaml", through=login)
    assert_one_rerun_finishes(tmp_path, login, reference)


@pytest.mark.slow
def test_a_job_past_its_time_limit_is_submitted_again_with_more(tmp_path, login, reference):
    driver = stalled_run(tmp_path, login)
    ((job, limit),) = (line.split() for line in jobs_in(login, tmp_path, "%i %l"))
    slurm(login, "scontrol", "update", f"JobId={job}", "TimeLimit=1")
    wait_for(lambda: "TIMEOUT" in jobs_in(login, tmp_path))
    (tmp_path / "resume").touch()
    finish(driver)
    assert jobs_in(login, tmp_path) == ["TIMEOUT", "COMPLETED"]
    longer = jobs_in(login, tmp_path, "%l")[1]
    assert int(longer.partition(":")[0]) > int(limit.partition(":")[0])
    assert_same_results(tmp_path / "results" / "tiny", reference)


@pytest.mark.slow
def test_the_jobs_of_a_killed_driver_are_cancelled(tmp_path, login, reference):
    kill(stalled_run(tmp_path, login))
    assert "estimate 1 running" in command(tmp_path, "status", "tiny.yaml", through=login)
    assert "Cancelling the SLURM jobs" in assert_one_rerun_finishes(tmp_path, login, reference)
    assert jobs_in(login, tmp_path) == ["CANCELLED", "COMPLETED"]


@pytest.mark.slow
def test_the_driver_runs_as_a_job(tmp_path, login, reference):
    write_study(tmp_path, {"ranks": 2})
    words = run_words(*BW3, "--submit")
    assert "is SLURM job" in command(tmp_path, *words, fault="estimate 1 stall", through=login)
    wait_for((tmp_path / "stalled").exists)
    assert "in use" in command(tmp_path, *run_words(*BW3), through=login, succeeds=False)
    (tmp_path / "resume").touch()
    wait_for(lambda: not {"RUNNING", "COMPLETING"} & set(jobs_in(login, tmp_path)))
    assert jobs_in(login, tmp_path) == ["COMPLETED", "COMPLETED"]
    assert_same_results(tmp_path / "results" / "tiny", reference)


@pytest.mark.slow
def test_the_setup_script_builds_against_the_sites_mpi(tmp_path, sandbox):
    setup = ["bash", ROOT / "cluster" / "setup.sh", ROOT / "cluster" / "sandbox" / "openmpi"]
    environment = os.environ | {"MPICC": "mpicc.openmpi"}
    subprocess.run(setup, cwd=tmp_path, env=environment, check=True)
    ask = "source .venv/enter; python -c 'from mpi4py import MPI; print(MPI.get_vendor())'"
    assert b"Open MPI" in subprocess.check_output(["bash", "-c", ask], cwd=tmp_path)
    assert not (tmp_path / ".venv" / "bin" / "mpiexec").exists()
