"""Eight floats that compiled code treats as one number.

A filter is a chain of dependent steps, so one parameter value cannot keep a core busy. Eight
can: with ``Lanes`` in place of floats, the same formulas evaluate a whole finite-difference
stencil in one pass. LLVM maps the type to whatever vector registers the machine has.

A ``Block`` is a small vector or matrix of them on the stack. Its size is part of its type, so
loops over it unroll. It lives only as long as the function that made it: never return one.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from lstat.compiled import inner

WIDTH = 8
# AVX-512 holds 32 of them in registers, other processors eight. Loops that would spill ask.
MANY_REGISTERS = bool(binding.get_host_cpu_features().get("avx512f"))
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)

Lanes = Any  # how annotations name the two compiled-only types
Block = Any
intrinsic: Any = extending.intrinsic  # its annotations miscount the arguments


class _LanesType(types.Type):
    pass


class _BlockType(types.Type):
    def __init__(self, rows: int, columns: int) -> None:
        self.rows, self.columns = rows, columns
        super().__init__(f"Block{rows}x{columns}")


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
register_model(_BlockType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR.as_pointer())
)


def aligned(size: int) -> np.ndarray:
    """An empty vector that starts on a cache line, so that no row of eight straddles two."""
    memory = np.empty(size + WIDTH)
    first = -memory.ctypes.data // memory.itemsize % WIDTH
    return memory[first : first + size]


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _lanewise(emit: Callable[..., Any], result: Any = _LANES) -> Any:
    """Make an intrinsic whose arguments, numbers or lanes, reach ``emit`` as vectors."""

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_widen(context, builder, *pair) for pair in pairs))

    by_arity: dict[int, Any] = {
        1: lambda _, a: (result(a), codegen),
        2: lambda _, a, b: (result(a, b), codegen),
        3: lambda _, a, b, c: (result(a, b, c), codegen),
    }
    return intrinsic(by_arity[emit.__code__.co_argcount - 1])


def _llvm(builder: Any, name: str, *values: Any, result: Any = _VECTOR) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
    return builder.call(function, values)


def _define_arithmetic(instruction: str, *operators: Any) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for python_operator in operators:
        overload(python_operator)(
            lambda a, b: (lambda a, b: apply(a, b)) if _LANES in (a, b) else None
        )


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)
_define_arithmetic("fdiv", operator.truediv, operator.itruediv)
overload(operator.neg)(lambda a: (lambda a: a * -1.0) if a == _LANES else None)

spread = _lanewise(lambda builder, a: a)
sqrt = _lanewise(lambda builder, a: _llvm(builder, "sqrt", a))
absolute = _lanewise(lambda builder, a: _llvm(builder, "fabs", a))
_round = _lanewise(lambda builder, a: _llvm(builder, "rint", a))
# The largest lane, passing over NaN.
largest = _lanewise(
    lambda builder, a: _llvm(builder, "vector.reduce.fmax", a, result=ir.DoubleType()),
    types.float64,
)
# if_positive(test, a, b) is a where test > 0 and b elsewhere, NaN tests included.
if_positive = _lanewise(
    lambda builder, test, a, b: builder.select(builder.fcmp_ordered(">", test, _VECTOR(None)), a, b)
)
# clip(a, low, high) keeps NaN.
clip = _lanewise(
    lambda builder, a, low, high: builder.select(
        builder.fcmp_ordered("<", a, low),
        low,
        builder.select(builder.fcmp_ordered(">", a, high), high, a),
    )
)
# Whole numbers pass through the low bits of 2⁵² + n: AVX2 has no conversion for 64-bit integers.
_SHIFT, _OFFSET = _INTEGERS([52] * WIDTH), _VECTOR([2.0**52] * WIDTH)
_power_of_two = _lanewise(
    lambda builder, biased: builder.bitcast(
        builder.shl(builder.bitcast(builder.fadd(biased, _OFFSET), _INTEGERS), _SHIFT), _VECTOR
    )
)


@_lanewise
def _biased_exponent(builder: Any, a: Any) -> Any:
    exponent = builder.lshr(builder.bitcast(a, _INTEGERS), _SHIFT)
    bits = builder.or_(exponent, builder.bitcast(_OFFSET, _INTEGERS))
    return builder.fsub(builder.bitcast(bits, _VECTOR), _OFFSET)


@intrinsic
def lane(_: Any, value: Any, index: Any) -> Any:
    """One lane, as a float."""
    return types.float64(value, index), lambda c, builder, s, args: builder.extract_element(*args)


@intrinsic
def with_lane(_: Any, value: Any, index: Any, number: Any) -> Any:
    """A copy of ``value`` with one lane replaced."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.insert_element(args[0], args[2], args[1])

    return _LANES(value, index, types.float64), codegen


