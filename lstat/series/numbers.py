"""Turns a column into numbers, whatever its decimal mark, thousands marks and missing marks."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lstat.series.cells import MARKERS, kind
from lstat.series.table import BadCell, Column, Table, is_text

_PLAIN = r"^[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))$"
_EITHER_MARK = r"^[-+]?(?:[1-9]\d{0,2}[.,]\d{3}|\d{1,3})$"  # 1.234: one and a bit, or a thousand?
_UNIT = re.compile(r"^[-+]?([$€£¥]\s?)|\d(\s?[%$€£¥°]\w?|\s?[^\W\d][\w/²³]{0,7})$")


def _spelling(decimal: str) -> str:
    """The pattern of numbers with this decimal mark, with or without thousands marks."""
    other = "," if decimal == "." else "."
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d{{2,3}})*[{other}' ]\d{{3}})"
    return rf"^[-+]?{whole}(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?$"


_SPELLING = {mark: _spelling(mark) for mark in ".,"}


def is_numeric(sample: Column) -> bool:
    if not is_text(sample):
        kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
        return any(test(sample.type) for test in kinds)
    found = [kind(cell or "") for cell in sample[:60].to_pylist()]
    if "number" not in found:
        found = [kind(cell or "") for cell in sample.to_pylist()]
    return 2 * found.count("number") > len(found) - found.count("missing")


def to_numbers(
    column: Column, table: Table, decimal: str | None = None, markers: Collection[str] = ()
) -> np.ndarray:
    """Floats with NaN for missing cells. ``table`` helps to settle a doubtful decimal mark."""
    if not is_text(column):
        if not is_numeric(column) and not pa.types.is_boolean(column.type):
            raise BadCell(0, f"it holds {column.type}, not numbers. Choose another column.")
        return _floats(column)
    doubtful = decimal == "," or (decimal is None and _in_doubt(column[:200], table))
    if not doubtful and not markers:
        try:
            return _floats(column)
        except pa.ArrowInvalid:
            pass
    cells = pc.utf8_trim_whitespace(column)
    blank = pa.array(sorted(MARKERS | {marker.strip().lower() for marker in markers}), cells.type)
    cells = pc.if_else(pc.is_in(pc.utf8_lower(cells), blank), None, cells)
    if not doubtful:
        try:
            return _floats(cells)
        except pa.ArrowInvalid:
            pass
    return _spelled_numbers(_without_unit(_in_ascii(cells)), cells, table, decimal)


def _floats(column: Column) -> np.ndarray:
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _matches(cells: Column, pattern: str) -> Column:
    return pc.match_substring_regex(cells, pattern)


def _all(flags: Column) -> bool:
    return bool(pc.all(flags, min_count=0).as_py())


def _in_doubt(cells: Column, table: Table) -> bool:
    """Whether points that read as decimal marks might be thousands marks."""
    numbers = [cell.strip() for cell in cells.to_pylist() if cell and kind(cell) == "number"]
    if not all(re.match(_EITHER_MARK, cell) for cell in numbers):
        return False
    return table.separator in (";", "\t", " ", "|", "\x1f") or any("." not in n for n in numbers)


def _in_ascii(cells: Column) -> Column:
    if _all(pc.string_is_ascii(cells)):
        return cells
    for typographic, plain in (("[−–]", "-"), ("’", "'"), ("[\xa0\u202f\u2009]", " ")):
        cells = pc.replace_substring_regex(cells, typographic, plain)
    return pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\u200b", "")


def _without_unit(cells: Column) -> Column:
    """Drop a currency sign or unit, if the first numbers all carry the same one."""
    first = [unicodedata.normalize("NFKC", c) for c in cells.drop_null()[:20].to_pylist()]
    units = {found and (found[1] or found[2]) for found in map(_UNIT.search, first)}
    if len(units) != 1 or not (unit := units.pop()):
        return cells
    sign = re.escape(unit.strip())
    return pc.replace_substring_regex(cells, rf"^([-+]?){sign} ?| ?{sign}$", r"\1")


def _spelled_numbers(
    cells: Column, written: Column, table: Table, decimal: str | None
) -> np.ndarray:
    cells = (
        pc.replace_substring_regex(cells, r"(\d)[dD]([-+]\d+)$", r"\1e\2")
        if _fortran(cells)
        else cells
    )
    fits = {mark: _matches(cells, _SPELLING[mark]) for mark in decimal or ".,"}
    possible = [mark for mark in fits if _all(fits[mark])]
    if not possible:
        best = max(fits.values(), key=lambda flags: pc.sum(flags).as_py() or 0)
        raise _not_a_number(written, best)
    decimal = possible[0] if len(possible) == 1 else _settle_mark(cells, table)
    for mark in ("," if decimal == "." else ".", " ", "'"):
        cells = pc.replace_substring(cells, mark, "")
    cells = pc.replace_substring(cells, ",", ".")
    try:
        return _floats(cells)
    except pa.ArrowInvalid:
        raise _not_a_number(written, _matches(cells, _PLAIN)) from None


def _fortran(cells: Column) -> bool:
    return bool(pc.any(_matches(cells[:20], r"\d[dD][-+]\d+$")).as_py())


def _not_a_number(cells: Column, readable: Column) -> BadCell:
    row = pc.index(readable, False).as_py()
    cell = cells[row].as_py()[:40]
    if kind(cell) == "number":
        return BadCell(row, f"{cell!r} is spelled unlike the other numbers. Correct it.")
    return BadCell(row, f"{cell!r} is not a number. Correct it, or name it as a missing value.")


def _settle_mark(cells: Column, table: Table) -> str:
    """The decimal mark of a column whose every cell reads with either."""
    marked = cells.filter(_matches(cells, "[.,]"))
    if not len(marked):
        return "."
    example = marked[0].as_py()
    mark = "." if "." in example else ","
    shown = {
        other
        for column in filter(is_text, table.sample)
        for cell in column[:50].to_pylist()
        for other, rival in (".,", ",.")
        if cell and re.match(_SPELLING[other], cell) and not re.match(_SPELLING[rival], cell)
        if kind(cell) == "number"
    }
    if len(shown) == 1:
        return shown.pop()
    hundreds = pc.any(_matches(cells, r"^[-+]?\d{3}$")).as_py()  # 987 beside 1.002
    if hundreds or (mark == "," and table.separator != ";"):
        raise BadCell(
            pc.index(cells, example).as_py(),
            f"{example!r} may have a decimal mark or a thousands mark. "
            "Give the decimal mark: '.' or ','.",
        )
    if table.separator == ";":
        table.notes.append(f"The {mark!r} in numbers such as {example} was read as a decimal mark.")
    return mark
