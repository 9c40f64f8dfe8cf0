"""The debug mode: does each update keep to the parameters that it declared?

Compiled code cannot be watched, so we experiment. Each update runs on the real parameters, and again on
decoys in which every parameter that it did not declare is nonsense. If it changes the nonsense, it wrote
there. If its result changes, it read there.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from course_lib.cyclades._runtime.inputs import (
    access_pattern,
    first_not_finite,
    read_only,
    starting_weights,
    update_numbers,
)
from course_lib.cyclades._runtime.loading import is_compiled
from course_lib.cyclades._runtime.threads import UpdateError
from course_lib.problems.updates import UpdateProblem

BLOCK = 256  # updates between two searches of the whole array for stray writes


class AccessError(ValueError):
    """Update number `update` touched `parameter` without declaring it, or (with None) is not repeatable."""

    def __init__(self, message: str, update: int | None = None, parameter: int | None = None) -> None:
        super().__init__(message)
        self.update, self.parameter = update, parameter


def check_access(problem: UpdateProblem, order: ArrayLike | None = None, w: ArrayLike | None = None) -> None:
    """Run the updates in `order`, slowly, and raise `AccessError` if one touches an undeclared parameter.

    It sees this one run from `w`: not a branch that is never taken, nor a read that has no effect on the
    result. An `@njit` update is compiled afresh with its indices checked, though not those of the functions
    that it calls. For a large problem, pass a sample as `order`.
    """
    access, w, data = access_pattern(problem.access), starting_weights(problem, w), read_only(problem.data)
    order = update_numbers("order", order, access.shape[0])
    update = problem.update
    if is_compiled(update):
        from course_lib.cyclades._runtime.machine import compile_update, recompiled

        update, _ = compile_update(recompiled(update, boundscheck=True), w, data)
    nonsense = _nonsense(w)
    decoys = nonsense.copy()

    def declared(u: int) -> np.ndarray:
        return access.indices[access.indptr[u] : access.indptr[u + 1]]

    def apply(u: int, array: np.ndarray) -> None:
        try:
            update(u, array, data)
        except Exception as error:
            raise UpdateError(f"Update {u} failed: {type(error).__name__}: {error}", u) from error

    def passes(u: int) -> bool:
        """Advance `w` by update u. A stray write stays in the decoys, to be found later."""
        mine = declared(u)
        if not _same(decoys[:, mine], nonsense[:, mine]):
            return False
        decoys[:, mine] = w[mine]
        try:
            apply(u, w)
            for decoy in decoys:
                apply(u, decoy)
        except UpdateError:
            return False
        agree = _same(decoys[:, mine], w[mine])
        decoys[:, mine] = nonsense[:, mine]
        return agree

    with np.errstate(all="ignore"):
        for first in range(0, len(order), BLOCK):
            block, before = order[first : first + BLOCK].tolist(), w.copy()
            if not (all(map(passes, block)) and _same(decoys, nonsense) and np.isfinite(w).all()):
                for u in block:
                    before = _examine(apply, u, declared(u), before, nonsense)
                raise AccessError(f"One of the updates from {block[0]} to {block[-1]} {_UNREPEATABLE}")


_UNREPEATABLE = "gave two results from the same parameters: it may not draw random numbers or keep state."


def _examine(
    apply: Callable[[int, np.ndarray], None], u: int, mine: np.ndarray, w: np.ndarray, nonsense: np.ndarray
) -> np.ndarray:
    """The parameters after update u, or an error that says what it did wrong."""
    others = np.setdiff1d(np.arange(len(w)), mine)

    def blame(verb: str, j: int) -> AccessError:
        fault = f"Update {u} {verb} parameter {j}, which it did not declare"
        return AccessError(f"{fault}: add an entry at access[{u}, {j}].", u, int(j))

    def check_writes(before: np.ndarray, after: np.ndarray) -> None:
        changed = np.argwhere(before[others].view(np.int64) != after[others].view(np.int64))
        if len(changed):
            raise blame("writes", others[changed[0, 0]])

    def misled(decoy: np.ndarray, count: int) -> bool:
        """Whether the result changes when the first `count` undeclared parameters are nonsense."""
        before = w.copy()
        before[others[:count]] = decoy[others[:count]]
        after = before.copy()
        try:
            apply(u, after)
        except UpdateError:
            return True
        check_writes(before, after)
        return not _same(after[mine], result[mine])

    result = w.copy()
    apply(u, result)
    check_writes(w, result)
    if misled(w, 0):
        raise AccessError(f"Update {u} {_UNREPEATABLE}", u)
    for decoy in nonsense:
        if misled(decoy, len(others)):
            harmless, harmful = 0, len(others)
            while harmful - harmless > 1:
                middle = (harmless + harmful) // 2
                harmless, harmful = (harmless, middle) if misled(decoy, middle) else (middle, harmful)
            raise blame("reads", others[harmless])
    if (j := first_not_finite(result)) is not None:
        raise FloatingPointError(
            f"The run diverged in update {u}: parameter {j} became NaN or infinite. Try a smaller step size."
        )
    return result


def _nonsense(w: np.ndarray) -> np.ndarray:
    """Three arrays like `w`, in which no two numbers are alike: NaNs, and large numbers of either sign.

    The NaNs are the "signalling" kind, whose bits change under any arithmetic, so even `w[j] += 0` shows.
    The large numbers catch a read that only feeds a comparison.
    """
    serial = np.arange(1, w.size + 1).reshape(w.shape)
    large = 1e6 + serial / np.pi
    return np.stack([(0x7FF0_0000_0000_0000 + serial).view(float), large, -large])


def _same(a: np.ndarray, b: np.ndarray) -> bool:
    """Equality bit for bit, under which a NaN equals itself."""
    return bool((a.view(np.int64) == b.view(np.int64)).all())
