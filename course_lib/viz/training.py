"""Training curves: several methods side by side, each over one seed or many."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from course_lib.decentralized import Training
from course_lib.viz._toolkit import chart
from course_lib.viz._toolkit.checks import check_choice
from course_lib.viz.figure import Picture, canvas, finish, time_unit

LABELS = {"loss": "training loss", "accuracy": "accuracy (%)", "disagreement": "disagreement"}


def curves(
    runs: Mapping[str, Training | Sequence[Training]],
    y: str = "loss",
    x: str = "steps",
    title: str | None = None,
    ax: Axes | None = None,
) -> Picture:
    """`y` ("loss", "accuracy" or "disagreement") against `x` ("steps", "time" or "nbytes").

    A list of runs, one for each seed, is drawn as their mean, with a band from the least to the greatest.
    """
    check_choice("y", y, LABELS)
    check_choice("x", x, ("steps", "time", "nbytes"))
    if not isinstance(runs, Mapping) or not runs:
        raise ValueError("runs must name at least one run, such as {'vanilla': train_sgd(...)}.")
    tables = {str(name): _table(name, group, x, y) for name, group in runs.items()}
    label, scale = _unit(x, max(across[-1] for across, _ in tables.values()))

    ax = canvas(ax)
    floor = 1e-12  # below this, disagreement is only rounding error
    log = y != "accuracy" and any(values.max() > floor for _, values in tables.values())
    for i, (name, (across, values)) in enumerate(tables.items()):
        if log:
            name += " (always 0)" if values.max() <= floor else ""
            values = np.where(values > floor, values, np.nan)
        chart.curve(ax, i, across / scale, values.mean(axis=0), name, **chart.staggered(i, len(across)))
        if len(values) > 1:
            chart.band(ax, i, across / scale, values)
    ax.set(xlabel=label, ylabel=LABELS[y], yscale="log" if log else "linear")
    banded = any(len(values) > 1 for _, values in tables.values())
    chart.legend(ax, fontsize=9, title="mean and range over seeds" if banded else None, title_fontsize=8)

    # Compare where the shortest run ends, so that no method gains from having run for longer.
    end = min((across[-1] for across, _ in tables.values() if across[-1] > 0), default=0)
    there = {name: np.interp(end, across, values.mean(axis=0)) for name, (across, values) in tables.items()}
    shown = {name: f"{v:.1f}%" if y == "accuracy" else f"{round(v, 12):.3g}" for name, v in there.items()}
    best = sorted(there, key=there.__getitem__, reverse=y == "accuracy")[0]
    after = (
        f"After {end:,.0f} steps" if x == "steps" else f"After {end / scale:.3g} {label.split('(')[1][:-1]}"
    )
    if len(there) == 1:
        finding = f"{after}, the {y} is {shown[best]}"
    elif list(shown.values()).count(shown[best]) > 1:
        finding = f"{after}, {list(shown.values()).count(shown[best])} methods tie on {y} at {shown[best]}"
    else:
        finding = f"{after}, {best} has the {'highest' if y == 'accuracy' else 'lowest'} {y}: {shown[best]}"
    listed = "; ".join(f"{name} {value}" for name, value in shown.items())
    return finish(ax, title or finding, f"Curves of {y} against {label}. {after}: {listed}.")


def _table(name: str, group: Training | Sequence[Training], x: str, y: str) -> tuple[np.ndarray, np.ndarray]:
    """The mean of `x` over the seeds at each measurement, and `y` with a row for each seed."""
    seeds = list(group) if isinstance(group, Sequence) else [group]
    if not seeds or not all(isinstance(run, Training) and run.by_sgd for run in seeds):
        raise ValueError(f"runs[{name!r}] must be a result of train_sgd, or a list of them.")
    if any(not np.array_equal(run.steps, seeds[0].steps) for run in seeds):
        raise ValueError(f"The runs of {name!r} were measured at different steps; use one steps and every.")
    values = np.array([getattr(run, y) for run in seeds]) * (100 if y == "accuracy" else 1)
    if np.isnan(values).all():
        fix = "train a Classification" if y == "accuracy" else "join the ranks' records with combine"
        raise ValueError(f"{name!r} has no {y}; {fix}.")
    return np.mean([getattr(run, x) for run in seeds], axis=0), values


def _unit(x: str, largest: float) -> tuple[str, float]:
    if x == "time":
        unit, scale = time_unit(largest)
        return f"modelled time ({unit})", scale
    if x == "nbytes":
        unit, scale = ("GiB", 2**30) if largest >= 2**30 else ("MiB", 2**20)
        return f"sent by all agents ({unit})", scale
    return "steps", 1
