from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import lstat
from lstat.study import shards
from lstat.study.store import Store


def write(path, rows, width=3):
    with shards.writing(path, "estimate") as file:
        writer = shards.BlockWriter(file, "key", rows, {"setting": 1})
        for row in rows:
            writer.append({"values": np.full(width, float(row)), "flag": row % 2})
    return shards.blocks_of(path)


def test_any_flipped_bit_or_lost_end_is_noticed(tmp_path):
    path = tmp_path / "shard.h5"
    write(path, range(4))
    whole = path.read_bytes()
    assert shards.is_intact(path)
    for place in (*range(60), *range(60, len(whole), 37)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        assert not shards.is_intact(path), place
    for length in (0, 100, 512, len(whole) - 1):
        path.write_bytes(whole[:length])
        assert not shards.is_intact(path)


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(KeyError), shards.writing(tmp_path / "shard.h5", "simulate"):
        raise KeyError
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("width", [1, 30_000, 200_000])
def test_rows_come_back_across_overlapping_shards(tmp_path, width):
    cuts = [range(0, 6), range(4, 9), range(5, 7), range(11, 12)]
    blocks = [block for rows in cuts for block in write(tmp_path / f"{rows.start}.h5", rows, width)]
    store = Store(blocks)
    assert store.missing("key", 14) == [range(9, 11), range(12, 14)]
    assert store.rows("key", range(2, 9))["values"][:, -1].tolist() == [2, 3, 4, 5, 6, 7, 8]
    assert store.row("key", 11)["flag"] == 1
    assert store.row("key", 9) is None
    with pytest.raises(ValueError, match="Replication 9 is missing"):
        store.rows("key", range(12))


def test_a_shard_is_plain_hdf5_that_describes_itself(tmp_path):
    write(tmp_path / "shard.h5", range(2, 4))
    with h5py.File(tmp_path / "shard.h5") as file:
        assert file.attrs["format"] == 1
        assert "numba" in file.attrs["versions"]
        assert file["key/2-4"].attrs["settings"] == '{"setting": 1}'


def test_a_later_format_is_refused_and_not_taken_for_damage(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(shards, "FORMAT", 2)
        write(tmp_path / "shard.h5", range(1))
    with pytest.raises(ValueError, match="from a later lstat"):
        shards.is_intact(tmp_path / "shard.h5")


def test_results_written_in_format_1_still_open():
    """The folder is never written again: a new format gets a new one beside it."""
    folder = Path(__file__).parent / "format1"
    study, table = lstat.load(folder), pd.read_csv(folder / "summary.csv")
    errors = study.estimates()["estimate"] - study.pointwise()["truth"]
    mise = 1200 * (errors**2).mean("replication").sum("time")
    assert mise.values == pytest.approx(table["mise"].to_numpy())
    assert study.summary["mise"].to_numpy() == pytest.approx(table["mise"].to_numpy())
