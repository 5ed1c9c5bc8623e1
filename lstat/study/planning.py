"""From a design and what its folder already holds to a plan."""

import json
import math
import shlex
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from lstat.study import cost, outputs
from lstat.study.cells import Cell
from lstat.study.config import Study
from lstat.study.design import Design
from lstat.study.keys import key_of
from lstat.study.plan import Allocation, Job, Plan, token_of
from lstat.study.runs import Run
from lstat.study.site import Partition, Site
from lstat.study.store import Inventory, Store
from lstat.study.timings import seconds_by_key
from lstat.study.work import Priced, into_batches, into_shares, missing_work

# A rank is worth starting for this much work, and a SLURM job is worth its wait in the queue.
_RANK_SECONDS = {"local": 1.0, "slurm": 60.0}
_JOB_SECONDS = (300.0, 3600.0)
_TIME_MARGIN = 3
_COMPILE_MINUTES = 5
_REPORT_MB = 1000
_LONGEST_CHAIN = 150
_MOST_BATCHES = 20_000
_UNSAFE = set('{}"$`\\\n')  # Snakemake hands the path through patterns and nested shells


def results_folder(study: Study, site: Site) -> Path:
    if study.results is None and (set(study.name) & set("/\\") or study.name.startswith(".")):
        raise ValueError(f"`name` is {study.name!r}, no name for a folder. Set `results` as well.")
    folder = Path(study.results or _workspace(site) / "results" / study.name).expanduser().resolve()
    if unsafe := _UNSAFE & set(str(folder)):
        raise ValueError(
            f"Snakemake cannot handle {min(unsafe)!r} in the results folder {folder}. "
            "Choose another with --config results=DIR."
        )
    if folder.is_file():
        raise ValueError(f"The results folder {folder} is a file. Choose another.")
    return folder


def _workspace(site: Site) -> Path:
    """The site's workspace, or the working directory on a machine without its command."""
    if site.workspace is None:
        return Path()
    try:
        found = subprocess.run(shlex.split(site.workspace), capture_output=True, text=True)
    except FileNotFoundError:
        return Path()
    if found.returncode or not found.stdout.strip():
        raise ValueError(
            f"`{site.workspace}` found no workspace. Allocate one, as docs/cluster.md shows, "
            "or choose a folder with --config results=DIR."
        )
    return Path(found.stdout.strip())


def make_plan(design: Design, site: Site, latest: Run, found: Inventory, cores: int) -> Plan:
    """The plan of the run that follows ``latest``."""
    study, cells, store, results = design.study, design.cells, Store(found.blocks), latest.results
    work = missing_work(cells, store, study.keep_paths, seconds_by_key(cells, results))
    token, config = token_of(results), study.model_dump(mode="json")
    digest = _digest(design)
    shares, jobs, allocations = {}, [], {}
    ranks = _ranks(work, study, site, cores)
    seconds = _job_seconds(work, study, site, ranks)
    disk = _batch_bytes(study, site, results, ranks, cores)
    for number, batch in enumerate(_batches(work, disk, seconds * ranks), 1):
        name = f"{token}-{number}"
        split = into_shares(batch, study.ranks or min(ranks, _replications(batch)))
        shares[name] = [[item.piece for item in share] for share in split]
        jobs += _stage_jobs(name, split, cells)
    if site.is_cluster:
        jobs = _chained(jobs, seconds)
    if work or not outputs.are_current(results, digest):
        final = _final_jobs(f"{token}-all", cells, study, site, ranks)
        alone = len(by_allocation(jobs)) != 1
        jobs += [job if alone else replace(job, allocation=jobs[0].allocation) for job in final]
    if site.is_cluster:
        for name, members in by_allocation(jobs).items():
            allocations[name] = _allocate(members, site, study.partition)
    inputs = {key for item in work for key in _input_keys(cells[item.piece.cell])}
    return Plan(
        results=str(results),
        run_number=latest.following.number,
        config=config,
        site=site.model_dump(mode="json"),
        cells=cells,
        notes=design.notes,
        published=design.published,
        digest=digest,
        shares=shares,
        stored=[block for block in found.blocks if block.key in inputs],
        jobs=jobs,
        allocations=allocations,
    )


