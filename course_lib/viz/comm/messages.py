"""What t + uB implies: the speed that one message reaches, and how far a sum can be split."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from course_lib.comm import Network, Run
from course_lib.viz._toolkit import chart
from course_lib.viz.figure import GREY, INK, Picture, canvas, colour, duration, finish, panels


def message_cost(network: Network) -> Picture:
    """Time and speed against size, on fixed axes, with the half-way size t/u marked on both."""
    t, u = network.latency, network.per_byte
    if not (t > 0 and u > 0):
        raise ValueError("The half-way size t/u needs a latency and a per_byte above 0.")
    left, right = panels(1, 2, (9, 3.7))
    sizes = np.geomspace(1, 2**28, 100)
    left.plot(sizes, t + u * sizes, color=colour(0), linewidth=2.5, label="t + uB")
    left.axhline(t, color=colour(1), linestyle="--", label="t alone")
    left.plot(sizes, u * sizes, ":", color=colour(2), label="uB alone")
    left.set(ylim=(min(5e-8, t / 2), max(3, 2 * t)))
    right.plot(sizes, 100 * u * sizes / (t + u * sizes), color=colour(0), linewidth=2.5)
    for ax, height in ((left, 2 * t), (right, 50)):
        ax.plot(t / u, height, "o", color=INK)
        ax.axvline(t / u, color=GREY, linewidth=0.8)
    chart.log_seconds(left, "predicted time")
    chart.legend(left, "upper left")
    right.set(ylabel=f"speed (% of {1e-9 / u:.3g} GB/s)", ylim=(0, 102))
    right.grid(alpha=0.25)
    for ax in (left, right):
        chart.log_bytes(ax)
        ax.set(xlim=(sizes[0], sizes[-1]), xticks=[1, 2**10, 2**20, 2**28])
    finish(left, f"No message takes less than {duration(t)}", "Time is flat for small sizes, then rises.")
    return finish(
        right, f"Half the bandwidth at t/u = {t / u:,.0f} B", "Speed climbs to the bandwidth in an S shape."
    )


def splitting(runs: Mapping[int, Run], work: float, message: float, ax: Axes | None = None) -> Picture:
    """Each run's time by its ranks p, against `work` / p and (p - 1) * `message`, both in seconds."""
    ax = canvas(ax)
    ranks, times = list(runs), [run.time for run in runs.values()]
    p = np.geomspace(min(ranks), max(ranks), 100)
    ax.plot(p, work / p, "--", color=colour(1), label="computing: cN/p")
    ax.plot(p[1:], (p[1:] - 1) * message, ":", color=colour(2), label="messages: (p − 1)(t + 8u)")
    ax.plot(p, work / p + (p - 1) * message, color=colour(0), label="their sum")
    ax.plot(ranks, times, "o", color=INK, label="simulated runs")
    ax.set_ylim(min(times) / 5, max(times) * 2)
    chart.log_counts(ax, ranks, "ranks p")
    chart.log_seconds(ax, "simulated time")
    chart.legend(ax, "beside")
    best = ranks[int(np.argmin(times))]
    title = f"Fastest on {best} ranks: {work / min(times):.1f} times the speed of one"
    return finish(
        ax,
        title if best > 1 else "One rank is fastest: no split pays",
        "Time against the number of ranks. Computing falls and messages rise as ranks are added.",
    )
