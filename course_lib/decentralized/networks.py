"""The networks that NEXT runs on, and the assumptions that its theorem makes about them.

A directed edge u → v means that u sends to v, so it is the entry W[v, u].
"""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import TypeAlias

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from course_lib import topology
from course_lib._plumbing.arguments import whole_number
from course_lib.decentralized import matcha, mixing
from course_lib.decentralized._training import matrices
from course_lib.decentralized.mixing import Scheme
from course_lib.decentralized.rounds import Round

__all__ = ["as_scheme", "check_assumptions", "one_way_ring", "sampled", "sinkhorn"]

Links: TypeAlias = nx.Graph | ArrayLike | Sequence[nx.Graph | ArrayLike] | Scheme


def sinkhorn(digraph: nx.DiGraph) -> np.ndarray:
    """Doubly stochastic weights on the edges and the diagonal, by scaling rows and columns in turn."""
    if not isinstance(digraph, nx.Graph) or len(digraph) == 0:
        raise ValueError("digraph must be a NetworkX DiGraph with at least one node.")
    return _sinkhorn(digraph, list(digraph))


def one_way_ring(p: int, period: int = 2) -> Scheme:
    """A directed network that is disconnected at every step, and strongly connected over `period` steps.

    The ring is cut into `period` arcs that share their ends. At each step one arc is awake: each of its
    agents sends to the next, and the last sends back to the first, since weight that leaves must return.
    """
    p, period = whole_number("p", p, least=3), whole_number("period", period, least=2)
    if period >= p:
        raise ValueError(f"period must be below the {p} agents, not {period}.")
    graphs = []
    for arc in np.array_split(np.arange(p - 1), period):
        graphs.append(nx.empty_graph(p, create_using=nx.DiGraph))
        nx.add_cycle(graphs[-1], range(arc[0], arc[-1] + 2))
    return Scheme(f"one-way ring (period {period})", p, as_scheme(graphs).rounds)


def sampled(graph: nx.Graph, plan: matcha.Plan, seed: int = 0) -> Scheme:
    """The links that MATCHA samples at each step, with Metropolis weights.

    MATCHA's own I − αL can have a negative diagonal. Random links have no fixed period B within which they
    must connect the agents, so NEXT's theorem does not cover this scheme.
    """
    drawn = mixing.sampled(graph, plan, seed)

    def reweighted(round: Round) -> Round:
        links = nx.empty_graph(drawn.agents)
        links.add_edges_from(pair for exchange in round.exchanges for pair in exchange.dest.items())
        return Round(topology.metropolis(links), round.exchanges)

    def rounds() -> Iterator[Round]:
        return map(lru_cache(maxsize=2**20 // drawn.agents**2)(reweighted), drawn.rounds())

    return Scheme(f"{drawn.name} with Metropolis weights", drawn.agents, rounds)


def as_scheme(graph: Links) -> Scheme:
    """The scheme for a graph, a digraph, a W, or a list of those that repeats. It checks no assumption.

    Graphs get Metropolis weights and digraphs Sinkhorn's. Agent i is node i of the first graph.
    """
    if isinstance(graph, Scheme):
        return graph
    if not isinstance(graph, nx.Graph | np.ndarray | list | tuple):
        raise TypeError(
            f"graph must be a NetworkX graph, a W, a list of those or a Scheme, not {type(graph).__name__}."
        )
    if len(graph) == 0:
        raise ValueError("graph is empty; give at least one agent.")
    single = isinstance(graph, nx.Graph) or not (isinstance(graph[0], nx.Graph) or np.ndim(graph[0]) == 2)
    parts: list = [graph] if single else list(graph)
    if len({len(part) for part in parts}) > 1:
        raise ValueError("The graphs differ in size; give each every agent, even those with no link.")
    nodes = next((list(part) for part in parts if isinstance(part, nx.Graph)), [])
    Ws = [_weights(part, nodes) if isinstance(part, nx.Graph) else part for part in parts]
    return mixing.fixed(Ws[0], check=False) if single else mixing.varying(Ws, check=False)


def check_assumptions(scheme: Links, steps: int = 500, period: int | None = None) -> None:
    """Raise a ValueError that names the first assumption (3) to fail within `steps` steps.

    Every W is doubly stochastic, with no negative weight and a positive diagonal. The links of any `period`
    steps in a row connect the agents strongly; with no period, the links of all steps together must.
    """
    scheme, steps = as_scheme(scheme), whole_number("steps", steps, least=0)
    period = None if period is None else whole_number("period", period)
    remember = lru_cache(maxsize=max(16, 2**20 // scheme.agents**2))
    fault, links = remember(matrices.fault), remember(lambda round: csr_array(round.W != 0))
    unheard = remember(lambda rounds: matrices.unheard(sum(map(links, rounds))))
    window: deque[Round] = deque(maxlen=period or 1)
    for k, round in enumerate(islice(scheme.rounds(), max(steps, period or 1))):
        if message := fault(round):
            raise ValueError(f"At step {k}, {message}")
        window.append(round)
        if len(window) == period and (message := unheard(frozenset(window))):
            raise ValueError(
                f"The network is not strongly connected over the period of {period} (in steps "
                f"{k + 1 - period} to {k}, {message}); add links or give a longer period."
            )
    if period is None:  # a short run may end before a sound network has used all its links
        union = csr_array((scheme.agents, scheme.agents), dtype=bool)
        for round in islice(scheme.rounds(), max(steps, 1000)):
            union += links(round)
            if not (message := matrices.unheard(union)):
                return
        raise ValueError(
            f"The network is disconnected ({message}); add links until it is strongly connected."
        )


def _weights(graph: nx.Graph, nodes: list) -> np.ndarray:
    if set(graph) != set(nodes):
        raise ValueError("The graphs have different nodes; give each every agent, even those with no link.")
    if graph.is_directed():
        return _sinkhorn(graph, nodes)
    place = {node: i for i, node in enumerate(graph)}
    order = [place[node] for node in nodes]
    return topology.metropolis(graph)[np.ix_(order, order)]


def _sinkhorn(digraph: nx.DiGraph, nodes: list) -> np.ndarray:
    hears = nx.to_numpy_array(digraph, nodes, weight=None).T + np.eye(len(nodes)) > 0
    _, part = connected_components(csr_array(hears), connection="strong")
    for v, u in np.argwhere(hears & (part[:, None] != part)):
        raise ValueError(
            f"The edge {nodes[u]!r} → {nodes[v]!r} lies on no cycle, so weight sent along it never returns "
            "and no doubly stochastic W can use it; remove it or add a path back."
        )
    A, rows = csr_array(hears.astype(float)), np.ones(len(nodes))
    transposed = A.T
    for _ in range(200_000):
        columns = 1 / (transposed @ rows)
        sums = A @ columns
        if np.abs(rows * sums - 1).max() < 1e-13:
            return rows[:, None] * hears * columns
        rows = 1 / sums
    raise ValueError("Sinkhorn scaling did not settle, as some cycles are very long; add links or pass a W.")
