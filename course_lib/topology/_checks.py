"""What the course asks of a communication graph and a mixing matrix. Repeated edges count as one link."""

from collections.abc import Hashable

import networkx as nx
import numpy as np

Edge = tuple[Hashable, Hashable]


def check_links(graph: nx.Graph) -> None:
    """Raise unless `graph` is a NetworkX graph whose links go both ways and join two different nodes."""
    if not isinstance(graph, nx.Graph):
        raise TypeError(
            f"graph must be a NetworkX graph, not {type(graph).__name__}: build one with nx.Graph(edges)."
        )
    if graph.is_directed():
        raise ValueError("The graph is directed, but links must go both ways: use graph.to_undirected().")
    for node in nx.nodes_with_selfloops(graph):
        raise ValueError(f"Node {node!r} has a self-loop: remove the edge from that node to itself.")


def check_graph(graph: nx.Graph) -> None:
    """Raise unless agents on `graph` can reach agreement: it is undirected, connected and free of loops."""
    check_links(graph)
    if len(graph) == 0:
        raise ValueError("The graph is empty: add nodes and edges to it.")
    first = next(iter(graph))
    reached = nx.node_connected_component(graph, first)
    for node in graph:
        if node not in reached:
            raise ValueError(
                f"The graph is disconnected, with no path from {first!r} to {node!r}: "
                "add links between its parts."
            )


def mixing_matrix(W: np.ndarray) -> np.ndarray:
    """`W` as a square array whose rows and columns sum to 1."""
    if isinstance(W, nx.Graph):
        raise TypeError("W must be a mixing matrix, not a graph: use spectral_gap(metropolis(graph)).")
    W = np.asarray(W, dtype=float)
    if W.ndim != 2 or not 0 < W.shape[0] == W.shape[1]:
        raise ValueError(f"W must be a square matrix, not one of shape {W.shape}.")
    for axis, line in ((1, "Row"), (0, "Column")):
        for i, total in enumerate(W.sum(axis=axis)):
            if not abs(total - 1) < 1e-6:
                raise ValueError(f"{line} {i} of W sums to {total:.7g}: every row and column must sum to 1.")
    return W
