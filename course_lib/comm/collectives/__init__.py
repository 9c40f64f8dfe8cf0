"""Collectives built from point-to-point messages, after Thakur, Rabenseifner and Gropp (2005).

Each takes a communicator and a one-dimensional NumPy array, leaves the array alone and returns its result.
All ranks pass arrays of the same length and dtype. `op` is an associative function of two arrays.
"""

from course_lib.comm.collectives.allgather_allreduce_alltoall import (
    allgather_doubling,
    allgather_ring,
    allreduce_doubling,
    allreduce_rabenseifner,
    allreduce_reduce_bcast,
    allreduce_ring,
    alltoall_hypercube,
    alltoall_pairwise,
    barrier_dissemination,
    bcast_scatter_allgather,
    scan_doubling,
)
from course_lib.comm.collectives.broadcast_reduce_scatter_gather import (
    bcast_linear,
    bcast_tree,
    gather_tree,
    reduce_linear,
    reduce_tree,
    scatter_tree,
)
from course_lib.comm.collectives.costs import Cost, cost

__all__ = [
    "Cost",
    "allgather_doubling",
    "allgather_ring",
    "allreduce_doubling",
    "allreduce_rabenseifner",
    "allreduce_reduce_bcast",
    "allreduce_ring",
    "alltoall_hypercube",
    "alltoall_pairwise",
    "barrier_dissemination",
    "bcast_linear",
    "bcast_scatter_allgather",
    "bcast_tree",
    "cost",
    "gather_tree",
    "reduce_linear",
    "reduce_tree",
    "scan_doubling",
    "scatter_tree",
]
