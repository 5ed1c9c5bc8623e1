"""Recording what a plain Python function does to its arguments."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

ADD, SUBTRACT, MULTIPLY, DIVIDE, EXP, LOG, SQRT, ABS, SINE, CONSTANT, INPUT = range(11)
_UFUNCS = np.add, np.subtract, np.multiply, np.divide, np.exp, np.log, np.sqrt, np.abs, np.sin
Instruction = tuple[int, int, int, float]  # operation, left and right register, constant
Function = Callable[[Sequence[Any]], Sequence[Any]]


class Symbol:
    """Stands for a number, and appends to ``code`` whatever is done to it."""

    def __init__(self, code: list[Instruction], register: int) -> None:
        self.code, self.register = code, register

    def _emit(self, operation: int, left: Any, right: Any) -> Any:
        if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
            return NotImplemented
        self.code.append((operation, self.register_of(left), self.register_of(right), 0.0))
        return Symbol(self.code, len(self.code) - 1)

    def register_of(self, value: Any) -> int:
        if isinstance(value, Symbol):
            return value.register
        constant = (CONSTANT, 0, 0, float(value))
        if constant not in self.code:
            self.code.append(constant)
        return self.code.index(constant)

    def __add__(self, other: Any) -> Any:
        return self if _is(other, 0) else self._emit(ADD, self, other)

    def __mul__(self, other: Any) -> Any:
        return self if _is(other, 1) else self._emit(MULTIPLY, self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Any) -> Any:
        return self._emit(SUBTRACT, self, other)

    def __rsub__(self, other: Any) -> Any:
        return self._emit(SUBTRACT, other, self)

    def __truediv__(self, other: Any) -> Any:
        return self._emit(DIVIDE, self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return self._emit(DIVIDE, other, self)

    def __neg__(self) -> Any:
        return self * -1

    def __pow__(self, power: Any) -> Any:
        if isinstance(power, Symbol) or power != round(power):
            return (self.log() * power).exp()
        product: Any = 1.0
        for _ in range(abs(round(power))):
            product = self * product
        return product if power >= 0 else 1 / product

    def __abs__(self) -> Any:
        return self._emit(ABS, self, self)

    def __eq__(self, other: object) -> bool:
        raise TypeError("a comparison cannot be recorded")

    def __bool__(self) -> bool:
        raise TypeError("a branch cannot be recorded")

    # NumPy's functions look these methods up on objects that they do not know.
    def exp(self) -> Any:
        return self._emit(EXP, self, self)

    def log(self) -> Any:
        return self._emit(LOG, self, self)

    def sqrt(self) -> Any:
        return self._emit(SQRT, self, self)

    def sin(self) -> Any:
        return self._emit(SINE, self, self)

    def cos(self) -> Any:
        return (self + np.pi / 2).sin()


def _is(value: Any, number: float) -> bool:
    return isinstance(value, int | float) and value == number


def trace(function: Function, inputs: int) -> tuple[list[Instruction], list[int]] | None:
    """The function's instructions and its results' registers; None if it cannot be recorded."""
    code: list[Instruction] = [(INPUT, 0, 0, 0.0)] * inputs
    try:
        results = function([Symbol(code, register) for register in range(inputs)])
        return code, [Symbol(code, 0).register_of(value) for value in results]
    except (TypeError, ValueError, AttributeError):
        return None


def evaluate(function: Function, columns: list[np.ndarray], outputs: int) -> np.ndarray:
    """Apply a function of numbers to whole columns: a row of results for each row."""
    traced = trace(function, len(columns))
    if traced is None:
        rows = [function(row) for row in zip(*columns, strict=True)]
        return np.array(rows, dtype=float).reshape(-1, outputs)
    code, results = traced
    registers: list[Any] = list(columns)
    for operation, left, right, constant in code[len(columns) :]:
        if operation == CONSTANT:
            registers.append(constant)
        else:
            ufunc: Any = _UFUNCS[operation]
            registers.append(ufunc(*(registers[left], registers[right])[: ufunc.nin]))
    table = np.empty((outputs, len(columns[0])))
    for row, register in zip(table, results, strict=True):
        row[:] = registers[register]
    return table.T
