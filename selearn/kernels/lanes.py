"""Adding a few floats in one instruction. Numba leaves so short a loop scalar, at several times the cost."""

from typing import Any

from llvmlite import ir
from numba import types

from selearn.kernels.bits import intrinsic


def lane_adder(n_lanes: int) -> Any:
    """The step `into[at:at + n_lanes] += values[start:start + n_lanes]`, on float32 arrays read as flat."""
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
