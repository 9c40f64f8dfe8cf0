"""The steps of `plain.py` as loops for Numba, which compiles them at first use and caches them on disk."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def components(
    indptr: np.ndarray, indices: np.ndarray, parameters: int, order: np.ndarray, batch_size: int
) -> np.ndarray:
    """The component of each position, numbered by first appearance."""
    labels = np.empty(len(order), np.int32)
    last = np.full(parameters, -1, np.int32)
    parent = np.empty(batch_size, np.int64)
    ends = np.empty((batch_size, 2), np.int64)  # written only to bring each row into the cache early
    begin, end = np.empty(batch_size, np.int64), np.empty(batch_size, np.int64)
    count, width = 0, indptr[min(1, len(order))]
    uneven = 0  # if all rows are as wide, as with ratings, we can skip a slow jump into `indptr`
    for update in range(len(order)):
        uneven += indptr[update + 1] - indptr[update] != width
    for start in range(0, len(order), batch_size):
        size = min(batch_size, len(order) - start)
        # These reads jump about in memory. In loops of their own, the processor overlaps the waits.
        for i in range(size):
            update = order[start + i]
            parent[i], begin[i], end[i] = i, update * width, (update + 1) * width
            if uneven:
                begin[i], end[i] = indptr[update], indptr[update + 1]
        for i in range(size):
            if begin[i] < end[i]:
                ends[i, 0], ends[i, 1] = indices[begin[i]], indices[end[i] - 1]
        for i in range(size):
            root = i
            for entry in range(begin[i], end[i]):
                parameter = indices[entry]
                j, last[parameter] = last[parameter] - start, start + i
                if j >= 0:
                    while parent[j] != j:
                        parent[j] = parent[parent[j]]
                        j = parent[j]
                    parent[max(root, j)] = root = min(root, j)  # so a root is its component's first update
        for i in range(size):
            if parent[i] == i:
                labels[start + i] = count
                count += 1
            else:
                labels[start + i] = labels[start + parent[i]]
    return labels


@njit(cache=True, nogil=True)
def totals(labels: np.ndarray, order: np.ndarray, cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each component's number of updates, and their cost."""
    count = labels.max() + 1 if len(labels) else 0
    sizes, costs = np.zeros(count, np.int32), np.zeros(count)
    equal = count > 0 and cost.min() == cost.max()  # then there is no need to jump about in `cost`
    for i in range(len(order)):
        sizes[labels[i]] += 1
        costs[labels[i]] += cost[0 if equal else order[i]]
    return sizes, costs


@njit(cache=True, nogil=True)
def assign(costs: np.ndarray, component_starts: np.ndarray, cores: int) -> tuple[np.ndarray, np.ndarray]:
    """Each component's core and each batch's loads: heaviest component first, to the least loaded core."""
    core_of = np.empty(len(costs), np.int32)
    loads = np.zeros((len(component_starts) - 1, cores))
    for b in range(len(loads)):
        first, load = component_starts[b], loads[b]
        batch = costs[first : component_starts[b + 1]]
        # Most components are single updates that tie for lightest, so only the others need sorting.
        lightest = batch.min()
        heavy, light = np.flatnonzero(batch > lightest), np.flatnonzero(batch == lightest)
        for c in np.concatenate((heavy[np.argsort(-batch[heavy], kind="mergesort")], light)):
            core, least = 0, load[0]
            for other in range(1, cores):
                core, least = other if load[other] < least else core, min(load[other], least)
            core_of[first + c] = core
            load[core] += costs[first + c]
    return core_of, loads


@njit(cache=True, nogil=True)
def group(
    order: np.ndarray, labels: np.ndarray, core_of: np.ndarray, batch_size: int, batches: int, cores: int
) -> tuple[np.ndarray, np.ndarray]:
    """The updates sorted by batch and core, and where each core's share starts: a counting sort."""
    updates = np.empty_like(order)
    starts = np.zeros(batches * cores + 1, np.int64)
    free = np.empty(cores, np.int64)  # the next empty place in each core's share
    for b in range(batches):
        first, stop = b * batch_size, min((b + 1) * batch_size, len(order))
        for i in range(first, stop):
            starts[b * cores + core_of[labels[i]] + 1] += 1
        for core in range(cores):
            free[core] = starts[b * cores + core]
            starts[b * cores + core + 1] += free[core]
        for i in range(first, stop):
            updates[free[core_of[labels[i]]]] = order[i]
            free[core_of[labels[i]]] += 1
    return updates, starts
