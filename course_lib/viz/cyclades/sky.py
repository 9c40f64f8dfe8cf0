"""Figures of a Cyclades schedule."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from course_lib._plumbing.arguments import whole_number
from course_lib.cyclades import Schedule
from course_lib.problems.sky import Sky
from course_lib.viz._toolkit import chart, draw
from course_lib.viz.figure import INK, Picture, canvas, colour, counted, finish, panels


def sky_batch(sky: Sky, schedule: Schedule, batch: int = 0) -> Picture:
    """One batch's patches on the sky, beside the work that they give each core."""
    left, right = panels(1, 2, size=(9.6, 5.2), width_ratios=(3, 2))
    patches(sky, schedule, batch, ax=left)
    return loads(schedule, batch, ax=right)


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
    top, left, bottom, right = sky.boxes[updates].T - 0.5  # a pixel's centre is a whole number
    boxes = np.c_[left, top, right - left, bottom - top]
    draw.boxes(ax, boxes, facecolors=[colour(core) for core in cores], alpha=0.5, linewidths=0)
    draw.boxes(ax, boxes[in_largest], facecolors="none", edgecolors=INK, linewidths=0.6)
    for core in np.unique(cores):
        rows, columns = sky.sources[updates[cores == core]].T
        chart.curve(ax, core, columns, rows, ls="", ms=4, mec=INK, mew=0.4)
    ax.set(xlabel="column (pixels)", ylabel="row (pixels)", xlim=extent[:2], ylim=extent[2:])
    ax.locator_params(nbins=4)

    largest = int(in_largest.sum())
    title = (
        f"{counted(len(updates), 'source')} in {counted(len(components), 'component')}\n"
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
    ax.barh(cores, load, height=0.7, color=[colour(core) for core in cores])
    core, cost = schedule.component_cores[heaviest], schedule.component_costs[heaviest]
    ax.barh(core, cost, height=0.7, fill=False, hatch="///", edgecolor=INK, label="heaviest component")
    ax.axvline(barrier, color=INK, linestyle="--", linewidth=1, label="all wait until here")
    width = barrier or 1.0
    for core in cores:
        chart.curve(ax, core, -0.045 * width, core, ms=7, mec=INK)
    ax.set(xlim=(-0.09 * width, 1.04 * width), ylim=(schedule.cores - 0.5, -0.5))
    ax.set(xlabel=f"work in this batch ({unit})", ylabel="core")
    ax.xaxis.set_major_locator(MaxNLocator(4))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.yaxis.set_major_locator(MaxNLocator(9, integer=True, min_n_ticks=1))
    chart.legend(ax, "below", ncols=2, fontsize=8)

    speed_up = load.sum() / barrier if barrier else 1.0
    waiting = 1 - load.mean() / barrier if barrier else 0.0
    title = (
        f"This batch: up to {speed_up:.1f}× on {counted(schedule.cores, 'core')}\n"
        f"Waiting takes {waiting:.0%} of core time"
    )
    return finish(ax, title, f"A bar for each core's work, from {load.min():,.0f} to {barrier:,.0f} {unit}.")


def _components(schedule: Schedule, batch: int) -> np.ndarray:
    if whole_number("batch", batch, least=0) >= len(schedule.loads):
        raise ValueError(f"batch must be below {len(schedule.loads)}, the number of batches, not {batch}.")
    return np.arange(schedule.component_starts[batch], schedule.component_starts[batch + 1])
