import numpy as np
import pandas as pd
import pytest

from lstat.series.timeseries import SentinelWarning, as_series


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def on(index, **options):
    return as_series(pd.Series(noise(len(index)), index), **options)


def test_arrays_and_series_are_not_copied():
    y = noise(100)
    assert as_series(y).values is y
    assert np.shares_memory(as_series(pd.Series(y, copy=False)).values, y)
    series = as_series(y)
    assert as_series(series) is series


DATED = {
    "days": (pd.date_range("2020-01-01", periods=400), "day", 1),
    "local days": (pd.date_range("2020-01-01", periods=400, tz="Europe/Berlin"), "day", 1),
    "hours": (
        pd.date_range("2020-10-20", periods=400, freq="h", tz="Europe/Berlin"),
        "day",
        1 / 24,
    ),
    "milliseconds": (pd.date_range("2020-01-01", periods=400, freq="ms"), "day", 1 / 864e5),
    "weekdays": (pd.bdate_range("1960-01-01", periods=400), "trading day", 1),
    "Fridays": (pd.date_range("2020-01-03", periods=400, freq="W-FRI"), "day", 7),
    "four weeks": (pd.date_range("2020-01-03", periods=400, freq="28D"), "day", 28),
    "month starts": (pd.date_range("1950-01-01", periods=400, freq="MS"), "month", 1),
    "month ends": (pd.date_range("1950-02-28", periods=400, freq="ME"), "month", 1),
    "quarters": (pd.date_range("1950-01-01", periods=400, freq="QE"), "month", 3),
    "years": (pd.date_range("1700-01-01", periods=400, freq="YS"), "year", 1),
    "timedeltas": (pd.timedelta_range(0, periods=400, freq="6h"), "day", 0.25),
}


@pytest.mark.parametrize(("index", "unit", "step"), DATED.values(), ids=DATED)
def test_a_clock_gives_a_grid_and_continues_the_labels(index, unit, step):
    series = on(index[:300])
    assert series.complete
    assert (series.clock.unit, series.step) == (unit, pytest.approx(step))
    times = series.start + series.step * np.arange(400)
    assert (series.clock.to_labels(times) == index).all()
    np.testing.assert_allclose(series.clock.to_times(index), times, atol=1e-9 * step)


def test_last_working_days_are_months():
    series = on(pd.date_range("2000-01-01", periods=100, freq="BME"))
    assert series.complete and series.clock.unit == "month"


def test_a_holiday_is_a_gap_and_so_are_weekends_on_request():
    index = pd.bdate_range("2024-01-01", periods=50).delete(7)
    assert np.flatnonzero(np.isnan(on(index).values)).tolist() == [7]
    assert len(on(index, clock="calendar")) == 68


@pytest.mark.parametrize(
    ("index", "span", "length"),
    [
        ("days", "180D", 180),
        ("days", pd.Timedelta("36h"), 1.5),
        ("days", "2 years", 730.5),
        ("weekdays", "14D", 10),
        ("weekdays", "10 trading days", 10),
        ("month ends", "2Y", 24),
        ("hours", "1e1", 10),
    ],
)
def test_durations(index, span, length):
    assert on(DATED[index][0]).clock.duration(span) == pytest.approx(length)


def test_the_unit_only_rescales_the_axis():
    index = DATED["hours"][0].delete([5, 6, 90])
    days, hours = on(index), on(index, unit="hours")
    assert hours.step == 1
    np.testing.assert_allclose(hours.times, 24 * days.times)
    assert hours.to_pandas().equals(days.to_pandas())


@pytest.mark.parametrize("seed", range(20))
def test_every_observation_keeps_its_time(seed):
    rng = np.random.default_rng(seed)
    step, start = 10 ** rng.uniform(-3, 3), rng.uniform(-1e3, 1e3)
    slots = np.flatnonzero(rng.random(500) > 0.4)
    times = start + step * (slots + (seed % 2) * rng.uniform(0, 0.01, len(slots)))
    values, shuffled = noise(len(times), seed), rng.permutation(len(times))
    series = as_series(values[shuffled], times=times[shuffled], errors=np.abs(values[shuffled]))
    present = ~np.isnan(series.values)
    assert (series.irregular is None) == (seed % 2 == 0)
    assert np.array_equal(series.values[present], values)
    assert np.array_equal(series.errors[present], np.abs(values))
    np.testing.assert_allclose(series.times[present], times, atol=1e-6 * step)


