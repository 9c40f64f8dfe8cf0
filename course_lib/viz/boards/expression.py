"""A board on which to type an expression, and to step through its values, its slopes and its rewrites."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike

from course_lib import rewrite as rw
from course_lib.rewrite.optimiser import Global, Local
from course_lib.viz._toolkit.checks import check_choice
from course_lib.viz.boards import expression_steps as steps
from course_lib.viz.boards._frame.board import STYLE, Board, Gesture
from course_lib.viz.boards._frame.markup import Content, button, field, menu, slider, tag
from course_lib.viz.boards.expression_drawing import HEIGHT, WIDTH, Plan
from course_lib.viz.boards.expression_reader import read, read_values

VIEWS = {"values": "Values", "slopes": "Slopes", "rewrites": "Rewrites", "gradient": "Gradient's rewrites"}
MOST_DRAWN = 150  # nodes in a graph that is rewritten


class Typing(TypedDict):
    typed: list[str]  # what is in the two boxes, mistakes and all
    drawn: list[str]  # the latest of those that could be read
    by: str  # the input of the gradient


class ExpressionBoard(Board[Typing]):
    """The graph of `text` at the inputs' `values`. `view` is one of `VIEWS`, and the rewrites are given."""

    _css = f"""{STYLE}
        .course-board .typing {{ display: flex; flex-wrap: wrap; gap: 4px 8px; width: 100%; }}
        .course-board .typing label {{ flex: 2 1 240px; }}
        .course-board .typing label:first-child {{ flex-grow: 5; }}
        .course-board .typing input {{ flex: 1; min-width: 0; font-family: monospace; }}"""
    size = (WIDTH, HEIGHT)
    hint = "Type, then Enter. Name a shared part as in e = w*x; e*e. An input may be v=[1, 2] or a matrix."

    def __init__(
        self,
        text: str = "e = w*x - y; e*e + w*w",
        values: str = "w=2, x=3, y=4",
        view: str = "values",
        *,
        local: Sequence[Local] = rw.LOCAL,
        final: Sequence[Global] = rw.FINAL,
    ) -> None:
        check_choice("view", view, VIEWS)
        self._view, self._add_up, self._local, self._final = view, True, local, final
        self._drawn, self._parsed = [text, values], read(text, values)
        super().__init__(Typing(typed=[text, values], drawn=[text, values], by=self.inputs[0].label))

    @property
    def text(self) -> str:
        return self.drawing["drawn"][0]

    @text.setter
    def text(self, text: str) -> None:
        if not isinstance(text, str):
            raise TypeError('Give the expression as text, such as "tanh(w*x)".')
        self.assign(self._accepted([text, self.drawing["drawn"][1]]))

    @property
    def values(self) -> dict[str, ArrayLike]:
        """Each input's name, and its number or its list of numbers."""
        return {name: array.tolist() for name, array in read_values(self.drawing["drawn"][1]).items()}

    @values.setter
    def values(self, values: Mapping[str, ArrayLike]) -> None:
        written = ", ".join(f"{name}={np.asarray(value).tolist()!r}" for name, value in values.items())
        self.assign(self._accepted([self.text, written]))

    @property
    def expression(self) -> rw.Variable:
        """The graph of the text."""
        return self._parsed.output

    @property
    def inputs(self) -> list[rw.Variable]:
        """The variables that the expression uses, as `rw.function` takes them."""
        return list(self._parsed.given)

    @property
    def gradient(self) -> rw.Variable:
        """The graph of the gradient for the chosen input. An expression that is an array is summed first."""
        output = self.expression
        cost = rw.sum(output) if output.ndim else rw.graph.as_float(output)
        return rw.grad(cost, {x.label: x for x in self.inputs}[self.drawing["by"]])

    def restart(self) -> None:
        if self._drawn != self.drawing["drawn"]:
            self._parsed, self._drawn = read(*self.drawing["drawn"]), list(self.drawing["drawn"])
        self._mistake = ""
        if self.drawing["typed"] != self._drawn:
            try:
                read(*self.drawing["typed"])
            except ValueError as mistake:
                self._mistake = str(mistake)
        self._frames, self._plans = self._record(), dict[rw.Variable, Plan]()
        self.playing, self.notice = 0, self._mistake
        self._go(len(self._frames) - 1 if self._view in ("values", "slopes") else 0)

    def controls(self) -> Content:
        (text, values), last, plan = self.drawing["typed"], len(self._frames) - 1, self._plan()
        boxes = [
            field("text", "Expression", text, f"tanh({self.inputs[0].label})"),
            field("values", "Inputs", values, self._drawn[1]),
        ]
        names = {x.label: x.label for x in self.inputs}
        return [
            tag("div", boxes, class_="typing"),
            menu("view", "Show", VIEWS, self._view),
            button("play", "Pause" if self.playing else "Play", last > 0),
            button("back", "Back", self._step > 0),
            button("next", "Next", self._step < last),
            slider("step", "Step", self._step, 0, last, readout=f"{self._step} of {last}"),
            menu("by", "for", names, self.drawing["by"]) if self._view == "gradient" else None,
            button("add", "Add up", pressed=self._add_up) if self._view == "slopes" else None,
            slider("scroll", "Scroll", self._scrolled(), 0, plan.hidden) if plan and plan.hidden else None,
        ]

    def picture(self) -> Content:
        plan = self._plan()
        graph = plan.draw(self._frames[self._step], self._scrolled()) if plan else None
        return tag("g", graph, opacity=0.3 if self._mistake else None)

    def caption(self) -> str:
        caption, plan = self._frames[self._step].caption, self._plan()
        if not plan:
            return f"{caption} A graph of more than {MOST_DRAWN} nodes is not drawn."
        return caption + f" Only {plan.rows - plan.hidden} of {plan.rows} rows fit: scroll." * bool(
            plan.hidden
        )

    def act(self, gesture: Gesture) -> None:
        name, value, last = gesture.id, gesture.value, len(self._frames) - 1
        if gesture.kind == "tick" and self.playing:
            self._go(self._step + 1)
            self.playing *= self._step < last
        elif name == "play":
            self.playing = 0 if self.playing else 900
            self._go(0 if self.playing and self._step == last else self._step)
        elif name in ("back", "next", "step"):
            self.playing = 0
            self._go(int(value) if name == "step" else self._step + (1 if name == "next" else -1))
        elif name == "scroll":
            self._scroll: int | None = int(value)
        elif name == "add":
            self._add_up, step = not self._add_up, self._step
            self.restart()
            self._go(step)
        elif name == "view":
            self._view = value
            self.restart()
        elif name == "by" and value in [x.label for x in self.inputs]:
            self.change({**self.drawing, "by": value})
            self.restart()
        elif name in ("text", "values"):
            typed = list(self.drawing["typed"])
            typed[name == "values"] = value
            try:
                self.change(self._accepted(typed))
            except ValueError:  # it stays in the box, and `restart` names the mistake
                self.change({**self.drawing, "typed": typed})
            self.restart()
        self.notice = self._mistake

    def _accepted(self, typed: list[str]) -> Typing:
        names, by = [x.label for x in read(*typed).given], self.drawing["by"]
        return Typing(typed=typed, drawn=list(typed), by=by if by in names else names[0])

    def _record(self) -> list[steps.Frame]:
        if self._view == "values":
            return steps.forward_frames(self._parsed)
        if self._view == "slopes":
            return steps.backward_frames(self._parsed, self._add_up)
        output, subject = self.expression, "The expression"
        if self._view == "gradient":
            subject = f"The gradient {'of the sum ' * bool(output.ndim)}for {self.drawing['by']}"
            output = self.gradient
        try:
            found = rw.steps(self.inputs, [output], local=self._local, final=self._final)
        except Exception as error:  # a student's rewrite can fail in any way
            return [steps.Frame(output, f"⚠ The rewrites failed. {type(error).__name__}: {error}")]
        return steps.rewriting_frames(found, subject)

    def _go(self, step: int) -> None:
        self._step, self._scroll = min(max(step, 0), len(self._frames) - 1), None

    def _plan(self) -> Plan | None:
        output = self._frames[self._step].output
        if output not in self._plans and len(rw.toposort([output])) <= MOST_DRAWN:
            self._plans[output] = Plan([frame for frame in self._frames if frame.output is output])
        return self._plans.get(output)

    def _scrolled(self) -> int:
        frame = self._frames[self._step]
        return self._plans[frame.output].following(frame) if self._scroll is None else self._scroll
