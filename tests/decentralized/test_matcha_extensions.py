"""Link costs and the tuned method, against CVXPY and against ρ's definition."""

import itertools

import networkx as nx
import numpy as np
import pytest

from course_lib import topology
from course_lib.decentralized import matcha
from course_staff.bench.matcha import cvxpy_lambda2, fastest_averaging_rho

GRAPHS = {
    "pair": nx.path_graph(2),
    "star": nx.star_graph(4),
    "complete": nx.complete_graph(5),
    "barbell": nx.barbell_graph(4, 1),
    "grid": nx.grid_2d_graph(2, 4),
    "backbone": topology.backbone("Abilene"),
}
each_graph = pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)


def rho_by_enumeration(graph, plan):
    n, q = len(graph), plan.probabilities
    moment = np.zeros((n, n))
    for on in itertools.product([False, True], repeat=len(q)):
        step = nx.create_empty_copy(graph)
        step.add_weighted_edges_from(
            (*e, plan.weights[e]) for j in np.flatnonzero(on) for e in plan.matchings[j]
        )
        W = np.eye(n) - nx.laplacian_matrix(step).toarray()
        np.testing.assert_allclose(matcha.mixing_matrix(graph, plan, np.flatnonzero(on)), W, atol=1e-12)
        moment += np.where(on, q, 1 - q).prod() * W.T @ W
    return np.linalg.norm(moment - 1 / n, 2)


@each_graph
@pytest.mark.parametrize("budget", [1e-6, 0.2, 0.6, 1])
def test_tuned_is_within_budget_never_worse_and_honest_about_rho(graph, budget):
    costs = {next(iter(graph.edges)): 3.0}
    paper, tuned = (matcha.plan(graph, budget, method=method, costs=costs) for method in ("paper", "tuned"))
    assert tuned.alpha is None
    assert tuned.rho <= paper.rho
    for plan in (paper, tuned):
        assert ((plan.probabilities >= 0) & (plan.probabilities <= 1)).all()
        assert plan.delays @ plan.probabilities <= budget * plan.delays.sum() * (1 + 1e-9)
        assert plan.rho == pytest.approx(rho_by_enumeration(graph, plan), abs=1e-9)


@each_graph
def test_tuned_at_budget_1_is_the_fastest_linear_averaging(graph):
    assert 1 - matcha.plan(graph, 1, method="tuned").rho == pytest.approx(
        1 - fastest_averaging_rho(graph), rel=0.01
    )


@pytest.mark.parametrize("delay", [max, sum, lambda costs: 0.5 + max(costs) * len(costs) ** 0.5])
def test_costs_and_delay_functions_agree_with_cvxpy(delay):
    graph = topology.backbone("Goodnet")
    costs = {(v, u): km / 1000 for u, v, km in graph.edges(data="km")}
    plan = matcha.plan(graph, 0.3, costs=costs, delay=delay)
    assert plan.delays == pytest.approx(
        [delay([graph.edges[e]["km"] / 1000 for e in m]) for m in plan.matchings]
    )
    assert plan.lambda2 == pytest.approx(cvxpy_lambda2(graph, plan, "CLARABEL"), rel=1e-4)


def test_monte_carlo_and_periodic():
    plan = matcha.plan(GRAPHS["barbell"], 0.5, method="tuned")
    assert matcha.monte_carlo_rho(GRAPHS["barbell"], plan, 20_000) == pytest.approx(plan.rho, abs=0.005)
    assert matcha.periodic_rho(nx.cycle_graph(8), 0.5) == pytest.approx(0.77716, abs=1e-5)


def test_the_step_size_condition():
    assert [matcha.largest_learning_rate(rho, 2) for rho in (0, 0.01, 0.25)] == [0.5, 0.5, 0.125]


@pytest.mark.parametrize(
    ("costs", "words"),
    [
        ({(0, 5): 1}, "not an edge"),
        ({(0, 1): -1}, "cost of"),
        ({(0, 1): 0}, "above 0"),
        ([1], "must map edges"),
    ],
)
def test_bad_costs(costs, words):
    with pytest.raises(ValueError, match=words):
        matcha.plan(nx.path_graph(2), costs=costs)
