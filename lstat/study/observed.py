"""Observed series in place of a simulation: a cell for each, and its passage through a shard."""

import glob
import inspect
import json
import os
from collections import Counter
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lstat import __version__
from lstat.series import calendars, clocks, files
from lstat.series.cells import number_or_text
from lstat.series.timeseries import TimeSeries
from lstat.study.cells import Cell, Settings
from lstat.study.config import Observed, Study
from lstat.study.estimators import estimator_settings
from lstat.study.keys import checksum, key_of
from lstat.study.plugins import pinned
from lstat.study.reading import located, suggestion

_SIMULATION_ONLY = {"N", "simulation", "sampling", "replications", "published", "figures"}
_SAVED_AS = ("sheet", "separator", "encoding")


def observed_cells(study: Study, folder: Path) -> list[Cell]:
    if given := sorted(_SIMULATION_ONLY & study.model_fields_set) + ["at.span"] * bool(
        study.at.span
    ):
        raise ValueError(f"`{given[0]}` does not apply to observed series. Remove it.")
    estimators = {}
    for name, estimator in study.estimators.items():
        with located(f"estimator `{name}`"):
            if estimator.known:
                raise ValueError("nothing is `known` of an observed series. Use `fixed`.")
            measured = {"measures": sorted({"std_err", "coverage", *estimator.measures})}
            options = {"model": pinned(estimator.model or "ou", folder), "fixed": estimator.fixed}
            options["bandwidth"] = _bandwidth(estimator.bandwidth)
            estimator = estimator.model_copy(update=measured)
            estimators[name] = estimator_settings(estimator, options, study.at.points, folder)
    cells: dict[str, Cell] = {}
    for source in study.observed:
        samples = _samples(source, folder)
        columns = Counter(sample["file"] for _, sample in samples)
        for name, sample in samples:
            if name in cells and cells[name].sample != sample:
                raise ValueError(f"`observed` reads {name} twice, in different ways. Keep one.")
            fits = {key: each | {"sample": key_of(sample)} for key, each in estimators.items()}
            cells[name] = Cell(
                name, 1, 1, None, sample, fits, {}, {"columns": columns[sample["file"]]}
            )
    return list(cells.values())


def _bandwidth(text: str) -> float | str:
    bandwidth = number_or_text(text)
    if isinstance(bandwidth, str) and bandwidth.lower() != "auto":
        # A slip would spoil every series. This clock has all units.
        calendars.TradingClock(pd.Timestamp(0), "trading day").duration(bandwidth)
    return bandwidth


def _samples(source: Observed, folder: Path) -> list[tuple[str, Settings]]:
    keywords = [key for key in inspect.signature(files.read).parameters if key != "column"][1:]
    for key in source.read.keys() - keywords:
        raise ValueError(f"unknown key `observed.read.{key}`. {suggestion(key, keywords)}")
    samples = []
    for path in (path for pattern in source.files for path in _expand(pattern, folder)):
        name = str(path.relative_to(folder) if path.is_relative_to(folder) else path)
        try:
            content: Settings = {"content": checksum(path), "bytes": path.stat().st_size}
        except OSError:  # the sample stage reports it
            content = {"content": None, "bytes": 0}
        columns = _columns(path, source)
        for column in columns:
            sample = {"file": name, "_file": str(path), "column": column, "read": source.read}
            sample |= content
            samples.append(
                (f"{name}:{column}" if column else name, sample | {"lstat": __version__})
            )
    return samples


def _among(options: Settings, keys: tuple[str, ...]) -> Settings:
    return {key: options[key] for key in keys if key in options}


def _expand(pattern: str, folder: Path) -> list[Path]:
    literal = folder / Path(pattern).expanduser()
    if literal.exists() or not set(pattern) & set("*?["):
        return [literal]
    names = glob.glob(os.path.expanduser(pattern), root_dir=folder, recursive=True)
    if paths := sorted(folder / name for name in names if (folder / name).is_file()):
        return paths
    raise ValueError(f"no file matches `{pattern}` in {folder}.")


def _columns(path: Path, source: Observed) -> list[str | None]:
    if source.columns != ["all"]:
        return [*source.columns] if source.columns else [None]
    options = _among(source.read, (*_SAVED_AS, "time"))
    try:
        found = files.numeric_columns(path, **options)
    except (ValueError, OSError):  # reading it will fail in the same way, and be reported
        return [None]
    errors = str(source.read.get("errors")).strip().lower()
    return [name for name in found if name.strip().lower() != errors] or [None]


@lru_cache(maxsize=1)
def _check_unchanged(path: Path, content: str | None) -> None:
    if content and checksum(path) != content:
        raise ValueError(f"{path} has changed since the study was planned. Run the study again.")


@lru_cache(maxsize=1)
def _parsed(path: Path, content: str | None, **saved_as: Any) -> Any:
    """The columns of one file follow each other in a share, so it is parsed once."""
    return files.preloaded(path, **saved_as)


def read_sample(cell: Cell) -> dict[str, np.ndarray]:
    """A file's series as a row of a shard, or the reason why it cannot be read."""
    sample = cell.sample
    source, options = Path(sample["_file"]), sample["read"]
    _check_unchanged(source, sample["content"])
    try:
        if cell.design["columns"] > 1:
            source = _parsed(source, sample["content"], **_among(options, _SAVED_AS))
        series = files.read(source, column=sample["column"], **options)
    except (ValueError, OSError) as error:
        if isinstance(error, OSError) and sample["content"]:  # a passing fault: keep no record
            raise
        return {"problem": np.array(str(error).encode())}
    clock = {each.name: getattr(series.clock, each.name) for each in fields(series.clock)}  # type: ignore[arg-type]
    if origin := clock.get("origin"):
        clock["origin"] = [origin.isoformat(), origin.tz and str(origin.tz)]
    about = {key: getattr(series, key) for key in ("start", "step", "name", "source", "notes")}
    about |= {"clock": [type(series.clock).__name__, clock]}
    arrays = {"values": series.values, "times": series.irregular, "errors": series.errors}
    present = {name: array for name, array in arrays.items() if array is not None}
    return present | {"about": np.array(json.dumps(about).encode())}


def as_observed(row: dict[str, Any], with_errors: bool) -> TimeSeries:
    if "problem" in row:
        raise ValueError(row["problem"].item().decode())
    about = json.loads(row["about"].item())
    kind, clock = about.pop("clock")
    if "origin" in clock:
        moment, zone = clock["origin"]
        clock["origin"] = pd.Timestamp(moment).tz_convert(zone) if zone else pd.Timestamp(moment)
    about["clock"] = (getattr(clocks, kind, None) or getattr(calendars, kind))(**clock)
    about["notes"] = tuple(about["notes"])
    errors = row.get("errors") if with_errors else None
    return TimeSeries(row["values"], irregular=row.get("times"), errors=errors, **about)
