"""Putting a training method on trial: races over several seeds, and a table of verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator
from numpy.typing import ArrayLike
from scipy import stats

from course_lib.viz._toolkit import chart
from course_lib.viz.figure import GREY, INK, Picture, canvas, colour, finish, marker, panels

# The verdicts, best first.
SIGNS = {"holds": "✓ holds", "marginal": "≈ **marginal**", "not reproduced": "✗ **not reproduced**"}


@dataclass(frozen=True)
class Evidence:
    """A quantity with one of `values` for each seed, and the bar that a claim sets for it.

    `words` has a `{}` for the result. A single value is exact: it is for what no seed can change.
    """

    words: str
    values: ArrayLike
    at_least: float = -np.inf
    at_most: float = np.inf

    def interval(self) -> tuple[float, float]:
        """The mean, and the half-width of its 95% confidence interval (Student's t)."""
        values = np.atleast_1d(np.asarray(self.values, dtype=float))
        if len(values) == 1 or not np.isfinite(values).all():
            return float(values.mean()), 0.0
        return values.mean(), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)

    def verdict(self) -> str:
        """The claim holds if all the interval clears the bar, and is marginal if only a part does."""
        mean, width = self.interval()
        if not np.isfinite(mean) or mean + width < self.at_least or mean - width > self.at_most:
            return "not reproduced"
        return "holds" if self.at_least <= mean - width and mean + width <= self.at_most else "marginal"

    def __str__(self) -> str:
        mean, width = self.interval()
        if not np.isfinite(mean):
            return self.words.format("(a run never arrived) ?")
        return self.words.format(
            f"{mean:.2f}" if np.size(self.values) == 1 else f"({mean:.2f} ± {width:.2f})"
        )


@dataclass(frozen=True)
class Verdicts:
    """A table for a notebook. A row maps a claim to its evidence, whose worst verdict is the claim's."""

    rows: Mapping[str, Sequence[Evidence]]

    def _repr_markdown_(self) -> str:
        lines = ["| Claim | Measured | Verdict |", "|:--|:--|:--|"]
        for claim, evidence in self.rows.items():
            worst = max((each.verdict() for each in evidence), key=list(SIGNS).index)
            lines.append(f"| {claim} | {'; '.join(map(str, evidence))} | {SIGNS[worst]} |")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self._repr_markdown_()


def race(steps: np.ndarray, runs: Mapping[str, tuple[np.ndarray, np.ndarray]], target: float) -> Picture:
    """Loss against steps and against time. `runs` maps a name to (time, loss), each seeds × steps.

    Lines are means over the seeds, and bands their range. The first run is the baseline.
    """
    left, right = panels(1, 2, size=(10, 4), sharey=True)
    needed, arrival = {}, {}
    for i, (name, (times, losses)) in enumerate(runs.items()):
        time, loss = times.mean(axis=0), losses.mean(axis=0)
        for ax, x in ((left, steps), (right, time)):
            chart.curve(ax, i, x, loss, name, marker="", ls=chart.dashes(i))
            chart.band(ax, i, x, losses)
        if loss.min() <= target:
            first = np.argmax(loss <= target)
            needed[name], arrival[name] = steps[first], time[first]
    for ax in (left, right):
        ax.axhline(target, color=GREY, linewidth=1, label="target")
    left.set(xlabel="step", ylabel="training loss", yscale="log")
    left.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    left.yaxis.set_major_formatter("{x:g}")
    left.tick_params(axis="y", which="minor", labelleft=False)
    left.figure.legend(handles=left.get_lines(), loc="outside lower center", ncols=6, frameon=False)
    right.set_xlabel("simulated time (one gradient = 1)")
    alt = "Falling curves of the loss, with a horizontal line at the target."
    baseline = next(iter(runs))
    if baseline not in needed:
        return finish(left, f"{baseline} does not reach the target", alt)
    fewest, soonest = min(needed, key=lambda n: needed[n]), min(arrival, key=lambda n: arrival[n])
    finish(left, f"Fewest steps to the target: {fewest}", alt)
    gain = f", {arrival[baseline] / arrival[soonest]:.1f}× sooner" if soonest != baseline else ""
    return finish(right, f"Least time: {soonest}{gain}", "The same curves against simulated time.")


def trend(rhos: Sequence[float], curves: Mapping[str, Sequence[float]], ax: Axes | None = None) -> Picture:
    """The squared disagreement of runs with these `rhos`, against the theorem's factor ρ/(1 − √ρ)²."""
    ax = canvas(ax, size=(7, 3.8))
    factor = np.asarray(rhos) / (1 - np.sqrt(rhos)) ** 2
    slopes = []
    for i, (name, values) in enumerate(curves.items()):
        ax.loglog(factor, values, marker=marker(i), color=colour(i), label=name)
        slopes.append(np.polyfit(np.log(factor), np.log(values), 1)[0])
    start = next(iter(curves.values()))[int(factor.argmin())]
    ax.loglog(factor, start * factor / factor.min(), ":", color=INK, label="slope 1, as in the bound")
    ax.set(xlabel="ρ / (1 − √ρ)²   (a smaller budget is further right)", ylabel="mean squared disagreement")
    chart.legend(ax, fontsize=9)
    return finish(
        ax,
        f"Measured slopes: {' and '.join(f'{slope:.2f}' for slope in slopes)}; the bound's is 1",
        "Squared disagreement against the theorem's factor, on logarithmic axes.",
    )


def seed_spread(results: Mapping[str, Mapping[str, Sequence[float]]]) -> Picture:
    """A panel for each quantity, holding two methods' values seed by seed. A line joins one seed's pair."""
    axes = panels(1, len(results), size=(10, 3.6))
    for ax, (quantity, methods) in zip(axes, results.items(), strict=True):
        before, after = (np.asarray(values) for values in methods.values())
        wins, change = (after < before).sum(), after.mean() / before.mean() - 1
        ax.plot([0, 1], [before, after], color=GREY, linewidth=1)
        for i, values in enumerate((before, after)):
            ax.plot(np.full(len(values), i), values, marker(i), color=colour(i))
        ax.set_xticks([0, 1], list(methods))
        ax.set(xlim=(-0.4, 1.4), ylabel=quantity)
        picture = finish(
            ax,
            f"{quantity.capitalize()}:\n{change:+.1%}; lower for {wins} of {len(before)} seeds",
            f"The {quantity} of {' and '.join(methods)}, with a line joining the two runs of each seed.",
        )
    return picture
