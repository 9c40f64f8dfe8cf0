import networkx as nx
import numpy as np
import pytest

from course_lib import topology
from course_lib.decentralized import matcha, mixing, networks, step_sizes
from course_lib.decentralized._training.matrices import product

ONE_WAY = nx.DiGraph([("a", "b"), ("b", "c"), ("c", "d"), ("d", "a"), ("a", "c")])


def links(W):
    return nx.from_numpy_array(W.T, create_using=nx.DiGraph)


def test_sinkhorn_is_doubly_stochastic_on_exactly_the_edges_and_the_diagonal():
    W = networks.sinkhorn(ONE_WAY)
    np.testing.assert_allclose([W.sum(axis=0), W.sum(axis=1)], 1, atol=1e-12)
    np.testing.assert_array_equal(W.T > 0, nx.to_numpy_array(ONE_WAY) + np.eye(4) > 0)


def test_sinkhorn_names_an_edge_on_no_cycle():
    with pytest.raises(ValueError, match="'d' → 'e' lies on no cycle"):
        networks.sinkhorn(nx.DiGraph([*ONE_WAY.edges, ("d", "e")]))


@pytest.mark.parametrize(("p", "period"), [(3, 2), (8, 2), (8, 3), (8, 7)])
def test_the_one_way_ring_is_connected_only_over_its_period(p, period):
    scheme = networks.one_way_ring(p, period)
    Ws = [round.W for round in scheme.first(period)]
    assert not any(nx.is_weakly_connected(links(W)) for W in Ws)
    assert nx.is_strongly_connected(links(sum(Ws)))
    networks.check_assumptions(scheme, 30, period)
    with pytest.raises(ValueError, match=f"not strongly connected over the period of {period - 1}"):
        networks.check_assumptions(scheme, 30, period - 1)


def test_sampled_puts_metropolis_weights_on_the_links_that_matcha_draws():
    graph = nx.barbell_graph(3, 1)
    plan = matcha.plan(graph, 0.4)
    for ours, drawn in zip(
        networks.sampled(graph, plan, 2).first(20), mixing.sampled(graph, plan, 2).rounds()
    ):
        active = nx.from_numpy_array((drawn.W != 0) & ~np.eye(7, dtype=bool))
        np.testing.assert_allclose(ours.W, topology.metropolis(active))


def test_graphs_in_a_list_are_matched_by_node_not_by_order():
    first, second = networks.as_scheme([nx.path_graph("abc"), nx.path_graph("bca")]).first(2)
    assert first.W[0, 2] == 0 and second.W[0, 1] == 0 and second.W[0, 2] > 0


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ([[0.5, 0.5], [0.2, 0.8]], "not doubly stochastic: column"),
        ([[0.5, 0.2], [0.5, 0.8]], "not doubly stochastic: row"),
        ([np.full((2, 2), 0.5), [[1.5, -0.5], [-0.5, 1.5]]], "At step 1, W has the negative weight"),
        ([[0, 1], [1, 0]], "zero diagonal"),
        (nx.Graph([(0, 1), (2, 3)]), "disconnected .agents 0 and 2"),
        ([nx.path_graph(3), nx.path_graph(4)], "differ in size"),
        ([nx.path_graph(3), nx.path_graph("abc")], "different nodes"),
        ([], "empty"),
    ],
)
def test_the_assumption_that_fails_is_named(graph, message):
    with pytest.raises(ValueError, match=message):
        networks.check_assumptions(graph, 10)


def test_the_sparse_product_is_the_dense_one():
    (round,) = networks.as_scheme(nx.cycle_graph(100, nx.DiGraph)).first(1)
    x = np.random.default_rng(0).normal(size=(100, 3))
    np.testing.assert_allclose(product(round)(x), round.W @ x, atol=1e-14)


def test_the_gap_of_a_directed_ring_is_the_known_one():
    gap, limit = step_sizes.gap_and_limit(networks.as_scheme(nx.cycle_graph(12, nx.DiGraph)))
    assert gap == pytest.approx(1 - np.cos(np.pi / 12), rel=1e-4)
    assert 0 < limit < gap
