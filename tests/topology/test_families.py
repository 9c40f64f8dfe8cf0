import json
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from course_lib import topology

KNOWN = [
    (topology.ring(7), 2 - 2 * np.cos(2 * np.pi / 7)),
    (topology.torus(3, 5), 2 - 2 * np.cos(2 * np.pi / 5)),
    (topology.torus(1, 2), 2),
    (topology.hypercube(4), 2),
    (topology.star(6), 1),
    (topology.complete(5), 5),
    (topology.barbell(8), 3 - np.sqrt(7)),
]


@pytest.mark.parametrize("graph, lambda2", KNOWN)
def test_connectivity_matches_the_closed_form(graph, lambda2):
    topology.check_graph(graph)
    assert list(graph) == list(range(len(graph)))
    assert len({pos for _, pos in graph.nodes(data="pos")}) == len(graph)
    assert np.linalg.eigvalsh(topology.laplacian(graph))[1] == pytest.approx(lambda2)


@pytest.mark.parametrize("family", [topology.geometric, topology.erdos_renyi])
def test_random_graphs_are_seeded_and_connected(family):
    graphs = [family(12, 0.35, seed) for seed in (0, 0, 1, 2, 3)]
    assert all(map(nx.is_connected, graphs))
    assert graphs[0].edges == graphs[1].edges != graphs[2].edges
    with pytest.raises(ValueError, match="connected: raise the"):
        family(12, 0.001)


def test_geometric_links_are_the_near_pairs():
    graph = topology.geometric(15, 0.4)
    for (u, here), (v, there) in combinations(graph.nodes(data="pos"), 2):
        assert graph.has_edge(u, v) == (np.hypot(*np.subtract(here, there)) <= 0.4)


def test_the_papers_graphs_have_the_reference_connectivity():
    reference = json.loads((Path(__file__).parents[1] / "decentralized/matcha_graphs.json").read_text())
    for name, known in zip(topology.paper_names()[:3], reference["graphs"][:3], strict=True):
        lambda2 = np.linalg.eigvalsh(topology.laplacian(topology.paper(name)))[1]
        assert lambda2 == pytest.approx(known["budgets"][-1]["lambda2"], abs=1e-5)


@pytest.mark.parametrize("name", topology.paper_names())
def test_the_papers_graphs_are_as_named_and_split(name):
    graph = topology.paper(name)
    split, degree = graph.graph["matchings"], max(degree for _, degree in graph.degree)
    assert nx.is_connected(graph) and name.startswith(f"{len(graph)} nodes")
    assert "degree" not in name or name.endswith(f"degree {degree}")
    assert all(nx.is_matching(graph, set(matching)) for matching in split)
    assert len(split) == degree and sum(map(len, split)) == graph.number_of_edges()


@pytest.mark.parametrize("graph", [topology.star(6), topology.barbell(7), topology.backbone("Abilene")])
def test_no_constant_beats_the_best_and_the_gap_is_the_rate(graph):
    L, W = topology.laplacian(graph), topology.best_constant(graph)
    search = minimize_scalar(lambda a: -topology.spectral_gap(np.eye(len(L)) - a * L), bounds=(0, 1))
    assert topology.spectral_gap(W) == pytest.approx(-search.fun, abs=1e-4)
    x = np.random.default_rng(0).normal(size=len(W))
    for _ in range(300):
        x = W @ (x - x.mean()) / np.std(x)
    assert np.std(x) == pytest.approx(1 - topology.spectral_gap(W))


def test_gap_is_zero_without_a_path_and_needs_a_mixing_matrix():
    assert topology.spectral_gap(topology.metropolis(nx.Graph([(0, 1), (2, 3)]))) == 0
    with pytest.raises(ValueError, match="Column 0 of W sums to 1.5"):
        topology.spectral_gap([[1, 0], [0.5, 0.5]])
    with pytest.raises(TypeError, match="not a graph"):
        topology.spectral_gap(topology.ring(4))
