"""What an observer sees of a path: a part of it, on a grid or not, with gaps and errors."""

import numpy as np

from lstat.series.timeseries import TimeSeries
from lstat.study.cells import Cell, Settings


def observe(cell: Cell, replication: int, path: np.ndarray) -> dict[str, np.ndarray]:
    """The ``values``, NaN in a gap, and off a grid their ``times`` on the axis N·t."""
    sample = cell.sample
    first, stride, count = sample["first"], sample["stride"], sample["count"]
    seen = path[first : first + stride * (count - 1) + 1]

    def random(purpose: str) -> np.random.Generator:
        return np.random.default_rng(cell.seed(replication, purpose))

    if sample["times"] == "poisson":
        # Given their number, Poisson times are uniform. Both ends stay, so windows stay inside.
        inner = 1 + random("times").choice(len(seen) - 2, count - 2, replace=False, shuffle=False)
        places = np.concatenate([[0], np.sort(inner), [len(seen) - 1]])
        row = {"values": seen[places], "times": sample["start"] + places * sample["step"] / stride}
    else:
        row = {"values": seen[::stride].copy()}
    if sample["measurement_noise"]:
        row["values"] += sample["measurement_noise"] * random("errors").standard_normal(count)
    if gaps := sample["gaps"]:
        generator, length = random("gaps"), min(gaps["length"], count)
        lost = generator.random(count // length + 2) < gaps["fraction"]
        row["values"][lost[(generator.integers(length) + np.arange(count)) // length]] = np.nan
    return row


def as_observed(sample: Settings, row: dict[str, np.ndarray], with_errors: bool) -> TimeSeries:
    values, times = row["values"], row.get("times")
    start, step = sample["start"], sample["step"]
    if times is not None:
        present = ~np.isnan(values)
        values, times = values[present], times[present]
        start, step = float(times[0]), float(np.median(np.diff(times)))
    errors = None
    if with_errors and sample["measurement_noise"]:
        errors = np.where(np.isnan(values), 0.0, sample["measurement_noise"])
    return TimeSeries(values, start, step, times, errors)
