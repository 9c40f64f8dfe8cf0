"""What each algorithm should cost, by formula."""

from collections.abc import Callable
from typing import NamedTuple

from course_lib._plumbing.arguments import non_negative, whole_number
from course_lib.comm.network import Network


class Cost(NamedTuple):
    """The messages that must follow one another, and the bytes in them: the time is rounds·t + nbytes·u."""

    rounds: int
    nbytes: float

    def time(self, network: Network) -> float:
        return self.rounds * network.latency + self.nbytes * network.per_byte


def cost(algorithm: Callable | str, p: int, n: float = 0) -> Cost:
    """The cost of `algorithm` (a function of this package, or its name) on p ranks and n bytes in all.

    For gathers, n is the size of the result; for all-to-all, what one rank holds. The formulas are exact when
    p is a power of two that divides the number of elements, and a guide otherwise.
    """
    p, n = whole_number("p", p), non_negative("n", n)
    log_p, others = (p - 1).bit_length(), n * (p - 1) / p  # `others`: all blocks but one's own
    table = {
        "bcast_linear": Cost(p - 1, (p - 1) * n),
        "reduce_linear": Cost(p - 1, (p - 1) * n),
        "bcast_tree": Cost(log_p, log_p * n),
        "reduce_tree": Cost(log_p, log_p * n),
        "bcast_scatter_allgather": Cost(log_p + p - 1, 2 * others),
        "scatter_tree": Cost(log_p, others),
        "gather_tree": Cost(log_p, others),
        "allgather_ring": Cost(p - 1, others),
        "allgather_doubling": Cost(log_p, others),
        "allreduce_reduce_bcast": Cost(2 * log_p, 2 * log_p * n),
        "allreduce_doubling": Cost(log_p, log_p * n),
        "allreduce_ring": Cost(2 * (p - 1), 2 * others),
        "allreduce_rabenseifner": Cost(2 * log_p, 2 * others),
        "alltoall_pairwise": Cost(p - 1, others),
        "alltoall_hypercube": Cost(log_p, log_p * n / 2),
        "barrier_dissemination": Cost(log_p, 0),
        "scan_doubling": Cost(log_p, log_p * n),
    }
    name = algorithm if isinstance(algorithm, str) else algorithm.__name__
    if name not in table:
        raise ValueError(f"There is no formula for {name!r}: choose from {', '.join(table)}.")
    return table[name]
