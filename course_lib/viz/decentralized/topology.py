"""A network on its geography, split into matchings."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Real

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from course_lib.topology import Edge
from course_lib.viz._toolkit import chart, draw
from course_lib.viz._toolkit.routes import clearance, label_spots, routes, spaced
from course_lib.viz.figure import INK, Picture, canvas, colour, counted, finish, ink_on

RARE = 0.005  # A probability below this is written as 0.00, and drawn dotted.
MOST_NAMES = 30  # Beyond this many nodes, names would hide the map.
MOST_NUMBERS = 60  # Beyond this many edges, so would the matchings' numbers.
MOST_LETTERS = 24  # of a name


def matching_map(graph: nx.Graph, matchings: Sequence[Sequence[Edge]], ax: Axes | None = None) -> Picture:
    """The graph, with the colour and the number of its matching on each link."""
    ax = canvas(ax, size=(8.5, 6.8))
    draw_links(ax, graph, matchings, names=True)
    links, count = sum(map(len, matchings)), len(matchings)
    title = f"{links} {'link fits' if links == 1 else 'links fit'} into {counted(count, 'matching')}"
    if links:
        busiest, degree = max(nx.Graph(graph).degree, key=lambda pair: pair[1])
        title += f"; the busiest node, {node_name(busiest)}, needs {degree}"
    return finish(ax, title, f"A map of {len(graph)} nodes. Links of one colour and number share no node.")


def short_name(node: Hashable) -> str:
    """A node's name, short and on one line."""
    name = " ".join(str(node).split())
    if len(name) > MOST_LETTERS:  # Long names tend to differ at one end or the other.
        name = f"{name[: MOST_LETTERS // 2]}…{name[1 - MOST_LETTERS // 2 :]}"
    return name


def node_name(node: Hashable) -> str:
    """A node's `short_name`, with no $ that Matplotlib would take for maths."""
    return short_name(node).replace("$", r"\$")


def draw_links(
    ax: Axes,
    graph: nx.Graph,
    matchings: Sequence[Sequence[Edge]],
    probabilities: np.ndarray | None = None,
    names: bool = False,
) -> None:
    """Draw the nodes and links on `ax`. With `probabilities`, a link is wider the more often it is used."""
    place = node_places(graph)
    crowding = max(1, sum(map(len, matchings)) / MOST_NUMBERS)
    numbered = crowding == 1
    lines = link_lines(place, [(u, v) for matching in matchings for u, v in matching])
    middles = number_spots(place, lines) if numbered else {}
    for j, matching in enumerate(matchings):
        if probabilities is None:
            width, dashes, label = 2.0, "-", f"{j}: {counted(len(matching), 'link')}"
        else:
            q = probabilities[j]
            width, dashes, label = 0.8 + 4.5 * q, ":" if q < RARE else "-", f"{j}: {q:.2f}"
        width /= min(crowding**0.5, 3)
        draw_lines(ax, [lines[u, v] for u, v in matching], color=colour(j), lw=width, ls=dashes, label=label)
        if numbered:
            spots = [middles[u, v] for u, v in matching]
            draw.nodes(ax, spots, [j] * len(spots), ink_on(j), letters=7, s=85, color=colour(j), lw=0)
    xs, ys = np.reshape(list(place.values()), (-1, 2)).T
    ax.scatter(xs, ys, s=30 / min(crowding**0.5, 3), c=INK, edgecolors="white", zorder=4)
    if names and 0 < len(graph) <= MOST_NAMES:
        _name_nodes(ax, graph, place)
    if 0 < len(matchings) <= 20:
        title = "matching" if probabilities is None else "matching:\nprobability"
        chart.legend(ax, "beside", title=title, fontsize=9, title_fontsize=9)
    draw.as_map(ax, 0.12 if names else 0.03, 0.04)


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


def _name_nodes(ax: Axes, graph: nx.Graph, place: dict) -> None:
    """Write each node's name on the side with the most room from links and from earlier names."""
    nodes = np.reshape(list(place.values()), (-1, 2))
    box = ax.get_window_extent()
    point = max(np.ptp(nodes, axis=0) / box.size) * ax.figure.dpi / 72  # roughly, in the map's units
    taken = np.vstack([nodes, *(np.linspace(place[u], place[v], 30) for u, v in graph.edges())])
    sides = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
    for node, here in place.items():
        half = 2.3 * len(node_name(node))  # half the name's width, in points
        centres = sides * [half + 5, 9]
        letters = np.linspace((-half, 0), (half, 0), 9)
        options = here + point * (centres[:, None] + letters)
        room = np.linalg.norm(options[:, :, None] - taken, axis=3).min(axis=(1, 2))
        best = room.argmax()
        taken = np.vstack([taken, options[best]])
        ax.annotate(
            node_name(node), here, xytext=centres[best], textcoords="offset points",
            size=8, color=INK, ha="center", va="center",
        )  # fmt: skip
