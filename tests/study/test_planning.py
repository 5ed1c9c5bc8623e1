from collections import Counter

import numpy as np
import pytest
from studies import ROOT, write_study

from lstat.study.design import read_design
from lstat.study.planning import (
    by_allocation,
    make_plan,
    memory_of,
    minutes_of,
    peak_bytes,
    results_folder,
)
from lstat.study.runs import Run
from lstat.study.shards import Block
from lstat.study.site import Site, read_site
from lstat.study.store import Inventory

PAPER = ROOT / "workflow" / "studies" / "paper.yaml"


def plan_of(study, results, site=None, found=None, **overrides):
    design = read_design([study], overrides)
    return make_plan(design, site or Site(), Run.latest(results), found or Inventory.of(results), 2)


def fits_of(plan):
    """How often each (scenario, N, estimator, replication) is to be made."""
    return Counter(
        (cell.scenario, cell.N, name, row)
        for shares in plan.shares.values()
        for share in shares
        for piece in share
        for cell in [plan.cells[piece.cell]]
        for name, key in cell.estimator_keys.items()
        if key in piece.keys
        for row in piece.rows
    )


@pytest.mark.parametrize(
    ("changes", "count", "is_new"),
    [
        ({"replications": 13}, 12, lambda fit: fit[3] >= 10),
        ({"replications": 4}, 0, None),
        ({"N": [16, 4, 1]}, 20, lambda fit: fit[1] == 16),
        ({"scenarios": {"more": {"curves": {"a": 1}}}}, 20, lambda fit: fit[0] == "more"),
        ({"estimators": {"qml": {"bandwidth": 100}}}, 40, lambda fit: fit[2] == "qml"),
        ({"scenarios": {"plain": {"noise": "gamma"}}}, 20, lambda fit: fit[0] == "plain"),
        ({"estimators": {"ls": {"bandwidth": 100}}}, 20, lambda fit: fit[1] == 4),
        ({"seed": 8}, 40, lambda fit: True),
        ({"ranks": 3, "shard_mb": 0.01, "description": "new"}, 0, None),
    ],
)
def test_a_change_redoes_exactly_what_depends_on_it(tmp_path, finished, changes, count, is_new):
    plan = plan_of(write_study(tmp_path, changes), finished)
    assert fits_of(plan).total() == count
    assert all(is_new(fit) for fit in fits_of(plan))
    assert [job.rule for job in plan.jobs[-2:]] == ["aggregate", "report"]


def test_a_finished_study_has_no_jobs_until_an_output_is_lost(tmp_path, finished):
    assert plan_of(tmp_path / "tiny.yaml", finished).jobs == []
    (finished / "summary.csv").unlink()
    assert [job.rule for job in plan_of(tmp_path / "tiny.yaml", finished).jobs] == [
        "aggregate",
        "report",
    ]


def test_whatever_is_missing_is_planned_exactly_once(tmp_path):
    random, study = np.random.default_rng(0), write_study(tmp_path, {"replications": 50})
    cells = read_design([study]).cells
    for _ in range(15):
        blocks, wanted = [], set()
        for cell in cells:
            edges = np.sort(random.integers(0, 60, (3, 2))).tolist()
            blocks += [Block(cell.estimator_keys["ls"], a, b + 1, "") for a, b in edges]
            absent = [row for row in range(50) if not any(a <= row <= b for a, b in edges)]
            wanted |= {(cell.scenario, cell.N, "ls", row) for row in absent}
        cut = {"ranks": int(random.integers(1, 8)), "shard_mb": 10 ** random.uniform(-3, 0)}
        assert fits_of(plan_of(study, tmp_path, None, Inventory(blocks), **cut)) == Counter(wanted)


def test_timings_of_one_cell_correct_the_plan_for_the_others(tmp_path, finished):
    assert (finished / "runs" / "timings.txt").read_text().count("\n") >= 8
    study = write_study(tmp_path, {"replications": 1010})
    key = read_design([study]).cells[0].estimator_keys["ls"]
    (finished / "runs" / "timings.txt").write_text(f"garbled\n{key} 2.000e+00\n{key} 1.")
    seconds = sum(job.cpu_seconds for job in plan_of(study, finished).jobs)
    assert seconds == pytest.approx(4 * 1000 * 2, rel=0.1)


def test_the_paper_study_stays_within_a_laptops_disk_and_memory(tmp_path):
    plan = plan_of(PAPER, tmp_path)
    assert sum(job.bytes for job in plan.jobs) > 17e9
    assert peak_bytes(plan, Site(), 2) < 3.3e9
    assert max(job.memory_mb for job in plan.jobs) < 1000


@pytest.mark.parametrize(
    ("profile", "overrides", "partition"),
    [
        ("slurm", {}, "batch"),
        ("bwunicluster3", {}, "cpu"),
        ("bwunicluster3", {"partition": "dev_cpu"}, "dev_cpu"),
        ("bwunicluster2", {}, "single"),
        ("bwunicluster2", {"ranks": 60}, "multiple"),
    ],
)
def test_requests_grow_on_retry_within_the_partition(tmp_path, profile, overrides, partition):
    site = read_site([str(ROOT / "cluster" / profile)])
    plan = plan_of(PAPER, tmp_path, site, replications=40_000, **overrides)
    assert len(plan.allocations) < 10
    name, jobs = next(iter(by_allocation(plan.jobs).items()))
    asked, limits = plan.allocations[name], site.partitions[partition]
    assert asked.partition == partition
    assert minutes_of(jobs, asked, 1) < minutes_of(jobs, asked, 2)
    assert memory_of(jobs, asked, 1) < memory_of(jobs, asked, 2)
    assert minutes_of(jobs, asked, 20) == limits.minutes
    assert memory_of(jobs, asked, 99) * asked.tasks <= 1000 * limits.memory_gb * asked.nodes


def test_a_small_study_waits_in_the_queue_once(tmp_path):
    site = read_site([str(ROOT / "cluster" / "bwunicluster3")])
    assert len(plan_of(PAPER, tmp_path, site).allocations) == 1
    with pytest.raises(ValueError, match="fits none of the partitions dev_cpu"):
        plan_of(PAPER, tmp_path, site, ranks=200, partition="dev_cpu")


@pytest.mark.parametrize("changes", [{"results": "a{b}"}, {"results": "$(x)"}, {"name": "../up"}])
def test_an_unsafe_results_folder_is_refused(tmp_path, changes):
    with pytest.raises(ValueError, match="folder"):
        results_folder(read_design([write_study(tmp_path, changes)]).study, Site())
