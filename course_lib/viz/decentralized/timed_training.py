"""Training on real ranks, beside what the cost model predicted."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from course_lib.decentralized.timing import TimedRun
from course_lib.viz._toolkit import chart
from course_lib.viz.figure import GREY, INK, Picture, canvas, colour, finish, panels, time_unit


def step_parts(predicted: Mapping[str, float], timed: Mapping[str, float], ax: Axes | None = None) -> Picture:
    """The seconds that each part of a step should take, and did take."""
    ax, rows = canvas(ax, size=(8, 3)), np.arange(len(timed))
    unit, scale = time_unit(max(*predicted.values(), *timed.values()))
    promised, real = ([parts[name] / scale for name in timed] for parts in (predicted, timed))
    for bars in (
        ax.barh(rows - 0.2, promised, 0.38, label="predicted", fc="white", ec=GREY, hatch="///"),
        ax.barh(rows + 0.2, real, 0.38, label="measured", fc=colour(0)),
    ):
        ax.bar_label(bars, fmt="{:.3g}", padding=3, size=9)
    chart.rows(ax, list(timed))
    ax.set(xlabel=f"mean time in a step ({unit})", xmargin=0.1)
    chart.legend(ax, "beside")
    worst = max(timed, key=lambda name: abs(timed[name] - predicted[name]))
    ratio = sum(timed.values()) / sum(predicted.values())
    title = f"A step takes {ratio:.2f}× the prediction; the largest error is in {worst}"
    return finish(ax, title, f"Bars of predicted and measured time for {', '.join(timed)}.")


def against_the_model(runs: Sequence[TimedRun]) -> Picture:
    """Each run's predicted and measured time, and its loss against the real clock."""
    left, right = panels(1, 2, size=(10.5, 3.8))
    unit, scale = time_unit(max(max(run.times.max(), run.predicted[-1]) for run in runs))
    rows = np.arange(len(runs))
    predicted, measured = np.transpose([(run.predicted[-1], run.measured[-1]) for run in runs]) / scale
    left.barh(rows - 0.2, predicted, 0.38, fc="white", ec=GREY, hatch="///")
    left.barh(rows + 0.2, measured, 0.38, color=[colour(i) for i in range(len(runs))])
    for i, run in enumerate(runs):
        left.plot(run.times[-1] / scale, np.full(run.times.shape[1], i + 0.2), "|", color=INK)
        chart.curve(right, i, run.measured / scale, run.loss, run.label, markevery=[-1])
    chart.rows(left, [run.label for run in runs], size=9)
    left.set_xlabel(f"time ({unit}): hatched is predicted, solid is real")
    right.set(xlabel=f"real time ({unit})", ylabel="training loss", ylim=(0, None))
    chart.legend(right, fontsize=9, loc="upper right")
    ratios = measured / np.where(predicted > 0, predicted, np.nan)
    title = f"Real: {ratios.min():.2f}× to {ratios.max():.2f}× the prediction"
    finish(left, title, "A pair of bars for each run, with a tick for each repeat.")
    goal = max(np.fmin.reduce(run.loss) for run in runs)  # the lowest loss that every run reaches
    right.axhline(goal, color=GREY, linewidth=1, linestyle=":")
    first = min(runs, key=lambda run: run.measured[run.loss <= goal].min(initial=np.inf))
    return finish(right, f"First to loss {goal:.2g}: {first.label}", "Each run's loss against real time.")
