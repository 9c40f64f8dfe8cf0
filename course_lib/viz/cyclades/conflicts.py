"""Which update touches which parameter, and the conflict graph that follows."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from scipy import sparse

from course_lib.cyclades.graphs import conflict_graph
from course_lib.viz._toolkit import chart, draw
from course_lib.viz.figure import GREY, INK, PALE, Picture, canvas, colour, counted, finish, panels


def parse(text: str) -> tuple[sparse.csr_array, list[str]]:
    """The access matrix and parameter names for text such as 'ab bc d': a word for each update."""
    if re.search(r"\w,\w", text) and re.search(r"\w\s+\w", text):
        raise ValueError("Write an update's letters together, with no commas, such as: ab bc d")
    words = text.replace(",", " ").split()
    names = sorted(set("".join(words)))
    if not re.fullmatch("[a-z]+", "".join(words)) or len(words) > 12 or len(names) > 14:
        raise ValueError("Type 1 to 12 words that use up to 14 of the letters a to z, such as: ab bc d")
    return sparse.csr_array([[float(name in word) for name in names] for word in words]), names


def both_graphs(access: sparse.csr_array, names: Sequence[str]) -> Picture:
    """The bipartite graph beside the conflict graph, in which the updates of highest degree are ringed."""
    left, right = panels(1, 2, (9.5, 3.7), width_ratios=(6, 5))
    graph, entries = conflict_graph(access), sparse.coo_array(access)
    n, d = entries.shape
    top = np.column_stack([(np.arange(n) + 0.5) / n, np.ones(n)])
    bottom = np.column_stack([(np.arange(d) + 0.5) / d, np.zeros(d)])
    draw.links(left, np.r_[top, bottom], zip(entries.row, n + entries.col), color=GREY)
    draw.nodes(left, top, range(n), "white", s=380, c=colour(0))
    draw.nodes(left, bottom, names, s=380, c=PALE, marker="s")
    left.set_axis_off()
    left.text(0.5, 1.14, "updates", ha="center")
    left.text(0.5, -0.2, "parameters", ha="center")
    left.set(xlim=(0, 1), ylim=(-0.25, 1.27))
    touches = "; ".join(f"{u} touches {names[j]}" for u, j in zip(entries.row, entries.col, strict=True))
    finish(left, f"Bipartite graph: {counted(entries.nnz, 'edge')}", f"Update {touches}.")

    ring, degrees = draw.ring(n), np.array([graph.degree[u] for u in range(n)])
    draw.links(right, ring, graph.edges, color=INK, lw=1.2)
    draw.nodes(right, ring, range(n), "white", s=380, c=colour(0))
    right.set_axis_off()
    worst = ring[degrees == degrees.max()]
    right.scatter(worst[:, 0], worst[:, 1], s=700, facecolor="none", edgecolor=colour(1), linewidth=2.5)
    right.set(xlim=(-1.5, 1.5), ylim=(-1.25, 1.25), aspect="equal")
    title = f"Conflict graph: {counted(len(graph.edges), 'edge')}, Δ = {degrees.max()}"
    return finish(right, title, f"The conflicting pairs are {list(graph.edges)}.")


def edge_growth(
    updates: Sequence[int], edges: Mapping[str, Sequence[int]], ax: Axes | None = None
) -> Picture:
    """Edges against updates on logarithmic axes, a line for each named graph."""
    ax = canvas(ax, (8, 3.6))
    for i, (name, counts) in enumerate(edges.items()):
        chart.curve(ax, i, updates, counts, name)
    ax.set(xlabel="updates n", ylabel="edges", xscale="log", yscale="log")
    chart.legend(ax)
    last = [counts[-1] for counts in edges.values()]
    title = f"At {updates[-1]:,} updates the edge counts differ by a factor of {max(last) / min(last):,.0f}"
    return finish(ax, title, f"Edges against updates, for: {'; '.join(edges)}.")
