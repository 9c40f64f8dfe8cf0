"""A check's verdict, and the decorator that turns whatever happens in a student's answer into one."""

import functools
import html
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal, TypeVar

import numpy as np

from course_lib.comm import Deadlock, RankError
from course_lib.tasks.answers import NO_RETURN, explain, missing_return, plain, untouched
from course_lib.tasks.limits import Stopped, limited
from course_lib.tasks.printing import Printed
from course_lib.viz.comm.replay import Replay
from course_lib.viz.figure import ALERT, GREY, Picture, colour

T = TypeVar("T")
Verdict = Literal["correct", "not yet", "not attempted"]
SECONDS = 10  # for one task
BLANK = "Fill in the blank above, and run the cell again."
_LOOKS = {"correct": ("✓", colour(2)), "not yet": ("✗", ALERT), "not attempted": ("○", GREY)}


@dataclass(frozen=True)
class Feedback:
    verdict: Verdict
    message: str = ""
    picture: Picture | None = None  # of the student's own answer
    printed: str = ""  # by the student's own answer
    replay: Replay | None = None  # of the student's own run, which a notebook plays in place of the picture

    def __repr__(self) -> str:
        return self._said() + f"\nYour code printed:\n{self.printed}" * bool(self.printed)

    def _repr_html_(self) -> str:
        style = f"border-left:4px solid {_LOOKS[self.verdict][1]};padding:4px 10px;white-space:pre-wrap"
        text = with_code(self._said()) + printout(self.printed)
        image = self.picture.image_tag(self.picture.png()) if self.picture else ""
        return f'<div class="tex2jax_ignore" style="{style}">{text}</div>{image}'

    def _ipython_display_(self) -> None:
        if self.replay is None:
            raise NotImplementedError  # IPython goes on to the HTML
        from IPython.display import display

        from course_lib.viz.boards import RunPlayer  # which marking never needs

        display(replace(self, picture=None, replay=None))
        display(RunPlayer(self.replay.played, self.replay.title))

    def _said(self) -> str:
        return f"{_LOOKS[self.verdict][0]} {self.verdict.capitalize()}. {self.message}".rstrip()


def printout(printed: str) -> str:
    """What an answer printed, as HTML."""
    return f"<p>Your code printed:</p><pre>{html.escape(printed)}</pre>" if printed else ""


def with_code(text: str) -> str:
    """Escaped text, in which `this` becomes code."""
    return re.sub(r"`([^`\n]+)`", r"<code>\1</code>", html.escape(text))


class Wrong(Exception):
    """Raised by a check: what is wrong, a hint, and a picture, a `Replay` or a function that draws."""

    def __init__(self, message: str, picture: Any = None) -> None:
        super().__init__(message)
        self.picture = picture


def attempted(result: T) -> T:
    """What the student's function returned, unless that is None."""
    if result is None or result is ...:
        raise Wrong(NO_RETURN)
    return result


def number(result: object) -> float:
    """`result`, if it is one real number."""
    if not isinstance(attempted(result), Real):
        raise Wrong(f"Give one number, not {result!r:.200}.")
    return float(result)  # type: ignore[arg-type]


def array(result: object, shape: tuple[int, ...], meaning: str) -> np.ndarray:
    """`result` as an array of floats, if it has this shape. `meaning` says what the entries stand for."""
    if result is None:
        raise Wrong(f"{NO_RETURN} Give an array of shape {shape}: {meaning}.")
    try:
        numbers = np.asarray(result, dtype=float)
    except (TypeError, ValueError):
        raise Wrong(f"Give an array of shape {shape}, not {result!r:.200}: {meaning}.") from None
    if numbers.shape != shape:
        raise Wrong(f"Your result has shape {numbers.shape}, not {shape}: {meaning}.")
    return numbers


def recognise(got: float, mistakes: Mapping[float, str], otherwise: str, rtol: float = 1e-5) -> Wrong:
    """The hint for the known mistake that gives `got`."""
    return Wrong(next((mistakes[each] for each in mistakes if np.isclose(got, each, rtol)), otherwise))


def task(check: Callable[..., str | tuple[str, Picture | Replay]]) -> Callable[..., Feedback]:
    """Make `check` return `Feedback`. It raises `Wrong`, or returns what was learnt, perhaps drawn.

    It gets each answer in its `plain` form. A function that need not return is a `Callable[..., None]`.
    """

    def judge(answers: tuple[object, ...]) -> Feedback:
        try:
            praise = check(*map(plain, answers))
        except (Exception, SystemExit) as error:
            hint = "".join(missing_return(answer, check) for answer in answers)
            if isinstance(error, Wrong):
                return _drawn("not yet", with_hint(hint, str(error)), error.picture)
            fault = Replay(error) if isinstance(error, Deadlock | RankError) and error.run else None
            return _drawn("not yet", with_hint(hint, explain(error)), fault)
        return Feedback("correct", praise) if isinstance(praise, str) else _drawn("correct", *praise)

    @functools.wraps(check)
    def checked(*answers: object) -> Feedback:
        if any(map(untouched, answers)):
            return Feedback("not attempted", BLANK)
        with (printed := Printed()).listening():
            try:
                feedback = limited(lambda: judge(answers), SECONDS)
            except Stopped as stop:
                feedback = Feedback("not yet", f"It was {stop}")
        return replace(feedback, printed=printed.text())

    return checked


def _drawn(verdict: Verdict, message: str, drawing: Picture | Replay | None) -> Feedback:
    if isinstance(drawing, Replay):
        return Feedback(verdict, message, replay=drawing)
    return Feedback(verdict, message, drawing)


def with_hint(hint: str, said: str) -> str:
    """`said` below the hint about a missing `return`, unless it says the same."""
    return said[:3000] if "`return`" in said else f"{hint}{said:.3000}"
