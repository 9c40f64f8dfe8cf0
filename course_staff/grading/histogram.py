"""How a class did on one homework."""

import textwrap
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from course_lib.viz.figure import INK, Picture, canvas, colour, finish, panels


def distribution(
    totals: Sequence[float], out_of: float, so_far: bool = False, ax: Axes | None = None
) -> Picture:
    """A histogram of totals. `so_far` says that some answers are not marked yet."""
    ax = canvas(ax)
    ax.set(xlim=(0, out_of), ylabel="students")
    ax.set_xlabel("total (points), without unmarked written answers" if so_far else "total (points)")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    if not len(totals):
        return finish(ax, "No submission has a total", "An empty histogram.")
    median = float(np.median(totals))
    ax.hist(totals, bins=10, range=(0, out_of), color=colour(0), edgecolor="white")
    ax.axvline(median, color=INK, linestyle="--", clip_on=False)
    title = f"The median{' so far' * so_far} is {round(median, 2):g} of {out_of:g} (n = {len(totals)})"
    return finish(ax, title, f"A histogram of totals, which run from {min(totals):g} to {max(totals):g}.")


def hardest(
    shares: Mapping[str, Sequence[float]], extra: Collection[str] = (), ax: Axes | None = None
) -> Picture:
    """Each question's mean share of its points, hardest first. Questions in `extra` are optional."""
    ax = canvas(ax)
    means = {name: 100 * float(np.mean(each)) for name, each in shares.items() if len(each)}
    order = sorted(shares, key=lambda name: (name not in means, name in extra, means.get(name, 0)))
    bars = ax.barh(range(len(order)), [means.get(name, 0) for name in order], color=colour(0))
    labels = [f"{means[n]:.0f}% (n = {len(shares[n])})" if n in means else "not marked" for n in order]
    ax.bar_label(bars, labels, padding=3, fontsize=9)
    names = [textwrap.fill(name + " (extra credit)" * (name in extra), 28) for name in order]
    ax.set_yticks(range(len(order)), names, fontsize=9, parse_math=False)
    ax.set(xlim=(0, 135), xticks=range(0, 101, 25), xlabel="mean mark (% of the question's points)")
    ax.spines["bottom"].set_bounds(0, 100)
    ax.invert_yaxis()
    required = {name: mean for name, mean in means.items() if name not in extra}
    if not required:
        title = "No question is marked yet"
    elif len(required) > 1 and min(required.values()) == max(required.values()):
        title = f"Each marked question averages {means[order[0]]:.0f}%"
    else:
        title = f"The hardest required question is {order[0].partition('. ')[0]} ({means[order[0]]:.0f}%)"
    return finish(ax, title, "; ".join(f"{name}: {label}" for name, label in zip(order, labels)) + ".")


def overview(
    totals: Sequence[float],
    out_of: float,
    shares: Mapping[str, Sequence[float]],
    extra: Collection[str] = (),
    so_far: bool = False,
) -> Picture:
    """`distribution` and `hardest`, side by side."""
    left, right = panels(1, 2, (11, 4.2))
    distribution(totals, out_of, so_far, left)
    return hardest(shares, extra, right)
