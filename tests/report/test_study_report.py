import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from studies import ODD_NAME, ROOT, reference_results

import lstat
from lstat.report import export, study_figures, study_page, study_tables


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text.append(data)


@pytest.fixture
def folder(tmp_path_factory):
    return reference_results(tmp_path_factory)


@pytest.fixture
def comparison():
    table = pd.read_csv(ROOT / "workflow" / "studies" / "paper-tables.csv")
    return table.assign(ours=table["published"] * (1 + table["table"] / 10), ours_se=0.0)


def test_the_page_stands_alone_and_names_stay_text(folder):
    page = Parsed((folder / "report.html").read_text(encoding="utf-8"))
    assert page.tags.isdisjoint({"script", "link"})
    assert all(link.startswith(("data:image/", "#")) for link in page.links)
    assert ODD_NAME in page.text
    figures = sorted(path.stem for path in folder.glob("figures/*.pdf"))
    assert figures == ["curves-1", "curves-2", "mise", "qq"]
    assert sum(link.startswith("data:") for link in page.links) == len(figures)


def test_the_exported_tables_hold_the_summarys_numbers(folder):
    exported, summary = (pd.read_csv(folder / name) for name in ("tables/mise.csv", "summary.csv"))
    pd.testing.assert_frame_equal(exported, summary[exported.columns])
    assert set(exported["scenario"]) == {"plain", "'" + ODD_NAME}


def test_curves_show_the_truth_five_paths_and_the_mean(folder):
    results = lstat.load(folder)
    axis = next(study_figures.chosen(results)).figure.axes[1]
    *paths, truth, mean = (line.get_ydata() for line in axis.lines)
    estimates = results.estimates("plain", 4)["estimate"].sel(parameter="a").values
    np.testing.assert_array_equal(paths, estimates[:5])
    np.testing.assert_allclose(mean, estimates.mean(0))
    np.testing.assert_allclose(truth, 0.5 + 0.2 * np.sin(np.linspace(100, 300, 5) / 50))


def test_least_squares_errors_are_standardised_by_the_plug_in_variance(folder):
    results, row = lstat.load(folder), {"scenario": "plain", "estimator": "ls", "parameter": "a"}
    errors, time, _ = study_figures.standardised_errors(results, row, 4, 2)
    a = results.estimates("plain", 4)["estimate"].sel(parameter="a", time=150).values
    # Remark 4.8 with Δ = 1, b_N / δ_N = 200 and the tent kernel's ∫K² = 2/3.
    expected = (a - 0.5 - 0.2 * np.sin(3)) / np.sqrt(2 / 3 * np.expm1(2 * a) / 200)
    assert time == 150
    np.testing.assert_allclose(errors, expected, rtol=1e-3)


def test_published_tables_are_laid_out_as_in_the_paper(comparison):
    overview, one, two, three, _ = study_tables.published(comparison)
    assert overview.tidy["geometric mean"].tolist() == pytest.approx([1.1, 1.2, 1.3, 1.4])
    assert one.shown.loc[4, ("a2", "nig")].tolist() == ["3.116", "2.8325", "1.10"]
    assert two.shown.loc[(1, "published"), ("a2", "point 25")] == "10.6488"
    assert "multiplied by 1000" in two.caption
    assert three.shown.loc[("nig", 1, "published"), ("epanechnikov", "theta2")] == "1081.8759"


def test_a_study_with_one_n_and_no_truth_still_gets_a_report(folder, tmp_path):
    results = lstat.load(folder)
    unknown = dict.fromkeys(["mise", "mise_se", "bias", "mse"], np.nan)
    results.summary = results.summary.query("N == 1").assign(
        **unknown, order_correct=0.9, order_correct_se=0.031
    )
    study_page.write(results, tmp_path)
    assert Parsed((tmp_path / "report.html").read_text("utf-8")).text.count("0.900 ± 0.031") == 2


@pytest.mark.parametrize(
    ("value", "error", "shown"),
    [
        (0.123456, 0.00456, "0.1235 ± 0.0046"),
        (954.9, 32.1, "955 ± 32"),
        (1.234e-12, 5e-14, "1.23e-12 ± 5.0e-14"),
        (0.5, np.nan, "0.5000"),
        (np.nan, np.nan, "–"),
    ],
)
def test_values_are_rounded_to_their_error(value, error, shown):
    assert study_tables.with_error(value, error) == shown


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_tables_compile(folder, comparison, tmp_path):
    for table in study_tables.published(comparison):
        export.write_latex(table.shown, tmp_path / f"{table.name}.tex")
    files = [*tmp_path.glob("*.tex"), *folder.glob("tables/*.tex")]
    body = "\n\n".join(path.read_text(encoding="utf-8") for path in files)
    (tmp_path / "all.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}",
        encoding="utf-8",
    )
    words = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
