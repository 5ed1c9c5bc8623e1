"""``lstat fit FILE``: read a series, fit it, and print or write the result."""

from __future__ import annotations

import argparse
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import lstat
from lstat.series.cells import number_or_text

if TYPE_CHECKING:
    from lstat.results import Fit
    from lstat.series.timeseries import TimeSeries

# Each flag is the keyword of the same name: (placeholder, help).
_READING = {
    "column": ("NAME", "the series, by name or by number from 1"),
    "time": ("NAME[,NAME...]", "the time column or columns, or none (default: detected)"),
    "errors": ("NAME", "the column of measurement errors, or one value such as 0.3"),
    "clock": ("CLOCK", "calendar, trading or months (default: from the dates)"),
    "unit": ("UNIT", "the unit of time: second, minute, hour, day, week, month or year"),
    "timezone": ("ZONE", "the zone of local times, such as Europe/Berlin"),
    "date_order": ("ORDER", "dmy, mdy or ymd, where the dates leave it open"),
    "decimal": ("MARK", "the decimal mark, . or ,"),
    "separator": ("MARK", "one character, tab or blank"),
    "encoding": ("NAME", "such as utf-8 or cp1251"),
    "sheet": ("NAME", "the sheet of a workbook"),
}
_FITTING = {
    "model": ("MODEL", "ou (default), two_rate or 'carma(p,q)'"),
    "method": ("METHOD", "qml (default), ls, whittle or huber"),
    "bandwidth": ("LENGTH", "the window's half-width, such as 250 or 180D (default: auto)"),
    "kernel": ("KERNEL", "epanechnikov (default), rectangular, ..."),
    "mean": ("MEAN", "local (default) or zero"),
    "lag": ("LENGTH", "the contrast's lag, a multiple of the step"),
    "spacing": ("LENGTH", "the time between the contrast's terms"),
    "history": ("START", "how a window's filter starts: auto, window, full or exact"),
    "search": ("SEARCH", "newton (default) or evolution"),
}
_TABLES = (".csv", ".tsv", ".txt", ".parquet", "")
_PICTURES = (".png", ".pdf", ".svg")
_MOST_POINTS = 10_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="delimited text, xlsx, Parquet, HDF5 or npy")
    output = parser.add_argument_group("output, besides the summary").add_argument
    output("--out", metavar="CSV", help="the curves as a table (.csv, .tsv, .parquet, or -)")
    output("--full", action="store_true", help="add intervals, half-life and mean to the table")
    output("--plot", metavar="PNG", help="the curves with their bands (.png, .pdf or .svg)")
    output("--report", metavar="HTML", help="a page with bands, tests and diagnostics")
    output("--forecast", metavar="STEPS", type=int, help="print a forecast")
    output("--compare", action="store_true", help="print a ranking of OU and CARMA orders")

    reading = parser.add_argument_group("reading the file").add_argument
    fitting = parser.add_argument_group("fitting").add_argument
    for add, flags in ((reading, _READING), (fitting, _FITTING)):
        for name, (placeholder, purpose) in flags.items():
            add(f"--{name.replace('_', '-')}", metavar=placeholder, help=purpose)
    repeated: dict[str, Any] = {"action": "append"}
    reading("--missing", metavar="CODE", help="a code for a missing value; repeatable", **repeated)
    reading("--log", action="store_true", help="fit the logarithm")
    reading("--cycle", metavar="PERIOD", help="remove a cycle: day, year, 11.2, auto", **repeated)
    fitting("--degree", type=int, choices=(0, 1), help="local constant or local linear")
    fitting("--fixed", metavar="NAME=VALUE", help="hold a parameter fixed", **repeated)
    fitting("--bounds", metavar="NAME=LOW:HIGH", help="keep a parameter in a range", **repeated)
    fitting("--at", metavar="TIME[,TIME...]", help="the times to estimate at")
    fitting("--points", metavar="N", type=int, help="how many even times instead (default: 101)")


