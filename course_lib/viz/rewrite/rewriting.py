"""Figures of an optimiser at work: what it leaves, its passes, its profile, and the price of validating."""

from collections import Counter
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from course_lib.rewrite import Profile, Variable
from course_lib.rewrite.inplace import InPlace
from course_lib.viz.expressions import operations
from course_lib.viz.figure import ALERT, INK, PALE, Picture, canvas, colour, counted, finish, panels


def _bars(ax: Axes, names: Sequence[str], values: Sequence[float], labels: Sequence[str], unit: str) -> None:
    """Labelled bars, the first at the top."""
    ax.bar_label(ax.barh(names, values, color=colour(0), height=0.6), labels, padding=4, fontsize=9)
    ax.set(xlabel=unit, xlim=(0, 1.45 * max(values) or 1), ylim=(len(names) - 0.5, -0.5))


def outcomes(found: Mapping[str, Variable], usual: Mapping[str, Variable], ax: Axes | None = None) -> Picture:
    """A row for each named expression as it was rewritten, marked where that is not the `usual` result."""
    ax, changed = canvas(ax, (9.5, 0.6 + 0.36 * len(found))), []
    for row, (name, result) in enumerate(found.items()):
        text = result.text(depth=6)
        differs = text != usual[name].text(depth=6) or operations(result) != operations(usual[name])
        changed += [name] * differs
        if row % 2 == 0:
            ax.axhspan(row - 0.5, row + 0.5, color=PALE, alpha=0.5, linewidth=0)
        ink, shown = ALERT if differs else INK, text if len(text) <= 72 else f"{text[:71]}…"
        ax.text(0.005, row, f"{'≠ ' * differs}{name}", color=ink, va="center", fontsize=10)
        ax.text(0.27, row, f"{operations(result)} op.", color=ink, va="center", ha="right", fontsize=9)
        ax.text(0.29, row, shown, color=ink, va="center", family="monospace", fontsize=9)
    ax.set(xlim=(0, 1), ylim=(len(found) - 0.5, -0.5))
    ax.set_axis_off()
    left = sum(map(operations, found.values()))
    title = f"{left} operations are left; {len(changed)} of {len(found)} results differ from the usual"
    return finish(ax, title, f"A table of rewritten expressions. Different: {', '.join(changed) or 'none'}.")


def passes(profiles: Mapping[str, Profile], ax: Axes | None = None) -> Picture:
    """How many passes each named set-up of the optimiser took."""
    ax, counts = canvas(ax, (8.5, 2.8)), [len(each.passes) for each in profiles.values()]
    labels = [f"{n} passes, {each.uses.total()} replaced" for n, each in zip(counts, profiles.values())]
    _bars(ax, list(profiles), counts, labels, "passes over the graph")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    alt = "; ".join(f"{name}: {label}" for name, label in zip(profiles, labels))
    return finish(ax, f"The graph settles in {min(counts)} passes, or in {max(counts)}", f"Bars. {alt}.")


def inplace_strategies(results: Mapping[str, InPlace]) -> Picture:
    """For each strategy, the nodes that it made work in place, beside the time that it spent validating."""
    left, right = panels(1, 2, (9.5, 2.8), sharey=True)
    names, runs = list(results), list(results.values())
    done, checks = [run.done for run in runs], [run.validations for run in runs]
    _bars(left, names, done, [f"{run.done} of {run.candidates}" for run in runs], "nodes in place")
    labels = [counted(n, "validation") for n in checks]
    _bars(right, names, [1e3 * run.seconds for run in runs], labels, "time spent validating (ms, measured)")
    finish(left, f"From {min(done)} to {max(done)} nodes in place", f"Bars: {dict(zip(names, done))}.")
    return finish(right, f"From {min(checks)} to {max(checks)} validations", f"Bars of time for {labels}.")


def time_by_rewrite(profile: Profile, ax: Axes | None = None) -> Picture:
    """The time that each rewrite took over all passes, failed tries included, and how often it applied."""
    ax, seconds, uses = canvas(ax, (8.5, 3.8)), Counter[str](), profile.uses
    for each in profile.passes:
        seconds.update(each.seconds)
    names = [name for name, _ in seconds.most_common()]
    labels = [f"{uses[name]} uses" if uses[name] else "never applied" for name in names]
    _bars(ax, names, [1e3 * seconds[name] for name in names], labels, "time (ms, measured)")
    idle = [name for name in names if not uses[name]]
    share = sum(seconds[name] for name in idle) / seconds.total()
    title = f"{len(idle)} rewrites never applied, and took {share:.0%} of the time"
    return finish(ax, title, f"Bars of time, longest first: {', '.join(names)}.")
