"""Figures for NEXT's surrogates: how they compare, and what blocks and ℓ1 do."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from course_lib.decentralized import History
from course_lib.problems import network
from course_lib.viz._toolkit import chart
from course_lib.viz._toolkit.checks import check_choice
from course_lib.viz.figure import (
    GREY,
    INK,
    Picture,
    byte_size,
    canvas,
    colour,
    duration,
    finish,
    panels,
)
from course_lib.viz.next.runs import Model, cost_text

MEASURES = {  # each label, and its field of a `History`
    "cost U": "cost",
    "stationarity |∇U|": "stationarity",
    "disagreement": "disagreement",
    "test error": "test_error",
}
_CLOCKS: dict[str, tuple[str, float, str, Callable[[float], str]]] = {  # field, scale, label, an amount
    "steps": ("steps", 1, "step", "{:,.0f} steps".format),
    "bytes": ("nbytes", 2**-20, "sent by all agents (MiB)", byte_size),
    "time": ("seconds", 1e3, "computing time for all agents, in one process (ms)", duration),
}


def scoreboard(
    runs: Mapping[str, History | Sequence[History]],
    by: str = "steps",
    name: str = "",
    only: str | None = None,
) -> Picture:
    """The `MEASURES` that the runs have, or `only` one, against "steps", "bytes" or "time".

    Each method has its median and range; one that sends nothing is, against bytes, a level line at its final
    value. Titles compare where the first decentralized method ends, so that none gains from spending more.
    """
    check_choice("by", by, _CLOCKS)
    field, scale, label, say = _CLOCKS[by]
    groups = {method: [group] if isinstance(group, History) else group for method, group in runs.items()}
    tables = {words: _tables(groups, measure) for words, measure in MEASURES.items()}
    shown = [words for words in MEASURES if tables[words]]
    if only and only not in shown:
        raise ValueError(
            f"These runs have no {only!r}; choose from {shown}. A test error needs test=(X_test, y_test)."
        )
    shown = [only] if only else shown
    clocks = {method: np.median(_aligned(group, field), axis=0) for method, group in groups.items()}
    ends = {method: x[-1] for method, x in clocks.items() if x[-1] > 0}
    shared = [end for method, end in ends.items() if len(groups[method][0].weights) > 1]
    budget = min(shared or ends.values(), default=0)
    cut_short = budget < max(ends.values(), default=0)

    rows, columns = (2, 2) if len(shown) == 4 else (len(shown), 1)
    axes = panels(rows, columns, size=(9, 4.4 if only else 6.2), sharex=True)
    for ax, words in zip(axes, shown, strict=True):
        there = {}
        for method, values in tables[words].items():
            x, middle = clocks[method], np.median(values, axis=0)
            first = int(words == "disagreement")  # the agents start equal, which is no achievement
            there[method] = np.interp(budget, x[first:], middle[first:]) if x.any() else middle[-1]
            _band(ax, list(groups).index(method), method, scale * x, values)
        if cut_short:
            ax.axvline(scale * budget, color=GREY, lw=0.8)
        ax.set(xscale="log", ylabel=words)
        ax.xaxis.set_major_formatter("{x:g}")
        if MEASURES[words] in ("stationarity", "disagreement"):
            ax.set_yscale("log")
        else:  # the first few steps would squash the rest
            levels = [*there.values(), *(np.median(values[:, -1]) for values in tables[words].values())]
            span = max(np.ptp(levels), 0.2 * min(levels)) or 0.05
            ax.set_ylim(min(levels) - 0.15 * span, max(levels) + 0.3 * span)
            ax.yaxis.set_major_formatter("{x:g}")  # in full, with no exponent above the axis
        ax.minorticks_off()
        best = [method for method in there if np.isclose(there[method], min(there.values()), atol=0)]
        winner = best[0] if len(best) == 1 else f"{len(best)} methods tie"
        what = f"{words} after {say(budget)}" if cut_short or by != "steps" else f"final {words}"
        alt = ", ".join(f"{method} {value:.3g}" for method, value in there.items())
        gap = "\n" if columns == 2 and "after" in what else " "
        picture = finish(ax, f"Lowest {what}:{gap}{winner}", f"By {by}; medians: {alt}.")
    for ax in axes[-columns:]:
        ax.set_xlabel(label)
    picture.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False, title=name
    )
    return picture


def _aligned(group: Sequence[History], field: str) -> np.ndarray:
    """A row for each run, at the steps where the shortest of them was measured."""
    steps = min((run.steps for run in group), key=lambda steps: steps[-1])
    return np.array([np.interp(steps, run.steps, getattr(run, field)) for run in group])


def _tables(groups: Mapping[str, Sequence[History]], measure: str) -> dict[str, np.ndarray]:
    """For the methods that have this measure. One machine has nobody to disagree with."""
    tables = {method: _aligned(group, measure) for method, group in groups.items()}
    return {
        method: values
        for method, values in tables.items()
        if not np.isnan(values).any() and (measure != "disagreement" or values[:, 1:].any())
    }


def _band(ax: Axes, index: int, method: str, x: np.ndarray, values: np.ndarray) -> None:
    middle, dashes = np.median(values, axis=0), chart.dashes(index)
    if x.any():
        chart.curve(ax, index, x[1:], middle[1:], method, markevery=[-1], ls=dashes)
        chart.band(ax, index, x[1:], values[:, 1:], alpha=0.12)
    else:
        ax.axhline(middle[-1], color=colour(index), ls=dashes, label=method)


def arrivals(steps: Mapping[str, Sequence[float]], horizon: int, ax: Axes | None = None) -> Picture:
    """The steps that partial needs to reach full's cost at `horizon`: a dot per seed, infinite for never."""
    ax = canvas(ax, size=(8, 1.6 + 0.4 * len(steps)))
    never = 1.12 * horizon
    for row, needed in enumerate(steps.values()):
        x = np.minimum(needed, never)
        ax.plot(
            x, row + np.linspace(-0.2, 0.2, len(x)), "o", color=colour(0), label=None if row else "a seed"
        )
        ax.plot(np.median(x), row, "|", color=INK, ms=20, mew=2, label=None if row else "median")
    ax.axvline(horizon / 3, color=colour(5), linestyle="--", label="a third")
    ax.axvline(horizon, color=GREY, linestyle=":", label="as many as full")
    ticks = np.linspace(0, horizon, 6)
    ax.set_xticks([*ticks, never], [*(f"{tick:g}" for tick in ticks), "not\nreached"])
    chart.rows(ax, list(steps))
    ax.set_xlabel(f"steps for partial to reach full's {horizon}-step cost")
    chart.legend(ax, "beside")
    wins = sum(np.median(needed) <= horizon / 3 for needed in steps.values())
    alt = "; ".join(f"{name} {np.median(needed):g}" for name, needed in steps.items())
    title = f"Partial needs at most a third of the steps in {wins} of {len(steps)} cases"
    return finish(ax, title, f"Median steps: {alt}.")


