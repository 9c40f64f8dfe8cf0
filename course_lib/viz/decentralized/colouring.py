"""Edge colouring one step at a time, and the rounds of messages that a colouring gives."""

from collections.abc import Mapping, Sequence

import networkx as nx
import numpy as np
from matplotlib.axes import Axes

from course_lib.topology import Edge, parse_links
from course_lib.topology.colouring import Step
from course_lib.viz._toolkit import draw
from course_lib.viz.figure import GREY, INK, PALE, Picture, canvas, colour, finish, ink_on, panels


def _polar(radius: float, degrees: float) -> tuple[float, float]:
    return radius * np.cos(np.radians(degrees)), radius * np.sin(np.radians(degrees))


# Ten fixed places, so that a graph does not jump about while it is edited: a centre and two circles.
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
    draw.links(ax, place, marked, color="#CFCFCF", lw=13)
    draw.links(ax, place, [edge for edge in edges if edge not in colours], color=GREY, ls="--")
    draw.links(ax, place, colours, color=[colour(c) for c in colours.values()], lw=3)
    for (u, v), c in colours.items():
        box = {"boxstyle": "square,pad=0.2", "facecolor": colour(c), "linewidth": 0}
        draw.text(ax, np.mean([place[u], place[v]], axis=0), c, color=ink_on(c), size=9, bbox=box)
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


def step_by_step(history: Sequence[Step], step: int) -> Picture:
    """Step number `step` of a colouring (counting from 1, and stopping at the last), beside its result."""
    step = min(step, len(history))
    now, before = history[step - 1], history[step - 2].colours if step > 1 else {}
    final = history[-1].colours
    edges, (u, v) = list(final), now.edge
    changed = [edge for edge in before if before[edge] != now.colours[edge]]
    if now.edge not in now.colours:
        action = "closes an odd cycle, and is put off"
    elif now.edge in before:
        action = f"and all of colour {before[now.edge]} merge into {now.colours[now.edge]}"
    else:
        action = f"takes colour {now.colours[now.edge]}"
        if now.fan:
            action += f" by the fan {', '.join(map(str, now.fan))}"
        elif changed:
            action += f" after a swap on {len(changed)} link{'s' * (len(changed) > 1)}"
    left, right = panels(1, 2, (9, 4.2))
    title = f"Step {step} of {len(history)}\n{u}–{v} {action}"
    coloured(edges, now.colours, title, marked=[now.edge, *changed], ax=left)
    graph = nx.Graph(edges)
    kind = "bipartite" if nx.is_bipartite(graph) else "has an odd cycle"
    degree = max(degree for _, degree in graph.degree)
    return coloured(
        edges, final, f"Colours at the end: {len(set(final.values()))}\nΔ = {degree}, {kind}", ax=right
    )
