"""The simulator's speed and memory, and then the real-MPI figures."""

import heapq
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator

import numpy as np
from greenlet import getcurrent, greenlet

from course_lib.comm import Comm, Message, simulate
from course_staff.bench.figures import Figure, peak_megabytes, time_ratio

MESSAGES = 2**16  # in each timed run


def exchange(comm: Comm, rounds: int) -> None:
    """Swap 8 numbers with each hypercube partner in turn."""
    mine, theirs, dimensions = np.ones(8), np.empty(8), comm.size.bit_length() - 1
    for k in range(rounds):
        partner = comm.rank ^ (1 << k % dimensions)
        comm.Sendrecv(mine, dest=partner, recvbuf=theirs, source=partner)


def bare_mailbox(program: Callable, ranks: int, rounds: int) -> list[Message]:
    """The least that does the job: greenlets in order of virtual time, which copy and log their messages.

    It has no checks, tags, wildcards, ports, rendezvous or private globals.
    """
    hub, log = getcurrent(), []
    boxes: dict[tuple[int, int], deque] = defaultdict(deque)
    waiting: dict[int, int] = {}
    ready = [(0.0, rank) for rank in range(ranks)]

    class Comm:
        def __init__(self, rank: int) -> None:
            self.rank, self.size, self.clock = rank, ranks, 0.0

        def Sendrecv(self, sendbuf: np.ndarray, dest: int, recvbuf: np.ndarray, source: int) -> None:
            end = self.clock + 1e-6 + 1e-9 * sendbuf.nbytes
            boxes[self.rank, dest].append((end, sendbuf.copy()))
            log.append(Message(self.rank, dest, sendbuf.nbytes, self.clock, end))
            if waiting.get(dest) == self.rank:
                del waiting[dest]
                heapq.heappush(ready, (end, dest))
            box = boxes[source, self.rank]
            if box:
                heapq.heappush(ready, (box[0][0], self.rank))
            else:
                waiting[self.rank] = source
            hub.switch()
            arrival, recvbuf[...] = box.popleft()
            self.clock = max(end, arrival)

    lives = [greenlet(lambda rank=rank: program(Comm(rank), rounds)) for rank in range(ranks)]
    while ready:
        lives[heapq.heappop(ready)[1]].switch()
    return log


def simulator_figures() -> Iterator[Figure]:
    def ours(ranks: int) -> Callable[[], object]:
        return lambda: simulate(exchange, ranks, (MESSAGES // ranks,))

    def bare(ranks: int) -> Callable[[], object]:
        return lambda: bare_mailbox(exchange, ranks, MESSAGES // ranks)

    cpu = time.process_time
    yield Figure("simulated message, 1,024 ranks over 8", time_ratio(ours(1024), ours(8), clock=cpu), 2)
    for ranks in (8, 1024):
        ratio = time_ratio(ours(ranks), bare(ranks), clock=cpu)
        yield Figure(f"simulated message over a bare mailbox, {ranks:,} ranks", ratio, 2)
    code = (
        "import numpy as np; from course_lib.comm import collectives, simulate\n"
        "simulate(collectives.allreduce_doubling, 1024, (np.ones(1024),))"
    )
    yield Figure("peak memory of a 1,024-rank allreduce of 8 KiB, MB", peak_megabytes(code), 300)


def figures() -> Iterator[Figure]:
    from course_staff.bench import real_mpi

    yield from simulator_figures()
    yield from real_mpi.figures()
