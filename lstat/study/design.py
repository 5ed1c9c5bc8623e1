"""From a study file to its cells, with everything checked that can be before a job starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from lstat import __version__
from lstat.models.catalogue import model as as_model
from lstat.models.curves import parameter_curves
from lstat.models.formulas import Formula
from lstat.models.noise import as_noise
from lstat.study import comparison, conditions, grids
from lstat.study.cells import Cell, Settings
from lstat.study.config import Estimator, Scenario, Section, Span, Study
from lstat.study.estimators import check_against_sampling, estimator_settings
from lstat.study.keys import key_of
from lstat.study.plugins import loaded, pinned
from lstat.study.reading import checked, located, merged, read_yaml, suggestion

Part = TypeVar("Part", bound=Section)


@dataclass(frozen=True)
class Design:
    study: Study
    cells: list[Cell]
    notes: list[str]
    published: list[dict[str, str]]


def read_design(files: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> Design:
    """Later files and the overrides replace earlier keys. Paths start from the first's folder."""
    content = merged([{"name": files[0].stem}, *map(read_yaml, files), overrides or {}])
    study, folder = checked(Study, content, str(files[0])), files[0].resolve().parent
    notes: dict[str, None] = {}
    with located(str(files[0])):
        if study.observed:
            from lstat.study.observed import observed_cells

            return Design(study, observed_cells(study, folder), [], [])
        cells = []
        for name, scenario in study.scenarios.items():
            with located(f"scenario `{name}`"):
                cells += _Scenario(name, scenario, study, folder, notes).cells()
        _check_figures(study, cells)
        published = comparison.read(folder / study.published, cells) if study.published else []
    return Design(study, cells, list(notes), published)


def _overlaid(general: Part, particular: Part) -> Part:
    return general.model_copy(
        update={key: getattr(particular, key) for key in particular.model_fields_set}
    )


