"""The paper's optimiser, differential evolution, on the same compiled contrast."""

import numpy as np

from lstat.estimation.newton import CODE
from lstat.estimation.objective import contrast_at
from lstat.estimation.search import MakeSource, problem_for
from lstat.estimation.space import Space
from lstat.estimation.status import AT_A_BOUND, NOT_CONVERGED, OK
from lstat.estimation.windows import Windows


def evolve(space: Space, make: MakeSource, windows: Windows, generations: int = 2000) -> np.ndarray:
    """Rows as from ``search``. The population is seeded, so a rerun gives the same estimates."""
    from scipy.optimize import differential_evolution

    box, problem = space.box, problem_for(space, make(windows))

    def contrast(points: np.ndarray, w: int) -> np.ndarray:
        out = np.empty((2, len(points)))
        contrast_at(problem, windows, w, np.ascontiguousarray(points), out)
        space.reraise()
        return out

    best = np.full((len(windows.centres), len(space.axes) + 3), np.nan)
    best[:, CODE] = NOT_CONVERGED
    for w in np.flatnonzero(windows.codes == OK).tolist():
        result = differential_evolution(
            lambda x, w: np.nan_to_num(contrast(x.T, w)[0], nan=1e30),
            list(zip(box.lower, box.upper, strict=True)),
            args=(w,),
            maxiter=generations,
            tol=0,
            atol=1e-10,
            rng=0,
            polish=False,
            updating="deferred",
            vectorized=True,
        )
        held = np.minimum(result.x - box.lower, box.upper - result.x).min() < 1e-5
        code = NOT_CONVERGED if not result.success else AT_A_BOUND if held else OK
        best[w] = *result.x, *contrast(result.x[None], w)[:, 0], code
    return best
