import tracemalloc

import numpy as np
import pytest
from studies import write_study

from lstat.study import shards
from lstat.study.design import read_design
from lstat.study.statistics import summarise
from lstat.study.store import Store


def planted(folder, replications, **measures):
    """A cell with made-up estimates: the truth plus normal errors, some of them missing."""
    changes = {"replications": replications, "estimators": {"ls": measures}}
    cell = read_design([write_study(folder, changes)]).cells[0]
    truth = np.column_stack([cell.truth["a"], cell.truth["variance"]])
    estimates = truth + np.random.default_rng(1).normal(0.05, 0.1, (replications, *truth.shape))
    status = np.zeros(estimates.shape[:2], np.uint8)
    estimates[3, 2], status[3, 2] = np.nan, 3
    arrays = {"estimate": estimates, "status": status}
    for prefix in ("", "band_") if measures else ():
        arrays |= {f"{prefix}lower": estimates - 0.2, f"{prefix}upper": estimates + 0.2}
    with shards.writing(folder / "shard.h5", "estimate") as file:
        file.create_group(f"{cell.estimator_keys['ls']}/0-{replications}").update(arrays)
    return cell, Store(shards.blocks_of(folder / "shard.h5")), estimates - truth


def test_streamed_statistics_equal_those_of_the_whole_array(tmp_path):
    cell, store, errors = planted(tmp_path, 20_000, measures=["coverage", "band"])
    (row, _), each = summarise(cell, "ls", store)
    errors = errors[..., 0]
    integrals, inside = 50 * 5 * np.nanmean(errors**2, axis=1), np.abs(errors) <= 0.2
    assert row["mise"] == pytest.approx(50 * np.nanmean(errors**2, axis=0).sum(), rel=1e-12)
    assert row["mise_se"] == pytest.approx(integrals.std(ddof=1) / np.sqrt(20_000), rel=1e-12)
    assert row["bias"] == pytest.approx(np.nanmean(errors, axis=0).mean(), rel=1e-12)
    assert each["variance"][:, 0] == pytest.approx(np.nanvar(errors, axis=0, ddof=1), rel=1e-10)
    assert row["coverage"] == pytest.approx(inside.mean())
    assert row["band_coverage"] == pytest.approx(inside.all(axis=1).mean())
    assert (row["missing"], row["n_too_few_points"], row["n_ok"]) == (1, 1, 99_999)


def test_memory_does_not_grow_with_the_replications(tmp_path):
    peaks = []
    for replications in (20_000, 20_000, 400_000):  # the first warms up
        cell, store, _ = planted(tmp_path / str(len(peaks)), replications)
        tracemalloc.start()
        summarise(cell, "ls", store)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]
