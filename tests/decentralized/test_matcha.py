import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from course_lib import topology
from course_lib.decentralized import matcha

REFERENCE = json.loads(Path(__file__).with_name("matcha_graphs.json").read_text())["graphs"]
GRAPHS = {
    "pair": nx.path_graph(2),
    "star": nx.star_graph(7),
    "complete": nx.complete_graph(7),
    "barbell": nx.barbell_graph(5, 2),
    "grid": nx.grid_2d_graph(3, 4),
    "backbone": topology.backbone("Goodnet"),
}
each_graph = pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)


def laplacians(graph, plan):
    parts = (nx.compose(nx.create_empty_copy(graph), nx.Graph(matching)) for matching in plan.matchings)
    return np.array([nx.laplacian_matrix(part, list(graph)).toarray() for part in parts], dtype=float)


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: case["name"])
def test_the_papers_graphs(case):
    graph = nx.Graph(edge for matching in case["matchings"] for edge in matching)
    for row in case["budgets"]:
        plan = matcha.plan(graph, row["budget"], case["matchings"])
        assert plan.lambda2 == pytest.approx(row["lambda2"], abs=2e-6)
        # The best probabilities need not be unique, so α and ρ may differ a little.
        assert plan.rho == pytest.approx(row["rho"], abs=2e-3)
        assert plan.alpha == pytest.approx(row["alpha"], abs=1e-2)


@each_graph
@pytest.mark.parametrize("budget", [0.1, 0.6])
def test_both_stages_agree_with_cvxpy(graph, budget):
    import cvxpy as cp

    plan = matcha.plan(graph, budget)
    parts, n = laplacians(graph, plan), len(graph)
    centre = np.eye(n) - 1 / n
    q, s = cp.Variable(len(parts)), cp.Variable()
    expected = sum(q[j] * part for j, part in enumerate(parts))
    limits = [q >= 0, q <= 1, cp.sum(q) <= budget * len(parts), expected + 1 / n >> s * centre]
    assert plan.lambda2 == pytest.approx(cp.Problem(cp.Maximize(s), limits).solve("CLARABEL"), rel=1e-5)

    # The paper's semidefinite program, in which β stands for α².
    q = plan.probabilities
    mean, variance = np.tensordot(q, parts, 1), np.tensordot(q * (1 - q), parts, 1)
    alpha, beta, rho = cp.Variable(), cp.Variable(), cp.Variable()
    moment = centre - 2 * alpha * mean + beta * (mean @ mean + 2 * variance)
    problem = cp.Problem(cp.Minimize(rho), [alpha**2 <= beta, moment << rho * np.eye(n)])
    assert plan.rho == pytest.approx(problem.solve("SCS", eps=1e-8), abs=1e-6)


@pytest.mark.parametrize("name", ["star", "complete", "backbone"])
def test_rho_agrees_with_sampled_steps(name):
    graph = GRAPHS[name]
    plan, n = matcha.plan(graph, 0.4), len(graph)
    active = np.random.default_rng(0).random((20_000, len(plan.matchings))) < plan.probabilities
    mixing = np.eye(n) - plan.alpha * np.tensordot(active, laplacians(graph, plan), 1)
    moment = (mixing @ mixing).mean(axis=0)
    assert plan.rho == pytest.approx(np.linalg.norm(moment - 1 / n, 2), abs=0.005)


@each_graph
@pytest.mark.parametrize("budget", [1e-12, 1e-4, 0.5, 1 - 1e-6, 1 - 1e-12, 1])
def test_plans_keep_to_the_budget_and_beat_equal_probabilities(graph, budget):
    plan = matcha.plan(graph, budget)
    assert ((plan.probabilities >= 0) & (plan.probabilities <= 1)).all()
    assert plan.probabilities.mean() <= budget * (1 + 1e-12)
    assert plan.lambda2 / budget >= nx.laplacian_spectrum(graph)[1] * (1 - 1e-6)
    assert 0 <= plan.rho < 1
    assert plan.weights == dict.fromkeys(graph.edges, plan.alpha)


@each_graph
def test_budget_one_is_the_best_constant_weight(graph):
    plan, spectrum = matcha.plan(graph, 1), nx.laplacian_spectrum(graph)
    assert (plan.probabilities == 1).all()
    assert plan.alpha == pytest.approx(2 / (spectrum[1] + spectrum[-1]), rel=1e-6)


def test_a_long_path_with_tiny_connectivity():
    plan = matcha.plan(nx.path_graph(100), 0.5)
    assert plan.lambda2 == pytest.approx(1 - np.cos(np.pi / 100), rel=1e-3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        *(({"budget": budget}, "budget must be") for budget in (0, -1, 1.5, float("nan"), "half")),
        ({"method": "fast"}, "method must be"),
        ({"graph": nx.empty_graph(2)}, "disconnected"),
        ({"graph": nx.empty_graph(1)}, "2 to 1,000 nodes"),
        ({"graph": nx.path_graph(1001)}, "2 to 1,000 nodes"),
        ({"graph": nx.star_graph(400)}, "too many"),
        ({"matchings": [(0, 1), (1, 2)]}, "lists of edges"),
        ({"matchings": [[(0, 1)], [(0, 2)]]}, "not in the graph"),
        ({"matchings": [[(0, 1)], [(1, 2)], [(1, 0)]]}, "twice"),
        ({"matchings": [[(0, 1), (1, 2)]]}, "shares a node"),
        ({"matchings": [[(0, 1)], [], [(1, 2)]]}, "empty"),
        ({"matchings": [[(0, 1)]]}, "in no matching"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        matcha.plan(**{"graph": nx.path_graph(3), **arguments})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"graph": nx.star_graph(400)}, "400 or more matchings"), ({"costs": {(0, 2): 1}}, "not an edge")],
)
def test_what_can_be_refused_at_once_is_refused_before_the_colouring(monkeypatch, arguments, cause):
    monkeypatch.delattr(topology, "matchings")
    with pytest.raises(ValueError, match=cause):
        matcha.plan(**{"graph": nx.path_graph(3), **arguments})


def test_the_limit_counts_the_matchings_and_not_only_the_degree():
    path = nx.path_graph(400)
    with pytest.raises(ValueError, match="399 or more matchings"):
        matcha.plan(path, matchings=[[edge] for edge in path.edges])
