"""From a caller's mixing matrix to its messages and its product, and what may be wrong with it."""

from functools import partial

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from course_lib import topology
from course_lib.decentralized.rounds import Exchange, Mix, Round
from course_lib.problems._inputs.checks import finite_table


def from_matrix(matrix: ArrayLike, check: bool) -> Round:
    """The round of a caller's W, with its messages split into exchanges."""
    W = finite_table("W", matrix)
    p = len(W)
    if W.shape != (p, p):
        raise ValueError(f"W must be square, with a row and a column for each agent, not of shape {W.shape}.")
    if check and (message := _unbalanced(W)):
        raise ValueError(message)
    hears = (W != 0) & ~np.eye(p, dtype=bool)
    links = np.argwhere(hears.T).tolist()  # (sender, receiver)
    if (hears == hears.T).all():
        return Round(W, tuple(map(Exchange.both_ways, topology.matchings(nx.from_edgelist(links)))))
    # One-way links: match the senders 0 ... p − 1 with the receivers, numbered p ... 2p − 1.
    split = topology.matchings(nx.from_edgelist((j, p + i) for j, i in links))
    ends = [np.sort(np.array(matching)) % p for matching in split]
    return Round(W, tuple(Exchange.of(pairs.tolist()) for pairs in ends))


def product(round: Round) -> Mix:
    """x → W @ x. Where W is large and sparse, its time grows with the links, not with p²."""
    p = len(round.W)
    return csr_array(round.W).dot if p >= 64 and round.vectors < p * p / 16 else partial(np.matmul, round.W)


def fault(round: Round) -> str | None:
    """Which assumption about a single W fails, if any."""
    W = round.W
    if message := _unbalanced(W):
        return message
    i, j = np.unravel_index(W.argmin(), W.shape)
    if W[i, j] < -1e-12:
        return (
            f"W has the negative weight W[{i}, {j}] = {W[i, j]:.3g}; "
            "use Metropolis weights, which networks.sampled puts on MATCHA's samples."
        )
    if W.diagonal().min() <= 1e-12:
        return f"W has a zero diagonal: agent {W.diagonal().argmin()} keeps nothing; use (W + I) / 2."
    return None


def unheard(links: csr_array) -> str | None:
    """Two agents that cannot both reach each other, if there are any."""
    parts, part = connected_components(links, connection="strong")
    return None if parts == 1 else f"agents 0 and {np.argmax(part != part[0])} cannot reach each other"


def _unbalanced(W: np.ndarray) -> str | None:
    for name, sums in (("row", W.sum(axis=1)), ("column", W.sum(axis=0))):
        if abs(sums[worst := np.abs(sums - 1).argmax()] - 1) > 1e-8:
            return (
                f"W is not doubly stochastic: {name} {worst} sums to {sums[worst]:.9g}; "
                "make every row and column sum to 1."
            )
    return None
