"""Reads dates as people write them. The order of day and month is decided from the whole column."""

import re
from datetime import date, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lstat.series.cells import CLOCK, MARKERS, MONTHS
from lstat.series.table import BadCell, Column

DATE_ORDERS = ("dmy", "mdy", "ymd")
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_DATE_AND_CLOCK = r"^(?P<date>.*?)(?:(?:^|[t_, ]+)(?P<clock>\d{1,2}:\d\d.*))?$"
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun|mo|di|mi|do|fr|sa|so)[a-z]*\.?,? ")
_RESPELLINGS = (
    (r"^(\d{8})[t ](\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4"),
    (r"^(\d{8})[t ]?(\d\d):?(\d\d)(z?)$", r"\1 \2:\3\4"),
    (r" - \d.*", ""),  # an interval stands for its start
)
_NO_DATE = (np.nan, np.nan, np.nan)


def from_parts(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Days from their numbers; NaT where there is no such day."""
    valid = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    valid &= (year % 1 == 0) & (month % 1 == 0) & (day % 1 == 0)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).view("M8[M]")
    days = months.astype("M8[D]") + np.where(valid, day - 1, 0).astype(np.int64)
    return np.where(valid & (days.astype("M8[M]") == months), days, np.datetime64("NaT"))


def full_years(years: np.ndarray) -> np.ndarray:
    """Give two-digit years the century that leaves the series in one piece."""
    short = np.unique(years[years < 100])
    if not short.size:
        return years
    first = short[(np.diff(short, append=short[0] + 100).argmax() + 1) % len(short)]
    century = 1900 if first > short[0] or short[-1] > 50 else 2000
    return np.where(years < 100, years + century + 100 * (years < first), years)


def add_seconds(days: np.ndarray | np.datetime64, seconds: np.ndarray) -> np.ndarray:
    return days.astype("M8[us]") + np.rint(seconds * 1e6).astype("m8[us]")


def from_digits(numbers: np.ndarray) -> np.ndarray | None:
    """Dates written as YYYYMM or YYYYMMDD, perhaps with hh, mm and ss; None if they are not."""
    present = numbers[~np.isnan(numbers)]
    if not present.size or present.min() < 1e5 or present.max() >= 1e14 or (present % 1).any():
        return None
    digits = len(str(int(present.min())))
    if digits % 2 or present.max() >= 10**digits:
        return None
    stamp = numbers * 10 ** (14 - digits) + (1e6 if digits == 6 else 0)
    month, day, hour, minute, second = (stamp // 10**place % 100 for place in (8, 6, 4, 2, 0))
    year = stamp // 1e10
    days = from_parts(year, month, day)
    wrong = np.isnat(days) | (year < 1600) | (year > 2300) | (hour > 24) | (minute > 59)
    wrong &= ~np.isnan(numbers)
    if wrong.mean() > 0.02:
        return None
    if wrong.any():
        raise BadCell(wrong.argmax(), f"{numbers[wrong.argmax()]:.0f} is not a date. Correct it.")
    return add_seconds(days, 3600 * hour + 60 * minute + second)


def from_short_digits(numbers: np.ndarray) -> np.ndarray | None:
    """Dates written as YYMMDD or YYYY.MM, if there are enough of them to rule out chance."""
    if len(numbers) < 20:
        return None
    if (numbers % 1).any():
        month = np.round(numbers % 1 * 100, 6)
        days = from_parts(numbers // 1, month, np.ones_like(month))
    else:
        days = from_parts(full_years(numbers // 1e4), numbers // 100 % 100, numbers % 100)
    return None if np.isnat(days).any() else days


def from_text(cells: Column, order: str | None) -> pd.DatetimeIndex:
    """The dates of a column of text, NaT where a cell is empty."""
    zulu = str(cells[0].as_py()).endswith(("Z", "+00:00"))
    try:
        return pd.DatetimeIndex(cells.cast(pa.timestamp("us", "UTC" if zulu else None)).to_pandas())
    except pa.ArrowInvalid:
        pass
    lower = pc.utf8_lower(pc.utf8_trim_whitespace(cells.fill_null("")))
    for pattern, plain in _RESPELLINGS:
        if re.search(pattern, lower[0].as_py()):
            lower = pc.replace_substring_regex(lower, pattern, plain)
    halves = pc.extract_regex(lower, "(?s)" + _DATE_AND_CLOCK)
    # Each distinct date and each distinct time of day is read once.
    dates, rows = _distinct(pc.struct_field(halves, "date"))
    days = _days(dates.to_pylist(), rows, order)
    seconds, offsets = time_of_day(pc.struct_field(halves, "clock"))
    wall = add_seconds(days[rows], seconds)
    if np.isnan(offsets).all() or np.ptp(seconds) == 0:
        return pd.DatetimeIndex(wall)
    offsets = pd.Series(offsets).ffill().bfill().to_numpy()
    universal = pd.DatetimeIndex(add_seconds(wall, -offsets), tz="UTC")
    return universal.tz_convert(timezone(timedelta(seconds=float(offsets.min()))))


def _distinct(cells: Column) -> tuple[pa.Array, np.ndarray]:
    """The distinct cells in order of appearance, and which of them each row holds."""
    distinct = pc.unique(cells)
    return distinct, pc.index_in(cells, distinct).to_numpy(zero_copy_only=False)


def time_of_day(cells: Column) -> tuple[np.ndarray, np.ndarray]:
    """Seconds since midnight, and the offsets from UTC in seconds where they are given."""
    clocks, rows = _distinct(cells)
    clocks = pc.utf8_lower(pc.utf8_trim_whitespace(clocks))
    clocks = pc.replace_substring_regex(clocks, r"^(\d\d?)\.(\d\d)\.(\d\d)$", r"\1:\2:\3")
    parts = pc.extract_regex(pc.if_else(pc.equal(clocks, ""), "0:00", clocks), f"^{CLOCK}$")

    def number(text: pa.Array) -> np.ndarray:
        text = pc.if_else(pc.equal(text, ""), "0", pc.replace_substring(text, ",", "."))
        return np.asarray(text.cast(pa.float64()).to_numpy(zero_copy_only=False))

    hour, minute, second = (number(pc.struct_field(parts, i)) for i in ("hour", "minute", "second"))
    wrong = ~((hour <= 24) & (minute < 60) & (second < 61))
    if wrong.any():
        cell = clocks[wrong.argmax()].as_py()
        raise BadCell((rows == wrong.argmax()).argmax(), f"{cell!r} is not a time of day.")
    half = pc.utf8_slice_codeunits(pc.struct_field(parts, "half"), 0, 1).to_numpy(False)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    written, which = _distinct(pc.struct_field(parts, "offset"))
    offsets = np.array([_offset(text) for text in written.to_pylist()])[which]
    return (3600 * hour + 60 * minute + second)[rows], offsets[rows]


def _offset(text: str) -> float:
    if not text:
        return np.nan
    return int(text[0] + "1") * (3600 * int(text[1:3]) + 60 * int(text[3:].lstrip(":") or 0))


def _fields(text: str) -> tuple[tuple[float, float, float], tuple[str, ...]]:
    """A date's three numbers as written, and the orders that its spelling allows."""
    if len(text) > 40:
        return _NO_DATE, DATE_ORDERS
    if period := re.fullmatch(
        r"(\d{4})[- :]?([qmw])(\d\d?)", re.sub(r"(q\d)\W?(\d{4})", r"\2\1", text)
    ):
        year, count = int(period[1]), int(period[3])
        if period[2] != "w":
            return (year, 3 * count - 2 if period[2] == "q" else count, 1), ("ymd",)
        fourth = date(max(year, 2), 1, 4)  # always in the first week
        monday = fourth + timedelta(7 * (count - 1) - fourth.weekday())
        return (monday.year, monday.month, monday.day), ("ymd",)
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", _WEEKDAY.sub("", text))
    words = re.findall(r"\d+|[^\W\d年月日]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", text))
    if len(words) not in (2, 3) or not all(word.isdecimal() or word in MONTHS for word in words):
        return _NO_DATE, DATE_ORDERS
    numbers = [float(MONTHS.get(word) or word) for word in words]
    year_first = words[0].isdecimal() and len(words[0]) == 4
    if len(words) == 2:
        if not year_first and len(words[1]) != 4 and words[0] not in MONTHS:
            return _NO_DATE, DATE_ORDERS
        year, month = numbers if year_first else numbers[::-1]  # type: ignore[assignment]
        return (year, month, 1), ("ymd",)
    orders = ["ymd"] if year_first else ["dmy", "mdy", "ymd"][: 2 if len(words[2]) == 4 else 3]
    if "." in text or words[1] in MONTHS:  # nobody writes the month first with points
        orders = [order for order in orders if order != "mdy"]
    return (numbers[0], numbers[1], numbers[2]), ("mdy",) if words[0] in MONTHS else tuple(orders)


