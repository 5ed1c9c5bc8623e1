"""The state of each job of a run, and the cause of each failure."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from lstat.study import slurm
from lstat.study.plan import Job, Plan, token_of
from lstat.study.slurm import SlurmJob

_VERDICTS = {
    "TIMEOUT": "reached its time limit",
    "CANCELLED": "was cancelled",
    "OUT_OF_MEMORY": "ran out of memory",
    "NODE_FAIL": "lost a node",
}
_TELLING = re.compile(r"signal|killed|not found|error", re.IGNORECASE)


class JobState(NamedTuple):
    job: Job
    state: str  # done, running, queued, failed or missing
    detail: str = ""
    log: Path | None = None

    def __str__(self) -> str:
        text = f"{self.job.title} {self.state}"
        text += f": {self.detail}" if self.detail else ""
        return text + (f"\n    log: {self.log}" if self.log else "")


def job_states(plan: Plan) -> list[JobState]:
    live = plan.run.live_driver() is not None
    submissions = _submissions(plan)
    states: list[JobState] = []
    for job in plan.jobs:
        before = states[-1] if states and states[-1].job.allocation == job.allocation else None
        its_turn = before is None or before.state == "done"
        states.append(
            _state(plan, job, submissions.get(job.allocation) if its_turn else None, live)
        )
    return states


def _submissions(plan: Plan) -> dict[str, SlurmJob]:
    """The latest SLURM job of each allocation, from the queue or from the run's record of it."""
    record = plan.run.folder / "slurm.json"
    if not record.exists():
        return {}
    known = json.loads(record.read_text())
    token = token_of(plan.folder)
    jobs = [SlurmJob(*job) for job in known["jobs"]]
    if slurm.available() and not (plan.run.folder / "ended").exists():
        jobs += slurm.jobs(token)
    names = ((re.search(rf"{token}-(\d+|all)", job.comment), job) for job in jobs)
    return {name[0]: job for name, job in names if name and job.id not in known["earlier"]}


def _state(plan: Plan, job: Job, submission: SlurmJob | None, live: bool) -> JobState:
    started, passed, failed = plan.run.marks(job.batch, job.rule)
    log = plan.run.file(job.batch, job.rule, "log")
    if passed.exists():
        return JobState(job, "done")
    if submission and submission.state == "PENDING":
        return JobState(job, "queued", f"SLURM job {submission.id}")
    if submission and submission.state in _VERDICTS:
        cause = f"SLURM job {submission.id} {_VERDICTS[submission.state]}"
        return JobState(job, "failed", cause, log if log.exists() else None)
    if failed.exists():
        news = _text(failed)  # a rank's exception, or else only how far it had come
        return JobState(job, "failed", news if news.startswith("rank") else _cause_in(log), log)
    if submission.active if submission else live and started.exists():
        return JobState(job, "running", _text(started), log)
    if started.exists():
        return JobState(job, "failed", "its run was stopped", log)
    if submission and submission.state == "FAILED":
        cause = f"SLURM job {submission.id} failed before the stage; see .snakemake/slurm_logs"
        return JobState(job, "failed", cause)
    return JobState(job, "missing")


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except FileNotFoundError:
        return ""


def _cause_in(log: Path) -> str:
    lines = [line.strip("=-* \t") for line in _text(log).splitlines()]
    lines = [line for line in lines if line and not line.startswith(("rank ", "lstat: compiling"))]
    telling = [line for line in lines if _TELLING.search(line)]
    return next(iter(telling[-1:] + lines), "a rank was killed, or the disk is full")
