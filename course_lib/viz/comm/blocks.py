"""Blocks moving between ranks: a column for each rank, and an arrow for each message of one round."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from course_lib._plumbing.arguments import whole_number
from course_lib.viz._toolkit import chart, draw
from course_lib.viz.comm.following import COMBINING, Move, Trace, follow
from course_lib.viz.figure import INK, Picture, canvas, colour, counted, finish, ink_on

__all__ = ["Trace", "blocks", "follow", "span"]
_WIDTH = 0.84


def blocks(trace: Trace, round: int, ax: Axes | None = None) -> Picture:
    """What each rank holds after `round` (0 is the start), and that round's messages.

    A sum has one stripe for each rank that is in it. What has just arrived has a heavy outline. A round
    beyond the last shows the last.
    """
    number, p, kind = min(whole_number("round", round, least=0), trace.rounds), trace.ranks, trace.kind
    single = kind in ("scan", "barrier")
    rows = 1 if single else max(p, *(len(pieces) for state in trace.held for pieces in state))
    ax = canvas(ax, (max(6.5, 1.1 * p), 2.6 if single else 2.2 + 0.3 * rows))
    moves = trace.moves[number]
    fills, colours, fresh = [], [], []
    for rank, pieces in enumerate(trace.held[number]):
        arrived = [piece for move in moves if move.dest == rank for piece in move.pieces]
        left = rank - _WIDTH / 2
        for place, piece in enumerate(pieces):
            row = place if kind == "alltoall" else piece.block
            if kind in COMBINING:
                fills += [(left + _WIDTH * i / p, row + 0.58, _WIDTH / p, 0.34) for i in piece.ranks]
                colours += [colour(i) for i in piece.ranks]
                label, ink, height = span(piece.ranks), INK, 0.36
            else:
                shade = piece.ranks[0] if kind == "alltoall" else piece.block
                fills.append((left, row + 0.08, _WIDTH, 0.84))
                colours.append(colour(shade))
                label = f"{shade}→{piece.block}" if kind == "alltoall" else str(piece.block)
                ink, height = ink_on(shade), 0.53
            draw.text(ax, (rank, row + height), label, va="center", color=ink, size=9)
            if piece in arrived or (kind in COMBINING and piece.block in [each.block for each in arrived]):
                fresh.append((left, row + 0.08, _WIDTH, 0.84))
    slots = [(rank - _WIDTH / 2, row + 0.08, _WIDTH, 0.84) for rank in range(p) for row in range(rows)]
    draw.boxes(ax, slots, facecolors="#F6F6F6", edgecolors="#D0D0D0", linewidths=0.6)
    draw.boxes(ax, fills, facecolors=colours, linewidths=0)
    draw.boxes(ax, fresh, facecolors="none", edgecolors=INK, linewidths=2)
    sky = 1.6 if single else 0.8 + 0.25 * rows
    _arrows(ax, moves, p, sky)

    key = {"barrier": "the ranks it has heard of", "alltoall": "a block's origin→destination"}
    meaning = key.get(kind, "the ranks in each sum" if kind in COMBINING else "block numbers")
    ax.set(xlim=(-0.55, p - 0.45), ylim=(rows + 0.05, -sky), xlabel=f"rank (labels: {meaning})")
    ax.set_xticks(range(p))
    numbered = range(0 if single or kind == "alltoall" else p)
    ax.set_yticks([row + 0.5 for row in numbered], [f"block {row}" for row in numbered])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    routes = ", ".join(f"{move.source} to {move.dest}" for move in moves) or "none"
    return finish(
        ax, _title(trace, number), f"A column for each of {p} ranks, with {meaning}. Messages: {routes}."
    )


def span(ranks: Sequence[int]) -> str:
    """(0, 1, 2, 5) as '0–2, 5'."""
    runs = np.split(np.array(ranks), np.flatnonzero(np.diff(ranks) != 1) + 1)
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)


def _arrows(ax: Axes, moves: list[Move], p: int, sky: float) -> None:
    angle = np.linspace(0, np.pi, 24)
    for source, dest, _ in moves:
        start, end = source + 0.14, dest - 0.14  # leave on the right of a column, and arrive on the left
        height = sky * (0.2 + 0.62 * (abs(end - start) / p) ** 0.7)
        x = start + (end - start) * (1 - np.cos(angle)) / 2
        chart.curve(ax, source, x, -0.08 * sky - height * np.sin(angle), marker="v", markevery=[-1], lw=1.6)


def _title(trace: Trace, number: int) -> str:
    if number == 0:
        return f"The start: {counted(trace.rounds, 'round')} to go"
    sizes = [len(move.pieces) for move in trace.moves[number]]
    title = f"Round {number} of {trace.rounds}: {counted(len(sizes), 'message')}"
    if trace.kind == "barrier" or not sizes:
        return title
    return f"{title} of {'up to ' * (min(sizes) < max(sizes))}{counted(max(sizes), 'block')}"
