"""One fit in a few lines: what was read, what was fitted, what came out and whether it varies."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lstat.estimation.status import AT_A_BOUND, NO_MEAN_REVERSION, OK
from lstat.report.fit_table import parameter_curve
from lstat.report.page import number
from lstat.series.clocks import SECONDS, Clock
from lstat.series.quirks import quirks

if TYPE_CHECKING:
    from lstat.results import Fit

_LEVEL = 0.05
_WIDTH = 100
_METHODS = {
    "qml": "quasi-likelihood",
    "ls": "least squares",
    "whittle": "Whittle's estimator",
    "huber": "Huber's contrast",
}
_OU_WORDS = {"a": "the rate of mean reversion", "variance": "the volatility"}


@dataclass(frozen=True, repr=False)
class Summary:
    """Print it, or leave it as the last line of a notebook cell."""

    title: str
    findings: list[str]
    table: pd.DataFrame  # of text
    facts: dict[str, str]
    notes: list[str]

    def __str__(self) -> str:
        facts = [_wrapped(text, f"{name:<11}") for name, text in self.facts.items()]
        findings = _wrapped(" ".join(self.findings), "")
        notes = ["Notes", *(_wrapped(note, "- ") for note in self.notes)] if self.notes else []
        parts = [[self.title], facts, _aligned(self.table), [findings], notes]
        text = "\n\n".join("\n".join(lines) for lines in parts if lines)
        # A name from a file must not reach the terminal as a control sequence.
        return "".join(c if c.isprintable() or c == "\n" else " " for c in text)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        left = 'style="text-align: left"'
        facts = "".join(
            f"<tr><th {left}>{escape(name)}</th><td {left}>{escape(text)}</td></tr>"
            for name, text in self.facts.items()
        )
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><h4>{escape(self.title)}</h4>'
            f"<p>{escape(' '.join(self.findings))}</p>{self.table.to_html(escape=True, border=0)}"
            f"<table>{facts}</table><ul>{notes}</ul></div>"
        )


def _wrapped(text: str, lead: str) -> str:
    indent = " " * len(lead)
    return textwrap.fill(
        text, _WIDTH, initial_indent=lead, subsequent_indent=indent, break_on_hyphens=False
    )


def _aligned(table: pd.DataFrame) -> list[str]:
    rows = [("", *table.columns), *table.itertuples()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    ]


def summarise(fit: Fit) -> Summary:
    curves = headline_curves(fit)
    pvalues = fit.constancy_test().pvalues
    return Summary(
        title=f"{fit.series.name}: mean reversion over time",
        findings=[_reversion(fit, curves["half_life"]), *_variation(fit, pvalues)],
        table=_table(fit, curves, pvalues),
        facts=_facts(fit),
        notes=[*fit.series.notes, *quirks(fit.series)],
    )


def headline_curves(fit: Fit) -> dict[str, pd.DataFrame]:
    """The quantities in the data's own units, then the free parameters."""
    names = ["half_life", *(["mean"] if fit.options.mean == "local" else []), "std", "volatility"]
    curves = {name: fit.derived(name) for name in names}
    for name in fit.options.free:
        curves[f"{name} (parameter)" if name in curves else name] = parameter_curve(fit, name)
    return curves


def label(name: str, fit: Fit) -> str:
    """A quantity's name with its unit."""
    unit = fit.series.clock.unit
    labels = {
        "half_life": f"half-life ({fit.series.clock.spell(2).removeprefix('2 ')})",
        "volatility": f"volatility (per √{unit})",
        "std": "standard deviation",
    }
    if fit.model.name == "ou":
        labels |= {"a": f"rate a (per {unit})", "variance": f"noise variance (per {unit})"}
    return labels.get(name, name)


def usable(fit: Fit) -> np.ndarray:
    """Which windows gave estimates worth reporting."""
    return np.isin(fit.codes, (OK, AT_A_BOUND, NO_MEAN_REVERSION))


