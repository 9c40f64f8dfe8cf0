"""Data in any units train as well as standardised data, and data that are near 1 stay as they are."""

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.datasets import load_wine
from sklearn.preprocessing import StandardScaler

from course_lib.decentralized import mixing, train_next, train_sgd
from course_lib.problems import Classification, NeuralRegression, datasets, digits, read_csv, standardise

RNG = np.random.default_rng(0)
Z = RNG.normal(size=(150, 3))
T = Z[:, 0] + np.sin(Z[:, 1])


def test_a_column_that_is_constant_up_to_rounding_becomes_zero():
    shares = RNG.dirichlet(np.ones(3), 100)
    total = shares.sum(axis=1)
    X = np.column_stack([total, 1e9 * total, np.full(100, 0.1), 1e-20 * shares[:, 0], 1e6 + shares[:, 0]])
    assert np.ptp(total) > 0 and not standardise(X)[:, :3].any()
    np.testing.assert_allclose(standardise(X)[:, 2:], StandardScaler().fit_transform(X)[:, 2:], atol=1e-8)
    assert not standardise(X + 1, like=X)[:, :3].any()


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units_do_not_overflow(unit):
    np.testing.assert_allclose(standardise(unit * Z), standardise(Z))


@pytest.mark.parametrize("surrogate", ["partial", "full"])
@pytest.mark.parametrize(
    "X, y",
    [
        (Z * [1e3, 1e-3, 1] + 2000, 1e5 * T + 1e6),
        (Z * [1e-3, 1, 1], T),
        (Z / 50 + 0.5, T),
        (Z, T / 1000),
        (Z, T + 300),
    ],
    ids=["everything", "one small input", "narrow shares", "small target", "distant target"],
)
def test_next_predicts_in_the_users_own_units(X, y, surrogate):
    problem = NeuralRegression(X[:120], y[:120], test=(X[120:], y[120:]))
    run = train_next(problem, nx.cycle_graph(4), surrogate, 60, every=60)
    error = np.mean((problem.predict(run.weights.mean(axis=0), X[120:]) - y[120:]) ** 2)
    assert run.test_error[-1] == pytest.approx(error) and error < 0.1 * y.var()


def test_loss_gradient_and_shares_describe_one_function():
    X, y = 50 * Z + 7, np.column_stack([1e4 * T, T - 90])
    problem, plain = NeuralRegression(X, y, (2,)), NeuralRegression(standardise(X), standardise(y), (2,))
    w = problem.initial_weights()
    assert problem.loss(w) == plain.loss(w)
    np.testing.assert_allclose(problem.gradient(w), approx_fprime(w, problem.loss), atol=1e-3)
    parts = problem.share(3).gradients(np.tile(w, (3, 1)))
    np.testing.assert_allclose(parts.sum(axis=0) + 2 * problem.l2 * w, problem.gradient(w))
    np.testing.assert_array_equal(problem.predict(w, problem.X), problem.predict(w))


def test_a_file_with_text_labels_trains_by_default(tmp_path):
    wine = load_wine()
    rows = np.column_stack([wine.data, wine.target_names[wine.target]])
    header = ",".join([*wine.feature_names, "cultivar"])
    np.savetxt(tmp_path / "wine.csv", rows, "%s", ",", header=header, comments="")
    X, y, _ = read_csv(tmp_path / "wine.csv", "cultivar")
    problem, ring = Classification(X[::2], y[::2], test=(X[1::2], y[1::2])), nx.cycle_graph(4)
    for run in train_sgd(problem, mixing.vanilla(ring), 100), train_next(problem, ring, "full", 100):
        assert np.mean(problem.predict(run.weights[0], X[1::2]) == y[1::2]) > 0.9


def test_the_courses_own_data_are_left_alone():
    X, y, *_ = digits()
    turned = (X - X.mean(axis=0)) @ np.linalg.qr(RNG.normal(size=(64, 64))).Q
    problems = [Classification(*pair) for pair in [(X, y), (X[:16], y[:16]), (turned, y)]]
    problems += [datasets.problem(name) for name in datasets.names()]
    problems.append(NeuralRegression(X, np.eye(10)[y]))
    assert not any(each.input_scaling or getattr(each, "target_scaling", None) for each in problems)


def test_scores_between_0_and_1_are_not_taken_for_pixels():
    assert Classification(0.5 + Z / 8, T > 0).input_scaling


def test_the_choice_can_be_overruled():
    raw = NeuralRegression([[100], [300]], [1, 2], hidden=(), standardise=False)
    assert raw.predict([2, 1]).tolist() == [201, 601]
    forced = NeuralRegression([[0], [1]], [1, 2], hidden=(), standardise=True)
    assert forced.predict([1, 0]).tolist() == [1, 2] and forced.loss([1, 0]) == forced.l2
