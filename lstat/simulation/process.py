"""A time-varying model's coefficients as functions of rescaled time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.linalg import matrix_balance

from lstat.models.curves import parameter_curves
from lstat.models.family import StateSpace


class Process:
    """dX = A X ds + C dL and Y = B'X, with coefficients read at t = s / N.

    C carries the factor that scales the noise law to the model's variance. The state is rescaled
    to balance A, which leaves Y as it is and makes plain norms meaningful in any unit of time.
    """

    def __init__(
        self,
        model: StateSpace,
        curves: Mapping[str, Any],
        N: float,
        noise_variance: float,
        first_time: float,
    ) -> None:
        self.model, self.N, self.noise_variance = model, N, noise_variance
        self.curves = parameter_curves(model.parameters, curves, noise_variance)
        self.order = model.order
        self._units = np.ones(self.order)
        drift = self.coefficients(np.array([first_time]))[0][0]
        if self.order > 1:
            self._units = matrix_balance(drift, permute=False, separate=True)[1][0]

    def coefficients(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A, B and C, with the shape of ``t`` in front."""
        flat, p, units = t.ravel(), self.order, self._units
        with np.errstate(all="ignore"):
            A, B, C, variance = self.model.matrices(
                {name: curve(flat) for name, curve in self.curves.items()}
            )
            C = C * np.sqrt(variance / self.noise_variance)[:, None]
        if not all(np.isfinite(matrix).all() for matrix in (A, B, C)):
            where = np.isfinite(np.c_[A.reshape(-1, p * p), B, C]).all(1).argmin()
            cause = "variance is negative" if variance[where] < 0 else "matrices are not finite"
            raise ValueError(f"the model's {cause} at t = {flat[where]:g}; change the curves there")
        if p > 1:
            A, B, C = A * (units / units[:, None]), B * units, C / units
        return A.reshape(*t.shape, p, p), B.reshape(*t.shape, p), C.reshape(*t.shape, p)
