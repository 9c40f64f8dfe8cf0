"""A race read by read and write by write, and what races do to training."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from course_lib.cyclades.interleaving import Race
from course_lib.viz._toolkit import chart, draw
from course_lib.viz.figure import ALERT, INK, PALE, Picture, canvas, colour, finish, ink_on, marker


def race_steps(race: Race, names: Sequence[str], upto: int | None = None, ax: Axes | None = None) -> Picture:
    """The first `upto` steps of a small race on single numbers: a lane per thread, and memory underneath."""
    ax = canvas(ax, (9.5, 1.3 + 0.55 * (race.threads + len(names))))
    steps, memory = race.steps[:upto], race.start.copy()
    lanes = [f"thread {i}" for i in range(race.threads)] + [f"shared {name}" for name in names]
    ax.axhspan(race.threads - 0.45, len(lanes) - 0.5, color=PALE)
    ax.hlines(range(race.threads), -0.5, len(race.steps) + 0.6, color=PALE, zorder=0)
    for j, value in enumerate(memory):
        ax.text(0, race.threads + j, f"{value:g}", ha="center", va="center")
    said = []
    for k, step in enumerate(steps, 1):
        name, lane, writes = names[step.parameter], race.threads + step.parameter, step.kind == "write"
        box = {"boxstyle": "round", "ec": colour(step.thread), "fc": colour(step.thread) if writes else "w"}
        ink = ink_on(step.thread) if writes else INK
        label = f"{step.kind}\n{name} = {step.value:g}"
        ax.text(k, step.thread, label, color=ink, ha="center", va="center", fontsize=9, bbox=box)
        head = "->" if writes else "<-"
        draw.arrow(ax, (k, step.thread + 0.36), (k, lane - 0.2), colour(step.thread), gap=2, arrowstyle=head)
        if writes:
            memory[step.parameter] = step.value
            shown, ink = (f"{step.value:g} ✗", ALERT) if step.erases else (f"{step.value:g}", INK)
            ax.text(k, lane, shown, color=ink, ha="center", va="center", fontweight="bold")
        said.append(f"thread {step.thread} {step.kind}s {name} = {step.value:g}")
    ax.set(xlim=(-0.5, len(race.steps) + 0.6), ylim=(len(lanes) - 0.5, -0.6))
    ax.set(xticks=range(len(race.steps) + 1), xlabel="simulated step (✗ marks a write that erases another)")
    ax.set_yticks(range(len(lanes)), lanes)
    state = ", ".join(f"{name} = {value:g}" for name, value in zip(names, memory, strict=True))
    erasing = [str(k) for k, step in enumerate(steps, 1) if step.erases]
    verdict = f"work was lost at step {' and '.join(erasing)}" if erasing else "nothing has been lost"
    return finish(
        ax, f"After step {len(steps)}, {state}: {verdict}", f"In order: {'; '.join(said) or 'no step'}."
    )


def loss_curves(losses: Mapping[str, Sequence[float]], title: str, ax: Axes | None = None) -> Picture:
    """Loss after 0, 1, 2, ... epochs, a line for each named run."""
    ax = canvas(ax, (8, 3.8))
    for i, (name, curve) in enumerate(losses.items()):
        ax.semilogy(np.asarray(curve), marker=marker(i), color=colour(i), label=name, fillstyle="none")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="epochs (passes over the data)", ylabel="training loss")
    chart.legend(ax)
    ends = "; ".join(f"{name} ends at {curve[-1]:.3g}" for name, curve in losses.items())
    return finish(ax, title, f"Loss against epochs: {ends}.")
