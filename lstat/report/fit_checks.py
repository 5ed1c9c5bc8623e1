"""Figures that show whether the model fits: its innovations and its spectrum."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from scipy.special import ndtri

import lstat
from lstat.report.fit_axes import (
    WIDTH,
    draw_observations,
    make_logarithmic,
    name_time_axis,
    time_axis,
)
from lstat.report.fit_summary import when
from lstat.report.style import BLUE, MUTED, plain

if TYPE_CHECKING:
    from lstat.results import Fit

_LAGS = 30


def diagnostic_panels(fit: Fit, figure: Figure) -> None:
    figure.set_size_inches(WIDTH, 4.6)
    axes = figure.subplot_mosaic([["path"] * 3, ["plain", "squares", "quantiles"]])
    innovations = fit.innovations
    values = innovations.to_numpy()
    clock = fit.series.clock
    draw_observations(
        axes["path"], fit, values, lambda rows: clock.to_times(innovations.index[rows])
    )
    axes["path"].set_title("standardised innovations")
    name_time_axis(axes["path"], fit)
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


def spectrum_panels(fit: Fit, figure: Figure) -> None:
    series = fit.series
    times = series.start + (series.end - series.start) * np.array([1, 3, 5]) / 6
    spectra = [fit.spectrum(at=time, bands=4096) for time in times]
    figure.set_size_inches(WIDTH, 5.2)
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
            time_axis(fit, centres),
            power.index,
            power,
            norm=scale,
            shading="gouraud",
            rasterized=True,
        )
        figure.colorbar(mesh, ax=axes["map"], pad=0.01)
        make_logarithmic(axes["map"].yaxis)
    axes["map"].set(
        title=plain(f"localized periodogram, ±{series.clock.spell(width)}"), ylabel=frequency
    )
    name_time_axis(axes["map"], fit)


def _in_bands(spectrum: pd.DataFrame, count: int) -> pd.DataFrame:
    """Means over bands of equal width on a logarithmic axis of frequency."""
    spectrum = spectrum[spectrum.index > 0]
    logs = np.log(spectrum.index.to_numpy(float))
    bands = np.floor((logs - logs.min()) / (np.ptp(logs) or 1) * (count - 1e-9))
    means = spectrum.groupby(bands).mean()
    return means.set_axis(np.exp(pd.Series(logs).groupby(bands).mean()))
