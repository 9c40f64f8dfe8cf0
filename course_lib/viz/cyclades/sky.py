"""Figures of a Cyclades schedule."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.ticker import EngFormatter, MaxNLocator

from course_lib._plumbing.arguments import whole_number
from course_lib.cyclades import Schedule
from course_lib.problems.sky import Sky
from course_lib.viz.figure import INK, Picture, canvas, colour, finish, marker, panels


def sky_batch(sky: Sky, schedule: Schedule, batch: int = 0) -> Picture:
    """One batch's patches on the sky, beside the work that they give each core."""
    left, right = panels(1, 2, size=(9.6, 5.2), width_ratios=(3, 2))
    patches(sky, schedule, batch, ax=left)
    picture = loads(schedule, batch, ax=right)
    picture.set_layout_engine(None)  # fixed margins are quicker, and the sky stays still as a slider moves
    picture.subplots_adjust(left=0.07, right=0.98, bottom=0.16, top=0.9, wspace=0.17)
    for child in (*left.get_children(), *right.get_children()):
        if isinstance(child, Text):
            child.set_wrap(False)  # the titles fit, and wrapping would measure them word by word
    return picture


def patches(sky: Sky, schedule: Schedule, batch: int = 0, ax: Axes | None = None) -> Picture:
    """A batch's patches on a negative of the image, each with the colour and shape of its core."""
    if len(schedule.order) != len(sky.sources):
        raise ValueError(
            f"The schedule has {len(schedule.order)} updates but the sky has {len(sky.sources)} sources; "
            "make the schedule from this sky's access matrix."
        )
    components = _components(schedule, batch)
    sampled = slice(batch * schedule.batch_size, (batch + 1) * schedule.batch_size)
    updates, labels = schedule.order[sampled], schedule.labels[sampled]
    cores = schedule.component_cores[labels]
    in_largest = labels == components[schedule.component_sizes[components].argmax()]

    ax = canvas(ax, size=(6, 5.2))
    height, width = sky.image.shape
    step = max(1, width // 500)  # the panel has no room for more pixels, and they are slow to draw
    extent = (-0.5, width - 0.5, height - 0.5, -0.5)
    ax.imshow(sky.image[::step, ::step], cmap="gray_r", interpolation="nearest", extent=extent)
    boxes = sky.boxes[updates]
    fills = PathCollection([_squares(boxes[cores == core]) for core in range(schedule.cores)])
    fills.set(facecolor=[colour(core) for core in range(schedule.cores)], alpha=0.6, linewidth=0)
    outline = PathCollection([_squares(boxes[in_largest])], facecolors="none", edgecolors=INK, linewidths=0.6)
    ax.add_collection(fills, autolim=False)
    ax.add_collection(outline, autolim=False)
    for core in np.unique(cores):
        rows, columns = sky.sources[updates[cores == core]].T
        ax.add_artist(
            Line2D(columns, rows, ls="", marker=marker(core), c=colour(core), ms=4, mec=INK, mew=0.4)
        )
    ax.set(xlabel="column (pixels)", ylabel="row (pixels)")
    ax.locator_params(nbins=4)

    largest = int(in_largest.sum())
    title = (
        f"{_count(len(updates), 'source')} in {_count(len(components), 'component')}\n"
        f"The largest (outlined) holds {largest:,}, or {largest / len(updates):.0%}"
    )
    return finish(
        ax, title, "Square patches on the sky. Patches that overlap have the same core's colour and shape."
    )


def loads(schedule: Schedule, batch: int = 0, unit: str = "pixels", ax: Axes | None = None) -> Picture:
    """Each core's work in one batch, with its heaviest component hatched. `unit` is the unit of cost."""
    components = _components(schedule, batch)
    load, cores = schedule.loads[batch], range(schedule.cores)
    heaviest = components[schedule.component_costs[components].argmax()]
    barrier = load.max()

    ax = canvas(ax, size=(4.5, 4))
    bars = [[(0, y - 0.35), (x, y - 0.35), (x, y + 0.35), (0, y + 0.35)] for y, x in enumerate(load)]
    ax.add_collection(PolyCollection(bars, facecolors=[colour(core) for core in cores]), autolim=False)
    core, cost = schedule.component_cores[heaviest], schedule.component_costs[heaviest]
    ax.barh(core, cost, height=0.7, fill=False, hatch="///", edgecolor=INK, label="heaviest component")
    ax.axvline(barrier, color=INK, linestyle="--", linewidth=1, label="all wait until here")
    width = barrier or 1.0
    for core in cores:
        ax.add_artist(Line2D([-0.045 * width], [core], marker=marker(core), c=colour(core), ms=7, mec=INK))
    ax.set(xlim=(-0.09 * width, 1.04 * width), ylim=(schedule.cores - 0.5, -0.5))
    ax.set(xlabel=f"work in this batch ({unit})", ylabel="core")
    ax.xaxis.set_major_locator(MaxNLocator(4))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.yaxis.set_major_locator(MaxNLocator(9, integer=True, min_n_ticks=1))
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=2, frameon=False, fontsize=8)

    speed_up = load.sum() / barrier if barrier else 1.0
    waiting = 1 - load.mean() / barrier if barrier else 0.0
    title = (
        f"This batch: up to {speed_up:.1f}× on {_count(schedule.cores, 'core')}\n"
        f"Waiting takes {waiting:.0%} of core time"
    )
    return finish(ax, title, f"A bar for each core's work, from {load.min():,.0f} to {barrier:,.0f} {unit}.")


def _squares(boxes: np.ndarray) -> Path:
    """All these patches as one path, which is far quicker to draw than one for each."""
    top, left, bottom, right = boxes.T - 0.5  # a pixel's centre is a whole number
    corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    return Path.make_compound_path_from_polys(corners.transpose(2, 0, 1))


def _components(schedule: Schedule, batch: int) -> np.ndarray:
    if whole_number("batch", batch, least=0) >= len(schedule.loads):
        raise ValueError(f"batch must be below {len(schedule.loads)}, the number of batches, not {batch}.")
    return np.arange(schedule.component_starts[batch], schedule.component_starts[batch + 1])


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
