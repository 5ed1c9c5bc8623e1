"""Three ways to write a step as X(end) = Φ X(start) + Σ_j g_j ΔL_j, with independent ΔL_j."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from lstat.simulation.collocation import DEGREE, TO_LEGENDRE, triangulate
from lstat.simulation.panels import Coefficients, Panels, in_groups, in_lanes, march

MAX_PANELS_HELD = 100_000
_EXACT_NODES = 2 * DEGREE + 1  # integrates the fourth power of a panel's response


class Steps(NamedTuple):
    """Groups of steps. The steps of a group have the same number of nodes."""

    transition: np.ndarray  # (groups, steps a group, p, p): Φ
    output: np.ndarray  # (groups, steps a group, p): B at the step's end
    counts: np.ndarray  # (groups,) nodes a step
    durations: np.ndarray  # (nodes,) the length of time that each ΔL_j spans, group by group
    weights: np.ndarray  # (nodes, steps a group, p): g_j


def _begin(
    coefficients: Coefficients, ends: np.ndarray, lengths: np.ndarray, N: float, tolerance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Iterator[Panels]]:
    A, B, _ = coefficients(ends)
    p, speeds = B.shape[-1], np.abs(A[:, 0]).sum(-1).max(-1)
    entries = np.empty((p * p, *ends.shape))
    panels = march(coefficients, ends, lengths, speeds, N, tolerance / 100, entries)
    return A, B, entries.reshape(p, p, *ends.shape).transpose(2, 3, 0, 1), panels


def gaussian(
    coefficients: Coefficients, ends: np.ndarray, lengths: np.ndarray, N: float, tolerance: float
) -> Steps:
    """Exact transitions: the g_j are the rows of a triangular root of the covariance (21)."""
    _, output, transition, panels = _begin(coefficients, ends, lengths, N, tolerance)
    groups, size, p = output.shape
    interpolate, shares = _gauss_rule(DEGREE + 1)
    root = np.zeros((p, p, groups, size))  # by column, then row
    for owners, widths, responses in panels:
        rows = (np.sqrt(shares)[:, None] * interpolate) @ responses.reshape(p, DEGREE + 1, -1)
        rows = rows.reshape(responses.shape) * np.sqrt(widths)[:, None]
        columns = in_lanes(np.concatenate([root.take(owners, 2), rows], axis=1))
        widened = np.zeros((p, p, columns.shape[-1]))
        triangulate(columns, widened)
        root[:, :, owners] = in_groups(widened, len(owners), size)
    weights = root.transpose(2, 1, 3, 0).reshape(groups * p, size, p)
    return Steps(transition, output, np.full(groups, p), np.ones(groups * p), weights)


def repeated(step: Steps) -> Steps:
    """One exact Gaussian step of a stable model, doubled in length until its start is forgotten."""
    transition, root = step.transition[0, 0], step.weights[:, 0]
    for _ in range(80):
        root = np.asarray(np.linalg.qr(np.concatenate([root, root @ transition.T]), mode="r"))
        transition = transition @ transition
        if np.abs(transition).max() < 1e-10:
            break
    return step._replace(transition=transition[None, None], weights=root[:, None])


def quadrature(
    coefficients: Coefficients, ends: np.ndarray, lengths: np.ndarray, N: float, tolerance: float
) -> Steps:
    """Gauss-Legendre nodes, each with an increment as long as its weight.

    A cumulant of order k is then the rule's value for ∫ G^k. Each panel gets the fewest nodes that
    keep the step's covariance, and the third and fourth cumulants of Y, within the tolerance.
    """
    A, output, transition, marching = _begin(coefficients, ends, lengths, N, tolerance)
    panels = _collect(marching, MAX_PANELS_HELD if len(ends) > 1 else np.inf)
    if panels is None:
        halves = (
            quadrature(coefficients, ends[half], lengths[half], N, tolerance)
            for half in np.array_split(np.arange(len(ends)), 2)
        )
        return Steps(*map(np.concatenate, zip(*halves, strict=True)))
    # Euler's error shrinks with the step, so the allowance does too.
    decay = np.abs(np.trace(A[:, 0], axis1=1, axis2=2)) / A.shape[-1] * lengths
    allowed = tolerance * np.clip(decay, 1e-3, 1.0) / np.bincount(panels.owners)
    needed = _nodes_needed(panels, transition, output, allowed[panels.owners])

    first = np.cumsum(needed) - needed
    durations = np.empty(needed.sum())
    weights = np.empty((needed.sum(), *output.shape[1:]))
    for count in np.unique(needed[needed > 0]):
        chosen = needed == count
        interpolate, shares = _gauss_rule(count)
        rows = first[chosen, None] + np.arange(count)
        durations[rows] = panels.widths[chosen, None] * shares
        weights[rows] = _at_nodes(interpolate, panels.responses[chosen]).swapaxes(1, 2)
    counts = np.bincount(panels.owners, needed).astype(np.int64)
    return Steps(transition, output, counts, durations, weights)


def euler(
    coefficients: Coefficients, ends: np.ndarray, lengths: np.ndarray, N: float, ratio: int
) -> Steps:
    """Euler-Maruyama with ``ratio`` sub-steps, multiplied out so that all paths share the work."""
    A, output, _ = coefficients(ends)
    groups, size, p = output.shape
    short = lengths / ratio
    roots = np.linalg.eigvals(A) * short[:, None, None]
    if ((roots.real < 0) & (np.abs(1 + roots) > 1 + 1e-12)).any():
        raise ValueError(
            f"Euler's scheme is unstable with ratio={ratio} on steps this long; "
            "raise the ratio or use scheme='auto'"
        )
    back = short[:, None, None] * np.arange(1, ratio + 1)
    A, _, C = coefficients(ends[:, :, None] - back / N)
    factors = np.eye(p) + A * short[:, None, None, None, None]
    transition = np.broadcast_to(np.eye(p), (groups, size, p, p))
    weights = np.empty((groups, ratio, size, p))
    for j in range(ratio):
        weights[:, j] = (transition @ C[:, :, j, :, None])[..., 0]
        transition = transition @ factors[:, :, j]
    counts = np.full(groups, ratio)
    return Steps(transition, output, counts, short.repeat(ratio), weights.reshape(-1, size, p))


@cache
def _gauss_rule(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The matrix from a panel's Lobatto points to its Gauss nodes, and weights that sum to one."""
    nodes, weights = legendre.leggauss(count)
    return legendre.legvander(nodes, DEGREE) @ TO_LEGENDRE, weights / 2


