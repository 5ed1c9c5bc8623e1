"""One replication of a cell, from its seed to its fits. Jobs and replays both come through here."""

from functools import cached_property
from typing import Any

import numpy as np

import lstat
from lstat.series.timeseries import TimeSeries
from lstat.study import sampling
from lstat.study.cells import Cell, estimation_points
from lstat.study.measures import measure
from lstat.study.plugins import loaded
from lstat.study.shards import Row
from lstat.study.store import Store
from lstat.study.timings import Stopwatch

_FITS_OWN_POINTS = 101  # which lstat.fit puts on whole dates


class Replicator:
    """Takes a path or a sample from the store if it is there and intact, and else makes it."""

    def __init__(self, cell: Cell, store: Store):
        self.cell, self._store, self.stopwatch = cell, store, Stopwatch()
        self._names = {key: name for name, key in cell.estimator_keys.items()}

    @cached_property
    def _simulator(self) -> Any:
        from lstat.simulation import Simulator

        paths = loaded(self.cell.paths)
        times = paths["from"] + np.arange(paths["count"]) * paths["step"] / paths["N"]
        keys = ("N", "noise", "start", "scheme", "ratio", "tolerance")
        options = {key: paths[key] for key in keys if paths.get(key) is not None}
        return Simulator(paths["model"], paths["curves"], times, **options)

    @cached_property
    def _options(self) -> dict[str, dict[str, Any]]:
        options = {}
        for name, settings in self.cell.estimators.items():
            options[name] = loaded(settings["options"])
            if self.cell.paths:
                options[name]["at"] = self.cell.N * estimation_points(settings)
        return options

    def path(self, replication: int) -> np.ndarray:
        if stored := self._store.row(self.cell.paths_key, replication):
            return stored["values"]
        with self.stopwatch.timing(self.cell.paths_key):
            return np.asarray(self._simulator.path(self.cell.seed(replication, "path")))

    def sample(self, replication: int) -> dict[str, np.ndarray]:
        if self.cell.sees_whole_path:
            return {"values": self.path(replication)}
        if stored := self._store.row(self.cell.sample_key, replication):
            return stored
        if self.cell.paths:
            return sampling.observe(self.cell, replication, self.path(replication))
        from lstat.study.observed import read_sample

        return read_sample(self.cell)

    def series(self, sample: dict[str, np.ndarray], with_errors: bool = True) -> TimeSeries:
        if self.cell.paths:
            return sampling.as_observed(self.cell.sample, sample, with_errors)
        from lstat.study.observed import as_observed

        return as_observed(sample, with_errors)

    def fit(self, series: TimeSeries, estimator: str) -> Any:
        options, points = self._options[estimator], self.cell.estimators[estimator]["points"]
        if "at" not in options and points != _FITS_OWN_POINTS:
            options = options | {"at": np.linspace(series.start, series.end, points)}
        return lstat.fit(series, **options)

    def estimates(self, replication: int, keys: list[str]) -> list[Row]:
        sample = self.sample(replication)
        rows: list[Row] = []
        shared: dict[bool, TimeSeries] = {}  # what a series has worked out serves every estimator
        for key in keys:
            name = self._names[key]
            settings = self.cell.estimators[name]
            try:
                if settings["errors"] not in shared:
                    shared[settings["errors"]] = self.series(sample, settings["errors"])
                with self.stopwatch.timing(key):
                    fit = self.fit(shared[settings["errors"]], name)
                    row = measure(fit, settings, self._options[name], self.cell.N)
                rows.append(row if self.cell.paths else row | _labels(fit))
            except ValueError as error:
                if self.cell.paths:
                    raise
                rows.append({"problem": np.bytes_(str(error).encode())})  # one of many series
        return rows


def _labels(fit: Any) -> dict[str, Any]:
    series = fit.series
    times = series.clock.to_labels(fit.times).astype(str)
    return {
        "time": np.array([label.encode() for label in times]),
        "unit": np.bytes_(series.clock.unit.encode()),
        "observations": series.count,
        "notes": np.bytes_(" ".join(series.notes).encode() or b" "),
    }
