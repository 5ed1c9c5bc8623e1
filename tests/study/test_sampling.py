import numpy as np
import pytest
from studies import write_study

from lstat.study.design import read_design
from lstat.study.sampling import as_observed, observe


def seen(folder, sampling, **simulation):
    """What is observed of a path whose value is its time."""
    changes = {"N": 100, "sampling": sampling, "simulation": simulation}
    changes["estimators"] = {"ls": {"method": "qml"}}
    cell = read_design([write_study(folder, changes)]).cells[0]
    path = np.arange(cell.paths["count"]) * cell.paths["step"]
    return as_observed(cell.sample, observe(cell, 0, path), with_errors=True)


def test_a_span_of_a_finer_recording_keeps_its_times(tmp_path):
    series = seen(tmp_path, {"span": [50, 350], "delta": "2/N"}, step=0.5)
    assert (series.start, series.end, series.step) == (5000, 35000, 2)
    assert np.array_equal(series.values, series.times)


@pytest.mark.parametrize("length", [1, 20])
def test_gaps_have_their_share_and_length(tmp_path, length):
    lost = np.isnan(seen(tmp_path, {"gaps": {"fraction": 0.3, "length": length}}).values)
    assert lost.mean() == pytest.approx(0.3, abs=4 * np.sqrt(0.21 * length / len(lost)))
    assert np.all(np.diff(np.flatnonzero(np.diff(lost))) % length == 0)


def test_poisson_times_have_the_waits_of_a_thinned_grid(tmp_path):
    series = seen(tmp_path, {"times": "poisson"})
    waits = np.diff(series.irregular)
    assert np.array_equal(series.values, series.irregular)
    assert waits.mean() == pytest.approx(1)
    assert waits.var() == pytest.approx(15 / 16, rel=0.06)


def test_measurement_errors_have_the_size_that_the_fit_is_told(tmp_path):
    series = seen(tmp_path, {"measurement_noise": 0.25})
    assert np.std(series.values - series.times) == pytest.approx(0.25, rel=0.02)
    assert np.all(series.errors == 0.25)
