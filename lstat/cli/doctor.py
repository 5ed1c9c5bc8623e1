"""``lstat doctor``: check the launcher, the MPI library and the file system."""

import argparse
from pathlib import Path

from lstat.cli.studies import add_study_arguments, overrides, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_arguments(parser, None)
    parser.epilog = "With a study, its config and the room for its results are checked too."


def run(arguments: argparse.Namespace) -> int:
    from lstat.study.checkup import examine

    study: Path | None = arguments.study
    healthy = True
    for name, passed, detail in examine(site_of(arguments), study, overrides(arguments)):
        print(f"{'ok  ' if passed else 'FAIL'}  {name}: {detail}", flush=True)
        healthy &= passed
    return 0 if healthy else 1
