"""The asymptotic variance of localized least squares, Theorem 4.7."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lstat.estimation.kernels import as_kernel


def least_squares_variance(
    a: ArrayLike,
    lag: float = 1.0,
    spacing: float = 1.0,
    scheme: str = "O1",
    kernel: Any = "rectangular",
) -> np.ndarray:
    """Σ(u) of formula (13), so that Var(â) ≈ Σ(u) δ_N / b_N. Pass estimates for the plug-in.

    ``lag`` is Δ and ``spacing`` is δ = N δ_N. The paper's factor 1/2 is ∫ K² for the rectangular
    kernel; other kernels bring their own.
    """
    if scheme not in ("O1", "O2"):
        raise ValueError(f"the scheme must be 'O1' or 'O2', got {scheme!r}")
    rate = np.asarray(a, dtype=float)
    overlapping = math.ceil(lag / spacing - 1e-9) - 1 if scheme == "O1" else 0
    total = np.expm1(2 * rate * lag)
    for k in range(1, overlapping + 1):
        total = total + 2 * np.expm1(2 * rate * (lag - k * spacing))
    return as_kernel(kernel).roughness * total / lag**2
