"""The figures of one fit: its curves and its bandwidth, and the way to all kinds."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from lstat.estimation.status import NO_MEAN_REVERSION
from lstat.report.fit_axes import (
    WIDTH,
    draw_observations,
    frame,
    legend,
    make_logarithmic,
    name_time_axis,
    time_axis,
)
from lstat.report.fit_checks import diagnostic_panels, spectrum_panels
from lstat.report.fit_summary import label, usable
from lstat.report.fit_table import parameter_curve
from lstat.report.style import BLUE, INK, ORANGE, RED, plain, styled

if TYPE_CHECKING:
    from lstat.results import Fit


def plot(fit: Fit, kind: str = "curves") -> Figure:
    """A pyplot figure, which a notebook displays and ``pyplot.show`` opens."""
    from matplotlib import pyplot

    with styled():
        figure = pyplot.figure(layout="constrained")
        try:
            return draw(fit, kind, figure)
        except ValueError:
            pyplot.close(figure)
            raise


def save(fit: Fit, kind: str, path: str) -> None:
    with styled():
        draw(fit, kind).savefig(path, dpi=150)


def draw(fit: Fit, kind: str, figure: Figure | None = None) -> Figure:
    """Call this inside ``styled``."""
    if kind not in _KINDS:
        raise ValueError(f"Unknown plot {kind!r}. Choose from {', '.join(_KINDS)}.")
    figure = figure or Figure(layout="constrained")
    _KINDS[kind](fit, figure)
    return figure


def _curves(fit: Fit, figure: Figure, simultaneous: bool = False) -> None:
    derived = partial(fit.derived, simultaneous=simultaneous)
    curves = {name: derived(name) for name in ("half_life", "volatility")}
    if fit.model.name != "ou":
        del curves["volatility"]
        curves |= {name: parameter_curve(fit, name, simultaneous) for name in fit.options.free}
    figure.set_size_inches(WIDTH, 2.3 + 1.75 * len(curves))
    top, *others = figure.subplots(1 + len(curves), sharex=True)
    order = np.argsort(fit.times)
    x, drifting = time_axis(fit, fit.times[order]), fit.codes[order] == NO_MEAN_REVERSION
    good = usable(fit)[order]

    draw_observations(top, fit, fit.series.values, fit.series.times_of)
    top.ticklabel_format(axis="y", scilimits=(-4, 9))  # a level of 1e6 keeps its small digits
    top.set_title(plain(fit.series.name), fontweight="bold")
    if fit.options.mean == "local":
        mean = derived("mean").iloc[order]
        low, high = top.set_ylim(top.get_ylim())
        telling = (mean["upper"] - mean["lower"]).to_numpy() < high - low
        _band(top, x, mean, good & telling, RED, "mean")
        top.plot(x, mean["estimate"].where(good), color=RED, linewidth=0.9, zorder=4)
        legend(top)
    for axes, (name, curve) in zip(others, curves.items(), strict=True):
        curve = curve.iloc[order]
        axes.set_title(plain(label(name, fit)))
        if name == "half_life":
            _half_life(axes, x, curve, good & ~drifting, drifting, simultaneous)
        else:
            frame(axes, curve[good])
            _band(axes, x, curve, good, BLUE)
    name_time_axis(others[-1], fit)


def _half_life(
    axes: Any,
    x: Any,
    curve: pd.DataFrame,
    good: np.ndarray,
    drifting: np.ndarray,
    simultaneous: bool,
) -> None:
    bounds = curve["lower"].where(drifting & (curve["lower"] > 0))
    frame(axes, curve[good], also=bounds.dropna().to_numpy(), logarithmic=True)
    _band(
        axes,
        x,
        curve,
        good,
        BLUE,
        f"with 95 % {'simultaneous band' if simultaneous else 'interval'}",
    )
    if drifting.any():
        top = axes.get_ylim()[1]
        axes.vlines(x, bounds.fillna(top), top, color=ORANGE, alpha=0.35, linewidth=2.5)
        axes.plot(
            x, bounds, "^", color=ORANGE, markersize=3, label="no mean reversion: lower limit"
        )
    legend(axes)


def _band(
    axes: Any, x: Any, curve: pd.DataFrame, shown: np.ndarray, colour: str, name: str = ""
) -> None:
    """The estimate in its interval, which is cut off at the edge of the axes."""
    low, high = axes.get_ylim()
    lower, upper = (curve[side].where(shown).clip(low, high) for side in ("lower", "upper"))
    axes.fill_between(x, lower, upper, color=colour, alpha=0.2, linewidth=0, zorder=3)
    axes.plot(x, curve["estimate"].where(shown), color=colour, label=name, zorder=4)
    alone = shown & ~np.append(shown[1:], False) & ~np.append(False, shown[:-1])
    axes.vlines(x[alone], lower[alone], upper[alone], color=colour, alpha=0.3, linewidth=2.5)
    axes.plot(x[alone], curve["estimate"][alone], ".", color=colour)


def _bandwidth(fit: Fit, figure: Figure) -> None:
    names, order = fit.options.free, np.argsort(fit.times)
    figure.set_size_inches(WIDTH, 2.2 + 1.75 * len(names))
    top, *others = figure.subplots(1 + len(names))
    criterion = fit.bandwidth_criterion
    top.plot(criterion.index, criterion - criterion.min(), ".-", color=INK)
    top.axvline(fit.bandwidth, color=BLUE, label="used")
    make_logarithmic(top.xaxis)
    top.set_title("bandwidth criterion, above its minimum")
    top.set_xlabel(plain(f"bandwidth ({fit.series.clock.spell(2).removeprefix('2 ')})"))
    legend(top)
    x, alternatives = time_axis(fit, fit.times[order]), fit.sensitivity()
    shades = colormaps["plasma"](np.linspace(0.8, 0.1, len(alternatives)))
    for axes, name in zip(others, names, strict=True):
        for (width, params), shade in zip(sorted(alternatives.items()), shades, strict=True):
            used = np.isclose(width, fit.bandwidth)
            style = {"color": BLUE, "linewidth": 2} if used else {"color": shade, "linewidth": 1}
            axes.plot(x, params[name].iloc[order], label=f"±{width:.4g}", **style)
        values = np.concatenate([params[name] for params in alternatives.values()])
        values = values[np.isfinite(values)]
        if values.size:
            ends = pd.DataFrame({"estimate": np.quantile(values, [0.02, 0.98])})
            frame(axes, ends.assign(lower=np.nan, upper=np.nan))
        axes.set_title(plain(label(name, fit)))
    legend(others[0])
    name_time_axis(others[-1], fit)


_KINDS: dict[str, Callable[[Fit, Figure], None]] = {
    "curves": _curves,
    "bands": partial(_curves, simultaneous=True),
    "bandwidth": _bandwidth,
    "diagnostics": diagnostic_panels,
    "spectrum": spectrum_panels,
}