def _days(texts: list[str], rows: np.ndarray, order: str | None) -> np.ndarray:
    """The day of each distinct text."""
    numbers, allowed = zip(*map(_fields, texts), strict=True)
    fields = np.array(numbers, dtype=float)
    present = np.array([text not in MARKERS for text in texts])
    spelled = np.array([orders[0] if len(orders) == 1 else "" for orders in allowed])
    doubtful = (orders for orders, row in zip(allowed, fields, strict=True) if row[0] == row[0])
    candidates = [order] if order else max(doubtful, key=len, default=("ymd",))

    def reading(candidate: str) -> np.ndarray:
        parts = fields.copy()
        for written in DATE_ORDERS:
            chosen = (spelled == written) | ((spelled == "") & (written == candidate))
            parts[chosen] = fields[chosen][:, [written.index(part) for part in "ymd"]]
        return from_parts(full_years(parts[:, 0]), parts[:, 1], parts[:, 2])

    readings = {candidate: reading(candidate) for candidate in candidates}
    failures = {name: np.isnat(days) & present for name, days in readings.items()}
    valid = {name: days for name, days in readings.items() if not failures[name].any()}
    if not valid:
        culprit = min(failures.values(), key=np.sum).argmax()
        raise BadCell(
            (rows == culprit).argmax(),
            f"{texts[culprit][:40]!r} is not a date, or is not written like the others. "
            "Dates such as 2024-01-31 always read.",
        )
    return _likeliest(valid, present, texts[present.argmax()])


def _likeliest(readings: dict[str, np.ndarray], present: np.ndarray, example: str) -> np.ndarray:
    """The only reading that is in order, or else the only one that is evenly spread."""
    first = next(iter(readings.values()))
    if all(np.array_equal(days, first, equal_nan=True) for days in readings.values()):
        return first
    steps = {name: np.diff(days[present]).astype(float) for name, days in readings.items()}
    ordered = [name for name, step in steps.items() if (step >= 0).all() or (step <= 0).all()]
    spread = {}
    for name in ordered or readings:
        gaps = np.diff(np.unique(readings[name][present])).astype(float)
        spread[name] = gaps.mean() / np.median(gaps) if gaps.size else 1.0
    best, *rivals = sorted(spread, key=lambda name: spread[name])
    if not rivals or spread[rivals[0]] > 3 * spread[best]:
        return readings[best]
    choices = " or ".join(f"{name} ({_ORDER_NAMES[name]})" for name in (best, *rivals))
    raise BadCell(0, f"dates such as {example!r} are ambiguous. Give the date order: {choices}.")
