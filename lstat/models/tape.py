"""A plain Python function of numbers, recorded once and replayed in compiled code.

Calling the function on symbols records its arithmetic as a list of instructions. Built-in and
users' models thus share one compiled search, and a new model costs no compilation. A function
that branches on its arguments, or turns them into floats, is called back instead.
"""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from lstat.compiled import inner
from lstat.lanes import WIDTH, absolute, exp, intrinsic, load, log, sqrt, store
from lstat.models.symbols import (
    ABS,
    ADD,
    CONSTANT,
    DIVIDE,
    EXP,
    INPUT,
    LOG,
    MULTIPLY,
    SQRT,
    SUBTRACT,
    Function,
    trace,
)


class Callback:
    """A Python function that compiled code can call; its exception waits for ``reraise``."""

    def __init__(self, function: Callable[[np.ndarray], None], rows: int) -> None:
        self.error: BaseException | None = None

        def guarded(pointer: Any) -> None:
            table = np.ctypeslib.as_array(pointer, (rows, WIDTH))
            try:
                if self.error is None:
                    return function(table)
            except BaseException as error:
                self.error = error
            table[:] = np.nan

        self._entry = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_double))(guarded)
        self.address = int(ctypes.cast(self._entry, ctypes.c_void_p).value or 0)

    def reraise(self) -> None:
        error, self.error = self.error, None
        if error is not None:
            raise error


@intrinsic
def call_back(_: Any, address: Any, table: Any) -> Any:
    """Call the ``Callback`` at ``address`` on a table 8 wide."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(table)(context, builder, args[1]).data
        kind = ir.FunctionType(ir.VoidType(), [data.type])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), [data])

    return types.none(types.int64, table), codegen


class Tape(NamedTuple):
    """Row k of ``code`` computes register k; the first ``inputs`` registers are the arguments."""

    code: np.ndarray  # operation, left register, right register
    constants: np.ndarray
    inputs: int
    outputs: np.ndarray  # the registers that hold the results
    callback: int  # an address if the function could not be recorded, else 0


def record(function: Function, inputs: int, outputs: int) -> tuple[Tape, Callback | None]:
    """The tape of ``function``, and the callback, if any, to keep alive while it is in use."""
    callback = None
    if traced := trace(function, inputs):
        code, registers = traced
    else:

        def lane_by_lane(table: np.ndarray) -> None:
            for column in table.T:
                column[inputs:] = function(column[:inputs])

        callback = Callback(lane_by_lane, inputs + outputs)
        code = [(INPUT, 0, 0, 0.0)] * (inputs + outputs)
        registers = list(range(inputs, inputs + outputs))
    table = np.array(code)
    tape = Tape(
        table[:, :3].astype(np.int64),
        table[:, 3].copy(),
        inputs,
        np.array(registers),
        callback.address if callback else 0,
    )
    return tape, callback


@inner
def replay(tape: Tape, registers: np.ndarray) -> None:
    """Fill ``registers``, whose first rows hold eight sets of arguments."""
    if tape.callback:
        call_back(tape.callback, registers)
        return
    for row in range(tape.inputs, len(tape.code)):
        operation = tape.code[row, 0]
        left, right = load(registers, tape.code[row, 1]), load(registers, tape.code[row, 2])
        if operation == CONSTANT:
            store(registers, row, tape.constants[row])
        elif operation == ADD:
            store(registers, row, left + right)
        elif operation == SUBTRACT:
            store(registers, row, left - right)
        elif operation == MULTIPLY:
            store(registers, row, left * right)
        elif operation == DIVIDE:
            store(registers, row, left / right)
        elif operation == EXP:
            store(registers, row, exp(left))
        elif operation == LOG:
            store(registers, row, log(left))
        elif operation == SQRT:
            store(registers, row, sqrt(left))
        elif operation == ABS:
            store(registers, row, absolute(left))
        else:
            for column in range(WIDTH):
                registers[row, column] = np.sin(registers[tape.code[row, 1], column])
