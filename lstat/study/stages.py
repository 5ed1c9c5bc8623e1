"""The simulate, sample and estimate stages. A rank makes one shard in each, from its share.

A shard is named after its contents, so one that is already there is not made again. Input that
turns out to be damaged is drawn again from its seed, which gives the same numbers.
"""

import os
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from lstat.study import shards
from lstat.study.cells import Cell, Settings
from lstat.study.keys import key_of
from lstat.study.ranks import Rank
from lstat.study.replication import Replicator
from lstat.study.shards import Block, BlockWriter, Row
from lstat.study.store import FOLDERS, Store
from lstat.study.work import Piece

Make = Callable[[Replicator, int, list[str]], list[Row]]


def simulate(rank: Rank) -> None:
    from lstat.study.compiling import safe_cache

    with safe_cache(rank):
        Share(rank).write("simulate", lambda cell, row, _: [{"values": cell.path(row)}])


def sample(rank: Rank) -> None:
    def observe(replicator: Replicator, row: int, _: list[str]) -> list[Row]:
        return [{} if replicator.cell.sees_whole_path else replicator.sample(row)]

    pieces = chain.from_iterable(rank.plan.shares[rank.job.batch])
    if all(rank.plan.cells[piece.cell].sees_whole_path for piece in pieces):
        Share(rank).write("sample", observe)  # touches no path, and need not load the compiler
        return
    from lstat.study.compiling import safe_cache

    with safe_cache(rank):
        Share(rank).write("sample", observe)


def estimate(rank: Rank) -> None:
    from lstat.study.compiling import safe_cache

    share = Share(rank)
    with safe_cache(rank):
        share.write("estimate", Replicator.estimates)
    if not rank.plan.config["keep_paths"]:
        for stage in ("simulate", "sample"):
            share.file(stage).unlink(missing_ok=True)


class Share:
    """The pieces of a batch that fall to one rank."""

    def __init__(self, rank: Rank):
        self._rank, self._plan = rank, rank.plan
        self._pieces = rank.plan.shares[rank.job.batch][rank.number]

    def file(self, stage: str) -> Path:
        name = f"{key_of(list(self._contents(stage)))}.h5"
        scratch = os.environ.get(self._plan.site["scratch"] or "")
        if scratch and stage != "estimate" and not self._plan.config["keep_paths"]:
            return Path(scratch) / f"lstat-{self._rank.job.batch}-{name}"
        return self._plan.folder / FOLDERS[stage] / name

    def write(self, stage: str, make: Make) -> None:
        if not any(self._contents(stage)) or self._is_made(stage):
            return
        store = Store(self._inputs(stage))
        total = sum(self._weight(piece) * len(piece.rows) for piece in self._pieces)
        done = 0.0
        with shards.writing(self.file(stage), stage) as file:
            for piece in self._pieces:
                made = self._settings(piece, stage)
                writers = [BlockWriter(file, key, piece.rows, made[key]) for key in made]
                for results in self._replications(piece, list(made), store, make):
                    for writer, result in zip(writers, results, strict=True):
                        writer.append(result)
                    done += self._weight(piece)
                    self._rank.advance(done / total)
        store.close()

    def _replications(
        self, piece: Piece, keys: list[str], store: Store, make: Make
    ) -> Iterator[list[Row]]:
        cell = self._plan.cells[piece.cell]
        replicator = Replicator(cell, store)
        for row in piece.rows if keys else ():
            try:
                results = make(replicator, row, keys)
            except Exception as error:
                error.add_note(f"({cell.scenario}, N = {cell.N}, replication {row})")
                raise
            if row in (piece.start + 2, piece.stop - 1):  # early too: time may run out
                replicator.stopwatch.save(self._plan.folder)
            yield results

    def _is_made(self, stage: str) -> bool:
        """After a retry, a rank whose estimates are there needs no paths either."""
        used_up = not self._plan.config["keep_paths"] and shards.is_intact(self.file("estimate"))
        return used_up or shards.is_intact(self.file(stage))

    def _inputs(self, stage: str) -> Iterator[Block]:
        yield from self._plan.stored
        for earlier in list(FOLDERS)[: list(FOLDERS).index(stage)]:
            file = str(self.file(earlier))
            yield from (Block(*block, file) for block in self._contents(earlier))

    def _contents(self, stage: str) -> Iterator[tuple[str, int, int]]:
        for piece in self._pieces:
            yield from ((key, piece.start, piece.stop) for key in self._settings(piece, stage))

    def _settings(self, piece: Piece, stage: str) -> dict[str, Settings]:
        made = _settings_by_key(self._plan.cells[piece.cell], stage)
        return {key: made[key] for key in piece.keys if key in made}

    def _weight(self, piece: Piece) -> float:
        return float(self._plan.cells[piece.cell].sample.get("count", 1))


def _settings_by_key(cell: Cell, stage: str) -> dict[str, Settings]:
    if stage == "simulate":
        return {cell.paths_key: cell.paths} if cell.paths else {}
    if stage == "sample":
        return {cell.sample_key: cell.sample}
    return {cell.estimator_keys[name]: settings for name, settings in cell.estimators.items()}
