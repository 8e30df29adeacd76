"""Several numbers in one instruction: blocks of four words of a bitset, and lanes of floats.

LLVM vectorises long loops by itself, but small tables have bitsets of two or three words, where setting
up such a loop costs more than its work. A block takes &, |, ^ and ~, as a word does.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import datamodel

from selearn.kernels.bits import intrinsic

WORDS = 4
_VECTOR = ir.VectorType(ir.IntType(64), WORDS)
_extending: Any = extending


class _Block(types.Type):
    def __init__(self) -> None:
        super().__init__("selearn_block")


_BLOCK = _Block()
_extending.register_model(_Block)(
    lambda manager, kind: datamodel.models.PrimitiveModel(manager, kind, _VECTOR)
)


def padded(n_words: int) -> int:
    return -(-n_words // WORDS) * WORDS


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    words = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(words, [args[1]]), _VECTOR.as_pointer())


@intrinsic
def load(context: Any, words: Any, start: Any) -> Any:
    """The block from this position on, in a contiguous array read as flat. No bounds are ever checked."""
    return _BLOCK(words, types.int64), lambda *call: call[1].load(_address(*call), align=8)


@intrinsic
def store(context: Any, words: Any, start: Any, block: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.void(words, types.int64, _BLOCK), generate


@intrinsic
def no_rows(context: Any) -> Any:
    return _BLOCK(), lambda *call: ir.Constant(_VECTOR, None)


@intrinsic
def has_rows(context: Any, block: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = builder.bitcast(args[0], ir.IntType(64 * WORDS))
        return builder.icmp_unsigned("!=", whole, whole.type(0))

    return types.boolean(_BLOCK), generate


def _define(operation: Any, instruction: str, n_operands: int) -> None:
    def result(*operands: Any) -> Any:
        return _BLOCK if operands == (_BLOCK,) * n_operands else None

    typer = (lambda only: result(only)) if n_operands == 1 else (lambda first, second: result(first, second))
    _extending.type_callable(operation)(lambda context: typer)
    generate = lambda context, builder, signature, args: getattr(builder, instruction)(*args)
    _extending.lower_builtin(operation, *[_Block] * n_operands)(generate)


for _name, _instruction in (
    ("and_", "and_"),
    ("iand", "and_"),
    ("or_", "or_"),
    ("ior", "or_"),
    ("xor", "xor"),
):
    _define(getattr(operator, _name), _instruction, 2)
_define(operator.invert, "not_", 1)


def lane_adder(n_lanes: int) -> Any:
    """The step `into[at:at + n_lanes] += values[start:start + n_lanes]`, on float32 arrays read as flat.

    Numba leaves so short a loop scalar, at several times the cost.
    """
    pointer = ir.VectorType(ir.FloatType(), n_lanes).as_pointer()

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def address(i: int) -> Any:
            data = context.make_array(signature.args[i])(context, builder, args[i]).data
            return builder.bitcast(builder.gep(data, [args[i + 1]]), pointer)

        total = builder.fadd(builder.load(address(0), align=4), builder.load(address(2), align=4))
        builder.store(total, address(0), align=4)

    @intrinsic
    def add_lanes(context: Any, into: Any, at: Any, values: Any, start: Any) -> Any:
        return types.void(into, types.uint64, values, types.uint64), generate

    return add_lanes
