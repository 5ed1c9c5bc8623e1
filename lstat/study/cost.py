"""The cost model: CPU-seconds, bytes and memory of one replication.

The constants were measured on an AMD EPYC (Zen 5) core; ``make costs`` sets the
model beside measured runs. Once a study has run, even in part, its own timings take over.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from lstat.study.cells import Cell, Settings

NANO, MICRO, MILLI = 1e-9, 1e-6, 1e-3
STAGES = ("simulate", "sample", "estimate")

# What a rank spends before its first replication, and the memory it holds by then.
START_SECONDS = {"simulate": 0.8, "sample": 0.3, "estimate": 1.0, "aggregate": 0.8, "report": 3.0}
START_MB = 350
AGGREGATE_SECONDS_A_BYTE = 5 * NANO
_DISK_SECONDS_A_BYTE = 1 * NANO  # written, sealed, checked and read
_FILE_BYTES_AN_OBSERVATION = 10
_NOISE_NANOSECONDS = {"gaussian": 2, "nig": 22, "compound_poisson": 70}
_OTHER_NOISE_NANOSECONDS = 150
# Milliseconds a fit and nanoseconds an observation, for the OU model.
_MEASURES = {
    "errors": (1.8, 20),
    "constancy": (1.4, 35),
    "whiteness": (0.5, 20),
    "forecast": (1, 5),
}


@dataclass(frozen=True)
class Cost:
    seconds: dict[str, float]
    bytes: dict[str, float]
    memory_mb: float

    @property
    def total_seconds(self) -> float:
        return sum(self.seconds.values())

    @property
    def passing_bytes(self) -> float:
        """Paths and samples, which are deleted once used."""
        return self.bytes["simulate"] + self.bytes["sample"]


def cost_of(cell: Cell, keys: Collection[str], seconds_by_key: Mapping[str, float]) -> Cost:
    """The cost of making these keys for one replication."""
    observations, order = _observations(cell), cell.design.get("order", 1)
    recorded = cell.paths["count"] if cell.paths else observations
    columns = 0 if cell.sees_whole_path else 1 if cell.sample.get("times") == "grid" else 2
    made = {cell.paths_key: ("simulate", 8 * recorded)}
    made[cell.sample_key] = "sample", 8 * columns * observations
    for name, key in cell.estimator_keys.items():
        made[key] = "estimate", estimate_bytes(cell.estimators[name])
    seconds, size = dict.fromkeys(STAGES, 0.0), dict.fromkeys(STAGES, 0.0)
    for key in keys:
        stage, written = made[key]
        seconds[stage] += seconds_by_key[key] + _DISK_SECONDS_A_BYTE * written
        size[stage] += written
    tables = 8 * recorded * (order**2 + 6 * order + 4)
    return Cost(seconds, size, START_MB + max(tables, 150 * observations) / 1e6)


def modelled_seconds(cell: Cell) -> dict[str, float]:
    """By key, the time to compute one replication."""
    observations = _observations(cell)
    seconds = {
        cell.estimator_keys[name]: _estimator_seconds(settings, cell.sample, observations)
        for name, settings in cell.estimators.items()
    }
    if not cell.paths:
        return seconds | {cell.sample_key: 20 * MILLI + 300 * NANO * observations}
    seconds[cell.paths_key] = _simulation_seconds(cell.paths, cell.design["order"])
    each = 0 if cell.sees_whole_path else 10 if cell.sample["times"] == "grid" else 60
    return seconds | {cell.sample_key: 10 * MICRO + each * NANO * observations}


def estimate_bytes(estimator: Settings) -> float:
    widths = {"std_err": 1, "coverage": 2, "band": 2}
    columns = 1 + sum(widths.get(measure, 0) for measure in estimator["measures"])
    return float(estimator["points"] * (1 + 8 * columns * len(estimator["parameters"])))


def _observations(cell: Cell) -> float:
    if cell.paths:
        return float(cell.sample["count"])
    return float(cell.sample["bytes"] / (1 + cell.design["columns"]) / _FILE_BYTES_AN_OBSERVATION)


def _noise_nanoseconds(noise: Any) -> float:
    if isinstance(noise, list):
        return sum(max(_noise_nanoseconds(part), 20) for part in noise)
    law = noise.get("law") if isinstance(noise, dict) else noise
    return _NOISE_NANOSECONDS.get(str(law).lower(), _OTHER_NOISE_NANOSECONDS)


def _simulation_seconds(paths: Settings, order: int) -> float:
    step = _noise_nanoseconds(paths["noise"])
    step = paths["ratio"] * (3 + step / 10) if paths["scheme"] == "euler" else step + 2 * order**1.5
    return float(50 * MICRO + paths["count"] * step * NANO)


def _estimator_seconds(estimator: Settings, sample: Settings, observations: float) -> float:
    fit = _fit_seconds(estimator, sample, observations)
    measures, weight = set(estimator["measures"]), estimator["order"] ** 2.3
    if measures & {"std_err", "coverage", "band", "half_life"}:
        measures.add("errors")
    seconds = fit * (2 if "forecast" in measures else 1)
    for once, each in (_MEASURES[name] for name in measures & _MEASURES.keys()):
        seconds += once * MILLI + each * NANO * observations * weight
    if "order" in measures:
        seconds += len(estimator["candidates"]) * (3 * MILLI + 1.2 * MICRO * observations)
    return float(seconds)


def _fit_seconds(estimator: Settings, sample: Settings, observations: float) -> float:
    options, order, points = estimator["options"], estimator["order"], estimator["points"]
    automatic, method = options["bandwidth"] == "auto", options["method"]
    window = observations / 4
    if "step" in sample and not automatic:
        window = min(observations, 2 * options["bandwidth"] / sample["step"])
    seconds = 80 * MICRO + observations * NANO
    if order > 1:
        boxed = bool(options["bounds"])
        seconds += (order - 1) ** 2.5 * points * (6 if boxed else 22) * MICRO
        seconds += (order - 1) ** 3 * observations * (5 if boxed else 80) * NANO
    elif method == "whittle":
        seconds += points * 4 * MICRO
    if options["search"] == "evolution":
        seconds += points * 3.6 * MILLI * order**2
    uneven = (
        sample.get("gaps") or sample.get("measurement_noise") or sample.get("times") == "poisson"
    )
    if method not in ("ls", "qml", "whittle"):
        seconds += points * window * 10 * MICRO * order**2
    elif uneven and method == "qml":
        seconds += points * window * 130 * NANO * order**3 * (2 if automatic else 1)
    if automatic:
        seconds += 2 * MILLI * order**2 + observations * 70 * NANO * order**3
    elif options["degree"]:
        seconds += points * 5 * MICRO * order**2 + observations * 15 * NANO * order**3
    return float(seconds)
