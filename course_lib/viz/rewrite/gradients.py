"""The size of the graph that reverse mode builds."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from course_lib.viz._toolkit import chart
from course_lib.viz.figure import Picture, canvas, finish


def graph_sizes(
    depths: Sequence[int], counts: Mapping[str, Sequence[int]], ax: Axes | None = None
) -> Picture:
    """The operations in each named graph, against the network's depth. The title compares the first two."""
    if len(counts) < 2:
        raise ValueError("counts must hold at least two series, to compare.")
    ax = canvas(ax)
    for i, (name, series) in enumerate(counts.items()):
        chart.curve(ax, i, depths, series, f"{name}: {series[-1]}")
    ax.set(xlabel="hidden layers", ylabel="operations", xticks=depths, ylim=(0, None))
    chart.legend(ax, title=f"operations at {depths[-1]} layers", alignment="left")
    (first, a), (second, b) = list(counts.items())[:2]
    title = f"At {depths[-1]} layers the {second} has {b[-1] / a[-1]:.1f} times the operations of the {first}"
    return finish(ax, title, "; ".join(f"{name}: {s[0]} to {s[-1]}" for name, s in counts.items()) + ".")
