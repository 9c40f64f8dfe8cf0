"""The parts of a diagram: nodes, links, arrows and boxes. A `style` holds Matplotlib's own properties."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from numpy.typing import ArrayLike

from course_lib.viz.figure import INK, colour, ink_on

Node = TypeVar("Node", bound=Hashable)
Point = Sequence[float] | np.ndarray
Box = tuple[float, float, float, float]  # a corner's x and y, the width and the height
BACKING = {"facecolor": "white", "edgecolor": "none", "pad": 1}  # a `bbox` for text that lies over a line


def text(ax: Axes, at: Point, words: object, **style: object) -> None:
    """Words centred on a point."""
    ax.text(at[0], at[1], str(words), ha="center", va="center_baseline", zorder=5).set(**style)


def nodes(
    ax: Axes, at: ArrayLike, names: Iterable[object], ink: str = INK, letters: float = 9, **style: Any
) -> None:
    """A named disc at each of the points `at`. `letters` is the font's size; `style` goes to `scatter`."""
    points = np.reshape(at, (-1, 2))
    ax.scatter(points[:, 0], points[:, 1], zorder=4, **style)
    for point, name in zip(points, names, strict=True):
        text(ax, point, name, color=ink, size=letters)


def ranks(ax: Axes, at: ArrayLike, size: float) -> None:
    """Ranks 0, 1, 2, ... at the points `at`, each in its colour."""
    for rank, point in enumerate(np.asarray(at)):
        nodes(ax, point, [rank], ink_on(rank), s=size, c=colour(rank))


def links(
    ax: Axes, place: Mapping[Node, Point] | np.ndarray, edges: Iterable[Sequence[Node]], **style: object
) -> None:
    """A straight line for each edge. `place[node]` is a node's position."""
    at: Mapping = place if isinstance(place, Mapping) else dict(enumerate(place))
    lines = LineCollection([np.array([at[u], at[v]]) for u, v in edges], zorder=1)
    lines.set(**style)
    ax.add_collection(lines)


def arrow(ax: Axes, start: Point, end: Point, color: str, gap: float = 11, **style: object) -> None:
    """An arrow that stops `gap` points short at both ends."""
    look = {"arrowstyle": "-|>", "color": color, "shrinkA": gap, "shrinkB": gap, **style}
    ax.annotate("", (end[0], end[1]), (start[0], start[1]), arrowprops=look)


def boxes(ax: Axes, rectangles: Iterable[Box], **style: Any) -> None:
    """Many rectangles as one artist, since there may be thousands."""
    corners = [[(x, y), (x + w, y), (x + w, y + h), (x, y + h)] for x, y, w, h in rectangles]
    ax.add_collection(PolyCollection(corners, **style))


def as_map(ax: Axes, *margins: float) -> None:
    """Hide the axes, and give both directions one scale."""
    ax.margins(*margins)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()


def ring(count: int) -> np.ndarray:
    """Points round the unit circle, clockwise from the top."""
    angles = 2 * np.pi * np.arange(count) / count
    return np.column_stack([np.sin(angles), np.cos(angles)])


def cube(dimensions: int) -> np.ndarray:
    """Where the corners of a cube lie on the page. Each binary digit of a rank moves it one way."""
    steps = np.array([(1, 0), (0, 1), (0.48, 0.4), (2.1, -0.45)])[:dimensions]
    return (np.arange(2**dimensions)[:, None] >> np.arange(dimensions) & 1) @ steps
