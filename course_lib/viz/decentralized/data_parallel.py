"""Figures for data-parallel SGD: the network, minibatch noise, a step's time, stragglers and skew."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from course_lib.decentralized import Training
from course_lib.viz._toolkit import chart, draw
from course_lib.viz.figure import ALERT, GREY, INK, PALE, Picture, canvas, colour, duration, finish, panels
from course_lib.viz.training import curves


def gallery(
    X: np.ndarray, y: np.ndarray, guesses: np.ndarray | None = None, ax: Axes | None = None
) -> Picture:
    """The first 8 x 8 image of each digit or, given `guesses`, the first twelve mistakes."""
    ax = canvas(ax, (9, 1.6))
    rows = np.unique(y, return_index=True)[1] if guesses is None else np.flatnonzero(guesses != y)
    shown = rows[:12]
    strip = np.full((8, 12 * 10), np.nan)
    for place, row in enumerate(shown):
        strip[:, 10 * place : 10 * place + 8] = X[row].reshape(8, 8)
    ax.imshow(strip, cmap="gray_r", vmin=X.min(), vmax=X.max())
    labels = [f"{y[row]}" if guesses is None else f"{y[row]}, not {guesses[row]}" for row in shown]
    ax.set_xticks(10 * np.arange(len(shown)) + 3.5, labels)
    ax.set_yticks([])
    ax.spines[:].set_visible(False)
    title = f"Each of the {len(y):,} images is {X.shape[1]} numbers and a label"
    if guesses is not None:
        title = f"The network misreads {len(rows)} of {len(y):,} images ({len(rows) / len(y):.1%})"
    return finish(ax, title, f"Handwritten digits, labelled {'; '.join(labels)}.")


def chain(stages: Mapping[str, tuple[ArrayLike, ArrayLike]], ax: Axes | None = None) -> Picture:
    """A chain of quantities, each with its value above it and the loss's derivative in it below."""
    ax = canvas(ax, (9, 2.5))
    box = {"boxstyle": "round,pad=0.5", "facecolor": PALE, "edgecolor": GREY}
    ax.text(-1.15, 1, "forward:\nvalues", color=colour(0), va="center")
    ax.text(-1.15, -1, "backward:\nslopes", color=ALERT, va="center")
    for place, (name, pair) in enumerate(stages.items()):
        ax.text(place, 0, name, ha="center", va="center", bbox=box)
        for numbers, height, ink in zip(pair, (1, -1), (colour(0), ALERT), strict=True):
            ax.text(place, height, _numbers(numbers), ha="center", va="center", color=ink, fontsize=11)
            if place:
                head = "->" if height > 0 else "<-"
                draw.arrow(ax, (place - 0.63, height), (place - 0.37, height), ink, gap=2, arrowstyle=head)
    ax.set(xlim=(-1.2, len(stages) - 0.5), ylim=(-1.5, 1.5))
    ax.set_axis_off()
    first, (_, slope) = next(iter(stages.items()))
    title = f"One pass each way finds the slope of the loss in the {first}: {_numbers(slope)}"
    return finish(ax, title, f"Values flow right and slopes flow left through {', '.join(stages)}.")


def _numbers(values: ArrayLike) -> str:
    return ", ".join(f"{value:.2g}" for value in np.ravel(values).round(12) + 0).replace("-", "−")


def batch_noise(sizes: Sequence[int], errors: Sequence[float], ax: Axes | None = None) -> Picture:
    """The mean squared error of a minibatch gradient against the batch size."""
    ax = canvas(ax, (7, 3))
    ax.loglog(sizes, errors[0] * sizes[0] / np.array(sizes), "--", color=GREY, label="proportional to 1/b")
    ax.loglog(sizes, errors, "o", color=colour(0), label="measured")
    chart.log_counts(ax, sizes, "batch size b (images)")
    ax.set_ylabel("mean squared error\nof the gradient")
    chart.legend(ax)
    power = np.polyfit(np.log(sizes), np.log(errors), 1)[0]
    return finish(ax, f"The squared error goes as b to the power {power:.2f}", "Error against batch size.")