def by_allocation(jobs: Sequence[Job]) -> dict[str, list[Job]]:
    grouped: dict[str, list[Job]] = {}
    for job in jobs:
        grouped.setdefault(job.allocation, []).append(job)
    return grouped


def minutes_of(jobs: Sequence[Job], allocation: Allocation, attempt: int) -> int:
    """The time that a SLURM job asks for. It doubles with each attempt."""
    first = _COMPILE_MINUTES + _TIME_MARGIN * sum(job.seconds for job in jobs) / 60
    return min(math.ceil(first * 2 ** (attempt - 1)), allocation.most_minutes)


def memory_of(jobs: Sequence[Job], allocation: Allocation, attempt: int) -> int:
    """The megabytes that a task asks for, with room for compiling. They grow with each attempt."""
    return min(2 * attempt * max(job.memory_mb for job in jobs), allocation.most_memory_mb)


def peak_bytes(plan: Plan, site: Site, cores: int) -> float:
    """The most that the run adds to the results folder."""
    passing: dict[str, float] = defaultdict(float)
    lasting = 0.0
    for job in plan.jobs:
        if job.rule in ("simulate", "sample") and not plan.config["keep_paths"]:
            passing[job.batch] += 0 if site.scratch else job.bytes
        else:
            lasting += job.bytes
    ranks = max((job.ranks for job in plan.jobs), default=1)
    at_once = max(1, (site.max_cores if site.is_cluster else cores) // ranks)
    return lasting + sum(sorted(passing.values())[-at_once:])


def _input_keys(cell: Cell) -> tuple[str, str]:
    return cell.paths_key, cell.sample_key


def _digest(design: Design) -> str:
    shown = design.study.model_dump(include={"name", "description", "figures"})
    cells = sorted(key_of(asdict(cell)) for cell in design.cells)
    return key_of([shown, cells, sorted(json.dumps(row) for row in design.published)])


def _replications(work: Sequence[Priced]) -> int:
    return sum(len(item.piece.rows) for item in work)


def _ranks(work: list[Priced], study: Study, site: Site, cores: int) -> int:
    if study.ranks:
        return study.ranks
    if site.is_cluster:
        first = next(iter(site.choices(study.partition).values()))
        memory_mb = max((item.cost.memory_mb for item in work), default=cost.START_MB)
        cores = min(first.nodes[0] * _ranks_a_node(first, site, memory_mb), site.max_cores)
    worthwhile = math.ceil(sum(item.seconds for item in work) / _RANK_SECONDS[site.scheduler])
    return max(1, min(cores, worthwhile))


def _ranks_a_node(partition: Partition, site: Site, memory_mb: float) -> int:
    fitting = int(1000 * partition.memory_gb / memory_mb)
    return min(partition.cores, site.ranks_per_node or partition.cores, fitting)


def _job_seconds(work: list[Priced], study: Study, site: Site, ranks: int) -> float:
    """How long a job should last: all run at once if they can, and none loses much if it fails."""
    shortest, longest = _JOB_SECONDS
    if not site.is_cluster:
        return shortest
    limit = min(partition.minutes for partition in site.choices(study.partition).values())
    spread = sum(item.seconds for item in work) / (max(1, site.max_cores // ranks) * ranks)
    return min(max(spread, shortest), longest, 60 * limit / (2 * _TIME_MARGIN))


def _chained(jobs: list[Job], seconds: float) -> list[Job]:
    """Batches that the disk keeps short follow each other in one SLURM job."""
    chains: list[list[Job]] = []
    for batch in by_allocation(jobs).values():
        longer = (chains[-1] if chains else []) + batch
        fits = len(longer) <= _LONGEST_CHAIN and sum(job.seconds for job in longer) < 1.2 * seconds
        if not (chains and fits):
            chains.append([])
        chains[-1] += batch
    return [replace(job, allocation=chain[0].batch) for chain in chains for job in chain]


def nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if path.exists())


def _batch_bytes(study: Study, site: Site, results: Path, ranks: int, cores: int) -> float:
    if study.shard_mb:
        return study.shard_mb * 1e6 * ranks
    if site.is_cluster:
        return site.disk_gb * 1e9
    room = max(shutil.disk_usage(nearest_existing(results)).free / 2, 1e8)
    return min(site.disk_gb * 1e9, room) / max(1, cores // ranks)  # that many run at once


def _batches(work: list[Priced], disk: float, seconds: float) -> list[list[Priced]]:
    paths = sum(min(item.cost.passing_bytes, disk) * len(item.piece.rows) for item in work)
    if max(paths / disk, sum(item.seconds for item in work) / seconds) > _MOST_BATCHES:
        raise ValueError(
            f"This study would take more than {_MOST_BATCHES:,} batches. Raise `shard_mb` or "
            "`ranks`, use a cluster profile, or run fewer replications."
        )
    return into_batches(work, disk, seconds)


def _stage_jobs(batch: str, shares: list[list[Priced]], cells: list[Cell]) -> list[Job]:
    items = [item for share in shares for item in share]
    memory_mb = math.ceil(max(item.cost.memory_mb for item in items))
    needed = {
        "simulate": any(cells[item.piece.cell].paths_key in item.piece.keys for item in items),
        "sample": any(cells[item.piece.cell].sample_key in item.piece.keys for item in items),
        "estimate": True,
    }
    jobs = []
    for stage in filter(needed.get, cost.STAGES):
        loads = [
            cost.START_SECONDS[stage]
            + sum(len(item.piece.rows) * item.cost.seconds[stage] for item in share)
            for share in shares
        ]
        size = sum(len(item.piece.rows) * item.cost.bytes[stage] for item in items)
        jobs.append(Job(stage, batch, len(shares), max(loads), sum(loads), memory_mb, size, batch))
    return jobs


def _final_jobs(batch: str, cells: list[Cell], study: Study, site: Site, ranks: int) -> list[Job]:
    estimators = [(cell, settings) for cell in cells for settings in cell.estimators.values()]
    size = sum(cell.replications * cost.estimate_bytes(settings) for cell, settings in estimators)
    busy = size * cost.AGGREGATE_SECONDS_A_BYTE + 0.005 * len(estimators)
    ranks = study.ranks or min(ranks, math.ceil(busy / _RANK_SECONDS[site.scheduler]))
    seconds = cost.START_SECONDS["aggregate"] + busy / ranks
    tables = sum(8 * cost.estimate_bytes(settings) for _, settings in estimators)
    memory_mb = math.ceil(cost.START_MB + 3 * tables / 1e6)
    drawing = cost.START_SECONDS["report"] + 0.03 * min(len(estimators), 200)
    return [
        Job("aggregate", batch, ranks, seconds, ranks * seconds, memory_mb, tables, batch),
        Job("report", batch, 1, drawing, drawing, _REPORT_MB // 2, 1e6, batch),
    ]


def _allocate(jobs: list[Job], site: Site, wanted: str | None) -> Allocation:
    """The first partition that fits. The SLURM plugin refuses an MPI job of one task."""
    tasks = max(2, *(job.ranks for job in jobs))
    memory_mb, minutes = max(job.memory_mb for job in jobs), sum(job.seconds for job in jobs) / 60
    choices = site.choices(wanted)
    for name, partition in choices.items():
        per_node = _ranks_a_node(partition, site, memory_mb)
        if not per_node or tasks > site.max_cores or minutes > partition.minutes:
            continue
        nodes = max(math.ceil(tasks / per_node), partition.nodes[0])
        if nodes <= min(partition.nodes[1], tasks):
            crowd = math.ceil(tasks / nodes)
            most_mb = int(1000 * partition.memory_gb / crowd)
            return Allocation(name, nodes, tasks, partition.minutes, most_mb)
    raise ValueError(
        f"A job of {tasks} ranks, {memory_mb:,} MB a rank and {minutes:.0f} minutes fits none of "
        f"the partitions {', '.join(choices)}. Lower `ranks` or N, or choose another `partition`."
    )
