"""A computation graph in SVG, in the manner of `viz.expressions.draw_graph`."""

from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

from course_lib.rewrite import Variable, toposort
from course_lib.viz._toolkit.layers import layered
from course_lib.viz.boards._frame.markup import Content, tag
from course_lib.viz.boards.expression_steps import Frame
from course_lib.viz.expressions import ANY_ORDER
from course_lib.viz.figure import ALERT, colour

WIDTH, HEIGHT = 900, 350
UNIT, LETTER, TALL, PITCH = 100, 7.3, 22, 41  # pixels: in a unit of the layout, a letter, a box and a row
SMALLEST = 0.75  # a deeper graph scrolls


class Plan:
    """Where a graph's boxes and arrows go. `frames` all show this graph, so no box moves between them."""

    def __init__(self, frames: Sequence[Frame]) -> None:
        self.nodes = toposort([frames[0].output])
        letters = {x: max(len(_label(x, frame)) for frame in frames) for x in self.nodes}
        self.widths = {x: 16 + LETTER * max(2, count) for x, count in letters.items()}
        self.layout = layered(
            {x: x.inputs for x in self.nodes}, {x: w / UNIT for x, w in self.widths.items()}
        )
        self.place = {x: (UNIT * across, PITCH * row) for x, (across, row) in self.layout.place.items()}
        edges = [self.place[x][0] + side * w / 2 for x, w in self.widths.items() for side in (-1, 1)]
        edges += [UNIT * across for route in self.layout.bends.values() for across, _ in route]
        self.middle, self.rows = (min(edges) + max(edges)) / 2, 1 + self.layout.place[self.nodes[-1]][1]
        fits = max(SMALLEST, HEIGHT / (PITCH * self.rows))
        self.scale = min(1.25, fits, WIDTH / (max(edges) - min(edges) + 20))
        self.hidden = max(0, self.rows - int(HEIGHT / self.scale / PITCH + 0.01))  # rows that do not fit

    def following(self, frame: Frame) -> int:
        """How many rows to scroll, to bring the marked nodes to the middle."""
        rows = [self.layout.place[x][1] for x in frame.doomed or frame.added] or [self.rows]
        return min(max(round(fmean(rows) - (self.rows - self.hidden) / 2), 0), self.hidden)

    def draw(self, frame: Frame, scroll: int) -> Content:
        middle = PITCH * (scroll + (self.rows - self.hidden - 1) / 2)
        view = f"translate({WIDTH / 2} {HEIGHT / 2}) scale({self.scale:.3f})"
        view += f" translate({-self.middle:.1f} {-middle})"
        boxes = [self._box(node, frame) for node in self.nodes]
        return tag("g", self._arrows, boxes, transform=view, text_anchor="middle")

    def _box(self, node: Variable, frame: Frame) -> Content:
        (x, y), width, doomed = self.place[node], self.widths[node], node in frame.doomed
        edge = {"input": colour(0), "constant": "var(--rule)"}.get(node.op.name, "var(--ink)")
        marked = ALERT if doomed else colour(2) if node in frame.added else None
        tint = marked or (None if node.inputs else edge)
        face = f"color-mix(in srgb, {tint} 22%, var(--paper))" if tint else "var(--paper)"
        box = tag(
            "rect",
            x=x - width / 2,
            y=y - TALL / 2,
            width=width,
            height=TALL,
            rx={"input": 11, "constant": 0}.get(node.op.name, 4),
            stroke_width=2.5 if node is frame.output else 1.2,
            stroke_dasharray="4 3" if doomed else None,
            style=f"fill:{face};stroke:{marked or edge}",
        )
        return [box, tag("text", _label(node, frame), x=x, y=y + 4.5)]

    @cached_property
    def _arrows(self) -> Content:
        lines, tips, numbers = "", "", []
        for (node, i), bends in self.layout.bends.items():
            (x, y), count = self.place[node], len(node.inputs)
            tip = x + self.widths[node] * ((i + 0.5) / count - 0.5)
            stops = [self.place[node.inputs[i]], *((UNIT * a, PITCH * row) for a, row in bends), (tip, y)]
            lines += f"M{stops[0][0]:.1f} {stops[0][1]}"
            for (a, level), (b, _) in zip(stops, stops[1:]):
                top, end = level + TALL / 2, level + PITCH - TALL / 2 - 5
                lines += f"V{top}C{a:.1f} {top + 8} {b:.1f} {end - 8} {b:.1f} {end}"
            tips += f"M{tip:.1f} {y - TALL / 2}l-3.5 -6h7z"
            if count > 1 and node.op.name not in ANY_ORDER:
                numbers.append(tag("text", i + 1, x=tip + (8 if i else -8), y=y - TALL / 2 - 2, font_size=9))
        return [
            tag("path", d=lines, fill="none", style="stroke:var(--soft)"),
            tag("path", d=tips, style="fill:var(--soft)"),
            tag("g", numbers),
        ]


def _label(node: Variable, frame: Frame) -> str:
    marks = "★ " * (node in frame.added) + "✘ " * (node in frame.doomed)
    return f"{marks}{node.label[:24]} {frame.notes.get(node, '')}".rstrip()
