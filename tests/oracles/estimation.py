"""The paper's formulas, written out literally. Nothing here comes from lstat."""

import numpy as np
from scipy import integrate, linalg, stats

KERNELS = {
    "rectangular": lambda x: 0.5 * (np.abs(x) <= 1),
    "epanechnikov": lambda x: 0.75 * (1 - x**2) * (np.abs(x) <= 1),
    "triangular": lambda x: np.maximum(1 - np.abs(x), 0),
    "biweight": lambda x: 15 / 16 * (1 - x**2) ** 2 * (np.abs(x) <= 1),
}


def sampled(A, C, variance, step=1.0):
    """Equations (20) and (21)."""

    def integrand(s):
        response = linalg.expm(A * s) @ C
        return variance * np.outer(response, response)

    return linalg.expm(A * step), integrate.quad_vec(integrand, 0, step, epsrel=1e-13)[0]


def riccati(transition, noise, B):
    """Proposition 5.4 by plain iteration: Ω, K and V."""
    omega = noise
    for _ in range(20_000):
        cross = transition @ omega @ B
        new = transition @ omega @ transition.T + noise - np.outer(cross, cross) / (B @ omega @ B)
        omega, change = (new + new.T) / 2, np.abs(new - omega).max()
        if change <= 1e-16 * np.abs(omega).max():
            break
    V = B @ omega @ B
    return omega, transition @ omega @ B / V, V


def sampled_spectrum(A, B, C, variance, frequencies, step=1.0):
    """Equation (22), with the inverse that its second resolvent lacks in print."""
    transition, noise = sampled(A, C, variance, step)
    z = np.exp(1j * frequencies)[:, None, None] * np.eye(len(B))
    inner = np.linalg.inv(z - transition) @ noise @ np.linalg.inv(z.conj() - transition.T)
    return (inner @ B @ B).real / (2 * np.pi)


def spectrum(A, B, C, variance, frequencies):
    gains = [B @ np.linalg.solve(1j * w * np.eye(len(B)) - A, C) for w in frequencies]
    return variance * np.abs(gains) ** 2 / (2 * np.pi)


def qml(y, u, m, kernel, A, B, C, variance, step=1.0, full=False):
    """Equation (27) around index u or, with the full history, (26). Weights sum to one."""
    transition, noise = sampled(A, C, variance, step)
    _, K, V = riccati(transition, noise, B)
    coefficients, vector = [], K
    for _ in range(len(y)):
        coefficients.append(B @ vector)
        vector = (transition - np.outer(K, B)) @ vector
    terms, indices = [], np.arange(-m, m + full)
    for i in indices:
        past = y[0 if full else u - m : u + i + 1][::-1]
        innovation = y[u + i + 1] - np.dot(coefficients[: len(past)], past)
        terms.append(np.log(2 * np.pi) + np.log(V) + innovation**2 / V)
    return np.average(terms, weights=KERNELS[kernel](indices / m))


def periodogram(y, u, m, kernel, frequencies):
    """Equation (30)."""
    j = np.arange(-m, m + 1)
    weights = KERNELS[kernel](j / m)
    transform = np.exp(-1j * np.outer(frequencies, j)) @ (
        np.sqrt(weights / weights.sum()) * y[u + j]
    )
    return np.abs(transform) ** 2 / (2 * np.pi)


def whittle(y, u, m, kernel, A, B, C, variance, step=1.0):
    """The function that (31) minimises."""
    frequencies = np.pi * np.arange(-2 * m, 2 * m + 2) / (2 * m + 1)
    f = sampled_spectrum(A, B, C, variance, frequencies, step)
    return np.mean(periodogram(y, u, m, kernel, frequencies) / f + np.log(f))


def least_squares(y, u, bandwidth, kernel, lag=1, spacing=1):
    """The rate that minimises (12) over the pairs that exist."""
    i = np.arange(0, len(y) - lag, spacing)
    i = i[~np.isnan(y[i] + y[i + lag])]
    weights = KERNELS[kernel]((i - u) / bandwidth)
    return -np.log(np.sum(weights * y[i] * y[i + lag]) / np.sum(weights * y[i] ** 2)) / lag


def covariance_matrix(times, A, B, C, variance):
    P = linalg.solve_continuous_lyapunov(A, -variance * np.outer(C, C))
    lags = np.abs(np.subtract.outer(times, times))
    return linalg.expm(lags[..., None, None] * A) @ (P @ B) @ B


def dense_loglikelihood(y, times, errors, *matrices):
    covariance = covariance_matrix(times, *matrices) + np.diag(errors**2)
    return stats.multivariate_normal(cov=covariance).logpdf(y)


def gaussian_path(A, B, C, variance, count, rng, step=1.0):
    transition = linalg.expm(A * step)
    P = linalg.solve_continuous_lyapunov(A, -variance * np.outer(C, C))
    zero = np.zeros(len(B))
    shocks = rng.multivariate_normal(
        zero, P - transition @ P @ transition.T, count, check_valid="ignore"
    )
    state, path = rng.multivariate_normal(zero, P, check_valid="ignore"), np.empty(count)
    for i in range(count):
        state = transition @ state + shocks[i]
        path[i] = B @ state
    return path
