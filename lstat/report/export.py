"""Tables as CSV and LaTeX files in which users' text stays text."""

import math
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"±": r"$\pm$", "–": "--", "\n": " "}
)


def csv_field(value: Any) -> Any:
    """A cell that no spreadsheet runs as a formula; NaN is an empty one."""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return None if isinstance(value, float) and math.isnan(value) else value


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    frame.map(csv_field).rename(columns=csv_field).to_csv(path, index=False)


def write_latex(frame: pd.DataFrame, path: Path) -> None:
    """A booktabs ``tabular`` of a frame of strings, with its index."""

    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    def text(value: Any) -> str:
        return str(value).translate(_LATEX)

    depth, columns = frame.index.nlevels, _tuples(frame.columns)
    lines = [rf"\begin{{tabular}}{{{'l' * depth}{'r' * len(columns)}}}", r"\toprule"]
    for level in range(1, frame.columns.nlevels):
        spans = [
            rf"\multicolumn{{{len(list(group))}}}{{c}}{{{text(label[-1])}}}"
            for label, group in groupby(column[:level] for column in columns)
        ]
        lines.append(line([""] * depth + spans))
    names = [name or "" for name in frame.index.names]
    lines += [line([*map(text, names), *(text(column[-1]) for column in columns)]), r"\midrule"]
    previous: tuple[Any, ...] = ()
    for labels, values in zip(_tuples(frame.index), frame.to_numpy(), strict=True):
        fresh = [label if labels[:k] != previous[:k] else "" for k, label in enumerate(labels, 1)]
        lines.append(line([text(cell) for cell in (*fresh, *values)]))
        previous = labels
    lines += [r"\bottomrule", r"\end{tabular}"]
    path.write_text("% Needs \\usepackage{booktabs}.\n" + "\n".join(lines) + "\n", encoding="utf-8")


def _tuples(index: pd.Index) -> list[tuple[Any, ...]]:
    return list(index) if isinstance(index, pd.MultiIndex) else [(label,) for label in index]
