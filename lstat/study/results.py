"""A finished study, opened from Python."""

import json
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lstat.study import shards
from lstat.study.cells import Cell, estimation_points
from lstat.study.plugins import name_of
from lstat.study.reading import suggestion
from lstat.study.shards import Block
from lstat.study.store import Store

if TYPE_CHECKING:
    import xarray as xr

_BY_HORIZON = ("held_back", "forecast", "forecast_lower", "forecast_upper")


class Results:
    """The tables, estimates and replications of a study.

    A series of estimates is named by scenario, N and estimator. Any of the three may be left
    out where the study has only one. An observed series is a scenario with N = 1.
    """

    def __init__(self, folder: Path):
        self.folder, self._file = folder, folder / "summary.h5"
        if not shards.is_intact(self._file):
            raise ValueError(
                f"{self._file} is missing or damaged. Give the folder of a finished study, "
                "or run the study again: finished estimates are kept."
            )
        with shards.reading(self._file) as file:
            self._study = json.loads(file["study"][()])
            self.versions: dict[str, str] = json.loads(file.attrs["versions"])
        self.config: dict[str, Any] = self._study["config"]
        self.notes: list[str] = self._study["notes"]
        self._cells = {(c["scenario"], c["N"]): Cell(**c) for c in self._study["cells"]}
        self._keys = {tuple(series): key for *series, key in self._study["keys"]}
        blocks = [Block(*block) for block in self._study["blocks"]]
        self._store = Store(block._replace(file=str(folder / block.file)) for block in blocks)

    def __repr__(self) -> str:
        return f"<Results {self.config['name']!r}: {len(self._keys)} series of estimates>"

    @property
    def series(self) -> list[tuple[str, int, str]]:
        """Every (scenario, N, estimator)."""
        return list(self._keys)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The table of summary.csv."""
        return pd.DataFrame(self._study["summary"])

    @cached_property
    def comparison(self) -> pd.DataFrame | None:
        """The table of comparison.csv, if the study names published figures."""
        return pd.DataFrame(self._study["comparison"]) if self._study["comparison"] else None

    def pointwise(
        self, scenario: str | None = None, N: int | None = None, estimator: str | None = None
    ) -> "xr.Dataset":
        """Truth, mean, bias, MSE and variance by time and parameter."""
        cell, name, key = self._select(scenario, N, estimator)
        if not cell.paths:
            raise ValueError("An observed series has no truth to compare with. See estimates().")
        with shards.reading(self._file) as file:
            arrays = {name: data[()] for name, data in file["pointwise"][key].items()}
        variables = {name: (("time", "parameter"), array) for name, array in arrays.items()}
        return self._labelled(variables, cell, name, {})

    def estimates(
        self,
        scenario: str | None = None,
        N: int | None = None,
        estimator: str | None = None,
        replications: slice | None = None,
    ) -> "xr.Dataset":
        """Estimates by replication, time and parameter, with their status and any measures."""
        cell, name, key = self._select(scenario, N, estimator)
        wanted = range(cell.replications)[replications or slice(None)]
        if not wanted or wanted.step != 1:
            raise ValueError(f"Choose consecutive replications below {cell.replications}.")
        rows = self._store.rows(key, wanted)
        if "problem" in rows:
            raise ValueError(f"{cell.scenario} was not fitted: {rows['problem'][0].decode()}")
        coordinates: dict[str, Any] = {"replication": np.array(wanted)}
        if "time" in rows:
            coordinates["time"] = time_labels(rows.pop("time")[0])
        variables = {}
        for label, array in rows.items():
            second = "parameter" if label == "constancy" else "time"
            dimensions = "replication", "horizon" if label in _BY_HORIZON else second, "parameter"
            values = np.char.decode(array, "utf-8") if array.dtype.kind == "S" else array
            variables[label] = dimensions[: array.ndim], values
        return self._labelled(variables, cell, name, coordinates)

    def replay(
        self,
        scenario: str | None = None,
        N: int | None = None,
        estimator: str | None = None,
        replication: int = 0,
    ) -> Any:
        """Draw and fit one replication again. Its times are N·t, and ``.series`` is its data."""
        from lstat.study.replication import Replicator

        cell, name, _ = self._select(scenario, N, estimator)
        if not 0 <= replication < cell.replications:
            raise ValueError(f"Replications are numbered from 0 to {cell.replications - 1}.")
        replicator = Replicator(cell, Store([]))
        series = replicator.series(replicator.sample(replication), cell.estimators[name]["errors"])
        return replicator.fit(series, name)

    def _select(self, *wanted: Any) -> tuple[Cell, str, str]:
        found = [wanted] if wanted in self._keys else self.series
        for place, role in enumerate(("scenario", "N", "estimator")):
            choices = list(dict.fromkeys(str(series[place]) for series in found))
            if wanted[place] is None and len(choices) > 1:
                raise ValueError(f"Name the {role}: {', '.join(choices)}.")
            found = [series for series in found if wanted[place] in (None, series[place])]
            if not found:
                hint = suggestion(str(wanted[place]), choices)
                raise ValueError(f"There is no {role} {wanted[place]!r}. {hint}")
        return self._cells[found[0][:2]], found[0][2], self._keys[found[0]]

    def _labelled(
        self, variables: dict[str, Any], cell: Cell, estimator: str, coordinates: dict[str, Any]
    ) -> "xr.Dataset":
        import xarray as xr

        settings = cell.estimators[estimator]
        options = settings["options"]
        about = {"scenario": cell.scenario, "N": cell.N, "estimator": estimator}
        about |= {key: name_of(options[key]) for key in ("model", "method", "kernel")}
        about |= {key: settings[key] for key in ("alpha", "candidates") if key in settings}
        about["statuses"] = self._study["statuses"]
        if cell.paths:
            coordinates["time"] = estimation_points(settings)
            width = options["bandwidth"]
            about |= {key: cell.design[key] for key in ("scheme", "lag", "spacing")}
            about["delta"] = cell.design["spacing"] / cell.N
            about["bandwidth"] = np.nan if width == "auto" else width / cell.N
        return xr.Dataset(variables, coordinates | {"parameter": settings["parameters"]}, about)


def time_labels(stored: np.ndarray) -> Any:
    """An observed series' times, stored as text: numbers, dates or durations."""
    texts = [text.decode() for text in stored]
    try:
        return np.array(texts, dtype=float)
    except ValueError:
        if " day" in texts[0]:
            return pd.to_timedelta(texts)
        return pd.to_datetime(texts, format="ISO8601", utc=True).tz_localize(None)


def load(folder: str | PathLike[str]) -> Results:
    """Open the results folder of a finished study."""
    return Results(Path(folder).expanduser().resolve())
