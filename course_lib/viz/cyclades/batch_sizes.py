"""Figures of one problem scheduled at many batch sizes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from course_lib._plumbing.arguments import non_negative
from course_lib.cyclades import Schedule
from course_lib.viz.figure import ALERT, GREY, INK, PALE, Picture, canvas, colour, finish, panels

GIANT = 0.25  # a component that holds this share of its batch is called giant


def largest_share(schedule: Schedule) -> float:
    """The share of a batch that its largest component holds, averaged over the full batches."""
    largest = np.maximum.reduceat(schedule.component_sizes, schedule.component_starts[:-1])
    return float(largest[: len(schedule.order) // schedule.batch_size].mean() / schedule.batch_size)


def threshold(schedules: Sequence[Schedule]) -> int | None:
    """The largest batch size tried that has no giant component, if there is one."""
    return max((each.batch_size for each in schedules if largest_share(each) < GIANT), default=None)


def giant_component(schedules: Sequence[Schedule], max_degree: int, name: str) -> Picture:
    """The largest component and the speed-up as the batch grows, with the bound n/Δ."""
    left, right = panels(1, 2, size=(9.6, 4), sharex=True)
    sizes, cores = [each.batch_size for each in schedules], schedules[0].cores
    bound, measured = len(schedules[0].order) / max(max_degree, 1), threshold(schedules)
    left.plot(sizes, [100 * largest_share(each) for each in schedules], "o-", ms=4)
    left.axhline(100 * GIANT, color=GREY, lw=0.6)
    right.plot(sizes, [each.speed_up for each in schedules], "s-", ms=4, color=colour(2))
    for ax in (left, right):
        ax.axvline(bound, color=INK, ls="--", label=f"the paper's bound, n/Δ = {bound:,.0f}")
        if measured:
            ax.axvline(measured, color=ALERT, ls=":", lw=2, label=f"measured threshold, {measured:,}")
        ax.set(xscale="log", xlabel="batch size b (updates)")
        ax.set_xlim(0.8 * min(bound, *sizes), 1.2 * max(bound, *sizes))
        ax.axvspan(ax.get_xlim()[0], bound, color=PALE, zorder=0)
    left.set(ylabel="largest component (% of its batch)", ylim=(0, 103))
    right.set(ylabel=f"simulated speed-up on {cores} cores", ylim=(0, cores * 1.05))
    left.legend(loc="upper left", fontsize=9, framealpha=1)
    found = f"No giant component up to {measured / bound:.1f} × n/Δ" if measured else "Giant at every size"
    finish(left, f"{name}, Δ = {max_degree:,}\n{found}", "The largest component against the batch size.")
    best, last = max(each.speed_up for each in schedules), schedules[-1]
    title = f"The speed-up peaks at {best:.1f}×\nIt is {last.speed_up:.1f}× at b = {last.batch_size:,}"
    return finish(right, title, "The speed-up against the batch size, with free barriers.")


def best_batch(schedules: Sequence[Schedule], barrier: float, name: str, ax: Axes | None = None) -> Picture:
    """The speed-up at each batch size, when a barrier takes as long as `barrier` average updates."""
    barrier = non_negative("barrier", barrier)
    ax = canvas(ax, size=(8, 3.8))
    sizes, cores = [each.batch_size for each in schedules], schedules[0].cores
    free = np.array([each.speed_up for each in schedules])
    paid = 1 / (1 / free + [barrier * len(each.loads) / len(each.order) for each in schedules])
    best = int(paid.argmax())
    ax.plot(sizes, free, "--", color=GREY, label="free barriers")
    ax.plot(sizes, paid, "o-", ms=4, label=f"a barrier costs {barrier:g} update{'s' * (barrier != 1)}")
    ax.plot(sizes[best], paid[best], "*", ms=16, color=ALERT, mec=INK, label="best")
    ax.axhline(1, color=INK, lw=0.8, ls=":", label="serial")
    ax.set(xscale="log", xlabel="batch size b (updates)", ylim=(0, cores * 1.2))
    ax.set_ylabel(f"simulated speed-up on {cores} cores")
    ax.legend(loc="upper center", ncols=4, frameon=False, fontsize=9)
    title = f"{name}: the best batch tried has {sizes[best]:,} updates, and gives {paid[best]:.1f}×"
    return finish(ax, title, "Small batches pay for many barriers, and large ones have a giant component.")