def _facts(fit: Fit) -> dict[str, str]:
    series, options, clock = fit.series, fit.options, fit.series.clock
    first, last = clock.write([series.start, series.end])
    data = f"{series.count:,} observations from {first} to {last}"
    if missing := len(series) - series.count:
        data += f", {missing:,} missing"
    if series.errors is not None:
        data += ", with measurement errors"
    spacing = "a step of" if series.irregular is None else "irregular, with a median step of"
    step = _natural(clock, series.step) or clock.spell(series.step)
    model = "Ornstein-Uhlenbeck" if fit.model.name == "ou" else fit.model.name
    settings = [
        f"{model} by {_METHODS.get(options.method_name, options.method_name)}",
        f"{options.kernel.name} kernel",
        "local linear" if options.degree else "local constant",
        "moving mean" if options.mean == "local" else "mean zero",
        *(f"{name} fixed at {value:g}" for name, value in options.fixed),
    ]
    own = {"volatility": fit.variance_bandwidth} if "variance" in options.free else {}
    own |= {"mean": fit.mean_bandwidth} if options.mean == "local" else {}
    widths = [f"±{_length(clock, fit.bandwidth)}"] + [
        f"±{clock.spell(width)} for the {name}"
        for name, width in own.items()
        if not math.isclose(width, fit.bandwidth)
    ]
    counts = fit.status.value_counts()
    return ({"Source": series.source} if series.source else {}) | {
        "Data": data,
        "Clock": f"{clock.describe()}; {spacing} {step}",
        "Model": ", ".join(settings),
        "Bandwidth": "; ".join(widths),
        "Windows": ", ".join(f"{count:,} {status}" for status, count in counts.items()),
    }


def _natural(clock: Clock, length: float) -> str | None:
    """A length in a handier unit than the clock's, if there is one."""
    if (
        clock.unit not in (*SECONDS, "trading day")
        or 1 <= length < 500
        or not 0 < length < math.inf
    ):
        return None
    units = ("year", "day", "hour", "minute", "second", "millisecond")
    unit = next((unit for unit in units if length >= 0.9999 * clock.length(unit)), units[-1])
    count = f"{length / clock.length(unit):.3g}"
    return None if unit == clock.unit else f"{count} {unit}{'' if count == '1' else 's'}"


def _length(clock: Clock, length: float) -> str:
    natural = _natural(clock, length)
    return clock.spell(length) + (f" ({natural})" if natural else "")


def _table(fit: Fit, curves: dict[str, pd.DataFrame], pvalues: pd.Series) -> pd.DataFrame:
    rows = np.flatnonzero(usable(fit))
    latest = rows[fit.times[rows].argmax()] if rows.size else fit.times.argmax()
    tests = dict(pvalues.items())
    if fit.model.name == "ou":
        tests |= {"half_life": tests.get("a"), "volatility": tests.get("variance")}
    lines = {}
    for name, curve in curves.items():
        if name in ("half_life", "std"):  # without mean reversion, neither is known to be finite
            curve = curve.assign(
                estimate=curve["estimate"].mask(fit.codes == NO_MEAN_REVERSION, np.inf)
            )
        cells = _cells(curve.iloc[rows], curve.iloc[latest], level=name == "mean")
        lines[label(name, fit)] = [*cells, _verdict(tests.get(name)) if rows.size else ""]
    columns = ["median", "range", f"at {when(fit, fit.times[latest])} [95 %]", "varies?"]
    return pd.DataFrame.from_dict(lines, orient="index", columns=columns)


