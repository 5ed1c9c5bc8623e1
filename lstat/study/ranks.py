"""Running a stage on MPI ranks: check them, stop them together, and let the idle ones sleep."""

import os
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lstat.study.plan import Job, Plan

_CHECK_SECONDS = 2.0
_PRINT_SECONDS = 20.0


@dataclass
class Rank:
    """One process of a job."""

    plan: Plan
    job: Job
    world: Any
    _checked: float = field(default_factory=time.monotonic)
    _printed: float = field(default_factory=time.monotonic)

    @property
    def number(self) -> int:
        return int(self.world.rank)

    def advance(self, fraction: float) -> None:
        """Show progress now and then, and stop if a later run has taken the folder over."""
        now = time.monotonic()
        if now - self._checked < _CHECK_SECONDS:
            return
        self._checked = now
        if self.plan.run.is_superseded():
            raise ValueError("a later run has taken over this results folder")
        if self.number == 0 and now - self._printed > _PRINT_SECONDS:
            self._printed, share = now, f"{100 * fraction:.0f} %"
            with suppress(OSError):
                self.plan.run.file(self.job.batch, self.job.rule, "started").write_text(share)
            tell(f"{self.job.title}: {share}")


def tell(message: str) -> None:
    with suppress(OSError):  # the driver and its terminal may be gone
        os.write(1, f"{message}\n".encode())


def meet(communicator: Any) -> None:
    """A barrier that sleeps: MPI's own would spin on a core that others could use."""
    request, pause = communicator.Ibarrier(), 0.0005
    while not request.Test():
        time.sleep(pause)
        pause = min(2 * pause, 0.02)


def wrong_size(asked: int, found: int) -> str:
    return (
        f"{asked} ranks were asked for, but MPI sees {found}: the launcher does not belong to the "
        "MPI library that mpi4py loads. Set `launcher` in the profile's site.yaml to that "
        "library's mpirun or to srun with a matching --mpi=, or build the environment with "
        "cluster/setup.sh. `lstat doctor` tests it."
    )


def main(rule: str, stage: Callable[[Rank], None]) -> None:
    """The body of a stage's script, whose arguments are the plan's file and a batch."""
    from mpi4py import MPI

    plan_file, batch = sys.argv[1:]
    plan, world = Plan.read(Path(plan_file)), MPI.COMM_WORLD
    job = next(job for job in plan.jobs if (job.rule, job.batch) == (rule, batch))
    try:
        if world.size != job.ranks:
            raise ValueError(wrong_size(job.ranks, world.size))
        print(f"rank {world.rank} of {world.size} on {MPI.Get_processor_name()}", file=sys.stderr)
        stage(Rank(plan, job, world))
        meet(world)
    except BaseException as error:
        try:
            cause = " ".join("".join(traceback.format_exception_only(error)).split())
            with suppress(OSError):
                plan.run.file(batch, rule, "started").write_text(f"rank {world.rank}: {cause}")
            traceback.print_exc()
            sys.stderr.flush()
        finally:
            world.Abort(1)
