"""The loop of `threads.py` for compiled updates. A thread runs a whole epoch in here, without the GIL.

The update arrives as a function pointer. So the loop is compiled once for each type of `w` and `data`,
not for each update, and Numba can keep it on disk.
"""

import os
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numba import njit, typeof, types
from numba.core.errors import NumbaError

from course_lib.cyclades._runtime.machine import (
    atomic_increment,
    atomic_read,
    borrowed,
    nanoseconds,
    sleep_microseconds,
)
from course_lib.cyclades._runtime.threads import LINE

SPIN = 300_000  # nanoseconds; longer than a short sleep, or two threads would take turns to oversleep


def _epoch(
    update: Any,
    w: np.ndarray,
    data: Any,
    cores: int,
    spin: int,
    arrivals: np.ndarray,
    updates: np.ndarray,
    starts: np.ndarray,
    stop: np.ndarray,
    core: int,
    current: np.ndarray,
) -> Any:
    shared, constants = borrowed(w), borrowed(data)
    for b in range((len(starts) - 1) // cores):
        share = b * cores + core
        for i in range(starts[share], starts[share + 1]):
            if atomic_read(stop):
                return
            current[0] = updates[i]
            update(updates[i], shared, constants)
        current[0] = -1

        # The barrier: count ourselves in, then wait until the count reaches the next multiple of `cores`.
        # Watching the count is quickest, but a thread that waits long must give its core to one that works.
        arrived = nanoseconds()
        everyone = (atomic_increment(arrivals) // cores + 1) * cores
        while atomic_read(arrivals) < everyone:
            if atomic_read(stop):
                return
            waited = nanoseconds() - arrived
            if waited >= spin:
                sleep_microseconds(min(1 + waited // 8000, 1000))  # an eighth of the wait so far


def compiled_epoch(update: Any, w: np.ndarray, data: Any, cores: int) -> Callable[..., None]:
    """Compile or load all that is needed, and return what `threads.plain_epoch` is for a plain update."""
    update, signature = compile_update(update, w, data)
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    arrivals = np.zeros(2 * LINE, np.int64)[LINE:]
    return partial(loop(signature), update, w, data, cores, SPIN if cores <= available else 0, arrivals)


def compile_update(update: Any, w: np.ndarray, data: Any) -> tuple[Any, Any]:
    """The update compiled for these arguments, and its signature."""
    if not update._can_compile:  # it was declared with a signature, which need not be ours
        update = recompiled(update)
    try:
        arguments = (types.int64, typeof(w), typeof(data))
    except (ValueError, NumbaError):
        raise TypeError("The data of an @njit update must be a tuple of arrays and numbers.") from None
    try:
        update.compile(arguments)
    except (TypeError, NumbaError) as error:
        raise TypeError(
            f"Numba cannot compile {update.__name__}(u, w, data), for the reason above. "
            "An update takes these three arguments, and may change w but not data."
        ) from error
    return update, update.overloads[arguments].signature


def recompiled(update: Any, **options: Any) -> Any:
    """A fresh copy of an `@njit` function, with some options changed."""
    kept = {name: value for name, value in update.targetoptions.items() if name != "nopython"}
    return njit(locals=update.locals, **kept | options)(update.py_func)


@cache
def loop(signature: Any) -> Any:
    """`_epoch` for updates with this signature."""
    _, w, data = signature.args
    whole, row = types.int64, types.int64[::1]
    arguments = (types.FunctionType(signature), w, data, whole, whole, row, row, row, row, whole, row)
    return njit(arguments, nogil=True, cache=_portable(data) and _portable(signature.return_type))(_epoch)


def _portable(kind: Any) -> bool:
    """Whether any process could read this type from the cache. A class of the student's own is not."""
    if isinstance(kind, types.NamedTuple | types.NamedUniTuple):
        return kind.instance_class.__module__.startswith("course_lib.") and all(map(_portable, kind.types))
    if isinstance(kind, types.Tuple | types.UniTuple):
        return all(map(_portable, kind.types))
    return isinstance(kind, types.Array | types.Number | types.Boolean | types.NoneType)
