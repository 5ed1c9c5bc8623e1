"""Runs of a study. Each has a numbered folder, and the newest is the results folder's lock.

Claiming the next number is one atomic rename, which works on file systems that have no locks.
"""

import json
import os
import shutil
import socket
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from lstat.study import slurm

_HEARTBEAT = 15
_SILENCE = 180


@dataclass(frozen=True)
class Run:
    results: Path
    number: int

    @classmethod
    def latest(cls, results: Path) -> Self:
        """Number 0 if there has been none."""
        found = [path.parent.name for path in results.glob("runs/*/driver.json")]
        return cls(results, max((int(name) for name in found if name.isdecimal()), default=0))

    @property
    def folder(self) -> Path:
        return self.results / "runs" / str(self.number)

    @property
    def following(self) -> "Run":
        return Run(self.results, self.number + 1)

    def file(self, batch: str, rule: str, kind: str) -> Path:
        return self.folder / f"{batch}.{rule}.{kind}"

    def marks(self, batch: str, rule: str) -> list[Path]:
        """A job's mark is renamed from the first to one of the others. It holds the job's news.

        Snakemake's own files cannot serve: it resets them for a whole group if one member fails.
        """
        return [self.file(batch, rule, kind) for kind in ("started", "passed", "failed")]

    def live_driver(self) -> str | None:
        """Who is driving this run, if anyone still is."""
        record = self.folder / "driver.json"
        if not record.exists() or (self.folder / "ended").exists():
            return None
        try:
            driver = json.loads(record.read_text())
        except ValueError:  # lost in a crash
            return None
        if driver["host"] == socket.gethostname():
            alive = _started(driver["pid"]) == driver["started"]
        elif driver["job"] and slurm.available():
            alive = any(job.id == driver["job"] and job.active for job in slurm.jobs())
        else:
            alive = time.time() - record.stat().st_mtime < _SILENCE
        return f"process {driver['pid']} on {driver['host']}" if alive else None

    def refuse_if_live(self) -> None:
        if driver := self.live_driver():
            raise ValueError(
                f"{self.results} is in use by another run ({driver}). Wait for it or stop it. "
                f"A run on another machine counts as dead after {_SILENCE} s of silence."
            )

    def claim(self, slurm_job: str | None) -> None:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder.parent) as scratch:
            draft = Path(scratch) / "run"
            draft.mkdir()
            process = {"pid": os.getpid(), "started": _started(os.getpid())}
            driver = {"host": socket.gethostname(), "job": slurm_job} | process
            (draft / "driver.json").write_text(json.dumps(driver))
            try:
                draft.rename(self.folder)
            except OSError:
                Run.latest(self.results).refuse_if_live()
                raise ValueError(f"{self.folder} is in the way. Run again, or remove it.") from None
        threading.Thread(target=self._beat, daemon=True).start()

    def end(self) -> None:
        with suppress(OSError):  # a full disk; the dead process says the same
            (self.folder / "ended").touch()

    def is_superseded(self) -> bool:
        return Run.latest(self.results).number != self.number

    def forget_earlier(self) -> None:
        for record in self.results.glob("runs/*/driver.json"):
            if record.parent.name.isdecimal() and int(record.parent.name) < self.number:
                shutil.rmtree(record.parent, ignore_errors=True)

    def _beat(self) -> None:
        while True:
            time.sleep(_HEARTBEAT)
            with suppress(OSError):
                os.utime(self.folder / "driver.json")


def _started(pid: int) -> int | None:
    """Tells a process from a later one of the same number. From boot, since clocks get set."""
    try:
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return round(100 * (process.create_time() - psutil.boot_time()))
    except psutil.Error:
        pass
    return None
