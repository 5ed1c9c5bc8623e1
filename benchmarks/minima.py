"""``python -m benchmarks.minima [wide|free|random] [COUNT]``: is the global minimum found?

The reference is differential evolution on the same contrast, run until its population agrees to
1e-10 or for 2,000 generations.
"""

import sys
from itertools import cycle, product

import numpy as np

import lstat

WIDE_BOX = {"theta1": (-0.99, -0.01), "theta2": (-10, -1.01)}
TRUTHS = [(-0.5, -3.0), (-0.9, -1.3), (-0.05, -2.0), (-0.2, -8.0), (-0.02, -1.1)]
ORDERS = [(p, q) for p in range(1, 5) for q in range(p)]


def excess(y, **options):
    """The default fit, and by how much its contrast exceeds differential evolution's."""
    fit = lstat.fit(y, mean="zero", **options)
    evolved = lstat.fit(y, mean="zero", search="evolution", **options)
    return fit, (fit.objective() - evolved.objective()).to_numpy()


def wide(count=1000, seed=0):
    """two_rate on a box with wide plateaus, in disjoint windows of 801 points."""
    cases = list(product(TRUTHS, ("qml", "whittle"), ("rectangular", "epanechnikov")))
    each, gaps = max(1, count // len(cases)), []
    for index, ((slow, fast), method, kernel) in enumerate(cases):
        curves = {"theta1": slow, "theta2": fast, "variance": 0.2}
        y = lstat.simulate("two_rate", curves, np.arange(801 * each), seed=1000 * seed + index)
        options = {"method": method, "kernel": kernel, "at": 400 + 801 * np.arange(each)}
        gaps.append(excess(y, model="two_rate", bandwidth=400, bounds=WIDE_BOX, **options)[1])
    return np.concatenate(gaps)


def free(count=1000, seed=0):
    """two_rate without bounds, at random rates, in disjoint windows of 801 or 3,201 points."""
    rng, gaps = np.random.default_rng(seed), []
    for _, (m, method) in zip(range(count // 10), cycle(product((400, 1600), ("qml", "whittle")))):
        rates = {"theta1": -np.exp(rng.uniform(-6, 0)), "theta2": -np.exp(rng.uniform(-0.5, 2.2))}
        y = lstat.simulate("two_rate", rates, np.arange(10 * (2 * m + 1)), seed=rng)
        at = m + (2 * m + 1) * np.arange(10)
        gaps.append(excess(y, model="two_rate", method=method, bandwidth=m, at=at)[1])
    return np.concatenate(gaps)


def stable_polynomial(degree, rng):
    """Decay rates from 0.03 to 3, log-uniform; half the pairs oscillate, up to frequency 3."""
    roots = []
    while len(roots) < degree:
        rate = np.exp(rng.uniform(np.log(0.03), np.log(3)))
        if degree - len(roots) > 1 and rng.random() < 0.5:
            root = complex(-rate, rng.uniform(0.1, 3))
            roots += [root, root.conjugate()]
        else:
            roots.append(-rate)
    return np.atleast_1d(np.poly(roots)).real[1:]


def random_model(p, q, rng):
    """A CARMA model's name and parameters, and 1,001 observations on a scale from 1e-9 to 1e9."""
    name, scale = f"carma({p},{q})", 10 ** rng.uniform(-9, 9)
    values = [*stable_polynomial(p, rng), *stable_polynomial(q, rng)[::-1], scale**2]
    params = dict(zip(lstat.model(name).parameters, values, strict=True))
    return (
        name,
        params,
        lstat.simulate(name, params, np.arange(1001), seed=int(rng.integers(2**32))),
    )


def random(count=500, seed=0):
    """Rows of the excess over differential evolution and over the truth, for random models."""
    rng, rows = np.random.default_rng(seed), []
    for _, (p, q) in zip(range(count), cycle(ORDERS)):
        name, params, y = random_model(p, q, rng)
        fit, gap = excess(y, model=name, bandwidth=500, at=[500])
        rows.append([gap[0], (fit.objective() - fit.objective(params)).iloc[0]])
    return np.array(rows).T


def report(name, gaps):
    worse = {limit: int(np.sum(~(gaps <= limit))) for limit in (1e-6, 1e-4, 1e-3)}
    print(f"{name}: of {len(gaps)}, worse by more than {worse}; at worst by {gaps.max():.1e};")
    print(f"  better by more than 1e-6 in {np.sum(gaps < -1e-6)}")


if __name__ == "__main__":
    settings = [int(argument) for argument in sys.argv[2:]]
    wanted = sys.argv[1:2] or ["wide", "free", "random"]
    if "wide" in wanted:
        report("wide box, against evolution", wide(*settings))
    if "free" in wanted:
        report("no bounds, against evolution", free(*settings))
    if "random" in wanted:
        against_evolution, against_truth = random(*settings)
        report("random models, against evolution", against_evolution)
        report("random models, against the truth", against_truth)