def step_times(
    ranks: Sequence[int],
    parts: ArrayLike,
    simulated: Mapping[int, float] | None = None,
    ax: Axes | None = None,
) -> Picture:
    """`parts` has the seconds of (computing, allreduce) for each of `ranks`, which must start at 1."""
    ax = canvas(ax, (8, 3.8))
    computing, talking = np.transpose(parts)
    total = computing + talking
    ax.loglog(ranks, computing, "--", color=colour(1), label="computing")
    ax.loglog(ranks[1:], talking[1:], ":", color=colour(0), linewidth=2, label="allreduce")
    ax.loglog(ranks, total, color=INK, label="predicted step")
    if simulated:
        ax.loglog(list(simulated), list(simulated.values()), "o", color=colour(2), label="simulated step")
    best = int(np.argmin(total))
    ax.plot(ranks[best], total[best], "*", color=ALERT, markersize=14, zorder=1.9, label="fastest")
    chart.log_counts(ax, ranks, "ranks p")
    chart.log_seconds(ax, "modelled time of a step")
    chart.legend(ax, "beside")
    speed_up = total[0] / total[best]
    title = f"Fastest on {ranks[best]} ranks: {duration(total[best])} a step, a speed-up of {speed_up:.1f}"
    if best == 0:
        title = f"One rank is fastest, at {duration(total[0])} a step"
    return finish(ax, title, "Computing falls with the number of ranks, and the allreduce rises.")


def waiting(times: np.ndarray, predicted: float, ax: Axes | None = None) -> Picture:
    """Compare one rank's time with the slowest rank's. `times` is in seconds, steps x ranks."""
    ax = canvas(ax, (8, 3.2))
    every, slowest = 1e3 * times.ravel(), 1e3 * times.max(axis=1)
    edges = np.linspace(0, 1.05 * slowest.max(), 60)
    for values, label, look in (
        (every, "one rank", {"fill": True, "color": colour(4)}),
        (slowest, f"slowest of {times.shape[1]}", {"hatch": "///", "color": ALERT}),
    ):
        ax.stairs(100 * np.histogram(values, edges)[0] / len(values), edges, label=label, **look)
    ax.axvline(1e3 * predicted, color=INK, linestyle="--", label=f"predicted mean, {duration(predicted)}")
    ax.set(xlabel="simulated computing time (ms)", ylabel="share of steps (%)")
    chart.legend(ax)
    title = (
        f"A rank averages {duration(times.mean())} and a step {duration(slowest.mean() / 1e3)}: "
        f"{abs(1 - every.mean() / slowest.mean()):.0%} of the time is spent waiting"
    )
    return finish(ax, title, "Histograms of one rank's time and of the slowest rank's.")


def both_clocks(runs: Mapping[str, Training]) -> Picture:
    """Two or more runs' loss against steps, and against modelled time."""
    left, right = panels(1, 2, (10, 3.6), sharey=True)
    (first, baseline), *_, (last, rival) = runs.items()
    ratio = rival.loss[-1] / baseline.loss[-1]
    curves(runs, title=f"{last} ends with {ratio:.1f} times the loss of {first}", ax=left)
    end = min(run.time[-1] for run in runs.values())
    best = min(runs, key=lambda name: float(np.interp(end, runs[name].time, runs[name].loss)))
    return curves(runs, x="time", title=f"After {duration(end)}, {best} is ahead", ax=right)


def label_counts(y: np.ndarray, splits: Mapping[str, Sequence[np.ndarray]]) -> Picture:
    """How many images of each digit every rank holds. `splits` gives each rank's row numbers."""
    tables = [np.array([np.bincount(y[rows], minlength=10) for rows in split]) for split in splits.values()]
    axes = panels(1, len(splits), (9, 3))
    for ax, name, table in zip(axes, splits, tables, strict=True):
        image = ax.imshow(table, cmap="Blues", vmin=0, vmax=np.max(tables), aspect="auto")
        ax.set(xlabel="digit", ylabel="rank", xticks=range(10), yticks=range(len(table)))
        title = f"{name}: a rank sees {(table > 0).sum(axis=1).mean():.1f} digits on average"
        picture = finish(ax, title, "A table of image counts, by rank and digit.")
    picture.colorbar(image, ax=axes, label="images")
    return picture
