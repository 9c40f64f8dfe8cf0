"""Controls wired to a figure: `explore` redraws at once, `on_demand` when a button is pressed."""

import gc
import html
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any

import ipywidgets

from course_lib.viz.figure import ALERT, Picture

_STYLE = {"description_width": "initial"}
_bar: ContextVar[Any] = ContextVar("the progress bar of the widget that is drawing", default=None)


def slider(label: str, values: Iterable[Any], value: Any = None, show: Callable[[Any], str] = str) -> Any:
    """A slider over `values`, starting at `value` (or the first). `show` writes each one for the readout."""
    options = [(show(each), each) for each in values]
    return ipywidgets.SelectionSlider(
        description=label,
        options=options,
        value=options[0][1] if value is None else value,
        continuous_update=False,
        style=_STYLE,
        layout={"width": "360px"},
    )


def choice(label: str, options: Iterable[str], value: str | None = None) -> Any:
    """A drop-down list of names."""
    names = list(options)
    return ipywidgets.Dropdown(
        description=label, options=names, value=value or names[0], style=_STYLE, layout={"width": "auto"}
    )


def toggle(label: str, value: bool = False) -> Any:
    """A check box."""
    return ipywidgets.Checkbox(description=label, value=value, indent=False, layout={"width": "auto"})


def text(label: str, value: str, example: str) -> Any:
    """A line of text that takes effect on Enter. `example` is another valid entry, shown when it is empty."""
    return ipywidgets.Text(
        description=label,
        value=value,
        placeholder=example,
        continuous_update=False,
        style=_STYLE,
        layout={"width": "440px"},
    )


def settings(control: Any) -> list[Any]:
    """The values that a control can take, from one end to the other. For text: as it is, and its example."""
    if isinstance(control, ipywidgets.Text):
        return [control.value, control.placeholder]
    if isinstance(control, ipywidgets.Checkbox):
        return [False, True]
    return [option[1] if isinstance(option, tuple) else option for option in control.options]


def _readout(control: Any) -> str:
    if isinstance(control, ipywidgets.SelectionSlider):
        return control.options[control.index][0]
    return {True: "on", False: "off"}.get(control.value, control.value)


def progress(items: Iterable[Any]) -> Iterator[Any]:
    """Loop over `items`. Under an `on_demand` button, its progress bar follows the loop."""
    items, bar = list(items), _bar.get()
    for done, item in enumerate(items):
        if bar:
            bar.value = done / len(items)
        yield item
    if bar:
        bar.value = 1


class Explorer(ipywidgets.VBox):
    """Controls above a picture. Where widgets cannot run, the first picture stands in as a still."""

    def __init__(self, draw: Callable[..., Picture], controls: dict[str, Any], button: str | None) -> None:
        self.draw, self.controls = draw, controls
        self.status, self.screen = ipywidgets.HTML(), ipywidgets.HTML()
        self.button = ipywidgets.Button(description=button, layout={"width": "auto"}) if button else None
        self.progress = ipywidgets.FloatProgress(max=1, layout={"width": "120px"}) if button else None
        row = [*controls.values(), *([self.button, self.progress] if button else [])]
        bar = ipywidgets.HBox(row, layout={"flex_flow": "row wrap", "grid_gap": "0 16px"})
        super().__init__([bar, self.status, self.screen])
        self.add_class("course-explorer")
        self.redraw()
        for control in controls.values():
            control.observe(self._mark_stale if self.button else self.redraw, names="value")
        if self.button:
            self.button.on_click(self.redraw)

    def redraw(self, _event: object = None) -> None:
        """Draw for the controls' values. An exception is shown above the picture and raised again."""
        if self.button:
            self.button.disabled, self.status.value = True, "<em>Working…</em>"
        if self.progress:
            self.progress.value, self.progress.layout.visibility = 0, "visible"
        outer = _bar.set(self.progress)
        try:
            picture = self.draw(**{name: control.value for name, control in self.controls.items()})
            self.png, self.alt = picture.png(), picture.alt
            self.screen.value, self.status.value = picture.image_tag(self.png), ""
        except BaseException as error:
            message = html.escape(f"{type(error).__name__}: {error}")
            self.status.value = f'<pre class="course-error" style="color:{ALERT}">{message}</pre>'
            raise
        finally:
            _bar.reset(outer)
            if self.button and self.progress:
                self.button.disabled, self.progress.layout.visibility = False, "hidden"

    def _mark_stale(self, _event: object) -> None:
        self.status.value = "<em>Press the button to redraw with these settings.</em>"

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data = {**super()._repr_mimebundle_(**options), "image/png": self.png, "text/plain": self.alt}
        caption = "; ".join(f"{each.description}: {_readout(each)}" for each in self.controls.values())
        return data, {"image/png": {"alt": self.alt, "caption": caption}}


def explorers() -> list[Explorer]:
    """Every open widget of this kernel."""
    return [each for each in gc.get_objects() if issubclass(type(each), Explorer) and each.comm is not None]


def explore(draw: Callable[..., Picture], **controls: Any) -> Explorer:
    """Show `draw(name=value, ...)` and redraw it whenever one of the named controls moves."""
    return Explorer(draw, controls, button=None)


def on_demand(draw: Callable[..., Picture], button: str = "Run", **controls: Any) -> Explorer:
    """Like `explore`, for work that takes a while: it redraws when the button is pressed. See `progress`."""
    return Explorer(draw, controls, button)
