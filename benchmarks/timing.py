"""How everything here is timed."""

import time
from collections.abc import Callable


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of at least ``repeats`` runs after a warm-up, over all threads."""
    work()
    costs: list[float] = []
    while len(costs) < repeats or (sum(costs) < 0.05 * repeats and len(costs) < 200):
        start = time.process_time()
        work()
        costs.append(time.process_time() - start)
    return min(costs)
