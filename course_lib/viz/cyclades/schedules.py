"""Figures of how a Cyclades schedule is made, and of how its cores spend their time."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from course_lib.cyclades import Schedule
from course_lib.viz._toolkit import chart
from course_lib.viz.figure import GREY, INK, PALE, Picture, canvas, colour, finish, ink_on, panels

STEPS = ("sample", "components", "assign", "barrier")


def step(touches: Sequence[Sequence[int]], schedule: Schedule, batch: int, stage: str) -> Picture:
    """One of `STEPS` for one batch of a small schedule. Update u touches the parameters `touches[u]`."""
    if stage not in STEPS or batch not in range(len(schedule.loads)):
        raise ValueError(f"Choose a stage from {STEPS} and a batch below {len(schedule.loads)}.")
    top, bottom = panels(2, 1, size=(8, 4.8), height_ratios=(3, 2))
    _batch_graph(top, touches, schedule, batch, stage)
    return _lanes(bottom, touches, schedule, batch, stage)


def _batch_graph(
    ax: Axes, touches: Sequence[Sequence[int]], schedule: Schedule, batch: int, stage: str
) -> None:
    sampled = slice(batch * schedule.batch_size, (batch + 1) * schedule.batch_size)
    updates, labels = schedule.order[sampled], schedule.labels[sampled]
    parameters = 1 + max(j for row in touches for j in row)
    # Once the components are known, their members stand together, still in the sampled order.
    places = np.arange(len(updates)) if stage == "sample" else labels.argsort(kind="stable").argsort()
    xs = (places + 0.5) * parameters / len(updates) - 0.5
    assigned = stage in STEPS[2:]
    for u, x, core in zip(updates, xs, schedule.component_cores[labels]):
        edges = [[(x, 1), (j, 0)] for j in touches[u]]
        ax.add_collection(LineCollection(edges, colors=colour(core) if assigned else GREY))
        box = {"boxstyle": "circle", "fc": colour(core) if assigned else "white", "ec": INK}
        ax.text(x, 1, f"{u:^3}", ha="center", va="center", bbox=box, color=ink_on(core) if assigned else INK)
    for j in range(parameters):
        ax.text(j, 0, f"w{j}", ha="center", va="center", bbox={"boxstyle": "square", "fc": PALE, "ec": GREY})
    for label in np.unique(labels) if stage != "sample" else []:
        left, right = xs[labels == label].min(), xs[labels == label].max()
        ax.plot([left - 0.4, right + 0.4], [1.27, 1.27], color=INK)
        note = f"cost {schedule.component_costs[label]:g}"
        note += f", core {schedule.component_cores[label]}" if assigned else ""
        ax.text((left + right) / 2, 1.33, note, ha="center", fontsize=9)
    ax.set(xlim=(-0.6, parameters - 0.4), ylim=(-0.2, 1.55))
    ax.axis("off")
    load = schedule.loads[batch]
    title = {
        "sample": f"sample updates {', '.join(map(str, updates))}, in that order",
        "components": f"{len(set(labels))} components, which share no parameter",
        "assign": "each component goes whole to one core, heaviest first",
        "barrier": f"all meet at the barrier, after {load.max():g} units of work on the busiest core",
    }[stage]
    finish(ax, f"Batch {batch}: {title}", "Updates (circles) are joined to their parameters (squares).")


def _lanes(ax: Axes, touches: Sequence[Sequence[int]], schedule: Schedule, batch: int, stage: str) -> Picture:
    ends = np.append(0, schedule.loads.max(axis=1).cumsum())
    placed, finished = batch + (stage in STEPS[2:]), batch + (stage == "barrier")
    for b, shares in enumerate(schedule.batches[:placed]):
        for core, share in enumerate(shares):
            now = ends[b]
            for u in share:
                cost = len(touches[u])
                ax.broken_barh([(now, cost)], (core - 0.35, 0.7), fc=colour(core), ec="white", lw=2)
                ax.text(now + cost / 2, core, str(u), ha="center", va="center", color=ink_on(core))
                now += cost
            if b < finished and now < ends[b + 1]:
                ax.broken_barh([(now, ends[b + 1] - now)], (core - 0.33, 0.66), fc=PALE, ec=GREY, hatch="//")
    ax.vlines(ends[1 : finished + 1], -0.5, schedule.cores - 0.5, color=INK, lw=2.5)
    ax.set(xlim=(0, ends[-1] * 1.02), ylim=(schedule.cores - 0.5, -0.5), yticks=range(schedule.cores))
    ax.set(xlabel="simulated time (parameters touched); hatched is waiting", ylabel="core")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    done = min(placed * schedule.batch_size, len(touches))
    return finish(ax, f"{done} of {len(touches)} updates have a core", "Each core's updates, in time order.")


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