def _cells(curve: pd.DataFrame, latest: pd.Series, level: bool) -> list[str]:
    """The median, the range and the latest value. An infinite one shows its lower limit."""
    curve = curve.dropna(subset="estimate")
    if curve.empty:
        return ["–"] * 3
    values = curve["estimate"].to_numpy()
    show = partial(number, digits=_digits(values, curve["std_err"].to_numpy()) if level else 3)
    low, median, high = _quantiles(values)

    def above(limit: float) -> str:
        return f"above {show(limit)}" if limit > 0 else "–"

    limits = curve["lower"][np.isinf(values)].dropna().to_numpy()
    interval = f"[{show(latest['lower'])}, {show(latest['upper'])}]"
    return [
        show(median) if median < np.inf else above(_quantiles(limits)[1]),
        f"{show(low)} to {show(high)}" if median < np.inf else "–",
        f"{show(latest['estimate'])} {interval}"
        if latest["estimate"] < np.inf
        else above(latest["lower"]),
    ]


def when(fit: Fit, time: float) -> str:
    """An estimation time, as the nearest time of the grid."""
    series = fit.series
    steps = round((time - series.start) / series.step)
    nearest = series.start + steps * series.step if series.irregular is None else time
    return series.clock.write([nearest])[0]


def _quantiles(values: np.ndarray) -> tuple[float, ...]:
    """The least, middle and greatest value, which may be infinite."""
    return (
        tuple(np.sort(values)[[0, (len(values) - 1) // 2, -1]]) if values.size else (math.nan,) * 3
    )


def _digits(values: np.ndarray, errors: np.ndarray) -> int:
    """Enough significant digits to show a level of 1e6 that is known to 1e-3."""
    errors = errors[np.isfinite(errors) & (errors > 0)]
    if not errors.size or not values.any():
        return 3
    return int(np.clip(np.log10(np.abs(values).max() / np.median(errors)) + 2, 3, 15))


def _p(pvalue: float) -> str:
    return "p < 0.001" if pvalue < 0.001 else f"p = {pvalue:.2g}"


def _verdict(pvalue: float | None) -> str:
    if pvalue is None or math.isnan(pvalue):
        return ""
    return f"{'yes' if pvalue < _LEVEL else 'no'}, {_p(pvalue)}"


def _reversion(fit: Fit, half_life: pd.DataFrame) -> str:
    clock, total = fit.series.clock, int(usable(fit).sum())
    drifting = fit.codes == NO_MEAN_REVERSION
    if not total:
        return "No window gave an estimate. The line Windows says why; a wider bandwidth may help."
    share = f"{drifting.sum():,} of {total:,} windows"
    if 2 * drifting.sum() > total:
        narrow = bool(4 * fit.bandwidth < fit.series.end - fit.series.start)
        bound = _quantiles(half_life["lower"][drifting].dropna().to_numpy())[1]
        above = f": there the half-life is above about {_length(clock, bound)}, and may be infinite"
        return (
            f"There is no detectable mean reversion in {share}{above if bound > 0 else ''}."
            + " A wider bandwidth can detect slower reversion." * narrow
        )
    typical = _quantiles(np.where(drifting, np.inf, half_life["estimate"])[usable(fit)])[1]
    sentence = f"A departure from the mean typically halves in {_length(clock, typical)}."
    if typical < fit.series.step / 4 and fit.series.irregular is None:
        sentence += (
            " That is well within one step, so the data can hardly tell it from white noise."
        )
    return sentence + (f" In {share} there is no detectable mean reversion." * bool(drifting.any()))


def _variation(fit: Fit, pvalues: pd.Series) -> list[str]:
    words = _OU_WORDS if fit.model.name == "ou" else {}
    tested = pvalues.dropna()
    sentences = []
    for chosen, sentence, joint in (
        (tested < _LEVEL, "There is evidence of change over time in {}.", " and "),
        (tested >= _LEVEL, "No change is detectable in {}.", " or "),
    ):
        if names := [words.get(name, name) for name in tested.index[chosen]]:
            listed = joint.join(filter(None, [", ".join(names[:-1]), names[-1]]))
            sentences.append(sentence.format(listed))
    return sentences if usable(fit).any() else []
