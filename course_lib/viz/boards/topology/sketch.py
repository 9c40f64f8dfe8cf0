"""A graph as the board saves it, the edits to that, and the way there from NetworkX and back."""

import ast
import hashlib
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import count
from pathlib import Path
from typing import TypeAlias, TypedDict

import networkx as nx
import numpy as np

from course_lib import topology
from course_lib.topology._checks import check_links
from course_lib.viz._toolkit.routes import free_spot, spaced
from course_lib.viz.decentralized.topology import has_place, node_places

WIDTH, HEIGHT, MARGIN = 650, 390, 20  # of the part of the picture that holds the graph
MOST_NODES, MOST_LINKS = 150, 400  # A larger graph is kept, and described, but not drawn.
Source: TypeAlias = nx.Graph | str | Path | None


class Sketch(TypedDict):
    labels: dict[str, str]  # for each node's id, such as "n3", its label as Python writes it
    places: dict[str, list[int]]  # in the picture
    links: list[list[str]]
    axes: list[float]  # a, b, c, d: a node's `pos` (x, y) is drawn at (a·x + b, c·y + d)
    origin: str  # names the graph that it began as
    budget: float


def opened(source: Source) -> nx.Graph:
    """A copy of a graph, or the graph in a file, or the backbone of that name."""
    if source is None:
        return nx.Graph()
    if isinstance(source, str | Path):
        path = Path(source).expanduser()
        is_file = isinstance(source, Path) or path.suffix or len(path.parts) > 1 or path.is_file()
        try:
            return opened(topology.read(path) if is_file else topology.backbone(str(source)))
        except ValueError as doubt:
            if "form=" in str(doubt) or "header=" in str(doubt):
                raise ValueError(f"{doubt} For that, give the board topology.read(path, ...).") from None
            raise
    check_links(source)
    graph = nx.Graph()
    graph.graph.update(source.graph)
    graph.add_nodes_from(source.nodes(data=True))
    graph.add_edges_from(source.edges(data=True))
    return graph


def too_large(sketch: Sketch) -> bool:
    return len(sketch["labels"]) > MOST_NODES or len(sketch["links"]) > MOST_LINKS


def gap(nodes: int) -> float:
    """The least distance between two of so many nodes."""
    return min(max(1100 / (nodes + 1), 18), 36)


def inside(points: np.ndarray, margin: float = MARGIN) -> np.ndarray:
    x, y = points.real, points.imag
    return (margin <= x) & (x <= WIDTH - margin) & (margin <= y) & (y <= HEIGHT - margin)


def points(sketch: Sketch) -> dict[str, complex]:
    return {node: complex(*place) for node, place in sketch["places"].items()}


def moved(sketch: Sketch, node: str, wish: complex) -> Sketch:
    """With `node` as near to `wish` as the picture's edge and the other nodes allow."""
    others = [point for other, point in points(sketch).items() if other != node]
    wish = complex(np.clip(wish.real, MARGIN, WIDTH - MARGIN), np.clip(wish.imag, MARGIN, HEIGHT - MARGIN))
    spot = free_spot(wish, others, gap(len(others) + 1), inside)
    return sketch | {"places": sketch["places"] | {node: [round(spot.real), round(spot.imag)]}}


def roomiest(taken: Iterable[complex]) -> complex:
    """A place for a node that was given none."""
    grid = np.add.outer(np.linspace(60, WIDTH - 60, 13), 1j * np.linspace(50, HEIGHT - 50, 7)).ravel()
    return grid[abs(grid[:, None] - np.array(list(taken))).min(axis=1, initial=WIDTH).argmax()]


def with_node(sketch: Sketch, wish: complex, labels: Iterable[Hashable]) -> tuple[Sketch, str]:
    """With one more node, named by the lowest number that is not among the `labels`; and that node's id."""
    used = {form for label in labels for form in (label, str(label))}
    label = next(str(number) for number in count() if used.isdisjoint([number, str(number)]))
    node = f"n{max((int(each[1:]) + 1 for each in sketch['labels']), default=0)}"
    return moved(sketch | {"labels": sketch["labels"] | {node: label}}, node, wish), node


def without_node(sketch: Sketch, node: str) -> Sketch:
    return sketch | {
        "labels": {each: label for each, label in sketch["labels"].items() if each != node},
        "places": {each: place for each, place in sketch["places"].items() if each != node},
        "links": [link for link in sketch["links"] if node not in link],
    }


def with_link(sketch: Sketch, u: str, v: str, present: bool | None = True) -> Sketch:
    """With the link u–v `present` or not. None makes a missing link and cuts an existing one."""
    others = [link for link in sketch["links"] if set(link) != {u, v}]
    if len(others) < len(sketch["links"]):
        return sketch if present else sketch | {"links": others}
    return sketch if present is False else sketch | {"links": [*others, [u, v]]}


