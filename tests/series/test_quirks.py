import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import lstat
from lstat.series.cycles import find_cycles
from lstat.series.quirks import quirks
from lstat.series.timeseries import as_series

HOURS = pd.date_range("2020-01-01", periods=3000, freq="h")


def autoregression(slope, seed=0, index=HOURS):
    shocks = np.random.default_rng(seed).normal(size=len(index))
    return pd.Series(lfilter([1], [1, -slope], shocks), index)


@pytest.mark.parametrize("slope", [0, 0.9, 0.99, 1])
def test_a_well_behaved_series_has_no_quirks(slope):
    days = pd.date_range("2020-01-01", periods=700)
    for seed in range(10):
        assert quirks(as_series(autoregression(slope, seed))) == []
        assert quirks(as_series(autoregression(slope, seed, days))) == []


def test_a_daily_cycle_is_offered_and_removed():
    plain = 1e6 + autoregression(0.8)
    plain.iloc[100:150] = np.nan
    y = plain + 3 * np.sin(2 * np.pi * HOURS.hour / 24) + np.cos(4 * np.pi * HOURS.hour / 24)
    assert "--cycle day" in quirks(as_series(y))[0]
    for cycle in ("auto", "day", "24h", 1):
        removed = lstat.read(y, cycle=cycle)
        assert np.nanstd(removed.values - plain) < 0.25
        assert abs(np.nanmean(removed.values - plain)) < 0.01
        np.testing.assert_allclose(removed.values + removed.cycles_at(removed.times), y, rtol=1e-12)
        assert removed.count == 2950 and find_cycles(removed) == {}
    with pytest.raises(ValueError, match="cannot be seen"):
        lstat.read(y, cycle="year")


def test_rounding_stretches_and_outliers_are_named():
    assert "rounded to 2" in quirks(as_series(2 * (autoregression(0.9) / 2).round()))[0]
    y = autoregression(0.9)
    y.iloc[240:289] = 1.0
    y.iloc[480] += 40
    stretch, outlier = quirks(as_series(y))
    assert "49 observations, from 2020-01-11 to 2020-01-13" in stretch
    assert "outlier at 2020-01-21" in outlier


def test_an_unusual_missing_code_is_pointed_out():
    counts = np.round(np.exp(3 + autoregression(0.9) / 2))
    counts.iloc[::300] = -1
    assert any("--missing -1" in note for note in quirks(as_series(counts)))


def test_logarithm():
    y = np.exp(autoregression(0.5))
    y.iloc[24] = -3.0
    with pytest.warns(UserWarning, match="first at 2020-01-02"):
        series = lstat.read(pd.DataFrame({"y": y, "sd": 0.1 * y.abs()}), errors="sd", log=True)
    np.testing.assert_allclose(series.values, np.log(y.where(y > 0)))
    np.testing.assert_allclose(np.delete(series.errors, 24), 0.1)
    with pytest.raises(ValueError, match="no logarithm"):
        lstat.read(autoregression(0.5), log=True)
