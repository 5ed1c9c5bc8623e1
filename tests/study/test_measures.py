import numpy as np
from studies import write_study

from lstat.study import shards
from lstat.study.config import Measure
from lstat.study.design import read_design
from lstat.study.replication import Replicator
from lstat.study.statistics import summarise
from lstat.study.store import Store


def test_every_measure_is_recorded_and_summarised(tmp_path):
    estimator = {"measures": list(Measure.__args__), "candidates": ["ou"], "horizon": 5}
    changes = {"N": 8, "replications": 40, "estimators": {"all": estimator}}
    changes["scenarios"] = {"plain": {"curves": {"a": "0.2 + t / 300"}}}
    cell = read_design([write_study(tmp_path, changes)]).cells[0]
    key, replicator = cell.estimator_keys["all"], Replicator(cell, Store([]))
    with shards.writing(tmp_path / "shard.h5", "estimate") as file:
        writer = shards.BlockWriter(file, key, range(40), {})
        for replication in range(40):
            writer.append(*replicator.estimates(replication, [key]))
    (rate, variance), _ = summarise(cell, "all", Store(shards.blocks_of(tmp_path / "shard.h5")))

    for name in ("coverage", "band_coverage", "half_life_coverage", "forecast_coverage"):
        assert 0.8 < rate[name] <= 1, name
    assert 0.7 < rate["std_err_ratio"] < 1.7
    assert (rate["rejection"], rate["rejection_overall"], rate["order_correct"]) == (1, 1, 1)
    assert variance["rejection"] < 0.25
    assert rate["whiteness_rejection"] < 0.25
    assert 10 < rate["bandwidth"] < 1000
    assert np.isfinite([value for name, value in rate.items() if name.endswith("_se")]).all()
