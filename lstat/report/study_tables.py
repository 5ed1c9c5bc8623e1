"""The tables of a study's report: each as tidy numbers and laid out for reading."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from lstat.report.page import number

SERIES = ["scenario", "estimator", "parameter"]

# By column of the summary: a title and a caption.
ACCURACY = {
    "mise": (
        "Mean integrated squared error",
        "The Riemann sum of the mean squared error over the estimation points. The slope is that "
        "of log MISE against log N, between the two largest N.",
    ),
    "bias": ("Bias", "Estimate less truth, averaged over the estimation points."),
    "mse": ("Mean squared error", "Averaged over the estimation points."),
}
THEORY = {
    "mise_ratio": (
        "MISE over the prediction of Theorem 4.7",
        "The theorem leaves out the bias, so the ratio nears 1 as N grows.",
    ),
    "variance_ratio": (
        "Variance over formula (13)",
        "The Monte Carlo variance of least squares, relative to its asymptotic value.",
    ),
}
INFERENCE = {
    "coverage": ("Pointwise coverage", "The share of intervals that hold the true value."),
    "band_coverage": ("Simultaneous coverage", "The share of bands that hold the whole curve."),
    "half_life_coverage": ("Coverage of the half-life", "Pointwise."),
    "std_err_ratio": (
        "Standard error over standard deviation",
        "The mean reported standard error, relative to the Monte Carlo spread.",
    ),
    "bandwidth": ("Automatic bandwidth", "The mean chosen half-width, in rescaled time."),
    "rejection": ("Constancy test by parameter", "The share of paths on which it rejects."),
    "rejection_overall": ("Constancy test overall", "The share of paths on which it rejects."),
    "whiteness_rejection": ("Whiteness test", "The share of paths on which it rejects."),
    "order_correct": ("Order selection", "The share of paths that rank the true model first."),
    "forecast_coverage": (
        "Forecast coverage",
        "The share of held-back observations inside their forecast interval.",
    ),
}
_OF_THE_WHOLE_FIT = {
    *("half_life_coverage", "bandwidth", "rejection_overall"),
    *("whiteness_rejection", "order_correct", "forecast_coverage"),
}


class Table(NamedTuple):
    name: str  # safe as a file name
    title: str
    caption: str
    tidy: pd.DataFrame
    shown: pd.DataFrame


def with_error(value: float, error: float) -> str:
    """The error to two digits, and the value to the same place."""
    if not (math.isfinite(value) and error > 1e-9 * abs(value) and math.isfinite(error)):
        return number(value)
    places = 1 - math.floor(math.log10(error))
    if -5 <= places <= 7:
        return f"{value:.{max(places, 0)}f} ± {error:.{max(places, 0)}f}"
    return f"{value:.3g} ± {error:.1e}"


def measures(summary: pd.DataFrame, described: dict[str, tuple[str, str]]) -> Iterator[Table]:
    """A table for each of the described measures that the study has, with a column for each N."""
    if "predicted_mise" in summary:
        ratios = summary[["mise", "mise_se"]].div(summary["predicted_mise"], axis=0)
        summary = summary.assign(mise_ratio=ratios["mise"], mise_ratio_se=ratios["mise_se"])
    for name, (title, caption) in described.items():
        if name not in summary or summary[name].isna().all():
            continue
        keys = SERIES[:2] if name in _OF_THE_WHOLE_FIT else SERIES
        tidy = summary[[*keys, "N", name, f"{name}_se"]].dropna(subset=name)
        tidy = tidy.drop_duplicates([*keys, "N"])
        cells = tidy.assign(cell=list(map(with_error, tidy[name], tidy[f"{name}_se"])))
        shown = _spread(cells, keys, ["N"]).sort_index(axis=1).add_prefix("N = ")
        if name == "mise" and shown.shape[1] > 1:
            shown["slope"] = tidy.groupby(keys)[["N", name]].apply(_slope)
        yield Table(name, title, caption, tidy, shown)


def _slope(rows: pd.DataFrame) -> str:
    last = rows.sort_values("N").to_numpy(float)[-2:]
    if len(last) < 2 or not (last > 0).all():
        return "–"
    return f"{np.log(last[1, 1] / last[0, 1]) / np.log(last[1, 0] / last[0, 0]):.2f}"


def _spread(cells: pd.DataFrame, rows: list[str], columns: list[str]) -> pd.DataFrame:
    """Pivot the column ``cell``, keeping labels together in the order they first appear."""

    def in_order(keys: list[str]) -> pd.Index:
        prefixes = (keys[:depth] for depth in range(len(keys), 0, -1))
        ranks = [cells.groupby(prefix, sort=False).ngroup() for prefix in prefixes]
        return cells.iloc[np.lexsort(ranks)].set_index(keys).index.unique()

    table = cells.drop_duplicates(rows + columns).pivot(index=rows, columns=columns, values="cell")
    table = table.reindex(index=in_order(rows), columns=in_order(columns)).fillna("–")
    return table.rename_axis(columns=[None] * len(columns))


def statuses(summary: pd.DataFrame) -> Table:
    counts = [name for name in summary if name.startswith("n_")]
    keys = ["scenario", "estimator", "N"]
    tidy = summary[[*keys, *counts, "missing"]].groupby(keys, sort=False).max().reset_index()
    indexed = tidy.set_index(keys).sort_index(level=[0, 1], sort_remaining=False)
    used = indexed.loc[:, indexed.any() | (indexed.columns == "n_ok")]
    shown = used.map("{:,}".format).rename(columns=_status_name)
    caption = "Every estimate with a value enters the tables, whatever its status."
    return Table("status", "Estimates by status", caption, tidy, shown)


def status_totals(summary: pd.DataFrame) -> str:
    tidy = statuses(summary).tidy
    totals = tidy.filter(regex="^n_").sum()
    parts = [f"{n:,} {_status_name(name)}" for name, n in totals.items() if n]
    missing = tidy["missing"].sum()
    absent = f" {missing:,} have no value and are left out of the errors." if missing else ""
    return f"Of {totals.sum():,} estimates: {', '.join(parts)}.{absent}"


def _status_name(column: str) -> str:
    return column[2:].replace("_", " ") if column.startswith("n_") else "no value"


def published(comparison: pd.DataFrame) -> Iterator[Table]:
    """First how well each published table is met, then each beside the study's figures."""
    cells = comparison.assign(ratio=comparison["ours"] / comparison["published"])
    labels = cells["table"].map(_label) if "table" in cells else pd.Series("", cells.index)
    groups = dict(list(cells.groupby(labels, sort=False)))
    overview = pd.DataFrame(
        {
            "table": label or "all",
            "cells": len(rows),
            "geometric mean": np.exp(np.log(rows["ratio"].where(rows["ratio"] > 0)).mean()),
            "lowest": rows["ratio"].min(),
            "highest": rows["ratio"].max(),
        }
        for label, rows in groups.items()
    )
    shown = overview.set_index("table").map("{:.3f}".format)
    shown["cells"] = overview["cells"].map(str).to_numpy()
    caption = "This study's figures divided by the published ones, which have errors of their own."
    yield Table("published", "Agreement", caption, overview, shown)
    for count, (label, rows) in enumerate(groups.items(), 1):
        name = label if re.fullmatch(r"\d{1,9}", label) else f"no{count}"
        yield _beside(f"table-{name}", f"Table {label}" if label else "All figures", rows)


