"""Cutting the missing work into batches, and each batch into one share for each rank."""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from lstat.study.cells import Cell
from lstat.study.cost import Cost, cost_of
from lstat.study.store import Store


class Piece(NamedTuple):
    """Consecutive replications of one cell, and the keys to make for them."""

    cell: int
    start: int
    stop: int
    keys: list[str]

    @property
    def rows(self) -> range:
        return range(self.start, self.stop)


class Priced(NamedTuple):
    piece: Piece
    cost: Cost  # of one replication

    @property
    def seconds(self) -> float:
        return len(self.piece.rows) * self.cost.total_seconds

    def cut(self, start: int, stop: int) -> "Priced":
        return Priced(self.piece._replace(start=start, stop=stop), self.cost)


def missing_work(
    cells: Sequence[Cell], store: Store, keep_paths: bool, seconds: Mapping[str, float]
) -> list[Priced]:
    return [
        Priced(piece, cost_of(cell, piece.keys, seconds))
        for number, cell in enumerate(cells)
        for piece in _missing_pieces(number, cell, store, keep_paths)
    ]


def _missing_pieces(number: int, cell: Cell, store: Store, keep_paths: bool) -> Iterator[Piece]:
    estimators = sorted(set(cell.estimator_keys.values()))
    inputs = [cell.sample_key] + ([cell.paths_key] if cell.paths else [])
    gaps = {key: store.missing(key, cell.replications) for key in estimators + inputs}
    edges = {edge for ranges in gaps.values() for gap in ranges for edge in (gap.start, gap.stop)}
    for start, stop in pairwise(sorted(edges)):
        absent = {key for key, ranges in gaps.items() if any(start in gap for gap in ranges)}
        keys = [key for key in estimators if key in absent]
        if not keys and not keep_paths:
            continue
        if cell.sample_key in absent:
            keys.append(cell.sample_key)
        needs_path = keep_paths or cell.sees_whole_path or cell.sample_key in absent
        if needs_path and cell.paths_key in absent:
            keys.append(cell.paths_key)
        if keys:
            yield Piece(number, start, stop, keys)


def into_batches(work: list[Priced], most_bytes: float, most_seconds: float) -> list[list[Priced]]:
    """Batches of about equal load within both limits; a replication is never cut."""

    def load(item: Priced) -> float:
        shares = item.cost.passing_bytes / most_bytes, item.cost.total_seconds / most_seconds
        return min(max(shares), 1.0)

    total = sum(load(item) * len(item.piece.rows) for item in work)
    count = math.ceil(total - 1e-9) or 1
    batches: list[list[Priced]] = [[] for _ in range(count)]
    reached = 0.0
    for item in work:
        step, start = load(item) * count / total, item.piece.start
        while start < item.piece.stop:
            place = min(int(reached + step / 2), count - 1)
            fitting = max(1, round((place + 1 - reached) / step))
            stop = min(start + fitting, item.piece.stop)
            batches[place].append(item.cut(start, stop))
            reached, start = reached + step * (stop - start), stop
    return [batch for batch in batches if batch]


def into_shares(batch: list[Priced], ranks: int) -> list[list[Priced]]:
    """Large pieces are split over the ranks, so that balance does not hang on the cost model."""
    grain = sum(item.seconds for item in batch) / (16 * ranks)
    shares: list[list[Priced]] = [[] for _ in range(ranks)]
    loads = [(0.0, rank) for rank in range(ranks)]
    for item in sorted(batch, key=lambda item: -item.seconds):
        rows = item.piece.rows
        parts = min(ranks, len(rows), math.ceil(item.seconds / grain))
        edges = [rows.start + len(rows) * part // parts for part in range(parts + 1)]
        for start, stop in pairwise(edges):
            load, rank = loads[0]
            shares[rank].append(item.cut(start, stop))
            heapq.heapreplace(loads, (load + shares[rank][-1].seconds, rank))
    return [sorted(share, key=lambda item: item.piece) for share in shares]
