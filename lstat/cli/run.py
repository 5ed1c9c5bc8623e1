"""``lstat run``: Snakemake on the bundled workflow."""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lstat.study.site import Site

PASSES_ON = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "lstat run STUDY.yaml [--profile PROFILE] [--submit] [Snakemake's options]"
    parser.epilog = "Other options go to Snakemake: --cores 4, -n, --config replications=20, ..."
    parser.add_argument("study", type=Path, metavar="STUDY.yaml")
    parser.add_argument("--profile", action="append", help="a folder such as cluster/slurm")
    parser.add_argument(
        "--submit", action="store_true", help="run Snakemake itself as a SLURM job, and return"
    )


def run(arguments: argparse.Namespace) -> int:
    from lstat.study.reading import read_yaml
    from lstat.study.site import STUDY_VARIABLE, bundled, profile_folder, profiles_in, read_site

    if not arguments.study.is_file():
        raise ValueError(
            f"There is no study file {arguments.study}. Name it first, before options."
        )
    read_yaml(arguments.study)
    profiles = arguments.profile or profiles_in([]) or [str(bundled("cluster/local"))]
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(bundled("Snakefile"))]
    command += [word for name in profiles for word in ("--profile", str(profile_folder(name)))]
    command += arguments.rest
    # Not --configfile: jobs would open the file again, and fail while it is being edited.
    os.environ[STUDY_VARIABLE] = str(arguments.study.absolute())
    if not arguments.submit:
        os.execv(sys.executable, command)

    return _submit(command, read_site(profiles))


def _submit(command: list[str], site: "Site") -> int:
    """Login nodes kill long processes. A dry run first shows mistakes here, not in the queue."""
    from lstat.study import slurm

    if not site.is_cluster:
        raise ValueError("--submit needs a cluster's profile, such as --profile cluster/slurm.")
    trial = subprocess.run([*command, "--dry-run"], capture_output=True, text=True)
    if trial.returncode:
        raise ValueError(trial.stdout + trial.stderr)
    name, partition = next(iter(site.choices(None).items()))
    options = {"job-name": "lstat-driver", "output": "lstat-driver-%j.log", "partition": name}
    options |= {"time": str(partition.minutes), "ntasks": "1", "mem": "4000"}
    job = slurm.sbatch(options, f"exec {shlex.join(command)}").partition(";")[0]
    print(f"The driver is SLURM job {job}, and logs to lstat-driver-{job}.log. See lstat status.")
    return 0
