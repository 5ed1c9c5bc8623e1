"""What users read off a model's parameters. Each takes rows of parameters; NaN gives NaN."""

import numpy as np

from lstat.models.carma import Carma
from lstat.models.family import Matrices, StateSpace
from lstat.models.symbols import evaluate

_SHARE_THAT_MATTERS = 0.1  # of the variance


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


def _poles(model: StateSpace, rows: np.ndarray) -> np.ndarray:
    poles, found = np.full((len(rows), model.order), np.nan, complex), np.isfinite(rows).all(axis=1)
    A = _matrices(model, rows[found])[0]
    if model.order == 2:  # LAPACK's overhead would exceed the fit's
        half, cross = (A[:, 0, 0] + A[:, 1, 1]) / 2, A[:, 0, 1] * A[:, 1, 0]
        root = np.sqrt((A[:, 0, 0] - half) ** 2 + cross + 0j)
        poles[found] = np.column_stack([half + root, half - root])
    else:
        poles[found] = np.linalg.eigvals(A)
    return poles


def is_stationary(model: StateSpace, rows: np.ndarray) -> np.ndarray:
    return _poles(model, rows).real.max(axis=1) < 0


def slowest_rate(model: StateSpace, rows: np.ndarray) -> np.ndarray:
    """How fast the most persistent mode decays, -Re λ(A), among those that matter.

    A model with more modes than the data need hides the spare one behind a zero, at any rate.
    """
    if model.order == 1 and isinstance(model, Carma):
        return rows[:, 0]
    rates = -_poles(model, rows).real
    slowest = rates.min(axis=1)
    # Modes far apart are also the ones whose shares are well defined.
    if (apart := (slowest > 0) & (3 * slowest < rates.max(axis=1))).any():
        A, B, C, _ = _matrices(model, rows[apart])
        poles, vectors = np.linalg.eig(A * (1 + 1e-9 * np.diag(np.arange(model.order))))
        residues = (
            np.einsum("ni,nij->nj", B, vectors) * np.linalg.solve(vectors, C[..., None])[..., 0]
        )
        parts = -residues * (residues[:, None] / (poles[:, None] + poles[..., None])).sum(axis=2)
        shares = np.abs(parts) * (1 + (poles.imag != 0)) / np.abs(parts.sum(axis=1, keepdims=True))
        slowest[apart] = np.where(shares >= _SHARE_THAT_MATTERS, -poles.real, np.inf).min(axis=1)
    return slowest


def volatility(model: StateSpace, rows: np.ndarray) -> np.ndarray:
    """The driving noise's standard deviation over one time unit."""
    if model.has_variance:
        return np.sqrt(rows[:, -1])
    out, found = np.full(len(rows), np.nan), np.isfinite(rows).all(axis=1)
    out[found] = np.sqrt(model.matrices(dict(zip(model.parameters, rows[found].T, strict=True)))[3])
    return out


def stationary_std(model: StateSpace, rows: np.ndarray) -> np.ndarray:
    """The standard deviation that the process would settle to."""
    out, found = np.full(len(rows), np.nan), is_stationary(model, rows)
    A, B, C, variance = _matrices(model, rows[found])
    p, identity = model.order, np.eye(model.order)
    lyapunov = np.einsum("nik,jl->nijkl", A, identity) + np.einsum("ik,njl->nijkl", identity, A)
    noise = np.einsum("ni,nj->nij", C, C).reshape(-1, p * p, 1)
    covariance = np.linalg.solve(lyapunov.reshape(-1, p * p, p * p), -noise).reshape(-1, p, p)
    out[found] = np.sqrt(variance * np.abs(np.einsum("ni,nij,nj->n", B, covariance, B)))
    return out
