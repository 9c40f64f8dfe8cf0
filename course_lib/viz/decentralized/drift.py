"""Decentralized SGD on a fixed graph: how far the copies drift apart, and what more links buy."""

from collections.abc import Mapping, Sequence

import numpy as np

from course_lib.viz._toolkit import chart
from course_lib.viz.figure import GREY, Picture, finish, panels


def drift(
    loss: Sequence[float], exact: np.ndarray, disagreement: np.ndarray, ceiling: np.ndarray, gap: float
) -> Picture:
    """The loss of the mean beside that with `exact` averaging, and the disagreement under its ceiling.

    The last two have an entry after every step. The losses are evenly spaced, from the start to the end.
    """
    every = np.arange(1, len(disagreement) + 1)
    steps = np.linspace(0, every[-1], len(loss))
    left, right = panels(1, 2, (9, 3.5))
    left.plot(steps, loss, label="mean of the copies")
    left.plot(steps, exact, "--", color=GREY, label="data-parallel SGD")
    left.set(xlabel="step", ylabel="training loss", ylim=(0, None))
    right.semilogy(every, disagreement, label="measured")
    right.semilogy(every, ceiling, "--", color=GREY, label="ceiling")
    right.set(xlabel="step", ylabel="disagreement", ylim=(1e-3, 1e2))
    right.minorticks_off()
    for ax in (left, right):
        chart.legend(ax)
    finish(left, f"The mean reaches {loss[-1]:.2f}, against {exact[-1]:.2f}", "Loss against steps.")
    title = f"Gap {gap:.2f}: the disagreement ends at {disagreement[-1]:.2g}"
    return finish(right, title, "Disagreement and its ceiling against steps, on a logarithmic scale.")


def steps_and_time(
    steps: np.ndarray, losses: Mapping[str, np.ndarray], step_times: Mapping[str, float], target: float
) -> Picture:
    """Each run's loss against steps and against modelled time. `step_times` are in seconds."""
    left, right = panels(1, 2, (9, 3.8), sharey=True)
    clocks = {name: 1e3 * step_times[name] * steps for name in losses}
    for ax, xs, unit in ((left, dict.fromkeys(losses, steps), "steps"), (right, clocks, "ms")):
        arrivals = {}
        for i, (name, loss) in enumerate(losses.items()):
            chart.curve(ax, i, xs[name], loss, name, **chart.staggered(i, len(loss)))
            if (below := np.flatnonzero(loss <= target)).size:
                near = [below[0], max(below[0] - 1, 0)]
                arrivals[name] = float(np.interp(target, loss[near], xs[name][near]))
        ax.axhline(target, color=GREY, linestyle=":")
        title = f"No run reaches {target:g}"
        if arrivals:
            first = min(arrivals, key=arrivals.__getitem__)
            title = f"First to {target:g}: {first}, in {arrivals[first]:.0f} {unit}"
        picture = finish(ax, title, f"Loss against {unit} for {', '.join(losses)}.")
    left.set(xlabel="step", ylabel="training loss", ylim=(0, None))
    right.set(xlabel="modelled time (ms)", xlim=(0, 1.5 * min(clock[-1] for clock in clocks.values())))
    chart.legend(left)
    return picture
