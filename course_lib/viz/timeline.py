"""A run as a timeline: a lane for each rank, and an arrow for each message."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from course_lib.comm import Run
from course_lib.viz._toolkit import chart, draw
from course_lib.viz.figure import (
    GREY,
    INK,
    PALE,
    Picture,
    byte_size,
    canvas,
    colour,
    counted,
    duration,
    finish,
    panels,
    time_unit,
)

MOST_MESSAGES = 20_000


def timeline(
    run: Run,
    title: str | None = None,
    ax: Axes | None = None,
    until: float | None = None,
    one_round: float | None = None,
) -> Picture:
    """Draw `run`. An arrow leaves its sender when the transfer starts, and arrives when it ends.

    `until` fixes the right edge, in seconds, so that two runs can be compared on one scale.
    With `one_round`, the seconds that a round takes, the axis counts rounds.
    """
    ax = canvas(ax, (9, min(5.0, 1.7 + 0.3 * run.ranks)))
    right = until or max([run.time, *(message.end for message in run.messages)]) or one_round or 1e-6
    unit, scale = ("rounds", one_round) if one_round else time_unit(right)
    lanes = np.arange(run.ranks)
    ends = np.array(run.finish) / scale
    ax.hlines(lanes, 0, ends, color=PALE if run.ranks > 16 else "#C8C8C8", linewidth=1.5, zorder=1)
    if run.ranks <= 64:
        ax.scatter(ends, lanes, marker="|", color=INK, s=min(110, 2500 / run.ranks), zorder=4)
    _activities(ax, run, scale)
    _arrows(ax, run, scale)

    kind = "simulated" if run.simulated else "measured"
    ax.set(xlabel=f"{kind} time ({unit})", ylabel="rank")
    ax.set(xlim=(-0.01 * right / scale, 1.02 * right / scale), ylim=(run.ranks - 0.4, -0.6))
    if run.ranks <= 16:
        ax.set_yticks(lanes)
    else:
        ax.yaxis.set_major_locator(MaxNLocator(8, integer=True))
    if one_round:
        ax.xaxis.set_major_locator(MaxNLocator(16, integer=True, steps=[1, 2, 5, 10]))
    took = counted(round(run.time / one_round), "round") if one_round else duration(run.time)
    summary = f"{counted(len(run.messages), 'message')}, {byte_size(run.nbytes)} in all, in {took} ({kind})"
    alt = f"Timeline of {run.ranks} ranks, with an arrow from sender to receiver for each message: {summary}."
    return finish(ax, title or summary, alt)


def race(runs: Mapping[str, Run], stacked: bool = False) -> Picture:
    """The timelines of named runs on one scale: side by side, or `stacked` one above another."""
    until, count = max(run.time for run in runs.values()), len(runs)
    axes = panels(count, 1, (9, 2.4 * count)) if stacked else panels(1, count, (9.5, 3.4))
    for ax, (name, run) in zip(axes, runs.items()):
        picture = timeline(run, f"{name}: {duration(run.time)}", ax, until)
    return picture


def _arrows(ax: Axes, run: Run, scale: float) -> None:
    shown = run.messages[:MOST_MESSAGES]
    if not shown:
        return
    source, dest, _, start, end = np.array([message[:5] for message in shown]).T
    start, end, colours = start / scale, end / scale, [colour(int(rank)) for rank in source]
    if len(shown) <= 600 and run.ranks <= 32:
        width = 1.6 if len(shown) <= 130 else 0.9
        style: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "dots"}
        style |= {"width": width, "headwidth": 5, "headlength": 7, "headaxislength": 6}
        ax.quiver(start, source, end - start, dest - source, color=colours, zorder=3, **style)
    else:
        ends = np.r_[np.c_[start, source], np.c_[end, dest]]
        draw.links(
            ax, ends, [(i, i + len(shown)) for i in range(len(shown))], color=colours, lw=0.5, zorder=3
        )
    if len(shown) < len(run.messages):
        note = f"only the first {len(shown):,} messages are drawn"
        ax.text(0.99, 0.5, note, transform=ax.transAxes, ha="right", color=INK)


def _activities(ax: Axes, run: Run, scale: float) -> None:
    for computing, face, hatch in ((False, "#EFEFEF", ""), (True, "#FFF3D6", "////")):
        spans = [each for each in run.activities if (each.name == "compute") == computing][:MOST_MESSAGES]
        if not spans:
            continue
        names = list(dict.fromkeys(each.name for each in spans))
        names = names if len(names) <= 5 else [*names[:4], "…"]
        label = "computing" if computing else f"inside {', '.join(names)}"
        boxes = [(a / scale, rank - 0.25, (b - a) / scale, 0.5) for rank, _, a, b in spans]
        draw.boxes(ax, boxes, fc=face, ec=GREY, hatch=hatch, lw=0.5, zorder=2, label=label)
    if run.activities:
        chart.legend(ax, "upper right", bbox_to_anchor=(1, -0.16), ncols=2, fontsize=9, borderaxespad=0)
