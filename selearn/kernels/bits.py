"""Single 64-bit words. Every constant is unsigned, since numba turns a mixed operation signed."""

from typing import Any

import numpy as np
from numba import extending, types

from selearn.kernels.compiler import step

ZERO = np.uint64(0)
ONE = np.uint64(1)
# Casts. Inner loops index with unsigned numbers, since numba tests every signed index for being negative.
signed: Any = np.int64
unsigned: Any = np.uint64
unsigned32: Any = np.uint32
intrinsic: Any = extending.intrinsic


@intrinsic
def popcount(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(context: Any, word: Any) -> Any:
    """The position of the lowest set bit."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), generate


@step
def without_lowest(word: np.uint64) -> np.uint64:
    return word & (word - ONE)


@step
def bit(position: int) -> np.uint64:
    """The word in which `position`, counted across words, is the only set bit."""
    return ONE << np.uint64(position & 63)


@step
def bits_below(position: int) -> np.uint64:
    """The word whose bits under `position` are set; all or none for a position outside it."""
    return ~ZERO if position >= 64 else bit(max(position, 0)) - ONE
