"""What the figures of a fit share: the user's times, sensible limits, and long series."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.ticker import FuncFormatter, LogLocator

from lstat.report.style import MUTED, plain

if TYPE_CHECKING:
    from lstat.results import Fit

WIDTH = 8.5
_MOST_POINTS = 4000


def legend(axes: Any) -> None:
    """Beside the title, where it hides nothing."""
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, borderpad=0, borderaxespad=0.3)


def frame(axes: Any, curve: pd.DataFrame, also: Any = (), logarithmic: bool = False) -> None:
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
        make_logarithmic(axes.yaxis)
        axes.set_ylim(low / 1.4, high * (3 if len(also) else 1.4))
    else:
        margin = 0.08 * ((high - low) or abs(high) or 1)
        axes.set_ylim(low - margin, high + margin)


def make_logarithmic(axis: Any) -> None:
    """A logarithmic scale with plain numbers at 1, 2 and 5, or at the decades of a long one."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})

    def minor(value: float, _: int) -> str:
        low, high = axis.get_view_interval()
        return f"{value:g}" if high < 300 * low else ""

    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(LogLocator(subs=(2, 5)))
    axis.set_minor_formatter(FuncFormatter(minor))


def time_axis(fit: Fit, times: np.ndarray) -> np.ndarray:
    """Times as matplotlib takes them: local dates, or numbers."""
    labels = fit.series.clock.to_labels(times)
    return labels.tz_localize(None).to_numpy() if isinstance(labels, pd.DatetimeIndex) else times


def name_time_axis(axes: Any, fit: Fit) -> None:
    if time_axis(fit, fit.times[:1]).dtype.kind != "M":
        unit = fit.series.clock.unit
        axes.set_xlabel("time" if unit == "time unit" else plain(f"time ({unit})"))


def draw_observations(
    axes: Any, fit: Fit, values: np.ndarray, times_of: Callable[..., Any]
) -> None:
    """A long series is drawn by the extremes of short stretches, so that no spike is lost."""
    rows = np.arange(len(values)) if len(values) <= 5 * _MOST_POINTS else _extremes(values)
    x, y = time_axis(fit, times_of(rows)), values[rows]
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
