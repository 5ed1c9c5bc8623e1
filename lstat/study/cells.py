"""A cell is one scenario at one N, or one observed series, with every setting spelled out.

The settings of a stage include the key of the stage before it, so a change reaches exactly
what depends on it. Cells are plain JSON: plans and results carry them along.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lstat.study.keys import key_of

Settings = dict[str, Any]
_PURPOSES = ("path", "times", "gaps", "errors")


@dataclass(frozen=True)
class Cell:
    scenario: str
    N: int
    replications: int
    paths: Settings | None  # None for an observed series
    sample: Settings
    estimators: dict[str, Settings]
    truth: dict[str, list[float]] = field(default_factory=dict)  # at the estimation points
    design: Settings = field(default_factory=dict)  # the model's order, scheme, δ_N, Δ, labels

    @cached_property
    def paths_key(self) -> str:
        return key_of(self.paths)

    @cached_property
    def sample_key(self) -> str:
        return key_of(self.sample)

    @cached_property
    def estimator_keys(self) -> dict[str, str]:
        return {name: key_of(settings) for name, settings in self.estimators.items()}

    @property
    def sees_whole_path(self) -> bool:
        """The sample is the path itself, and is not stored a second time."""
        return bool(self.sample.get("whole"))

    def seed(self, replication: int, purpose: str) -> np.random.SeedSequence:
        """The random stream of one replication: no rank, shard or other scenario enters it."""
        assert self.paths is not None
        scenario = int(key_of(self.paths["stream"]), 16)
        place = (*divmod(scenario, 2**32), self.N, replication, _PURPOSES.index(purpose))
        return np.random.SeedSequence(self.paths["seed"], spawn_key=place)


def estimation_points(estimator: Settings) -> np.ndarray:
    """The rescaled times u at which an estimator of a simulated cell is evaluated."""
    first, last = estimator["at"]
    return np.linspace(first, last, estimator["points"])
