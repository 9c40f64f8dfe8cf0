"""Collectives in which all ranks do the same: round a ring, or along the dimensions of a hypercube."""

import numpy as np

from course_lib.comm import _guards
from course_lib.comm.collectives import broadcast_reduce_scatter_gather as rooted
from course_lib.comm.collectives.broadcast_reduce_scatter_gather import Op
from course_lib.comm.program import Buffer, Comm


def allreduce_ring(comm: Comm, x: np.ndarray, op: Op = np.add) -> np.ndarray:
    """x₀ op x₁ op … on every rank, in the fewest bytes. `op` must also commute, and act on each element."""
    rank, p, total = comm.rank, comm.size, x.copy()
    blocks = _blocks(total, p)
    for k in range(p - 1):  # reduce-scatter: block i goes round once, growing, and is complete on rank i
        outgoing, mine = blocks[(rank - k - 1) % p], blocks[(rank - k - 2) % p]
        theirs = np.empty_like(mine)
        comm.Sendrecv(outgoing, dest=(rank + 1) % p, recvbuf=theirs, source=(rank - 1) % p)
        mine[:] = op(theirs, mine)
    _circulate(comm, blocks)  # allgather
    return total


def _circulate(comm: Comm, blocks: list[Buffer]) -> None:
    """Rank i starts with block i. Each round it passes its newest block to the right, until it has all."""
    rank, p = comm.rank, comm.size
    for k in range(p - 1):
        outgoing, incoming = blocks[(rank - k) % p], blocks[(rank - k - 1) % p]
        comm.Sendrecv(outgoing, dest=(rank + 1) % p, recvbuf=incoming, source=(rank - 1) % p)


def _blocks(x: np.ndarray, p: int) -> list[np.ndarray]:
    cut = rooted.cuts(len(x), p)
    return [x[cut[i] : cut[i + 1]] for i in range(p)]


def allreduce_reduce_bcast(comm: Comm, x: np.ndarray, op: Op = np.add) -> np.ndarray:
    """x₀ op x₁ op … on every rank: up the tree and down again."""
    total = rooted.reduce_tree(comm, x, op)
    return rooted.bcast_tree(comm, x if total is None else total)


def _bits(comm: Comm) -> list[int]:
    """1, 2, 4, …: in round j of a hypercubic algorithm, a rank's partner is rank XOR 2ʲ."""
    _guards.power_of_two(comm.size)
    return [2**j for j in range(comm.size.bit_length() - 1)]


def allreduce_doubling(comm: Comm, x: np.ndarray, op: Op = np.add) -> np.ndarray:
    """x₀ op x₁ op … on every rank. Partners swap their totals: the fewest rounds, but all of x in each."""
    total, theirs = x.copy(), np.empty_like(x)
    for bit in _bits(comm):
        partner = comm.rank ^ bit
        comm.Sendrecv(total, dest=partner, recvbuf=theirs, source=partner)
        total[:] = op(total, theirs) if comm.rank < partner else op(theirs, total)
    return total


def allreduce_rabenseifner(comm: Comm, x: np.ndarray, op: Op = np.add) -> np.ndarray:
    """x₀ op x₁ op … on every rank: the ring's bytes in 2 log p rounds. `op` must act on each element.

    The distance doubles as the messages halve, so the nearest partner gets the largest. Halfway, a rank
    holds the finished block whose number is its own with the bits reversed.
    """
    total = mine = x.copy()
    steps = []
    for bit in _bits(comm):  # recursive halving: keep one half, and hand over the other
        partner, halves = comm.rank ^ bit, _blocks(mine, 2)
        mine, given = halves if comm.rank < partner else reversed(halves)
        theirs = np.empty_like(mine)
        comm.Sendrecv(given, dest=partner, recvbuf=theirs, source=partner)
        mine[:] = op(mine, theirs) if comm.rank < partner else op(theirs, mine)
        steps.append((partner, mine, given))
    for partner, mine, given in reversed(steps):  # recursive doubling: get back, complete, what was given
        comm.Sendrecv(mine, dest=partner, recvbuf=given, source=partner)
    return total


def allgather_ring(comm: Comm, x: np.ndarray) -> np.ndarray:
    """Every rank's `x`, end to end, on every rank."""
    blocks = np.empty((comm.size, len(x)), x.dtype)
    blocks[comm.rank] = x
    _circulate(comm, list(blocks))
    return blocks.ravel()


def allgather_doubling(comm: Comm, x: np.ndarray) -> np.ndarray:
    """Every rank's `x`, end to end, on every rank. Partners swap all they have, which doubles each round."""
    for bit in _bits(comm):
        partner, theirs = comm.rank ^ bit, np.empty_like(x)
        comm.Sendrecv(x.copy(), dest=partner, recvbuf=theirs, source=partner)
        x = np.concatenate([x, theirs] if comm.rank < partner else [theirs, x])
    return x.copy()


def bcast_scatter_allgather(comm: Comm, x: np.ndarray, root: int = 0) -> np.ndarray:
    """The root's `x` on every rank, for long messages: deal it out in blocks, then pass those round."""
    result = np.empty_like(x)
    blocks = _blocks(result, comm.size)
    blocks[comm.rank][:] = rooted.scatter_tree(comm, x, root)
    _circulate(comm, blocks)
    return result


def _rows(comm: Comm, x: np.ndarray) -> np.ndarray:
    _guards.equal_blocks(len(x), comm.size)
    return x.reshape(comm.size, len(x) // comm.size).copy()


def alltoall_pairwise(comm: Comm, x: np.ndarray) -> np.ndarray:
    """Block j of rank i becomes block i of rank j. In round k, the block for rank + k goes there."""
    outgoing, incoming = _rows(comm, x), _rows(comm, x)
    for k in range(1, comm.size):
        dest, source = (comm.rank + k) % comm.size, (comm.rank - k) % comm.size
        comm.Sendrecv(outgoing[dest], dest=dest, recvbuf=incoming[source], source=source)
    return incoming.ravel()


def alltoall_hypercube(comm: Comm, x: np.ndarray) -> np.ndarray:
    """The same transpose in log p rounds: swap every block whose destination is on the partner's side."""
    blocks = _rows(comm, x)
    for bit in _bits(comm):
        partner = comm.rank ^ bit
        leaving = (np.arange(comm.size) & bit) == (partner & bit)
        arriving = np.empty_like(blocks[leaving])
        comm.Sendrecv(blocks[leaving], dest=partner, recvbuf=arriving, source=partner)
        blocks[leaving] = arriving
    return blocks.ravel()


def barrier_dissemination(comm: Comm) -> None:
    """Return once every rank has arrived. After round j, a rank has heard of 2ʲ⁺¹ ranks."""
    rank, p = comm.rank, comm.size
    for j in range((p - 1).bit_length()):
        comm.Sendrecv(np.empty(0), dest=(rank + 2**j) % p, recvbuf=np.empty(0), source=(rank - 2**j) % p)


def scan_doubling(comm: Comm, x: np.ndarray, op: Op = np.add) -> np.ndarray:
    """x₀ op … op xᵢ on rank i. After round j, a total covers the 2ʲ⁺¹ ranks that end here."""
    total = x.copy()
    for j in range((comm.size - 1).bit_length()):
        dest, source, theirs = comm.rank + 2**j, comm.rank - 2**j, np.empty_like(x)
        sending = comm.Isend(total, dest=dest) if dest < comm.size else None
        if source >= 0:
            comm.Recv(theirs, source=source)
        if sending is not None:
            sending.Wait()
        if source >= 0:
            total = op(theirs, total)
    return total
