"""Checked copies of what an executor is given. Compiled code checks no indices, so it is done here."""

from typing import Any

import numpy as np

from course_lib.problems.updates import UpdateProblem


def update_numbers(name: str, values: Any, count: int) -> np.ndarray:
    """`values` as a new array of update numbers below `count`; all of them in turn if it is None."""
    if values is None:
        return np.arange(count)
    advice = f"{name} must be a flat list of whole numbers, one for each update to run."
    try:
        numbers = np.asarray(values)
    except ValueError:
        raise ValueError(advice) from None
    if numbers.ndim != 1 or (numbers.size and numbers.dtype.kind not in "iu"):
        raise ValueError(advice)
    outside = numbers[(numbers < 0) | (numbers >= count)]
    if len(outside):
        raise ValueError(
            f"{name} names update {outside[0]}, but the problem has {count} updates, numbered from 0."
        )
    return numbers.astype(np.int64)


def starting_weights(problem: UpdateProblem, w: Any = None) -> np.ndarray:
    """A copy of `w` or `problem.start` that begins on a cache line, so that fewer rows share a line."""
    advice = f"w must be an array of numbers with the shape of problem.start, {problem.start.shape}"
    try:
        given = np.asarray(problem.start if w is None else w, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{advice}, but this {type(w).__name__} is not one.") from None
    if given.shape != problem.start.shape:
        raise ValueError(f"{advice}, but its shape is {given.shape}.")
    if (j := first_not_finite(given)) is not None:
        raise ValueError(f"Parameter {j} starts as NaN or infinite: start from finite numbers.")
    room = np.empty(given.size + 16)
    skip = -room.ctypes.data % 128 // room.itemsize
    copy = room[skip : skip + given.size].reshape(given.shape)
    copy[...] = given
    return copy


def first_not_finite(w: np.ndarray) -> int | None:
    """The first parameter that holds a NaN or an infinity, if any does."""
    finite = np.isfinite(w)
    return None if finite.all() else int(np.unravel_index(finite.argmin(), w.shape)[0])


def read_only(data: Any) -> Any:
    """`data` with its arrays replaced by views through which an update cannot change them."""
    if isinstance(data, np.ndarray):
        view = data.view()
        view.flags.writeable = False
        return view
    if type(data) in (tuple, list):
        return type(data)(map(read_only, data))
    if type(data) is dict:
        return {key: read_only(value) for key, value in data.items()}
    if isinstance(data, tuple) and hasattr(data, "_make"):  # a named tuple
        return data._make(map(read_only, data))
    return data


def is_compiled(update: Any) -> bool:
    """Whether this is an `@njit` function, found out without loading Numba."""
    return hasattr(update, "py_func") and hasattr(update, "overloads")