class _Scenario:
    def __init__(
        self, name: str, scenario: Scenario, study: Study, folder: Path, notes: dict[str, None]
    ):
        self._name, self._given, self._study = name, scenario, study
        self._folder, self._notes = folder, notes
        self._simulation = _overlaid(study.simulation, scenario.simulation)
        self._sampling = _overlaid(study.sampling, scenario.sampling)
        self._at = _overlaid(study.at, scenario.at)
        self._process = pinned(scenario.model_dump(include={"model", "curves", "noise"}), folder)
        self._live = loaded(self._process)
        self._model = as_model(self._live["model"])
        variance = as_noise(self._live["noise"]).cumulant(2)
        self._curves = parameter_curves(self._model.parameters, self._live["curves"], variance)
        for parameter, given in self._process["curves"].items():
            if isinstance(curve := self._curves[parameter], Formula):
                constant = isinstance(given, int | float)
                self._process["curves"][parameter] = given if constant else curve.canonical

    def cells(self) -> list[Cell]:
        sizes = sorted(set(self._given.N or self._study.N))
        grids.check_scheme(self._sampling, sizes)
        cells = []
        for N in sizes:
            with located(f"N = {N}"):
                cells.append(self._cell(N))
        return cells

    def _cell(self, N: int) -> Cell:
        simulation, sampling = self._simulation, self._sampling
        grid = grids.lay_out(simulation, sampling, N)
        paths = self._process | simulation.model_dump(include={"start", "scheme", "tolerance"})
        paths |= {"ratio": simulation.ratio} if simulation.scheme == "euler" else {}
        paths |= {"N": N, "from": simulation.span[0], "step": grid.recording_step}
        paths |= {"count": grid.recorded, "seed": self._study.seed, "stream": self._name}
        paths["lstat"] = __version__

        disturbed = sampling.gaps or sampling.measurement_noise or sampling.times != "grid"
        start = N * simulation.span[0] + grid.first * grid.recording_step
        sample = sampling.model_dump(include={"times", "gaps", "measurement_noise"}) | {
            "paths": key_of(paths),
            "whole": grid.observed == grid.recorded and not disturbed,
            "first": grid.first,
            "stride": grid.stride,
            "count": grid.observed,
            "start": start,
            "step": grid.step,
        }
        seen = start / N, (start + grid.step * (grid.observed - 1)) / N
        low, high = self._at.span or seen
        if (
            not grids.rounded(seen[0])
            <= grids.rounded(low)
            <= grids.rounded(high)
            <= seen[1] + 1e-9
        ):
            raise ValueError(
                f"`at.span` = [{low:g}, {high:g}] must rise and lie within the observations, "
                f"[{seen[0]:g}, {seen[1]:g}]."
            )
        at = np.linspace(low, high, self._at.points)

        estimators = {}
        for name, estimator in self._estimators().items():
            with located(f"estimator `{name}`"):
                settings = self._estimator(estimator, N, grid, at, seen)
                estimators[name] = settings | {"sample": key_of(sample), "at": [low, high]}
        truth = {name: curve(at).tolist() for name, curve in self._curves.items()}
        design = {"model": self._model.name, "order": self._model.order}
        design |= {"scheme": sampling.scheme, "lag": grid.lag, "spacing": grid.spacing}
        design |= {"labels": {"scenario": self._name} | self._given.labels}
        if any("half_life" in settings["measures"] for settings in estimators.values()):
            slowest = np.linalg.eigvals(self._model.matrices(truth)[0]).real.max(axis=1)
            design["half_life"] = (-np.log(2) / slowest).tolist()
        return Cell(
            self._name, N, self._study.replications, paths, sample, estimators, truth, design
        )

    def _estimators(self) -> dict[str, Estimator]:
        known = self._study.estimators
        for name in self._given.estimators or ():
            if name not in known:
                raise ValueError(f"there is no estimator `{name}`. {suggestion(name, list(known))}")
        return {name: known[name] for name in self._given.estimators or known}

    def _estimator(
        self, estimator: Estimator, N: int, grid: grids.Grids, at: np.ndarray, seen: Span
    ) -> Settings:
        check_against_sampling(estimator, self._sampling, grid)
        automatic = estimator.bandwidth.lower() == "auto"
        width = None if automatic else grids.in_N(estimator.bandwidth, N, "bandwidth")
        options: Settings = {
            "model": pinned(estimator.model, self._folder) or self._process["model"],
            "bandwidth": "auto" if width is None else grids.rounded(N * width),
            "fixed": estimator.fixed | {name: self._constant(name) for name in estimator.known},
        }
        if grid.lag != grid.step or grid.spacing != grid.step:
            options |= {"lag": grid.lag, "spacing": grid.spacing}
        settings = estimator_settings(estimator, options, len(at), self._folder)
        live = loaded(settings["options"])
        settings["true_model"] = as_model(live["model"]).name == self._model.name
        if not settings["true_model"]:  # no truth for the conditions to be checked against
            return settings
        findings = conditions.check(
            self._model,
            self._live["curves"],
            self._live["noise"],
            span=seen,
            at=at,
            bandwidth=width,
            N=N,
            step=grid.spacing,
            lag=grid.lag,
            start=self._simulation.start,
            simulated=self._simulation.span,
            **{key: live[key] for key in ("fixed", "bounds")},
        )
        for finding in findings:
            if finding.refuses:
                raise ValueError(f"{finding.condition}: {finding.message}")
            self._notes[f"{self._name}: {finding.condition}: {finding.message}"] = None
        return settings

    def _constant(self, parameter: str) -> float:
        if parameter not in self._curves:
            hint = suggestion(parameter, list(self._curves))
            raise ValueError(f"`known` names {parameter}, which is no parameter. {hint}")
        values = self._curves[parameter](np.linspace(*self._simulation.span, 1001))
        if np.ptp(values):
            raise ValueError(f"`known` needs a constant, but {parameter} varies. Use `fixed`.")
        return float(values[0])


def _check_figures(study: Study, cells: list[Cell]) -> None:
    series = {
        (cell.scenario, cell.N, name, parameter): settings["points"]
        for cell in cells
        for name, settings in cell.estimators.items()
        for parameter in settings["parameters"]
    }
    names = {(scenario, name, parameter) for scenario, _, name, parameter in series}
    for figure in study.figures:
        for row in figure.rows:
            if (row.scenario, row.estimator, row.parameter) not in names:
                raise ValueError(f"figure `{figure.name}` shows what is not estimated: {row}.")
        # A trial run with fewer N or points draws what it has.
        found = {
            N: [
                series.get((row.scenario, N, row.estimator, row.parameter), 0)
                for row in figure.rows
            ]
            for N in figure.N
        }
        figure.N = [N for N in figure.N if all(found[N])]
        figure.points = [p for p in figure.points if all(p <= min(found[N]) for N in figure.N)]
    study.figures = [figure for figure in study.figures if figure.N]
