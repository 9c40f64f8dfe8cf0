"""The wait graph of a deadlock: who waits for whom."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from course_lib.comm import Deadlock
from course_lib.viz._toolkit import draw
from course_lib.viz.figure import ALERT, GREY, INK, PALE, Picture, canvas, colour, finish, ink_on

MOST_RANKS = 12
_REST = -1  # one node stands for all the ranks that do not fit


def wait_graph(deadlock: Deadlock, ax: Axes | None = None) -> Picture:
    """Draw an arrow from each stuck rank to those it waits for. A cycle is heavy; a returned rank is square.

    Beyond `MOST_RANKS`, the ranks that explain the deadlock are drawn and the others share one node.
    """
    if not isinstance(deadlock, Deadlock):
        raise TypeError("wait_graph needs the fault caught by `except Deadlock as fault`.")
    graph, cycle = deadlock.graph, deadlock.cycle
    abandoned = [(a, b) for a, b in graph.edges if graph.nodes[b]["returned"]]
    shown = _chosen(deadlock, abandoned)
    at = dict(zip(shown, np.array([(-1.0, 0), (1, 0)]) if len(shown) == 2 else draw.ring(len(shown))))
    height = 0.6 if len(shown) == 2 else 1.4  # two ranks sit side by side
    ax = canvas(ax, (8, 0.7 + 2.2 * height))

    def node(rank: int) -> int:
        return rank if rank in at else _REST

    heavy = {(node(a), node(b)) for a, b in zip(cycle, cycle[1:] + cycle[:1])}
    edges = {(node(a), node(b)) for a, b in graph.edges} - {(_REST, _REST)}
    for a, b in sorted(edges, key=lambda edge: (edge in heavy, edge)):
        ink, width = (ALERT, 2.4) if (a, b) in heavy else (GREY, 1.2)
        if a == b:
            ax.add_patch(Circle(0.76 * at[a], 0.2, fill=False, color=ink, lw=width))
            tip, along = 0.56 * at[a], at[a][::-1] * (0.06, -0.06)
            draw.arrow(ax, tip - along, tip + along, ink, gap=2, lw=width)
        else:
            bend = f"arc3,rad={-0.2 if (b, a) in edges else 0}"
            draw.arrow(ax, at[a], at[b], ink, gap=13, lw=width, connectionstyle=bend)
    for rank, (x, y) in at.items():
        if rank == _REST:
            name, note, face, ink, shape = "…", f"{len(graph) - len(shown) + 1:,} more", "white", INK, "o"
        elif graph.nodes[rank]["returned"]:
            name, note, face, ink, shape = str(rank), "returned", PALE, INK, "s"
        else:
            name, note, shape = str(rank), f"in {graph.nodes[rank]['call']}", "o"
            face, ink = colour(rank), ink_on(rank)
        draw.nodes(ax, (x, y), [name], ink, s=480, c=face, marker=shape, edgecolors=GREY)
        side = "left" if x > 0.1 else "right" if x < -0.1 else "center"
        ax.text(1.2 * x, 1.25 * y, note, ha=side, va="center", fontsize=9)
    ax.set(xlim=(-2.6, 2.6), ylim=(-height, height), aspect="equal")
    ax.set_axis_off()
    ax.text(0, -0.03, "a → b: rank a waits for rank b", transform=ax.transAxes, fontsize=9, color=INK)
    waits = "; ".join(f"{a} waits for {b}" for a, b in sorted(edges) if _REST not in (a, b))
    return finish(ax, _finding(cycle, abandoned), f"Wait graph of {len(graph)} ranks: {waits}.")


def _chosen(deadlock: Deadlock, abandoned: list[tuple[int, int]]) -> list[int]:
    """The nodes in their order round the circle, the cycle first."""
    graph, cycle = deadlock.graph, deadlock.cycle
    causes = [rank for edge in abandoned for rank in edge]
    ranks = list(dict.fromkeys([*cycle, *causes, *(rank for rank, _ in graph.edges), *graph]))
    kept = ranks if len(ranks) <= MOST_RANKS else ranks[: MOST_RANKS - 1]
    order = [*kept[: len(cycle)], *sorted(kept[len(cycle) :])]
    return order if len(kept) == len(ranks) else [*order, _REST]


def _finding(cycle: list[int], abandoned: list[tuple[int, int]]) -> str:
    if len(cycle) == 1:
        return f"Deadlock: rank {cycle[0]} waits for itself"
    if cycle:
        return f"Deadlock: {len(cycle):,} ranks wait for each other in a cycle"
    if abandoned:
        return f"Deadlock: rank {abandoned[0][0]} waits for rank {abandoned[0][1]}, which has returned"
    return "Deadlock: no rank can go on"
