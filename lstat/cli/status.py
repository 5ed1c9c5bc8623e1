"""``lstat status``: what is done, running, failed and missing."""

import argparse
from collections import Counter

from lstat.cli.studies import add_study_arguments, overrides, print_table, site_of

_STATES = ("done", "running", "queued", "failed", "missing")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_arguments(parser, "config.yaml")
    parser.epilog = "A results folder may stand in place of the study file."


def run(arguments: argparse.Namespace) -> None:
    from lstat.study.plan import RULES, Plan
    from lstat.study.runs import Run
    from lstat.study.status import job_states
    from lstat.study.store import Inventory, Store

    results, cells = arguments.study.resolve(), None
    if not results.is_dir():
        from lstat.study.design import read_design
        from lstat.study.planning import results_folder

        design = read_design([arguments.study], overrides(arguments))
        results, cells = results_folder(design.study, site_of(arguments)), design.cells
    latest = Run.latest(results)
    if not (latest.folder / "plan.json").exists():
        print(f"No run has started in {results}.")
        return
    plan, found = Plan.read(latest.folder / "plan.json"), Inventory.of(results)
    store, cells = Store(found.blocks), cells or plan.cells
    wanted = [(key, cell.replications) for cell in cells for key in cell.estimator_keys.values()]
    total = sum(count for _, count in wanted)
    missing = sum(len(gap) for key, count in wanted for gap in store.missing(key, count))
    print(f"{results}: {total - missing:,} of {total:,} fitted curves done, {missing:,} missing")
    for path in found.damaged:
        print(f"damaged: {path}")

    driver, states = latest.live_driver(), job_states(plan)
    print(f"\nRun {latest.number} " + (f"is live: {driver}" if driver else "has ended"))
    counts = Counter((state.job.rule, state.state) for state in states)
    print_table([["", *_STATES], *([r, *(str(counts[r, s]) for s in _STATES)] for r in RULES)])
    for state in states:
        if state.state in ("running", "queued", "failed"):
            print(state)
    if not driver:
        report = results / "report.html"
        finished = not missing and states[-1].state == "done" and report.exists()
        print(f"\nThe report is {report}" if finished else "\nRun the study again to finish it.")
