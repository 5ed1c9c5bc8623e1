"""The plan of one run: what is missing, cut into jobs, with what each job asks for.

The driver freezes it in the run's folder, so jobs never read the study file or each other's
progress, and editing the study does not disturb a run.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from lstat.study.cells import Cell
from lstat.study.keys import key_of
from lstat.study.runs import Run
from lstat.study.shards import Block, write_json
from lstat.study.work import Piece

RULES = ("simulate", "sample", "estimate", "aggregate", "report")


@dataclass(frozen=True)
class Job:
    """One rule applied to one batch."""

    rule: str
    batch: str
    ranks: int
    seconds: float  # of the busiest rank
    cpu_seconds: float
    memory_mb: int  # of a rank
    bytes: float
    allocation: str  # jobs with the same one wait in the queue together

    @property
    def title(self) -> str:
        return f"{self.rule} {self.batch.partition('-')[2]}".removesuffix(" all")


@dataclass(frozen=True)
class Allocation:
    """One SLURM job, and how far its requests may grow."""

    partition: str
    nodes: int
    tasks: int
    most_minutes: int
    most_memory_mb: int  # of a task


@dataclass(frozen=True)
class Plan:
    results: str
    run_number: int
    config: dict[str, Any]
    site: dict[str, Any]
    cells: list[Cell]
    notes: list[str]
    published: list[dict[str, str]]
    digest: str  # of all that the tables and the report depend on
    shares: dict[str, list[list[Piece]]]  # by batch and rank
    stored: list[Block]  # paths and samples of earlier runs that this one uses
    jobs: list[Job]
    allocations: dict[str, Allocation]

    @property
    def folder(self) -> Path:
        return Path(self.results)

    @property
    def run(self) -> Run:
        return Run(self.folder, self.run_number)

    def write(self) -> Path:
        write_json(self.run.folder / "plan.json", asdict(self))
        return self.run.folder / "plan.json"

    @classmethod
    def read(cls, path: Path) -> Self:
        plan = json.loads(path.read_text(encoding="utf-8"))
        plan["results"] = str(path.parents[2])  # the folder may have been moved
        plan["cells"] = [Cell(**cell) for cell in plan["cells"]]
        plan["stored"] = [Block(*block) for block in plan["stored"]]
        plan["jobs"] = [Job(**job) for job in plan["jobs"]]
        plan["allocations"] = {k: Allocation(**v) for k, v in plan["allocations"].items()}
        for shares in plan["shares"].values():
            shares[:] = [[Piece(*piece) for piece in share] for share in shares]
        return cls(**plan)


def token_of(results: Path) -> str:
    """Starts every batch's name, by which SLURM's queue shows the folder a job belongs to."""
    return key_of(str(results))[:10]
