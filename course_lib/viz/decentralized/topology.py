"""Where a network's nodes, links and names go in a figure."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Real

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from course_lib.topology import Edge
from course_lib.viz._toolkit.routes import clearance, label_spots, routes, spaced

RARE = 0.005  # A probability below this is written as 0.00, and drawn dotted.
MOST_LETTERS = 24  # of a name


def short_name(node: Hashable) -> str:
    """A node's name, short and on one line."""
    name = " ".join(str(node).split())
    if len(name) > MOST_LETTERS:  # Long names tend to differ at one end or the other.
        name = f"{name[: MOST_LETTERS // 2]}…{name[1 - MOST_LETTERS // 2 :]}"
    return name


def node_name(node: Hashable) -> str:
    """A node's `short_name`, with no $ that Matplotlib would take for maths."""
    return short_name(node).replace("$", r"\$")


def has_place(pos: object) -> bool:
    """Whether a node's `pos` is an x and a y."""
    parts = list(pos) if isinstance(pos, Sequence | np.ndarray) else []
    return len(parts) == 2 and all(isinstance(part, Real) and math.isfinite(part) for part in parts)


def node_places(graph: nx.Graph) -> dict:
    """Where to draw each node, clear of the others: by `pos` if all have one, or else by a spring layout."""
    place = dict(graph.nodes(data="pos"))
    if not all(map(has_place, place.values())):
        place = nx.spring_layout(graph, weight=None, seed=0)
    elif place and graph.graph.get("geographic"):  # A degree of longitude shrinks towards the poles.
        shrink = np.cos(np.radians(np.mean([y for _, y in place.values()])))
        place = {node: (x * shrink, y) for node, (x, y) in place.items()}
    points = [complex(*at) for at in place.values()]
    return {node: np.array([at.real, at.imag]) for node, at in zip(place, spaced(points, _gap(points)))}


def _gap(points: Sequence[complex]) -> float:
    extent = max(np.ptp(np.real(points)), np.ptp(np.imag(points))) if points else 0
    return (extent or 1) * min(0.1, 1.5 / (len(points) + 1))


def link_lines(place: Mapping, edges: Iterable[Edge]) -> dict[Edge, np.ndarray]:
    """Each link's line, as points x + iy. It bends round the nodes that it passes."""
    index, points, edges = {node: i for i, node in enumerate(place)}, _points(place), list(edges)
    pairs = [(index[u], index[v]) for u, v in edges]
    return dict(zip(edges, routes(points, pairs, clearance(points, _gap(points)))))


def draw_lines(ax: Axes, lines: Iterable[np.ndarray], **style: object) -> None:
    collection = LineCollection([np.column_stack([line.real, line.imag]) for line in lines], zorder=1)
    collection.set(**style)
    ax.add_collection(collection)


def number_spots(place: Mapping, lines: Mapping[Edge, np.ndarray]) -> dict[Edge, tuple[float, float]]:
    """Where to write on each link."""
    spots = label_spots(_points(place), list(lines.values()))
    return {edge: (spot.real, spot.imag) for edge, spot in zip(lines, spots)}


def _points(place: Mapping) -> list[complex]:
    return [complex(*at) for at in place.values()]
