"""How far a model is from being non-minimal or unidentifiable, at many parameter values at once."""

from collections.abc import Mapping, Sequence

import numpy as np

from lstat.models.family import StateSpace


def pole_zero_separation(A: np.ndarray, B: np.ndarray, C: np.ndarray) -> np.ndarray:
    """Between 0 and 1, and 0 exactly where (A, B, C) is not minimal, condition (C5).

    It is the transfer function's numerator at a pole, relative to the sizes of its terms.
    """
    poles = np.linalg.eigvals(A)
    radius = np.abs(poles).max(1)[:, None] + 1e-300
    # The numerator B'adj(z - A)C is the denominator times Σ B'A^k C / z^(k+1), in units of radius.
    poles, p = poles / radius, A.shape[-1]
    denominator = np.zeros((len(A), p + 1), complex)
    denominator[:, 0] = 1
    for pole in poles.T:
        denominator[:, 1:] -= pole[:, None] * denominator[:, :-1]
    vector, markov = C, np.empty((len(A), p))
    for k in range(p):
        markov[:, k] = (B * vector).sum(1)
        vector = (A @ vector[..., None])[..., 0] / radius
    value, size = np.zeros_like(poles, complex), np.zeros(poles.shape)
    for k in range(p):
        coefficient = (denominator[:, k::-1].real * markov[:, : k + 1]).sum(1)[:, None]
        value, size = value * poles + coefficient, size * np.abs(poles) + np.abs(coefficient)
    return (np.abs(value) / (size + 1e-300)).min(1)  # type: ignore[no-any-return]


def identifiability(
    model: StateSpace, params: Mapping[str, np.ndarray], free: Sequence[str], poles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The least singular value, and its direction, of the log spectrum's scaled Jacobian.

    Zero means that the free parameters are not locally identifiable, condition (C6).
    """
    sizes, count = np.abs(poles), 8 + 4 * len(free)
    frequencies = np.geomspace(sizes.min(1) / 10, sizes.max(1) * 10, count, axis=1)
    shifts = 1j * frequencies[..., None, None] * np.eye(model.order)

    def log_spectrum(name: str, change: np.ndarray) -> np.ndarray:
        A, B, C, variance = model.matrices({**params, name: params[name] + change})
        response = B[:, None, None] @ np.linalg.solve(shifts - A[:, None], C[:, None, :, None])
        return np.log(variance[:, None] * np.abs(response[..., 0, 0]) ** 2 + 1e-300)  # type: ignore[no-any-return]

    columns = []
    for name in free:
        size = np.abs(params[name])
        if not model.sign(name):  # its size near a change of sign says nothing
            size = np.full(size.shape, size.max() or 1.0)
        slope = (log_spectrum(name, 1e-5 * size) - log_spectrum(name, -1e-5 * size)) / 2e-5
        columns.append(slope / (np.linalg.norm(slope, axis=1, keepdims=True) + 1e-2))
    jacobian = np.nan_to_num(np.stack(columns, axis=2))
    _, singular, directions = np.linalg.svd(jacobian, full_matrices=False)
    return singular[:, -1], directions[:, -1]
