import re
import shutil
import subprocess

import matplotlib.dates
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy.signal import lfilter

import lstat

DAYS = pd.date_range("2000-01-01", periods=4000)
SHOCKS = np.random.default_rng(0).normal(size=len(DAYS))
REVERTING = lfilter([1], [1, -(0.5 ** (1 / 3))], SHOCKS)  # a half-life of 3 steps
HOSTILE = "<script>document.title='ran'</script> $\\x$"


def test_the_summary_answers_in_the_data_s_units():
    y = pd.Series(1e6 + 1e-3 * REVERTING * np.linspace(1, 3, len(DAYS)), DAYS, name="level")
    summary = lstat.fit(y).summary()
    table = summary.table
    assert float(table.loc["half-life (days)", "median"]) == pytest.approx(3, rel=0.15)
    assert float(table.loc["mean", "median"]) == pytest.approx(1e6, abs=1e-3)
    assert len(table.loc["mean", "median"]) > 10
    assert table.loc["volatility (per √day)", "varies?"].startswith("yes")
    assert "calendar time, in days" in str(summary) and "from 2000-01-01" in str(summary)


def test_a_random_walk_gets_no_confident_half_life():
    summary = lstat.fit(np.cumsum(SHOCKS)).summary()
    assert summary.findings[0].startswith("There is no detectable mean reversion")
    assert summary.table.iloc[0, 0].startswith("above")


def test_the_curves_are_drawn_on_the_user_s_dates():
    fit = lstat.fit(pd.Series(REVERTING, DAYS))
    figure = fit.plot()
    line = figure.axes[1].lines[0]
    pyplot.close(figure)
    np.testing.assert_allclose(line.get_xydata()[:, 0], matplotlib.dates.date2num(fit.params.index))
    np.testing.assert_allclose(line.get_xydata()[:, 1], np.log(2) / fit.params["a"])
    with pytest.raises(ValueError, match="diagnostics"):
        fit.plot("residuals")
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (np.ones(300), "No window gave an estimate"),
        (pd.Series(REVERTING[:500], np.cumsum(np.abs(SHOCKS[:500]))), "Not shown"),
    ],
    ids=["constant", "irregular"],
)
def test_a_report_says_what_it_cannot_show(y, expected, tmp_path):
    lstat.fit(y).report(tmp_path / "fit.html")
    assert expected in (tmp_path / "fit.html").read_text(encoding="utf-8")


def test_a_column_named_script_stays_text_in_a_browser(tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if browser is None:
        pytest.skip("needs Chromium")
    pd.DataFrame({"date": DAYS, HOSTILE: REVERTING}).to_csv(tmp_path / "series.csv", index=False)
    fit = lstat.fit(lstat.read(tmp_path / "series.csv"))
    fit.report(tmp_path / "fit.html")
    # The probe needs the page's own ban on scripts lifted, which also leaves escaping on its own.
    page = (tmp_path / "fit.html").read_text(encoding="utf-8")
    page = page.replace("Content-Security-Policy", "off") + fit._repr_html_()
    probe = """<script>onload = () => document.body.dataset.seen = [document.scripts.length,
        [...document.images].filter(image => image.naturalWidth).length,
        document.querySelector("h1").innerText.startsWith("<" + "script>")]</script>"""
    (tmp_path / "probed.html").write_text(page + probe, encoding="utf-8")
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    command = [browser, *flags, f"--user-data-dir={tmp_path}", (tmp_path / "probed.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert re.search(r'data-seen="(.*?)"', dom)[1] == "1,5,true"
    assert "<title>ran" not in dom
