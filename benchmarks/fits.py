"""Likelihood fits against celerite2, and least squares against NumPy and pandas."""

from functools import partial

import numpy as np
import pandas as pd

import lstat
from benchmarks import celerite
from benchmarks.timing import cpu_seconds

PEER = "celerite2 + L-BFGS-B"
PEER_WINDOWS = slice(5, None, 15)
TWO_RATE = {"theta1": "-0.35 - 0.12*sin(t/430)", "theta2": "-2.9 - 0.3*cos(t/600)", "variance": 0.6}
BOX = {"theta1": (-0.7, -0.1), "theta2": (-5, -2)}
CARMA = {
    "carma(2,0)": [0.9, 0.6],
    "carma(2,1)": [0.7, 1.5, 0.9],
    "carma(3,1)": [1.3, 2.9, 0.8, 1.1],
    "carma(3,2)": [0.95, 3.3, 1.05, 0.6, 1.9],
    "carma(4,3)": [1.1, 4.6, 2.3, 2.0, 1.3, 2.0, 1.6],
}


def constant(model, values, times, seed=7):
    curves = dict(zip(lstat.model(model).parameters, [*values, 1.0], strict=True))
    return lstat.simulate(model, curves, times, seed=seed)


def series(count):
    """An OU path whose rate swings once, at any length."""
    times = np.linspace(0, 2000, count)
    path = lstat.simulate("ou", {"a": "0.5 + 0.3*sin(t/300)"}, times, N=(count - 1) / 2000, seed=2)
    return path.to_numpy()


def against_celerite(name, y, model, truth, half_width, at, bounds=None, **options):
    """Seconds a window. ``truth(u)`` is where celerite2 starts."""
    options |= {"model": model, "bandwidth": half_width, "at": at, "mean": "zero", "bounds": bounds}
    ours = cpu_seconds(lambda: lstat.fit(y, **options).params) / len(at)
    windows = [y.loc[u - half_width : u + half_width].dropna() for u in at[PEER_WINDOWS]]
    jobs = [
        partial(
            celerite.fit,
            model,
            w.index.to_numpy(float),
            w.to_numpy(),
            truth(u),
            bounds and list(bounds.values()),
        )
        for u, w in zip(at[PEER_WINDOWS], windows, strict=True)
    ]
    answers = []
    theirs = cpu_seconds(lambda: answers.append([job() for job in jobs]), repeats=1) / len(jobs)
    # celerite2 has no kernel, so the answers are compared under the rectangular one.
    flat = lstat.fit(y, **options | {"kernel": "rectangular"}).params.iloc[PEER_WINDOWS]
    gaps = [
        lstat.loglikelihood(w, model, dict(zip(flat, answer, strict=True)))
        - lstat.loglikelihood(w, model, dict(row))
        for w, answer, (_, row) in zip(windows, answers[-1], flat.iterrows(), strict=True)
    ]
    assert np.median(np.abs(gaps)) < 0.5, f"{name}: log-likelihoods differ by {gaps}"
    return name, PEER, theirs, ours


def two_rate():
    for N in (1, 16, 256):
        y = lstat.simulate("two_rate", TWO_RATE, np.arange(2000 * N + 1) / N, N=N, seed=N)
        m, at = 400 * int(N**0.5), N * np.linspace(400, 1600, 101)

        def truth(u, N=N):
            return [-0.35 - 0.12 * np.sin(u / N / 430), -2.9 - 0.3 * np.cos(u / N / 600)]

        for method in ("qml", "whittle"):
            for kernel in ("rectangular", "epanechnikov"):
                name = f"two_rate {method}, {kernel}, {2 * m + 1:,} points"
                yield against_celerite(
                    name, y, "two_rate", truth, m, at, BOX, method=method, kernel=kernel
                )
        name = f"two_rate without bounds, {2 * m + 1:,} points"
        yield against_celerite(name, y, "two_rate", truth, m, at)


def carma():
    for m in (500, 3000):
        for model, values in CARMA.items():
            y, at = constant(model, values, np.arange(8 * m + 1)), np.linspace(m, 7 * m, 101)
            yield against_celerite(
                f"{model}, {2 * m + 1:,} points", y, model, lambda _, v=values: v, m, at
            )


