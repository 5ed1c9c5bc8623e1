"""What replications really cost, as the ranks found. Later plans correct the cost model by it.

No model can price a user's own function, and a job that ran out of time must not be planned
the same way again. Timings steer only how work is cut, never a result.
"""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from lstat.study.cells import Cell
from lstat.study.cost import modelled_seconds

_FILE = "runs/timings.txt"
_LINE = re.compile(r"^([0-9a-f]{16}) (\d\.\d{3}e[-+]\d\d)$", re.MULTILINE)


class Stopwatch:
    """Mean seconds by key, without the first call, which compiles and builds tables."""

    def __init__(self) -> None:
        self._totals: dict[str, tuple[int, float]] = {}

    @contextmanager
    def timing(self, key: str) -> Iterator[None]:
        start = time.process_time()
        yield
        if key not in self._totals:
            self._totals[key] = 0, 0.0
        else:
            count, seconds = self._totals[key]
            self._totals[key] = count + 1, seconds + time.process_time() - start

    def save(self, results: Path) -> None:
        lines = [f"{key} {total / n:.3e}\n" for key, (n, total) in self._totals.items() if n]
        # Many ranks append at once. A line that a shared file system garbles is not read.
        with suppress(OSError), (results / _FILE).open("a") as stream:
            stream.write("".join(lines))


def seconds_by_key(cells: Sequence[Cell], results: Path) -> dict[str, float]:
    """Timings where there are any; elsewhere the model, scaled as the same work elsewhere was."""
    measured: dict[str, float] = {}
    with suppress(FileNotFoundError):
        text = (results / _FILE).read_text(errors="replace")
        measured = {key: float(seconds) for key, seconds in _LINE.findall(text)}
    modelled: dict[str, float] = {}
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for cell in cells:
        modelled |= modelled_seconds(cell)
        for name, key in cell.estimator_keys.items():
            alike["estimator", name].append(key)
        if cell.paths:
            alike["scenario", cell.scenario].append(cell.paths_key)
    for keys in alike.values():
        if timed := [key for key in keys if key in measured]:
            scale = sum(measured[key] for key in timed) / sum(modelled[key] for key in timed)
            modelled |= {key: scale * modelled[key] for key in keys}
    return modelled | measured
