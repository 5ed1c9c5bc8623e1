"""``lstat simulate``: paths of a time-varying model, as CSV."""

import argparse
import sys
from pathlib import Path
from typing import Any

MAX_VALUES = 1_000_000_000

_EXAMPLE = """example: lstat simulate --curve "a=0.5 + 0.3*sin(t/300)" --end 2000 \
--noise nig alpha=3 beta=1 delta=2 --seed 1 --out path.csv"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLE
    add = parser.add_argument
    add("--model", default="ou", help="ou (default), two_rate, 'carma(p,q)' or FILE.py:NAME")
    add(
        "--curve",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME=CURVE",
        help="a parameter's number, formula in t, or table such as '{0: 0.5, 1000: 2}'",
    )
    add(
        "--noise",
        action="append",
        nargs="+",
        metavar=("LAW", "NAME=VALUE"),
        help="gaussian (default), nig, variance_gamma, gamma, compound_poisson or FILE.py:NAME; "
        "repeat it to add laws up",
    )
    add("--begin", type=float, help="the first rescaled time t (default 0)")
    add("--end", type=float, help="the last rescaled time t (default 1000)")
    add("--step", type=float, help="rescaled time between observations (default 1/N)")
    add("--times", type=Path, metavar="FILE", help="any rescaled times instead, one a line")
    add("--N", "-N", type=float, default=1.0, help="the dynamics run in N·t (default 1)")
    add("--start", choices=["stationary", "zero"], default="stationary")
    add("--scheme", choices=["auto", "euler"], default="auto")
    add("--ratio", type=int, default=1000, help="Euler steps an observation (default 1000)")
    add("--tolerance", type=float, help="relative error of the cumulants (default 0.001)")
    add("--paths", type=int, help="how many independent paths, a column each")
    add("--seed", type=int, help="the same seed gives the same paths")
    add("--out", type=Path, metavar="FILE", help="a CSV file (default: print it)")


def run(arguments: argparse.Namespace) -> None:
    from lstat.simulation import TOLERANCE, simulate

    if arguments.out and arguments.out.suffix.lower() in (".xlsx", ".parquet", ".h5", ".npy"):
        raise ValueError(f"the output is CSV; name it {arguments.out.with_suffix('.csv')}")
    laws = [
        {"law": law, **_assignments(rest)} if ":" not in law else _own(law)
        for law, *rest in arguments.noise or [["gaussian"]]
    ]
    paths = simulate(
        _own(arguments.model) if ":" in arguments.model else arguments.model,
        _assignments(arguments.curve),
        _times(arguments),
        N=arguments.N,
        noise=laws,
        start=arguments.start,
        seed=arguments.seed,
        scheme=arguments.scheme,
        ratio=arguments.ratio,
        tolerance=TOLERANCE if arguments.tolerance is None else arguments.tolerance,
        paths=arguments.paths,
    )
    if paths.ndim == 2:
        paths.columns = [f"y{number + 1}" for number in paths.columns]
    paths.to_csv(arguments.out or sys.stdout)


def _assignments(words: list[str]) -> dict[str, Any]:
    import yaml

    values = {}
    for word in words:
        name, equals, text = (part.strip() for part in word.partition("="))
        if not equals:
            raise ValueError(f"write {word!r} as NAME=VALUE, in quotes if it holds spaces")
        if name in values:
            raise ValueError(f"{name} is given twice; keep one")
        try:
            nested = text.startswith(("{", "["))
            values[name] = yaml.safe_load(text.replace(":", ": ")) if nested else text
        except yaml.YAMLError:
            raise ValueError(f"cannot read {word!r}; check its brackets and commas") from None
    return values


def _own(reference: str) -> Any:
    from lstat.study.plugins import resolve

    return resolve(reference)


def _times(arguments: argparse.Namespace) -> Any:
    import numpy as np

    grid = arguments.begin, arguments.end, arguments.step
    if arguments.times:
        if grid != (None, None, None):
            raise ValueError("give either --times or --begin, --end and --step")
        try:
            return np.loadtxt(arguments.times, ndmin=1, encoding="utf-8-sig")
        except ValueError as error:
            raise ValueError(f"{arguments.times} must hold one number a line: {error}") from None
    if not arguments.N > 0:
        raise ValueError(f"--N must be positive, not {arguments.N:g}")
    begin, end, step = (
        default if value is None else value
        for value, default in zip(grid, (0.0, 1000.0, 1 / arguments.N), strict=True)
    )
    if not (step > 0 and end > begin):
        raise ValueError("--end must lie after --begin, and --step must be positive")
    steps = (end - begin) / step
    if not steps * (arguments.paths or 1) < MAX_VALUES:
        raise ValueError(f"that is over {MAX_VALUES:,} values; use a longer --step or fewer paths")
    return begin + step * np.arange(int(steps * (1 + 1e-12)) + 1)
