"""``lstat.read``: a file as it was saved in, a checked series out."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lstat.series.cells import is_comment, kind
from lstat.series.cycles import remove_cycles
from lstat.series.dates import DATE_ORDERS
from lstat.series.delimited import SAMPLE_ROWS
from lstat.series.formats import from_memory, open_table
from lstat.series.logarithm import logarithm
from lstat.series.numbers import is_numeric, to_numbers
from lstat.series.ordering import localise
from lstat.series.table import BadCell, Column, Selector, Table, is_text
from lstat.series.timecolumns import Roles, assign_roles, find_time, read_time
from lstat.series.timeseries import TimeSeries, as_series

TimeColumns = Selector | Sequence[Selector] | None
_TOTAL = re.compile(r"\s*(?:(?:grand )?totals?|sum|summe|gesamt|mean|average|mittel\w*)\b", re.I)
_LONGEST_FOOTER = 30


def read(
    source: Any,
    column: Selector | None = None,
    *,
    time: TimeColumns = None,
    errors: Selector | float | None = None,
    missing: float | str | Sequence[float | str] | None = None,
    log: bool = False,
    cycle: float | str | Sequence[float | str] | None = None,
    clock: str = "auto",
    unit: str | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: Selector | None = None,
) -> TimeSeries:
    """Read one series from a file, a pandas object or an array, ready for ``lstat.fit``.

    Columns go by name, in any case, or by number from 1. What is not given is worked out from
    the file, and refused if it is ambiguous.

    column: the values; needed if several columns hold numbers.
    time: one column or several (year, month, day, ...), or "none" to count the rows.
    errors: the column with the standard deviations of measurement errors, or one float for all.
    missing: further codes for a missing value. With "none", numbers such as -999 are real.
    log: take the natural logarithm.
    cycle: periods to remove, such as "day", "year" or a number; "auto" removes those detected.
    clock: "calendar", "trading" or "months".
    unit: the unit of rates for dated series; what the times count for numbered ones.
    timezone: the zone of local times, such as "Europe/Berlin".
    date_order: "dmy", "mdy" or "ymd".
    decimal, separator, encoding, sheet: how the file was saved.
    """
    if date_order not in (None, *DATE_ORDERS):
        raise ValueError(f"Unknown date order {date_order!r}. Choose dmy, mdy or ymd.")
    if decimal not in (None, ".", ","):
        raise ValueError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    markers, codes = _missing_values(missing)
    with _opened(source, sheet=sheet, separator=separator, encoding=encoding) as table:
        size = _error_size(errors, table)
        selectors: list[Any] = [column, errors if size is None else None]
        measured = [table.find(selector) for selector in selectors if selector is not None]
        roles = _time_roles(table, time, measured)
        if column is None:
            measured.insert(0, _only_numeric(table, [*measured, *roles.values()]))
        if measured[0] in (*measured[1:], *roles.values()):
            raise ValueError(
                f"{table.label(measured[0])} cannot be the series and its time or errors."
            )
        cells, rows = _data_cells(table, measured, roles)

        numbers = []
        for index in measured:
            with _locating(table, [index], rows):
                found = to_numbers(cells[index], table, decimal, markers - {"none"})
            numbers.append(_without_codes(found, codes, cells[index]))
        times, named_unit = None, None
        if roles:
            with _locating(table, list(roles.values()), rows):
                times, named_unit = read_time(table, roles, cells, date_order, decimal)
        del cells
        pa.default_memory_pool().release_unused()

        name = table.names[measured[0]] or (table.label(measured[0]) if roles else "y")
        series = as_series(
            pd.Series(numbers[0], name=name, copy=False),
            times=times if timezone is None else _in_zone(times, timezone),
            errors=numbers[1] if len(numbers) > 1 else size,
            clock=clock,
            unit=unit or named_unit,
            sentinels="none" not in markers,
        )
        origin = _describe_source(table, roles)
        series = replace(series, source=origin, notes=(*dict.fromkeys(table.notes), *series.notes))
        series = _own_grid(logarithm(series) if log else series)
        return series if cycle is None else remove_cycles(series, cycle)


def numeric_columns(source: Any, *, time: TimeColumns = None, **saved_as: Any) -> list[str]:
    """The names, or else the numbers, of the columns that could be read as a series."""
    with _opened(source, **saved_as) as table:
        columns = _numeric(table, list(_time_roles(table, time, []).values()))
        late = [i for i, sample in enumerate(table.sample) if table.names[i] and _unfilled(sample)]
        columns = sorted({*columns, *late})
        uses = Counter(["", *table.names])
        return [table.names[i] if uses[table.names[i]] == 1 else str(i + 1) for i in columns]


def _unfilled(sample: Column) -> bool:
    """Empty throughout the first rows of a longer table: a series that may start later."""
    cells = sample.unique().to_pylist()
    return len(sample) >= SAMPLE_ROWS and all(kind(str(cell)) == "missing" for cell in cells)


def preloaded(path: Any, **saved_as: Any) -> Table:
    """A file parsed once, to give to ``read`` in place of its path for many columns."""
    with _opened(path, **saved_as) as table:
        cells = table.load(range(len(table.names)))
        table.time = find_time(table, [])
        return replace(table, load=lambda columns: [cells[column] for column in columns])


@contextmanager
def _opened(source: Any, **options: Any) -> Iterator[Table]:
    """The source as a table. Errors about its content name the file."""
    if not isinstance(source, str | os.PathLike | Table):
        yield from_memory(source.to_pandas() if isinstance(source, TimeSeries) else source)
        return
    path = source.path if isinstance(source, Table) else str(source)
    saved_as = {key: options.get(key) for key in ("sheet", "separator", "encoding")}
    try:
        table = (
            source if isinstance(source, Table) else open_table(Path(path).expanduser(), **saved_as)
        )
        yield replace(table, path=path, notes=list(table.notes))
    except (ValueError, EOFError, pa.ArrowException) as error:
        raise ValueError(f"{path}: {error}") from None
    except OSError as error:
        if error.filename:
            raise
        raise ValueError(f"{path}: It is damaged or incomplete ({error}).") from None


@contextmanager
def _locating(table: Table, columns: list[int], rows: np.ndarray | None) -> Iterator[None]:
    try:
        yield
    except BadCell as error:
        place = table.locate(error.row if rows is None else int(rows[error.row]))
        raise ValueError(f"In {place}, column {table.listing(columns)}: {error}") from None


def _error_size(errors: Any, table: Table) -> float | None:
    """The standard deviation that ``errors`` gives for all rows, unless it names a column."""
    if isinstance(errors, str) and re.fullmatch(r"\d*\.\d+(e-?\d+)?|\d+e-?\d+", errors):
        return None if table.matches(errors) else float(errors)
    return errors if isinstance(errors, float) else None


def _missing_values(missing: Any) -> tuple[set[str], list[float]]:
    """The codes as text, and those that are numbers as numbers."""
    markers, codes = set(), []
    for code in [] if missing is None else [missing] if np.ndim(missing) == 0 else missing:
        try:
            codes.append(float(str(code).replace(",", ".")))
        except ValueError:
            markers.add(str(code).strip().lower())
    return markers, codes


def _without_codes(numbers: np.ndarray, codes: list[float], stored: Column) -> np.ndarray:
    if stored.type == pa.float32():
        codes = [float(np.float32(code)) for code in codes]
    return np.where(np.isin(numbers, codes), np.nan, numbers) if codes else numbers


def _time_roles(table: Table, time: TimeColumns, taken: list[int]) -> Roles:
    if time is None:
        if table.time is None:
            table.time = find_time(table, [])
        return find_time(table, taken) if set(taken) & set(table.time.values()) else table.time
    if isinstance(time, str) and not table.matches(time):
        if time.lower() == "none":
            return {}
        time = time.split(",") if "," in time else time
    selectors = [time] if isinstance(time, str | int) else time
    return assign_roles(table, [table.find(selector) for selector in selectors])


def _numeric(table: Table, taken: list[int]) -> list[int]:
    found = [i for i, sample in enumerate(table.sample) if i not in taken and is_numeric(sample)]
    row_numbers = any(table.names) and taken and len(found) > 1
    return [i for i in found if table.names[i] or not row_numbers] or found


def _only_numeric(table: Table, taken: list[int]) -> int:
    candidates = _numeric(table, taken)
    if len(candidates) > 1:
        raise ValueError(
            f"Several columns hold numbers: {table.listing(candidates)}. "
            "Choose one with --column (in Python, column=)."
        )
    if not candidates:
        raise ValueError(
            f"None of its columns ({table.listing(range(len(table.names)))}) starts with numbers, "
            "apart from the time. Name the column to fit."
        )
    return candidates[0]


def _data_cells(
    table: Table, measured: list[int], roles: Roles
) -> tuple[dict[int, Column], np.ndarray | None]:
    """The needed columns without comments and footers, and the rows kept, unless all are."""
    needed = sorted({*measured, *roles.values(), *([0] if is_text(table.sample[0]) else [])})
    cells = dict(zip(needed, table.load(needed), strict=True))
    if len({len(column) for column in cells.values()}) > 1:
        lengths = ", ".join(f"{table.label(i)} has {len(cells[i]):,}" for i in needed)
        raise ValueError(f"The columns differ in length: {lengths} rows. Name the time column.")
    key = next(iter(roles.values()), measured[0])
    keep = np.ones(len(cells[key]), dtype=bool)
    if is_text(cells[key]) and 0 in cells:
        _drop_remarks(keep, cells[0], cells[key], table.names[key])
        _drop_footer(keep, cells[0], cells[key], cells[measured[0]], table)
    if not keep.any():
        raise ValueError(f"{table.label(key)} has no values.")
    if keep.all():
        return cells, None
    return {i: column.filter(keep) for i, column in cells.items()}, np.flatnonzero(keep)


def _drop_remarks(keep: np.ndarray, first: Column, key: Column, key_name: str) -> None:
    """Unmark comment lines, and the header where files were joined end to end."""
    suspects = np.flatnonzero(pc.less(first, "&").fill_null(False).to_numpy(False))
    padded = pc.match_substring_regex(first.take(suspects), r"^\s*[#%!]").to_numpy(False)
    for row in suspects[padded]:
        keep[row] = not is_comment(first[row].as_py())
    if kind(key_name) == "word":
        keep &= pc.not_equal(key, key_name).fill_null(True).to_numpy(False)


def _drop_footer(
    keep: np.ndarray, first: Column, key: Column, values: Column, table: Table
) -> None:
    """Unmark the totals, remarks and empty rows below the data."""
    for row in range(len(keep) - 1, -1, -1):
        label, cell = str(first[row].as_py() or ""), str(key[row].as_py() or "")
        found = kind(cell)
        if keep[row] and not _TOTAL.match(label) and found not in ("missing", "word"):
            return
        valued = kind(str(values[row].as_py())) == "number"
        if found == "word" and not _TOTAL.match(label) and re.match(r"\s*\d", cell):
            return  # a flawed row of data, to be reported
        if keep[row] and cell.strip() and len(keep) - row > _LONGEST_FOOTER:
            return
        if keep[row] and (valued or (key is values and found == "word")):
            table.notes.append(f"A row below the data ({label[:30] or 'no time'}) was left out.")
        keep[row] = False


def _own_grid(series: TimeSeries) -> TimeSeries:
    """A column may start later, end earlier or be filled less often than its table."""
    if series.complete or series.irregular is not None:
        return series
    present = np.flatnonzero(~np.isnan(series.values))
    stride = int(np.gcd.reduce(np.diff(present))) or 1
    rows = slice(present[0], present[-1] + 1, stride)
    return replace(
        series,
        values=np.ascontiguousarray(series.values[rows]),
        start=float(series.times_of(present[0])),
        step=series.step * stride,
        errors=None if series.errors is None else np.ascontiguousarray(series.errors[rows]),
    )


def _in_zone(times: Any, zone: str) -> pd.DatetimeIndex:
    if not isinstance(times, pd.DatetimeIndex):
        raise ValueError("A time zone needs dates, but the times are plain numbers.")
    try:
        if times.tz is not None:
            return times.tz_convert(zone)
        if times[0] > times[-1]:
            return _in_zone(times[::-1], zone)[::-1]
        placed = localise(times, zone)
    except (KeyError, OSError):
        raise ValueError(f"{zone!r} is not a time zone. Write it as Europe/Berlin.") from None
    skipped = placed.isna() & ~times.isna()
    if skipped.any():
        raise ValueError(f"{times[skipped.argmax()]} never came in {zone}. Check the time zone.")
    return placed


def _describe_source(table: Table, roles: Roles) -> str:
    columns = ", ".join(table.label(i) for i in roles.values())
    time = f"time from {columns}" if roles else "rows as equal steps"
    return f"{Path(table.path).name}, {time}" if table.path else ""
