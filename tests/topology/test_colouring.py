from itertools import combinations

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course_lib import topology
from course_lib.topology.colouring import steps

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
pairs = st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=90)


def greedy_colours(graph):
    """How many colours NetworkX's greedy colouring takes for the links, in the order of `graph.edges`."""
    links = [frozenset(edge) for edge in graph.edges]
    clashes = nx.empty_graph(links)
    for node in graph:
        clashes.add_edges_from(combinations([frozenset(edge) for edge in graph.edges(node)], 2))
    return len(set(nx.greedy_color(clashes, lambda *_: links).values()))


def extra_matchings(graph):
    """Check the split with NetworkX, and return how many matchings it has beyond Δ."""
    split = topology.matchings(graph)
    assert all(matching and nx.is_matching(graph, set(matching)) for matching in split)
    edges = [frozenset(edge) for matching in split for edge in matching]
    assert len(edges) == graph.number_of_edges()
    assert set(edges) == set(map(frozenset, graph.edges))
    assert not any(nx.is_matching(graph, {*one, *other}) for one, other in combinations(split, 2))
    assert len(split) <= greedy_colours(graph)
    return len(split) - max((degree for _, degree in graph.degree), default=0)


@seeded
@given(pairs)
def test_any_graph_needs_at_most_one_extra(edges):
    assert extra_matchings(nx.Graph((u, v) for u, v in edges if u != v)) in (0, 1)


@seeded
@given(pairs)
def test_bipartite_graphs_need_no_extra(edges):
    assert extra_matchings(nx.Graph((("left", u), v) for u, v in edges)) == 0


@pytest.mark.parametrize("degree", [3, 4, 7, 12, 18])
def test_regular_graphs_where_colours_are_scarce(degree):
    for seed in range(20):
        assert extra_matchings(nx.random_regular_graph(degree, 20, seed=seed)) in (0, 1)


@pytest.mark.parametrize("graph", [nx.petersen_graph(), nx.cycle_graph(7), nx.complete_graph(21)], ids=str)
def test_graphs_known_to_need_the_extra(graph):
    assert extra_matchings(graph) == 1


def test_every_graph_of_up_to_seven_nodes():
    assert {extra_matchings(graph) for graph in nx.graph_atlas_g()} == {0, 1}


def test_every_backbone():
    assert {extra_matchings(topology.backbone(name)) for name in topology.backbone_names()} == {0, 1}


def test_a_triangle_with_a_tail_needs_no_extra():
    assert extra_matchings(nx.Graph([(0, 1), (0, 2), (0, 3), (1, 2)])) == 0


def test_two_colours_that_never_meet_are_merged():
    *_, before, after = steps([(0, 1), (0, 2), (0, 3), (1, 2)])
    assert [len(set(step.colours.values())) for step in (before, after)] == [4, 3]


def test_labels_do_not_change_the_split():
    graph = nx.petersen_graph()
    label = dict(enumerate(["a", (1, 2), 3.5, frozenset("x"), 0, "", -1, b"b", (), "z"]))
    expected = [[(label[u], label[v]) for u, v in matching] for matching in topology.matchings(graph)]
    assert topology.matchings(nx.relabel_nodes(graph, label)) == expected


def test_repeated_edges_are_one_link():
    assert topology.matchings(nx.MultiGraph([(0, 1), (1, 0), (1, 2)])) == [[(0, 1)], [(1, 2)]]


@seeded
@given(pairs, st.booleans())
def test_every_step_is_a_proper_colouring_and_the_last_is_the_result(edges, greedy):
    graph = nx.Graph((u, v) for u, v in edges[:40] if u != v)
    groups = {}
    for step in steps(list(graph.edges), greedy):
        groups = {c: {e for e in step.colours if step.colours[e] == c} for c in set(step.colours.values())}
        assert all(nx.is_matching(graph, group) for group in groups.values())
    assert sum(map(len, groups.values())) == graph.number_of_edges()
    if not greedy:
        assert set(map(frozenset, groups.values())) == set(map(frozenset, topology.matchings(graph)))
