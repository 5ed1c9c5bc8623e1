"""Inference for continuous-time locally stationary processes."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that importing lstat loads no numerical library.
_HOMES = {
    "fit": "lstat.fitting",
    "Fit": "lstat.results",
    "simulate": "lstat.simulation",
    "model": "lstat.models.catalogue",
    "StateSpace": "lstat.models.family",
    "Contrast": "lstat.estimation.contrasts",
    "innovations": "lstat.estimation.innovations",
    "loglikelihood": "lstat.estimation.innovations",
    "local_autocovariance": "lstat.spectra",
    "local_periodogram": "lstat.spectra",
    "read": "lstat.series.files",
    "load": "lstat.study.results",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lstat' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
