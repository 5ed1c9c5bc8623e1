"""After any fault, the same command ends in the estimates of a run that had none."""

import os
import subprocess
from pathlib import Path

import psutil
import pytest
from studies import (
    BIN,
    assert_same_results,
    command,
    finish,
    run_words,
    shard_times,
    start,
    wait_for,
    write_study,
)

from lstat.study.runs import Run

TWO_BATCHES = {"ranks": 2, "shard_mb": 0.13}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("estimate 2 raise", "rank 1: ArithmeticError: planted fault"),
        pytest.param("simulate 1 kill", "simulate 1 failed", marks=pytest.mark.slow),
        pytest.param("estimate 1 kill", "estimate 1 failed", marks=pytest.mark.slow),
    ],
)
def test_a_failed_rank_loses_only_its_own_work(tmp_path, reference, fault, cause):
    write_study(tmp_path, TWO_BATCHES)
    results = tmp_path / "results" / "tiny"
    command(tmp_path, *run_words("--keep-going"), fault=fault, succeeds=False)
    status = command(tmp_path, "status", str(results))
    assert cause in status
    assert Path(status.partition("log: ")[2].splitlines()[0]).exists()
    before = shard_times(results)
    assert len(before) == (3 if "estimate" in fault else 2)
    command(tmp_path, *run_words())
    assert before.items() < shard_times(results).items()
    assert_same_results(results, reference)
    assert not list(results.rglob("*.part"))
    if "estimate" in fault:  # the failed rank's paths were still there
        assert not list(results.glob("runs/2/*.simulate.log"))


@pytest.mark.parametrize("damage", [pytest.param("cut", marks=pytest.mark.slow), "flip"])
def test_a_damaged_shard_is_redone(tmp_path, finished, reference, damage):
    (shard,) = shard_times(finished)
    content = bytearray(shard.read_bytes())
    content[len(content) // 2] ^= 1
    shard.write_bytes(content if damage == "flip" else content[:2000])
    assert f"damaged: {shard}" in command(tmp_path, "status", str(finished))
    assert "is damaged" in command(tmp_path, *run_words())
    assert_same_results(finished, reference)


def test_a_live_run_is_left_alone_and_a_killed_one_is_taken_over(tmp_path, reference):
    write_study(tmp_path, {"ranks": 2})
    results = tmp_path / "results" / "tiny"
    driver = start(tmp_path, *run_words(), fault="estimate 1 stall")
    try:
        wait_for(lambda: (tmp_path / "stalled").exists() and shard_times(results))
        assert "is in use by another run" in command(tmp_path, *run_words(), succeeds=False)
        assert "estimate 1 running" in command(tmp_path, "status", str(results))
        orphan = psutil.Process(int((tmp_path / "stalled").read_text()))
        driver.kill()
        command(tmp_path, *run_words())
    finally:
        driver.kill()
        driver.wait()
        (tmp_path / "resume").touch()
    wait_for(lambda: not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE)
    assert_same_results(results, reference)


@pytest.mark.slow
def test_paths_damaged_during_a_run_are_drawn_again(tmp_path, reference):
    write_study(tmp_path, {"ranks": 2})
    results = tmp_path / "results" / "tiny"
    driver = start(tmp_path, *run_words(), fault="simulate 1 stall")
    wait_for(lambda: (tmp_path / "stalled").exists() and list(results.glob("paths/*.h5")))
    os.truncate(next(results.glob("paths/*.h5")), 9000)
    (tmp_path / "resume").touch()
    finish(driver)
    assert_same_results(results, reference)


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["simulate", "estimate"])
def test_a_full_disk(tmp_path, reference, stage):
    if subprocess.run(["unshare", "-rm", "true"]).returncode and not os.environ.get("CI"):
        pytest.skip("a small file system needs a mount namespace")
    write_study(tmp_path, {"ranks": 2, "results": "small"})
    run = " ".join(["$0", *run_words()])
    script = f"""
        mkdir small && mount -t tmpfs -o size=4m none small || exit 1
        FAULT="{stage} 1 fill" {run} && exit 1
        rm small/filler && {run} && cp -r small copy"""
    subprocess.run(["unshare", "-rm", "sh", "-c", script, BIN / "lstat"], cwd=tmp_path, check=True)
    assert_same_results(tmp_path / "copy", reference)


def test_of_two_runs_that_start_together_one_is_refused(tmp_path):
    Run(tmp_path, 1).claim(None)
    with pytest.raises(ValueError, match=f"in use by another run .process {os.getpid()}"):
        Run(tmp_path, 1).claim(None)
    Run(tmp_path, 1).end()
    assert Run.latest(tmp_path).live_driver() is None


def test_a_run_on_another_machine_is_live_until_it_falls_silent(tmp_path):
    record = tmp_path / "runs" / "1" / "driver.json"
    record.parent.mkdir(parents=True)
    record.write_text('{"host": "elsewhere", "job": null, "pid": 1, "started": 0}')
    assert Run.latest(tmp_path).live_driver() == "process 1 on elsewhere"
    os.utime(record, (0, 0))
    assert Run.latest(tmp_path).live_driver() is None
