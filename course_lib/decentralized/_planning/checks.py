"""The checks of `matcha.plan`'s arguments."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

import networkx as nx
import numpy as np

from course_lib import topology
from course_lib._plumbing.arguments import non_negative
from course_lib.topology import Edge

Matchings = Iterable[Iterable[Sequence[Hashable]]]

MAX_NODES = 1000
MAX_ENTRIES = 30_000_000  # matchings × nodes²: the solver holds about six arrays of this many floats


def request(graph: nx.Graph, method: str, costs: Mapping[Edge, float]) -> None:
    """Refuse what can be refused before the graph is split, which may take long."""
    topology.check_graph(graph)
    if method not in ("paper", "tuned"):
        raise ValueError(f"method must be 'paper' or 'tuned', not {method!r}.")
    if not 2 <= len(graph) <= MAX_NODES:
        raise ValueError(f"MATCHA plans for graphs of 2 to {MAX_NODES:,} nodes, not {len(graph):,}.")
    size(max(map(len, graph.adj.values())), len(graph))  # No split has fewer than Δ matchings.
    if not isinstance(costs, Mapping):
        raise ValueError("costs must map edges to numbers, such as {(0, 1): 5.0}.")
    for edge, cost in costs.items():
        if not (isinstance(edge, tuple) and len(edge) == 2 and graph.has_edge(*edge)):
            raise ValueError(f"costs names {edge!r}, which is not an edge of the graph: remove it.")
        non_negative(f"The cost of {edge!r}", cost)


def size(matchings: int, nodes: int) -> None:
    if matchings * nodes**2 > MAX_ENTRIES:
        raise ValueError(
            f"{matchings:,} or more matchings on {nodes:,} nodes are too many to plan: "
            f"use a smaller or sparser graph, with matchings × nodes² at most {MAX_ENTRIES:,}."
        )


def delays_of(matchings: list[list[Edge]], costs: Mapping[Edge, float], delay: Callable) -> np.ndarray:
    cost_of = {frozenset(edge): cost for edge, cost in costs.items()}
    delays = np.array([delay([cost_of.get(frozenset(e), 1.0) for e in each]) for each in matchings], float)
    for j in np.flatnonzero(~(np.isfinite(delays) & (delays > 0))):
        raise ValueError(f"Matching {j} has a delay of {delays[j]}: give it a finite time above 0.")
    return delays


def own_matchings(graph: nx.Graph, matchings: Matchings) -> list[list[Edge]]:
    """The caller's matchings as lists of pairs, if they are matchings and hold each edge exactly once."""
    try:
        split = [[(u, v) for u, v in matching] for matching in matchings]
        unknown = [edge for matching in split for edge in matching if not graph.has_edge(*edge)]
    except (TypeError, ValueError):
        raise ValueError("matchings must be lists of edges, such as [[(0, 1), (2, 3)], [(1, 2)]].") from None
    if unknown:
        raise ValueError(f"Edge {unknown[0]!r} is not in the graph: remove it from the matchings.")

    covered = set()
    for j, matching in enumerate(split):
        if not matching:
            raise ValueError(f"Matching {j} is empty: remove it.")
        busy: set[Hashable] = set()
        for edge in matching:
            if frozenset(edge) in covered:
                raise ValueError(f"Edge {edge!r} is in the matchings twice: keep it once.")
            if not busy.isdisjoint(edge):
                raise ValueError(f"Edge {edge!r} shares a node with another in matching {j}: move it out.")
            covered.add(frozenset(edge))
            busy.update(edge)
    for edge in graph.edges():
        if frozenset(edge) not in covered:
            raise ValueError(f"Edge {edge!r} is in no matching: add it to one.")
    return split
