"""The checks of ``lstat doctor``. Each returns what it found, or raises what is wrong."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lstat.study import shards, slurm
from lstat.study.planning import make_plan, nearest_existing, peak_bytes, results_folder
from lstat.study.ranks import wrong_size
from lstat.study.runs import Run
from lstat.study.site import Site
from lstat.study.store import Inventory

_PATIENCE = 120
_LIBRARY = "from mpi4py import rc; rc(initialize=False); from mpi4py import MPI; "
_LIBRARY += "print(MPI.Get_library_version().strip(chr(0)).splitlines()[0])"
_SIZE = "from mpi4py import MPI; print(f'size {MPI.COMM_WORLD.allreduce(1)}')"


def examine(
    site: Site, study: Path | None, overrides: Mapping[str, Any]
) -> Iterator[tuple[str, bool, str]]:
    checks: dict[str, Callable[[], str]] = {
        "MPI library": lambda: _in_job_shell(site, shlex.join([sys.executable, "-c", _LIBRARY])),
        "launcher": lambda: _launcher(site),
        "compiler cache": _cache,
        "results folder": lambda: _results(site, study, overrides),
    }
    if site.is_cluster:
        checks |= {"SLURM plugin": _plugin, "SLURM": lambda: _partitions(site, overrides)}
    for name, check in checks.items():
        try:
            yield name, True, check()
        except (ValueError, OSError, subprocess.TimeoutExpired) as error:
            yield name, False, str(error)


def _in_job_shell(site: Site, command: str) -> str:
    shell = ["bash", "-ec", site.preamble() + command]
    done = subprocess.run(
        shell, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=_PATIENCE
    )
    if done.returncode:
        raise ValueError(" ".join(done.stderr.split())[-500:] or f"{command} failed")
    return " ".join(done.stdout.split())


def _launcher(site: Site) -> str:
    if Path(shlex.split(site.launcher)[0]).name == "srun" and "SLURM_JOB_ID" not in os.environ:
        return "not tried, since srun would queue a job. Run this again inside `salloc -n 2`."
    sizes = _in_job_shell(site, f"{site.launch(2)} -c {shlex.quote(_SIZE)}")
    if sizes.count("size 2") != 2:
        raise ValueError(wrong_size(2, 1))
    return f"{site.launcher} starts two ranks that see each other"


def _cache() -> str:
    from lstat.compiled import cache_root

    return f"{_writable(cache_root())} can be written"


def _writable(folder: Path) -> Path:
    """Write, seal and rename a shard in the nearest folder that exists, as a job would."""
    existing = nearest_existing(folder)
    with tempfile.TemporaryDirectory(dir=existing) as scratch:
        with shards.writing(Path(scratch) / "probe.h5", "doctor") as file:
            file["values"] = range(1000)
        if not shards.is_intact(Path(scratch) / "probe.h5"):
            raise ValueError(f"a file written in {existing} does not read back the same.")
    return existing


def _results(site: Site, study: Path | None, overrides: Mapping[str, Any]) -> str:
    folder, needed = Path(overrides.get("results", ".")).resolve(), 0.0
    if study:
        from lstat.study.design import read_design

        design, cores = read_design([study], overrides), os.cpu_count() or 1
        folder = results_folder(design.study, site)
        plan = make_plan(design, site, Run.latest(folder), Inventory.of(folder), cores)
        needed = peak_bytes(plan, site, cores)
    free = shutil.disk_usage(_writable(folder)).free
    if free < needed:
        raise ValueError(
            f"{folder} has {free / 1e9:.2f} GB free, and the study needs {needed / 1e9:.2f}. "
            "Lower `shard_mb`, or choose another folder with --config results=DIR."
        )
    return f"{folder} takes HDF5 shards and has {free / 1e9:,.0f} GB free"


def _plugin() -> str:
    name = "snakemake-executor-plugin-slurm-jobstep"
    if version(name) == "0.6.1":
        raise ValueError(f"{name} 0.6.1 hides the allocation from MPI. Install {name}==0.6.0.")
    return f"{name} {version(name)}"


def _partitions(site: Site, overrides: Mapping[str, Any]) -> str:
    """Ask SLURM whether it would take the largest job of each partition. Nothing is queued."""
    if not slurm.available():
        raise ValueError("its commands are not on PATH. Run this on a login node.")
    choices = site.choices(overrides.get("partition"))
    for name, partition in choices.items():
        tasks = min(partition.cores, site.ranks_per_node or partition.cores)
        memory_mb = int(1000 * partition.memory_gb / (tasks * site.cpus_per_core))
        options = {"partition": name, "nodes": partition.nodes[0], "ntasks-per-node": tasks}
        options |= {"cpus-per-task": site.cpus_per_core, "mem-per-cpu": memory_mb}
        try:
            slurm.sbatch(options | {"time": partition.minutes}, "true", "--test-only")
        except ValueError as error:
            raise ValueError(f"{error}. Correct `{name}` in the profile's site.yaml.") from None
    return f"it would accept a full node for the whole time limit in {', '.join(choices)}"
