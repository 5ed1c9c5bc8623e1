"""Clocks for dated series, and the choice among them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lstat.series.clocks import DAY, SECONDS, Clock, unit_name
from lstat.series.evenness import is_even
from lstat.series.grids import tidy
from lstat.series.ordering import ticks

_ONE_DAY = np.timedelta64(1, "D")
_ONE_SECOND = np.timedelta64(1, "s")
_TRADING_DAYS = {"trading day": 1.0, "day": 5 / 7, "week": 5.0}


def _as_dates(labels: Any, zone: Any) -> pd.DatetimeIndex:
    """Labels as dates in the series' own time zone."""
    given = pd.Index(labels if np.ndim(labels) else [labels])
    if isinstance(given, pd.PeriodIndex):
        given = given.to_timestamp()
    try:
        dated = given.dtype.kind == "M"
        dates = pd.DatetimeIndex(given if dated else pd.to_datetime(given, format="ISO8601"))
    except (TypeError, ValueError):
        raise ValueError(f"Cannot read {labels!r} as dates. Write them as 2024-01-31.") from None
    if dates.tz is not None:
        return dates.tz_convert(zone) if zone else dates.tz_localize(None)
    return _localised(dates, zone)


def _localised(dates: pd.DatetimeIndex, zone: Any) -> pd.DatetimeIndex:
    if zone is None:
        return dates
    return dates.tz_localize(zone, ambiguous=np.ones(len(dates), bool), nonexistent="shift_forward")


def _wall(dates: pd.DatetimeIndex) -> np.ndarray:
    """What a clock on the wall showed."""
    return (dates if dates.tz is None else dates.tz_localize(None)).to_numpy()


def _timedeltas(seconds: np.ndarray) -> np.ndarray:
    """Round to the finest decimal unit that floating point resolves over this span."""
    reach = np.abs(seconds).max(initial=0.0)
    unit, per_second = ("ns", 1e9) if reach < 1e4 else ("us", 1e6) if reach < 1e8 else ("ms", 1e3)
    return np.rint(seconds * per_second).astype(np.int64).view(f"m8[{unit}]")


@dataclass(frozen=True)
class _DateClock(Clock):
    """Time 0 is ``origin``, the first date. Numbers given as labels are times already."""

    origin: Any
    unit: str

    def to_times(self, labels: Any) -> np.ndarray:
        if not isinstance(labels, pd.DatetimeIndex) and np.asarray(labels).dtype.kind in "iuf":
            return np.atleast_1d(labels).astype(float)
        return self._count(_as_dates(labels, self.origin.tz))

    def to_labels(self, times: Any) -> pd.Index:
        return self._date(np.atleast_1d(times).astype(float)).rename("time")

    @property
    def _wall_origin(self) -> np.datetime64:
        return self.origin.tz_localize(None).to_datetime64()

    def _count(self, dates: pd.DatetimeIndex) -> np.ndarray:
        raise NotImplementedError

    def _date(self, times: np.ndarray) -> pd.DatetimeIndex:
        raise NotImplementedError


@dataclass(frozen=True)
class CalendarClock(_DateClock):
    """Elapsed time. With ``whole_days``, a day on which the clocks change counts as any other."""

    whole_days: bool = False

    def _count(self, dates: pd.DatetimeIndex) -> np.ndarray:
        if self.whole_days:
            times = (_wall(dates) - self._wall_origin) / _ONE_SECOND
        else:
            times = (ticks(dates) - self.origin.to_datetime64()) / _ONE_SECOND
        times /= SECONDS[self.unit]
        return times

    def _date(self, times: np.ndarray) -> pd.DatetimeIndex:
        elapsed = _timedeltas(times * SECONDS[self.unit])
        if self.whole_days or self.origin.tz is None:
            return _localised(pd.DatetimeIndex(self._wall_origin + elapsed), self.origin.tz)
        universal = pd.DatetimeIndex(self.origin.to_datetime64() + elapsed, tz="UTC")
        return universal.tz_convert(self.origin.tz)

    def describe(self) -> str:
        return f"calendar time, in {self.unit}s"


