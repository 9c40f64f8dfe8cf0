"""What the ranks run. Each timing program returns this rank's seconds per operation, for each size."""

import inspect
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from course_lib.comm._shipping.standin import MPI, compute
from course_lib.comm.program import Comm

BUILT_IN = ("Allgather", "Allreduce", "Alltoall", "Barrier", "Bcast", "Gather", "Reduce", "Scan", "Scatter")


def pingpong(
    comm: Comm, sizes: list[int], loops: list[int], pickled: bool, pair: tuple[int, int]
) -> list[float]:
    """Half a round trip. One way cannot be timed: a send may return as soon as it has made a copy."""
    seconds = []
    if comm.rank in pair:
        send: Callable = comm.send if pickled else comm.Send
        receive: Callable = comm.recv if pickled else comm.Recv
        buffers, other = [_page_aligned(max(sizes)) for _ in range(2)], sum(pair) - comm.rank
        for size, count in zip(sizes, loops):
            outgoing = buffers[0][:size] if pickled else [buffers[0], size, MPI.BYTE]
            incoming = None if pickled else [buffers[1], size, MPI.BYTE]
            for trips in (4 + count // 2, count):  # the first pass is the warm-up
                start = MPI.Wtime()
                if comm.rank == pair[0]:
                    for _ in range(trips):
                        send(outgoing, other)
                        receive(incoming, other)
                else:
                    for _ in range(trips):
                        receive(incoming, other)
                        send(outgoing, other)
                elapsed = MPI.Wtime() - start
            seconds.append(elapsed / (2 * count))
    if pair == (0, 1):
        comm.Barrier()  # further ranks wait here all along
    return seconds or [0.0] * len(sizes)


def _page_aligned(size: int) -> np.ndarray:
    """As in OSU's benchmarks: copying is slower from an address in the middle of a cache line."""
    memory = np.ones(size + 4096, np.uint8)
    return memory[-memory.ctypes.data % 4096 :][:size]


def collective(comm: Comm, sizes: list[int], loops: list[int], algorithm: Callable | str) -> list[float]:
    seconds = []
    for size, count in zip(sizes, loops):
        call, total = _prepared(comm, algorithm, np.ones(size // 8)), 0.0
        call()  # the warm-up
        for _ in range(count):
            comm.Barrier()  # or one call would overlap the next, and a broadcast would seem almost free
            start = MPI.Wtime()
            call()
            total += MPI.Wtime() - start
        seconds.append(total / count)
    return seconds


def _prepared(comm: Comm, algorithm: Callable | str, x: np.ndarray) -> Callable[[], object]:
    """One call of the collective on `x`, with any receive buffer made in advance."""
    if callable(algorithm):
        takes_array = len(inspect.signature(algorithm).parameters) > 1
        return partial(algorithm, comm, x) if takes_array else partial(algorithm, comm)
    if algorithm == "Barrier":
        return comm.Barrier
    if algorithm == "Bcast":
        return partial(comm.Bcast, x)
    p, n = comm.size, len(x)
    length = {"Gather": n * p, "Allgather": n * p, "Scatter": n // p}.get(algorithm, n)
    return partial(getattr(comm, algorithm), x, np.ones(length))


def eager_limit(comm: Comm, largest: int, patience: float) -> float:
    """Double the size until a send waits for its receive, then bisect."""

    def eager(size: int) -> bool:  # a busy machine can fake a wait, but never an early return
        return any(_returns_early(comm, size, patience) for _ in range(2))

    low, high = 0, 1
    while eager(high):
        if high == largest:
            return math.inf
        low, high = high, min(2 * high, largest)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if eager(middle) else (low, middle)
    return low


def _returns_early(comm: Comm, size: int, patience: float) -> bool:
    """Rank 0 sends, then says so. Rank 1 receives only when it has heard that, or has lost patience."""
    data, word, early = np.ones(size, np.uint8), np.empty(0), False
    comm.Barrier()
    if comm.rank == 0:
        comm.Send(data, dest=1, tag=0)
        comm.Send(word, dest=1, tag=1)
    else:
        deadline = MPI.Wtime() + patience
        while not (early := comm.Iprobe(source=0, tag=1)) and MPI.Wtime() < deadline:
            compute(patience / 50)
        comm.Recv(data, source=0, tag=0)
        comm.Recv(word, source=0, tag=1)
    return comm.bcast(early, root=1)
