"""Runs inside a notebook's kernel, after its last cell, to work its widgets and boards."""

import gc
from html.parser import HTMLParser

import ipywidgets

from course_lib.viz._toolkit.widgets import Explorer
from course_lib.viz.boards._frame.board import Board, Gesture


def ends(control):
    """The first and last of a control's values. For text: as it is, and its example."""
    if isinstance(control, ipywidgets.Text):
        return control.value, control.placeholder
    if isinstance(control, ipywidgets.Checkbox):
        return False, True
    values = [option[1] if isinstance(option, tuple) else option for option in control.options]
    return values[0], values[-1]


def picture_at(explorer, name, value):
    explorer.controls[name].value = value
    if explorer.button:
        explorer.button.click()
    # A ValueError is not raised, nor is any exception from a button's callback; the status line shows them.
    assert "course-error" not in explorer.status.value, f"{name}={value!r}: {explorer.status.value}"
    return explorer.png


def sweep_explorer(explorer):
    """Set each control to both ends, with the others where they started, and require two pictures."""
    if explorer.button:
        assert explorer.progress.value > 0, f"the button shows no progress: {explorer.alt}"
    if explorer.button and not explorer.controls:
        explorer.button.click()
    assert "course-error" not in explorer.status.value, explorer.status.value
    start = explorer.settings
    for name, control in explorer.controls.items():
        low, high = (picture_at(explorer, name, value) for value in ends(control))
        assert low != high, f"{name} does not change the picture: {explorer.alt}"
        assert explorer.alt.strip(), f"the picture at the end of {name} has no alt text"
        for each in (name, *start):  # a shorter range may have pushed another slider along
            explorer.controls[each].value = start[each]


class Controls(HTMLParser):
    """The gestures that a board offers at the moment, by control: a press, or a setting for each end."""

    def __init__(self, board):
        super().__init__()
        self.gestures, self.menu = {}, None
        self.feed(board.scene["html"])

    def handle_starttag(self, tag, attrs):
        about = dict(attrs)
        name = about.get("data-id")
        if tag == "button" and "aria-disabled" not in about:
            self.gestures[name] = [Gesture("press", name)]
        elif tag == "input":
            keys = ("min", "max") if about["type"] == "range" else ("placeholder",)
            values = [*(about[key] for key in keys if about.get(key)), about["value"]]
            self.gestures[name] = [Gesture("set", name, value=value) for value in values]
        elif tag == "select":
            self.menu = name
            self.gestures[name] = []
        elif tag == "option":
            first = self.gestures[self.menu][:1]
            self.gestures[self.menu] = [*first, Gesture("set", self.menu, value=about["value"])]


def sweep_board(board):
    """Use each button and control once, with any that it brings up, and return to the board's drawing."""
    start, tried = board.drawing, set()
    while untried := [each for each in Controls(board).gestures.items() if each[0] not in tried]:
        name, gestures = untried[0]
        tried.add(name)
        for gesture in [*gestures, Gesture("tick"), Gesture("tick")]:
            if gesture.kind != "tick" or board.playing:
                board.handle(gesture)
                assert not board.notice, f"{type(board).__name__} refuses {gesture}: {board.notice}"
                assert board.caption().strip(), f"{type(board).__name__} has no caption after {gesture}"
    board.assign(start)


def sweep():
    for each in gc.get_objects():
        if issubclass(type(each), Explorer) and each.comm is not None:
            sweep_explorer(each)
        elif issubclass(type(each), Board) and each.comm is not None:
            sweep_board(each)
