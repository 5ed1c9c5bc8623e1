"""A simulation study's report: report.html, with its figures as PDF and tables as CSV and LaTeX."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from lstat.report import export, study_figures, study_tables
from lstat.report.page import Page
from lstat.report.study_figures import Drawing
from lstat.report.study_tables import Table
from lstat.report.style import styled

if TYPE_CHECKING:
    from lstat.study.results import Results

_MOST_ROWS_OPEN = 60


def write(results: "Results", folder: Path) -> None:
    config, summary = results.config, results.summary
    report = _Report(folder, config["name"], config["description"])
    page = report.page
    with styled(), warnings.catch_warnings():
        # A name in a script that the font lacks is still spelled out in the tables.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        page.heading("Study")
        page.facts(_facts(results))
        page.paragraph(
            study_tables.status_totals(summary)
            + " Throughout, ± gives one Monte Carlo standard error."
        )
        if results.notes:
            page.paragraph("These conditions of the theory are not met, or only just:")
            page.bullets(results.notes)
        if results.comparison is not None:
            report.section(
                "Beside the published figures", study_tables.published(results.comparison)
            )
        report.section("Estimates", drawings=study_figures.chosen(results))
        accuracy = study_tables.measures(summary, study_tables.ACCURACY)
        report.section("Accuracy", accuracy, study_figures.convergence(results), open_tables=1)
        report.section("Theory", study_tables.measures(summary, study_tables.THEORY))
        inference = study_tables.measures(summary, study_tables.INFERENCE)
        report.section("Inference", inference, study_figures.coverage(results))
        report.section("Details", [study_tables.statuses(summary)], open_tables=0)
    page.listing(
        yaml.safe_dump(config, sort_keys=False, allow_unicode=True), folded="Every setting"
    )
    page.listing(yaml.safe_dump(results.versions), folded="Versions")
    page.write(folder / "report.html")


class _Report:
    """Puts each table and figure on the page, and in a file of its own."""

    def __init__(self, folder: Path, title: str, subtitle: str) -> None:
        self.page = Page(title, subtitle)
        self._tables, self._figures = folder / "tables", folder / "figures"
        self._names: set[str] = set()
        for place in (self._tables, self._figures):
            place.mkdir(parents=True, exist_ok=True)

    def section(
        self,
        heading: str,
        tables: Iterable[Table] = (),
        drawings: Iterable[Drawing] = (),
        open_tables: int = 100,
    ) -> None:
        """A section with nothing in it is left out. Long and secondary tables are folded."""
        tables, drawings = list(tables), list(drawings)
        if tables or drawings:
            self.page.heading(heading)
        for drawing in drawings:
            self._add_figure(drawing)
        for place, (name, title, caption, tidy, shown) in enumerate(tables):
            export.write_csv(tidy, self._tables / f"{name}.csv")
            export.write_latex(shown, self._tables / f"{name}.tex")
            folded = title if place >= open_tables or len(shown) > _MOST_ROWS_OPEN else ""
            caption = f"{caption} Files: tables/{name}.csv and .tex."
            self.page.table(shown, _sentence(title), caption, folded=folded)

    def _add_figure(self, drawing: Drawing) -> None:
        name, title, caption, figure = drawing
        while name.lower() in self._names:  # a study may reuse a name, or one of the report's
            name += "-2"
        self._names.add(name.lower())
        # Laying out costs as much as drawing, so it is done once for both formats.
        layout: Any = figure.get_layout_engine()
        layout.execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(self._figures / f"{name}.pdf", metadata={"CreationDate": None})
        numbered = f"Figure {len(self._names)}. {_sentence(title)}"
        self.page.figure(figure, numbered, f"{caption} File: figures/{name}.pdf.")


def _sentence(title: str) -> str:
    return title.rstrip(". ") + "."


def _facts(results: "Results") -> dict[str, str]:
    config, summary = results.config, results.summary
    sizes = ", ".join(map(str, sorted(set(summary["N"]))))
    facts = {"Replications": f"{config['replications']:,} at N = {sizes}; seed {config['seed']}"}
    for name, scenario in list(config["scenarios"].items())[:_MOST_ROWS_OPEN]:
        curves = ", ".join(f"{key} = {_brief(curve)}" for key, curve in scenario["curves"].items())
        facts[f"Scenario {name}"] = (
            f"{scenario['model']} with {curves}; {_brief(scenario['noise'])} noise"
        )
    for name, estimator in list(config["estimators"].items())[:_MOST_ROWS_OPEN]:
        keys = "model", "kernel", "bandwidth", "mean", "fixed", "known", "bounds"
        settings = [f"{key} {_brief(estimator[key])}" for key in keys if estimator.get(key)]
        facts[f"Estimator {name}"] = "; ".join([estimator["method"], *settings])
    return facts


def _brief(setting: Any) -> str:
    """A setting on one line; the page holds it in full further down."""
    if isinstance(setting, dict):
        pairs = ", ".join(f"{key} {_brief(v)}" for key, v in setting.items() if key != "law")
        text = f"{setting['law']} ({pairs})" if "law" in setting and pairs else pairs
        text = text or str(setting.get("law", ""))
    elif isinstance(setting, list | tuple):
        text = f"[{', '.join(map(_brief, setting[:40]))}]"
    else:
        text = f"{setting:g}" if isinstance(setting, float) else str(setting)
    return text if len(text) <= 120 else text[:119] + "…"
