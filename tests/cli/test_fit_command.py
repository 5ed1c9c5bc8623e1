import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import lstat
from lstat.cli import main

DAYS = pd.date_range("2015-01-01", periods=3001, name="date")
LEVEL = pd.Series(
    50 + lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=len(DAYS))),
    DAYS,
    name="level",
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LEVEL.to_frame().assign(other=1.5).to_csv("series.csv")
    return tmp_path


def fit(flags):
    return main(["fit", "series.csv", *flags.split()])


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        (
            "--method ls --bandwidth 200D --kernel rectangular --at 2018-01-01,2016-01-01",
            {"method": "ls", "bandwidth": 200, "kernel": "rectangular", "at": ["2018", "2016"]},
        ),
        (
            "--fixed variance=1.2 --bounds a=0.3:2 --bandwidth 50 --unit week --degree 0",
            {
                "fixed": {"variance": 1.2},
                "bounds": {"a": (0.3, 2)},
                "bandwidth": 50,
                "unit": "week",
            },
        ),
    ],
)
def test_the_table_is_the_library_s_fit(flags, options, capsys):
    assert fit(f"--column LEVEL --out fit.csv {flags}") == 0
    table = pd.read_csv("fit.csv", parse_dates=["time"])
    expected = lstat.fit(LEVEL, **options)
    assert list(table) == ["time", "a", "a_se", "variance", "variance_se", "status"]
    assert (table["time"] == expected.params.index).all()
    np.testing.assert_allclose(table[["a", "variance"]], expected.params)
    np.testing.assert_allclose(table[["a_se", "variance_se"]], expected.std_err)
    assert "3,001 observations from 2015-01-01" in capsys.readouterr().out


def test_a_table_on_the_standard_output_stands_alone(capsys):
    assert fit("--column level --out - --full --points 7 --forecast 2") == 0
    out, err = capsys.readouterr()
    assert len(out.splitlines()) == 8 and "half_life_upper" in out
    assert "halves" in err and "2023-03-22" in err


def test_plot_and_report(folder):
    assert fit("--column level --plot fit.png --report fit.html") == 0
    assert (folder / "fit.png").read_bytes().startswith(b"\x89PNG")
    assert (folder / "fit.html").read_text(encoding="utf-8").count("<img") == 5


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "Several columns hold numbers: level, other"),
        ("--column level --out series.csv", "would overwrite"),
        ("--column level --out nowhere/fit.csv", "does not exist"),
        ("--column level --plot fit.bmp", ".png"),
        ("--column level --fixed variance", "variance=0.2"),
        ("--column level --bandwidth wide", "not a duration"),
        ("--column level --method mle", "qml"),
        ("--column level --at yesteryear", "as dates"),
    ],
)
def test_bad_input_is_one_line(flags, cause, folder, capsys):
    before = (folder / "series.csv").read_bytes()
    assert fit(flags) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert (folder / "series.csv").read_bytes() == before


def test_a_missing_file(capsys):
    assert main(["fit", "absent.csv"]) == 1
    assert capsys.readouterr().err == "lstat fit: absent.csv: No such file or directory\n"


@pytest.mark.parametrize("words", [["--help"], ["fit", "--help"]])
def test_help_loads_no_numerical_library(words):
    program = f"from lstat.cli import main; main({words})"
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", program],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "usage: lstat" in result.stdout
    assert "argparse" in result.stderr and "numpy" not in result.stderr
