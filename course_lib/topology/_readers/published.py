"""Five graphs from the MATCHA paper (Wang, Sahu, Yang, Joshi and Kar, arXiv:1905.09435).

The links and matchings are those that the authors list at github.com/JYWa/MATCHA.
"""

import networkx as nx

# Each graph as its authors split it: a matching on each line. "Degree" is the largest degree.
_MATCHINGS = {
    "8 nodes": [
        [(1, 5), (6, 7), (0, 4), (2, 3)],
        [(1, 7), (3, 6)],
        [(1, 0), (3, 7), (5, 6)],
        [(1, 2), (7, 0)],
        [(3, 1)],
    ],
    "16 nodes, geometric, degree 10": [
        [(2, 7), (12, 15), (3, 13), (5, 6), (8, 0), (9, 4), (11, 14), (1, 10)],
        [(8, 6), (0, 11), (3, 2), (5, 4), (15, 14), (1, 9)],
        [(8, 3), (0, 6), (11, 2), (4, 1), (12, 14)],
        [(8, 11), (6, 3), (0, 5)],
        [(8, 2), (0, 3), (6, 7), (11, 12)],
        [(8, 5), (6, 4), (0, 2), (11, 7)],
        [(8, 15), (3, 7), (0, 4), (6, 2)],
        [(8, 14), (5, 3), (11, 6), (0, 9)],
        [(8, 7), (15, 11), (2, 5), (4, 3), (1, 0), (13, 6)],
        [(12, 8)],
    ],
    "16 nodes, Erdos-Renyi, degree 8": [
        [(2, 7), (3, 15), (13, 14), (8, 9), (1, 5), (0, 10), (6, 12), (4, 11)],
        [(12, 11), (5, 6), (14, 1), (9, 10), (15, 2), (8, 13)],
        [(12, 5), (11, 6), (1, 8), (9, 3), (2, 10)],
        [(12, 14), (11, 9), (5, 15), (0, 6), (1, 7)],
        [(12, 8), (5, 2), (11, 14), (1, 6)],
        [(12, 15), (13, 11), (10, 5), (3, 14)],
        [(12, 9)],
        [(0, 12)],
    ],
    "16 nodes, geometric, degree 5": [
        [(4, 8), (6, 11), (7, 13), (0, 12), (5, 14), (10, 15), (2, 3), (1, 9)],
        [(11, 13), (14, 2), (5, 6), (15, 3), (10, 9)],
        [(11, 8), (2, 5), (13, 4), (14, 3), (0, 10)],
        [(11, 5), (15, 14), (13, 8)],
        [(2, 11)],
    ],
    "16 nodes, geometric, degree 13": [
        [(3, 12), (4, 8), (1, 13), (5, 7), (9, 10), (11, 14), (6, 15), (0, 2)],
        [(7, 14), (2, 6), (5, 13), (8, 10), (1, 15), (0, 11), (3, 9), (4, 12)],
        [(2, 7), (3, 15), (9, 13), (6, 11), (4, 14), (10, 12), (1, 8), (0, 5)],
        [(5, 14), (1, 12), (13, 8), (9, 4), (2, 11), (7, 0)],
        [(5, 1), (14, 8), (13, 12), (10, 4), (6, 7)],
        [(5, 9), (14, 1), (13, 3), (8, 2), (11, 7)],
        [(5, 12), (14, 13), (1, 9), (8, 0)],
        [(5, 2), (14, 10), (1, 3), (9, 8), (13, 15)],
        [(5, 8), (14, 12), (1, 4), (13, 10)],
        [(5, 3), (14, 2), (9, 12), (1, 10), (13, 4)],
        [(5, 6), (14, 0), (8, 12), (1, 2)],
        [(5, 15), (9, 14)],
        [(11, 5)],
    ],
}

# An automatic layout of the small graph puts node 3 on top of link 1–5. In this one no links cross.
_PLACES = {
    "8 nodes": [(1.4, 0), (0, 1.2), (-2, 0.45), (-1.1, -0.3), (3, 0), (-3.2, 1.2), (-2.8, -1.2), (0, -1.2)],
}


def paper_names() -> list[str]:
    """Every name that `paper` accepts. The first three are those on which the paper compares ρ."""
    return list(_MATCHINGS)


def paper(name: str = "8 nodes") -> nx.Graph:
    """The paper's graph called `name`. `graph.graph["matchings"]` holds the authors' matchings.

    The nodes are 0, 1, ..., in order. Their `pos` is a layout for drawing, not the paper's.
    """
    if name not in paper_names():
        raise ValueError(f"The paper has no graph called {name!r}: choose from {paper_names()}.")
    matchings = [list(matching) for matching in _MATCHINGS[name]]
    edges = [edge for matching in matchings for edge in matching]
    graph = nx.empty_graph(1 + max(map(max, edges)))
    graph.add_edges_from(edges)
    graph.graph.update(name=name, matchings=matchings)
    places = _PLACES.get(name) or nx.kamada_kawai_layout(graph).values()
    for node, (x, y) in enumerate(places):
        graph.nodes[node]["pos"] = float(x), float(y)
    return graph
