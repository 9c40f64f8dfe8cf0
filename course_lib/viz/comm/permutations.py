"""A permutation, the Beneš network that routes it, and the hypercube."""

from collections.abc import Sequence

import networkx as nx
import numpy as np
from matplotlib.axes import Axes

from course_lib._plumbing.arguments import whole_number
from course_lib.comm import benes
from course_lib.viz._toolkit import chart, draw
from course_lib.viz.figure import GREY, INK, PALE, Picture, canvas, colour, counted, finish

MOST_RANKS = 32


def permutation(dest: Sequence[int] | str, ax: Axes | None = None) -> Picture:
    """One round, in which rank r sends to `dest[r]`: senders above, receivers below."""
    dest = _drawable(dest)
    p = len(dest)
    ax = canvas(ax, (8, 2.5))
    for rank, to in enumerate(dest):
        draw.arrow(ax, (rank, 1), (to, 0), colour(rank), lw=1.8)
    for level in (0, 1):
        draw.ranks(ax, np.c_[range(p), [level] * p], 380 if p <= 16 else 200)
    ax.set(xlim=(-0.6, p - 0.4), ylim=(-0.2, 1.2), xticks=[])
    ax.set_yticks([0, 1], ["receiver", "sender"])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    cycles = [len(cycle) for cycle in nx.connected_components(nx.Graph(list(enumerate(dest))))]
    lengths = " or ".join(map(str, sorted(set(cycles))))
    title = f"One round on {p} ranks: {counted(len(cycles), 'cycle')} of length {lengths}"
    return finish(ax, title, f"Arrows from ranks 0 to {p - 1} to their destinations, {dest}.")


def benes_network(dest: Sequence[int] | str, ax: Axes | None = None) -> Picture:
    """The Beneš network with its switches set for `dest`. Crossed switches are shaded."""
    dest = _drawable(dest)
    crossed, p = benes.route(dest), len(dest)
    columns = len(crossed)
    ax = canvas(ax, (9, min(7.5, 1.6 + 0.32 * p)))
    boxes = [(column - 0.17, row - 0.3, 0.34, 1.6) for column in range(columns) for row in range(0, p, 2)]
    faces = [PALE if cross else "white" for column in crossed for cross in column]
    draw.boxes(ax, boxes, facecolors=faces, edgecolors=GREY)
    left, right = -0.6, columns - 0.4
    for rank in range(p):
        path = benes.follow(crossed, rank)
        points = [(c + dx, row) for c, rows in enumerate(path) for dx, row in zip((-0.17, 0.17), rows)]
        xs, ys = zip((left, rank), *points, (right, path[-1][1]))
        chart.curve(ax, rank, xs, ys, marker="", lw=2, ls=chart.dashes(rank // 8))
        ax.text(right + 0.025 * (columns + 1), path[-1][1], f"from {rank}", va="center", fontsize=9)
    for x in (left, right):
        draw.ranks(ax, np.c_[[x] * p, range(p)], 300 if p <= 16 else 170)
    ax.set(xlim=(left - 0.2, right + 0.09 * (columns + 1)), ylim=(p - 0.4, -0.6))
    ax.set_axis_off()
    switches = f"{sum(map(sum, crossed))} of {columns * p // 2} switches crossed (shaded)"
    title = f"{p} messages on {p * (columns + 1)} links, none shared, with {switches}"
    return finish(ax, title, f"Paths through a Beneš network from ranks 0 to {p - 1} to ranks {dest}.")


def hypercube(dimensions: int, bit: int, ax: Axes | None = None) -> Picture:
    """Ranks as the corners of a cube. The heavy edges join rank r to r XOR 2^bit."""
    if whole_number("dimensions", dimensions) > 4:
        raise ValueError(f"dimensions must be at most 4 to be drawn, not {dimensions}.")
    if whole_number("bit", bit, least=0) >= dimensions:
        raise ValueError(f"bit must be below dimensions ({dimensions}), not {bit}.")
    ax = canvas(ax, (8, 3.6))
    p, at = 2**dimensions, draw.cube(dimensions)
    for j in range(dimensions):
        style = {"color": INK, "lw": 3, "zorder": 2} if j == bit else {"color": "#CCCCCC", "lw": 1}
        draw.links(ax, at, [(rank, rank ^ 2**j) for rank in range(p) if not rank & 2**j], **style)
    draw.ranks(ax, at, 380)
    for rank in range(p):
        x, y = at[rank] - (0.06, 0.17)
        ax.text(x, y, f"{rank:0{dimensions}b}", ha="right", fontsize=9, bbox=draw.BACKING)
    ax.set(xlim=(-0.2, at[:, 0].max() + 0.35), aspect="equal")
    ax.set_ylim(at[:, 1].min() - 0.2, at[:, 1].max() + 0.15)
    ax.set_axis_off()
    title = f"Bit {bit} pairs rank r with r XOR {2**bit}"
    return finish(ax, title, f"{p} ranks, labelled in binary, on a cube with {p // 2} parallel edges marked.")


def _drawable(dest: Sequence[int] | str) -> list[int]:
    dest = benes.permutation(dest)
    if len(dest) > MOST_RANKS:
        raise ValueError(f"Use at most {MOST_RANKS} ranks in a picture, not {len(dest)}.")
    return dest
