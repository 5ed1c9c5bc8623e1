"""The models that every numerical check runs through, as (model, params)."""

import numpy as np

import lstat


def oscillator(damping, frequency):
    return [[-damping, frequency], [-frequency, -damping]], [1, 0], [1, 1]


def cascade(rate, gain, noise):
    """Fills an array in place, which cannot be recorded, and sets the variance itself."""
    A = np.zeros((2, 2))
    A[0, 0], A[1, 0], A[1, 1] = -rate, gain, -2.0
    return A, np.array([0.5, 1.0]), np.array([1.0, 0.0]), noise**2


def carma(poles, zeros=(), variance=1.0):
    a, b = np.poly(poles).real[1:], np.atleast_1d(np.poly(zeros)).real[1:][::-1]
    params = {f"a{k + 1}": value for k, value in enumerate(a)}
    params |= {f"b{k}": value for k, value in enumerate(b)}
    return lstat.model(f"carma({len(a)},{len(b)})"), params | {"variance": variance}


OSCILLATOR = lstat.StateSpace(oscillator, {"damping": (0.01, 5), "frequency": (0.05, 3)})
CASCADE = lstat.StateSpace(cascade, {"rate": (0.02, 1.5), "gain": (-0.5, 4), "noise": (0.1, 10)})

NAMED_CASES = {
    "ou": (lstat.model("ou"), {"a": 0.5, "variance": 0.2}),
    "slow ou": (lstat.model("ou"), {"a": 0.004, "variance": 3.0}),
    "two_rate": (lstat.model("two_rate"), {"theta1": -0.45, "theta2": -3.1, "variance": 0.8}),
    "ma root near 1": (lstat.model("two_rate"), {"theta1": -0.01, "theta2": -1.2, "variance": 1.0}),
    "real (2,0)": carma([-0.3, -1.5]),
    "complex (2,1)": carma([-0.2 + 1.1j, -0.2 - 1.1j], [-0.7], 2.0),
    "repeated (2,1)": carma([-0.6, -0.6], [-0.008]),
    "repeated (3,0)": carma([-0.8, -0.8, -0.8]),
    "mixed (3,2)": carma([-0.1, -0.5 + 2j, -0.5 - 2j], [-0.4, -1.5], 0.5),
    "(4,3)": carma([-0.2 + 0.5j, -0.2 - 0.5j, -0.3 + 2j, -0.3 - 2j], [-1, -0.2 + 1j, -0.2 - 1j]),
    "(6,2)": carma([-0.3, -2, -0.4 + 1j, -0.4 - 1j, -0.2 + 2.5j, -0.2 - 2.5j], [-0.5, -3]),
    "user": (OSCILLATOR, {"damping": 0.3, "frequency": 1.2, "variance": 1.5}),
    "user called back": (CASCADE, {"rate": 0.3, "gain": 1.5, "noise": 0.7}),
}
