"""The figures of one fit, on the user's own times."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator
from scipy.special import ndtri

import lstat
from lstat.estimation.status import NO_MEAN_REVERSION
from lstat.report.fit_summary import label, usable, when
from lstat.report.fit_table import parameter_curve
from lstat.report.style import BLUE, INK, MUTED, ORANGE, RED, plain, styled

if TYPE_CHECKING:
    from lstat.results import Fit

_WIDTH = 8.5
_MOST_POINTS = 4000
_LAGS = 30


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
    figure.set_size_inches(_WIDTH, 2.3 + 1.75 * len(curves))
    top, *others = figure.subplots(1 + len(curves), sharex=True)
    order = np.argsort(fit.times)
    x, drifting = _axis(fit, fit.times[order]), fit.codes[order] == NO_MEAN_REVERSION
    good = usable(fit)[order]

    _observations(top, fit, fit.series.values, fit.series.times_of)
    top.ticklabel_format(axis="y", scilimits=(-4, 9))  # a level of 1e6 keeps its small digits
    top.set_title(plain(fit.series.name), fontweight="bold")
    if fit.options.mean == "local":
        mean = derived("mean").iloc[order]
        low, high = top.set_ylim(top.get_ylim())
        telling = (mean["upper"] - mean["lower"]).to_numpy() < high - low
        _band(top, x, mean, good & telling, RED, "mean")
        top.plot(x, mean["estimate"].where(good), color=RED, linewidth=0.9, zorder=4)
        _legend(top)
    for axes, (name, curve) in zip(others, curves.items(), strict=True):
        curve = curve.iloc[order]
        axes.set_title(plain(label(name, fit)))
        if name == "half_life":
            _half_life(axes, x, curve, good & ~drifting, drifting, simultaneous)
        else:
            _frame(axes, curve[good])
            _band(axes, x, curve, good, BLUE)
    _name_time_axis(others[-1], fit)


def _half_life(
    axes: Any,
    x: Any,
    curve: pd.DataFrame,
    good: np.ndarray,
    drifting: np.ndarray,
    simultaneous: bool,
) -> None:
    bounds = curve["lower"].where(drifting & (curve["lower"] > 0))
    _frame(axes, curve[good], also=bounds.dropna().to_numpy(), logarithmic=True)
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
    _legend(axes)


def _legend(axes: Any) -> None:
    """Beside the title, where it hides nothing."""
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, borderpad=0, borderaxespad=0.3)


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


def _frame(axes: Any, curve: pd.DataFrame, also: Any = (), logarithmic: bool = False) -> None:
    """Limits that show every estimate and most of the band, but not its wildest ends."""
    band = curve[["lower", "upper"]].to_numpy().ravel()
    band = band[np.isfinite(band) & (band != 0)]
    ends: Any = np.quantile(band, [0.03, 0.97]) if band.size else []
    if band.size and curve["estimate"].min() > 0 and band.min() > 0:
        ends = ends.clip(curve["estimate"].min() / 8, curve["estimate"].max() * 8)
    values = np.concatenate([curve["estimate"], ends, also])
    values = values[np.isfinite(values) & ((values > 0) | (not logarithmic))]
    if not values.size:
        axes.set(ylim=(0, 1), yticks=[])
        return
    low, high = values.min(), values.max()
    if logarithmic or 0 < 20 * low < high:
        _logarithmic(axes.yaxis)
        axes.set_ylim(low / 1.4, high * (3 if len(also) else 1.4))
    else:
        margin = 0.08 * ((high - low) or abs(high) or 1)
        axes.set_ylim(low - margin, high + margin)


def _logarithmic(axis: Any) -> None:
    """A logarithmic scale with plain numbers at 1, 2 and 5, or at the decades of a long one."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})

    def minor(value: float, _: int) -> str:
        low, high = axis.get_view_interval()
        return f"{value:g}" if high < 300 * low else ""

    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(LogLocator(subs=(2, 5)))
    axis.set_minor_formatter(FuncFormatter(minor))


def _axis(fit: Fit, times: np.ndarray) -> np.ndarray:
    """Times as matplotlib takes them: local dates, or numbers."""
    labels = fit.series.clock.to_labels(times)
    return labels.tz_localize(None).to_numpy() if isinstance(labels, pd.DatetimeIndex) else times


def _name_time_axis(axes: Any, fit: Fit) -> None:
    if _axis(fit, fit.times[:1]).dtype.kind != "M":
        unit = fit.series.clock.unit
        axes.set_xlabel("time" if unit == "time unit" else plain(f"time ({unit})"))


def _observations(axes: Any, fit: Fit, values: np.ndarray, times_of: Callable[..., Any]) -> None:
    """A long series is drawn by the extremes of short stretches, so that no spike is lost."""
    rows = np.arange(len(values)) if len(values) <= 5 * _MOST_POINTS else _extremes(values)
    x, y = _axis(fit, times_of(rows)), values[rows]
    style: dict[str, Any] = {"color": MUTED, "rasterized": len(rows) > _MOST_POINTS}
    if fit.series.irregular is not None or fit.series.count < 0.9 * len(fit.series):
        axes.plot(x, y, ".", markersize=1.8, **style)
    else:
        axes.plot(x, y, linewidth=0.5, **style)
    axes.margins(x=0.01)


