"""The panels of `SurrogateBoard`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from matplotlib.ticker import MaxNLocator

from course_lib.decentralized import History
from course_lib.viz.boards._frame.markup import Content, tag
from course_lib.viz.boards.surrogate_models import GRID, REACH, Models
from course_lib.viz.figure import colour

TOP, BOTTOM = 50, 330
MAIN, SIDE = (52, 530), (595, 880)  # each panel's left and right edges
DASHES, SHAPES = ("9 3 2 3", "7 4", "2 3", "14 4", "4 2 4 6"), "●■▲◆▼"
_ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values


@dataclass(frozen=True)
class Panel:
    edges: tuple[int, int]
    across: tuple[float, float]
    low: float
    high: float

    def x(self, value: float) -> float:
        return float(np.interp(value, self.across, self.edges))

    def y(self, value: float) -> float:
        return float(np.interp(value, (self.low, self.high), (BOTTOM, TOP)))

    def frame(self, title: str, label: str) -> Content:
        (left, right), soft = self.edges, "fill:var(--soft)"
        xs = [x for x in _ticks(*self.across) if self.across[0] <= x <= self.across[1]]
        ys = [y for y in _ticks(self.low, self.high) if self.low <= y <= self.high]
        rules = "".join(f"M{left} {self.y(y):.1f}H{right}" for y in ys)
        return [
            tag("path", d=rules, style="stroke:var(--pale)"),
            tag("path", d=f"M{left} {TOP}V{BOTTOM}H{right}", fill="none", style="stroke:var(--rule)"),
            tag("text", title, x=left, y=TOP - 10, font_weight=600),
            tag("text", label, x=(left + right) / 2, y=BOTTOM + 44, text_anchor="middle", style=soft),
            [_text(f"{x:g}", self.x(x), BOTTOM + 27, "middle", soft) for x in xs],
            [_text(f"{y:.5g}", left - 5, self.y(y) + 4, "end", soft) for y in ys],
        ]

    def curve(self, x: np.ndarray, y: np.ndarray, index: int | None = None) -> Content:
        """The part of a line that lies inside the panel."""
        xs = np.interp(x, self.across, self.edges).tolist()
        with np.errstate(all="ignore"):
            ys = (BOTTOM - (y - self.low) / (self.high - self.low) * (BOTTOM - TOP)).tolist()
        path, joined = [], False
        for (a, b), (c, d) in pairwise(zip(xs, ys)):
            if not (abs(b + d) < 1e300 and max(b, d) >= TOP and min(b, d) <= BOTTOM):
                joined = False
                continue
            run = (c - a) / (d - b) if d != b else 0
            start, end = min(max(b, TOP), BOTTOM), min(max(d, TOP), BOTTOM)
            if not joined:
                path.append(f"M{a + (start - b) * run:.1f} {start:.1f}")
            path.append(f"L{c + (end - d) * run:.1f} {end:.1f}")
            joined = end == d
        return _stroke("".join(path), index)

    def dot(self, x: float, y: float) -> Content:
        return tag("circle", cx=self.x(x), cy=self.y(y), r=5, style="fill:var(--ink)")


def _text(words: str, x: float, y: float, anchor: str = "start", style: str | None = None) -> Content:
    return tag("text", words, x=x, y=y, text_anchor=anchor, style=style)


def _stroke(path: str, index: int | None) -> Content:
    ink, dashes = ("var(--ink)", None) if index is None else (colour(index), DASHES[index])
    return tag("path", d=path, fill="none", stroke_width=2.2, stroke_dasharray=dashes, style=f"stroke:{ink}")


def _around(edges: tuple[int, int], values: np.ndarray) -> Panel:
    """A panel for a curve over `GRID`, with room below it for the surrogates."""
    finite = values[np.isfinite(values)]
    span = float(np.ptp(finite)) or 1.0
    return Panel(edges, (-REACH, REACH), finite.min() - 0.45 * span, finite.max() + 0.1 * span)


def weight_at(x: float) -> float:
    """The weight under the pointer."""
    return round(float(np.interp(x, MAIN, (-REACH, REACH))), 2) + 0.0


def key(names: Sequence[str]) -> Content:
    entries, x = [], float(MAIN[0])
    for index, name in enumerate(names):
        words = name if len(name) <= 18 else f"{name[:17]}…"
        entries += [_stroke(f"M{x} 12h30", index), _text(SHAPES[index], x + 33, 16, style=_fill(index))]
        entries.append(_text(words, x + 48, 16))
        x += 68 + 7 * len(words)
    return entries


def _fill(index: int) -> str:
    return f"fill:{colour(index)}"


def cost(
    values: np.ndarray, at: Models, names: Sequence[str], point: float, title: str, label: str
) -> Content:
    """The cost, each model of it with its minimiser, and the handle of the point."""
    panel, marks = _around(MAIN, values), list[Content]()
    parts = [panel.frame(title, label), panel.curve(GRID, values)]
    for name, model in at.found.items():
        index, best = names.index(name), model.best
        parts.append(panel.curve(model.v, model.of_cost, index))
        if best is None:
            continue
        x, y = panel.x(best), panel.y(float(np.interp(best, model.v, model.of_cost)))
        if abs(best) > REACH:
            words, anchor = (f"{best:.3g} →", "end") if best > 0 else (f"← {best:.3g}", "start")
            words = f"{SHAPES[index]} {words}" if best > 0 else f"{words} {SHAPES[index]}"
            marks.append(_text(words, x - 4 * np.sign(best), BOTTOM - 18 - 16 * index, anchor, _fill(index)))
            continue
        parts.append(tag("path", d=f"M{x:.1f} {y:.1f}V{BOTTOM}", stroke=colour(index)))
        size = max(30 - 10 * index, 12)  # so that none hides the one before it
        shape = tag(
            "text",
            SHAPES[index],
            x=x,
            y=y + size / 3,
            text_anchor="middle",
            font_size=size,
            style=_fill(index),
        )
        marks.append(
            tag("g", shape, data_id=f"best{index}", aria_label=f"Go to {name}'s minimiser, {best:.3g}")
        )
    x, y = panel.x(point), panel.y(at.cost)
    handle = [
        tag("rect", x=x - 18, y=TOP, width=36, height=BOTTOM - TOP + 14, fill="transparent"),
        tag("path", d=f"M{x:.1f} {TOP}V{BOTTOM}", style="stroke:var(--accent)"),
        tag("circle", cx=x, cy=y, r=7, stroke_width=3, style="stroke:var(--accent);fill:var(--paper)"),
        tag("circle", cx=x, cy=BOTTOM, r=12, style="fill:var(--accent)"),
        _text("w", x, BOTTOM + 4, "middle", "fill:white;font-weight:600"),
    ]
    grip = tag(
        "g",
        handle,
        data_id="point",
        data_drag="move",
        data_at=f"{x} {y}",
        aria_label=f"The point w, {point:g}",
    )
    return [tag("g", parts), tag("g", marks), tag("g", grip)]


def own_loss(values: np.ndarray, at: Models, names: Sequence[str], point: float, agent: int) -> Content:
    panel = _around(SIDE, values)
    return [
        panel.frame(f"Agent {agent}'s own loss, and its surrogates", "weight v"),
        panel.curve(GRID, values),
        [panel.curve(model.v, model.of_loss, names.index(name)) for name, model in at.found.items()],
        panel.dot(point, at.loss),
    ]


def tangent(point: float, target: float) -> Content:
    panel, f = Panel(SIDE, (-REACH, REACH), -1.4, 1.4), np.tanh(point)
    return [
        panel.frame(f"tanh v and its tangent: J = {1 - f**2:.2f}, e = {target - f:.2f}", "weight v"),
        tag("path", d=f"M{SIDE[0]} {panel.y(target)}H{SIDE[1]}", style="stroke:var(--soft)"),
        _text("target y", SIDE[0] + 5, panel.y(target) - 5),
        panel.curve(GRID, np.tanh(GRID)),
        panel.curve(GRID, f + (1 - f**2) * (GRID - point), 0),
        panel.dot(point, f),
    ]


def race(runs: Mapping[str, History], names: Sequence[str], steps: int, title: str) -> Content:
    """Each run's cost by step. The scale suits the later steps, which the first few would squash."""
    if not runs:
        return _text("No run finished.", SIDE[0], TOP - 10)
    low = min(run.cost.min() for run in runs.values())
    span = max(run.cost[len(run.cost) // 5 :].max() for run in runs.values()) - low or 1.0
    panel = Panel(SIDE, (0, steps), low - 0.1 * span, low + 1.5 * span)
    curves = [panel.curve(run.steps, run.cost, names.index(name)) for name, run in runs.items()]
    return [panel.frame(title, "step of NEXT, on all the weights"), curves]
