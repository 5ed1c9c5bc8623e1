"""The recording grid and the observation grid of a scenario at one N, on the axis N·t."""

import math
from dataclasses import dataclass
from fractions import Fraction

from lstat.models.formulas import Formula
from lstat.study.config import Sampling, Simulation

MOST_POINTS = 200_000_000
_POISSON_FINENESS = 16
_FINEST_DIVISION = 64


@dataclass(frozen=True)
class Grids:
    spacing: float  # N δ_N
    lag: float  # Δ
    step: float  # of the observations; it divides both
    recording_step: float
    recorded: int
    first: int  # the recorded point that is observed first
    stride: int
    observed: int


def in_N(formula: str, N: int, key: str) -> float:
    """The value of a formula in N, which must be positive."""
    try:
        value = float(Formula(formula, variable="N")(N))
    except ValueError as error:
        raise ValueError(f"`{key}`: {error}") from None
    if not 0 < value < math.inf:
        raise ValueError(f"`{key}` is {value:g}, but must be positive.")
    return value


def rounded(value: float) -> float:
    """To 13 digits, so that N * (1 / N) is 1 and a formula's spelling does not show in a key."""
    return float(f"{value:.13g}")


def spacing_of(sampling: Sampling, N: int) -> float:
    return rounded(N * in_N(sampling.delta, N, "sampling.delta"))


def check_scheme(sampling: Sampling, sizes: list[int]) -> None:
    first, *_, last = spacings = [spacing_of(sampling, N) for N in (*sizes, 4 * max(sizes))]
    if sampling.scheme == "O1" and len(sizes) > 1 and len(set(spacings[:-1])) > 1:
        raise ValueError(
            f"under O1, N·δ_N is constant, but `sampling.delta` = {sampling.delta} makes it vary. "
            "Write it as a number over N, or set `sampling.scheme: O2`."
        )
    if sampling.scheme == "O2" and last <= first:
        raise ValueError(
            f"under O2, N·δ_N grows with N, which it does not for `sampling.delta` = "
            f"{sampling.delta}. Try 1/sqrt(N), or set `sampling.scheme: O1`."
        )
    if sampling.times == "poisson" and (sampling.lag or sampling.scheme == "O2"):
        raise ValueError("Poisson times lie on no grid, so `sampling.lag` and O2 do not apply.")


def lay_out(simulation: Simulation, sampling: Sampling, N: int) -> Grids:
    spacing = spacing_of(sampling, N)
    lag = sampling.lag or (spacing if sampling.scheme == "O1" else 1.0)
    shorter, longer = sorted((spacing, lag))
    ratio = Fraction(longer / shorter).limit_denominator(_FINEST_DIVISION)
    if not math.isclose(ratio, longer / shorter, rel_tol=1e-9):
        raise ValueError(
            f"N·δ_N = {spacing:g} and the lag {lag:g} lie on no common grid. "
            "Round in the formula, as in `delta: round(sqrt(N)) / N`."
        )
    step = rounded(shorter / ratio.denominator)
    recording = step / (_POISSON_FINENESS if sampling.times == "poisson" else 1)
    if simulation.step:
        recording = rounded(in_N(simulation.step, N, "simulation.step"))
    stride = round(step / recording)
    if not math.isclose(stride * recording, step, rel_tol=1e-9):
        raise ValueError(
            f"`simulation.step` = {recording:g} does not divide the observations' step {step:g}."
        )
    if sampling.times == "poisson" and stride < 2:
        raise ValueError("Poisson times need a `simulation.step` below the observations' step.")

    (begin, end), (low, high) = simulation.span, sampling.span or simulation.span
    if not begin <= low < high <= end:
        raise ValueError(
            f"a span is [first, last], and `sampling.span` = [{low:g}, {high:g}] must lie within "
            f"`simulation.span` = [{begin:g}, {end:g}]."
        )
    if (end - begin) * N / recording > MOST_POINTS:
        raise ValueError(
            f"a path would have {(end - begin) * N / recording:.3g} points, and the limit is "
            f"{MOST_POINTS:,}. Lower N or shorten `simulation.span`."
        )
    recorded = 1 + math.floor(rounded((end - begin) * N / recording))
    first = math.ceil(rounded((low - begin) * N / recording))
    observed = 1 + (math.floor(rounded((high - begin) * N / recording)) - first) // stride
    if observed < 10:
        raise ValueError(f"there are only {observed} observations. Lower `sampling.delta`.")
    return Grids(spacing, lag, step, recording, recorded, first, stride, observed)
