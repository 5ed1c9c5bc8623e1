"""One fit's curves as a flat table."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from lstat.results import Fit

_DERIVED = ("half_life", "mean", "volatility", "std")
_SUFFIXES = {"estimate": "", "std_err": "_se", "lower": "_lower", "upper": "_upper"}


def curve_table(fit: Fit, full: bool = False) -> pd.DataFrame:
    """Each parameter with its standard error, then the status.

    ``full`` adds 95 % intervals and the derived quantities.
    """
    curves = {name: parameter_curve(fit, name) for name in fit.params}
    if full:
        curves |= {name: fit.derived(name) for name in _DERIVED if name not in curves}
    columns = {
        f"{name}{_SUFFIXES[part]}": values.to_numpy()
        for name, curve in curves.items()
        for part, values in curve.items()
        if full or part in ("estimate", "std_err")
    }
    table = pd.DataFrame(columns | {"status": fit.status.to_numpy()}, fit.params.index)
    return table.rename_axis("time")


def parameter_curve(fit: Fit, name: str, simultaneous: bool = False) -> pd.DataFrame:
    """A parameter in the form that ``Fit.derived`` gives."""
    limits = fit.conf_int(simultaneous=simultaneous)[name]
    values = np.column_stack(
        [fit.params[name], fit.std_err[name], limits["lower"], limits["upper"]]
    )
    return pd.DataFrame(values, fit.params.index, list(_SUFFIXES))


def write_table(fit: Fit, path: str, full: bool = False) -> None:
    """Write CSV, or what the suffix asks for. ``-`` is the standard output."""
    table, suffix = curve_table(fit, full).reset_index(), Path(path).suffix.lower()
    if suffix == ".parquet":
        table.to_parquet(path)
    else:
        separator = "\t" if suffix == ".tsv" else ","
        table.to_csv(sys.stdout if path == "-" else path, sep=separator, index=False)
