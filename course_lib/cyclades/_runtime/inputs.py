"""Checked copies of what the scheduler and the executors are given, for compiled code checks no indices."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from course_lib._plumbing.arguments import whole_number
from course_lib.problems.updates import UpdateProblem

Access: TypeAlias = sparse.sparray | sparse.spmatrix | ArrayLike  # updates x parameters
Update = Callable[[int, np.ndarray, object], None]
LINE = 16  # numbers that fill 128 bytes; threads that write closer together than this slow each other down


def scheduler_arguments(
    access: Access, cores: int, batch_size: int, seed: int, cost: ArrayLike | None
) -> tuple[sparse.csr_array, int, int, int, np.ndarray]:
    """The arguments of `schedule`, with a batch no larger than the problem and a cost for each update."""
    matrix = access_pattern(access)
    count = matrix.shape[0]
    if count >= 2**31:
        raise ValueError(f"{count:,} updates are too many for one schedule; split them into parts under 2³¹.")
    cores, seed = whole_number("cores", cores), whole_number("seed", seed, least=0)
    batch_size = min(whole_number("batch_size", batch_size), max(count, 1))
    return matrix, cores, batch_size, seed, np.diff(matrix.indptr) if cost is None else _costs(cost, count)


def access_pattern(given: Access) -> sparse.csr_array:
    """The matrix in CSR format without duplicate entries. The caller's is left as it was."""
    advice = "access must be a matrix of numbers with a row per update and a column per parameter"
    access = given if sparse.issparse(given) else _floats(given, advice)
    if np.ndim(access) != 2:
        raise ValueError(f"{advice}, but its shape is {np.shape(access)}.")
    matrix = sparse.csr_array(access)
    try:
        matrix.check_format()  # compiled code does not check its indices
    except ValueError as error:
        raise ValueError(f"access is not a valid sparse matrix: {error}.") from None
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _floats(values: object, advice: str, shape: tuple[int, ...] | None = None) -> np.ndarray:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{advice}, but this {type(values).__name__} is not an array of numbers.") from None
    if shape not in (None, array.shape):
        raise ValueError(f"{advice}, but its shape is {array.shape}.")
    return array


def _costs(cost: ArrayLike, count: int) -> np.ndarray:
    costs = _floats(cost, f"cost must hold one number for each of the {count} updates", (count,))
    bad = np.flatnonzero(~np.isfinite(costs) | (costs < 0))
    if len(bad):
        raise ValueError(f"Every cost must be finite and at least 0, but cost[{bad[0]}] is {costs[bad[0]]}.")
    return costs


def update_numbers(name: str, values: ArrayLike | None, count: int) -> np.ndarray:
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


def starting_weights(problem: UpdateProblem, w: ArrayLike | None = None) -> np.ndarray:
    """A copy of `w` or `problem.start` that begins on a cache line, so that fewer rows share a line."""
    advice = f"w must be an array of numbers with the shape of problem.start, {problem.start.shape}"
    given = _floats(problem.start if w is None else w, advice, problem.start.shape)
    if (j := first_not_finite(given)) is not None:
        raise ValueError(f"Parameter {j} starts as NaN or infinite: start from finite numbers.")
    room = np.empty(given.size + LINE)
    skip = -room.ctypes.data % 128 // room.itemsize
    copy = room[skip : skip + given.size].reshape(given.shape)
    copy[...] = given
    return copy


def first_not_finite(w: np.ndarray) -> int | None:
    """The first parameter that holds a NaN or an infinity, if any does."""
    finite = np.isfinite(w)
    return None if finite.all() else int(np.unravel_index(finite.argmin(), w.shape)[0])


def read_only(data: object) -> object:
    """`data` with its arrays replaced by views through which an update cannot change them."""
    if isinstance(data, np.ndarray):
        view = data.view()
        view.flags.writeable = False
        return view
    if type(data) is tuple or type(data) is list:
        return type(data)(map(read_only, data))
    if type(data) is dict:
        return {key: read_only(value) for key, value in data.items()}
    if isinstance(data, tuple) and hasattr(data, "_make"):  # a named tuple
        return data._make(map(read_only, data))
    return data