def kept_blocks(J: np.ndarray, runs: Mapping[int, History], blocks: int) -> Picture:
    """The part of JᵀJ that `blocks` blocks keep, beside the cost of a run for each number of blocks."""
    left, right = panels(1, 2, width_ratios=(1, 1.3))
    size = np.abs(J.T @ J)
    left.imshow(np.sqrt(size), cmap="Greys")
    kept = 0.0
    for c in np.array_split(np.arange(len(size)), blocks):
        left.add_patch(Rectangle((c[0] - 0.5,) * 2, len(c), len(c), fill=False, ec=colour(5), lw=2))
        kept += size[np.ix_(c, c)].sum()
    left.set(xlabel="parameter", ylabel="parameter")
    finish(left, f"C = {blocks} keeps {kept / size.sum():.0%} of |JᵀJ|", "Darker entries are larger.")
    for index, (count, run) in enumerate(runs.items()):
        width = 3 if count == blocks else 1
        chart.curve(right, index, run.steps, run.cost, f"C = {count}", lw=width, markevery=[-1])
    finals = [run.cost[-1] for run in runs.values()]
    right.set(ylim=(0.98 * min(finals), 1.2 * max(finals)), xlabel="step", ylabel="cost U")
    chart.legend(right)
    title = f"It ends at cost {cost_text(runs[blocks].cost[-1])}; the best is {cost_text(min(finals))}"
    return finish(right, title, "A cost curve for each number of blocks.")


def pruned(problem: Model, w: np.ndarray, inputs: Sequence[str], ax: Axes | None = None) -> Picture:
    """The first layer of the weights `w`, with a cross on each that is exactly zero."""
    ax = canvas(ax, size=(8, 3))
    first = network.layers(problem.sizes, w)[0][0].T
    ax.imshow(first, cmap="RdBu_r", vmin=-0.6, vmax=0.6, aspect="auto")
    for (unit, column), value in np.ndenumerate(first):
        words = f"{value:.2f}" if value else "×"
        ax.text(column, unit, words, ha="center", va="center", color="white" if abs(value) > 0.4 else INK)
    ax.set_xticks(range(len(inputs)), inputs, parse_math=False)
    ax.set_yticks(range(len(first)))
    ax.set(xlabel="input", ylabel="hidden unit")
    score = (
        f"test error {problem.test_error(w):.3f}" if problem.test else f"cost {cost_text(problem.loss(w))}"
    )
    title = f"{np.sum(w == 0)} of all {len(w)} weights are zero; {score}"
    return finish(ax, title, f"The first layer, where {np.sum(first == 0)} weights are crossed out.")
