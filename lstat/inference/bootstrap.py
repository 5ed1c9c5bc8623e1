"""New series from a fitted curve."""

from typing import Any

import numpy as np

from lstat.inference.curve import Curve
from lstat.simulation import simulate


def resample(curve: Curve, seed: Any, noise: Any, paths: int) -> np.ndarray:
    """A column for each path, with the series' own times, gaps, mean and measurement errors."""
    series, model, rng = curve.design.series, curve.design.model, np.random.default_rng(seed)
    centres, estimates = curve.whole
    knots, times = series.start + centres * series.step, series.times
    tables = ({"t": knots, "values": column} for column in estimates.T)
    curves = dict(zip(model.parameters, tables, strict=True))
    settings = {"noise": noise, "seed": int(rng.integers(2**63)), "paths": paths}
    values = simulate(model.regular, curves, times, **settings).to_numpy()
    level = series.values * 0.0 + series.cycles_at(times)  # keeps the gaps
    if curve.data.mean:
        level += curve.data.mean.at(curve.design.positions(times))
    if series.errors is not None:
        values = values + series.errors[:, None] * rng.standard_normal(values.shape)
    return values + level[:, None]
