"""What users read off a model's parameters. Each takes rows of parameters; NaN gives NaN."""

import numpy as np

from lstat.models.carma import Carma
from lstat.models.family import Matrices, StateSpace
from lstat.models.symbols import evaluate


def _matrices(model: StateSpace, rows: np.ndarray) -> Matrices:
    """With finite rows only, and in the form that is regular everywhere."""
    p = model.order
    table = evaluate(
        lambda values: model.entries_per_step(
            dict(zip(model.parameters, values, strict=True)), 1.0
        ),
        list(rows.T),
        p * (p + 2),
    )
    variance = rows[:, -1] if model.has_variance else np.ones(len(rows))
    return table[:, : p * p].reshape(-1, p, p), table[:, p * p : -p], table[:, -p:], variance


def slowest_rate(model: StateSpace, rows: np.ndarray) -> np.ndarray:
    """How fast the most persistent mode decays: -max Re λ(A)."""
    if model.order == 1 and isinstance(model, Carma):
        return rows[:, 0]
    out, found = np.full(len(rows), np.nan), np.isfinite(rows).all(axis=1)
    A = _matrices(model, rows[found])[0]
    if model.order == 2:  # LAPACK's overhead would exceed the fit's
        half, determinant = (
            (A[:, 0, 0] + A[:, 1, 1]) / 2,
            A[:, 0, 0] * A[:, 1, 1] - A[:, 0, 1] * A[:, 1, 0],
        )
        out[found] = -half - np.sqrt(np.maximum(half**2 - determinant, 0))
    else:
        out[found] = -np.linalg.eigvals(A).real.max(axis=1, initial=-np.inf)
    return out


def volatility(model: StateSpace, rows: np.ndarray) -> np.ndarray:
    """The driving noise's standard deviation over one time unit."""
    if model.has_variance:
        return np.sqrt(rows[:, -1])
    out, found = np.full(len(rows), np.nan), np.isfinite(rows).all(axis=1)
    out[found] = np.sqrt(model.matrices(dict(zip(model.parameters, rows[found].T, strict=True)))[3])
    return out


def stationary_std(model: StateSpace, rows: np.ndarray) -> np.ndarray:
    """The standard deviation that the process would settle to."""
    out, found = np.full(len(rows), np.nan), slowest_rate(model, rows) > 0
    A, B, C, variance = _matrices(model, rows[found])
    p, identity = model.order, np.eye(model.order)
    lyapunov = np.einsum("nik,jl->nijkl", A, identity) + np.einsum("ik,njl->nijkl", identity, A)
    noise = np.einsum("ni,nj->nij", C, C).reshape(-1, p * p, 1)
    covariance = np.linalg.solve(lyapunov.reshape(-1, p * p, p * p), -noise).reshape(-1, p, p)
    out[found] = np.sqrt(variance * np.abs(np.einsum("ni,nij,nj->n", B, covariance, B)))
    return out
