"""Gradient tracking and NEXT: where agents settle, what they track, and the networks they use."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from scipy.sparse.csgraph import connected_components

from course_lib.decentralized import History
from course_lib.viz._toolkit import chart, draw
from course_lib.viz.figure import GREY, INK, Picture, colour, finish, marker, panels

FLOOR = 1e-12  # below this, a logarithmic plot would show only rounding error


def settling(grid: np.ndarray, losses: np.ndarray, path: np.ndarray) -> Picture:
    """The agents' `losses` (grid x agents) in one parameter, beside their `path` (steps x agents)."""
    left, right = panels(1, 2, (9, 3.5))
    total, last = losses.sum(axis=1), path[-1]
    best = grid[total.argmin()]
    left.plot(grid, total, color=INK, linewidth=2, label="sum U")
    for i, own in enumerate(losses.T):
        left.plot(grid, own, color=colour(i), linewidth=1)
        left.plot(last[i], np.interp(last[i], grid, own), marker(i), color=colour(i), label=f"agent {i}")
        chart.curve(right, i, np.arange(len(path)), path[:, i], **chart.staggered(i, len(path)))
    left.axvline(best, color=GREY, linestyle=":")
    left.set(xlabel="parameter w", ylabel="loss")
    left.legend(loc="upper center", ncols=2, edgecolor="white", framealpha=1)
    right.plot(path.mean(axis=1), "--", color=INK, label="their mean")
    right.axhline(best, color=GREY, linestyle=":", label="lowest point of U")
    right.set(xlabel="step", ylabel="copy of w", ylim=(grid[0], grid[-1]))
    chart.legend(right, "upper right", ncols=2)
    finish(left, f"The agents end {np.ptp(last):.2f} apart", "Their losses, the sum, and where each ends.")
    title = f"Their mean is {abs(last.mean() - best):.2f} from the best point"
    return finish(right, title, "Each agent's copy against steps.")


def following(signals: np.ndarray, estimates: np.ndarray) -> Picture:
    """The agents' moving `signals`, and their `estimates` of the mean. Both are steps x agents."""
    axes = panels(1, 2, (9, 3.5), sharey=True)
    mean = signals.mean(axis=1)
    for ax, values in zip(axes, (signals, estimates)):
        ax.plot(values, linewidth=1)
        ax.plot(mean, "--", color=INK, linewidth=2, label="true mean")
        ax.set(xlabel="step")
    axes[0].set(ylabel="value")
    axes[1].legend(frameon=False, loc="upper right")
    errors = np.abs(estimates - mean[:, None]).max(axis=1)
    finish(axes[0], f"{signals.shape[1]} signals and their mean", "One line for each agent.")
    title = f"Estimates: off by {errors[len(errors) // 2]:.2f} midway, {errors[-1]:.2f} at the end"
    return finish(axes[1], title, "Each agent's estimate of the mean against steps.")


def step_rules(runs: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Picture:
    """For each rule, its step sizes and the size of the slope of U that they leave."""
    left, right = panels(1, 2, (9, 3.6))
    for i, (name, (sizes, slopes)) in enumerate(runs.items()):
        for ax, values in ((left, sizes), (right, np.maximum(slopes, FLOOR))):
            chart.curve(ax, i, np.arange(len(values)), values, name, **chart.staggered(i, len(values)))
    left.set(xlabel="step", ylabel="step size γ", ylim=(-0.03, 1.2))
    chart.legend(left, "upper center", ncols=3, columnspacing=1)
    right.set(xlabel="step", ylabel="|slope of U| at the mean", yscale="log")
    right.minorticks_off()
    right.yaxis.set_major_formatter("{x:g}")
    arrived = sum(slopes[-1] < 1e-3 for _, slopes in runs.values())
    finish(left, f"{len(runs)} rules for the step", f"Step size against steps for {', '.join(runs)}.")
    return finish(right, f"The slope ends below 0.001 for {arrived} of them", "On a logarithmic scale.")


def outcomes(runs: Mapping[str, History], by_bytes: bool = False) -> Picture:
    """Each run's stationarity and disagreement, against steps or against the bytes that it has sent."""
    axes = panels(1, 2, (9, 3.7))
    for ax, measure in zip(axes, ("stationarity", "disagreement")):
        for i, (name, run) in enumerate(runs.items()):
            x = run.nbytes / 2**20 if by_bytes else run.steps
            first = int(measure == "disagreement")  # the agents start equal, and 0 has no logarithm
            values = np.maximum(getattr(run, measure), FLOOR)
            chart.curve(ax, i, x[first:], values[first:], name, **chart.staggered(i, len(x)))
        ax.set(xlabel="MiB sent by all agents" if by_bytes else "step", ylabel=measure, yscale="log")
        ax.minorticks_off()
        ends = [max(getattr(run, measure)[-1], FLOOR) for run in runs.values()]
        low, high = (f"{float(f'{end:.1g}'):g}" for end in (min(ends), max(ends)))
        title = f"Final {measure}: " + (f"all about {low}" if low == high else f"{low} to {high}")
        picture = finish(ax, title, ", ".join(f"{name}: {end:.1g}" for name, end in zip(runs, ends)) + ".")
    picture.legend(handles=axes[0].get_lines(), loc="outside lower center", ncols=4, frameon=False)
    return picture


def instants(matrices: Sequence[np.ndarray]) -> Picture:
    """Who sends to whom under each W, and under all of them together."""
    axes = panels(1, len(matrices) + 1, (9, 2.9))
    names = [*(f"Step {k}" for k in range(len(matrices))), "Together"]
    for ax, name, W in zip(axes, names, [*matrices, np.sum(matrices, axis=0)]):
        picture = _arrows(W, name, ax)
    return picture


def _arrows(W: np.ndarray, name: str, ax: Axes) -> Picture:
    place, links = draw.ring(len(W)), np.argwhere((W.T != 0) & ~np.eye(len(W), dtype=bool))
    for sender, receiver in links:
        draw.arrow(ax, place[sender], place[receiver], INK, gap=10)
    draw.ranks(ax, place, 280)
    ax.set(xlim=(-1.25, 1.25), ylim=(-1.25, 1.25), aspect="equal")
    ax.set_axis_off()
    pieces = connected_components(W != 0, connection="strong")[0]
    title = f"{name}: {'connected' if pieces == 1 else f'{pieces} pieces'}"
    return finish(ax, title, "Arrows from " + ", ".join(f"{j} to {i}" for j, i in links) + ".")
