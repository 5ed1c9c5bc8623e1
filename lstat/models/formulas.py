"""Formulas in one variable, read as arithmetic and never run as Python code."""

import ast
import difflib
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

MAX_LENGTH = 10_000
MAX_DEPTH = 200

Term = Callable[[np.ndarray], Any]

_CONSTANTS = {"pi": np.pi, "e": np.e}
_FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    **{
        name: (getattr(np, name), 1)
        for name in (
            *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh"),
            *("asin", "acos", "atan", "exp", "log", "log2", "log10", "sqrt"),
            *("abs", "sign", "floor", "ceil", "round"),
        )
    },
    "ln": (np.log, 1),
    "min": (np.minimum, 2),
    "max": (np.maximum, 2),
    "clip": (np.clip, 3),
    "where": (np.where, 3),
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_GENTLE = {"sin", "cos", "tanh", "arctan", "exp", "abs"}
_TYPOGRAPHY = str.maketrans({"^": "**", "−": "-", "×": "*", "·": "*", "π": "pi"})


class Formula:
    """Arithmetic in one variable, such as ``0.1 + 0.4 * abs(cos(t / 500))``.

    ``^`` and ``**`` are powers. A comparison is 1 where it holds and 0 elsewhere.
    """

    def __init__(self, text: str | float, variable: str = "t") -> None:
        self.text, self.variable = str(text), variable
        if len(self.text) > MAX_LENGTH:
            raise ValueError(
                f"a formula may have {MAX_LENGTH:,} characters, not {len(self.text):,}; "
                "give a table of values instead"
            )
        try:
            tree = ast.parse(" ".join(self.text.translate(_TYPOGRAPHY).split()), mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self._error(
                f"it is not arithmetic; write products with *, as in 2 * {variable}, "
                "and absolute values as abs(...)"
            ) from None
        self._term = self._build(tree.body, 0)
        self._tree = tree
        self.is_constant = not self._varies(tree)

    @property
    def canonical(self) -> str:
        """The same for texts that differ only in spacing and brackets."""
        return ast.unparse(self._tree)

    def __call__(self, values: ArrayLike) -> np.ndarray:
        points = np.asarray(values, dtype=float)
        with np.errstate(all="ignore"):
            result = np.asarray(self._term(points), dtype=float)
        if result.shape != points.shape:
            result = np.full(points.shape, result)
        finite = np.isfinite(result)
        if not finite.all():
            where = "" if self.is_constant else f" at {self.variable} = {points[~finite][0]:g}"
            raise self._error(f"it has no finite value{where}")
        return result

    def is_resolved_by(self, points: np.ndarray) -> bool:
        """Whether no spike, pulse or fast wave can hide between these close points.

        That is so for polynomials in gentle functions whose arguments move little from point to
        point. For any other formula the answer is no.
        """
        for node in ast.walk(self._tree):
            match node:
                case ast.Call(func=ast.Name(id=name), args=[argument]) if name in _GENTLE:
                    if not np.abs(np.diff(self._values(argument, points))).max(initial=0) < 0.1:
                        return False
                case ast.BinOp(op=ast.Pow(), right=ast.Constant(value=2 | 3 | 4)):
                    pass
                case ast.BinOp(op=ast.Div(), right=divisor) if not self._varies(divisor):
                    pass
                case ast.Call() | ast.Compare() | ast.BinOp(op=ast.Pow() | ast.Div() | ast.Mod()):
                    if self._varies(node):
                        return False
        return True

    def _values(self, node: ast.expr, points: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.broadcast_to(self._build(node, 0)(points), points.shape)

    def _varies(self, tree: ast.AST) -> bool:
        names = (node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
        return self.variable.lower() in map(str.lower, names)

    def __repr__(self) -> str:
        return f"Formula({self.text!r})"

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return Formula, (self.text, self.variable)

    def _error(self, cause: str) -> ValueError:
        shown = self.text if len(self.text) <= 80 else self.text[:77] + "..."
        return ValueError(f"cannot use the formula {shown!r}: {cause}")

    def _build(self, node: ast.expr, depth: int) -> Term:
        if depth > MAX_DEPTH:
            raise self._error(f"it nests more than {MAX_DEPTH} operations; give a table instead")

        def apply(function: Callable[..., Any], *operands: ast.expr) -> Term:
            terms = [self._build(operand, depth + 1) for operand in operands]
            return lambda points: np.asarray(function(*[term(points) for term in terms]), float)

        match node:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                # As floats, towers of powers overflow at once instead of filling the memory.
                number = float(str(value))
                return lambda points: number
            case ast.Name(id=name):
                return self._name(name)
            case ast.UnaryOp(op=operator, operand=operand) if type(operator) in _OPERATORS:
                return apply(_OPERATORS[type(operator)], operand)
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
                return apply(_OPERATORS[type(operator)], left, right)
            case ast.Compare(left=left, ops=signs, comparators=others) if all(
                type(sign) in _OPERATORS for sign in signs
            ):
                tests = [_OPERATORS[type(sign)] for sign in signs]
                return apply(lambda *sides: _all_hold(tests, sides), left, *others)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return apply(self._function(name, len(arguments)), *arguments)
            case ast.Tuple():
                raise self._error("it has a stray comma; write decimals with a point, as in 0.5")
        raise self._error("only numbers, + - * / ^ %, comparisons and plain functions are allowed")

    def _name(self, name: str) -> Term:
        if name.lower() == self.variable.lower():
            return lambda points: points
        if name.lower() in _CONSTANTS:
            return lambda points: _CONSTANTS[name.lower()]
        raise self._error(f"{name!r} is unknown; it may use {self.variable}, pi and e")

    def _function(self, name: str, count: int) -> Callable[..., Any]:
        if name.lower() not in _FUNCTIONS:
            close = difflib.get_close_matches(name.lower(), _FUNCTIONS, n=1)
            advice = f"did you mean {close[0]}?" if close else f"use {', '.join(_FUNCTIONS)}"
            raise self._error(f"there is no function {name!r}; {advice}")
        function, expected = _FUNCTIONS[name.lower()]
        if count != expected:
            raise self._error(f"{name} takes {expected} argument(s), not {count}")
        return function


def _all_hold(tests: list[Callable[..., Any]], sides: tuple[Any, ...]) -> Any:
    holds = True
    for test, left, right in zip(tests, sides, sides[1:], strict=False):
        holds = holds & test(left, right)
    return holds


def as_number(value: Any, name: str) -> float:
    """A finite number, given as one or as arithmetic such as ``"9 * sqrt(2) / 16"``."""
    if type(value) is float and math.isfinite(value):
        return value
    try:
        formula = Formula(value)
        if formula.is_constant:
            return float(formula(0.0))
    except ValueError:
        pass
    raise ValueError(f"{name} must be a finite number such as 0.5, not {value!r}")
