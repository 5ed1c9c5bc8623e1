"""Sharing numba's cache between ranks, jobs and kinds of processor.

Processes that fill one cache at the same time can corrupt it. On one machine the ranks
therefore take turns, so that one compiles and the others load. On a cluster each job works on
a copy on its node's own disk, and the shared file system holds one archive for each kind of
processor, which is only ever replaced whole.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from llvmlite import binding
from mpi4py import MPI
from numba.core import event, registry

from lstat.compiled import CompilationNotice, cache_root
from lstat.study.keys import key_of
from lstat.study.ranks import Rank, meet, tell
from lstat.study.shards import replacing


class _Turns(event.Listener):
    """Extends numba's compiler lock, which covers loading and saving too, to other processes."""

    def __init__(self, lock: Any):
        self._lock, self._depth = lock, 0

    def on_start(self, _: Any) -> None:
        if not self._depth:
            with suppress(OSError):  # a home folder without locks
                fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if not self._depth:
            with suppress(OSError):
                fcntl.flock(self._lock, fcntl.LOCK_UN)


@contextmanager
def safe_cache(rank: Rank) -> Iterator[None]:
    """Enter this before importing anything that is compiled."""
    if rank.plan.site["scheduler"] == "local":
        with _taking_turns():
            yield
    else:
        with _node_copy(rank.world.Split_type(MPI.COMM_TYPE_SHARED)), _taking_turns():
            yield


@contextmanager
def _taking_turns() -> Iterator[None]:
    registry.cpu_target.target_context.refresh()  # numba's slow start need not wait its turn
    cache_root().mkdir(parents=True, exist_ok=True)
    with (
        (cache_root() / "lock").open("a") as lock,
        event.install_listener("numba:compiler_lock", _Turns(lock)),
        event.install_listener("numba:compile", CompilationNotice(tell)),  # on the terminal too
    ):
        yield


@contextmanager
def _node_copy(node: Any) -> Iterator[None]:
    processor = [binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()]
    archive = cache_root() / f"{processor[0]}-{key_of(processor)}.zip"
    leader, folder = node.rank == 0, None
    if leader:
        folder = Path(tempfile.mkdtemp(prefix="lstat-cache-"))
        try:
            with ZipFile(archive) as packed:
                packed.extractall(folder)
        except (OSError, BadZipFile):  # none yet, or a damaged one: compile afresh
            shutil.rmtree(folder)
            folder.mkdir(mode=0o700)
    folder = node.bcast(folder)
    before = _contents(folder) if leader else None
    meet(node)
    os.environ["NUMBA_CACHE_DIR"] = str(folder)
    yield
    meet(node)
    if leader:
        if _contents(folder) != before:
            with suppress(OSError), replacing(archive) as part, ZipFile(part, "w") as packed:
                for path in _contents(folder):
                    packed.write(path, path.relative_to(folder))
        shutil.rmtree(folder)


def _contents(folder: Path) -> dict[Path, float]:
    return {path: path.stat().st_mtime for path in folder.rglob("*.nb?")}
