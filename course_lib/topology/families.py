"""Standard connected graphs. The nodes are 0, 1, ..., p − 1, and each has `pos`, a place to draw it."""

from collections.abc import Callable, Iterable, Sequence

import networkx as nx
import numpy as np
from scipy.spatial import KDTree

from course_lib._plumbing.arguments import fraction, non_negative, whole_number

TRIES = 200  # random graphs drawn in search of a connected one


def ring(p: int) -> nx.Graph:
    """Each node is linked to the one before it and the one after it."""
    p = whole_number("p", p, least=2)
    return _placed(nx.cycle_graph(p), "ring", _circle(p))


def torus(rows: int, columns: int) -> nx.Graph:
    """A grid whose rows and columns wrap round. Node `row * columns + column` has up to four neighbours."""
    rows, columns = whole_number("rows", rows), whole_number("columns", columns)
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(rows, columns, periodic=True))
    row, column = np.divmod(np.arange(rows * columns), columns)
    # Rows and columns are bowed, or the links that wrap round would hide behind the others.
    x = column + 0.6 * np.sin(np.pi * (row + 0.5) / rows)
    y = row + 0.6 * np.sin(np.pi * (column + 0.5) / columns)
    return _placed(graph, "torus", np.column_stack([x, -y]))


def hypercube(d: int) -> nx.Graph:
    """2**d nodes, linked where their numbers differ in exactly one bit."""
    d = whole_number("d", d)
    if d > 16:
        raise ValueError(f"d is the dimension, so d={d} means 2**{d} nodes: choose d of at most 16.")
    graph = nx.empty_graph(2**d)
    graph.add_edges_from((i, i ^ (1 << bit)) for bit in range(d) for i in range(2**d))
    bits = (np.arange(2**d)[:, None] >> np.arange(d)) & 1
    return _placed(graph, "hypercube", bits @ _circle(2 * d)[:d])


def star(p: int) -> nx.Graph:
    """Node 0, the hub, is linked to each of the other p − 1."""
    p = whole_number("p", p, least=2)
    return _placed(nx.star_graph(p - 1), "star", np.vstack([(0, 0), _circle(p - 1)]))


def complete(p: int) -> nx.Graph:
    """Every pair of nodes is linked."""
    p = whole_number("p", p)
    return _placed(nx.complete_graph(p), "complete", _circle(p))


def barbell(p: int) -> nx.Graph:
    """Two complete halves, joined by one link between nodes p // 2 − 1 and p // 2."""
    p = whole_number("p", p, least=2)
    half = p // 2
    graph = nx.disjoint_union(nx.complete_graph(half), nx.complete_graph(p - half))
    graph.add_edge(half - 1, half)
    left, right = _circle(half)[::-1] - (1.6, 0), (1.6, 0) - _circle(p - half)
    return _placed(graph, "barbell", np.vstack([left, right]))


def geometric(p: int, radius: float, seed: int = 0) -> nx.Graph:
    """Random points in the unit square, linked if within `radius`; drawn again until connected."""
    p, radius = whole_number("p", p), non_negative("radius", radius)
    rng = np.random.default_rng(whole_number("seed", seed, least=0))

    def draw() -> nx.Graph:
        points = rng.random((p, 2))
        return _placed(_linked(p, KDTree(points).query_pairs(radius)), "geometric", points)

    return _first_connected(draw, "radius", radius)


def erdos_renyi(p: int, probability: float, seed: int = 0) -> nx.Graph:
    """Each pair of nodes is linked with this probability; drawn again until connected."""
    p, probability = whole_number("p", p), fraction("probability", probability)
    rng = np.random.default_rng(whole_number("seed", seed, least=0))

    def draw() -> nx.Graph:
        pairs = np.argwhere(np.triu(rng.random((p, p)) < probability, 1)).tolist()
        return _placed(_linked(p, pairs), "Erdős–Rényi", _circle(p))

    return _first_connected(draw, "probability", probability)


def _first_connected(draw: Callable[[], nx.Graph], name: str, value: float) -> nx.Graph:
    for _ in range(TRIES):
        if nx.is_connected(graph := draw()):
            return graph
    raise ValueError(f"None of {TRIES} random graphs with {name} {value:g} was connected: raise the {name}.")


def _linked(p: int, pairs: Iterable[Sequence[int]]) -> nx.Graph:
    graph = nx.empty_graph(p)
    graph.add_edges_from(sorted((i, j) for i, j in pairs))
    return graph


def _circle(p: int) -> np.ndarray:
    angle = 2 * np.pi * np.arange(p) / p
    return np.column_stack([np.cos(angle), np.sin(angle)])


def _placed(graph: nx.Graph, name: str, points: np.ndarray) -> nx.Graph:
    graph.name = name
    nx.set_node_attributes(graph, dict(enumerate(map(tuple, points.tolist()))), "pos")
    return graph
