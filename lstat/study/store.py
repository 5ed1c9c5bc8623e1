"""Which replications a results folder holds, and reading them back."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import h5py
import numpy as np

from lstat.study import shards
from lstat.study.shards import Block

FOLDERS = {"simulate": "paths", "sample": "samples", "estimate": "estimates"}
_SHARD_NAME = "[0-9a-f]" * 16 + ".h5"


def shard_files(results: Path, stage: str, suffix: str = "") -> list[Path]:
    """Only files named as lstat names them: whatever else lies there is left alone."""
    return sorted((results / FOLDERS[stage]).glob(_SHARD_NAME + suffix))


@dataclass
class Inventory:
    """The blocks of the intact shards, and the files that are not intact."""

    blocks: list[Block] = field(default_factory=list)
    damaged: list[Path] = field(default_factory=list)

    @classmethod
    def of(cls, results: Path, stages: Iterable[str] = FOLDERS) -> Self:
        found = cls()
        for stage in stages:
            for path in shard_files(results, stage):
                try:
                    if shards.is_intact(path):
                        found.blocks += shards.blocks_of(path)
                    elif path.exists():
                        found.damaged.append(path)
                except FileNotFoundError:  # a live run has just used it up
                    continue
        return found


class Store:
    """Blocks by key. A file's seal is checked before the first read, unless ``checked`` already."""

    def __init__(self, blocks: Iterable[Block], checked: bool = False):
        self._blocks: dict[str, list[Block]] = defaultdict(list)
        for block in sorted(blocks):
            cover = self._blocks[block.key]
            if not cover or block.stop > cover[-1].stop:  # overlaps hold equal rows
                cover.append(block)
        self._checked = checked
        self._intact: dict[str, bool] = {}
        self._open: dict[str, tuple[Block, dict[str, h5py.Dataset]]] = {}

    def blocks(self, key: str) -> list[Block]:
        return self._blocks.get(key, [])

    def missing(self, key: str, replications: int) -> list[range]:
        gaps, reached = [], 0
        for block in self.blocks(key):
            gaps.append(range(reached, min(block.start, replications)))
            reached = block.stop
        return [gap for gap in (*gaps, range(reached, replications)) if gap]

    def row(self, key: str, replication: int) -> dict[str, np.ndarray] | None:
        """One replication, or None if it is absent or its shard is damaged."""
        block = self._find(key, replication)
        if block is None or not self._is_intact(block):
            return None
        place = replication - block.start
        return {name: data[place] for name, data in self._datasets(block).items()}

    def rows(self, key: str, wanted: range) -> dict[str, np.ndarray]:
        """Consecutive replications, all of which must be there."""
        parts = list(self._parts(key, wanted))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def close(self) -> None:
        self._open.clear()  # h5py closes a file with its last dataset

    def _parts(self, key: str, wanted: range) -> Iterator[dict[str, np.ndarray]]:
        start = wanted.start
        while start < wanted.stop:
            block = self._find(key, start)
            if block is None or not self._is_intact(block):
                where = f"Replication {start}" if block is None else block.file
                raise ValueError(f"{where} is missing or damaged. Run the study again to redo it.")
            stop = min(block.stop, wanted.stop)
            rows = slice(start - block.start, stop - block.start)
            yield {name: data[rows] for name, data in self._datasets(block).items()}
            start = stop

    def _find(self, key: str, replication: int) -> Block | None:
        blocks = self.blocks(key)
        place = bisect_right(blocks, replication, key=lambda block: block.start) - 1
        return blocks[place] if place >= 0 and replication < blocks[place].stop else None

    def _is_intact(self, block: Block) -> bool:
        if block.file not in self._intact:
            self._intact[block.file] = self._checked or shards.is_intact(Path(block.file))
        return self._intact[block.file]

    def _datasets(self, block: Block) -> dict[str, h5py.Dataset]:
        if block.key not in self._open or self._open[block.key][0] != block:
            if len(self._open) > 8:
                self.close()
            self._open[block.key] = block, dict(shards.reading(Path(block.file))[block.group])
        return self._open[block.key][1]