def _at_nodes(interpolate: np.ndarray, responses: np.ndarray) -> np.ndarray:
    return np.tensordot(responses, interpolate, (2, 1)).swapaxes(2, 3)


def _collect(marching: Iterator[Panels], room: float) -> Panels | None:
    """All panels, ordered by their group, or None if they would take too much memory.

    Their responses are now (k, steps a group, Lobatto points, p).
    """
    rounds, held = [], 0
    for panels in marching:
        rounds.append(panels._replace(responses=panels.responses.transpose(2, 3, 1, 0)))
        held += panels.responses[:, 0].size
        if held > room:
            return None
    owners, widths, responses = map(np.concatenate, zip(*rounds, strict=True))
    order = np.argsort(owners, kind="stable")
    return Panels(owners[order], widths[order], responses[order])


def _nodes_needed(
    panels: Panels, transition: np.ndarray, output: np.ndarray, allowed: np.ndarray
) -> np.ndarray:
    owners, widths, responses = panels
    p = output.shape[-1]
    starts = np.flatnonzero(np.diff(owners, prepend=-1))

    def rule(count: int, chosen: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        interpolate, shares = _gauss_rule(count)
        spans = (widths[chosen, None] * shares)[:, None, :, None]
        return _at_nodes(interpolate, responses[chosen]), spans

    # The noise of a step shows in the next p observations, through B'Φ^j.
    views = [output[..., None]]
    for _ in range(1, p):
        views.append(transition.mT @ views[-1])
    observe = np.concatenate(views, axis=-1)[owners]

    values, spans = rule(_EXACT_NODES, slice(None))
    whiten = _whitening(np.add.reduceat((values * spans).mT @ values, starts))[owners]
    seen = np.abs(values @ observe)
    observe /= np.maximum.reduceat(seen.max((2, 3)), starts)[owners, :, None, None] + 1e-300
    seen = np.abs(values @ observe)
    cubes = spans * seen * seen * seen
    third, fourth = (
        np.add.reduceat(power.sum((2, 3)), starts)[owners, :, None] + 1e-300
        for power in (cubes, cubes * seen)
    )

    def moments(count: int, chosen: np.ndarray) -> np.ndarray:
        values, spans = rule(count, chosen)
        white, seen = values @ whiten[chosen], values @ observe[chosen]
        cubes = spans * seen * seen * seen
        parts = [
            ((white * spans).mT @ white).reshape(*white.shape[:2], p * p),
            cubes.sum(2) / third[chosen],
            (cubes * seen).sum(2) / fourth[chosen],
        ]
        return np.concatenate(parts, axis=2)

    unsettled = np.arange(len(owners))
    exact = moments(_EXACT_NODES, unsettled)
    # A panel far enough back to be all but forgotten needs no node.
    needed = np.where(np.abs(exact).max((1, 2)) <= allowed / 1000, 0, _EXACT_NODES)
    for count in range(1, _EXACT_NODES):
        unsettled = unsettled[needed[unsettled] == _EXACT_NODES]
        if not unsettled.size:
            break
        error = np.abs(moments(count, unsettled) - exact[unsettled]).max((1, 2))
        needed[unsettled[error <= allowed[unsettled]]] = count
    return needed


def _whitening(covariance: np.ndarray) -> np.ndarray:
    """W with W'·covariance·W = I, but for directions that the noise does not reach."""
    scale = 1 / np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1)[..., None] + 1e-300)
    if covariance.shape[-1] == 1:
        return scale  # type: ignore[no-any-return]
    correlation = scale * covariance * scale.mT + 1e-10 * np.eye(covariance.shape[-1])
    return scale * np.linalg.inv(np.linalg.cholesky(correlation)).mT  # type: ignore[no-any-return]
