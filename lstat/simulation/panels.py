"""How noise that arrives during a step moves the state at its end, for any A(t).

Looking back a time r from the step's end, M(r) = Ψ(end, end - r) solves M' = M A, and noise at
that moment has the response G = M C. The equation is solved by Lobatto collocation on panels whose
widths adapt. That needs no commuting matrices and is stable when they are stiff, and a step is
left as soon as M has died away, so a very long one costs no more than the process's memory.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from lstat.lanes import WIDTH
from lstat.simulation.collocation import POSITIONS, Panel, collocate

MAX_PANELS = 100_000
_FIRST_REACH = 8  # of the fastest rate, times the first width tried

Coefficients = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]


class Panels(NamedTuple):
    owners: np.ndarray  # (k,) the group of steps that each belongs to
    widths: np.ndarray  # (k,)
    responses: np.ndarray  # (p, Lobatto points, k, steps a group): G


def in_lanes(values: np.ndarray) -> np.ndarray:
    """The last two axes, groups and their steps, as one whose length is a multiple of eight."""
    flat = values.reshape(*values.shape[:-2], -1)
    return np.concatenate([flat, flat[..., -1:].repeat(-flat.shape[-1] % WIDTH, -1)], -1)


def in_groups(values: np.ndarray, groups: int, size: int) -> np.ndarray:
    """The inverse of ``in_lanes``."""
    return values[..., : groups * size].reshape(*values.shape[:-1], groups, size)


def march(
    coefficients: Coefficients,
    ends: np.ndarray,
    lengths: np.ndarray,
    speeds: np.ndarray,
    N: float,
    resolution: float,
    transition: np.ndarray,
) -> Iterator[Panels]:
    """Yield the panels of all steps, latest first, and leave each step's Ψ in ``transition``.

    ``ends`` is (groups, steps a group), in rescaled time, and ``transition`` has (p², ) before
    that. The steps of a group have one length, in the time of the dynamics, and share their
    panels. ``speeds`` bounds each group's rates.
    """
    p, size = math.isqrt(len(transition)), ends.shape[1]
    transition[:] = np.eye(p).reshape(-1, 1, 1)
    widths = lengths / np.maximum(1.0, lengths * speeds / _FIRST_REACH)
    narrowest = widths * resolution / 100  # a jump in a curve is located this closely
    covered, peaks = np.zeros(len(lengths)), np.zeros(ends.shape)
    active = np.arange(len(lengths))
    for count in range(MAX_PANELS):
        width = widths[active]
        latest = in_lanes(ends[active] - covered[active, None] / N)
        spans = in_lanes(width[:, None].repeat(size, 1))
        A, _, C = coefficients(latest - POSITIONS[:, None] * (spans / N))
        panel = Panel(
            np.require(A.transpose(2, 3, 0, 1).reshape(p * p, -1, len(spans)), float, ["C", "W"]),
            np.require(C.transpose(2, 0, 1), float, ["C", "W"]),
            spans,
            in_lanes(transition.take(active, 1)),
            in_lanes(peaks[active]),
            np.empty((p, len(POSITIONS), len(spans))),
            np.empty(len(spans)),
        )
        collocate(panel)
        M, peak, G, errors = (in_groups(part, len(active), size) for part in panel[3:])
        error = errors.max(1)
        good = (error <= resolution) | (width <= narrowest[active])
        taken = active[good]
        transition[:, taken], peaks[taken] = M.compress(good, 1), peak[good]
        covered[taken] += width[good]
        remembered = np.abs(transition.take(active, 1)).max(0).max(1)
        if not (remembered < 1e100).all():
            where = ends[active[np.argmin(remembered < 1e100)], 0]
            raise ValueError(f"the process explodes before t = {where:g}: A(t) is not stable there")
        if taken.size:
            yield Panels(taken, width[good], G.compress(good, 2))
        left = lengths[active] - covered[active]
        change = np.where(good, np.where(error < resolution / 100, 2.0, 1.0), 0.5)
        widths[active] = np.minimum(width * change, left)
        hopeless = count == 200 and _radians_ahead(A[-1, : ends[active].size : size], left)
        active = active[(left > 1e-14 * lengths[active]) & (remembered > resolution * 1e-4)]
        if not active.size:
            return
        if hopeless > 4 * MAX_PANELS:
            break
    raise ValueError(
        f"the step that ends at t = {ends[active[0], 0]:g} needs over {MAX_PANELS:,} panels: the "
        "process or its curves oscillate too often within its memory; use closer times and "
        "start='zero'"
    )


def _radians_ahead(A: np.ndarray, left: np.ndarray) -> float:
    """How far an oscillation still turns before its step is covered or it has died away."""
    poles = np.linalg.eigvals(A)
    lasting = np.minimum(left[:, None], 20 / np.maximum(-poles.real, 1e-300))
    return float((lasting * np.abs(poles.imag)).max())
