"""Shards: HDF5 files that have one writer and appear, sealed, by rename.

A shard holds blocks. A block is the group ``/<key>/<start>-<stop>``, whose datasets have a row
for each of those replications. HDF5 ignores the file's first 512 bytes, where the seal gives
the format and a checksum of the rest.
"""

import json
import platform
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from lstat import __version__
from lstat.study.keys import checksum

FORMAT = 1
_SEAL_BYTES = 512
_BUFFER_BYTES = 1 << 20

Row = Mapping[str, Any]


class Block(NamedTuple):
    key: str
    start: int
    stop: int
    file: str

    @property
    def group(self) -> str:
        return f"{self.key}/{self.start}-{self.stop}"


@cache
def versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("numpy", "scipy", "numba", "h5py", "mpi4py")}
    return {"lstat": __version__, "python": platform.python_version()} | packages


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch name that becomes ``path`` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f"{path.name}.{secrets.token_hex(4)}.part")
    try:
        yield part
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


@contextmanager
def writing(path: Path, stage: str) -> Iterator[h5py.File]:
    """A new shard. It takes no HDF5 lock, since nobody else knows its name until it is whole."""
    with replacing(path) as part:
        file = h5py.File(part, "w", userblock_size=_SEAL_BYTES, locking=False, libver="v110")
        try:
            file.attrs.update(format=FORMAT, stage=stage, versions=json.dumps(versions()))
            yield file
        except BaseException:
            with suppress(Exception):  # on a full disk closing fails too, and would hide the cause
                file.close()
            raise
        file.close()
        with part.open("r+b") as stream:
            stream.write(f"lstat shard {FORMAT} {checksum(part, _SEAL_BYTES)}\n".encode())


def is_intact(path: Path) -> bool:
    """Whether the file is there, with every byte as it was sealed."""
    try:
        with path.open("rb") as stream:
            seal = stream.read(_SEAL_BYTES)
        words = seal.rstrip(b"\0").removesuffix(b"\n").split(b" ")
        digest = checksum(path, _SEAL_BYTES).encode()
    except FileNotFoundError:
        return False
    if len(words) != 4 or words[:2] != [b"lstat", b"shard"] or words[3] != digest:
        return False
    with reading(path) as file:
        written = int(file.attrs["format"])
    if written > FORMAT:
        raise ValueError(f"{path} has format {written}, from a later lstat. Upgrade lstat.")
    return words[2] == b"%d" % written


def reading(path: Path) -> h5py.File:
    return h5py.File(path, "r", locking=False)


def blocks_of(path: Path) -> list[Block]:
    with reading(path) as file:
        ranges = [(key, *rows.split("-")) for key in file for rows in file[key]]
    return [Block(key, int(start), int(stop), str(path)) for key, start, stop in ranges]


class BlockWriter:
    """Takes a block's rows one by one, and writes small ones a megabyte at a time."""

    def __init__(self, file: h5py.File, key: str, rows: range, settings: Mapping[str, Any]):
        self._group = file.create_group(Block(key, rows.start, rows.stop, "").group)
        self._group.attrs["settings"] = json.dumps(settings)
        self._size, self._written = len(rows), 0
        self._waiting: list[dict[str, np.ndarray]] = []
        self._datasets: dict[str, h5py.Dataset] = {}
        self._capacity = 0

    def append(self, row: Row) -> None:
        arrays = {name: np.asarray(value) for name, value in row.items()}
        if not self._capacity:
            for name, array in arrays.items():
                shape = (self._size, *array.shape)
                self._datasets[name] = self._group.create_dataset(name, shape, array.dtype)
            self._capacity = 1 + _BUFFER_BYTES // (1 + sum(a.nbytes for a in arrays.values()))
        self._waiting.append(arrays)
        end = self._written + len(self._waiting)
        if len(self._waiting) == self._capacity or end == self._size:
            for name, dataset in self._datasets.items():
                rows = [waiting[name] for waiting in self._waiting]
                dataset[self._written : end] = np.stack(rows) if rows[1:] else rows[0][None]
            self._written, self._waiting = end, []


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as part:
        part.write_text(json.dumps(content), encoding="utf-8")
