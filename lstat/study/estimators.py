"""An estimator of the study file as checked keywords of ``lstat.fit``."""

from pathlib import Path

from lstat.estimation.options import check_options
from lstat.models.catalogue import model as as_model
from lstat.study.cells import Settings
from lstat.study.config import Estimator, Sampling
from lstat.study.grids import Grids
from lstat.study.plugins import loaded, pinned

_PASSED_ON = {"method", "kernel", "mean", "bounds", "history", "degree", "search"}


def estimator_settings(
    estimator: Estimator, options: Settings, points: int, folder: Path
) -> Settings:
    """``options`` are the keywords that depend on the data. Unused settings stay out of the key."""
    given = estimator.model_dump(include=_PASSED_ON)
    given["bounds"] = {name: list(limits) for name, limits in estimator.bounds.items()}
    options = pinned(given, folder) | options
    live = loaded(options)
    check_options(**live)
    model, measures = as_model(live["model"]), sorted(set(estimator.measures))
    settings = {"options": options, "points": points, "errors": estimator.errors}
    settings |= {"parameters": list(model.parameters), "order": model.order, "measures": measures}
    if measures:
        settings["alpha"] = estimator.alpha
    if "forecast" in measures:
        settings["horizon"] = estimator.horizon
    if "order" in measures:
        settings["candidates"] = [as_model(name).name for name in estimator.candidates]
    return settings


def check_against_sampling(estimator: Estimator, sampling: Sampling, grid: Grids) -> None:
    if estimator.method == "whittle" and sampling.scheme == "O2":
        raise ValueError(
            "Whittle's estimator is not consistent under O2: the localized autocovariance need "
            "not converge there (Remark 5.18 of the paper). Use `method: qml`."
        )
    if sampling.times == "poisson" and estimator.method != "qml":
        raise ValueError(f"{estimator.method} needs a grid. At Poisson times use `method: qml`.")
    if sampling.measurement_noise and estimator.errors and estimator.method != "qml":
        raise ValueError(
            f"{estimator.method} cannot allow for measurement noise. Use `method: qml`, "
            "or set `errors: false` to see what ignoring it does."
        )
    if "forecast" in estimator.measures:
        if sampling.times == "poisson":
            raise ValueError("the `forecast` measure needs observations on a grid.")
        if 2 * estimator.horizon > grid.observed:
            raise ValueError(f"`horizon` is over half of the {grid.observed} observations.")
