"""Finds and removes daily, weekly and yearly cycles, which would pass for slow mean reversion."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lstat.series.clocks import SECONDS
from lstat.series.timeseries import TimeSeries

_CALENDAR = {"day": "daily", "week": "weekly", "year": "yearly"}
_HARMONICS = 6
_FEWEST_TURNS = 1.3
_SMALLEST_SHARE = 0.05
_CRITICAL_VALUE = 30.0  # of a Wald statistic on 4 degrees of freedom; random walks stay below it
_BLOCK = 1 << 15


@dataclass(frozen=True, eq=False)
class Cycle:
    """A periodic function of time: the weights of its harmonics' cosines, then of their sines."""

    origin: float
    period: float
    weights: np.ndarray

    def __call__(self, times: np.ndarray) -> np.ndarray:
        return _waves((times - self.origin) / self.period, len(self.weights) // 2) @ self.weights


def find_cycles(series: TimeSeries) -> dict[str, float]:
    """The calendar's cycles that are clearly present, with their shares of the variance."""
    if series.clock.unit not in (*SECONDS, "trading day") or series.count < 30:
        return {}
    present = np.flatnonzero(~np.isnan(series.values))
    picks = np.arange(1, min(len(present), _BLOCK))
    if len(present) > _BLOCK:  # an even stride could fall in step with the cycle
        picks = np.sort(np.random.default_rng(0).integers(1, len(present), _BLOCK))
    now, before = series.values[present[picks]], series.values[present[picks - 1]]
    if not np.ptp(now):
        return {}
    now, before = (now - now.mean()) / now.std(), (before - now.mean()) / now.std()
    times = series.times_of(present[picks])
    found = {}
    for name in _CALENDAR:
        period = _period(series, name)
        if 3 * series.step < period <= (series.end - series.start) / _FEWEST_TURNS:
            design = _design(series, times, period, 2)
            trend = design[:, :2]
            share = 1 - _residual(design, now) / max(_residual(trend, now), 1e-12)
            # With the previous value as a regressor, mere persistence is not taken for a cycle.
            without = _residual(np.column_stack([trend, before]), now)
            with_cycle = _residual(np.column_stack([design, before]), now)
            evident = (without - with_cycle) * len(now) > _CRITICAL_VALUE * (with_cycle + 1e-12)
            if share > _SMALLEST_SHARE and (evident or _repeats_often(series, period, share)):
                found[name] = float(share)
    return found


def _repeats_often(series: TimeSeries, period: float, share: float) -> bool:
    """By chance, a series' share at one frequency falls like the inverse of the turns made."""
    turns = min((series.end - series.start) / period, series.count / 4, _BLOCK / 4)
    return share * turns > _CRITICAL_VALUE / 4


def remove_cycles(series: TimeSeries, cycles: Any) -> TimeSeries:
    """Subtract the least squares fit of each period's first harmonics. The level stays."""
    nouns = {word: noun for noun, word in _CALENDAR.items()}
    for cycle in cycles if isinstance(cycles, list | tuple) else [cycles]:
        for period in find_cycles(series) if cycle == "auto" else [nouns.get(cycle, cycle)]:
            series = _remove(series, period)
    return series


def adjective(cycle: str) -> str:
    return _CALENDAR[cycle]


def _period(series: TimeSeries, cycle: Any) -> float:
    if cycle == "day" and series.clock.unit == "trading day":
        return 1.0
    return series.clock.duration(cycle)


def _remove(series: TimeSeries, cycle: Any) -> TimeSeries:
    period, spell = _period(series, cycle), series.clock.spell
    span = series.end - series.start
    if not 2 * series.step <= period * (1 + 1e-9) or period > span:
        raise ValueError(
            f"A cycle of {spell(period)} cannot be seen in a series with steps of "
            f"{spell(series.step)} that spans {spell(span)}. Choose another period."
        )
    # Few turns cannot tell fine detail of the cycle from the series' own swings.
    harmonics = int(min(_HARMONICS, period / series.step / 2 + 1e-9, 1 + span / period))
    present = np.flatnonzero(~np.isnan(series.values))
    blocks = [present[first : first + _BLOCK] for first in range(0, len(present), _BLOCK)]
    values, level = series.values.copy(), series.values[present[0]]
    gram, moments = np.zeros((2 + 2 * harmonics,) * 2), np.zeros(2 + 2 * harmonics)
    for rows in blocks:
        design = _design(series, series.times_of(rows), period, harmonics)
        gram += design.T @ design
        moments += design.T @ (values[rows] - level)
    fitted = Cycle(series.start, period, np.linalg.lstsq(gram, moments, rcond=1e-10)[0][2:])
    for rows in blocks:
        values[rows] -= fitted(series.times_of(rows))
    swing = np.ptp((series.values - values)[present])
    what = f"A {_CALENDAR[cycle]} cycle" if cycle in _CALENDAR else f"A cycle of {spell(period)}"
    note = f"{what}, {swing:.3g} from trough to peak, was removed."
    return replace(
        series, values=values, notes=(*series.notes, note), cycles=(*series.cycles, fitted)
    )


def _design(series: TimeSeries, times: np.ndarray, period: float, harmonics: int) -> np.ndarray:
    """A constant, a trend, and the cosine and sine of each harmonic."""
    elapsed = times - series.start
    trend = elapsed / (series.end - series.start) - 0.5
    return np.column_stack([np.ones(len(times)), trend, _waves(elapsed / period, harmonics)])


def _waves(turns: np.ndarray, harmonics: int) -> np.ndarray:
    first = np.exp(2j * np.pi * turns)
    waves = np.cumprod(np.broadcast_to(first[:, None], (len(first), harmonics)), axis=1)
    return np.hstack([waves.real, waves.imag])


def _residual(design: np.ndarray, target: np.ndarray) -> float:
    weights = np.linalg.lstsq(design.T @ design, design.T @ target, rcond=1e-10)[0]
    return float(np.sum((target - design @ weights) ** 2))
