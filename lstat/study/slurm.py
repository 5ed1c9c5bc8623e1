"""The few SLURM commands that lstat runs itself. Snakemake's plugin does the submitting."""

import getpass
import shutil
import subprocess
import time
from collections.abc import Mapping
from typing import NamedTuple

_ACTIVE = ("PENDING", "RUNNING", "COMPLETING", "CONFIGURING", "SUSPENDED", "REQUEUED")
_LONGEST_CANCEL = 600


class SlurmJob(NamedTuple):
    id: str
    state: str
    comment: str

    @property
    def active(self) -> bool:
        return self.state in _ACTIVE


def available() -> bool:
    return shutil.which("squeue") is not None


def jobs(token: str = "") -> list[SlurmJob]:
    """This user's jobs that SLURM still remembers and whose comment holds the token."""
    listing = _run("squeue", "-h", "-u", getpass.getuser(), "--states=all", "-o", "%i|%T|%k")
    found = [SlurmJob(*line.split("|", 2)) for line in listing.splitlines() if line.count("|") > 1]
    return sorted((job for job in found if token in job.comment), key=lambda job: job.id.zfill(20))


def cancel(ids: list[str]) -> None:
    """Cancel jobs, and wait until they no longer count against the queue's limits."""
    _run("scancel", *ids)
    pause, deadline = 1.0, time.monotonic() + _LONGEST_CANCEL
    while time.monotonic() < deadline:
        time.sleep(pause)
        if not any(job.active and job.id in ids for job in jobs()):
            return
        pause = min(3 * pause, 30)


def sbatch(options: Mapping[str, object], script: str, *flags: str) -> str:
    words = [f"--{name}={value}" for name, value in options.items()]
    return _run("sbatch", "--parsable", *flags, *words, f"--wrap={script}").strip()


def _run(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise ValueError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout
