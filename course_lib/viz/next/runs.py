"""Figures for NEXT: how runs compare, and what each agent believes along the way."""

from collections.abc import Callable, Mapping

import numpy as np
from matplotlib.axes import Axes

from course_lib.decentralized import History
from course_lib.problems import Classification, NeuralRegression
from course_lib.viz._toolkit import chart
from course_lib.viz._toolkit.checks import check_step
from course_lib.viz.figure import GREY, INK, Picture, canvas, colour, duration, finish, marker, panels

Model = NeuralRegression | Classification
# Where each group of samples is drawn, what a perfect model gives it, and what the weights w give it.
Groups = tuple[np.ndarray, np.ndarray, Callable[[np.ndarray], np.ndarray]]


def cost_text(cost: float, decimals: int = 1) -> str:
    """A cost for a title. A sum of squares may be thousands, and a mean cross-entropy a few thousandths."""
    return f"{cost:.{decimals}f}" if cost >= 10 ** (1 - decimals) else f"{cost:.3g}"


def progress(
    runs: Mapping[str, History], reference: float, by_time: bool = False, ax: Axes | None = None
) -> Picture:
    """Each run's cost by step or by time, above the centralized cost `reference`.

    The title says how soon each run reaches the highest of their final costs, which all of them do reach.
    """
    ax = canvas(ax)
    goal = max(run.cost[-1] for run in runs.values())
    arrivals = []
    for index, (name, run) in enumerate(runs.items()):
        x = run.seconds * 1e3 if by_time else run.steps
        k = int(np.argmax(run.cost <= goal))
        chart.curve(ax, index, x, run.cost, name, markevery=[k], ls=chart.dashes(index))
        arrivals.append(f"{name} {duration(run.seconds[k]) if by_time else run.steps[k]}")
    ax.axhline(reference, color=INK, linestyle=":", label=f"centralized ({cost_text(reference)})")
    low = min(reference, *(run.cost.min() for run in runs.values()))
    span = max(goal, reference) - low
    if span > 0.01 * low:  # the first few steps would squash the rest
        ax.set_ylim(low - 0.15 * span, low + 3 * span)
    ax.set_xlabel("computing time for all agents, in one process (ms)" if by_time else "step")
    ax.set_ylabel("cost U at the agents' mean weights")
    chart.legend(ax, "upper right")
    title = f"{'Time' if by_time else 'Steps'} to reach cost {cost_text(goal)}:\n{', '.join(arrivals)}"
    ends = ", ".join(f"{name} {cost_text(run.cost[-1])}" for name, run in runs.items())
    return finish(
        ax, title, f"A cost curve per run. Final costs: {ends}; centralized {cost_text(reference)}."
    )


def race(runs: Mapping[str, History], reference: float) -> Picture:
    """`progress` by step and by time, side by side."""
    left, right = panels(1, 2, sharey=True)
    progress(runs, reference, ax=left)
    picture = progress(runs, reference, by_time=True, ax=right)
    right.set_ylabel("")
    return picture


def fits(problem: Model, run: History, k: int, reference: np.ndarray, ax: Axes | None = None) -> Picture:
    """Every agent's predictions for all the data after step `k`, beside those of the weights `reference`."""
    if run.path is None:
        raise ValueError("This run kept only its last weights: train it with keep_path=True.")
    weights, ax = run.path[_record(run, k)], canvas(ax)
    x, perfect, means = (
        _by_class(problem, ax) if isinstance(problem, Classification) else _by_target(problem, ax)
    )
    for i, w in enumerate(weights):
        style: dict = {"color": GREY, "lw": 0.7, "label": "the other agents" if i == 1 else None}
        if i in (0, len(weights) - 1):
            style = {"color": colour(i), "marker": marker(i), "ms": 5, "label": f"agent {i}", "zorder": 3}
        ax.plot(x, means(w), **style)
    ax.plot(x, perfect, color=GREY, linestyle="--", lw=1, label="a perfect model")
    ax.plot(x, means(reference), color=INK, linestyle=":", lw=2, label="centralized")
    chart.legend(ax, "best" if isinstance(problem, Classification) else "upper left", fontsize=9)
    costs = [problem.loss(w) for w in weights]
    low, high = cost_text(min(costs), 0), cost_text(max(costs), 0)
    extent = low if low == high else f"between {low} and {high}"
    title = f"Step {k}: each agent's cost on all\nthe data is {extent}"
    return finish(ax, title, "Predicted against true targets, a line per agent and a dotted centralized one.")


def agents(problem: Model, run: History, k: int, reference: np.ndarray) -> Picture:
    """`fits` after step `k`, beside the agents' disagreement over the whole run."""
    left, right = panels(1, 2)
    fits(problem, run, k, reference, ax=left)
    now, peak = run.disagreement[_record(run, k)], int(run.disagreement.argmax())
    right.plot(run.steps, run.disagreement, color=INK)
    right.plot(k, now, "o", color=colour(5), markersize=9, clip_on=False)
    right.set_xscale("symlog", linthresh=1, linscale=0.3)
    right.xaxis.set_major_formatter("{x:g}")
    right.set(xlim=(0, None), ylim=(0, None), xlabel="step (log scale)")
    right.set_ylabel("distance from the mean weights")
    title = f"Disagreement is {now:.3f};\nit peaks at {run.disagreement[peak]:.3f} in step {run.steps[peak]}"
    return finish(right, title, "The agents' root mean square distance from their mean weights, by step.")


def _record(run: History, k: int) -> int:
    """Which of the run's measurements was taken after step k."""
    check_step(k, run.steps[-1], "run's")
    index = int(np.searchsorted(run.steps, k))
    if run.steps[index] != k:
        raise ValueError(
            f"Step {k} was not measured; choose {run.steps[index - 1]} or {run.steps[index]}, "
            "or train with every=1."
        )
    return index


def _by_target(problem: NeuralRegression, ax: Axes) -> Groups:
    if problem.y.size != len(problem.y):
        raise ValueError("This figure shows one output; give it a problem whose y is a vector.")
    y = problem.y.ravel()
    groups = np.array_split(np.argsort(y), min(8, len(y)))

    def means(values: np.ndarray) -> np.ndarray:
        return np.array([values[group].mean() for group in groups])

    x, margin = means(y), 0.1 * (y.std() or 1)
    ax.set_ylim(x[0] - margin, x[-1] + margin)
    ax.set(xlabel="true target (samples grouped from low to high)", ylabel="mean prediction for the group")
    ax.locator_params(axis="x", nbins=5)  # room for long numbers
    ax.yaxis.set_major_formatter("{x:.8g}")  # in full, with no exponent above the axis
    return x, x, lambda w: means(problem.predict(w))


def _by_class(problem: Classification, ax: Axes) -> Groups:
    x, member = np.arange(len(problem.classes)), problem.y[:, None] == problem.classes
    names = [f"{c:g}" if isinstance(c, float) else str(c)[:20] for c in problem.classes]
    stride = 1 + len(x) // 20
    ax.set_xticks(x[::stride], names[::stride], rotation=90 * (len("".join(names)) > 45), parse_math=False)
    ax.set(ylim=(-0.03, 1.03), xlabel="true class", ylabel="mean probability given to that class")
    return x, np.ones(len(x)), lambda w: problem.probabilities(w).mean(axis=0, where=member)