def _array_slot(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    offset = index if kind.ndim == 1 else builder.mul(index, index.type(WIDTH))
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """``array[index : index + 8]`` of a contiguous vector, or a row of a table 8 wide."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_array_slot(context, builder, array, *args), align=8)

    return _LANES(array, types.intp), codegen


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """The inverse of ``load``."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slot = _array_slot(context, builder, array, *args[:2])
        builder.store(_widen(context, builder, args[2], value), slot, align=8)

    return types.none(array, types.intp, value), codegen


def _size(like: Any) -> int:
    if isinstance(like, types.IntegerLiteral):
        return int(like.literal_value)
    return like.rows if isinstance(like, _BlockType) else len(like)


@intrinsic(prefer_literal=True)
def zeros(_: Any, rows: Any, columns: Any) -> Any:
    """A block of zeros. Each size is a literal, or a tuple or block of that length."""
    kind = _BlockType(_size(rows), _size(columns))

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cells = ir.ArrayType(_VECTOR, kind.rows * kind.columns)
        with builder.goto_entry_block():
            memory = builder.alloca(cells)
        cgutils.memset(builder, memory, ir.IntType(64)(8 * WIDTH * cells.count), 0)
        return builder.bitcast(memory, _VECTOR.as_pointer())

    return kind(rows, columns), codegen


def _block_slot(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    block, index = signature.args[:2]
    if isinstance(index, types.BaseTuple):
        pair = context.cast(builder, args[1], index, types.UniTuple(types.intp, 2))
        row, column = cgutils.unpack_tuple(builder, pair)
        offset = builder.add(builder.mul(row, row.type(block.columns)), column)
    else:
        offset = context.cast(builder, args[1], index, types.intp)
    return builder.gep(args[0], [offset])


@intrinsic
def _get(_: Any, block: Any, index: Any) -> Any:
    return _LANES(block, index), lambda c, builder, *call: builder.load(
        _block_slot(c, builder, *call)
    )


@intrinsic
def _set(_: Any, block: Any, index: Any, value: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slot = _block_slot(context, builder, signature, args)
        builder.store(_widen(context, builder, args[2], value), slot)

    return types.none(block, index, value), codegen


@overload(operator.getitem, strict=False)
def _block_getitem(block: Any, index: Any) -> Any:
    return (lambda block, index: _get(block, index)) if isinstance(block, _BlockType) else None


@overload(operator.setitem, strict=False)
def _block_setitem(block: Any, index: Any, value: Any) -> Any:
    is_block = isinstance(block, _BlockType)
    return (lambda block, index, value: _set(block, index, value)) if is_block else None


@overload(len, strict=False)
def _block_len(block: Any) -> Any:
    rows = getattr(block, "rows", None)
    return (lambda block: rows) if isinstance(block, _BlockType) else None


_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_LOG_SERIES = tuple(2 / power for power in range(21, 0, -2))
_LOG_2 = math.log(2)


@inner(forceinline=True)
def horner(coefficients: Any, x: Lanes) -> Lanes:
    """A polynomial, highest power first. Odd and even powers make two chains of half the length."""
    square, lagging, leading = x * x, spread(0.0), spread(coefficients[0])
    for index in range(1, len(coefficients)):
        lagging, leading = leading, lagging * square + coefficients[index]
    return lagging * x + leading


@inner(forceinline=True)
def exp(x: Lanes) -> Lanes:
    x = clip(x, -700.0, 700.0)
    doublings = _round(if_positive(x + 701.0, x, 0.0) * (1 / _LOG_2))
    return horner(_EXP_SERIES, x - doublings * _LOG_2) * _power_of_two(doublings + 1023.0)


@inner(forceinline=True)
def log(x: Lanes) -> Lanes:
    """The logarithm; NaN unless x is positive and finite."""
    biased = _biased_exponent(x * math.sqrt(2))
    mantissa = x * _power_of_two(2046.0 - biased)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    value = horner(_LOG_SERIES, ratio * ratio) * ratio + (biased - 1023.0) * _LOG_2
    return if_positive(x, value, math.nan)


@inner(forceinline=True)
def total(value: Lanes) -> float:
    """The sum of the lanes."""
    result = 0.0
    for index in range(WIDTH):
        result += lane(value, index)
    return result


@inner(forceinline=True)
def ramp() -> Lanes:
    """0, 1, ..., 7."""
    value = spread(0.0)
    for index in range(WIDTH):
        value = with_lane(value, index, index)
    return value
