"""``lstat init``: a commented study and the profiles, to start from."""

import argparse
import shlex
import shutil
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", default=Path(), type=Path, help="by default this one")


def run(arguments: argparse.Namespace) -> None:
    from lstat.study.site import bundled

    sources = {Path("study.yaml"): bundled("config.yaml")}
    for site in sorted(bundled("cluster").glob("*/site.yaml")):
        for file in (site.with_name("config.yaml"), site):
            sources[Path("cluster", site.parent.name, file.name)] = file
    sources[Path("cluster/setup.sh")] = bundled("cluster/setup.sh")
    for name, source in sources.items():
        target = arguments.folder / name
        if target.exists():
            print(f"kept   {target}, which was there")
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
        print(f"wrote  {target}")
    print(f"\nNext: lstat run {shlex.quote(str(arguments.folder / 'study.yaml'))}")
