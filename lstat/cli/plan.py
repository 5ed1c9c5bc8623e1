"""``lstat plan``: the jobs, CPU time, memory and disk that a study still needs."""

import argparse
import os
from typing import TYPE_CHECKING

from lstat.cli.studies import add_study_arguments, duration, overrides, print_table, site_of, size

if TYPE_CHECKING:
    from lstat.study.plan import Plan
    from lstat.study.site import Site

_MOST_LISTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_arguments(parser, "config.yaml")
    parser.add_argument("-c", "--cores", type=int, help="of this machine; by default all")


def run(arguments: argparse.Namespace) -> None:
    from lstat.study.design import read_design
    from lstat.study.planning import make_plan, results_folder
    from lstat.study.runs import Run
    from lstat.study.store import Inventory

    design, site = read_design([arguments.study], overrides(arguments)), site_of(arguments)
    results, cores = results_folder(design.study, site), arguments.cores or os.cpu_count() or 1
    plan = make_plan(design, site, Run.latest(results), Inventory.of(results), cores)
    fits = sum(cell.replications * len(cell.estimators) for cell in plan.cells)
    print(f"{design.study.name}: {len(plan.cells):,} cells, {fits:,} fitted curves, in {results}")
    for note in plan.notes:
        print(f"Note: {note}")
    if not plan.jobs:
        print("Nothing is left to do.")
        return
    _print_stages(plan, site, cores)
    if site.is_cluster:
        _print_submissions(plan)
    else:
        print(f"Nothing is submitted: the jobs run here, on {cores} cores.")


def _print_stages(plan: "Plan", site: "Site", cores: int) -> None:
    from lstat.study.plan import RULES
    from lstat.study.planning import peak_bytes

    rows = [["stage", "jobs", "ranks", "CPU time", "core-hours", "memory a rank", "written"]]
    for rule in (*RULES, "total"):
        if jobs := [job for job in plan.jobs if rule in (job.rule, "total")]:
            seconds = sum(job.cpu_seconds for job in jobs)
            counts = [f"{len(jobs):,}", str(max(job.ranks for job in jobs))]
            memory, written = max(job.memory_mb for job in jobs), sum(job.bytes for job in jobs)
            costs = [duration(seconds), f"{seconds / 3600:,.4f}", size(1e6 * memory), size(written)]
            rows.append([rule, *counts, *costs])
    print()
    print_table(rows)
    print(
        f"\nDisk at the peak: {size(peak_bytes(plan, site, cores))}. Compiling comes on top, once."
    )


def _print_submissions(plan: "Plan") -> None:
    from lstat.study.planning import by_allocation, memory_of, minutes_of

    rows = [["stages", "partition", "batches", "nodes", "tasks", "memory a task", "time limit"]]
    for name, jobs in by_allocation(plan.jobs).items():
        asked = plan.allocations[name]
        limits = [size(1e6 * memory_of(jobs, asked, 1)), f"{minutes_of(jobs, asked, 1)} min"]
        shape = [asked.partition, str(sum(job.rule == "estimate" for job in jobs))]
        shape += [str(asked.nodes), str(asked.tasks)]
        rows.append([" ".join(dict.fromkeys(job.rule for job in jobs)), *shape, *limits])
    shown = rows if len(rows) <= _MOST_LISTED else [*rows[: _MOST_LISTED - 1], rows[-1]]
    print(f"\nSLURM jobs to submit: {len(rows) - 1}" + ("" if shown is rows else ", among them"))
    print_table(shown, left=2)
