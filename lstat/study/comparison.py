"""Published figures beside the study's own."""

import csv
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from lstat.study.cells import Cell
from lstat.study.plugins import name_of

_NEEDED = ("N", "parameter", "measure", "published")
_MEASURES = ("mise", "mse", "bias")


def read(path: Path, cells: Sequence[Cell]) -> list[dict[str, Any]]:
    """The file's rows that the study has a figure for, each with where to find it as ``match``.

    A row selects by N, the parameter, the scenario's labels, and any of the columns
    ``estimator``, ``method`` and ``kernel``.
    """
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            rows = [row for row in csv.DictReader(stream, restval="") if any(row.values())]
    except (OSError, UnicodeError) as error:
        raise ValueError(f"`published` cannot be read as UTF-8 text: {error}") from None
    if not rows or not set(_NEEDED) <= rows[0].keys():
        raise ValueError(f"{path} needs the comma-separated columns {', '.join(_NEEDED)}.")
    described = [
        (cell, name, _description(cell, name)) for cell in cells for name in cell.estimators
    ]
    matched = []
    for line, row in enumerate(rows, 2):
        _check(row, f"{path}, row {line}")
        found = [
            [cell.scenario, cell.N, name]
            for cell, name, description in described
            if all(row.get(key, value) == value for key, value in description.items())
            and row["parameter"] in cell.estimators[name]["parameters"]
            and int(row.get("point") or 0) <= cell.estimators[name]["points"]
        ]
        if len(found) > 1:
            raise ValueError(
                f"{path}, row {line}, fits both {found[0]} and {found[1]}. "
                "Tell them apart by `labels`, or by a column `scenario` or `estimator`."
            )
        matched += [row | {"match": match} for match in found]
    return matched


def _description(cell: Cell, estimator: str) -> dict[str, str]:
    options = cell.estimators[estimator]["options"]
    described = {key: name_of(options[key]) for key in ("method", "kernel")}
    return {**cell.design["labels"], **described, "N": str(cell.N), "estimator": estimator}


def _check(row: dict[str, str], where: str) -> None:
    point = row.get("point") or ""
    try:
        sound = None not in row and int(point or 1) > 0 and float(row["published"]) is not None
    except ValueError:
        sound = False
    if not sound or row["measure"] not in (_MEASURES[1:] if point else _MEASURES):
        raise ValueError(
            f"{where}: `published` must be a number, `measure` one of {', '.join(_MEASURES)}, "
            "and `point` empty or, for mse and bias, a place counted from 1."
        )


def table(
    published: Sequence[dict[str, Any]],
    summary: Sequence[dict[str, Any]],
    at_point: Callable[[tuple[Any, ...], str, str, int], float],
) -> list[dict[str, Any]]:
    """``at_point(series, statistic, parameter, place)`` looks up a pointwise figure."""
    keys = ("scenario", "N", "estimator", "parameter")
    by_series = {tuple(row[key] for key in keys): row for row in summary}
    rows = []
    for row in published:
        series, parameter, measure = tuple(row["match"]), row["parameter"], row["measure"]
        if (*series, parameter) not in by_series:  # a fixed parameter
            continue
        ours, error = (
            at_point(series, name, parameter, int(row["point"]) - 1)
            if row.get("point")
            else by_series[*series, parameter][name]
            for name in (measure, f"{measure}_se")
        )
        given = {key: _number(text) for key, text in row.items() if key != "match"}
        rows.append(given | {"ours": ours, "ours_se": error})
    return rows


def _number(text: str) -> Any:
    if text.isdecimal():
        return int(text)
    try:
        return float(text)
    except ValueError:
        return text or None