class Originals:
    """The graphs that sketches began as. They supply what JSON cannot hold: any label, and any attribute."""

    def __init__(self) -> None:
        self.known: dict[str, tuple[nx.Graph, dict[str, Hashable], Sketch]] = {}

    def sketch(self, graph: nx.Graph, budget: float, shown: Sketch | None = None) -> Sketch:
        """`graph`, fitted to the picture. If it is the one `shown` with some changes, its nodes stay put."""
        ids = {node: f"n{i}" for i, node in enumerate(graph)}
        labels = dict(zip(ids.values(), _written(graph)))
        links = [[ids[u], ids[v]] for u, v in graph.edges]
        given = {node: tuple(pos) for node, pos in graph.nodes(data="pos") if has_place(pos)}
        before = dict(self.graph(shown).nodes(data="pos")) if shown and len(graph) <= MOST_NODES else {}
        if shown and given and all(node in before and tuple(before[node]) == given[node] for node in given):
            axes, at = shown["axes"], dict(zip(before, points(shown).values()))
            at = {node: at[node] for node in given}
            for node in graph:
                at[node] = at[node] if node in given else roomiest(at.values())
            wishes, exact = [at[node] for node in graph], given
        else:
            axes, wishes = _fitted(graph, given)
            exact = given if len(given) == len(graph) else {}
        if len(graph) <= MOST_NODES:
            wishes = spaced(wishes, gap(len(graph)) - 1.5, inside)  # less what rounding took from a gap
        places = {node: [round(at.real), round(at.imag)] for node, at in zip(labels, wishes)}
        origin = hashlib.sha256(repr([labels, places, links, axes]).encode()).hexdigest()[:12]
        sketch = Sketch(labels=labels, places=places, links=links, axes=axes, origin=origin, budget=budget)
        unmoved = sketch | {"places": {ids[node]: places[ids[node]] for node in exact}}
        self.known[origin] = graph, dict(zip(labels.values(), graph)), unmoved
        return sketch

    def labels(self, sketch: Sketch) -> dict[str, Hashable]:
        """For each id, the label that it came with."""
        given = self.known[sketch["origin"]][1] if sketch["origin"] in self.known else {}
        return {
            node: given[text] if text in given else _read(text) for node, text in sketch["labels"].items()
        }

    def graph(self, sketch: Sketch) -> nx.Graph:
        """A new graph. A node that was not moved keeps its own `pos`, and all are in the same units."""
        original, _, first = self.known.get(sketch["origin"], (nx.Graph(), {}, sketch))
        graph, labels, (a, b, c, d) = nx.Graph(), self.labels(sketch), sketch["axes"]
        graph.graph.update(original.graph)
        for node, label in labels.items():
            (x, y), attributes = sketch["places"][node], original.nodes.get(label, {})
            unmoved = "pos" in attributes and first["places"].get(node) == [x, y]
            graph.add_nodes_from(
                [(label, attributes | ({} if unmoved else {"pos": ((x - b) / a, (y - d) / c)}))]
            )
        pairs = [(labels[u], labels[v]) for u, v in sketch["links"]]
        graph.add_edges_from((u, v, original.get_edge_data(u, v, {})) for u, v in pairs)
        if sketch["links"] != first["links"]:
            graph.graph.pop("matchings", None)  # as `topology.paper` gives, for links that have changed
        return graph


def _fitted(graph: nx.Graph, given: dict[Hashable, tuple]) -> tuple[list[float], list[complex]]:
    """The axes that fill the picture with the graph, and the nodes' points."""
    if not graph:
        return [100, WIDTH // 2, -100, HEIGHT // 2], []
    layout = node_places if len(graph) <= MOST_NODES else nx.circular_layout
    mapped = len(given) == len(graph)
    xy = np.array(list((given if mapped else layout(graph)).values()), float)
    shrink = np.cos(np.radians(xy[:, 1].mean())) if mapped and graph.graph.get("geographic") else 1
    named = any(len(str(node)) > 2 for node in graph)  # Names stand beside their nodes, and need the width.
    extent = np.ptp(xy, axis=0) * (shrink, 1)
    room = np.array([WIDTH - (130 if named else 70), HEIGHT - 60])
    scale = 1 / (max(extent / room) or 0.01)
    stretch = min(1.7 if named else 1, room[0] / (scale * extent[0] or 1))
    a, c = (float(f"{value:.3g}") for value in (scale * shrink * stretch, -scale))
    x, y = (xy.min(axis=0) + xy.max(axis=0)) / 2
    b, d = round(WIDTH / 2 - a * x), round(HEIGHT / 2 - c * y)
    return [a, b, c, d], [complex(a * x + b, c * y + d) for x, y in xy]


def _written(labels: Iterable[Hashable]) -> list[str]:
    """A different text for each label, and the same in every kernel."""

    def text(label: object) -> str:
        if isinstance(label, frozenset):
            return f"{{{', '.join(sorted(map(text, label)))}}}"
        if isinstance(label, tuple):
            return f"({''.join(f'{text(part)},' for part in label)})"
        label = label.item() if isinstance(label, np.number | np.str_) else label
        return repr(label) if isinstance(label, str) else re.sub(r" at 0x\w+", "", repr(label))

    seen: Counter[str] = Counter()
    texts = []
    for each in map(text, labels):
        seen[each] += 1
        texts.append(each if seen[each] == 1 else f"{each} ({seen[each]})")
    return texts


def _read(text: str) -> Hashable:
    """The label that was written so, or the text itself if only its own class could rebuild it."""
    try:
        hash(label := ast.literal_eval(text))
    except (ValueError, SyntaxError, TypeError):
        return text
    return label
