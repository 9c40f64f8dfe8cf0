"""Drawings of computation graphs: values flow down, from the inputs to the outputs."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.patches import FancyBboxPatch
from matplotlib.path import Path

from course_lib.rewrite import Variable, toposort
from course_lib.viz._toolkit import draw
from course_lib.viz._toolkit.layers import Layout, layered
from course_lib.viz.figure import GREY, INK, PALE, Picture, canvas, colour, counted, finish

MOST_NODES, MOST_ROWS = 80, 32  # of a larger graph, only the part nearest the outputs is drawn
LETTER, LINE, ARROW = 0.078, 0.16, 0.24  # inches at full size
ANY_ORDER = ("add", "mul", "maximum", "minimum", "eq", "ne", "and", "or")
NEW = "#CDEFE2"


def draw_graph(
    outputs: Variable | Sequence[Variable],
    title: str | None = None,
    added: Collection[Variable] = (),
    ax: Axes | None = None,
    *,
    mark: str = "just added",
) -> Picture:
    """The graph of one variable or a list. Operands arrive left to right, numbered where their order matters.

    `added` nodes get a star, and `mark` says in the key what it means.
    """
    outputs = list(outputs) if isinstance(outputs, list | tuple) else [outputs]  # type: ignore[list-item]
    if not outputs or not all(isinstance(x, Variable) for x in outputs):
        raise TypeError("draw_graph takes a variable or a list of them; for a compiled f, pass f.outputs.")
    nodes, added = toposort(outputs), set(added)
    shown = _nearest(outputs)
    inputs = {n: n.inputs if shown.issuperset(n.inputs) else [] for n in nodes if n in shown}
    labels = {}
    for node in inputs:
        label = "★ " * (node in added) + _short(node.label)
        labels[node] = label + "(…)" * (len(inputs[node]) < len(node.inputs))
    widths = {n: 0.18 + LETTER * max(2, len(text)) for n, text in labels.items()}
    tall = 0.07 + LINE
    layout, pitch = layered(inputs, widths), tall + ARROW

    xs = [x + side * widths[n] / 2 for n, (x, _) in layout.place.items() for side in (-1, 1)]
    xs += [x for route in layout.bends.values() for x, _ in route]
    width, height = max(xs) - min(xs) + 0.2, pitch * (1 + max(row for _, row in layout.place.values()))
    ax = canvas(ax, size=(min(max(width + 0.3, 7.5), 11), min(max(height + 0.8, 1.8), 9)))
    room = _room(ax)
    scale = min(1.15, room[0] / width, room[1] / height)
    middle, spare = (max(xs) + min(xs)) / 2, (room[1] / scale - height) / 2
    ax.set_xlim(middle - room[0] / scale / 2, middle + room[0] / scale / 2)
    ax.set_ylim(height - pitch / 2 + spare, -pitch / 2 - spare)
    ax.set_axis_off()

    _arrows(ax, layout, inputs, widths, tall, scale)
    for node, (x, row) in layout.place.items():
        shape, face, edge = _look(node, node in added)
        box = FancyBboxPatch((x - widths[node] / 2, row * pitch - tall / 2), widths[node], tall, shape)
        box.set(fc=face, ec=edge, lw=2.2 if node in outputs else 1)
        ax.add_patch(box).set_zorder(2)
        weight = "bold" if node in outputs else "normal"
        draw.text(
            ax,
            (x, row * pitch),
            labels[node],
            size=9 * scale,
            color=INK,
            weight=weight,
            va="center",
            parse_math=False,
        )

    key = ["round: input", "grey: constant", "bold: output"]
    cues = [f"★ {mark}"] if added & shown else []
    if len(shown) < len(nodes):
        cues.append(f"only the last {len(shown)} of {len(nodes):,} nodes are drawn")
    caption = (" · " if room[0] > 6.5 else "\n").join(" · ".join(part) for part in (key, cues) if part)
    ax.text(0, 0, caption, transform=ax.transAxes, va="top", size=8.5, color="#555555")
    counts = Counter(node.op.name for node in nodes if node.inputs)
    alt = f"A graph that flows down to {'; '.join(x.text(2) for x in outputs[:4])}. Its operations: "
    alt += ", ".join(f"{count} {name}" for name, count in counts.most_common()) or "none"
    return finish(ax, title or f"The graph has {counted(operations(*outputs), 'operation')}", f"{alt}.")


def _room(ax: Axes) -> tuple[float, float]:
    """The inches, across and down, that `ax` will have for the graph once the title and key are placed."""
    box, inches = ax.get_subplotspec(), [dots / ax.figure.dpi for dots in ax.figure.bbox.size]
    share = ax.get_position().size
    if box:
        rows, columns = box.get_gridspec().get_geometry()
        share = (len(box.colspan) / columns, len(box.rowspan) / rows)
    return max(inches[0] * share[0] - 0.2, 0.5), max(inches[1] * share[1] - 0.75, 0.5)


def operations(*outputs: Variable) -> int:
    """How many operations compute `outputs`."""
    return sum(bool(node.inputs) for node in toposort(outputs))


def _short(label: str) -> str:
    return label if len(label) <= 24 else f"{label[:23]}…"


def _nearest(outputs: Sequence[Variable]) -> set[Variable]:
    """The whole graph if it can be read, or else as much as can be, working back from the outputs."""
    nodes = toposort(outputs)
    for most in range(MOST_NODES, 0, -4):
        queue = list(dict.fromkeys(outputs))[:most]
        for node in queue:
            if len(queue) + len(new := [x for x in dict.fromkeys(node.inputs) if x not in queue]) <= most:
                queue += new
        shown, depth = set(queue), dict[Variable, int]()
        for node in filter(shown.__contains__, nodes):
            depth[node] = 1 + max((depth.get(x, 0) for x in node.inputs), default=0)
        if max(depth.values()) <= MOST_ROWS:
            break
    return shown


def _look(node: Variable, added: bool) -> tuple[str, str, str]:
    """The shape, the colour and the edge colour of a node's box."""
    kinds = {"input": ("#D6EAF8", colour(0), 0.115), "constant": (PALE, PALE, 0.001)}
    face, edge, rounding = kinds.get(node.op.name, ("white", INK, 0.03))
    face, edge = (NEW, colour(2)) if added else (face, edge)
    return f"round,pad=0,rounding_size={rounding}", face, edge


