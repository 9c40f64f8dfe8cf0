"""ExpressionBoard computes what NumPy and finite differences do, and names what it cannot read."""

import random
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from course_lib import rewrite as rw
from course_lib.viz.boards import ExpressionBoard
from course_lib.viz.boards._frame.board import Gesture
from course_lib.viz.boards.expression import VIEWS
from course_lib.viz.boards.expression_reader import read
from course_lib.viz.boards.expression_steps import evaluate, slopes

VALUES = "w=0.7, x=-0.3, v=[0.4, -1.2], M=[[1, 0.5], [0.2, 2]], r=[[0.3, 0.6]]"
NUMPY = vars(np) | {"switch": np.where, "np": np, "sigmoid": lambda a: 1 / (1 + np.exp(-a))}
TEXTS = [
    "w", "-w**2 + 2**x / -3", "log(1 + exp(-w*x))", "np.tanh(M @ v + w) * v",
    "switch((v > 0) & ~(v > 1), v*w, -v)", "maximum(M.T - v, x) @ M", "sigmoid(r @ M) * w", "w > x",
    "sum(abs(v)) / v.shape[0] + w % 0.5", "dot(v, [1, 2]) * sqrt(w)", "sum(M * v[:, None], axis=0) ** 2",
]  # fmt: skip


def texts(board):
    return [each.text for each in ElementTree.fromstring(f"<a>{board.scene['html']}</a>").iter("text")]


def type_in(board, text, box="text"):
    board.handle(Gesture("set", box, value=text))


@pytest.mark.parametrize("text", TEXTS)
def test_values_are_numpys_and_slopes_are_finite_differences(text):
    board, parsed = ExpressionBoard(text, VALUES), read(text, VALUES)
    given = {name: np.array(value) for name, value in board.values.items()}
    values = evaluate(parsed.output, parsed.given)
    np.testing.assert_allclose(values[parsed.output], eval(text, NUMPY | given))
    swept = slopes(parsed.output, values, add_up=True)[-1][1]
    for x, at in parsed.given.items():
        nudges = 1e-6 * np.eye(at.size).reshape(-1, *at.shape)
        ends = [[np.sum(eval(text, NUMPY | given | {x.label: at + s * h})) for h in nudges] for s in (1, -1)]
        measured = np.subtract(*ends).reshape(at.shape) / 2e-6
        np.testing.assert_allclose(swept.get(x, 0), measured, atol=1e-6)
        board.handle(Gesture("set", "by", value=x.label))
        compiled = rw.function(board.inputs, board.gradient)
        np.testing.assert_allclose(compiled(*parsed.given.values()), measured, atol=1e-6)


def test_the_lectures_sweeps_show_only_what_is_known_so_far():
    board = ExpressionBoard()
    board.handle(Gesture("set", "step", value="1"))
    assert {"★ mul = 6", "add = ?", "w = 2"} <= set(texts(board))
    board.handle(Gesture("set", "view", value="slopes"))
    assert "w = 2, δ = 16" in texts(board)
    board.handle(Gesture("press", "add"))
    assert "w = 2, δ = 6" in texts(board)
    board.handle(Gesture("press", "add"))
    board.handle(Gesture("set", "step", value="2"))
    assert board.caption() == "★ mul changes the slope of w from 0 to 4."


def test_play_goes_through_the_rewrites_and_stops():
    board = ExpressionBoard("sum(x**2)", "x=[1, 2]", "gradient")
    board.handle(Gesture("press", "play"))
    seen = []
    while board.playing:
        board.handle(Gesture("tick"))
        seen.append(board.caption().split()[1])
    assert seen == [step.rewrite for step in rw.steps(board.inputs, [board.gradient])[1:]]
    assert "No rewrite applies" in board.caption()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "Type an expression"), ("tanh(w", "never closed"), ("2x", "needs its \\*"), ("w^2", "x\\*\\*2"),
        ("tanh(wx)", "wx has no value"), ("tahn(w)", "Did you mean tanh"), ("tanh", "is a function"),
        ("tanh(w, x)", "too many"), ("w if w > 0 else x", "switch"), ("0 < w < 1", "two things"),
        ("w * 0,5", "with a point"), ("w + 'a'", "not a number"), ("w.real", "not an operation"),
        ("import os", "last part"), ("w; x", "last part"), ("open('file')", "no function open"),
        ("v[0]", "only add axes"), ("w @ x", "vectors and matrices"), ("v + [1, 2, 3]", "length"),
        ("sum(v, axis=w)", "number of an axis"), ("sum(v, 3)", "axis 3"), ("1 + 2", "none of the inputs"),
        ("alloc(w, 1e9)", "10,000"), ("+".join("w" * 60), "takes 50"), ("-" * 390 + "w", "takes 50"),
        ("w" * 500, "400 characters"), ("assert_(w, w < 0)", "assert"), ("w + 1e999", "not a number"),
        ("w & x", "condition"), ("w\0", "cannot be read"),
    ],
)  # fmt: skip
def test_a_mistake_is_named_and_stays_in_the_box_over_the_old_picture(text, said):
    board = ExpressionBoard("w*x", VALUES)
    type_in(board, text)
    assert re.search(said, board.notice), board.notice
    assert (
        board.text == "w*x" and board.drawing["typed"][0] == text and 'opacity="0.3"' in board.scene["html"]
    )
    with pytest.raises(ValueError, match=said):
        board.text = text


@pytest.mark.parametrize(
    "values", ["w=2 x=3", "w=2,5, x=3", "w=1, w=2, x=3", "w=a, x=1", "w=[[1], [1, 2]], x=1"]
)
def test_mistaken_inputs_are_named(values):
    board = ExpressionBoard("w*x", "w=2, x=3")
    type_in(board, values, "values")
    assert board.notice and board.values == {"w": 2, "x": 3}


def test_a_new_input_may_come_after_its_use_and_python_sets_both():
    board = ExpressionBoard()
    type_in(board, " w² − b ")
    type_in(board, "w = 3; b = 1,", "values")
    assert not board.notice and "★ sub = 8" in texts(board)
    board.values |= {"v": np.arange(2)}
    board.text = "b + v"
    assert "★ add = [1, 2]" in texts(board) and [x.label for x in board.inputs] == ["b", "v"]


def test_a_rewrite_that_fails_is_named():
    assert "ZeroDivisionError" in ExpressionBoard(view="rewrites", local=[lambda node: 1 / 0]).caption()


def test_a_deep_graph_scrolls_and_a_huge_one_is_not_drawn():
    board = ExpressionBoard("tanh(" * 20 + "w" + ")" * 20)
    assert "of 21 rows fit" in board.caption() and 'data-id="scroll"' in board.scene["html"]
    board = ExpressionBoard("**".join("w" * 30), view="gradient")
    assert "more than 150 nodes" in board.caption()


def test_any_gestures_leave_the_value_on_screen():
    board, rng = ExpressionBoard("w", VALUES), random.Random(0)
    gestures = [Gesture("set", "text", value=text) for text in [*TEXTS, "w +", "q"]]
    gestures += [Gesture("set", "view", value=view) for view in VIEWS] * 2
    gestures += [Gesture("press", name) for name in ("play", "next", "back", "add", "undo", "example", "")]
    gestures += [Gesture("tick"), Gesture("set", "step", value="99"), Gesture("set", "by", value="v")]
    for _ in range(120):
        board.handle(rng.choice(gestures))
        assert rw.dump(board.expression) == rw.dump(read(board.text, VALUES).output)
        assert bool(board.notice) == (board.drawing["typed"][0] != board.text) and texts(board)
