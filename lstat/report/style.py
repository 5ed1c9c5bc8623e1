"""The look of every figure. Nothing here touches pyplot or the user's own settings."""

from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure

INK, MUTED, RULE = "#1c2430", "#667085", "#d9dee7"
# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, RED, ORANGE = "#0072b2", "#d55e00", "#e69f00"
COLOURS = BLUE, RED, "#009e73", ORANGE, "#cc79a7", "#56b4e9"

_SETTINGS: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "grid.linewidth": 0.4,
    "text.color": INK,
    "text.usetex": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "date.converter": "concise",
    "svg.hashsalt": "lstat",  # the same figure gives the same bytes
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


def styled() -> AbstractContextManager[None]:
    """Draw and save figures inside ``with styled():``."""
    return matplotlib.rc_context(_SETTINGS)


def panels(
    rows: int, columns: int, *, size: tuple[float, float] = (3.1, 2.2), **options: Any
) -> tuple[Figure, Any]:
    """A figure and its two-dimensional array of axes, each ``size`` inches large."""
    figure = Figure(figsize=(columns * size[0], rows * size[1] + 0.3), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def plain(text: object) -> str:
    """A user's text as a label: dollar signs stay dollar signs, not mathematics."""
    return str(text).replace("$", r"\$")
