"""The figures of a study's report."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from lstat.report.style import BLUE, INK, MUTED, RED, panels, plain

if TYPE_CHECKING:
    from lstat.study.results import Results

MOST_PANELS = 24  # of one kind that the report chooses itself; the tables hold everything
_REALISATIONS, _MOST_QUANTILES = 5, 2000

Spec = dict[str, Any]  # an entry of the study's `figures`


class Drawing(NamedTuple):
    name: str  # safe as a file name
    title: str
    caption: str
    figure: Figure


def chosen(results: "Results") -> Iterator[Drawing]:
    """The figures that the study lists, or else a choice of curves and Q-Q plots."""
    for spec in results.config["figures"] or _default_specs(results.summary):
        yield (_curves if spec["kind"] == "curves" else _quantiles)(results, spec)


def _default_specs(summary: pd.DataFrame) -> Iterator[Spec]:
    known = summary.dropna(subset="mise")
    first = known[known["estimator"] == known.groupby("scenario")["estimator"].transform("first")]
    keys, room = ["scenario", "estimator", "parameter"], MOST_PANELS // 2
    for count, (scenario, rows) in enumerate(first.groupby("scenario", sort=False), 1):
        if room <= 0:
            break
        sizes = sorted(set(rows["N"]))
        shown = rows[keys].drop_duplicates().to_dict("records")
        room -= len(shown)
        spec = {"name": f"curves-{count}", "kind": "curves", "rows": shown}
        spec["title"] = f"Estimates in scenario {scenario}"
        yield spec | {"N": sorted({sizes[0], sizes[len(sizes) // 2], sizes[-1]}), "points": []}
    if len(known) and known["replications"].min() >= 10:
        largest = known[known["N"] == known["N"].max()].head(MOST_PANELS // 2)
        spec = {"name": "qq", "kind": "qq", "title": "", "points": []}
        yield spec | {"rows": largest[keys].to_dict("records"), "N": [int(known["N"].max())]}


def _curves(results: "Results", spec: Spec) -> Drawing:
    sizes = spec["N"]
    size = max(3.1, 6.5 / len(sizes)), 2.3
    figure, axes = panels(len(spec["rows"]), len(sizes), size=size, sharey="row")
    for row, line in zip(spec["rows"], axes, strict=True):
        for N, axis in zip(sizes, line, strict=True):
            series = row["scenario"], N, row["estimator"]
            curve = results.pointwise(*series).sel(parameter=row["parameter"])
            found = results.estimates(*series, slice(_REALISATIONS))["estimate"]
            t, paths = curve["time"].values, found.sel(parameter=row["parameter"]).values
            dots = {"marker": "o"} if t.size == 1 else {}
            thin = axis.plot(t, paths.T, color=BLUE, alpha=0.4, linewidth=0.6, **dots)
            thin[0].set_label("single paths")
            axis.plot(t, curve["truth"], color=INK, label="truth", **dots)
            axis.plot(t, curve["mean"], color=RED, dashes=(3, 1.5), label="mean", **dots)
            for point in spec["points"] if sizes[-1] == N else ():
                axis.axvline(t[point - 1], color=MUTED, linewidth=0.7, linestyle=":")
                place = {"transform": axis.get_xaxis_transform(), "color": MUTED, "va": "top"}
                axis.text(t[point - 1], 1, f" u{point}", **place)
            axis.set_title(f"{_title(row['scenario'], row['estimator'])}\nN = {N}")
            _thin_ticks(axis)
        line[0].set_ylabel(plain(row["parameter"]))
    for axis in axes[-1]:
        axis.set_xlabel("rescaled time u")
    _legend(figure)
    replications = results.config["replications"]
    caption = (
        f"The true curve, the estimates from {min(_REALISATIONS, replications)} paths, "
        f"and the mean over all {replications:,}."
    )
    return Drawing(spec["name"], spec["title"] or "Estimated curves", caption, figure)


def _quantiles(results: "Results", spec: Spec) -> Drawing:
    places = [(N, point) for N in spec["N"] for point in spec["points"] or [None]]
    shown = [(row, *place) for row in spec["rows"] for place in places]
    figure, axes = _wrapped(len(shown), len(places) if len(places) > 2 else None, height=2.6)
    scalings = set()
    for axis, (row, N, point) in zip(axes, shown, strict=True):
        errors, time, scaling = standardised_errors(results, row, N, point)
        scalings.add(scaling)
        ranks = (np.arange(errors.size) + 0.5) / max(errors.size, 1)
        axis.axline((0, 0), slope=1, color=INK, linewidth=0.8)
        axis.plot([*map(NormalDist().inv_cdf, ranks)], np.sort(errors), ".", markersize=3)
        detail = f"{row['parameter']}, N = {N}, u = {time:g}"
        axis.set_title(f"{_title(row['scenario'], row['estimator'])}\n{_title(detail)}")
        _thin_ticks(axis)
    figure.supxlabel("standard normal quantile", fontsize="medium")
    figure.supylabel("standardised error", fontsize="medium")
    caption = f"Estimate less truth, divided by {' or '.join(sorted(scalings))}."
    if results.config["replications"] > _MOST_QUANTILES:
        caption += f" The first {_MOST_QUANTILES:,} replications are shown."
    return Drawing(spec["name"], spec["title"] or "Normal Q-Q plots", caption, figure)


def standardised_errors(
    results: "Results", row: dict[str, str], N: int, point: int | None
) -> tuple[np.ndarray, float, str]:
    """The errors at a point (counted from 1; None is the middle), its time, and their divisor."""
    series = row["scenario"], N, row["estimator"]
    curve = results.pointwise(*series).sel(parameter=row["parameter"])
    place = curve.sizes["time"] // 2 if point is None else point - 1
    found = results.estimates(*series, slice(_MOST_QUANTILES))["estimate"]
    estimates = found.sel(parameter=row["parameter"]).values[:, place]
    here = curve.isel(time=place)
    variance, scaling = here["variance"].values, "the Monte Carlo standard deviation"
    with np.errstate(all="ignore"):
        if np.isfinite(here.get("predicted_variance", np.nan)):
            from lstat.estimation.asymptotics import least_squares_variance

            # Formula (13) at each estimate; the kernel and window factor is that at the truth.
            design = {key: curve.attrs[key] for key in ("lag", "spacing", "scheme")}
            estimates = estimates[estimates > 0]
            limits = least_squares_variance(np.r_[here["truth"].values, estimates], **design)
            variance = here["predicted_variance"].values * limits[1:] / limits[0]
            scaling = "the root of the plug-in variance (13) for least squares"
        errors = (estimates - here["truth"].values) / np.sqrt(variance)
    return errors[np.isfinite(errors)], float(here["time"]), scaling


def convergence(results: "Results") -> Iterator[Drawing]:
    """MISE against N on logarithmic axes."""
    known = results.summary[results.summary["mise"] > 0].sort_values("N", kind="stable")
    groups = list(known.groupby(["scenario", "parameter"], sort=False))
    if not groups:
        return
    figure, axes = _wrapped(min(len(groups), MOST_PANELS))
    looks = _looks(known["estimator"])
    for axis, ((scenario, parameter), rows) in zip(axes, groups, strict=False):
        lines = dict(list(rows.groupby("estimator", sort=False)))
        for place, (estimator, line) in enumerate(lines.items()):
            apart = np.exp((place - (len(lines) - 1) / 2) * 0.008 * np.ptp(np.log(rows["N"])))
            spread = 2 * line["mise_se"].fillna(0).clip(upper=0.45 * line["mise"])
            axis.errorbar(line["N"] * apart, line["mise"], spread, **looks[estimator])
            if "predicted_mise" in line and line["predicted_mise"].notna().any():
                theory = {"color": INK, "linewidth": 0.8, "marker": "_", "label": "Theorem 4.7"}
                axis.plot(line["N"] * apart, line["predicted_mise"], "--", **theory)
        if "predicted_mise" not in rows or rows["predicted_mise"].isna().all():
            _draw_rate(axis, results, next(iter(lines.values())))
        _logarithmic(axis, sorted(set(rows["N"])))
        axis.set_title(_title(scenario, parameter))
        axis.set_xlabel("N")
    figure.supylabel("MISE", fontsize="medium")
    _legend(figure)
    caption = "Bars span two Monte Carlo standard errors either way. Estimators are shifted "
    caption += "a little sideways to keep them apart." + _left_out(len(groups))
    yield Drawing("mise", "MISE against N", caption, figure)


def _draw_rate(axis: Any, results: "Results", line: pd.DataFrame) -> None:
    """The rate δ_N / b_N at which the variance falls, through the line's last point."""
    series = line[["scenario", "N", "estimator"]].itertuples(index=False)
    designs = [results.pointwise(*each).attrs for each in series]
    rate = np.array([design["delta"] / design["bandwidth"] for design in designs])
    if rate.size > 1 and np.isfinite(rate).all():
        look = {"color": INK, "linewidth": 0.9, "label": r"rate $\delta_N / b_N$"}
        axis.plot(line["N"], rate / rate[-1] * line["mise"].iloc[-1], ":", **look)


