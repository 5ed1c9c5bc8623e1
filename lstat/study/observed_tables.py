"""summary.csv and curves.csv of a study of observed series."""

from collections.abc import Iterator, Sequence

import numpy as np

from lstat.estimation.status import STATUS
from lstat.series.cells import number_or_text
from lstat.study.cells import Cell, Settings
from lstat.study.store import Store

_SUFFIXES = {"estimate": "", "std_err": "_se", "lower": "_lower", "upper": "_upper"}


def _fitted(cell: Cell, estimator: str, store: Store) -> dict[str, np.ndarray]:
    rows = store.rows(cell.estimator_keys[estimator], range(1))
    return {name: array[0] for name, array in rows.items()}


def summarise(cell: Cell, estimator: str, store: Store) -> tuple[list[Settings], Settings]:
    """A row for each free parameter, or one that says why there is no fit."""
    fit, settings = _fitted(cell, estimator, store), cell.estimators[estimator]
    names = {"series": cell.scenario, "estimator": estimator}
    if "problem" in fit:
        return [names | {"parameter": None, "problem": fit["problem"].item().decode()}], {}
    good, rows = fit["status"] == 0, []
    shared = {"unit": fit["unit"].item().decode(), "observations": int(fit["observations"])}
    shared |= {"bandwidth": float(fit["bandwidth"]), "share_ok": float(good.mean())}
    shared["usual_status"] = STATUS[np.bincount(fit["status"]).argmax()]
    if "whiteness" in fit:
        shared["whiteness_pvalue"] = float(fit["whiteness"])
    if "order" in fit:
        shared["best_model"] = settings["candidates"][fit["order"]]
    shared["notes"] = fit["notes"].item().decode().strip()
    for place, parameter in enumerate(settings["parameters"]):
        if parameter not in settings["options"]["fixed"]:
            values = fit["estimate"][good, place] if good.any() else [np.nan]
            spread = np.quantile(values, [0.5, 0, 1]).tolist()
            row = names | {"parameter": parameter, "problem": None}
            row |= dict(zip(("median", "lowest", "highest"), spread, strict=True))
            if "constancy" in fit:
                row["constancy_pvalue"] = float(fit["constancy"][place])
            rows.append(row | shared)
    return rows, {}


def curve_columns(cells: Sequence[Cell]) -> list[str]:
    names = dict.fromkeys(p for each in cells[0].estimators.values() for p in each["parameters"])
    values = [name + suffix for name in names for suffix in _SUFFIXES.values()]
    return ["series", "estimator", "time", *values, "status"]


def curve_rows(cells: Sequence[Cell], store: Store) -> Iterator[Settings]:
    for cell in cells:
        for estimator, settings in cell.estimators.items():
            fit = _fitted(cell, estimator, store)
            for point, time in enumerate(fit.get("time", ())):
                row: Settings = {"series": cell.scenario, "estimator": estimator}
                row["time"] = number_or_text(time.decode())
                for kind, suffix in _SUFFIXES.items():
                    names = (parameter + suffix for parameter in settings["parameters"])
                    row |= dict(zip(names, fit[kind][point].tolist(), strict=True))
                yield row | {"status": STATUS[fit["status"][point]]}
