"""The peer for every likelihood fit: celerite2 with L-BFGS-B, given its best shot.

It starts at the true parameters, the variance is profiled out, input checks are off, and one
term and one process serve all evaluations.
"""

import math

import numpy as np
from celerite2 import GaussianProcess, driver, terms
from scipy.optimize import minimize


class Given(terms.Term):
    def get_coefficients(self):
        return self.coefficients


def carma_terms(ar, ma):
    """celerite's coefficients for monic polynomials, highest power first, and Var L(1) = 1."""
    roots = np.roots(ar)
    weights = np.polyval(ma, roots) * np.polyval(ma, -roots)
    weights /= np.polyval(np.polyder(ar), roots) * np.polyval(ar, -roots)
    real, upper = roots.imag == 0, roots.imag > 0
    pairs = 2 * weights[upper].real, -2 * weights[upper].imag, -roots[upper].real, roots[upper].imag
    return [np.ascontiguousarray(part) for part in (weights[real].real, -roots[real].real, *pairs)]


def terms_of(model, values):
    none = [np.empty(0)] * 4
    if model == "ou":
        return [0.5 / values, values, *none]
    if model == "two_rate":
        rates = np.abs(values)
        weights = (np.prod(rates) ** 2 - rates**2) / (2 * rates * (rates[::-1] ** 2 - rates**2))
        return [weights, rates, *none]
    p = int(model[6])
    return carma_terms(np.r_[1, values[:p]], np.r_[1, values[p:][::-1]])


def fit(model, times, y, start, bounds=None):
    """The maximum likelihood estimates of the dynamics, then of the variance."""
    term, signs = Given(), np.sign(start)
    process = GaussianProcess(term)

    def deviance_and_variance(x):
        term.coefficients = terms_of(model, signs * np.exp(x))
        try:
            process.compute(times, check_sorted=False)
        except driver.LinAlgError:
            return 1e6, math.nan
        variance = process._do_norm(y.copy()) / len(y)
        return math.log(variance) + process._log_det / len(y), variance

    box = bounds and [sorted(np.log(np.abs(pair))) for pair in bounds]
    result = minimize(
        lambda x: deviance_and_variance(x)[0], np.log(np.abs(start)), method="L-BFGS-B", bounds=box
    )
    return np.r_[signs * np.exp(result.x), deviance_and_variance(result.x)[1]]
