"""How much memory a piece of work needs."""

import tracemalloc
from collections.abc import Callable


def peak_allocated(work: Callable[[], object]) -> int:
    """The most bytes that `work` holds at once, in Python objects and in NumPy's and Numba's arrays."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
