"""The two sweeps through a computation graph, and the size of the graph that the second one builds."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from course_lib.rewrite import Variable, toposort
from course_lib.viz._toolkit import chart
from course_lib.viz._toolkit.checks import check_step
from course_lib.viz.expressions import draw_graph
from course_lib.viz.figure import Picture, canvas, finish

Numbers = Mapping[Variable, float]


def forward_sweep(output: Variable, values: Numbers, k: int, ax: Axes | None = None) -> Picture:
    """A graph of scalars after `k` operations, taken in the order of `values`."""
    operations = [node for node in values if node.inputs]
    check_step(k, len(operations), "sweep's")
    notes = {node: "?" if node in operations[k:] else f"{value:.3g}" for node, value in values.items()}
    latest, title = operations[:k][-1:], "At the start only the inputs have values"
    for node in latest:
        title = f"Step {k}: {node.label}({', '.join(notes[x] for x in node.inputs)}) = {notes[node]}"
    return draw_graph(output, title, latest, ax=ax, notes=notes, marks=("just computed", ""))


def backward_sweep(
    cost: Variable, values: Numbers, history: Sequence[Numbers], k: int, ax: Axes | None = None
) -> Picture:
    """A graph of scalars with the slopes `history[k]`, found by going back through `k` operations."""
    operations = [node for node in reversed(toposort([cost])) if node.inputs]
    check_step(k, len(history) - 1, "sweep's")
    slopes, latest, title = history[k], operations[:k][-1:], "The sweep starts from a slope of 1 at the cost"
    notes = {x: f"value {value:.3g}\nslope {slopes.get(x, 0):.3g}" for x, value in values.items()}
    for node in latest:
        changes = [
            f"{x.label} from {history[k - 1].get(x, 0):.3g} to {slopes.get(x, 0):.3g}"
            for x in dict.fromkeys(node.inputs)
        ]
        title = f"Step {k}: {node.label} changes the slope of {' and of '.join(changes)}"
    return draw_graph(cost, title, latest, ax=ax, notes=notes, marks=("just passed its slope back", ""))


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
