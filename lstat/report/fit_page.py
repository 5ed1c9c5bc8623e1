"""The HTML report of one fit."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from lstat.report.fit_figures import draw
from lstat.report.fit_summary import summarise
from lstat.report.fit_table import curve_table
from lstat.report.page import Page
from lstat.report.style import styled

if TYPE_CHECKING:
    from lstat.results import Fit

_MOST_ROWS = 500


def write(fit: Fit, path: str | Path) -> Path:
    summary = summarise(fit)
    page = Page(summary.title, fit.series.source)
    page.heading("Summary")
    page.paragraph(" ".join(summary.findings))
    page.table(summary.table)
    page.facts(summary.facts)
    page.bullets(summary.notes)
    with styled():
        for add_part in (_curves, _bandwidth, _diagnostics, _spectrum):
            with _where_defined(page):
                add_part(page, fit)
    page.write(path)
    return Path(path)


@contextmanager
def _where_defined(page: Page) -> Iterator[None]:
    """A part that this series or estimator does not allow gives its reason instead."""
    try:
        yield
    except ValueError as reason:
        page.paragraph(f"Not shown: {reason}")


def _curves(page: Page, fit: Fit) -> None:
    page.heading("Curves")
    page.figure(
        draw(fit, "curves"),
        "Estimates with pointwise 95 % intervals.",
        "The half-life is the time in which a departure from the mean is expected to halve. "
        "Where no mean reversion is detectable, it has only a lower limit.",
    )
    page.figure(
        draw(fit, "bands"),
        "The same estimates with simultaneous 95 % bands.",
        "Each band holds its whole curve at once. Use these to compare one time with another.",
    )
    table = curve_table(fit)
    rows = slice(None, None, -(-len(table) // _MOST_ROWS))
    table = table.iloc[rows].set_axis(fit.series.clock.write(fit.times[rows]))
    page.table(table, folded="The estimates as a table")


def _bandwidth(page: Page, fit: Fit) -> None:
    page.heading("Bandwidth")
    page.figure(
        draw(fit, "bandwidth"),
        "The choice of bandwidth, and how much it matters.",
        "A flat criterion leaves a wide choice. Trust the features that all the curves share.",
    )


def _diagnostics(page: Page, fit: Fit) -> None:
    page.heading("Diagnostics")
    page.figure(
        draw(fit, "diagnostics"),
        "One-step prediction errors, divided by their standard deviations.",
        "If the model fits, about 95 % of the bars stay in the grey band. Heavy tails do no harm: "
        "the intervals do not assume a normal law.",
    )
    page.table(
        fit.whiteness_test(),
        "Tests of whiteness.",
        "A small p-value for the innovations calls for a higher order, such as carma(2,1), or the "
        "removal of a cycle. One for the squares means that volatility outpaces the window.",
    )


def _spectrum(page: Page, fit: Fit) -> None:
    page.heading("Spectrum")
    page.figure(
        draw(fit, "spectrum"),
        "The fitted spectrum against the localized periodogram, averaged over frequency bands.",
        "Below, a horizontal stripe is a cycle and a vertical one is a burst of volatility.",
    )
