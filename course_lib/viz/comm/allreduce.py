"""Comparing collectives: their rounds side by side, which allreduce is fastest, and what that buys."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgba
from matplotlib.patches import Patch

from course_lib.comm import Network, Run
from course_lib.comm.collectives import cost
from course_lib.viz._toolkit import chart
from course_lib.viz.comm.blocks import Trace, blocks
from course_lib.viz.figure import INK, Picture, byte_size, canvas, colour, finish, marker, panels, time_unit

ALLREDUCES = ("doubling", "ring", "Rabenseifner")


def film(trace: Trace, rounds: Sequence[int]) -> Picture:
    """Several rounds of one trace, two to a row."""
    rows = (len(rounds) + 1) // 2
    height = 2.0 if trace.kind in ("scan", "barrier") else 1.7 + 0.3 * trace.ranks
    axes = panels(rows, 2, (10, rows * height))
    pictures = [blocks(trace, number, ax) for number, ax in zip(rounds, axes, strict=False)]
    for ax in axes[len(rounds) :]:
        ax.set_axis_off()
    return pictures[-1]


def fastest_map(network: Network, rabenseifner: bool = True, ax: Axes | None = None) -> Picture:
    """The fastest allreduce, by formula, for each power of two p and size n. A tie goes to the simpler."""
    names = ALLREDUCES if rabenseifner else ALLREDUCES[:2]
    ranks, sizes = [2**j for j in range(1, 11)], [2**j for j in range(3, 31)]
    times = [
        [[cost(f"allreduce_{name.lower()}", p, n).time(network) for n in sizes] for p in ranks]
        for name in names
    ]
    winner = np.argmin(times, axis=0)
    ax = canvas(ax, (8.5, 4.2))
    shades = [to_rgba(colour(i), 0.4) for i in range(len(names))]
    ax.imshow(winner, cmap=ListedColormap(shades), vmin=0, vmax=len(names) - 1, origin="lower", aspect="auto")
    key = {}
    for i, name in enumerate(names):
        row, column = np.nonzero(winner == i)
        dots = ax.scatter(column, row, 9, INK, marker=marker(i))
        key[name if len(row) else f"{name} (never)"] = Patch(color=shades[i]), dots
    chart.legend(ax, "beside", handles=list(key.values()), labels=list(key))
    ax.set_xticks(range(3, len(sizes), 4), [byte_size(n) for n in sizes[3::4]])
    ax.set_yticks(range(len(ranks)), [f"{p:,}" for p in ranks])
    ax.set(xlabel="vector size n", ylabel="ranks p")
    lost = np.flatnonzero(winner[-1])
    finding = (
        f"{names[winner[-1, -1]]} wins from {byte_size(sizes[lost[0]])}" if len(lost) else "doubling wins"
    )
    alt = f"A map over ranks and vector size of the fastest of {', '.join(names)}."
    return finish(ax, f"On {ranks[-1]:,} ranks, {finding} (by formula)", alt)


def training_curves(
    runs: Mapping[str, Run], losses: Mapping[str, Sequence[float]], ax: Axes | None = None
) -> Picture:
    """The loss after each step of each named run, against time. The steps of a run take equal times."""
    ax = canvas(ax)
    times = {name: run.time for name, run in runs.items()}
    first, last = min(times, key=times.__getitem__), max(times, key=times.__getitem__)
    unit, scale = time_unit(times[last])
    for i, name in enumerate(runs):
        chart.curve(ax, i, np.linspace(0, times[name] / scale, len(losses[name])), losses[name], name, ms=4)
    ax.set(xlabel=f"simulated time spent communicating ({unit})", ylabel="loss")
    chart.legend(ax)
    title = f"The same steps take {times[last] / times[first]:.1f} times as long with {last} as with {first}"
    return finish(ax, title, "Loss against simulated time, with one curve for each allreduce.")
