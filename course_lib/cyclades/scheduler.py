"""The Cyclades scheduler: sample batches, find their components, and give each component to one core."""

from typing import Any

import numpy as np
from scipy import sparse

from course_lib._plumbing.arguments import whole_number
from course_lib.cyclades import plain
from course_lib.cyclades.record import Schedule

COMPILE_ABOVE = 20_000  # updates; up to here, plain Python is done before Numba has loaded


def schedule(
    access: Any,
    cores: int = 8,
    batch_size: int = 1000,
    seed: int = 0,
    cost: Any = None,
    *,
    compiled: bool | None = None,
) -> Schedule:
    """Plan one pass over all updates, in which no two cores touch the same parameter within a batch.

    `access` is a SciPy sparse matrix, updates x parameters, with an entry wherever an update reads or
    writes a parameter. A stored zero counts, because a loop over the row's entries would visit it; call
    `access.eliminate_zeros()` first if yours does not. In a dense array, the nonzero entries count.

    `cost` has one number per update, by default the number of parameters that it touches.
    `compiled` chooses Numba or plain Python, which give the same schedule. By default the size decides.
    """
    access = access_pattern(access)
    count, parameters = access.shape
    if count >= 2**31:
        raise ValueError(f"{count:,} updates are too many for one schedule; split them into parts under 2³¹.")
    cores = whole_number("cores", cores)
    batch_size = min(whole_number("batch_size", batch_size), max(count, 1))
    cost = np.diff(access.indptr) if cost is None else _costs(cost, count)
    steps = _steps(count > COMPILE_ABOVE if compiled is None else compiled)

    # 1. Sample without replacement: shuffle once, then cut the order into batches.
    order = np.random.default_rng(whole_number("seed", seed, least=0)).permutation(count)

    # 2. Find each batch's connected components. A batch's first update opens its first component.
    labels = steps.components(access.indptr, access.indices, parameters, order, batch_size)
    sizes, costs = steps.totals(labels, order, cost)
    component_starts = np.append(labels[::batch_size], len(sizes))

    # 3. Give each component whole to one core, which runs its share in the sampled order.
    core_of, loads = steps.assign(costs, component_starts, cores)
    updates, starts = steps.group(order, labels, core_of, batch_size, len(loads), cores)

    return Schedule(
        batch_size, order, updates, starts, labels, component_starts, sizes, costs, core_of, loads
    )


def _steps(use_numba: bool) -> Any:
    if not use_numba:
        return plain
    from course_lib.cyclades._runtime import compiled

    return compiled


def access_pattern(access: Any) -> Any:
    """`access` in CSR format without duplicate entries. The caller's matrix is left as it was."""
    advice = "access must be a matrix of numbers with a row per update and a column per parameter"
    if not sparse.issparse(access):
        try:
            access = np.asarray(access, dtype=float)
        except (TypeError, ValueError):
            raise ValueError(f"{advice}, but this {type(access).__name__} is not one.") from None
    if access.ndim != 2:
        raise ValueError(f"{advice}, but its shape is {access.shape}.")
    access = sparse.csr_array(access)
    try:
        access.check_format()  # compiled code does not check its indices
    except ValueError as error:
        raise ValueError(f"access is not a valid sparse matrix: {error}.") from None
    if not access.has_canonical_format:
        access = access.copy()
        access.sum_duplicates()
    return access


def _costs(cost: Any, count: int) -> np.ndarray:
    advice = f"cost must hold one number for each of the {count} updates"
    try:
        costs = np.asarray(cost, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{advice}, but this {type(cost).__name__} does not.") from None
    if costs.shape != (count,):
        raise ValueError(f"{advice}, but its shape is {costs.shape}.")
    bad = np.flatnonzero(~np.isfinite(costs) | (costs < 0))
    if len(bad):
        raise ValueError(f"Every cost must be finite and at least 0, but cost[{bad[0]}] is {costs[bad[0]]}.")
    return costs