def coverage(results: "Results") -> Iterator[Drawing]:
    """Pointwise coverage along the curve, which an average can hide."""
    if "coverage" not in results.summary or results.summary["coverage"].isna().all():
        return
    measured = results.summary.dropna(subset="coverage")
    groups = list(measured.groupby(["scenario", "parameter"], sort=False))
    figure, axes = _wrapped(min(len(groups), MOST_PANELS))
    looks = _looks(measured["estimator"])
    for axis, ((scenario, parameter), rows) in zip(axes, groups, strict=False):
        N = int(rows["N"].max())
        for estimator in rows.loc[rows["N"] == N, "estimator"]:
            curve = results.pointwise(scenario, N, estimator).sel(parameter=parameter)
            look = looks[estimator] | {"markevery": max(1, curve.sizes["time"] // 8)}
            axis.plot(curve["time"], curve["coverage"], **look)
            nominal = {"color": INK, "linewidth": 0.8, "linestyle": "--", "label": "nominal"}
            axis.axhline(1 - curve.attrs["alpha"], **nominal)
        axis.set_ylim(min(0.8, axis.get_ylim()[0]), 1.005)
        axis.set_title(_title(scenario, parameter, f"N = {N}"))
        axis.set_xlabel("rescaled time u")
        _thin_ticks(axis)
    figure.supylabel("coverage", fontsize="medium")
    _legend(figure)
    caption = "At each scenario's largest N." + _left_out(len(groups))
    yield Drawing("coverage", "Coverage along the curve", caption, figure)


def _wrapped(count: int, columns: int | None = None, height: float = 2.3) -> tuple[Figure, Any]:
    columns = columns or (2 if count == 4 else min(count, 3))
    size = (3.1, height) if columns > 2 else (4.3, 2.9)
    figure, axes = panels(-(-count // columns), columns, size=size)
    for spare in axes.ravel()[count:]:
        spare.remove()
    return figure, axes.ravel()[:count]


def _looks(estimators: pd.Series) -> dict[str, dict[str, Any]]:
    """An estimator looks the same in every panel."""
    return {
        name: {"color": f"C{k}", "marker": "os^Dv"[k % 5], "markersize": 3, "linewidth": 1}
        | {"label": f" {plain(name)}"}  # a label that starts with _ would be hidden
        for k, name in enumerate(estimators.unique())
    }


def _logarithmic(axis: Any, sizes: Sequence[int]) -> None:
    axis.set(xscale="log", yscale="log")
    ticks = sizes[:: 1 + len(sizes) // 8]
    axis.set_xticks(ticks, [str(N) for N in ticks])
    low, high = axis.get_ylim()
    steps = (1,) if high > 200 * low else (1, 2, 5) if high > 6 * low else range(1, 10)
    axis.yaxis.set_major_locator(LogLocator(subs=tuple(steps)))
    axis.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    for side in (axis.xaxis, axis.yaxis):
        side.set_minor_locator(NullLocator())


def _thin_ticks(axis: Any) -> None:
    for side in (axis.xaxis, axis.yaxis):
        side.set_major_locator(MaxNLocator(4, steps=[1, 2, 4, 5, 10]))


def _legend(figure: Figure) -> None:
    entries: dict[str, Any] = {}
    for axis in figure.axes:
        handles, labels = axis.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    columns = max(1, int(figure.get_figwidth() / (0.7 + 0.07 * max(map(len, entries)))))
    figure.legend([*entries.values()], [*entries], loc="outside upper right", ncols=columns)


def _title(*parts: str) -> str:
    short = [part if len(part) <= 34 else f"{part[:22]}…{part[-11:]}" for part in parts]
    return plain((", " if len(", ".join(short)) <= 38 else "\n").join(short))


def _left_out(count: int) -> str:
    return f" The first {MOST_PANELS} of {count} panels are shown." if count > MOST_PANELS else ""