def _arrows(
    ax: Axes, layout: Layout, inputs: Mapping, widths: Mapping[Variable, float], tall: float, scale: float
) -> None:
    paths, tips, pitch = [], [], tall + ARROW
    for (node, i), bends in layout.bends.items():
        (x, row), count = layout.place[node], len(inputs[node])
        tip = x + widths[node] * ((i + 0.5) / count - 0.5)
        stops = [layout.place[inputs[node][i]], *bends, (tip, row)]
        points, codes = [(stops[0][0], stops[0][1] * pitch)], [Path.MOVETO]
        for (a, level), (b, _) in zip(stops, stops[1:]):
            top = level * pitch + tall / 2
            end = top + ARROW - 0.05
            points += [(a, top), (a, top + 0.08), (b, end - 0.08), (b, end)]
            codes += [Path.LINETO, *[Path.CURVE4] * 3]
        paths.append(Path(points, codes))
        tips.append((tip, row * pitch - tall / 2 - 0.035))
        if count > 1 and node.op.name not in ANY_ORDER:
            side = -0.08 if i == 0 else 0.08
            ax.text(tip + side, tips[-1][1] + 0.02, str(i + 1), size=6.5 * scale, ha="center")
    ax.add_collection(PathCollection(paths, facecolors="none", edgecolors=GREY, zorder=1))
    if tips:
        across, down = zip(*tips)
        ax.scatter(across, down, marker="v", s=22 * scale**2, color="#555555", linewidths=0, zorder=3)