def run(arguments: argparse.Namespace) -> None:
    _check_destinations(arguments)
    options = _given(arguments, [*_FITTING, "degree"])
    options["fixed"] = {name: low for name, (low,) in _assignments(arguments.fixed, 1).items()}
    options["bounds"] = _assignments(arguments.bounds, 2)
    for name in options.keys() & {"bandwidth", "lag", "spacing"}:
        options[name] = number_or_text(options[name])

    from lstat.fitting import check_options
    from lstat.report.fit_summary import summarise

    check_options(**options)
    reading = _given(arguments, [*_READING, "missing", "log", "cycle"])
    with warnings.catch_warnings(action="ignore"):  # the summary repeats them as notes
        series = lstat.read(arguments.file, **reading)
    fit = lstat.fit(series, at=_estimation_times(arguments, series), **options)

    screen = sys.stderr if arguments.out == "-" else sys.stdout
    print(summarise(fit), file=screen, flush=True)
    for path in _write(fit, arguments):
        print(f"Wrote {path}", file=screen)
    if arguments.compare:
        print(f"\nModels, best first\n{fit.compare_models().to_string()}", file=screen)
    if arguments.forecast is not None:
        forecast = fit.forecast(arguments.forecast).to_string()
        print(f"\nForecast, with 95 % intervals\n{forecast}", file=screen)


def _write(fit: Fit, arguments: argparse.Namespace) -> list[str]:
    if arguments.out:
        from lstat.report.fit_table import write_table

        write_table(fit, arguments.out, full=arguments.full)
    if arguments.plot:
        from lstat.report.fit_figures import save

        save(fit, "curves", arguments.plot)
    if arguments.report:
        fit.report(arguments.report)
    return [
        path
        for path in (arguments.out, arguments.plot, arguments.report)
        if path not in (None, "-")
    ]


def _given(arguments: argparse.Namespace, names: list[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _assignments(texts: list[str] | None, count: int) -> dict[str, tuple[float, ...]]:
    """``a=1:2,b=3:4`` as a mapping from names to ``count`` numbers."""
    found = {}
    for text in ",".join(texts).replace(";", ",").split(",") if texts else []:
        name, _, value = text.partition("=")
        numbers = [number_or_text(part) for part in value.split(":")]
        if len(numbers) != count or any(isinstance(number, str) for number in numbers):
            example = "--fixed variance=0.2" if count == 1 else "--bounds a=0.01:2"
            raise ValueError(f"Cannot read {text!r}. Write it as {example}.")
        found[name.strip()] = tuple(map(float, numbers))
    return found


def _estimation_times(arguments: argparse.Namespace, series: TimeSeries) -> Any:
    import numpy as np

    if arguments.at is not None and arguments.points is not None:
        raise ValueError("Give --at or --points, not both.")
    if arguments.at is not None:
        labels = [number_or_text(text.strip()) for text in arguments.at.split(",")]
        return np.concatenate([series.clock.to_times(label) for label in labels])
    if arguments.points is None:
        return None
    if not 1 <= arguments.points <= _MOST_POINTS:
        raise ValueError(f"--points must be between 1 and {_MOST_POINTS:,}.")
    if series.irregular is not None:
        return np.linspace(series.start, series.end, arguments.points)
    return series.times_of(np.unique(np.linspace(0, len(series) - 1, arguments.points).round()))


def _check_destinations(arguments: argparse.Namespace) -> None:
    """Refuse before the fit what could not be written after it, or would overwrite the data."""
    taken = [Path(arguments.file).expanduser()]
    for flag, suffixes in (("out", _TABLES), ("plot", _PICTURES), ("report", (".html", ".htm"))):
        if (given := getattr(arguments, flag)) in (None, "-" if flag == "out" else None):
            continue
        path = Path(given)
        if any(_same_file(path, other) for other in taken):
            raise ValueError(f"--{flag} {given} would overwrite the data or another output.")
        if path.suffix.lower() not in suffixes or path.is_dir():
            raise ValueError(
                f"--{flag} needs a file that ends in {', '.join(filter(None, suffixes))}."
            )
        if not path.parent.is_dir():
            raise ValueError(f"The folder {path.parent} does not exist. Create it first.")
        taken.append(path)


def _same_file(path: Path, other: Path) -> bool:
    both_exist = path.exists() and other.exists()
    return path.samefile(other) if both_exist else path.resolve() == other.resolve()
