"""Centred Lévy processes L: their increments, and the cumulants of L(1)."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from typing import Any

import numpy as np

from lstat.models.formulas import as_number

_JUMPS_AT_ONCE = 1 << 20


class Noise(ABC):
    """A centred Lévy process. A law of your own defines these two methods. Laws add with ``+``."""

    @abstractmethod
    def cumulant(self, order: int) -> float:
        """The cumulant of L(1) of an order from 2 up. That of L(h) is h times as large."""

    @abstractmethod
    def increments(self, rng: np.random.Generator, durations: np.ndarray) -> np.ndarray:
        """One independent draw of L(h) for each h in the one-dimensional ``durations``."""

    def __add__(self, other: Any) -> "Noise":
        return as_noise([self, other])


class _Parametric(Noise):
    """A built-in law: a dataclass whose numbers are checked when it is made."""

    _positive: tuple[str, ...] = ()
    _signed: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in self._positive + self._signed:
            label = f"{name} of the {type(self).__name__} noise"
            value = as_number(getattr(self, name), label)
            if name in self._positive and value <= 0:
                raise ValueError(f"{label} must be positive, not {value:g}")
            setattr(self, name, value)


@dataclass
class Gaussian(_Parametric):
    """Brownian motion."""

    variance: float = 1.0
    _positive = ("variance",)

    def cumulant(self, order: int) -> float:
        return self.variance if order == 2 else 0.0

    def increments(self, rng: np.random.Generator, durations: np.ndarray) -> np.ndarray:
        from lstat.models.noise_draws import standard_normals  # reading a config needs no numba

        return np.sqrt(self.variance * durations) * standard_normals(rng, len(durations))


@dataclass
class NIG(_Parametric):
    """Normal inverse Gaussian: SciPy's ``norminvgauss(a=αδ, b=βδ, scale=δ)``, less its mean."""

    alpha: float = 3.0
    beta: float = 1.0
    delta: float = 2.0
    _positive, _signed = ("alpha", "delta"), ("beta",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if abs(self.beta) >= self.alpha:
            raise ValueError(f"NIG noise needs |beta| < alpha, not {self.beta:g}, {self.alpha:g}")

    def cumulant(self, order: int) -> float:
        # Taylor coefficients of √(α² - (β + s)²), found by squaring the series.
        square = {1: -2 * self.beta, 2: -1.0}
        root = [math.sqrt(self.alpha**2 - self.beta**2)]
        for n in range(1, order + 1):
            cross = sum(root[k] * root[n - k] for k in range(1, n))
            root.append((square.get(n, 0.0) - cross) / (2 * root[0]))
        return -self.delta * math.factorial(order) * root[order] if order > 1 else 0.0

    def increments(self, rng: np.random.Generator, durations: np.ndarray) -> np.ndarray:
        from lstat.models.noise_draws import nig_increments

        return nig_increments(rng, durations, self.alpha, self.beta, self.delta)


@dataclass
class Gamma(_Parametric):
    """The gamma process, L(h) ~ Gamma(shape·h, rate), less its mean."""

    shape: float = 1.0
    rate: float = 1.0
    _positive = ("shape", "rate")

    def cumulant(self, order: int) -> float:
        return math.factorial(order - 1) * self.shape / self.rate**order if order > 1 else 0.0

    def increments(self, rng: np.random.Generator, durations: np.ndarray) -> np.ndarray:
        shapes = self.shape * durations
        return (rng.standard_gamma(shapes) - shapes) / self.rate


@dataclass
class VarianceGamma(_Parametric):
    """θG + σW(G), less its mean, where the gamma clock G(1) has mean 1 and variance ν."""

    sigma: float = 1.0
    nu: float = 1.0
    theta: float = 0.0
    _positive, _signed = ("sigma", "nu"), ("theta",)

    def cumulant(self, order: int) -> float:
        # The process is a difference of two gamma processes, with these scales.
        drift = self.theta * self.nu / 2
        spread = math.sqrt(drift**2 + self.sigma**2 * self.nu / 2)
        powers = (drift + spread) ** order + (drift - spread) ** order
        return math.factorial(order - 1) * powers / self.nu if order > 1 else 0.0

    def increments(self, rng: np.random.Generator, durations: np.ndarray) -> np.ndarray:
        clock = self.nu * rng.standard_gamma(durations / self.nu)
        return self.theta * (clock - durations) + Gaussian(self.sigma**2).increments(rng, clock)


@dataclass
class CompoundPoisson(_Parametric):
    """Jumps at ``rate`` a unit of time, less their mean.

    ``jumps`` is a number, a frozen SciPy distribution, or the name of one with its arguments,
    such as ``{"law": "exponential", "scale": 2}``.
    """

    rate: float = 1.0
    jumps: Any = "normal"
    _positive = ("rate",)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._sizes = _jump_law(self.jumps)
        if not 0 < self.cumulant(2) < math.inf:
            raise ValueError(
                f"the jumps {self.jumps!r} have no finite, positive second moment; "
                "check their arguments or choose a law with lighter tails"
            )
        self._drift = self.rate * float(self._sizes.moment(1))

    def cumulant(self, order: int) -> float:
        return self.rate * float(self._sizes.moment(order)) if order > 1 else 0.0

    def increments(self, rng: np.random.Generator, durations: np.ndarray) -> np.ndarray:
        # Jumps are scattered over the durations laid end to end, so rare jumps cost little.
        ends, totals = np.cumsum(durations), -self._drift * durations
        length = np.sum(durations)
        count = rng.poisson(self.rate * length)
        for done in range(0, count, _JUMPS_AT_ONCE):
            size = min(_JUMPS_AT_ONCE, count - done)
            owners = np.searchsorted(ends[:-1], np.sort(rng.random(size)) * length, side="right")
            totals += np.bincount(owners, self._sizes.rvs(size=size, random_state=rng), ends.size)
        return totals


@dataclass
class Sum(Noise):
    """Independent processes added up."""

    parts: tuple[Noise, ...]

    def cumulant(self, order: int) -> float:
        return sum(part.cumulant(order) for part in self.parts)

    def increments(self, rng: np.random.Generator, durations: np.ndarray) -> np.ndarray:
        return np.sum([part.increments(rng, durations) for part in self.parts], axis=0)


LAWS: dict[str, Any] = {
    "gaussian": Gaussian,
    "nig": NIG,
    "variance_gamma": VarianceGamma,
    "gamma": Gamma,
    "compound_poisson": CompoundPoisson,
}
_LAW_ALIASES = {"normal": "gaussian", "brownian": "gaussian", "vg": "variance_gamma"}
_SCIPY_NAMES = {"normal": "norm", "gaussian": "norm", "exponential": "expon", "student": "t"}


def as_noise(spec: Any) -> Noise:
    """A law from its name, ``{"law": name, **arguments}``, a list to add up, or an object."""
    if isinstance(spec, _Parametric | Sum):
        return spec
    if isinstance(spec, list | tuple) and spec:
        parts = tuple(as_noise(part) for part in spec)
        if all(type(part) is Gaussian for part in parts):
            return Gaussian(sum(part.cumulant(2) for part in parts))
        return Sum(parts) if len(parts) > 1 else parts[0]
    if isinstance(spec, str | Mapping):
        return _built_in(*_name_and_arguments(spec))
    if hasattr(spec, "cumulant") and hasattr(spec, "increments"):
        return _checked(spec() if isinstance(spec, type) else spec)
    raise ValueError(
        f"noise is one of {', '.join(LAWS)}, a list of them, or an object with the methods "
        f"cumulant(order) and increments(rng, durations), not {spec!r}"
    )


def _name_and_arguments(spec: str | Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    arguments = {"law": spec} if isinstance(spec, str) else dict(spec)
    if "law" not in arguments:
        raise ValueError(f"{spec!r} names no law; add the key 'law'")
    return "_".join(str(arguments.pop("law")).lower().replace("-", " ").split()), arguments


def _built_in(name: str, arguments: dict[str, Any]) -> Noise:
    law = LAWS.get(_LAW_ALIASES.get(name, name))
    if law is None:
        raise ValueError(f"there is no noise law {name!r}; choose from {', '.join(LAWS)}")
    known = [field.name for field in fields(law) if field.default is not MISSING]
    for key in arguments:
        if key not in known:
            raise ValueError(
                f"{name} noise takes {', '.join(known)}, not {key!r} (every law is centred)"
            )
    return law(**arguments)  # type: ignore[no-any-return]


def _jump_law(spec: Any) -> Any:
    if hasattr(spec, "rvs") and hasattr(spec, "moment"):
        return spec
    from scipy import stats  # slow to import, and no other law needs it

    if not isinstance(spec, str | Mapping):
        return stats.rv_discrete(values=([as_number(spec, "the jump size")], [1.0]))
    name, arguments = _name_and_arguments(spec)
    family = getattr(stats, _SCIPY_NAMES.get(name, name), None)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise ValueError(
            f"there is no jump law {name!r}; use normal, exponential, laplace, uniform "
            "or another name from scipy.stats"
        )
    synonyms = {"norm": {"mean": "loc", "std": "scale"}, "expon": {"mean": "scale"}}
    rename = synonyms.get(family.name, {})
    numbers = {rename.get(key, key): as_number(value, key) for key, value in arguments.items()}
    try:
        return family(**numbers)
    except TypeError:
        takes = ", ".join(filter(None, [family.shapes, "loc", "scale"]))
        raise ValueError(f"{name} jumps take {takes}, not {list(arguments)}") from None


def _checked(law: Any) -> Any:
    """Refuse a user's law whose draws plainly contradict its cumulants."""
    name, variance, count = type(law).__name__, float(law.cumulant(2)), 4096
    if not 0 < variance < math.inf:
        raise ValueError(f"{name}.cumulant(2) must be a positive, finite variance, not {variance}")
    kurtosis = float(law.cumulant(4)) / variance**2
    # Long enough for the draws' own excess kurtosis to be below one.
    duration = 2.0 + (kurtosis if 0 < kurtosis < math.inf else 0.0)
    draws = np.asarray(law.increments(np.random.default_rng(0), np.full(count, duration)))
    if draws.shape != (count,) or not np.isfinite(draws).all():
        raise ValueError(f"{name}.increments must return one finite number for each duration")
    standardised = draws / math.sqrt(variance * duration)
    if abs(standardised.mean()) > 6 * max(1.0, standardised.std()) / math.sqrt(count):
        raise ValueError(
            f"{name} is not centred: its mean is about {draws.mean() / duration:.3g} a unit of "
            "time; subtract the mean times the duration in increments"
        )
    if math.isfinite(kurtosis) and abs(standardised.var() - 1) > 8 * math.sqrt(3 / count):
        raise ValueError(
            f"{name}.cumulant(2) is {variance:.3g}, but its increments have a variance of about "
            f"{draws.var() / duration:.3g} a unit of time; correct one of the two"
        )
    return law
