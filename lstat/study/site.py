"""Where a study runs: the ``site.yaml`` beside a Snakemake profile's ``config.yaml``."""

import argparse
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from lstat.study.config import Count, Names, Positive, Section
from lstat.study.reading import checked, merged, read_yaml, suggestion

STUDY_VARIABLE = "LSTAT_STUDY"  # how `lstat run` tells the Snakefile
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Partition(Section):
    """One queue of a cluster."""

    cores: Count
    """Cores of a node."""
    memory_gb: Positive
    """Memory that a job may ask of a node."""
    minutes: Count
    """The time limit."""
    nodes: tuple[Count, Count] = (1, 1)
    """The fewest and the most nodes of a job."""
    jobs: Count | None = None
    """The most jobs that a user may have submitted."""


class Site(Section):
    """A machine or cluster."""

    scheduler: Literal["local", "slurm"] = "local"
    """Who starts the jobs."""
    launcher: str = "mpiexec"
    """The command that starts ranks; lstat adds `-n RANKS`."""
    modules: Names = []
    """Environment modules that every job loads."""
    environment: dict[Variable, str] = {}
    """Variables that every job sets."""
    partitions: dict[str, Partition] = {}
    """Queues by name."""
    use: Names = []
    """The queues that lstat chooses from, the first that fits; by default all."""
    cpus_per_core: Count = 1
    """2 where SLURM counts hardware threads."""
    max_cores: Count = 1000
    """The most cores in use at once."""
    ranks_per_node: Count | None = None
    """The most ranks on a node; by default one a core."""
    disk_gb: Positive = 3.0
    """The most paths on disk: in all on a laptop, for each job on a cluster."""
    scratch: Variable | None = None
    """A variable, such as `TMPDIR`, that names a node's own disk. Paths go there unless kept."""
    workspace: str | None = None
    """A command that prints the folder in which `results/` belongs."""

    @property
    def is_cluster(self) -> bool:
        return self.scheduler == "slurm"

    def choices(self, wanted: str | None) -> dict[str, Partition]:
        names = [wanted] if wanted else self.use or list(self.partitions)
        if not self.partitions:
            raise ValueError("The profile lists no partitions. Add them to its site.yaml.")
        for name in names:
            if name not in self.partitions:
                hint = suggestion(name, list(self.partitions))
                raise ValueError(f"The profile has no partition `{name}`. {hint}")
        return {name: self.partitions[name] for name in names}

    def preamble(self) -> str:
        """Shell text that prepares a job: modules, variables and one thread a rank."""
        threads = ("OMP", "OPENBLAS", "MKL", "NUMBA")
        variables = {f"{library}_NUM_THREADS": "1" for library in threads} | _KEEP_FREED_MEMORY
        exports = [f"{name}={value}" for name, value in (variables | self.environment).items()]
        # Module systems read unset variables, which Snakemake's strict shell forbids.
        load = f"set +u; module load {shlex.join(self.modules)} || exit; " if self.modules else ""
        return f"{load}export {shlex.join(exports)}; "

    def launch(self, ranks: int) -> str:
        """Shell text that starts this Python on that many ranks."""
        program, *options = shlex.split(self.launcher)
        bundled = Path(sys.executable).parent / program  # the environment need not be activated
        program = str(bundled) if bundled.exists() else program
        return shlex.join([program, *options, "-n", str(ranks), sys.executable])


# Each path takes a few megabytes, which glibc would otherwise return and fault in again.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": "33554432", "MALLOC_TRIM_THRESHOLD_": "268435456"}


def bundled(name: str) -> Path:
    """A file of the workflow: inside an installed package, or at the top of a checkout."""
    package = Path(__file__).parents[1]
    return (package / "bundle" if (package / "bundle").is_dir() else package.parent) / name


def profiles_in(arguments: Sequence[str]) -> list[str]:
    """The profiles that a Snakemake command line asks for."""
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--profile", action="append")
    named = parser.parse_known_args(arguments)[0].profile
    named = named or [os.environ.get("SNAKEMAKE_PROFILE") or "none"]
    return [name for name in named if name != "none"]


def profile_folder(name: str) -> Path:
    """A profile by its path, as Snakemake finds it, or else one that lstat ships."""
    if Path(name).is_dir():
        return Path(name)
    from snakemake.cli import get_profile_dir

    if found := get_profile_dir(name):
        return Path(found[0])
    shipped = {path.parent.name: path.parent for path in bundled("cluster").glob("*/site.yaml")}
    wanted = name.removeprefix("cluster/").rstrip("/")
    if wanted not in shipped:
        raise ValueError(f"There is no profile {name}. {suggestion(wanted, sorted(shipped))}")
    return shipped[wanted]


def read_site(profiles: Sequence[str]) -> Site:
    """Later profiles replace what earlier ones say, as they do for Snakemake."""
    files = [profile_folder(name) / "site.yaml" for name in profiles]
    layers: list[dict[str, Any]] = [read_yaml(file) for file in files if file.exists()]
    return checked(Site, merged(layers), " and ".join(map(str, files)))