def uneven():
    rng, m = np.random.default_rng(3), 1500
    at, irregular = np.linspace(m, 7 * m, 101), np.cumsum(rng.exponential(size=8 * m))
    for model, values in (("ou", [0.3]), ("carma(2,1)", CARMA["carma(2,1)"])):
        gapped = constant(model, values, np.arange(8 * m)).where(rng.random(8 * m) > 0.3)
        for kind, y in (
            ("30 % missing", gapped),
            ("Poisson times", constant(model, values, irregular)),
        ):
            yield against_celerite(f"{model}, {kind}", y, model, lambda _, v=values: v, m, at)


def default_fit():
    for count in (2000, 50_000):
        values, times = series(count), np.arange(count, dtype=float)
        ours = cpu_seconds(lambda y=values: lstat.fit(y).conf_int())
        name = f"default fit with intervals, {count:,} points"
        yield (
            name,
            "one constant celerite2 fit",
            cpu_seconds(partial(celerite.fit, "ou", times, values, [0.5])),
            ours,
        )
        yield (
            name,
            "lstat at a fixed bandwidth",
            cpu_seconds(lambda y=values: lstat.fit(y, bandwidth=len(y) / 8).params),
            ours,
        )


def least_squares():
    y, m = constant("ou", [0.4], np.arange(512_000)).to_numpy(), 6400
    at, x = 102_400 + 3072 * np.arange(101), np.arange(-m, m + 1) / m

    def dots(weights):
        rates = []
        for u in at:
            before, after = y[u - m : u + m + 1], y[u - m + 1 : u + m + 2]
            weighted = before if weights is None else weights * before
            rates.append(weighted @ after / (weighted @ before))
        return -np.log(rates)

    def rolling():
        series = pd.Series(y)
        products, squares = (
            part.rolling(2 * m + 1, center=True).sum()
            for part in (series * series.shift(-1), series**2)
        )
        return -np.log(products / squares)

    every = np.arange(len(y), dtype=float)
    for name, peer, theirs, kernel, times in (
        ("101 windows, rectangular", "NumPy dot products", partial(dots, None), "rectangular", at),
        (
            "101 windows, epanechnikov",
            "NumPy dot products",
            partial(dots, 1 - x**2),
            "epanechnikov",
            at,
        ),
        ("every point", "pandas rolling", rolling, "rectangular", every),
    ):

        def ours(kernel=kernel, times=times):
            return lstat.fit(
                y, method="ls", kernel=kernel, bandwidth=m, at=times, mean="zero"
            ).params

        expected = np.asarray(theirs())
        shared = np.isfinite(expected)
        np.testing.assert_allclose(ours()["a"].to_numpy()[shared], expected[shared], rtol=1e-9)
        yield (
            f"least squares on 512,000 points, {name}",
            peer,
            cpu_seconds(theirs),
            cpu_seconds(ours),
        )
    options = {"method": "ls", "kernel": "rectangular", "mean": "zero"}
    dates = pd.date_range("2000", periods=len(y), freq="min")
    for name, index, width in (("numbers", every, m), ("dates", dates, f"{m}min")):
        ours = partial(lstat.fit, pd.Series(y, index), bandwidth=width, at=index[at], **options)
        yield (
            f"101 rectangular windows of a Series indexed by {name}",
            "NumPy dot products, with no index",
            cpu_seconds(partial(dots, None)),
            cpu_seconds(lambda ours=ours: ours().params),
        )


def features():
    y = series(20_000)
    plain = partial(lstat.fit, y, bandwidth=2000)
    own = lstat.StateSpace(
        lambda a1, a2: ([[0, 1], [-a2, -a1]], [1, 0], [0, 1]), {"a1": (0.05, 9), "a2": (0.05, 9)}
    )
    smooth = partial(
        lstat.fit, constant("carma(2,0)", [0.9, 0.6], np.arange(20_000)), bandwidth=2000
    )
    yield (
        "a user's model",
        "the built-in one",
        *(cpu_seconds(partial(smooth, model=m)) for m in ("carma(2,0)", own)),
    )
    squares = lstat.Contrast(lambda y, step, a: (y[1:] - np.exp(-a * step) * y[:-1]) ** 2, memory=1)
    baseline = cpu_seconds(plain)
    for name, work in {
        "a user's contrast": partial(plain, method=squares),
        "Huber's contrast": partial(plain, method="huber"),
        "with standard errors": lambda: plain().std_err,
        "with simultaneous bands": lambda: plain().conf_int(simultaneous=True),
        "with the constancy test": lambda: plain().constancy_test(),
        "with 100 forecasts": lambda: plain().forecast(100),
    }.items():
        yield f"{name}, 20,000 points", "the plain fit", baseline, cpu_seconds(work, 1)


GROUPS = two_rate, carma, uneven, least_squares, default_fit, features
