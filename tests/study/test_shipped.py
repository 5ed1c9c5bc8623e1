"""The shipped studies, in full, against the paper's tables and its theory."""

import numpy as np
import pytest
from scipy import stats
from studies import ROOT, command

import lstat
from lstat.estimation.asymptotics import least_squares_variance

pytestmark = pytest.mark.slow


def results_of(name, folder):
    command(folder, "run", str(ROOT / "workflow" / "studies" / f"{name}.yaml"))
    assert (folder / "results" / name / "report.html").exists()
    return lstat.load(folder / "results" / name)


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    return results_of("paper", tmp_path_factory.mktemp("paper"))


def test_the_published_tables_are_reproduced(paper):
    cells = paper.comparison.assign(ratio=lambda cell: cell["ours"] / cell["published"])
    assert len(cells) == 195
    for table, rows in cells.groupby("table"):
        allowed = 0.4 if table == 2 else np.where(rows["N"] >= 16, 0.15, 0.25)
        assert (abs(rows["ratio"] - 1) <= allowed).all()
        assert stats.gmean(rows["ratio"]) == pytest.approx(1, abs=0.08 if table == 2 else 0.05)


def test_least_squares_follows_theorem_4_7(paper):
    rows = paper.summary.query("estimator == 'least-squares' and N == 256 and parameter == 'a'")
    assert len(rows) == 6
    assert rows["mise"].to_numpy() == pytest.approx(rows["predicted_mise"].to_numpy(), rel=0.1)
    for scenario in rows["scenario"]:
        series, place = (scenario, 256, "least-squares"), {"time": 688, "parameter": "a"}
        estimates = paper.estimates(*series)["estimate"].sel(place).values
        errors = estimates - paper.pointwise(*series)["truth"].sel(place).values
        standardised = errors / np.sqrt(least_squares_variance(estimates) / 6400)
        assert stats.kstest(standardised, "norm").pvalue > 0.01 / len(rows)


def test_the_mise_of_a_carma_model_falls_at_the_theoretical_rate(tmp_path):
    summary = results_of("carma-rate", tmp_path).summary
    for (estimator, _), rows in summary.groupby(["estimator", "parameter"]):
        slope = np.polyfit(np.log(rows["N"]), np.log(rows["mise"]), 1)[0]
        assert slope == pytest.approx(-0.8 if estimator == "qml-wide" else -0.5, abs=0.06)


def test_formula_13_holds_under_both_schemes(tmp_path):
    ratios = results_of("schemes", tmp_path).summary.query("parameter == 'a'")["variance_ratio"]
    assert ratios.to_numpy() == pytest.approx(np.ones(8), abs=0.1)
