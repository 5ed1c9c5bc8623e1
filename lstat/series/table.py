"""What every file format is reduced to: named columns that are loaded on demand."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import TypeAlias

import pyarrow as pa

Column: TypeAlias = pa.ChunkedArray | pa.Array
Selector = str | int


@dataclass
class Table:
    """``sample`` holds the first rows of every column; ``load`` reads chosen columns whole."""

    names: list[str]  # "" where the file gives none
    sample: list[Column]
    load: Callable[[Sequence[int]], list[Column]]
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"
    other_names: list[list[str]] = field(default_factory=list)  # further header rows
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    path: str = ""
    time: dict[str, int] | None = None  # the time columns, once they have been found

    def label(self, column: int) -> str:
        return self.names[column] or f"column {column + 1}"

    def listing(self, columns: Sequence[int]) -> str:
        shown = ", ".join(self.names[column] or str(column + 1) for column in columns[:30])
        return shown + (f" and {len(columns) - 30} more" if len(columns) > 30 else "")

    def matches(self, name: str) -> list[int]:
        """The columns of that name: as written, else in any case, else without a unit."""
        for names in (self.names, *self.other_names):
            for form in (str.strip, _folded, bare_name):
                found = [i for i, known in enumerate(names) if known and form(known) == form(name)]
                if found and (form is not bare_name or bare_name(name) == _folded(name)):
                    return found
        return []

    def find(self, selector: Selector) -> int:
        """A column by name, or by number counted from 1."""
        text = str(selector).strip()
        found = self.matches(text) if isinstance(selector, str) else []
        if len(found) > 1:
            numbers = " and ".join(str(column + 1) for column in found)
            raise ValueError(f"Columns {numbers} are all named {text!r}. Choose one by its number.")
        if found:
            return found[0]
        if text.isdecimal() and 1 <= int(text) <= len(self.names):
            return int(text) - 1
        close = get_close_matches(text, self.names, n=1)
        raise ValueError(
            f"There is no column {text!r}. {f'Did you mean {close[0]!r}? ' if close else ''}"
            f"The columns, counted from 1, are: {self.listing(range(len(self.names)))}."
        )


class BadCell(ValueError):
    """A cell that cannot be read. Whoever knows the table adds where it is."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = int(row)


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name).strip().casefold()


def bare_name(name: str) -> str:
    """A name in lower case, without a unit in brackets."""
    return _folded(re.sub(r"\s*[(\[].*[)\]]\s*$", "", name))


def is_text(column: Column) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))
