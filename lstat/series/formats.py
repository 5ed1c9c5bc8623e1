"""Opens a file of any supported format, recognised by its first bytes, as a table."""

import errno
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from datetime import date, time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lstat.series.clocks import SECONDS, unit_name
from lstat.series.delimited import SAMPLE_ROWS, read_delimited
from lstat.series.layout import find_layout, holds_data
from lstat.series.table import Column, Table

MOST_COLUMNS = 20_000
Source = Callable[[slice], Any]  # some rows of one column


def open_table(path: Path, *, sheet: str | int | None, separator: Any, encoding: Any) -> Table:
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if not path.is_file():  # a pipe can be read only once
        content = path.read_bytes()
        return read_delimited(lambda: pa.BufferReader(content), separator, encoding)
    with path.open("rb") as stream:
        magic = stream.read(8)
    if magic.startswith(b"PAR1"):
        return _parquet(path)
    if magic.startswith(b"\x89HDF"):
        return _hdf5(path)
    if magic.startswith(b"\x93NUMPY"):
        return _from_sources(list(_array_columns("", np.load(path, mmap_mode="r"))))
    if magic.startswith(b"PK\x03\x04"):
        return _archive(path, sheet, separator, encoding)
    if magic.startswith(b"\xd0\xcf\x11\xe0"):
        return _workbook(path, sheet)
    return read_delimited(lambda: pa.input_stream(str(path)), separator, encoding)


def from_memory(data: Any) -> Table:
    """A pandas object or an array as a table. An index other than row numbers comes first."""
    if not isinstance(data, pd.Series | pd.DataFrame):
        return _from_sources(list(_array_columns("", np.asarray(data))))
    frame = data.to_frame("y" if data.name is None else data.name) if data.ndim == 1 else data
    columns = [(str(name), values.iloc.__getitem__) for name, values in frame.items()]
    index = frame.index.to_timestamp() if isinstance(frame.index, pd.PeriodIndex) else frame.index
    if index.nlevels == 1 and not index.equals(pd.RangeIndex(len(index))):
        columns.insert(0, (str(index.name or "time"), index.__getitem__))
    return _from_sources(columns)


def _from_sources(sources: list[tuple[str, Source]]) -> Table:
    if not sources:
        raise ValueError("It holds no column of numbers.")

    def load(columns: Sequence[int]) -> list[Column]:
        return [_as_column(sources[column][1](slice(None))) for column in columns]

    sample = [_as_column(source(slice(SAMPLE_ROWS))) for _, source in sources]
    return Table([name for name, _ in sources], sample, load)


def _as_column(values: Any) -> Column:
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "SO":
            values = values.astype(bytes).astype(str)
        elif values.dtype.kind == "M":
            values = pd.DatetimeIndex(values)
        else:
            values = values.astype(values.dtype.newbyteorder("="), copy=False)
    try:
        return _plain(pa.array(values))
    except pa.ArrowException:  # cells of mixed types
        return pa.array([str(value) for value in values], pa.string())


def _plain(column: Column) -> Column:
    if pa.types.is_dictionary(column.type):
        return column.cast(column.type.value_type)
    return column.cast(pa.string()) if pa.types.is_time(column.type) else column


def _array_columns(name: str, array: Any) -> Iterator[tuple[str, Source]]:
    """The columns of a NumPy array or an HDF5 dataset."""
    if array.dtype.names and array.ndim == 1:
        for field in array.dtype.names:
            if not array.dtype[field].shape:
                yield field, lambda rows, field=field: array[rows][field]  # type: ignore[misc]
    elif array.ndim == 1:
        yield name, array.__getitem__
    elif array.ndim == 2:
        wide = array.shape[0] <= 3 and array.shape[1] > 10  # a series a row
        count = array.shape[0 if wide else 1]
        if count > MOST_COLUMNS:
            raise ValueError(f"It has more than {MOST_COLUMNS:,} columns. Give each time a row.")
        for i in range(count):
            label = f"{name}/{i + 1}" if name and count > 1 else name
            yield label, lambda rows, i=i: array[i, rows] if wide else array[rows, i]  # type: ignore[misc]


def _parquet(path: Path) -> Table:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    names = file.schema_arrow.names
    first = next(file.iter_batches(SAMPLE_ROWS), None)
    if first is None:
        raise ValueError("It has no rows.")

    def load(columns: Sequence[int]) -> list[Column]:
        table = file.read([names[column] for column in columns])
        return [_plain(table[names[column]]) for column in columns]

    shown = ["" if name.startswith("__index_level_") else name for name in names]
    return Table(shown, [_plain(column) for column in first.columns], load)


