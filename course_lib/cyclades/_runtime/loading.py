"""When Numba is needed. It takes a second to load, so work in plain Python goes without it."""

import sys
from types import ModuleType

from course_lib.cyclades import plain

COMPILE_ABOVE = 20_000  # updates; up to here, plain Python is done before Numba has loaded


def scheduler_steps(count: int, use_numba: bool | None) -> ModuleType:
    """`plain.py` or `compiled.py`. By default the number of updates decides."""
    if not (count > COMPILE_ABOVE if use_numba is None else use_numba):
        return plain
    from course_lib.cyclades._runtime import compiled

    return compiled


def is_compiled(update: object) -> bool:
    """Whether this is an `@njit` function."""
    return "numba" in sys.modules and sys.modules["numba"].extending.is_jitted(update)
