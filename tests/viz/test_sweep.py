"""The sweep that the lecture tests run in each kernel must find a faulty explorer or board."""

import pytest
from sweep_controls import sweep_board, sweep_explorer

from course_lib import viz
from course_lib.viz.boards._frame.board import Board
from course_lib.viz.boards._frame.markup import button, field, menu, slider


class Panel(Board):
    def __init__(self, fault=None):
        self.fault, self.seen = fault, []
        super().__init__(0)

    def controls(self):
        return [
            button("off", "Off", enabled=False),
            button("play", "Play"),
            slider("budget", "Budget", 2, 1, 9),
            menu("graph", "Graph", {"a": "A", "b": "B", "c": "C"}, "b"),
            field("links", "Links", "0-1", "1-2"),
            button("late", "Late") if self.drawing else None,
        ]

    def picture(self):
        return None

    def caption(self):
        return "A panel."

    def act(self, gesture):
        self.seen.append(gesture.value or gesture.id or gesture.kind)
        if self.seen[-1] == self.fault:
            raise ValueError("no")
        self.playing = gesture.id == "play"
        self.change(1)


def test_every_control_of_a_board_is_used_and_its_drawing_returns():
    sweep_board(board := Panel())
    assert board.seen == ["play", "tick", "1", "9", "2", "a", "c", "1-2", "0-1", "late"]
    assert board.drawing == 0


@pytest.mark.parametrize("fault", ["tick", "9", "c", "1-2", "late"])
def test_a_board_that_refuses_its_own_control_fails(fault):
    with pytest.raises(AssertionError, match="Panel refuses"):
        sweep_board(Panel(fault))


def draw(**settings):
    return viz.finish(viz.canvas(size=(2, 1)), str([int(each) for each in settings.values()]), "A title.")


def test_an_explorer_that_refuses_its_own_value_fails():
    with pytest.raises(AssertionError, match="invalid literal"):
        sweep_explorer(viz.explore(draw, n=viz.slider("n", "1x")))


def test_a_slider_that_was_pushed_along_returns():
    explorer = viz.explore(draw, k=viz.slider("k", lambda n: range(n), 3), n=viz.slider("n", [1, 4], 4))
    sweep_explorer(explorer)
    assert explorer.settings == {"k": 3, "n": 4}