@dataclass(frozen=True)
class TradingClock(_DateClock):
    """Monday follows Friday. A holiday is a gap, for the dates cannot tell it from one."""

    def length(self, unit: str) -> float:
        return self._trading_days(unit) / self._trading_days(self.unit)

    @staticmethod
    def _trading_days(unit: str) -> float:
        """Days and longer units are spans of the calendar: 7D is five trading days."""
        days = SECONDS.get(unit, DAY) / DAY
        return _TRADING_DAYS.get(unit, days if days < 1 else days * 5 / 7)

    def _weekdays_since_origin(self, wall: np.ndarray) -> np.ndarray:
        days = wall.astype("M8[D]")
        first = self._wall_origin.astype("M8[D]")
        part = np.where(np.is_busday(days), (wall - days) / _ONE_DAY, 0.0)
        return np.busday_count(first, days) + (part - (self._wall_origin - first) / _ONE_DAY)

    def _count(self, dates: pd.DatetimeIndex) -> np.ndarray:
        return self._weekdays_since_origin(_wall(dates)) / self._trading_days(self.unit)

    def _date(self, times: np.ndarray) -> pd.DatetimeIndex:
        first = self._wall_origin.astype("M8[D]")
        elapsed = _timedeltas(times * self._trading_days(self.unit) * DAY)
        whole, part = np.divmod(elapsed + (self._wall_origin - first), _ONE_DAY)
        return _localised(pd.DatetimeIndex(np.busday_offset(first, whole) + part), self.origin.tz)

    def describe(self) -> str:
        unit = "" if self.unit == "trading day" else f", in {self.unit}s"
        return f"trading days (Monday follows Friday){unit}"


@dataclass(frozen=True)
class MonthClock(_DateClock):
    """Months are equal steps, each dated on its ``day``, or on its last if it is shorter."""

    day: int = 1

    def _marks(self, months: np.ndarray) -> np.ndarray:
        """The dates of whole months since the origin."""
        month = self._wall_origin.astype("M8[M]") + months.astype(np.int64)
        last = (month + 1).astype("M8[D]") - 1
        time_of_day = self._wall_origin - self._wall_origin.astype("M8[D]")
        return np.minimum(month.astype("M8[D]") + (self.day - 1), last) + time_of_day

    def months(self, dates: pd.DatetimeIndex) -> np.ndarray:
        """Whole months since the origin, whatever the day."""
        return (_wall(dates).astype("M8[M]") - self._wall_origin.astype("M8[M]")).astype(float)

    def _count(self, dates: pd.DatetimeIndex) -> np.ndarray:
        months, wall = self.months(dates), _wall(dates)
        months -= wall < self._marks(months)
        before, after = self._marks(months), self._marks(months + 1)
        return (months + (wall - before) / (after - before)) * self.length("month")

    def _date(self, times: np.ndarray) -> pd.DatetimeIndex:
        months, part = np.divmod(np.round(times / self.length("month"), 9), 1)
        before, after = self._marks(months), self._marks(months + 1)
        days = np.rint(part * ((after - before) / _ONE_DAY)).astype("m8[D]")
        return _localised(pd.DatetimeIndex(before + days), self.origin.tz)

    def describe(self) -> str:
        return f"months as equal steps, in {self.unit}s"


@dataclass(frozen=True)
class ElapsedClock(Clock):
    """Labels that are timedeltas."""

    unit: str

    def to_times(self, labels: Any) -> np.ndarray:
        given = pd.Index(labels if np.ndim(labels) else [labels])
        if given.dtype.kind in "iuf":
            return given.to_numpy(float)
        return pd.to_timedelta(given).to_numpy() / _ONE_SECOND / SECONDS[self.unit]

    def to_labels(self, times: Any) -> pd.Index:
        seconds = np.atleast_1d(times) * SECONDS[self.unit]
        return pd.TimedeltaIndex(_timedeltas(seconds), name="time")

    def describe(self) -> str:
        return f"elapsed time, in {self.unit}s"


