"""Features of a real series that the model does not expect, each with what to do about it."""

from collections.abc import Iterator

import numpy as np

from lstat.series.cycles import adjective, find_cycles
from lstat.series.timeseries import TimeSeries

_SAMPLE = 100_000
_SPIKE = 10  # in local typical steps


def quirks(series: TimeSeries) -> list[str]:
    """Notes on cycles, possible missing codes, coarse rounding, constant stretches and outliers."""
    notes = [
        f"A {adjective(cycle)} cycle makes up {share:.0%} of the variance and distorts the rate. "
        f"Remove it with --cycle {cycle}, or lstat.read(..., cycle={cycle!r})."
        for cycle, share in find_cycles(series).items()
    ]
    rows = None if series.complete else np.flatnonzero(~np.isnan(series.values))
    steps = np.diff(series.values if rows is None else series.values[rows])
    if len(steps) < 20 or not steps.any():
        return notes

    def when(position: int) -> str:
        return series.when(position if rows is None else int(rows[position]))

    for code, count in _possible_codes(series.values):
        notes.append(
            f"The value {code:g} comes {count:,} times and stands apart from all others. "
            f"If it marks a missing value, say so: --missing {code:g}."
        )
    if series.errors is None and (grain := _coarse_grain(steps)):
        size = float(f"{grain / 12**0.5:.2g}")
        notes.append(
            f"The values are rounded to {grain:.3g}, which is coarse beside their steps and makes "
            "mean reversion look faster. Allow for it as measurement error: "
            f"--errors {size}, or errors={size}."
        )
    if stretch := _constant_stretch(steps):
        first, last = stretch
        notes.append(
            f"The value stands still for {last - first + 1:,} observations, from {when(first)} to "
            f"{when(last)}. If these are filled in or stuck, mark them as missing."
        )
    if series.irregular is None and (spikes := _spikes(steps)).size:
        place = when(int(spikes[0]))
        several = f"{len(spikes):,} isolated outliers, the largest at {place},"
        notes.append(
            f"{several if len(spikes) > 1 else f'An outlier at {place}'} can make mean reversion "
            "look faster nearby. The method 'huber' gives outliers less weight."
        )
    return notes


def _possible_codes(values: np.ndarray) -> Iterator[tuple[float, int]]:
    """Repeated extremes that are far from the rest, or the only negative value."""
    for end in (np.nanmin(values), np.nanmax(values)):
        if (count := int((values == end).sum())) >= 3:
            rest = values[np.abs(values - end) > 0]
            low, high = rest.min(), rest.max()
            far = max(low - end, end - high) > 0.5 * (high - low)
            if len(np.unique(rest[:_SAMPLE])) > 20 and (far or (end < 0 <= low and end % 1 == 0)):
                yield float(end), count


def _coarse_grain(steps: np.ndarray) -> float | None:
    """The rounding unit q, if its noise, q²/6 a step, is over 5 % of the steps' variance."""
    sample = steps[:: max(1, len(steps) // _SAMPLE)]
    sizes = np.abs(sample[sample != 0])
    if not sizes.size:
        return None
    grain = float(sizes.min())
    if grain**2 / 6 < 0.05 * np.mean(sample**2):
        return None
    return grain if np.abs(sizes / grain - np.rint(sizes / grain)).max() < 0.01 else None


def _constant_stretch(steps: np.ndarray) -> tuple[int, int] | None:
    """The first and last observation of the longest run, if ties elsewhere cannot explain it."""
    edges = np.flatnonzero(np.diff(steps == 0, prepend=False, append=False))
    if not edges.size:
        return None
    lengths = edges[1::2] - edges[::2]
    longest = int(lengths.argmax())
    ties = (lengths.sum() - lengths[longest] + 1) / (len(steps) - lengths[longest] + 2)
    if lengths[longest] < 15 or len(steps) * ties ** lengths[longest] > 1e-6:
        return None
    return int(edges[2 * longest]), int(edges[2 * longest + 1])


def _spikes(steps: np.ndarray) -> np.ndarray:
    """Observations that leap away and straight back, the largest first. A jump does not return."""
    width = min(200, len(steps))
    sizes = np.abs(steps)
    blocks = sizes[: len(sizes) // width * width].reshape(-1, width)
    rows = np.flatnonzero(np.minimum(sizes[:-1], sizes[1:]) > _SPIKE / 2 * sizes.mean())
    rows = rows[steps[rows] * steps[rows + 1] < 0]
    near, which = np.unique(np.minimum(rows // width, len(blocks) - 1), return_inverse=True)
    typical = np.quantile(blocks[near], 0.68, axis=1)[which]
    heights = np.minimum(sizes[rows], sizes[rows + 1])
    stands_out = (heights > _SPIKE * typical) & (typical > 0)
    return rows[stands_out][np.argsort(-heights[stands_out])] + 1