@pytest.mark.parametrize(
    "zone", ["Europe/Berlin", "Europe/London", "America/Denver", "Australia/Sydney"]
)
@pytest.mark.parametrize("direction", [1, -1])
def test_the_doubled_hour_of_local_time(zone, direction):
    local = pd.date_range("2021-01-01", periods=20_000, freq="30min", tz=zone).tz_localize(None)
    y = pd.Series(noise(len(local)), local)
    series = as_series(y[::direction])
    assert series.complete and np.array_equal(series.values, y)


def test_hours_labelled_by_their_end_in_unsorted_years():
    starts = pd.date_range("2021-01-01", periods=20_000, freq="h", tz="America/New_York")
    y = pd.Series(noise(len(starts)), starts.tz_localize(None) + pd.Timedelta("1h"))
    series = as_series(pd.concat([y[:100], y[10_000:], y[100:10_000]]))
    assert series.complete and np.array_equal(series.values, y)


@pytest.mark.parametrize("row", [1, 4095, 4096, 9998])
def test_one_time_off_the_grid_is_noticed_anywhere(row):
    steps = np.arange(10_000) + 0.37 * (np.arange(10_000) == row)
    for index in (steps, pd.Timestamp("2020-01-01") + pd.to_timedelta(steps, "h")):
        series = on(index, unit="hour")
        np.testing.assert_allclose(series.irregular, steps, atol=1e-6)


def test_dates_backed_by_arrow():
    dates = pd.date_range("2020-01-01", periods=300)
    series = on(dates.astype("timestamp[ns][pyarrow]"))
    assert series.to_pandas().index.equals(dates)
    assert series.clock.to_times(dates[5:7].astype("timestamp[ns][pyarrow]")).tolist() == [5, 6]


def test_a_missing_date_in_place_of_the_epoch_is_noticed():
    dates = pd.date_range("1969-12-01", periods=60)
    with pytest.raises(ValueError, match="has no time"):
        on(dates.where(dates != "1970-01-01"))


def test_repeated_times():
    assert as_series([1, 2, 2, 3], times=[0, 1, 1, 2]).values.tolist() == [1, 2, 3]
    merged = as_series([1, 2, 7, 3], times=[0, 1, 1, 2], errors=[1, 1, 2, 1])
    assert (merged.values[1], merged.errors[1]) == pytest.approx((3, 0.8**0.5))


@pytest.mark.parametrize("code", [-999, -99.9, 9999, np.float32(-99.99), 1e20, 9.969e36])
def test_a_sentinel_becomes_a_gap_and_the_input_is_untouched(code):
    y = 10 + noise(200)
    y[17] = code
    with pytest.warns(SentinelWarning, match="1 of 200"):
        series = as_series(y)
    assert np.flatnonzero(np.isnan(series.values)).tolist() == [17]
    assert y[17] == code and not series.complete


@pytest.mark.parametrize(
    "values", [np.arange(950, 1000), np.arange(100), np.arange(-9, 9), [1, 2, 1e4]]
)
def test_nines_among_their_neighbours_are_real(values):
    assert as_series(values).complete


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        ([], {}, "no observations"),
        ([np.nan] * 3, {}, "no observations"),
        ([1, np.inf, np.nan], {}, "Observation 2 .* infinite"),
        (["a", "b"], {}, "must hold numbers"),
        (np.ones((5, 2)), {}, "one column"),
        (np.ones(5, complex), {}, "real numbers"),
        (pd.DataFrame({"a": [1], "b": [2]}), {}, "columns a, b"),
        (pd.Series([1, 2], ["x", "y"]), {}, "numbers or dates"),
        ([1, 2, 3], {"times": [0, 1]}, "2 times for 3"),
        ([1, 2, 3], {"times": [0, 1, 1]}, "more than once"),
        ([1, 2, 3], {"times": [0, np.nan, 1]}, "has no time"),
        ([1, 2, 3], {"errors": [1, -1, 1]}, "error of observation 2"),
        ([1, 2, 3], {"clock": "trading"}, "needs dates"),
        (pd.Series(1.0, DATED["days"][0]), {"clock": "trading"}, "weekend"),
        (pd.Series(1.0, DATED["days"][0]), {"clock": "months"}, "several observations"),
    ],
)
def test_bad_input_names_its_cause(y, options, cause):
    with pytest.raises(ValueError, match=cause):
        as_series(y, **options)
