"""Figures of how the cores of a Cyclades schedule spend their time."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from course_lib.viz._toolkit import chart
from course_lib.viz.figure import GREY, INK, Picture, canvas, colour, finish, panels


def work_and_waiting(loads: np.ndarray, name: str = "Schedule", ax: Axes | None = None) -> Picture:
    """Each core's time through an epoch, where `loads[b, core]` is its work in batch b."""
    loads = np.asarray(loads, dtype=float)
    if loads.ndim != 2 or not loads.any():
        raise ValueError("loads must have a row for each batch, a column for each core, and some work.")
    ax = canvas(ax, size=(8.5, 3.2))
    lengths, cores = loads.max(axis=1), loads.shape[1]
    ends = lengths.cumsum()
    for core in range(cores):
        ax.broken_barh([(0, ends[-1])], (core - 0.36, 0.72), fc="white", ec=GREY, hatch="////", lw=0)
        ax.broken_barh(list(zip(ends - lengths, loads[:, core])), (core - 0.4, 0.8), fc=colour(core))
    ax.vlines(ends, -0.5, cores - 0.5, color=INK, lw=1.2)
    ax.set(xlim=(0, ends[-1] * 1.01), ylim=(cores - 0.5, -0.5), ylabel="core")
    ax.set_xlabel("simulated time (parameters touched)")
    ax.yaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    key = [Patch(fc=colour(0), label="work"), Patch(fc="white", ec=GREY, hatch="////", label="waiting")]
    chart.legend(ax, "beside", handles=key)
    speed_up = loads.sum() / ends[-1]
    title = f"{name}: {speed_up:.1f}× on {cores} cores, which wait {1 - speed_up / cores:.0%} of the time"
    return finish(ax, title, "A lane for each core, solid for work and hatched for waiting at a barrier.")


def rules(loads: Mapping[str, np.ndarray]) -> Picture:
    """`work_and_waiting` for several ways to share out the same batches, on one time axis."""
    axes = panels(len(loads), 1, size=(8.5, 2.0 * len(loads)), sharex=True)
    for ax, (name, each) in zip(axes, loads.items()):
        picture = work_and_waiting(each, name, ax)
        ax.label_outer()
    axes[0].set_xlim(0, 1.01 * max(np.max(each, axis=1).sum() for each in loads.values()))
    return picture


def speed_ups(
    seconds: Mapping[str, Sequence[float]], threads: int, serial: str = "serial", ax: Axes | None = None
) -> Picture:
    """Measured speed-ups over `seconds[serial]`: a bar for the median time, and a dot for each repeat."""
    ax = canvas(ax, size=(8.5, 3.3))
    base = np.median(seconds[serial])
    medians = {name: float(base / np.median(times)) for name, times in seconds.items()}
    for row, (name, times) in enumerate(seconds.items()):
        ax.barh(row, medians[name], height=0.6, color=GREY if name == serial else colour(4))
        ax.plot(base / np.asarray(times), [row] * len(times), "o", color=INK, ms=3)
    ax.axvline(1, color=INK, ls="--", lw=1)
    chart.rows(ax, [f"{name}: {value:.2f}×" for name, value in medians.items()])
    ax.set_xlabel("measured speed-up (dots are single runs)")
    best = max(medians, key=medians.__getitem__)
    alt = "; ".join(f"{name} {value:.2f}×" for name, value in medians.items())
    return finish(ax, f"Fastest here, with {threads} threads on offer:\n{best}", f"{alt}.")
