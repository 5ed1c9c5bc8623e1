"""The cost model: CPU-seconds, bytes and memory of one replication.

The constants were measured on the machine that docs/cluster.md names; ``make costs`` sets the
model beside measured runs.
"""

from collections.abc import Collection
from dataclasses import dataclass

from lstat.study.cells import Cell, Settings

NANO, MICRO = 1e-9, 1e-6
STAGES = ("simulate", "sample", "estimate")

# What a rank spends before its first replication, and the memory it holds by then.
START_SECONDS = {"simulate": 0.7, "sample": 0.3, "estimate": 0.9, "aggregate": 0.7, "report": 3.0}
START_MB = 350
AGGREGATE_SECONDS_A_BYTE = 10 * NANO
_DISK_SECONDS_A_BYTE = 0.2 * NANO
_FILE_BYTES_AN_OBSERVATION = 10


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


def cost_of(cell: Cell, keys: Collection[str]) -> Cost:
    """The cost of making these keys for one replication."""
    seconds, size = dict.fromkeys(STAGES, 0.0), dict.fromkeys(STAGES, 0.0)
    sample, order = cell.sample, cell.design.get("order", 1)
    text = sample.get("bytes", 0) / (1 + cell.design.get("columns", 0))  # of an observed column
    observations = sample.get("count") or text / _FILE_BYTES_AN_OBSERVATION
    recorded = cell.paths["count"] if cell.paths else observations
    if cell.paths and cell.paths_key in keys:
        seconds["simulate"] = _simulation_seconds(cell.paths, order)
        size["simulate"] = 8 * recorded
    if cell.sample_key in keys and not cell.sees_whole_path:
        columns = 1 if sample.get("times") == "grid" else 2
        seconds["sample"] = 100 * MICRO + 15 * NANO * observations * columns**2
        seconds["sample"] += 0 if cell.paths else 0.02 + 30 * NANO * text
        size["sample"] = 8 * columns * observations
    by_key = {cell.estimator_keys[name]: settings for name, settings in cell.estimators.items()}
    for key in by_key.keys() & keys:
        seconds["estimate"] += _fit_seconds(by_key[key], sample, observations)
        size["estimate"] += estimate_bytes(by_key[key])
    for stage in STAGES:
        seconds[stage] += 2 * _DISK_SECONDS_A_BYTE * size[stage]
    tables = 8 * recorded * (order**2 + 6 * order + 4)
    return Cost(seconds, size, START_MB + max(tables, 150 * observations) / 1e6)


def estimate_bytes(estimator: Settings) -> float:
    widths = {"std_err": 1, "coverage": 2, "band": 2}
    columns = 1 + sum(widths.get(measure, 0) for measure in estimator["measures"])
    return estimator["points"] * (1 + 8 * columns * len(estimator["parameters"]))


def _simulation_seconds(paths: Settings, order: int) -> float:
    noise = paths["noise"]
    gaussian = (noise.get("law") if isinstance(noise, dict) else noise) == "gaussian"
    if paths["scheme"] == "euler":
        step = paths["ratio"] * (3 + order if gaussian else 10 + order)
    else:
        step = 3 * order if gaussian else 30 + 6 * order
    return 50 * MICRO + paths["count"] * step * NANO


def _fit_seconds(estimator: Settings, sample: Settings, observations: float) -> float:
    options, order = estimator["options"], estimator["order"]
    points = estimator["points"]
    if options["method"] == "ls":
        seconds = points * 0.5 * MICRO + observations * 1 * NANO
    else:
        seconds = points * 2 * order**3 * MICRO + observations * 2 * order * NANO
    return 100 * MICRO + seconds