def even_grid(labels: pd.Index, clock: str, unit: str | None) -> tuple[Clock, float, float] | None:
    """The clock, start and step of labels equally far apart in elapsed time, if that is the clock.

    It spares converting each of them.
    """
    counts = ticks(labels).view(np.int64)
    step = int(counts[1]) - int(counts[0]) if len(counts) > 1 else 0
    if not 0 < step * len(counts) < 2**62 or not is_even(counts, step, 0):
        return None
    chosen = _clock_for(labels, clock, unit)
    if isinstance(chosen, MonthClock | TradingClock) or getattr(chosen, "whole_days", False):
        return None
    start, end = chosen.to_times(labels[[0, -1]])
    return (chosen, float(start), tidy((end - start) / (len(labels) - 1))) if end > start else None


def place(labels: pd.Index, clock: str, unit: str | None) -> tuple[Clock, np.ndarray]:
    """Choose the clock for sorted, distinct dates or timedeltas, and give their times on it."""
    chosen = _clock_for(labels, clock, unit)
    if isinstance(chosen, MonthClock):
        return chosen, chosen.months(labels) * chosen.length("month")
    return chosen, chosen.to_times(labels)


def _clock_for(labels: pd.Index, clock: str, unit: str | None) -> Clock:
    name = unit_name(unit) if unit else None
    if unit and name is None:
        raise ValueError(f"{unit!r} is not a unit of time. Choose from {', '.join(SECONDS)}.")
    if isinstance(labels, pd.TimedeltaIndex):
        return ElapsedClock(name if name in SECONDS else "day")
    if clock == "auto":
        trading = name == "trading day" or _on_weekdays(labels)
        clock = "months" if _monthly(labels) else "trading" if trading else "calendar"
    if clock == "trading":
        weekend = ~np.is_busday(_wall(labels).astype("M8[D]"))
        if weekend.any():
            raise ValueError(
                f"{labels[weekend.argmax()]:%Y-%m-%d} is on a weekend, which the trading clock "
                "skips. Use clock='calendar'."
            )
        return TradingClock(labels[0], "trading day" if name in (None, "day") else str(name))
    if name == "trading day":
        raise ValueError(f"The {clock} clock has no trading days. Use clock='trading'.")
    if clock == "months":
        return _month_clock(labels, name)
    whole_days = labels.tz is not None and _daily(labels[:50]) and _daily(labels)
    return CalendarClock(labels[0], name or "day", whole_days)


def _month_clock(dates: pd.DatetimeIndex, unit: str | None) -> Clock:
    months = MonthClock(dates[0], "month").months(dates)
    if not np.diff(months).all():
        raise ValueError(
            f"{dates[np.diff(months).argmin()]:%B %Y} has several observations, so months cannot "
            "be the steps. Use clock='calendar'."
        )
    day = 31 if dates.is_month_end.mean() > 0.5 else int(np.bincount(dates.day).argmax())
    return MonthClock(dates[0], unit or ("month" if (months % 12).any() else "year"), day)


def _daily(dates: pd.DatetimeIndex) -> bool:
    return not (np.diff(_wall(dates)) % _ONE_DAY).any()


def _monthly(dates: pd.DatetimeIndex) -> bool:
    """At most one date a month, on much the same day: the first or last working day will do."""
    if len(dates) < 3 or (dates[-1] - dates[0]).days < 26 * (len(dates) - 1):
        return False
    spread = min(np.ptp(dates.day), np.ptp(dates.days_in_month - dates.day))
    return bool(spread <= 4 and np.diff(_wall(dates).astype("M8[M]")).astype(int).all())


def _on_weekdays(dates: pd.DatetimeIndex) -> bool:
    """No weekend dates, in a series long and varied enough for that to be no accident."""
    if (dates[-1] - dates[0]).days < 10:
        return False
    if (dates[:: max(1, len(dates) // 500)].day_of_week > 4).any():  # settles most long series
        return False
    counts = np.bincount(dates.day_of_week, minlength=7)
    weekly = counts.max() > 0.6 * len(dates)
    return bool(counts[:5].all() and not counts[5:].any() and not weekly)
