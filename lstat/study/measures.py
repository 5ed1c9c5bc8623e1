"""What a study records of one fit."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

import lstat
from lstat.study.cells import Settings

Arrays = dict[str, Any]


def measure(fit: Any, settings: Settings, options: Settings, N: int) -> Arrays:
    row = {"estimate": fit.estimates, "status": fit.codes, "bandwidth": fit.bandwidth / N}
    for name in settings["measures"]:
        row |= _MEASURES[name](fit, settings | {"options": options})
    return row


def _by_parameter(table: Any, settings: Settings) -> np.ndarray:
    """A column for each of the model's parameters; NaN for those the table leaves out."""
    return np.asarray(table.T.reindex(settings["parameters"]).T, dtype=float)


def _limits(fit: Any, settings: Settings, simultaneous: bool) -> Arrays:
    limits = fit.conf_int(settings["alpha"], simultaneous=simultaneous)
    prefix = "band_" if simultaneous else ""
    return {
        prefix + side: _by_parameter(limits.xs(side, axis=1, level=1), settings)
        for side in ("lower", "upper")
    }


def _half_life(fit: Any, settings: Settings) -> Arrays:
    table = fit.derived("half_life", alpha=settings["alpha"])
    names = {"estimate": "half_life", "lower": "half_life_lower", "upper": "half_life_upper"}
    return {name: table[column].to_numpy(float) for column, name in names.items()}


def _constancy(fit: Any, settings: Settings) -> Arrays:
    test = fit.constancy_test()
    return {"constancy": _by_parameter(test.pvalues, settings), "constancy_overall": test.pvalue}


def _order(fit: Any, settings: Settings) -> Arrays:
    best = fit.compare_models(settings["candidates"]).index[0]
    return {"order": settings["candidates"].index(best)}


def _forecast(fit: Any, settings: Settings) -> Arrays:
    """Fit again without the last observations, and forecast those."""
    series, horizon = fit.series, settings["horizon"]
    if series.irregular is not None:
        raise ValueError("the `forecast` measure needs observations on a grid.")
    errors = None if series.errors is None else series.errors[:-horizon]
    past = replace(series, values=series.values[:-horizon], errors=errors)
    refitted = lstat.fit(past, **settings["options"] | {"at": None})
    forecast = refitted.forecast(horizon, alpha=settings["alpha"])
    return {
        "held_back": series.values[-horizon:].copy(),
        "forecast": forecast["mean"].to_numpy(float),
        "forecast_lower": forecast["lower"].to_numpy(float),
        "forecast_upper": forecast["upper"].to_numpy(float),
    }


_MEASURES: dict[str, Callable[[Any, Settings], Arrays]] = {
    "std_err": lambda fit, settings: {"std_err": _by_parameter(fit.std_err, settings)},
    "coverage": lambda fit, settings: _limits(fit, settings, simultaneous=False),
    "band": lambda fit, settings: _limits(fit, settings, simultaneous=True),
    "half_life": _half_life,
    "constancy": _constancy,
    "whiteness": lambda fit, _: {"whiteness": fit.whiteness_test().loc["innovations", "pvalue"]},
    "order": _order,
    "forecast": _forecast,
}
