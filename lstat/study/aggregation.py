"""The aggregate stage: each rank reduces some of the series, and rank 0 writes the tables."""

import csv
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from lstat.estimation.status import STATUS
from lstat.study import comparison, outputs, shards
from lstat.study.plan import Plan
from lstat.study.ranks import Rank, meet
from lstat.study.store import Inventory, Store

Series = tuple[str, int, str]  # scenario, N, estimator
Table = list[dict[str, Any]]


def aggregate(rank: Rank) -> None:
    plan, world = rank.plan, rank.world
    if plan.config["observed"]:
        from lstat.study.observed_tables import summarise
    else:
        from lstat.study.statistics import summarise
    blocks = Inventory.of(plan.folder, ["estimate"]).blocks if rank.number == 0 else []
    meet(world)
    store = Store(world.bcast(blocks), checked=True)
    series = [(cell, name) for cell in plan.cells for name in cell.estimators]
    mine, reduced = series[rank.number :: world.size], {}
    for done, (cell, name) in enumerate(mine, 1):
        reduced[cell.scenario, cell.N, name] = summarise(cell, name, store)
        rank.advance(done / len(mine))
    meet(world)
    if parts := world.gather(reduced):
        reduced = {key: value for part in parts for key, value in part.items()}
        keys = [(cell.scenario, cell.N, name) for cell, name in series]
        summary = [row for key in keys for row in reduced[key][0]]
        _write(plan, store, summary, {key: reduced[key][1] for key in keys})


def _write(
    plan: Plan, store: Store, summary: Table, pointwise: dict[Series, dict[str, np.ndarray]]
) -> None:
    cells = {(cell.scenario, cell.N): cell for cell in plan.cells}

    def at_point(series: Any, statistic: str, parameter: str, place: int) -> float:
        parameters = cells[series[:2]].estimators[series[2]]["parameters"]
        return float(pointwise[series][statistic][place, parameters.index(parameter)])

    compared = comparison.table(plan.published, summary, at_point) if plan.published else []
    keys = {series: cells[series[:2]].estimator_keys[series[2]] for series in pointwise}
    blocks = [
        block._replace(file=str(Path(block.file).relative_to(plan.folder)))
        for key in sorted(set(keys.values()))
        for block in store.blocks(key)
    ]
    study: dict[str, Any] = {"notes": plan.notes}
    study |= {"config": plan.config, "cells": list(map(asdict, plan.cells))}
    study |= {"keys": [[*series, key] for series, key in keys.items()], "blocks": blocks}
    study |= {"statuses": STATUS, "summary": summary, "comparison": compared}

    outputs.clear(plan.folder)
    with shards.writing(plan.folder / "summary.h5", "aggregate") as file:
        file["study"] = json.dumps(study)
        for series, arrays in pointwise.items():
            if arrays and f"pointwise/{keys[series]}" not in file:
                file.create_group(f"pointwise/{keys[series]}").update(arrays)
    write_csv(plan.folder / "summary.csv", columns_of(summary), summary)
    if compared:
        write_csv(plan.folder / "comparison.csv", columns_of(compared), compared)
    else:
        (plan.folder / "comparison.csv").unlink(missing_ok=True)
    if plan.config["observed"]:
        from lstat.study.observed_tables import curve_columns, curve_rows

        rows = curve_rows(plan.cells, store)
        write_csv(plan.folder / "curves.csv", curve_columns(plan.cells), rows)


def columns_of(table: Table) -> list[str]:
    """Every column of any row, with the counts by status last."""
    names = dict.fromkeys(name for row in table for name in row)
    return sorted(names, key=lambda name: name.startswith("n_"))


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[dict[str, Any]]) -> None:
    from lstat.report.export import csv_field  # only rank 0 need load pandas

    with shards.replacing(path) as part, part.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(map(csv_field, columns))
        writer.writerows([csv_field(row.get(name)) for name in columns] for row in rows)
