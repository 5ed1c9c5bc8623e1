"""Finds the table among the first rows of a file: titles, names, units, then data."""

import re
from collections import Counter
from dataclasses import dataclass

from lstat.series.cells import is_comment, kind, names_time
from lstat.series.table import bare_name

Row = list[str]
_VALUES = ("number", "date", "clock")
_UNIT = re.compile(
    r"[(\[].*[)\]]|.{0,4}[/%°$€].{0,4}|(?i:units?|usd|eur|gbp|deg\w?|[kcm]?m|[km]?g|s|[kmg]wh?|hpa"
    r"|y+-m+-d+.*|d+.m+.y+.*|-|yr|mo|dy|hr|mn)"
)


@dataclass(frozen=True)
class Layout:
    start: int  # the first row of data
    width: int
    names: list[str]
    other_names: list[list[str]]


def body(rows: list[Row]) -> list[Row]:
    """Rows that are almost surely data: the later ones among those that hold a value."""
    valued = [row for row in rows[-100:] if holds_data(row)] or list(filter(holds_data, rows))
    return valued[len(valued) // 3 :]


def holds_data(row: Row) -> bool:
    return bool(row) and not is_comment(row[0]) and any(kind(cell) in _VALUES for cell in row)


def find_layout(rows: list[Row], separator: str | None) -> Layout:
    typical = body(rows)
    if not typical:
        raise ValueError("It has no rows of numbers. Check that it is a table and was saved whole.")
    width = Counter(map(len, typical)).most_common(1)[0][0]
    typical = [row for row in typical if len(row) == width]
    kinds = [_column_kind(cells) for cells in zip(*typical, strict=True)]
    start = _first_data_row(rows, kinds, typical)
    above = [_uncommented(row) for row in rows[:start]]
    above = [row for row in above if any(row)][-12:]
    if (
        separator == ","
        and above
        and not is_comment(rows[start - 1][0] if rows[start - 1] else "#")
    ):
        _check_commas(above[-1], kinds)
    headers = [names for row in above if (names := _as_names(row, kinds, separator))]
    if not headers:
        return Layout(start, width, [""] * width, [])
    names = max(reversed(headers), key=_likeness_to_names)
    if separator != " " and len(names) > width:  # the rows leave out their empty last cells
        width = len(names)
    others = [row[:width] for row in headers if row is not names]
    return Layout(start, width, names, others)


def _column_kind(cells: tuple[str, ...]) -> str:
    counts = Counter(found for cell in cells if (found := kind(cell)) != "missing")
    return counts.most_common(1)[0][0] if counts else "missing"


def _first_data_row(rows: list[Row], kinds: list[str], typical: list[Row]) -> int:
    valued = [i for i, found in enumerate(kinds) if found in _VALUES] or [0]
    dated = [i for i in valued if kinds[i] == "date"]
    keyed = len(kinds) > 1 and all(kind(row[0]) in _VALUES for row in typical)

    def is_data(row: Row) -> bool:
        if not row or is_comment(row[0]):
            return False
        found = [kind(cell) for cell in row] + ["missing"] * len(kinds)
        if dated and found[dated[0]] == "date":
            return len(row) >= len(kinds) or "number" in found
        if (keyed and found[0] == "missing") or dated or 2 * len(row) <= len(kinds):
            return False
        agree = sum(found[i] == kinds[i] for i in valued)
        return agree > 0 and all(found[i] in (kinds[i], "missing") for i in valued)

    start = next((i for i, row in enumerate(rows) if is_data(row)), rows.index(typical[0]))
    numbered = rows[start] == [str(i) for i in range(len(kinds))]  # as pandas names columns
    if numbered and not all(cell.strip().lstrip("-").isdecimal() for cell in typical[0]):
        return start + 1
    # A row between the names and the first clean one may be data with a flaw, to be reported.
    if start > 1 and not dated and _all_words(rows[start - 2], len(kinds)):
        row = rows[start - 1]
        if len(row) == len(kinds) and not is_comment(row[0]) and _looks_measured(row):
            return start - 1
    return start


def _looks_measured(row: Row) -> bool:
    decimals = any(re.search(r"(?<![\w.])\d+[.,]\d+(?![\d.])", cell) for cell in row)
    return (decimals or holds_data(row)) and not _likeness_to_names(row)[0]


def _all_words(row: Row, width: int) -> bool:
    return len(row) == width and all(kind(cell) == "word" for cell in row)


def _uncommented(row: Row) -> Row:
    cells = [cell.strip() for cell in row]
    if not cells or not is_comment(cells[0]):
        return cells
    first = cells[0].lstrip("#%/! ")
    return [first, *cells[1:]] if first else cells[1:]


def _check_commas(header: Row, kinds: list[str]) -> None:
    filled = max(i for i, found in enumerate(kinds) if found != "missing") + 1
    if 2 <= len(header) < filled and all(kind(cell) == "word" for cell in header):
        raise ValueError(
            f"Its header has {len(header)} names but its rows have {filled} cells. If the numbers "
            "contain commas, save it with quotes or with semicolons between the cells."
        )


def _as_names(row: Row, kinds: list[str], separator: str | None) -> Row | None:
    """A row above the data as one name a column, if it can be that."""
    width = len(kinds)
    if len(row) == width - 1 and separator in (" ", "\t") and width > 1:
        if "clock" in kinds:  # one name stands over a date and its time of day
            return [*row[: kinds.index("clock")], "", *row[kinds.index("clock") :]]
        if kinds[-1] != "missing" and (width > 2 or kinds[0] != "number" or separator == " "):
            return ["", *row]  # R leaves the column of row names unnamed
    if len(row) > width and separator == " ":
        return None
    if any(found != "missing" for found in kinds[len(row) :]):
        return None
    needed = sum(found in _VALUES for found in kinds)
    return row + [""] * (width - len(row)) if 2 * sum(map(bool, row)) >= needed else None


def _likeness_to_names(row: Row) -> tuple[bool, int]:
    """Names are distinct words, one of them often for the time; units and groups repeat."""
    words = {cell for cell in row if cell and kind(cell) not in _VALUES}
    words = {cell for cell in words if not _UNIT.fullmatch(cell)}
    timed = any(names_time(bare_name(cell)) for cell in row if not cell.endswith(":"))
    timed = timed and "date" not in map(kind, row)  # not a line such as "Release date, 2024-01-17"
    return timed and 2 * len(words) >= sum(map(bool, row)), len(words)
