"""Which columns of a table hold the time, and what time they give."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lstat.series import dates
from lstat.series.cells import MONTHS, kind, names_time
from lstat.series.clocks import DAY, unit_name
from lstat.series.grids import unrounded
from lstat.series.numbers import is_numeric, to_numbers
from lstat.series.table import BadCell, Column, Table, bare_name, is_text

_PARTS = {
    "year": ("year", "yr", "yy", "yyyy", "jahr", "année", "año", "ano"),
    "quarter": ("quarter", "qtr"),
    "month": ("month", "mon", "mo", "mm", "monat", "mois", "mes"),
    "day": ("day", "dy", "dd", "da", "tag", "jour", "dia", "día"),
    "day of year": ("doy", "day of year", "dayofyear", "yday"),
    "hour": ("hour", "hr", "hh", "stunde", "heure", "hora", "hour ending"),
    "minute": ("minute", "min", "mn", "mi", "mm"),
    "second": ("second", "sec", "ss"),
}
_USUAL_ORDER = ("year", "month", "day", "hour", "minute", "second")
_FOLLOWS = {
    "year": ("month", "day of year", "quarter"), "month": ("day",), "day": ("hour",),
    "day of year": ("hour",), "date": ("hour",), "hour": ("minute",), "minute": ("second",),
}  # fmt: skip
_SECONDS = {"hour": 3600, "minute": 60, "second": 1}
_EXCEL_EPOCH = np.datetime64("1899-12-30")

Roles = dict[str, int]  # "date", "clock", "number" or a part such as "year" -> its column


def find_time(table: Table, taken: Sequence[int]) -> Roles:
    """The columns that give the time, if any do. Those in ``taken`` are spoken for."""
    free = [i for i in range(len(table.names)) if i not in taken]
    named = [i for i in free if names_time(bare_name(table.names[i]))]
    kinds = {i: _kind(table, i) for i in free}
    dated = [i for i in named + free if kinds[i] == "date"]
    clocks = [i for i in free if kinds[i] == "clock"]
    roles = {"date": dated[0]} if dated else _named_parts(table, free, {})
    if not roles and not any(table.names):
        roles = _unnamed_parts(table, free)
    if set(roles) - {"year"}:
        if clocks and "hour" not in roles:
            return roles | {"clock": clocks[0]}
        if dated and _repeats(table.sample[dated[0]]):
            hours = [i for i in named if i != dated[0] and bare_name(table.names[i]) == "time"]
            role = "hour" if hours and kinds[hours[0]] == "number" else "clock"
            return ({role: hours[0]} if hours else {}) | _named_parts(table, free, roles)
        return roles
    if clocks:
        return {"clock": clocks[0]}
    # "travel time" or "T" is the time only if it runs on; "time" is, even if it needs sorting.
    ordered = [i for i in named if _monotonic(table, i)]
    if usable := ordered or [i for i in named if table.names[i] == "t" or _surely_time(table, i)]:
        return _single(table, usable[0])
    counts = len(table.names) > 1 and 0 in free and _monotonic(table, 0)
    return {"number": 0} if counts else {}


def _surely_time(table: Table, column: int) -> bool:
    return bool(
        re.search(r"date|datum|stamp|jd$|^(time|zeit|year)$", bare_name(table.names[column]))
    )


def assign_roles(table: Table, columns: list[int]) -> Roles:
    """The roles of the time columns that the user named."""
    if len(columns) == 1:
        return _single(table, columns[0])
    roles = {found: i for i in reversed(columns) if (found := _kind(table, i)) in ("date", "clock")}
    rest = [i for i in columns if i not in roles.values()]
    named = _named_parts(table, rest, roles)
    if len(named) == len(columns):
        return named
    order = _USUAL_ORDER[3:] if "date" in roles else _USUAL_ORDER
    if len(rest) > len(order):
        raise ValueError("The time columns must be year, month, day, hour, minute, second.")
    return roles | dict(zip(order, rest, strict=False))


def _single(table: Table, column: int) -> Roles:
    found = _kind(table, column)
    return {found if found in ("clock", "number") else "date": column}


def _numbers(table: Table, column: int) -> np.ndarray:
    try:
        return to_numbers(table.sample[column], Table([], [], table.load))
    except BadCell:
        return np.array([np.nan])


def _kind(table: Table, column: int) -> str:
    sample = table.sample[column]
    if pa.types.is_temporal(sample.type):
        return "date"
    if is_numeric(sample):
        if column > 1 and not names_time(bare_name(table.names[column])):
            return "number"
        numbers = _numbers(table, column)
        try:
            stamps = dates.from_digits(numbers)
        except BadCell:
            return "date"
        named = names_time(bare_name(table.names[column]))
        steps = np.diff(numbers)
        ordered = steps.any() and ((steps >= 0).all() or (steps <= 0).all())
        return "date" if stamps is not None and (named or ordered) else "number"
    if not is_text(sample):
        return "word"
    found = [kind(cell or "") for cell in sample[:20].to_pylist()]
    return max(("word", "date", "clock"), key=found.count)


def _monotonic(table: Table, column: int) -> bool:
    steps = np.diff(_numbers(table, column)) if is_numeric(table.sample[column]) else np.empty(0)
    return len(steps) > 1 and max((steps > 0).mean(), (steps < 0).mean()) > 0.9


def _repeats(sample: Column) -> bool:
    return 1.5 * len(sample.unique()) < len(sample)


def _named_parts(table: Table, free: Sequence[int], known: Roles) -> Roles:
    """Follow year, month, day, hour, ... by their names, as far as the table has them."""
    roles = dict(known)
    wanted: tuple[str, ...] = ("hour",) if "date" in roles else ("year",)
    while found := [
        (part, i)
        for part in wanted
        for i in free
        if bare_name(table.names[i]) in _PARTS[part] and i not in roles.values()
        if part != "minute" or (_numbers(table, i) % 1 == 0).all()  # "min" may be a minimum
    ]:
        part, roles[part] = found[0][0], found[0][1]
        wanted = _FOLLOWS.get(part, ())
    return roles


def _unnamed_parts(table: Table, free: Sequence[int]) -> Roles:
    """Leading columns of whole numbers in the ranges of a year, a month, a day and so on."""
    roles: Roles = {}
    limits = ((1600, 2300), (1, 12), (1, 31), (0, 24), (0, 59), (0, 59))
    stamps = np.zeros(1)
    for column, (part, (low, high)) in enumerate(zip(_USUAL_ORDER, limits, strict=True)):
        if column not in free or column == len(table.names) - 1:
            break
        numbers = _numbers(table, column)
        if not ((numbers >= low) & (numbers <= high) & (numbers % 1 == 0)).all():
            break
        roles[part], stamps = column, 100 * stamps + numbers
        if np.diff(stamps).all():
            break
    return roles


def read_time(
    table: Table, roles: Roles, cells: dict[int, Column], order: str | None, decimal: str | None
) -> tuple[Any, str | None]:
    """The time of each row, and the unit of numeric times if their name tells it."""
    if "number" in roles:
        column = roles["number"]
        return _from_numbers(to_numbers(cells[column], table, decimal), column, table)
    parts = {
        part: _months(cells[i], table) if part == "month" else to_numbers(cells[i], table, decimal)
        for part, i in roles.items()
        if part not in ("date", "clock")
    }
    seconds: Any = 0.0
    if "hour" in parts and np.nanmax(parts["hour"]) > 24:  # 1330 for half past one
        parts["hour"], parts["minute"] = np.divmod(parts["hour"], 100)
    for part in parts.keys() & _SECONDS.keys():
        seconds = seconds + parts[part] * _SECONDS[part]
    if "clock" in roles:
        seconds = seconds + dates.time_of_day(cells[roles["clock"]].fill_null(""))[0]
    if "date" in roles:
        days = _from_column(cells[roles["date"]], table, order)
    elif "year" in roles:
        days = pd.DatetimeIndex(_from_parts(parts))
    else:
        days_passed = np.cumsum(np.diff(seconds, prepend=seconds[0]) < -DAY / 2)
        return pd.to_timedelta(seconds + DAY * days_passed, unit="s"), None
    if np.ndim(seconds):
        days = days.normalize() + np.rint(seconds * 1e6).astype("m8[us]")
    return days, None


def _months(cells: Column, table: Table) -> np.ndarray:
    if is_text(cells) and not is_numeric(cells[:20]):
        names = [str(cell).strip(" .").lower() for cell in cells.to_pylist()]
        return np.array([MONTHS.get(name, 0) for name in names], dtype=float)
    return to_numbers(cells, table)


def _from_parts(parts: dict[str, np.ndarray]) -> np.ndarray:
    year = dates.full_years(parts["year"])
    first = np.ones_like(year)
    month = parts.get("month", 3 * parts.get("quarter", first) - 2)
    day = parts.get("day", first)
    days = dates.from_parts(year, month, day)
    wrong = np.isnat(days) & ~np.isnan(year + month + day)
    if wrong.any():
        row = wrong.argmax()
        raise BadCell(
            row, f"year {year[row]:g}, month {month[row]:g}, day {day[row]:g} is no date."
        )
    return dates.add_seconds(days, (parts.get("day of year", first) - 1) * DAY)


def _from_column(cells: Column, table: Table, order: str | None) -> Any:
    if pa.types.is_duration(cells.type):
        return pd.TimedeltaIndex(cells.to_pandas())
    if pa.types.is_temporal(cells.type):
        return pd.DatetimeIndex(cells.to_pandas(date_as_object=False))
    if is_numeric(cells[:20]):
        stamps = dates.from_digits(to_numbers(cells, table))
        if stamps is not None:
            return pd.DatetimeIndex(stamps)
    elif is_text(cells):
        return dates.from_text(cells, order)
    raise BadCell(0, "it holds neither dates nor numbers. Name the column with the time.")


def _from_numbers(numbers: np.ndarray, column: int, table: Table) -> tuple[Any, str | None]:
    """Plain times, unless the name and size show spreadsheet days, Unix time or years."""
    name = bare_name(table.names[column])
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    says_date = re.search(r"date|datum|fecha|timestamp", name) and "julian" not in name
    if says_date and (days := dates.from_short_digits(numbers)) is not None:
        return pd.DatetimeIndex(days), None
    if says_date and low > 3000 and high < 80_000:
        table.notes.append(f"{table.label(column)} was read as a spreadsheet's day numbers.")
        return pd.DatetimeIndex(dates.add_seconds(_EXCEL_EPOCH, np.round(numbers * DAY, 0))), None
    if says_date or re.search("epoch|unix|^time$|^$", name):
        for per_second in (1, 1e3, 1e6, 1e9):
            if (
                1e9 if name in ("time", "") else 1e8
            ) < low / per_second and high / per_second < 4e9:
                table.notes.append(f"{table.label(column)} was read as Unix time.")
                seconds = np.round(numbers / per_second, 6)
                return pd.DatetimeIndex(dates.add_seconds(np.datetime64(0, "s"), seconds)), None
    bracket = re.search(r"[(\[](\w+)[)\]]", table.names[column])
    words = [bracket[1]] if bracket else name.split()[-1:]
    unit = unit_name(words[0]) if words and (bracket or len(name) > 1) else None
    if re.search(r"\b[mhb]?jd\b|julian", name):
        unit = "day"
    elif (says_date and low > 1000 and high < 2300) or name in (*_PARTS["year"], "decyear"):
        unit = "year"
    elif says_date and high >= 1e4:
        raise BadCell(0, f"{numbers[0]:.10g} is not a date. Write dates as 2024-01-31.")
    return unrounded(numbers, years=unit == "year"), unit
