"""Delimited text. Arrow reads regular files; the csv module reads those with ragged rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lstat.series.cells import is_comment, kind
from lstat.series.layout import Layout, Row, body, find_layout, holds_data
from lstat.series.table import Column, Table

Opener = Callable[[], Any]
SAMPLE_ROWS = 300
LONGEST_LINE = 1 << 20
_HEAD = 1 << 18
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252", "latin_1"]  # by preference
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "blank": " ", "space": " "}
_NO_SEPARATOR = "\x1f"


def read_delimited(opener: Opener, separator: str | None, encoding: str | None) -> Table:
    """``opener`` gives a fresh binary stream of the file at each call."""
    encoding = encoding or _encoding(opener)
    lines = _first_lines(opener, encoding)
    separator = _SEPARATOR_NAMES.get(separator or "", separator) or _separator(lines)
    if len(separator) != 1:
        raise ValueError(f"The separator must be one character, tab or blank, not {separator!r}.")
    rows = [_split(line, separator) for line in lines]
    layout = find_layout(rows, separator)
    # In a single column, an empty line is an empty cell, unless the whole file is double-spaced.
    gaps = layout.width == 1 and any(a and b for a, b in pairwise(rows[layout.start :]))
    quoted = any('"' in line for line in lines[layout.start :])
    text = _Text(opener, encoding, separator, layout, gaps, quoted)
    first = [row for row in rows[layout.start :] if holds_data(row)][:SAMPLE_ROWS]
    sample = [
        pa.array([row[i].strip() if i < len(row) else "" for row in first], pa.string())
        for i in range(layout.width)
    ]
    table = Table(layout.names, sample, text.load, text.locate, layout.other_names, separator)
    if gaps and not all(
        line.strip() for line in "\n".join(lines).rstrip().split("\n")[layout.start :]
    ):
        table.notes.append("Empty lines in the single column were read as missing values.")
    return table


def _encoding(opener: Opener) -> str:
    with opener() as stream:
        head = stream.read(_HEAD)
    if len(head) == _HEAD:  # do not end inside a character
        head = head.rstrip(bytes(range(128, 256)))
    # The library ranks by how much the text resembles prose, which says nothing about a table.
    matches = charset_normalizer.from_bytes(head, cp_isolation=_ENCODINGS, threshold=100.0)
    return min((match.encoding for match in matches), key=_ENCODINGS.index, default="utf_8")


def _open_text(opener: Opener, encoding: str) -> io.TextIOWrapper:
    try:
        return io.TextIOWrapper(opener(), encoding, errors="replace")
    except LookupError:
        raise ValueError(f"{encoding!r} is not an encoding. Try utf-8 or cp1252.") from None


def _first_lines(opener: Opener, encoding: str) -> list[str]:
    """Enough lines to reach well past any preamble."""
    lines: list[str] = []
    digits = size = 0
    with _open_text(opener, encoding) as stream:
        while digits < SAMPLE_ROWS + 100 and size < 8 * LONGEST_LINE and len(lines) < 20_000:
            if not (line := stream.readline(LONGEST_LINE)):
                break
            if len(line) == LONGEST_LINE or "\0" in line:
                raise ValueError(
                    f"Line {len(lines) + 1} is binary or longer than {LONGEST_LINE:,} characters. "
                    "Save the table as CSV, with a row for each time, or name its encoding."
                )
            lines.append(line.rstrip("\n").lstrip("\ufeff"))
            size += len(line)
            digits += not is_comment(line) and bool(re.search(r"\d", line))
    if not any(line.strip() for line in lines):
        raise ValueError("It is empty.")
    if re.match(r"""\s*(?:\{\s*["'\n]|\[\s*[{\[]|<[?!]|<html)""", "\n".join(lines[:3]), re.I):
        raise ValueError("It holds JSON, XML or a web page, not a table. Save it as CSV.")
    return lines


def _split(line: str, separator: str) -> Row:
    if separator == " ":
        line = line.replace("\t", " ").strip(" ")
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise ValueError(
            f"A line that starts {line[:20]!r} is not a row of cells: {error}."
        ) from None


def _separator(lines: list[str]) -> str:
    """The separator that cuts the rows evenly, and into the cleanest cells."""
    scores = {}
    last = [line for line in lines if re.search(r"\d", line) and not is_comment(line)][-60:]
    for separator in "\t;|, ":
        rows = body([_split(line, separator) for line in last])
        cut = [row for row in rows if len(row) > 1]
        if 2 * len(cut) <= len(rows) or 4 * len(rows) < len(last):
            continue
        if separator not in ", ":
            return separator
        cells = Counter(kind(cell) for row in cut for cell in row)
        scores[separator] = 1 - cells["word"] / cells.total()
    best = max(scores, key=lambda separator: scores[separator], default=_NO_SEPARATOR)
    alone = sum(kind(line) == "number" for line in last) > 0.9 * len(last)
    return _one_column_or(best, lines, last) if alone and best != _NO_SEPARATOR else best


def _one_column_or(separator: str, lines: list[str], last: list[str]) -> str:
    """Decide whether lines such as ``12,5`` hold one number or two."""
    words = [line for line in lines if kind(line) == "word" and not is_comment(line)]
    if words:
        return separator if separator in words[-1].strip() else _NO_SEPARATOR
    firsts = [_split(line, separator)[0] for line in last]
    if all(map(str.isdecimal, firsts)) and all(int(a) < int(b) for a, b in pairwise(firsts)):
        return separator
    raise ValueError(
        f"A line such as {last[-1]!r} may be one number or two. Add a header, or give the "
        f"separator: {separator!r} for two columns, ';' for one."
    )


@dataclass(frozen=True)
class _Text:
    opener: Opener
    encoding: str
    separator: str
    layout: Layout
    keeps_empty_lines: bool
    quoted: bool

    def load(self, columns: Sequence[int]) -> list[Column]:
        try:
            if self.separator != " ":
                return self._by_arrow(self.separator, self.layout.width, columns)
            if not self.quoted:
                return self._split_at_blanks(columns)
        except (pa.ArrowInvalid, UnicodeError):
            pass
        return self._row_by_row(columns)

    def locate(self, row: int) -> str:
        return f"line {next(islice(self._rows(), row, None), (row + 1,))[0]}"

    def _by_arrow(self, separator: str, width: int, columns: Sequence[int]) -> list[Column]:
        names = [str(i) for i in range(width)]
        wanted = [names[i] for i in columns]
        if self.quoted and names[-1] not in wanted:  # an unclosed quote there swallows rows
            wanted.append(names[-1])
        with self.opener() as stream:
            table = pyarrow.csv.read_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    column_names=names,
                    skip_rows=self.layout.start,
                    encoding=self.encoding,
                    block_size=4 * LONGEST_LINE,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    quote_char='"' if self.quoted else False,
                    ignore_empty_lines=not self.keeps_empty_lines,
                    invalid_row_handler=self._misfit,
                ),
                pyarrow.csv.ConvertOptions(
                    include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
                ),
            )
        # Quotes remain after a blank, or where the first rows had none.
        for chunk in (chunk for column in table.columns for chunk in column.chunks):
            text = (chunk.buffers()[2] or pa.py_buffer(b"")).to_pybytes()
            if b'"' in text or b"\n" in text:
                raise pa.ArrowInvalid("quotes or lines left in cells")
        return list(table.columns[: len(columns)])

    def _misfit(self, row: Any) -> str:
        return (
            "error" if '"' in row.text or holds_data(_split(row.text, self.separator)) else "skip"
        )

    def _split_at_blanks(self, columns: Sequence[int]) -> list[Column]:
        pieces: list[list[Column]] = [[] for _ in columns]
        for lines in self._by_arrow(_NO_SEPARATOR, 1, [0])[0].chunks:
            cells = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
            fits = pc.equal(pc.list_value_length(cells), self.layout.width)
            if any(map(holds_data, cells.filter(pc.invert(fits)).to_pylist())):
                raise pa.ArrowInvalid("ragged rows")
            cells = cells.filter(fits)
            for piece, column in zip(pieces, columns, strict=True):
                piece.append(pc.list_element(cells, column))
        return [pa.chunked_array(piece, pa.string()) for piece in pieces]

    def _row_by_row(self, columns: Sequence[int]) -> list[Column]:
        pieces: list[list[Column]] = [[] for _ in columns]
        rows = self._rows()
        while block := list(islice(rows, 50_000)):
            for piece, column in zip(pieces, columns, strict=True):
                piece.append(pa.array([row[column] for _, row in block], pa.string()))
        return [pa.chunked_array(piece, pa.string()) for piece in pieces]

    def _rows(self) -> Iterator[tuple[int, Row]]:
        """The line number and cells of each row that ``load`` returns."""
        start, width = self.layout.start, self.layout.width
        with _open_text(self.opener, self.encoding) as stream:
            lines: Any = (line.lstrip("\ufeff") for line in islice(stream, start, None))
            if self.separator == " ":
                lines = (line.replace("\t", " ").strip(" \n") for line in lines)
            reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
            try:
                last = start
                for row in reader:
                    number, last = last + 1, start + reader.line_num
                    if last > number:
                        self._check_quotes(row, number)
                    if len(row) == width:
                        yield number, row
                    elif holds_data(row) or (not row and self.keeps_empty_lines):
                        yield number, self._fitted(row, number)
            except csv.Error as error:
                raise ValueError(
                    f"The cell that reaches line {start + reader.line_num} cannot be read "
                    f"({error}). Look for a quote that is not closed."
                ) from None

    def _check_quotes(self, row: Row, number: int) -> None:
        """A cell may span lines, but not swallow rows of data."""
        for line in (line for cell in row for line in cell.split("\n")[1:]):
            cells = line.split(self.separator)
            if len(cells) >= self.layout.width and kind(cells[0]) in ("number", "date"):
                raise ValueError(f"A quote that opens in line {number} is not closed. Close it.")

    def _fitted(self, row: Row, number: int) -> Row:
        """Pad or trim a row, where that cannot move a value to another column."""
        width = self.layout.width
        if self.separator == " " and row and kind(row[0]) == "word":
            return [row[0], *[""] * (width - 1)]  # a line of prose
        if self.separator == " " and len(row) > width and kind(row[width - 1]) != "word":
            row = row[:width] + [cell for cell in row[width:] if kind(cell) != "word"]  # a remark
        unclear = self.separator == " " and len(row) not in (0, 1, width)
        if unclear or any(cell.strip() for cell in row[width:]):
            raise ValueError(
                f"Line {number} has {len(row)} cells where the others have {width}: "
                f"{self.separator.join(row)[:60]!r}. Mark missing values with NA, and put a cell "
                "that contains the separator between two quotes."
            )
        return (row + [""] * width)[:width]
