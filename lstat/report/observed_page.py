"""The report of a study of observed series."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lstat.report.page import Page
from lstat.report.style import BLUE, MUTED, panels, plain, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lstat.study.results import Results

_MOST_DRAWN = 12
_MOST_ROWS = 2000


def write(results: "Results", folder: Path) -> None:
    """Write report.html: the series that failed, a table of all others, and the first curves."""
    summary, config = results.summary, results.config
    failed = summary[summary["problem"].notna()]
    fitted = summary[summary["problem"].isna()].drop(columns="problem")
    page = Page(config["name"], config["description"])
    page.facts(
        {
            "Series": summary["series"].nunique(),
            "With a problem": failed["series"].nunique(),
            "Every curve": "curves.csv",
            "Software": ", ".join(" ".join(each) for each in results.versions.items()),
        }
    )
    if len(failed):
        page.heading("Not fitted")
        page.table(failed.set_index(["series", "estimator"])[["problem"]].head(_MOST_ROWS))
    if len(fitted):
        _add_fits(page, results, fitted)
    page.write(folder / "report.html")


def _add_fits(page: Page, results: "Results", fitted: pd.DataFrame) -> None:
    page.heading("Estimates")
    table = fitted.drop(columns="notes").astype({"observations": int})
    page.table(
        table.set_index(["series", "estimator", "parameter"]).head(_MOST_ROWS),
        caption="Median and range over the times whose status is ok. Rates are per unit. "
        "summary.csv holds every row.",
    )
    noted = fitted[fitted["notes"] != ""].drop_duplicates("series").head(_MOST_ROWS)
    if len(noted):
        page.bullets(noted["series"] + ": " + noted["notes"])
    page.heading("Curves")
    groups = list(fitted.groupby(["series", "estimator"], sort=False)["parameter"])
    if len(groups) > _MOST_DRAWN:
        page.paragraph(f"The first {_MOST_DRAWN} of {len(groups):,}.")
    with styled():
        for (series, estimator), parameters in groups[:_MOST_DRAWN]:
            figure = _curves(results, series, estimator, list(parameters))
            page.figure(figure, series, f"{estimator}: dotted where the status is not ok.")


def _curves(results: "Results", series: str, estimator: str, parameters: list[str]) -> "Figure":
    fit = results.estimates(series, 1, estimator).isel(replication=0)
    figure, axes = panels(1, len(parameters), size=(4.2, 2.4))
    for axis, parameter in zip(axes[0], parameters, strict=True):
        curve = fit[["estimate", "lower", "upper"]].sel(parameter=parameter)
        axis.plot(fit["time"], curve["estimate"], color=MUTED, linestyle=":")
        curve = curve.where((fit["status"] == 0) & np.isfinite(curve))
        axis.fill_between(fit["time"], curve["lower"], curve["upper"], color=BLUE, alpha=0.2, lw=0)
        axis.plot(fit["time"], curve["estimate"], color=BLUE)
        axis.set_title(plain(parameter))
    return figure