def _hdf5(path: Path) -> Table:
    import h5py

    sources: list[tuple[str, Source]] = []

    def visit(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset):
            return
        columns = list(_array_columns(name, item))
        if "pandas_type" in item.parent.attrs:
            columns = _pandas_columns(name.rpartition("/")[2], item, columns)
        for label, source in columns:
            sources.append((label, lambda rows, read=source: _decoded(read(rows), item.attrs)))  # type: ignore[misc]

    h5py.File(path).visititems(visit)  # the datasets keep the file open
    table = _from_sources(sources)
    table.other_names = [[name.rpartition("/")[2] for name in table.names]]
    if len(set(table.other_names[0])) == len(sources):
        table.names, table.other_names = table.other_names[0], [table.names]
    return table


def _pandas_columns(name: str, item: Any, columns: list[Any]) -> list[Any]:
    """The columns of a dataset written by ``to_hdf``, under the names that pandas gave them."""
    if name == "table":
        raise ValueError(
            "It is in pandas' table format. Save it with format='fixed' or as Parquet."
        )
    if name in ("axis1", "index"):
        return [("time", columns[0][1])]
    if re.fullmatch(r"block\d+_values", name):
        labels = item.parent[name.replace("values", "items")][:].astype(str)
        return [(label, source) for label, (_, source) in zip(labels, columns, strict=False)]
    return columns if name == "values" else []


def _decoded(values: np.ndarray, attributes: Any) -> Any:
    """Apply what pandas and the netCDF conventions record about a dataset."""

    def text(key: str) -> str:
        value = attributes.get(key, "")
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value)

    if stored := re.match(r"datetime64(\[\w+)?", text("kind") or text("value_type")):
        return values.view(f"M8{stored[1] or '[ns'}]")
    if values.dtype.kind not in "iuf":
        return values
    for key in ("_FillValue", "missing_value"):
        if key in attributes:
            values = np.where(np.isin(values, attributes[key]), np.nan, values)
    if "scale_factor" in attributes or "add_offset" in attributes:
        values = values * attributes.get("scale_factor", 1.0) + attributes.get("add_offset", 0.0)
    since = re.fullmatch(r"(\w+) since (.+)", text("units"))
    if since and (unit := unit_name(since[1])) in SECONDS:
        return pd.Timestamp(since[2]) + pd.to_timedelta(values * SECONDS[unit], unit="s")
    return values


def _archive(path: Path, sheet: str | int | None, separator: Any, encoding: Any) -> Table:
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise ValueError("It is a damaged workbook or archive. Save or fetch it again.") from None
    members = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX", name)]
    if {"[Content_Types].xml", "mimetype"} & set(members):
        return _workbook(path, sheet)
    if all(name.endswith(".npy") for name in members):
        arrays = np.load(path)
        return _from_sources([c for name in arrays for c in _array_columns(name, arrays[name])])
    if len(members) != 1:
        raise ValueError(f"It is an archive of {len(members)} files. Unpack the one to read.")
    return read_delimited(lambda: archive.open(members[0]), separator, encoding)


def _workbook(path: Path, sheet: str | int | None) -> Table:
    name, rows = _sheet_rows(path, sheet)
    layout = find_layout(rows[: SAMPLE_ROWS + 100], None)
    data = rows[layout.start :]
    first = list(filter(holds_data, data[:SAMPLE_ROWS]))

    def load(columns: Sequence[int], rows: list[list[str]] = data) -> list[Column]:
        return [pa.array([row[column] for row in rows], pa.string()) for column in columns]

    def locate(row: int) -> str:
        return f"row {layout.start + row + 1} of sheet {name!r}"

    return Table(layout.names, load(range(layout.width), first), load, locate, layout.other_names)


def _sheet_rows(path: Path, sheet: str | int | None) -> tuple[str, list[list[str]]]:
    """The chosen sheet, or the only one that holds a table of numbers, as text."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        names = book.sheet_names
        if sheet is not None:
            wanted = str(sheet).strip().casefold()
            by_number = names[int(wanted) - 1 : int(wanted)] if wanted.isdecimal() else []
            names = [name for name in names if name.strip().casefold() == wanted] or by_number
        sheets = {}
        for name in names:
            cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            sheets[name] = [[_cell_text(cell) for cell in row] for row in cells]
    except CalamineError as error:
        raise ValueError(f"It cannot be read as a workbook ({error}). Save it again.") from None
    sizes = {name: sum(map(holds_data, rows[:100])) for name, rows in sheets.items()}
    tables = [name for name, size in sizes.items() if size >= min(20, max(sizes.values()))]
    if len(tables) != 1:
        raise ValueError(f"Choose one of its sheets: {', '.join(tables or book.sheet_names)}.")
    return tables[0], sheets[tables[0]]


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):  # the exponent keeps 1.234 from reading as thousands
        text = repr(cell)
        return text[:-2] if text.endswith(".0") else text if "e" in text else text + "e0"
    return cell.isoformat() if isinstance(cell, date | time) else str(cell).strip()
