"""Cumulants of a time-varying state space process, from its moving-average form (16)."""

import numpy as np
from scipy.integrate import solve_ivp


def kernel_integrals(coefficients, end, start, powers=(2, 3, 4)):
    """∫ g(s)^k ds and ∫ |g(s)|^k ds over [start, end], for g(s) = B(end)'Ψ(end, s) C(s).

    The cumulant of order k of Y(end) is the first times that of L(1).
    """
    powers = np.array(powers)
    output = coefficients(end)[1]
    p = len(output)

    def slope(back, state):
        A, _, C = coefficients(end - back)
        g = state[:p] @ C
        return np.r_[state[:p] @ A, g**powers, abs(g) ** powers]

    first = np.r_[output, np.zeros(2 * len(powers))]
    solved = solve_ivp(slope, (0, end - start), first, "DOP853", rtol=1e-11, atol=1e-14)
    return solved.y[p:, -1].reshape(2, -1)


def transition_and_covariance(coefficients, start, end, accuracy=1e-15):
    """Ψ(end, start) of (15), and the covariance of the noise that arrives in between."""
    p = len(coefficients(start)[1])

    def slope(time, state):
        A, _, C = coefficients(time)
        transition, covariance = state.reshape(2, p, p)
        return np.ravel([A @ transition, A @ covariance + covariance @ A.T + np.outer(C, C)])

    first = np.ravel([np.eye(p), np.zeros((p, p))])
    solved = solve_ivp(slope, (start, end), first, "DOP853", rtol=1e-12, atol=accuracy)
    return solved.y[:, -1].reshape(2, p, p)


def euler_path(coefficients, times, increments):
    """Y at ``times`` by Euler-Maruyama from zero, with a row of ``increments`` a step."""
    state, path = np.zeros(len(coefficients(times[0])[1])), [0.0]
    for start, end, shocks in zip(times, times[1:], increments, strict=False):
        short = (end - start) / len(shocks)
        for j, shock in enumerate(shocks):
            A, _, C = coefficients(start + j * short)
            state = state + A @ state * short + C * shock
        path.append(coefficients(end)[1] @ state)
    return np.array(path)
