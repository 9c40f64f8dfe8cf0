"""Small edge colourings, before and after a move."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from course_lib.topology import Edge, parse_links
from course_lib.viz._toolkit import draw
from course_lib.viz._toolkit.routes import along
from course_lib.viz.decentralized.topology import draw_lines, link_lines
from course_lib.viz.figure import GREY, INK, PALE, Picture, canvas, colour, finish, ink_on, panels


def _polar(radius: float, degrees: float) -> tuple[float, float]:
    return radius * np.cos(np.radians(degrees)), radius * np.sin(np.radians(degrees))


# The places of the lecture's ten nodes: a centre and two circles.
BOARD = {
    0: (0.0, 0.0),
    **{1 + i: _polar(1, 90 + 120 * i) for i in range(3)},
    **{4 + i: _polar(2, 70 + 120 * (i // 2) + 40 * (i % 2)) for i in range(6)},
}


def read_links(text: str) -> list[Edge]:
    """The links in text such as '0-1 1-2', in order, between the nodes of `BOARD`."""
    links: list[Edge] = []
    for u, v in parse_links(text):
        if u == v or u not in BOARD or v not in BOARD:
            raise ValueError(f"{u}-{v} is not a link; join two different nodes from 0 to 9, as in 0-1.")
        if (u, v) in links or (v, u) in links:
            raise ValueError(f"The link {u}-{v} appears twice; remove one.")
        links.append((u, v))
    if not links:
        raise ValueError("Give at least one link, as in 0-1 1-2.")
    return links


def coloured(
    edges: Sequence[Edge],
    colours: Mapping[Edge, int],
    title: str,
    place: Mapping = BOARD,
    marked: Sequence[Edge] = (),
    ax: Axes | None = None,
) -> Picture:
    """The edges, each with its colour's number, or dashed if it has none. Those `marked` get a halo."""
    ax = canvas(ax, size=(7, 4.4))
    lines = link_lines(place, edges)
    draw_lines(ax, [lines[edge] for edge in marked], color="#CFCFCF", lw=13)
    draw_lines(ax, [lines[edge] for edge in edges if edge not in colours], color=GREY, ls="--")
    draw_lines(ax, [lines[edge] for edge in colours], color=[colour(c) for c in colours.values()], lw=3)
    for (u, v), c in colours.items():
        box = {"boxstyle": "square,pad=0.2", "facecolor": colour(c), "linewidth": 0}
        (middle,) = along(lines[u, v], [0.5])
        draw.text(ax, (middle.real, middle.imag), c, color=ink_on(c), size=9, bbox=box)
    linked = {node for edge in edges for node in edge}
    for node, at in place.items():
        ink, edge = (INK, INK) if node in linked else (GREY, PALE)
        draw.nodes(ax, at, [node], ink, s=260, c="white", edgecolors=edge)
    draw.as_map(ax, 0.08)
    listed = ", ".join(f"{u}–{v} has colour {c}" for (u, v), c in colours.items())
    return finish(ax, title, f"A graph of {len(edges)} links. {listed}.")


def before_and_after(
    before: Mapping[Edge, int], after: Mapping[Edge, int], place: Mapping = BOARD
) -> Picture:
    """Two colourings of the same edges side by side, with a halo on those that differ."""
    flat = np.ptp([y for _, y in place.values()]) == 0
    first, second = panels(2, 1, (8, 2.4)) if flat else panels(1, 2, (9, 4))
    edges, changed = list(after), [edge for edge in before if before[edge] != after[edge]]
    new = ", ".join(f"{u}–{v}" for u, v in edges if (u, v) not in before)
    waiting = f"Before: {new} is waiting" if new else f"Before: {len(set(before.values()))} colours"
    coloured(edges, before, waiting, place, changed, first)
    title = f"After: {len(changed)} links recoloured, {len(set(after.values()))} colours in all"
    return coloured(edges, after, title, place, changed, second)