def _extremes(values: np.ndarray) -> np.ndarray:
    rows = []
    for first in range(0, len(values), size := len(values) // _MOST_POINTS):
        stretch = values[first : first + size]
        empty = np.isnan(stretch).all()
        ends = [0] if empty else sorted([np.nanargmin(stretch), np.nanargmax(stretch)])
        rows += [first + end for end in ends]
    return np.array(rows)


def _bandwidth(fit: Fit, figure: Figure) -> None:
    names, order = fit.options.free, np.argsort(fit.times)
    figure.set_size_inches(_WIDTH, 2.2 + 1.75 * len(names))
    top, *others = figure.subplots(1 + len(names))
    criterion = fit.bandwidth_criterion
    top.plot(criterion.index, criterion - criterion.min(), ".-", color=INK)
    top.axvline(fit.bandwidth, color=BLUE, label="used")
    _logarithmic(top.xaxis)
    top.set_title("bandwidth criterion, above its minimum")
    top.set_xlabel(plain(f"bandwidth ({fit.series.clock.spell(2).removeprefix('2 ')})"))
    _legend(top)
    x, alternatives = _axis(fit, fit.times[order]), fit.sensitivity()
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
            _frame(axes, ends.assign(lower=np.nan, upper=np.nan))
        axes.set_title(plain(label(name, fit)))
    _legend(others[0])
    _name_time_axis(others[-1], fit)


def _diagnostics(fit: Fit, figure: Figure) -> None:
    figure.set_size_inches(_WIDTH, 4.6)
    axes = figure.subplot_mosaic([["path"] * 3, ["plain", "squares", "quantiles"]])
    innovations = fit.innovations
    values = innovations.to_numpy()
    clock = fit.series.clock
    _observations(axes["path"], fit, values, lambda rows: clock.to_times(innovations.index[rows]))
    axes["path"].set_title("standardised innovations")
    _name_time_axis(axes["path"], fit)
    values = values[np.isfinite(values)]
    if len(values) < 3 or not np.ptp(np.abs(values)):
        return
    _correlogram(axes["plain"], values, "autocorrelation")
    _correlogram(axes["squares"], values**2, "autocorrelation of the squares")
    # Ranks spaced evenly on the normal scale keep the tails and thin the middle.
    scores = ndtri((np.arange(len(values)) + 0.5) / len(values))
    ranks = np.unique(np.searchsorted(scores, np.linspace(scores[0], scores[-1], 300)))
    axes["quantiles"].axline((0, 0), slope=1, color=MUTED, linewidth=0.8)
    axes["quantiles"].plot(scores[ranks], np.sort(values)[ranks], ".", color=BLUE, markersize=3)
    axes["quantiles"].set(title="quantiles", xlabel="normal law")


def _correlogram(axes: Any, values: np.ndarray, title: str) -> None:
    centred, lags = values - values.mean(), np.arange(1, min(_LAGS, len(values) - 1) + 1)
    correlations = [centred[lag:] @ centred[:-lag] / (centred @ centred) for lag in lags]
    chance = 1.96 / np.sqrt(len(values))
    axes.axhspan(-chance, chance, color=MUTED, alpha=0.18, linewidth=0)
    axes.bar(lags, correlations, width=0.6, color=BLUE)
    axes.set(title=title, xlabel="lag (observations)")


def _spectrum(fit: Fit, figure: Figure) -> None:
    series = fit.series
    times = series.start + (series.end - series.start) * np.array([1, 3, 5]) / 6
    spectra = [fit.spectrum(at=time, bands=4096) for time in times]
    figure.set_size_inches(_WIDTH, 5.2)
    axes = figure.subplot_mosaic([["0", "1", "2"], ["map"] * 3])
    frequency = plain(f"frequency (radians per {series.clock.unit})")
    for column, (time, spectrum) in enumerate(zip(times, spectra, strict=True)):
        panel, binned = axes[str(column)], _in_bands(spectrum, 60)
        panel.plot(binned["periodogram"], ".", color=MUTED, markersize=4, label="localized")
        panel.plot(binned["fitted"], color=BLUE, label="fitted")
        panel.set_title(f"spectrum at {when(fit, time)}")
        if (binned > 0).any(axis=None):
            panel.set(xscale="log", yscale="log")
    figure.legend(*axes["0"].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    axes["1"].set_xlabel(frequency)

    centres = np.linspace(series.start, series.end, 101)
    # Windows as wide as the fit's could blur all change away.
    width = min(fit.bandwidth, max((series.end - series.start) / 20, 30 * series.step))
    local = lstat.local_periodogram(series, bandwidth=width, at=centres, kernel=fit.options.kernel)
    power = _in_bands(local.T, 40)
    positive = power.to_numpy()[power.to_numpy() > 0]
    if positive.size and len(power) > 1:
        scale = LogNorm(*np.quantile(positive, [0.01, 0.995]))
        mesh = axes["map"].pcolormesh(
            _axis(fit, centres), power.index, power, norm=scale, shading="gouraud", rasterized=True
        )
        figure.colorbar(mesh, ax=axes["map"], pad=0.01)
        _logarithmic(axes["map"].yaxis)
    axes["map"].set(
        title=plain(f"localized periodogram, ±{series.clock.spell(width)}"), ylabel=frequency
    )
    _name_time_axis(axes["map"], fit)


def _in_bands(spectrum: pd.DataFrame, count: int) -> pd.DataFrame:
    """Means over bands of equal width on a logarithmic axis of frequency."""
    spectrum = spectrum[spectrum.index > 0]
    logs = np.log(spectrum.index.to_numpy(float))
    bands = np.floor((logs - logs.min()) / (np.ptp(logs) or 1) * (count - 1e-9))
    means = spectrum.groupby(bands).mean()
    return means.set_axis(np.exp(pd.Series(logs).groupby(bands).mean()))


_KINDS: dict[str, Callable[[Fit, Figure], None]] = {
    "curves": _curves,
    "bands": partial(_curves, simultaneous=True),
    "bandwidth": _bandwidth,
    "diagnostics": _diagnostics,
    "spectrum": _spectrum,
}
