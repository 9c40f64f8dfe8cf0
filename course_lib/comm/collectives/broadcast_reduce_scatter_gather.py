"""Collectives with a root: one rank gives to all, or all give to one. Any number of ranks, any root."""

from collections.abc import Callable, Sequence

import numpy as np

from course_lib.comm import _guards
from course_lib.comm.program import Comm

Op = Callable[[np.ndarray, np.ndarray], np.ndarray]


def bcast_linear(comm: Comm, x: np.ndarray, root: int = 0) -> np.ndarray:
    """The root's `x` on every rank. The root sends it to each in turn."""
    x = x.copy()
    if comm.rank != root:
        comm.Recv(x, source=root)
        return x
    for other in range(comm.size):
        if other != root:
            comm.Send(x, dest=other)
    return x


def reduce_linear(comm: Comm, x: np.ndarray, op: Op = np.add, root: int = 0) -> np.ndarray | None:
    """x₀ op x₁ op … on the root, which hears from each rank in turn. The others get None."""
    if comm.rank != root:
        comm.Send(x.copy(), dest=root)
        return None
    total = None
    for other in range(comm.size):
        theirs = x.copy()
        if other != root:
            comm.Recv(theirs, source=other)
        total = theirs if total is None else op(total, theirs)
    return total


def tree(comm: Comm, root: int) -> list[tuple[int, int, range]]:
    """This rank's edges in the binomial tree, from the top down, as (parent, child, ranks under the child).

    The ranks are cut in half again and again. A group's leader is the root if it is there, and otherwise the
    group's first rank. At each cut the leader becomes the parent of the other half's leader.
    """
    _guards.root(root, comm.size)
    edges = []
    for j in reversed(range((comm.size - 1).bit_length())):
        half = 2**j
        first = comm.rank - comm.rank % (2 * half)
        parent = root if first <= root < first + 2 * half else first
        child = first + half if parent < first + half else first
        if child < comm.size and comm.rank in (parent, child):
            edges.append((parent, child, range(child, min(child + half, comm.size))))
    return edges


def bcast_tree(comm: Comm, x: np.ndarray, root: int = 0) -> np.ndarray:
    """The root's `x` on every rank. In each round, every rank that has it passes it on."""
    x = x.copy()
    for parent, child, _ in tree(comm, root):
        if comm.rank == parent:
            comm.Send(x, dest=child)
        else:
            comm.Recv(x, source=parent)
    return x


def reduce_tree(comm: Comm, x: np.ndarray, op: Op = np.add, root: int = 0) -> np.ndarray | None:
    """x₀ op x₁ op … on the root: a broadcast run backwards. The others get None."""
    total = x.copy()
    for parent, child, _ in reversed(tree(comm, root)):
        if comm.rank == child:
            comm.Send(total, dest=parent)
            return None
        theirs = np.empty_like(total)
        comm.Recv(theirs, source=child)
        total = op(total, theirs) if parent < child else op(theirs, total)  # in rank order
    return total


def cuts(length: int, p: int) -> list[int]:
    """Where to cut `length` elements into p nearly equal blocks: block i runs from cut i to cut i + 1."""
    return [length * i // p for i in range(p + 1)]


def scatter_tree(comm: Comm, x: np.ndarray, root: int = 0, counts: Sequence[int] | None = None) -> np.ndarray:
    """Block i of the root's `x` on rank i. As in Scatterv, `counts` may give each block's length."""
    _guards.counts(counts, len(x), comm.size)
    x, cut = x.copy(), cuts(len(x), comm.size) if counts is None else np.cumsum([0, *counts])
    for parent, child, under in tree(comm, root):
        blocks = x[cut[under.start] : cut[under.stop]]  # a child gets the blocks of all ranks under it
        if comm.rank == parent:
            comm.Send(blocks, dest=child)
        else:
            comm.Recv(blocks, source=parent)
    return x[cut[comm.rank] : cut[comm.rank + 1]]


def gather_tree(comm: Comm, x: np.ndarray, root: int = 0) -> np.ndarray | None:
    """Every rank's `x`, end to end, on the root: a scatter run backwards. The others get None."""
    blocks = np.empty((comm.size, len(x)), x.dtype)
    blocks[comm.rank] = x
    for parent, child, under in reversed(tree(comm, root)):
        if comm.rank == child:
            comm.Send(blocks[under.start : under.stop], dest=parent)
            return None
        comm.Recv(blocks[under.start : under.stop], source=child)
    return blocks.ravel()