def _beside(name: str, title: str, rows: pd.DataFrame) -> Table:
    figures = ["table", "N", "published", "ours", "ours_se", "ratio"]
    labels = rows.drop(columns=figures, errors="ignore").map(_label)
    if "point" in labels:
        labels["point"] = ("point " + labels["point"]).where(labels["point"] != "", "")
    varying = [key for key in labels if labels[key].nunique() > 1] or ["measure"]
    shared = {key: labels[key].iloc[0] for key in labels if key not in varying}
    caption = ", ".join(f"{key} {value}" for key, value in shared.items() if value)
    factor = 1000 if rows["published"].abs().max() < 0.1 else 1
    if factor > 1:
        caption += f"{', and ' * bool(caption)}values multiplied by {factor}"
    sources = {
        "lstat": list(map(with_error, factor * rows["ours"], factor * rows["ours_se"])),
        "published": (factor * rows["published"]).map("{:.9g}".format),
        "ratio": rows["ratio"].map("{:.2f}".format),
    }
    cells = pd.concat(
        labels.assign(N=rows["N"], cell=cell, **{"": source}) for source, cell in sources.items()
    )
    shown = _spread(cells.sort_values("N", kind="stable"), [*varying[:-2], "N", ""], varying[-2:])
    return Table(name, title, caption and f"With {caption}.", rows, shown)


def _label(value: object) -> str:
    return "" if pd.isna(value) else f"{value:g}" if isinstance(value, float) else str(value)
