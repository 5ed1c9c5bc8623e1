"""What the commands that take a study file have in common."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lstat.study.site import Site


def add_study_arguments(parser: argparse.ArgumentParser, default: str | None) -> None:
    parser.add_argument("study", nargs="?", default=default, type=Path, metavar="STUDY.yaml")
    parser.add_argument("--profile", action="append", help="a folder such as cluster/slurm")
    parser.add_argument(
        "--config", nargs="+", default=[], metavar="KEY=VALUE", help="replaces keys of the study"
    )


def overrides(arguments: argparse.Namespace) -> dict[str, Any]:
    if not arguments.config:
        return {}
    from snakemake.cli import parse_config

    return dict(parse_config(arguments.config))


def site_of(arguments: argparse.Namespace) -> "Site":
    from lstat.study.site import profiles_in, read_site

    return read_site(arguments.profile or profiles_in([]))


def print_table(rows: list[list[str]], left: int = 1) -> None:
    """The first ``left`` columns are text, the others numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, strict=True)
        aligned = [t.ljust(w) if i < left else t.rjust(w) for i, (t, w) in enumerate(cells)]
        print("  ".join(aligned).rstrip())


def size(count: float) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)):
        if count >= scale:
            return f"{count / scale:,.1f} {unit}"
    return f"{count / 1e3:.0f} kB"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
