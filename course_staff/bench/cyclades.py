"""The scheduler's speed and memory, and then the executors' figures."""

import heapq
import time
from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from course_lib import cyclades
from course_lib._plumbing.memory import peak_allocated
from course_staff.bench.figures import Figure, time_ratio

MILLION, CORES, BATCH = 1_000_000, 8, 1000


def ratings(count: int, bias: bool = False) -> sparse.csr_array:
    """The access pattern of `count` ratings of 10,000 items by 100,000 users, with a shared bias or not."""
    rng, users, items = np.random.default_rng(0), 100_000, 10_000
    columns = [rng.integers(users, size=count), users + rng.integers(items, size=count)]
    columns += [np.full(count, users + items)] * bias
    indices = np.column_stack(columns).astype(np.int32).ravel()
    indptr = np.arange(count + 1, dtype=np.int32) * len(columns)
    return sparse.csr_array((np.ones(len(indices), bool), indices, indptr), (count, users + items + 1))


def scipy_schedule(
    access: sparse.csr_array, cores: int, batch_size: int, seed: int = 0
) -> list[list[np.ndarray]]:
    """The same schedule from SciPy's components of each batch's own small bipartite graph."""
    order, batches = np.random.default_rng(seed).permutation(access.shape[0]), []
    for first in range(0, len(order), batch_size):
        batch = order[first : first + batch_size]
        rows, size = access[batch], len(batch)
        touched, columns = np.unique(rows.indices, return_inverse=True)
        indptr = np.concatenate([rows.indptr, np.full(len(touched), rows.nnz)])
        nodes = size + len(touched)
        graph = sparse.csr_array((np.ones(rows.nnz), size + columns, indptr), (nodes, nodes))
        labels = connected_components(graph, directed=False)[1][:size]
        costs = np.bincount(labels, np.diff(rows.indptr))
        loads, core_of, weights = [(0.0, core) for core in range(cores)], [0] * len(costs), costs.tolist()
        for component in np.argsort(-costs, kind="stable").tolist():
            load, core_of[component] = loads[0]
            heapq.heapreplace(loads, (load + weights[component], loads[0][1]))
        core_at = np.array(core_of)[labels]
        batches.append([batch[core_at == core] for core in range(cores)])
    return batches


def scheduler_figures() -> Iterator[Figure]:
    def ours(access: sparse.csr_array) -> Callable[[], object]:
        return lambda: cyclades.schedule(access, CORES, BATCH)

    access, cpu = ratings(MILLION), time.process_time
    ratio = time_ratio(lambda: scipy_schedule(access, CORES, BATCH), ours(access), 5, cpu)
    yield Figure("scheduling a million ratings, times as fast as with SciPy", ratio, 10, at_least=True)
    for bias, words in ((False, ""), (True, ", one parameter touched by all")):
        large, small = ours(ratings(MILLION, bias)), ours(ratings(MILLION // 10, bias))
        yield Figure(f"time to schedule ten times the updates{words}", time_ratio(large, small, 15, cpu), 13)
        growth = peak_allocated(large) / peak_allocated(small)
        yield Figure(f"memory to schedule ten times the updates{words}", growth, 11)


def figures() -> Iterator[Figure]:
    from course_staff.bench import executors

    yield from scheduler_figures()
    yield from executors.figures()
