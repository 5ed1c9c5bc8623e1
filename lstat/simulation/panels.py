"""How noise that arrives during a step moves the state at its end, for any A(t).

Looking back a time r from the step's end, M(r) = Ψ(end, end - r) solves M' = M A, and noise at
that moment has the response G = M C. The equation is solved by Lobatto collocation on panels whose
widths adapt. That needs no commuting matrices and is stable when they are stiff, and a step is
left as soon as M has died away, so a very long one costs no more than the process's memory.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

MAX_PANELS = 100_000
DEGREE = 8

Coefficients = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]

_LOBATTO = np.r_[-1.0, legendre.Legendre.basis(DEGREE).deriv().roots(), 1.0]
_POSITIONS = (_LOBATTO + 1) / 2
TO_LEGENDRE = np.linalg.inv(legendre.legvander(_LOBATTO, DEGREE))
_INTEGRATE = legendre.legval(_LOBATTO, legendre.legint(TO_LEGENDRE, lbnd=-1)).T / 2


class Panels(NamedTuple):
    owners: np.ndarray  # (k,) the group of steps that each belongs to
    widths: np.ndarray  # (k,)
    responses: np.ndarray  # (k, steps a group, DEGREE + 1, p): G at the Lobatto points


def march(
    coefficients: Coefficients,
    ends: np.ndarray,
    lengths: np.ndarray,
    N: float,
    resolution: float,
    transition: np.ndarray,
) -> Iterator[Panels]:
    """Yield the panels of all steps, latest first, and leave each step's Ψ in ``transition``.

    ``ends`` is (groups, steps a group), in rescaled time. The steps of a group have one length,
    in the time of the dynamics, and share their panels.
    """
    transition[:] = np.eye(transition.shape[-1])
    speed = np.abs(coefficients(ends[:, 0])[0]).sum(-1).max(-1)
    widths = lengths / np.maximum(1.0, lengths * speed / 8)
    narrowest = widths * resolution / 100  # a jump in a curve is located this closely
    covered, peaks = np.zeros(len(lengths)), np.zeros(len(lengths))
    active = np.arange(len(lengths))
    for count in range(MAX_PANELS):
        width, before = widths[active], transition[active]
        back = covered[active, None] + width[:, None] * _POSITIONS
        A, _, C = coefficients(ends[active, :, None] - back[:, None, :] / N)
        with np.errstate(all="ignore"):
            M = _product(before[:, :, None], _propagate(A * width[:, None, None, None, None]))
            G = _product(M, C[..., None])[..., 0]
            peak = np.maximum(peaks[active], _largest(G))
            error = np.maximum(
                _roughness(M) / np.maximum(1.0, _largest(before)), _roughness(G) / (peak + 1e-300)
            )
        # A kink or jump in A is far plainer in A itself than in its integral.
        kink = _roughness(A) - 1e-12 * _largest(A)
        error = np.maximum(error, 100 * kink * width * np.minimum(1.0, _largest(before)))
        good = (error <= resolution) | (width <= narrowest[active])
        taken = active[good]
        transition[taken], peaks[taken] = M[good, :, -1], peak[good]
        covered[taken] += width[good]
        size = _largest(transition[active])
        if not (size < 1e100).all():
            where = ends[active[np.argmin(size < 1e100)], 0]
            raise ValueError(f"the process explodes before t = {where:g}: A(t) is not stable there")
        if taken.size:
            yield Panels(taken, width[good], G[good])
        left = lengths[active] - covered[active]
        change = np.where(good, np.where(error < resolution / 100, 2.0, 1.0), 0.5)
        widths[active] = np.minimum(width * change, left)
        active = active[(left > 1e-14 * lengths[active]) & (size > resolution * 1e-4)]
        if not active.size:
            return
        if count == 200 and _radians_ahead(A, left) > 4 * MAX_PANELS:
            break
    raise ValueError(
        f"the step that ends at t = {ends[active[0], 0]:g} needs over {MAX_PANELS:,} panels: the "
        "process or its curves oscillate too often within its memory; use closer times and "
        "start='zero'"
    )


def _radians_ahead(A: np.ndarray, left: np.ndarray) -> float:
    """How far an oscillation still turns before its step is covered or it has died away."""
    poles = np.linalg.eigvals(A[:, 0, -1])
    lasting = np.minimum(left[:, None], 20 / np.maximum(-poles.real, 1e-300))
    return float((lasting * np.abs(poles.imag)).max())


def _propagate(scaled: np.ndarray) -> np.ndarray:
    """U at the Lobatto points, where U' = U·scaled on [0, 1] and U(0) = I."""
    *batch, points, p, _ = scaled.shape
    if p == 1:
        return np.exp(scaled.reshape(-1, points) @ _INTEGRATE.T).reshape(scaled.shape)
    # Transposed, the unknowns stack: U_i' - Σ_j S_ij scaled_j' U_j' = I.
    blocks = -_INTEGRATE[1:, None, :, None] * np.moveaxis(scaled, -1, -3)[..., None, :, :, :]
    system = blocks[..., 1:, :].reshape(*batch, DEGREE * p, DEGREE * p) + np.eye(DEGREE * p)
    known = (np.eye(p) - blocks[..., 0, :]).reshape(*batch, DEGREE * p, p)
    result = np.empty_like(scaled)
    result[..., 0, :, :] = np.eye(p)
    result[..., 1:, :, :] = np.linalg.solve(system, known).reshape(*batch, DEGREE, p, p).mT
    return result


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return left * right if left.shape[-1] == 1 else left @ right  # type: ignore[no-any-return]


def _largest(values: np.ndarray) -> np.ndarray:
    return np.abs(values).reshape(len(values), -1).max(1)  # type: ignore[no-any-return]


def _roughness(values: np.ndarray) -> np.ndarray:
    """The size of the last two Legendre coefficients, which bounds what the panel misses."""
    tail = np.tensordot(values, TO_LEGENDRE[-2:] * [[0.1], [1.0]], (2, 1))
    return _largest(tail)
