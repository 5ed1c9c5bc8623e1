"""Monte Carlo statistics of one estimator in one cell, in memory that ignores the replications."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from lstat.estimation.status import STATUS
from lstat.study.cells import Cell, Settings
from lstat.study.plugins import loaded, name_of
from lstat.study.store import Store

Arrays = dict[str, np.ndarray]
_CHUNK_VALUES = 1 << 16
_SHARES = (
    "coverage",
    "band_coverage",
    "half_life_coverage",
    "rejection",
    "rejection_overall",
    "whiteness_rejection",
    "order_correct",
    "forecast_coverage",
    "bandwidth",
)


class Moments:
    """Running mean and variance over the first axis, of the finite values only."""

    def __init__(self) -> None:
        self.count: Any = 0
        self._mean: Any = 0.0
        self._squares: Any = 0.0

    def add(self, values: np.ndarray) -> None:
        finite = np.isfinite(values)
        count = finite.sum(axis=0)
        mean = np.where(finite, values, 0).sum(axis=0) / np.maximum(count, 1)
        squares = (np.where(finite, values - mean, 0) ** 2).sum(axis=0)
        share, shift = count / np.maximum(self.count + count, 1), mean - self._mean
        self._squares = self._squares + squares + shift**2 * self.count * share
        self._mean, self.count = self._mean + shift * share, self.count + count

    @property
    def mean(self) -> np.ndarray:
        return np.where(self.count > 0, self._mean, np.nan)

    @property
    def variance(self) -> np.ndarray:
        return np.where(self.count > 1, self._squares / np.maximum(self.count - 1, 1), np.nan)

    @property
    def error(self) -> np.ndarray:
        """The Monte Carlo standard error of the mean."""
        return np.sqrt(self.variance / np.maximum(self.count, 1))


def _average(values: np.ndarray) -> np.ndarray:
    """Over the second axis, of the finite values."""
    finite = np.isfinite(values)
    return np.where(finite, values, 0).sum(axis=1) / finite.sum(axis=1)


def truth_of(cell: Cell, settings: Settings) -> np.ndarray:
    """By point and parameter. A model other than the simulated one has none."""
    if not settings["true_model"]:
        return np.full((settings["points"], len(settings["parameters"])), np.nan)
    return np.column_stack([cell.truth[name] for name in settings["parameters"]])


def _covered(rows: Arrays, prefix: str, truth: np.ndarray) -> np.ndarray:
    """An interval that could not be computed has missed."""
    inside = (rows[f"{prefix}lower"] <= truth) & (truth <= rows[f"{prefix}upper"])
    return np.where(np.isnan(truth), np.nan, inside)


def _quantities(rows: Arrays, cell: Cell, settings: Settings) -> Iterator[tuple[str, np.ndarray]]:
    """What is averaged over replications. Names that start with "each" are by point."""
    truth = truth_of(cell, settings)
    errors = rows["estimate"] - truth
    yield from {"each estimate": rows["estimate"], "each square": errors**2}.items()
    yield from {"error": _average(errors), "square": _average(errors**2)}.items()
    if settings["options"]["bandwidth"] == "auto":
        yield "bandwidth", rows["bandwidth"]
    if "std_err" in rows:
        yield "each std_err", rows["std_err"]
    if "lower" in rows:
        yield "each coverage", (covered := _covered(rows, "", truth))
        yield "coverage", covered.mean(axis=1)
    if "band_lower" in rows:
        yield "band_coverage", _covered(rows, "band_", truth).min(axis=1)
    if "half_life" in rows:
        half_life = np.array(cell.design["half_life"])
        yield "half_life_coverage", _covered(rows, "half_life_", half_life).mean(axis=1)
    tests = {"constancy": "rejection", "constancy_overall": "rejection_overall"}
    for test, name in (tests | {"whiteness": "whiteness_rejection"}).items():
        if test in rows:
            yield name, (rows[test] < settings["alpha"]).astype(float)
    if "order" in rows:
        correct = np.array(settings["candidates"]) == cell.design["model"]
        yield "order_correct", correct[rows["order"]].astype(float)
    if "forecast" in rows:
        yield "forecast_coverage", _average(_covered(rows, "forecast_", rows["held_back"]))


def _predicted_variance(cell: Cell, settings: Settings) -> np.ndarray | None:
    """Formula (13) at the truth, where Theorem 4.7 applies."""
    options, design, sample = settings["options"], cell.design, cell.sample
    plain = not (sample["gaps"] or sample["measurement_noise"] or options["degree"])
    theorem = options["method"] == "ls" and design["model"] == "ou" and settings["true_model"]
    if not (plain and theorem) or options["bandwidth"] == "auto":
        return None
    from lstat.estimation.asymptotics import least_squares_variance

    predicted = np.full((settings["points"], len(settings["parameters"])), np.nan)
    limit = least_squares_variance(
        np.array(cell.truth["a"]),
        **{key: design[key] for key in ("lag", "spacing", "scheme")},
        kernel=loaded(options["kernel"]),
    )
    predicted[:, 0] = limit / (options["bandwidth"] / design["spacing"])
    return predicted


@np.errstate(invalid="ignore", divide="ignore", over="ignore")
def summarise(cell: Cell, estimator: str, store: Store) -> tuple[list[Settings], Arrays]:
    """The rows of summary.csv, and the statistics at each point."""
    settings, key = cell.estimators[estimator], cell.estimator_keys[estimator]
    parameters, points = settings["parameters"], settings["points"]
    moments: dict[str, Moments] = defaultdict(Moments)
    statuses = np.zeros(len(STATUS), int)
    # Chunks do not follow the shards, so the sums do not depend on how the work was cut.
    chunk, everything = 1 + _CHUNK_VALUES // (points * len(parameters)), range(cell.replications)
    for start in everything[::chunk]:
        rows = store.rows(key, everything[start : start + chunk])
        statuses += np.bincount(rows["status"].ravel(), minlength=len(STATUS))
        for name, values in _quantities(rows, cell, settings):
            moments[name].add(values)

    truth, estimate, square = truth_of(cell, settings), moments["each estimate"], moments["square"]
    each = {"truth": truth, "mean": estimate.mean, "variance": estimate.variance}
    each |= {"bias": estimate.mean - truth, "bias_se": estimate.error}
    each |= {"mse": moments["each square"].mean, "mse_se": moments["each square"].error}
    low, high = settings["at"]
    length = points * (high - low) / (points - 1) if points > 1 else 1.0  # of the Riemann sum
    mse = each["mse"].mean(axis=0)
    columns = {"mise": length * mse, "mise_se": length * square.error}
    columns |= {"bias": each["bias"].mean(axis=0), "bias_se": moments["error"].error}
    columns |= {"mse": mse, "mse_se": square.error}
    if (predicted := _predicted_variance(cell, settings)) is not None:
        each["predicted_variance"], average = predicted, predicted.mean(axis=0)
        columns["predicted_mise"] = length * average
        columns["variance_ratio"] = estimate.variance.mean(axis=0) / average
        columns["variance_ratio_se"] = square.error / average
    if "each std_err" in moments:
        each["std_err"] = moments["each std_err"].mean
        ratio = each["std_err"].mean(axis=0) / np.sqrt(estimate.variance).mean(axis=0)
        columns |= {"std_err_ratio": ratio, "std_err_ratio_se": ratio * square.error / (2 * mse)}
    if "each coverage" in moments:
        each["coverage"] = moments["each coverage"].mean
    for name in filter(moments.__contains__, _SHARES):
        columns |= {name: moments[name].mean, f"{name}_se": moments[name].error}
    columns["missing"] = points * cell.replications - estimate.count.sum(axis=0)
    columns |= {f"n_{name.replace(' ', '_')}": n for name, n in zip(STATUS, statuses, strict=True)}
    return _table(cell, estimator, columns), each


def _table(cell: Cell, estimator: str, columns: Arrays) -> list[Settings]:
    settings = cell.estimators[estimator]
    parameters, options = settings["parameters"], settings["options"]
    values = {
        name: np.broadcast_to(each, len(parameters)).tolist() for name, each in columns.items()
    }
    return [
        {"scenario": cell.scenario, "N": cell.N, "estimator": estimator, "parameter": parameter}
        | {key: name_of(options[key]) for key in ("model", "method", "kernel")}
        | {"replications": cell.replications}
        | {name: column[place] for name, column in values.items()}
        for place, parameter in enumerate(parameters)
        if parameter not in options["fixed"]
    ]
