"""Paths of a time-varying Lévy-driven state space model."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lstat.compiled import in_threads
from lstat.models.catalogue import model as as_model
from lstat.models.family import StateSpace
from lstat.models.formulas import as_number
from lstat.models.noise import Gaussian, as_noise
from lstat.models.noise_draws import standard_normals
from lstat.simulation import schemes
from lstat.simulation.process import Process
from lstat.simulation.recursion import advance, noise_durations
from lstat.simulation.tables import Table, single_step, tabulate

if TYPE_CHECKING:
    import pandas as pd

Seed = np.random.SeedSequence | np.random.Generator | int | None

TOLERANCE = 1e-3
MAX_RATIO = 100_000
TABLE_BYTES = 256 << 20  # tables beyond this are rebuilt for each path
_SEGMENT = 1 << 19
_NO_NOISE = np.empty(0)


class Simulator:
    """Draws paths of one process at fixed times; what all paths share is worked out once.

    The arguments are those of :func:`simulate`.
    """

    def __init__(
        self,
        model: str | StateSpace,
        curves: Mapping[str, Any],
        times: ArrayLike,
        *,
        N: float = 1,
        noise: Any = "gaussian",
        start: str = "stationary",
        scheme: str = "auto",
        ratio: int = 1000,
        tolerance: float = TOLERANCE,
    ) -> None:
        self.N, tolerance = as_number(N, "N"), as_number(tolerance, "tolerance")
        _check_options(self.N, start, scheme, ratio, tolerance)
        self.model, self.noise, self.times = as_model(model), as_noise(noise), _as_times(times)
        gaussian = type(self.noise) is Gaussian
        # Gaussian steps are driven by standard normals, whatever the law's own variance.
        variance = self.noise.cumulant(2)
        if "variance" in self.model.parameters and isinstance(curves, Mapping):
            curves = {"variance": variance, **curves}
        if gaussian:
            self.noise, variance = Gaussian(), 1.0
        self._process = Process(self.model, curves, self.N, variance, self.times[0])
        self._standard_normal = gaussian and scheme == "auto"
        self._accuracy = max(tolerance * (1e-4 if gaussian else 1e-3), 1e-13)

        rule = partial(
            schemes.gaussian if gaussian else schemes.quadrature, N=self.N, tolerance=tolerance
        )
        self._start = self._stationary_start(rule) if start == "stationary" else None
        self._batch = 8192 // self.model.order
        self._segment = _SEGMENT // max(1, self.model.order**2 // 4)
        if scheme == "euler":
            rule = partial(schemes.euler, N=self.N, ratio=int(ratio))
            self._batch = max(1, 2**20 // self.model.order**2 // max(128, int(ratio)))
            self._segment = int(np.clip(8 * _SEGMENT // ratio, 16, self._segment))
        self._scheme = partial(rule, self._process.coefficients)
        self._kept: dict[int, list[Table]] = {}
        self._bytes_built = 0

    def truth(self, t: ArrayLike) -> np.ndarray:
        """The parameters at the rescaled times ``t``: a row a time, a column a parameter."""
        return np.column_stack([curve(np.ravel(t)) for curve in self._process.curves.values()])

    def path(self, seed: Seed = None) -> np.ndarray:
        """Y at the simulator's times. The same seed gives the same path on any number of threads.

        Segments of time have their own random streams and start from a zero state, so they can
        run side by side. The model is linear, so each one's true start is added afterwards.
        """
        root = _as_seed(seed)
        path = np.empty(self.times.size)
        state, path[0] = np.zeros(self.model.order), 0.0
        if self._start is not None:
            state = self._drive([self._start], _child(root, 0), path)

        def from_zero(first: int) -> np.ndarray:
            return self._drive(self._tables(first), _child(root, 1 + first), path[first + 1 :])

        firsts = range(0, self.times.size - 1, self._segment)
        for first, end in zip(firsts, in_threads(from_zero, firsts), strict=True):
            floor = 1e-20 * np.abs(state).max()
            for table in self._tables(first) if floor else []:
                advance(*table[:3], _NO_NOISE, state, path[first + 1 :], floor)
                if not state.any():
                    break
            if not np.isfinite([state, end]).all():
                raise ValueError(
                    f"the path overflows after t = {self.times[first]:g}: "
                    "A(t) is not stable there; change the curves"
                )
            state += end
        return path

    def _tables(self, first: int) -> Iterator[Table]:
        """The tables of the segment that begins at step ``first``, kept while there is room."""
        if first in self._kept:
            yield from self._kept[first]
            return
        times = self.times[first : first + self._segment + 1]
        tables: list[Table] = []
        for table in tabulate(self._process, self._scheme, times, self._accuracy, self._batch):
            self._bytes_built += table.nbytes
            tables = [*tables, table] if self._bytes_built <= TABLE_BYTES else []
            yield table
        if tables:
            self._kept[first] = tables

    def _drive(
        self, tables: Iterable[Table], seed: np.random.SeedSequence, path: np.ndarray
    ) -> np.ndarray:
        rng = np.random.Generator(np.random.SFC64(seed))
        state = np.zeros(self.model.order)
        for table in tables:
            for strips, size in table.blocks:
                if self._standard_normal:
                    noise = standard_normals(rng, size)
                else:
                    noise = self.noise.increments(rng, noise_durations(strips, table.nodes, size))
                    noise = np.ascontiguousarray(noise, dtype=float).reshape(size)
                advance(strips, table.heads, table.nodes, noise, state, path, -1.0)
        return state

    def _stationary_start(self, rule: Any) -> Table:
        """One step from the distant past, with the coefficients held at their first values."""
        first = self.times[:1]
        A, B, C = (matrix[0] for matrix in self._process.coefficients(first))
        decay = -np.linalg.eigvals(A).real.max()
        if decay <= 0:
            raise ValueError(
                f"the model has no stationary law at t = {first[0]:g}, where A has an eigenvalue "
                f"with real part {0.0 - decay:g}; change the curves or use start='zero'"
            )

        def frozen(t: np.ndarray) -> tuple[np.ndarray, ...]:
            return tuple(np.broadcast_to(matrix, t.shape + matrix.shape) for matrix in (A, B, C))

        speed = np.abs(A).sum(1).max()
        if type(self.noise) is Gaussian and speed < 1e8 * decay:  # doubling amplifies rounding
            step = rule(frozen, first[:, None], np.array([1 / speed]))
            return single_step(schemes.repeated(step))
        return single_step(rule(frozen, first[:, None], np.array([100 / decay])))


def simulate(
    model: str | StateSpace,
    curves: Mapping[str, Any],
    times: ArrayLike,
    *,
    N: float = 1,
    noise: Any = "gaussian",
    start: str = "stationary",
    seed: Seed = None,
    scheme: str = "auto",
    ratio: int = 1000,
    tolerance: float = TOLERANCE,
    paths: int | None = None,
) -> "pd.Series | pd.DataFrame":
    """Simulate dX = A(s/N) X ds + C(s/N) dL, Y = B(s/N)'X at the times s = N·``times``.

    Args:
        model: ``"ou"``, ``"two_rate"``, ``"carma(p,q)"`` or a ``StateSpace``.
        curves: for each parameter a number, a formula in t, a table or a function. Without a
            curve for ``variance``, the noise law's own variance holds.
        times: increasing rescaled times t, evenly spaced or not.
        N: how much faster the dynamics run than the curves.
        noise: a law's name, ``{"law": name, ...}``, a list of laws to add up, or a law object.
        start: ``"zero"``, or the ``"stationary"`` law of the coefficients at the first time.
        scheme: ``"auto"`` is exact for Gaussian noise and a quadrature for any other;
            ``"euler"`` takes ``ratio`` Euler-Maruyama steps between two times.
        tolerance: the quadrature's relative error in the cumulants of order 2 to 4.
        paths: how many independent paths to return, as the columns of a DataFrame.

    Returns:
        A Series indexed by N·``times``, ready for ``lstat.fit``.
    """
    import pandas as pd  # a study's ranks use Simulator alone and start faster without it

    if paths is not None and not (isinstance(paths, int | np.integer) and paths >= 1):
        raise ValueError(f"paths must be a whole number from 1 up, not {paths!r}")
    root = _as_seed(seed)
    times = np.asarray(times).view()
    times.flags.writeable = False  # spares the copy that guards a Simulator against later edits
    simulator = Simulator(
        model,
        curves,
        times,
        N=N,
        noise=noise,
        start=start,
        scheme=scheme,
        ratio=ratio,
        tolerance=tolerance,
    )
    index = pd.Index(simulator.N * simulator.times, name="time", copy=False)
    if paths is None:
        return pd.Series(simulator.path(root), index, name="y", copy=False)
    values = np.empty((paths, index.size))

    def fill(rows: range) -> None:
        for row in rows:
            values[row] = simulator.path(_child(root, row))

    fill(range(1))  # builds the tables
    if _SEGMENT // 32 <= index.size <= _SEGMENT:  # shorter paths would only queue for the GIL
        in_threads(fill, [range(row, row + 1) for row in range(1, paths)])
    else:
        fill(range(1, paths))
    return pd.DataFrame(values.T, index, pd.RangeIndex(paths, name="path"), copy=False)


def _check_options(N: float, start: str, scheme: str, ratio: int, tolerance: float) -> None:
    if N <= 0:
        raise ValueError(f"N must be positive, not {N:g}")
    if start not in ("stationary", "zero"):
        raise ValueError(f"start is 'stationary' or 'zero', not {start!r}")
    if scheme not in ("auto", "euler"):
        raise ValueError(f"scheme is 'auto' or 'euler', not {scheme!r}")
    if not (1 <= as_number(ratio, "ratio") <= MAX_RATIO and ratio == int(ratio)):
        raise ValueError(f"ratio must be a whole number from 1 to {MAX_RATIO:,}, not {ratio!r}")
    if not 1e-10 <= tolerance <= 0.1:
        raise ValueError(f"tolerance must lie between 1e-10 and 0.1, not {tolerance:g}")


def _as_times(times: ArrayLike) -> np.ndarray:
    given = np.asarray(times)
    if given.dtype.kind not in "iuf" or given.ndim != 1 or given.size == 0:
        raise ValueError("times must be a sequence of numbers, such as numpy.arange(1000)")
    values = np.array(given, dtype=float, order="C", copy=given.flags.writeable or None)
    values.flags.writeable = False
    rising = values[1:] > values[:-1]
    if not (rising.all() and np.isfinite(values[[0, -1]]).all()):
        if not np.isfinite(values).all():
            raise ValueError("times must be finite; drop the missing ones")
        k = np.argmin(rising)
        raise ValueError(
            f"times must increase, but {values[k + 1]:g} follows {values[k]:g}; "
            "sort them and drop repeats"
        )
    return values


def _as_seed(seed: Seed) -> np.random.SeedSequence:
    if isinstance(seed, np.random.SeedSequence):
        return seed
    if isinstance(seed, np.random.Generator):
        return np.random.SeedSequence(seed.integers(2**63, size=4).tolist())
    try:
        return np.random.SeedSequence(seed)
    except (TypeError, ValueError):
        raise ValueError(f"seed must be a whole number from 0 up, not {seed!r}") from None


def _child(seed: np.random.SeedSequence, number: int) -> np.random.SeedSequence:
    """Like ``spawn``, which would change the parent and so the next path drawn from it."""
    return np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, number))
