from functools import partial
from itertools import islice, repeat

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import Ridge

from course_lib import topology
from course_lib.decentralized import Diverged, train_next
from course_lib.decentralized.next import next_iterates
from course_lib.decentralized.surrogates import full_linearisation, partial_linearisation
from course_lib.problems import NeuralRegression, diabetes, standardise

RING = nx.cycle_graph(4)
METHODS = pytest.mark.parametrize(
    ("surrogate", "blocks"), [("full", 1), ("partial", 1), ("partial", 4), ("partial", 8)]
)


def synthetic(hidden, l2=1.0, samples=150):
    rng = np.random.default_rng(0)
    X = standardise(rng.normal(size=(samples, 7)))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3] + 0.1 * rng.normal(size=samples)
    return NeuralRegression(X, standardise(y), hidden, l2)


def ridge_error(problem, history):
    ones = np.ones((len(problem.X), 1))
    model = Ridge(alpha=problem.l2, fit_intercept=False).fit(np.hstack([problem.X, ones]), problem.y)
    return np.abs(history.weights - model.coef_.T.ravel()).max()


@METHODS
@pytest.mark.parametrize(
    ("graph", "l2", "iterations"),
    [
        (nx.empty_graph(1), 1, 500),
        (RING, 0.01, 500),
        (nx.cycle_graph(8), 1000, 500),
        (nx.complete_graph(20), 1, 500),
        (nx.barbell_graph(4, 0), 1, 1000),
        (nx.cycle_graph(20), 10, 2000),
    ],
    ids=["alone", "ring 4", "ring 8", "complete 20", "barbell 8", "ring 20"],
)
def test_every_agent_reaches_the_ridge_solution(graph, l2, iterations, surrogate, blocks):
    problem = synthetic((), l2)
    history = train_next(problem, graph, surrogate, iterations, blocks, split="sorted", every=iterations)
    assert ridge_error(problem, history) < 1e-7


def test_partial_linearisation_solves_ill_conditioned_real_data_with_two_outputs():
    X, y = diabetes()
    problem = NeuralRegression(X, np.column_stack([y, y**2 - 1]), hidden=())
    assert ridge_error(problem, train_next(problem, RING, every=500)) < 1e-8


@pytest.mark.slow
@METHODS
@pytest.mark.parametrize("split", ["even", "sorted"])
@pytest.mark.parametrize(
    "graph", [RING, nx.cycle_graph(20), nx.barbell_graph(10, 0), nx.complete_graph(20)], ids=str
)
def test_defaults_bring_every_agent_most_of_the_way_to_the_centralized_cost(graph, split, surrogate, blocks):
    problem = NeuralRegression(*diabetes(), hidden=(4,))
    history = train_next(problem, graph, surrogate, blocks=blocks, split=split)
    best = minimize(problem.loss, problem.initial_weights(), jac=problem.gradient, method="L-BFGS-B").fun
    assert max(map(problem.loss, history.weights)) - best < 0.15 * (history.cost[0] - best)
    assert (np.diff(history.cost[250:]) < 1e-9).all()


@pytest.mark.parametrize("surrogate", ["full", "partial"])
def test_agents_agree_on_a_stationary_point_of_a_network(surrogate):
    problem = synthetic((2,), l2=10)
    history = train_next(problem, RING, surrogate, iterations=4000, split="sorted", every=4000)
    assert max(np.linalg.norm(problem.gradient(w)) for w in history.weights) < 1e-5
    assert history.disagreement[-1] < 1e-7


@pytest.mark.parametrize("surrogate", [full_linearisation, partial_linearisation])
def test_the_mean_of_y_is_always_the_mean_gradient(surrogate):
    problem = synthetic((3,))
    shares, mix = problem.share(6, "sorted"), partial(np.matmul, topology.metropolis(nx.barbell_graph(3, 0)))
    w, totals = np.array([problem.initial_weights(seed) for seed in range(6)]), []

    def watched(shares, w, total, tau):
        totals.append((total.mean(axis=0), shares.gradients(w).sum(axis=0)))
        return surrogate(shares, w, total, tau)

    list(islice(next_iterates(shares, w, 6, repeat(mix), watched, lambda k: 0.05, lambda k, w: 100), 30))
    assert len(totals) == 30
    np.testing.assert_allclose(*zip(*totals), atol=1e-10)


def test_history_describes_the_path_and_depends_on_the_seed_but_not_on_node_names():
    problem = synthetic((3,))
    history = train_next(problem, RING, iterations=9, keep_path=True)
    means = history.path.mean(axis=1)
    np.testing.assert_allclose(history.cost, [problem.loss(w) for w in means])
    np.testing.assert_allclose(history.stationarity, [np.linalg.norm(problem.gradient(w)) for w in means])
    np.testing.assert_allclose(history.disagreement**2, history.path.var(axis=1).sum(axis=1), atol=1e-15)
    np.testing.assert_allclose(
        train_next(problem, nx.cycle_graph("dcba"), iterations=9).weights, history.path[9]
    )
    assert not np.allclose(train_next(problem, RING, iterations=9, seed=1).weights, history.weights)


@pytest.mark.parametrize("surrogate", ["full", "partial"])
def test_divergence_says_what_to_change(surrogate):
    with pytest.raises(Diverged, match="diverged by step .* a step below 1 or a tau above 0"):
        train_next(synthetic((8,)), RING, surrogate, step=1, tau=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"graph": nx.cycle_graph(11)}, "11 agents cannot share 10 samples"),
        ({"graph": nx.empty_graph(3)}, "disconnected"),
        ({"surrogate": "half"}, "'partial' or 'full'"),
        ({"blocks": 9}, "at most the model's 8 parameters"),
        ({"blocks": 0}, "blocks must be"),
        ({"iterations": -1}, "iterations must be"),
        ({"split": "odd"}, "'even' or 'sorted'"),
        ({"step": 1.5}, "step must be"),
        ({"tau": 0}, "tau and l2 both 0"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        train_next(synthetic((), l2=0, samples=10), **{"graph": RING, **change})
