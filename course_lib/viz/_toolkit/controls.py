"""The controls that `explore` and `on_demand` take."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import TypeVar

import ipywidgets

Value = TypeVar("Value")
_STYLE = {"description_width": "initial"}


class Slider(ipywidgets.SelectionSlider):
    """See `slider`. `needs` names the controls that its range follows."""

    options: tuple[tuple[str, object], ...]

    def __init__(
        self,
        label: str,
        values: Iterable[Value] | Callable[..., Iterable[Value]],
        value: Value | None,
        show: Callable[[Value], str],
        play: bool,
    ) -> None:
        self.values, self.show, self.play = values, show, play
        self.needs: list[str] = []
        if isinstance(values, Iterable):
            options: list[tuple[str, object]] = [(show(each), each) for each in values]
        else:
            parameters = inspect.signature(values).parameters.values()
            self.needs = [each.name for each in parameters if each.default is each.empty]
            options = [("", "" if value is None else value)]  # until it first follows
        if not options:
            raise ValueError(f"The slider {label!r} has no values.")
        super().__init__(
            description=label,
            options=tuple(options),
            value=options[0][1] if value is None else value,
            continuous_update=False,
            style=_STYLE,
            layout={"width": "360px"},
        )

    def follow(self, settings: Mapping[str, object]) -> None:
        """Take the range for these settings of the other controls, and stay as near as it allows."""
        if isinstance(self.values, Iterable):
            return
        values = list(self.values(**{name: settings[name] for name in self.needs}))
        if not values:
            raise ValueError(f"With these settings, the slider {self.description!r} has no values.")
        options, old = tuple((self.show(each), each) for each in values), self.value
        if options != self.options:
            with self.hold_sync():
                self.continuous_update = False  # or the browser would report each place that it passes
                self.options = options
                self.index = min(range(len(values)), key=lambda i: _distance(values[i], old))

    def set_state(self, sync_data: dict[str, int]) -> None:
        """The handle may have been moved before the browser heard of a shorter range."""
        if "index" in sync_data:
            sync_data = {**sync_data, "index": min(sync_data["index"], len(self.options) - 1)}
        super().set_state(sync_data)


def _distance(a: object, b: object) -> float:
    return abs(float(a) - float(b)) if isinstance(a, Real) and isinstance(b, Real) else a != b


class Player(ipywidgets.HBox):
    """A slider with a Play button, which takes it to its end one value at a time.

    The browser only beats time. It holds a beat back until Python has answered the one before, and sends
    those that it held as one. So however slow the drawing is, no value is skipped and none piles up.
    """

    def __init__(self, slider: Slider, after_step: Callable[[], None]) -> None:
        self.slider, self.after_step = slider, after_step
        self.button = ipywidgets.Button(description="Play", icon="play", layout={"width": "84px"})
        self.beat = ipywidgets.Play(max=10**9, layout={"display": "none"})
        super().__init__([self.button, slider, self.beat], layout={"grid_gap": "8px"})
        self.button.add_class("course-play").on_click(self._press)
        self.beat.observe(self._step, names="value")

    def play(self, on: bool) -> None:
        self.beat.interval = min(max(12_000 // len(self.slider.options), 100), 800)  # milliseconds
        self.beat.playing = on
        self.button.description, self.button.icon = ("Pause", "pause") if on else ("Play", "play")

    def _press(self, _button: object) -> None:
        self.play(not self.beat.playing)

    def _step(self, _beat: object) -> None:
        if self.beat.playing:
            places = len(self.slider.options)
            place = (self.slider.index + 1) % places  # pressed at the end, Play starts again
            if place == places - 1:
                self.play(False)
            self.slider.index = place
            self.after_step()


def slider(
    label: str,
    values: Iterable[Value] | Callable[..., Iterable[Value]],
    value: Value | None = None,
    show: Callable[[Value], str] = str,
    play: bool = False,
) -> Slider:
    """A slider over `values`, starting at `value` (or the first). `show` writes each one for the readout.

    With `play` it has a Play button. `values` may be a function whose parameters are named after other
    controls of the same widget, such as `lambda ranks: range(ranks)`. The range then follows them, and a
    number that falls outside it moves to the nearest one inside.
    """
    return Slider(label, values, value, show, play)


def choice(label: str, options: Iterable[str], value: str | None = None) -> ipywidgets.Dropdown:
    """A drop-down list of names."""
    names = list(options)
    return ipywidgets.Dropdown(
        description=label, options=names, value=value or names[0], style=_STYLE, layout={"width": "auto"}
    )


def toggle(label: str, value: bool = False) -> ipywidgets.Checkbox:
    """A check box."""
    return ipywidgets.Checkbox(description=label, value=value, indent=False, layout={"width": "auto"})


def text(label: str, value: str, example: str) -> ipywidgets.Text:
    """A line of text that takes effect on Enter. `example` is another valid entry, shown when it is empty."""
    return ipywidgets.Text(
        description=label,
        value=value,
        placeholder=example,
        continuous_update=False,
        style=_STYLE,
        layout={"width": "440px"},
    )


def readout(control: ipywidgets.ValueWidget) -> str:
    """A control's label and setting, such as 'latency: 5 µs'."""
    setting = control.options[control.index][0] if isinstance(control, Slider) else control.value
    if isinstance(setting, bool):
        setting = "on" if setting else "off"
    return f"{control.description}: {setting}"
