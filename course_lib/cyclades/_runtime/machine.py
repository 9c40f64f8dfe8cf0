"""What compiled threads need and Numba lacks: atomic integers, a clock, and sleep.

An `@intrinsic` gives a signature and the LLVM instructions for it. Numba's cache does not notice changes
to this file: after one, save `kernel.py` too.
"""

import time
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # its type hints describe the definition, not the call
sleep_microseconds: Any = types.ExternalFunction("usleep", types.int32(types.uint32))


def _first(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.make_array(signature.args[0])(context, builder, args[0]).data


@intrinsic
def atomic_read(_: Any, array: Any) -> Any:
    """`array[0]`, read afresh. We then see all that other threads wrote before they incremented it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_first(context, builder, signature, args), "acquire", 8)

    return types.int64(array), build


@intrinsic
def atomic_increment(_: Any, array: Any) -> Any:
    """`array[0] += 1` as one step that no other thread can split. Returns the old value."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        one = ir.IntType(64)(1)
        return builder.atomic_rmw("add", _first(context, builder, signature, args), one, "acq_rel")

    return types.int64(array), build


@intrinsic
def nanoseconds(_: Any) -> Any:
    """The system's monotonic clock."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        int32, int64 = ir.IntType(32), ir.IntType(64)
        timespec = cgutils.alloca_once(builder, ir.LiteralStructType([int64, int64]))
        kind = ir.FunctionType(int32, [int32, timespec.type])
        function = cgutils.get_or_insert_function(builder.module, kind, "clock_gettime")
        builder.call(function, [int32(time.CLOCK_MONOTONIC), timespec])
        whole, part = cgutils.unpack_tuple(builder, builder.load(timespec), 2)
        return builder.add(builder.mul(whole, int64(10**9)), part)

    return types.int64(), build


@intrinsic
def borrowed(_: Any, value: Any) -> Any:
    """The same array or tuple, without reference counts. The caller must keep the original alive.

    Otherwise every update counts its references to the shared arrays, and the threads queue for the counters.
    """

    def strip(context: Any, builder: Any, kind: Any, item: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, item)
            array.meminfo = cgutils.get_null_value(array.meminfo.type)
            return array._getvalue()
        if isinstance(kind, types.Tuple | types.UniTuple | types.NamedTuple | types.NamedUniTuple):
            parts = zip(kind.types, cgutils.unpack_tuple(builder, item, len(kind)), strict=True)
            return context.make_tuple(builder, kind, [strip(context, builder, *part) for part in parts])
        context.nrt.incref(builder, kind, item)
        return item

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return strip(context, builder, value, args[0])

    return value(value), build
