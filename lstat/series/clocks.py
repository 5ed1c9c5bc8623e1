"""Clocks translate between the user's time labels and the numbers that the model runs on."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

CLOCKS = ("auto", "calendar", "trading", "months")
DAY = 86400.0
YEAR = 365.25 * DAY
SECONDS = {
    "nanosecond": 1e-9,
    "microsecond": 1e-6,
    "millisecond": 1e-3,
    "second": 1.0,
    "minute": 60.0,
    "hour": 3600.0,
    "day": DAY,
    "week": 7 * DAY,
    "month": YEAR / 12,
    "quarter": YEAR / 4,
    "year": YEAR,
}
# A bare "m" is left out: it means minutes to some and months to others.
_ABBREVIATIONS = {
    "ns": "nanosecond", "us": "microsecond", "ms": "millisecond", "s": "second", "sec": "second",
    "min": "minute", "h": "hour", "hr": "hour", "d": "day", "w": "week", "wk": "week",
    "mo": "month", "q": "quarter", "y": "year", "yr": "year", "b": "trading day",
}  # fmt: skip


def unit_name(text: str) -> str | None:
    """The full name of a unit of time as people write it, or None if it is not one."""
    word = text.strip().lower()
    for form in (word, word.removesuffix("s")):
        if form in SECONDS or form == "trading day":
            return form
        if form in _ABBREVIATIONS:
            return _ABBREVIATIONS[form]
    return None


class Clock(ABC):
    """A time axis. Rates are per ``unit``; times, bandwidths and half-lives are in it."""

    unit: str

    @abstractmethod
    def to_times(self, labels: Any) -> np.ndarray:
        """Where labels lie on the axis."""

    @abstractmethod
    def to_labels(self, times: Any) -> pd.Index:
        """The labels of times on the axis, inside the series or beyond it."""

    @abstractmethod
    def describe(self) -> str:
        """The clock and its unit, in words."""

    def length(self, unit: str) -> float:
        """How long one day, month, ... is on this axis."""
        if self.unit not in SECONDS:
            raise ValueError(
                f"The times are plain numbers, so the length of a {unit} is unknown. "
                "Give a number, or say what the times count, as in unit='day'."
            )
        if unit not in SECONDS:
            raise ValueError(f"This series runs on {self.describe()}, which has no {unit}s.")
        return SECONDS[unit] / SECONDS[self.unit]

    def duration(self, span: Any) -> float:
        """The length on this axis of a number, a timedelta or text such as ``"180D"``."""
        if isinstance(span, np.timedelta64):
            return float(span / np.timedelta64(1, "D")) * self.length("day")
        if isinstance(span, timedelta):
            return span / timedelta(days=1) * self.length("day")
        if not isinstance(span, str):
            return float(span)
        parts = re.fullmatch(r"([-+]?[\d.]+(?:e[-+]?\d+)?)? ?([a-z ]*)", span.strip().lower())
        if parts and parts[1] and not parts[2]:
            return float(parts[1])
        unit = unit_name(parts[2]) if parts else None
        if parts is None or unit is None:
            raise ValueError(
                f"{span!r} is not a duration. Write a number, or one with a unit: "
                "30s, 10min, 6h, 180D, 8W, 6mo or 2Y."
            )
        return float(parts[1] or 1) * self.length(unit)

    def write(self, times: Any) -> list[str]:
        """Times as short text: dates without a midnight, numbers without rounding error."""
        labels = self.to_labels(times)
        if labels.dtype.kind == "f":
            return [f"{label:.10g}" for label in labels]
        if labels.dtype.kind == "m":
            return [str(label) for label in labels]
        text = list(labels.strftime("%Y-%m-%d %H:%M:%S"))
        for ending in (":00", " 00:00"):
            if not all(label.endswith(ending) for label in text):
                break
            text = [label.removesuffix(ending) for label in text]
        return text

    def spell(self, length: float) -> str:
        """A length on this axis with its unit: ``"12.5 days"``."""
        digits = f"{length:,.0f}" if 1000 <= length < 1e9 else f"{length:.3g}"
        plural = digits != "1" and (self.unit == "time unit" or unit_name(self.unit))
        return f"{digits} {self.unit}{'s' if plural else ''}" if math.isfinite(length) else "∞"


@dataclass(frozen=True)
class NumericClock(Clock):
    """Times that are numbers already. The unit only names what they count."""

    unit: str = "time unit"

    def to_times(self, labels: Any) -> np.ndarray:
        try:
            given = np.atleast_1d(labels)
            if given.dtype.kind not in "mM":
                return given.astype(float, copy=False)
        except (TypeError, ValueError):
            pass
        raise ValueError(f"This series' times are numbers, so {labels!r} must be numbers too.")

    def to_labels(self, times: Any) -> pd.Index:
        import pandas as pd

        return pd.Index(np.atleast_1d(times), dtype=float, name="time", copy=False)

    def describe(self) -> str:
        return "the times as numbered" + ("" if self == NumericClock() else f", in {self.unit}s")
