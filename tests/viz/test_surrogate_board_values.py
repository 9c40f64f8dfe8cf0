"""SurrogateBoard's minimisers are the library's and SciPy's, and a student's faults are named on it."""

import json
import re
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from course_lib.decentralized import Quadratic, surrogates, train_next
from course_lib.decentralized._training.own_minimiser import own_minimiser
from course_lib.launch.starters import write_starters
from course_lib.problems import Classification, NeuralRegression, read_csv
from course_lib.viz.boards import Losses, SurrogateBoard
from course_lib.viz.boards._frame.board import Gesture
from course_lib.viz.boards.surrogate_drawing import BOTTOM, TOP

X = np.random.default_rng(0).normal(size=(31, 2))
FIT = NeuralRegression(X, np.sin(X.sum(axis=1)), hidden=(2,), l2=0.3)
SORT = Classification(X, (X > 0).sum(axis=1), hidden=(2,), l2=0.01)
SMALL = {"graph": nx.path_graph(3), "steps": 3}


def halved(share, w):
    return Quadratic(share.gradient(w), share.curvature(w) / 2)


def quartic(share, w):
    gradient = share.gradient(w)
    return lambda v: (7 + gradient @ (v - w) + np.sum((v - w) ** 4), gradient + 4 * (v - w) ** 3)


def test_the_example_is_the_one_worked_by_hand():
    board = SurrogateBoard()
    assert (board.point, board.tau) == (0, 0.5)
    assert board.minimisers == pytest.approx({"partial": 2 / 5, "full": 2})


def test_after_any_gestures_the_minimisers_are_those_of_the_definitions():
    board, rng = SurrogateBoard(), np.random.default_rng(1)
    for _ in range(40):
        x, power = rng.uniform(-50, 700), rng.integers(-28, 21) / 4
        gestures = [Gesture(kind, "point", x) for kind in ("drag", "drop")]
        gestures += [Gesture("press", name, x, 99) for name in ("", "best0", "best1", "undo", "example")]
        board.handle(rng.choice([*gestures, *[Gesture("set", "tau", value=str(power))] * 3]))
        w, tau = board.point, board.tau
        J, e = (np.tanh(w + 1e-6) - np.tanh(w - 1e-6)) / 2e-6, 0.5 - np.tanh(w)
        partial = minimize_scalar(lambda d, *a: (a[1] - a[0] * d) ** 2 + a[2] / 2 * d**2, args=(J, e, tau))
        full = minimize_scalar(lambda d, *a: -2 * a[1] * a[0] * d + a[2] / 2 * d**2, args=(J, e, tau))
        assert board.minimisers == pytest.approx({"partial": w + partial.x, "full": w + full.x}, abs=1e-4)
        assert all(type(each) is float for each in (w, tau, *board.minimisers.values()))
        assert json.loads(json.dumps(board.drawing)) == board.drawing
        for path in ElementTree.fromstring(f"<a>{board.scene['html']}</a>").iter("path"):
            assert all(TOP <= float(y) <= BOTTOM for y in re.findall(r"L\S+ ([-\d.]+)", path.get("d")))


@pytest.mark.parametrize("problem", [FIT, SORT])
def test_on_data_they_are_the_librarys_with_a_block_for_each_weight(problem):
    board, shares = SurrogateBoard(problem, [halved, quartic], **SMALL), problem.share(3)
    board.weight, board.agent, board.point, board.tau = 4, 2, -0.8, 0.7
    w = np.tile(problem.initial_weights(0), (3, 1))
    w[:, 4] = -0.8
    given = shares, w, np.tile(shares.gradients(w).sum(axis=0), (3, 1)), 0.7
    theirs = {
        "full": surrogates.full_linearisation(*given),
        "partial": surrogates.partial_linearisation(*given, blocks=problem.parameters),
        **{f.__name__: own_minimiser(f)(*given, blocks=problem.parameters) for f in (halved, quartic)},
    }
    assert board.minimisers == pytest.approx({name: best[2, 4] for name, best in theirs.items()}, abs=1e-5)


def test_an_agent_that_keeps_its_whole_loss_models_the_others_by_their_tangents():
    bowl, centre = np.array([1, 3]), np.array([2, -1])
    board = SurrogateBoard(
        Losses(lambda w: bowl * (w - centre) ** 2 / 2, lambda w: bowl * (w - centre), bowl)
    )
    board.agent, board.point, board.tau = 1, 1, 2
    best = minimize_scalar(lambda v: 1.5 * (v + 1) ** 2 - (v - 1) + (v - 1) ** 2).x
    assert board.minimisers == pytest.approx({"partial": best, "full": -1.5}, abs=1e-6)


def test_the_race_is_train_next_at_the_boards_tau():
    board = SurrogateBoard(FIT, halved, step=0.1, **SMALL)
    board.tau = 40
    assert "Press Race" in board.caption()
    expected = train_next(FIT, SMALL["graph"], halved, 3, step=0.1, tau=40)
    np.testing.assert_allclose(board.runs["halved"].weights, expected.weights)
    assert f"halved {expected.cost[-1]:.4g}" in board.scene["html"]


@pytest.mark.parametrize(
    ("mine", "said"),
    [
        (lambda share, w: share.hessian(w), r"AttributeError in line \d+, in <lambda>: .*hessian"),
        (lambda share, w: None, "must return Quadratic"),
        (lambda share, w: Quadratic(share.gradient(w), np.ones(2)), "curvature has shape"),
        (lambda share, w: Quadratic(share.gradient(w) / 2, 1), "slope at w is"),
        (lambda share, w: Quadratic(share.gradient(w), -1e6), "no lowest point"),
        (lambda share, w: Quadratic(share.gradient(w), np.nan), "not finite"),
        (lambda share, w: lambda v: 1 / 0, "ZeroDivisionError in line"),
    ],
)
def test_a_faulty_surrogate_is_named_and_the_others_go_on(mine, said):
    board = SurrogateBoard(FIT, mine, **SMALL)
    assert re.match(f"⚠ mine: .*{said}", board.caption())
    assert list(board.runs) == ["partial", "full"] and "full" in board.minimisers


def test_one_undo_takes_back_a_whole_slide():
    board = SurrogateBoard()
    board.point = 1
    for power in "012":
        board.handle(Gesture("set", "tau", value=power, sliding=True))
    assert board.tau == 4
    board.handle(Gesture("press", "undo"))
    assert (board.point, board.tau) == (1, 0.5)


@pytest.mark.parametrize(("name", "value"), [("point", 4), ("point", np.nan), ("tau", 0), ("agent", 1)])
def test_a_bad_value_is_refused_and_changes_nothing(name, value):
    board = SurrogateBoard()
    with pytest.raises(ValueError, match=f"{name} must be"):
        setattr(board, name, value)
    assert board.drawing == board.example


def test_too_large_a_problem_is_refused():
    with pytest.raises(ValueError, match="takes 500 weights"):
        SurrogateBoard(NeuralRegression(X, X[:, 0], hidden=(200,)))


@pytest.mark.slow
def test_on_the_starter_table_full_linearisation_gives_up_first(tmp_path):
    write_starters(tmp_path)
    problem = NeuralRegression(*read_csv(tmp_path / "samples.csv", "alcohol")[:2], hidden=(4,))
    board = SurrogateBoard(problem, lambda share, w: Quadratic(share.gradient(w), 2 * share.curvature(w)))
    while len(board.runs) == 3:
        board.tau /= 2
    assert list(board.runs) == ["partial", "mine"] and board.caption().startswith("⚠ full: ")
