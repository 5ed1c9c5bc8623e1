"""The pipeline beside its plan: ``python -m benchmarks.studies [costs] [ranks] [planning]``.

Each study runs in a temporary folder, after a small run that fills the compiler's cache.
"""

import csv
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lstat.study.design import read_design
from lstat.study.planning import make_plan, peak_bytes
from lstat.study.runs import Run
from lstat.study.site import Site
from lstat.study.store import Inventory

ROOT = Path(__file__).parents[1]
STUDIES = ROOT / "workflow" / "studies"
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "2"]


class Usage(NamedTuple):
    wall: float
    cpu: float
    disk: float
    stages: dict[str, float]  # wall seconds by rule
    memory_mb: float  # of the largest job, over its ranks


def _bytes_in(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(OSError):  # deleted meanwhile
            total += 512 * path.stat().st_blocks
    return total


def _children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _jobs(folder: Path) -> tuple[dict[str, float], float]:
    """What Snakemake's benchmark files say."""
    seconds, memory = Counter(), 0.0
    for path in folder.glob("results/*/runs/*/*.tsv"):
        (row,) = csv.DictReader(path.read_text().splitlines(), delimiter="\t")
        seconds[path.name.split(".")[1]] += float(row["s"])
        memory = max(memory, float(row["max_rss"].replace("NA", "0")))
    return seconds, memory


def measure(*words: str | Path) -> Usage:
    with tempfile.TemporaryDirectory() as folder:
        began, spent, peak = time.perf_counter(), _children(), 0
        with subprocess.Popen(
            [*SNAKEMAKE, *words], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            while process.poll() is None:
                peak = max(peak, _bytes_in(Path(folder, "results")))
                time.sleep(0.1)
        if process.returncode:
            raise RuntimeError(f"snakemake {words} failed")
        return Usage(time.perf_counter() - began, _children() - spent, peak, *_jobs(Path(folder)))


def run(study: Path, *more: str) -> Usage:
    return measure("--snakefile", ROOT / "Snakefile", "--configfile", study, *more)


def costs() -> None:
    print("study         CPU-seconds: planned  measured    peak GB: planned  measured   wall")
    others = (STUDIES / f"{name}.yaml" for name in ("paper", "schemes", "carma-rate"))
    for study in (ROOT / "config.yaml", *others):
        run(study, "--until", "estimate", "--config", "replications=1")
        plan = make_plan(read_design([study]), Site(), Run(Path("none"), 0), Inventory(), 2)
        seconds, disk = sum(job.cpu_seconds for job in plan.jobs), peak_bytes(plan, Site(), 2)
        used = run(study)
        print(
            f"{study.stem:26}{seconds:8.0f}{used.cpu:10.0f}"
            f"{disk / 1e9:20.3f}{used.disk / 1e9:10.3f}{used.wall:6.0f} s"
        )


def ranks() -> None:
    """The three stages that grow with the study, without aggregate and report."""
    for study in (STUDIES / "gaps.yaml", STUDIES / "paper.yaml"):
        run(study, "--until", "estimate", "--config", "replications=1")
        one, two = (
            run(study, "--cores", count, "--until", "estimate", "--config", f"ranks={count}").wall
            for count in "12"
        )
        print(
            f"{study.stem}: one rank {one:.0f} s, two {two:.0f} s: {one / two:.2f} times",
            flush=True,
        )


def planning() -> None:
    with tempfile.NamedTemporaryFile("w") as trivial:
        print('rule all:\n    output: "x"\n    shell: "touch x"', file=trivial, flush=True)
        floor = measure("--snakefile", trivial.name, "-n").cpu
    for profile in ("local", "bwunicluster3"):
        options = "-n", "--profile", str(ROOT / "cluster" / profile), "--config"
        cpu = run(STUDIES / "paper.yaml", *options, "replications=40000").cpu
        print(f"100 times the paper, {profile}: {cpu:.1f} s, {cpu / floor:.1f} trivial dry runs")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (costs, ranks, planning)}
    for name in sys.argv[1:] or parts:
        parts[name]()
