"""Controls wired to a figure: `explore` redraws at once, `on_demand` when a button is pressed."""

import html
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from graphlib import TopologicalSorter

import ipywidgets

from course_lib.viz._toolkit import still
from course_lib.viz._toolkit.controls import Player, Slider, Value, readout
from course_lib.viz.figure import ALERT, Picture

CHEAP = 0.5  # seconds; a picture that takes longer is drawn only when the slider is released
_bar: ContextVar[ipywidgets.FloatProgress | None] = ContextVar("the drawing widget's bar", default=None)
# JupyterLab can deliver each control's messages on a thread of its own, and Matplotlib is not thread-safe.
_one_at_a_time = threading.RLock()


def progress(items: Iterable[Value]) -> Iterator[Value]:
    """Loop over `items`. Under an `on_demand` button, its progress bar follows the loop."""
    items, bar = list(items), _bar.get()
    for done, item in enumerate(items):
        if bar:
            bar.value = done / len(items)
        yield item
    if bar:
        bar.value = 1


class Explorer(ipywidgets.VBox):
    """Controls above a picture. Where widgets cannot run, the latest picture stands in as a still.

    No stale frame is drawn: while Python is busy, ipywidgets keeps only a control's newest value to send.
    """

    def __init__(
        self, draw: Callable[..., Picture], controls: dict[str, ipywidgets.ValueWidget], button: str | None
    ) -> None:
        self.draw, self.controls, self.sliders = draw, controls, _sliders(controls)
        self.players = {each: Player(each, self._played) for each in self.sliders if each.play}
        self.status, self.screen = ipywidgets.HTML(), ipywidgets.HTML()
        self.button = ipywidgets.Button(description=button, layout={"width": "auto"}) if button else None
        self.progress = ipywidgets.FloatProgress(max=1, layout={"width": "120px"}) if button else None
        row = [self.players.get(each, each) for each in controls.values()]
        row += [self.button, self.progress] if button else []
        bar = ipywidgets.HBox(row, layout={"flex_flow": "row wrap", "grid_gap": "0 16px"})
        super().__init__([bar, self.status, self.screen])
        self.add_class("course-explorer")
        self.png = self.alt = self.caption = self._image = ""
        self._drawn: dict[str, object] | None = None  # the settings of the picture
        self._seconds: deque[float] = deque(maxlen=3)
        self._stills: list[str] = []
        self._busy = False
        self.redraw()
        for control in controls.values():
            control.observe(self._moved, names="value")
        if self.button:
            self.button.on_click(self.redraw)

    @property
    def settings(self) -> dict[str, object]:
        return {name: control.value for name, control in self.controls.items()}

    @property
    def cheap(self) -> bool:
        return statistics.median_low(self._seconds or [0]) < CHEAP

    def redraw(self, _event: object = None) -> None:
        """Draw for the controls' values."""
        with self._answering(), self._working():
            self._follow()
            settings, caption = self.settings, "; ".join(map(readout, self.controls.values()))
            start = time.perf_counter()
            picture = self.draw(**settings)
            self.png, self.alt, self.caption, self._drawn = picture.png(), picture.alt, caption, settings
            self._seconds.append(time.perf_counter() - start)
            width, height = picture.bbox.size  # keeps the page from jumping while a new image loads
            self._image = (
                f'<div style="max-width:{width:.0f}px;aspect-ratio:{width / height:.4f}">'
                f"{picture.image_tag(self.png)}</div>"
            )
            self._show("")
            for name in self._stills:
                still.replace(name, self._still())

    def _moved(self, _change: object) -> None:
        with _one_at_a_time:
            if self._busy:  # a range is following its data
                return
            if not self.button:
                return self.redraw()
            with self._answering():
                self._follow()
                stale = self.settings != self._drawn
                self._show("<em>Press the button to redraw with these settings.</em>" * stale, dim=stale)

    def _played(self) -> None:
        if self.button:
            self.redraw()

    @contextmanager
    def _answering(self) -> Iterator[None]:
        """What fails in here is named above the old picture. Only a ValueError has no traceback."""
        with _one_at_a_time:
            self._busy = True
            try:
                yield
            except BaseException as error:
                mistake = isinstance(error, ValueError)
                message = str(error) if mistake else f"{type(error).__name__}: {error}"
                style = f"color:{ALERT};white-space:pre-wrap;line-height:1.4"
                self._show(
                    f'<pre class="course-error" style="{style}">{html.escape(message)}</pre>', dim=True
                )
                for player in self.players.values():
                    player.play(False)
                # With no picture yet and no box to correct, the fault is in the cell's code.
                typed = any(isinstance(each, ipywidgets.Text) for each in self.controls.values())
                if not (mistake and (self.png or typed)):
                    raise
            finally:
                self._busy = False
                for each in self.sliders:
                    each.continuous_update = self.cheap or bool(self.button)

    @contextmanager
    def _working(self) -> Iterator[None]:
        if self.button and self.progress:
            self.button.disabled, self.progress.value, self.progress.layout.visibility = True, 0, "visible"
            self._show("<em>Working…</em>", dim=True)
        outer = _bar.set(self.progress)
        try:
            yield
        finally:
            _bar.reset(outer)
            if self.button and self.progress:
                self.button.disabled, self.progress.layout.visibility = False, "hidden"

    def _follow(self) -> None:
        for each in self.sliders:
            each.follow(self.settings)

    def _show(self, status: str, dim: bool = False) -> None:
        self.screen.value = f'<div style="opacity:0.3">{self._image}</div>' if dim else self._image
        self.status.value = status

    def _still(self) -> dict[str, str]:
        page = still.still(self.png, self.alt or "Nothing could be drawn.", self.caption)
        return page | {"image/png": self.png} if self.png else page  # for formats without HTML, such as PDF

    def _ipython_display_(self) -> None:
        self._stills.append(still.show(self, self._still()))


def _sliders(controls: dict[str, ipywidgets.ValueWidget]) -> list[Slider]:
    """The sliders, each after those that its range follows."""
    needs = {name: each.needs for name, each in controls.items() if isinstance(each, Slider)}
    for name, others in needs.items():
        if unknown := sorted(set(others) - (controls.keys() - {name})):
            raise ValueError(f"The range of `{name}` needs `{unknown[0]}`, which is not another control.")
    return [controls[name] for name in TopologicalSorter(needs).static_order() if name in needs]


def explore(draw: Callable[..., Picture], **controls: ipywidgets.ValueWidget) -> Explorer:
    """Show `draw(name=value, ...)` and redraw it whenever one of the named controls moves.

    If `draw` raises ValueError, as for a typing mistake, its message is shown and the old picture is dimmed.
    """
    return Explorer(draw, controls, button=None)


def on_demand(
    draw: Callable[..., Picture], button: str = "Run", **controls: ipywidgets.ValueWidget
) -> Explorer:
    """Like `explore`, for work that takes a while: it redraws when the button is pressed. See `progress`."""
    return Explorer(draw, controls, button)
