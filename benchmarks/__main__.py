"""``python -m benchmarks [GROUP ...]``: lstat and its peers on one thread, as a Markdown table."""

import os
import sys

for variable in ("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ[variable] = "1"


def spelled(seconds):
    unit, scale = next(
        (u, s)
        for u, s in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
        if seconds >= s or s == 1e-9
    )
    return f"{seconds / scale:.3g} {unit}" if seconds < 1000 else f"{seconds / 3600:.3g} h"


def main(wanted):
    from benchmarks import fits, limits, simulation, whole

    groups = {"simulation": simulation.rows}
    groups |= {group.__name__: group for group in (*fits.GROUPS, *limits.GROUPS, *whole.GROUPS)}
    if unknown := set(wanted) - set(groups):
        sys.exit(f"unknown group {sorted(unknown)}: choose from {', '.join(groups)}")
    print("| Work | Against | Its time | lstat's | Ratio |\n|---|---|---|---|---|")
    for name in wanted or groups:
        for work, peer, theirs, ours in groups[name]():
            ratio = f"{theirs / ours:.3g}×" if theirs < 1000 * ours else f"{theirs / ours:,.0f}×"
            print(
                f"| {work} | {peer} | {spelled(theirs)} | {spelled(ours)} | {ratio} |", flush=True
            )


main(sys.argv[1:])
