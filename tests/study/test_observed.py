import numpy as np
import pandas as pd
import pytest
from studies import command

import lstat
from lstat.study.design import read_design
from lstat.study.observed import as_observed, read_sample

STUDY = """
observed: {files: [data/*.csv, gone.csv], columns: all}
at: {points: 5}
estimators: {half-year: {bandwidth: 180D, method: ls}}
"""


def series(seed, count=1500):
    return 10 + lstat.simulate("ou", {"a": 0.3}, np.arange(count), seed=seed).to_numpy()


def test_many_series_are_fitted_and_the_unreadable_reported(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "many.yaml").write_text(STUDY)
    days = pd.date_range("2001-01-01", periods=1500, name="date")
    wide = pd.DataFrame({"<script>": series(1), "=b": series(2)}, days)
    wide.to_csv(tmp_path / "data" / "wide.csv")
    pd.DataFrame({"c": series(3)}, days).to_csv(tmp_path / "data" / "one.csv", sep=";", decimal=",")
    (tmp_path / "data" / "broken.csv").write_bytes(bytes(range(256)))
    command(tmp_path, "run", "many.yaml", "--config", "ranks=2")

    results = tmp_path / "results" / "many"
    summary = pd.read_csv(results / "summary.csv")
    assert set(summary.dropna(subset="problem")["series"]) == {"data/broken.csv", "gone.csv"}
    assert summary.query("parameter == 'a'")["median"].tolist() == pytest.approx([0.3] * 3, abs=0.1)
    direct = lstat.fit(wide["=b"], method="ls", bandwidth="180D", at=np.linspace(0, 1499, 5))
    stored = lstat.load(results).estimates("data/wide.csv:=b").isel(replication=0)
    assert stored["estimate"].values == pytest.approx(direct.estimates, rel=1e-9)
    assert stored["time"].values[-1] == days[-1]
    curves = pd.read_csv(results / "curves.csv").query("series == 'data/wide.csv:=b'")
    assert curves["a_se"].tolist() == pytest.approx(direct.std_err["a"].tolist())
    page = (results / "report.html").read_text(encoding="utf-8")
    assert "data/broken.csv" in page
    assert "<script>" not in page


def design_of(folder, text):
    (folder / "study.yaml").write_text(text)
    return read_design([folder / "study.yaml"])


@pytest.mark.parametrize(
    "index",
    [
        pd.bdate_range("2001-01-01", periods=60),
        pd.date_range("2001-01-31", periods=60, freq="ME"),
        pd.date_range("2001-03-24", periods=60, freq="h", tz="Europe/Berlin"),
        pd.date_range("2001-03-24", periods=60, freq="h", tz="+02:00"),
        pd.Index(np.cumsum(np.random.default_rng(0).exponential(size=60))),
    ],
    ids=["trading", "months", "zone", "offset", "irregular"],
)
def test_a_series_keeps_its_clock_through_a_shard(tmp_path, index):
    values = np.random.default_rng(1).normal(size=60)
    pd.DataFrame({"y": values}, index.rename("time")).to_parquet(tmp_path / "y.parquet")
    (cell,) = design_of(tmp_path, "observed: {files: y.parquet}").cells
    restored, direct = as_observed(read_sample(cell), True), lstat.read(tmp_path / "y.parquet")
    assert restored.clock == direct.clock
    assert restored.to_pandas().equals(direct.to_pandas())


def test_only_a_changed_file_is_fitted_again(tmp_path):
    def keys():
        return [cell.sample_key for cell in design_of(tmp_path, "observed: {files: '*.csv'}").cells]

    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("1\n2\n")
    before = keys()
    (tmp_path / "b.csv").write_text("1\n3\n")
    assert [old == new for old, new in zip(before, keys(), strict=True)] == [True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("observed: {files: '*.tsv'}", "no file matches"),
        ("observed: {files: a.csv, read: {tmie: x}}", "Did you mean `time`"),
        ("observed: {files: a.csv}\nN: 4", "`N` does not apply"),
        ("observed: {files: a.csv}\nestimators: {x: {bandwidth: 3 moons}}", "not a duration"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        design_of(tmp_path, text)
