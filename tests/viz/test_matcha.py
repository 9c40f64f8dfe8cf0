import networkx as nx
import numpy as np
import pytest
from matplotlib.collections import LineCollection

from course_lib import topology
from course_lib.decentralized import matcha
from course_lib.viz.decentralized.matcha import (
    critical_links,
    plan_map,
    rho_curve,
    rho_methods,
    trade_off,
    worst_and_rest,
)
from course_lib.viz.decentralized.topology import matching_map

GRAPH = topology.backbone("Abilene")


def links(picture):
    return [each for each in picture.axes[0].collections if isinstance(each, LineCollection)]


def test_the_map_shows_every_link_and_city():
    split = topology.matchings(GRAPH)
    picture = matching_map(GRAPH, split)
    assert [len(lines.get_segments()) for lines in links(picture)] == list(map(len, split))
    assert set(GRAPH) <= {text.get_text() for text in picture.axes[0].texts}


@pytest.mark.parametrize("graph", [nx.empty_graph(1), nx.grid_2d_graph(2, 3), nx.complete_graph(32)], ids=str)
def test_graphs_without_geography_are_drawn_too(graph):
    picture = matching_map(graph, topology.matchings(graph))
    assert picture.png() and f"{graph.number_of_edges()} links" in picture.alt


def test_names_stay_text():
    graph = nx.star_graph(["$a_$", "US$ 5 $^", r"$\nothing$", "two\nlines", 100 * "long"])
    plans = [matcha.plan(graph, budget) for budget in (0.5, 1)]
    for picture in (
        matching_map(graph, topology.matchings(graph)),
        trade_off(graph, plans, plans[0]),
        critical_links(graph, dict.fromkeys(graph.edges, 1.0)),
    ):
        names = {text.get_text().replace(r"\$", "$") for text in picture.axes[0].texts}
        assert picture.png() and {"$a_$", r"$\nothing$", "two lines"} <= names and max(map(len, names)) <= 24


@pytest.mark.parametrize("pos", [None, "1,2", ("1", "2"), (0, 1, 2), (np.nan, 0)], ids=str)
def test_a_graph_with_an_unusable_position_is_laid_out(pos):
    graph = nx.path_graph("abc")
    nx.set_node_attributes(graph, {"a": (0, 0), "b": (1, 1), "c": pos}, "pos")
    ends = [lines.get_segments() for lines in links(matching_map(graph, topology.matchings(graph)))]
    assert np.shape(ends) == (2, 1, 2, 2) and np.isfinite(ends).all()


def test_a_rho_close_to_one_is_not_rounded_to_it():
    vanilla = matcha.plan(nx.path_graph(150), 1)
    assert "ρ = 0.99956;" in rho_curve([vanilla], vanilla).alt  # cos²(π / 150)


def test_likelier_matchings_are_wider():
    plan = matcha.plan(GRAPH, 0.5)
    widths = [lines.get_linewidth()[0] for lines in links(plan_map(GRAPH, plan))]
    np.testing.assert_array_equal(np.argsort(widths), np.argsort(plan.probabilities))


def test_the_current_plan_is_marked():
    plans = [matcha.plan(GRAPH, budget) for budget in (1, 0.2, 0.5)]
    picture = trade_off(GRAPH, plans, plans[1])
    assert picture.axes[1].lines[-1].get_xydata().tolist() == [[0.2, plans[1].rho]]
    assert picture.png() and f"ρ = {plans[1].rho:.3f}" in picture.alt


def test_the_periodic_line_is_the_rho_of_that_scheme():
    vanilla, n = matcha.plan(GRAPH, 1), len(GRAPH)
    mixing = np.eye(n) - vanilla.alpha * topology.laplacian(GRAPH)
    expected = np.linalg.norm(0.3 * mixing @ mixing + 0.7 * np.eye(n) - 1 / n, 2)
    line = rho_curve([vanilla], vanilla).axes[0].lines[1]
    assert np.interp(0.3, *line.get_data()) == pytest.approx(expected)


def test_the_curve_needs_the_full_budget():
    plan = matcha.plan(GRAPH, 0.5)
    with pytest.raises(ValueError, match="budget 1"):
        rho_curve([plan], plan)


def test_the_most_critical_link_is_named():
    assert "link 1–2 loses 90%" in critical_links(nx.path_graph(3), {(0, 1): 0.1, (1, 2): 0.9}).alt


def test_each_panel_is_compared_with_its_own_vanilla():
    curves = {"one": {"MATCHA": [0.9, 0.7, 0.8]}, "many": {"MATCHA": [0.9, 0.7, 0.6]}}
    alt = rho_methods([0.1, 0.5, 1], curves).alt
    assert "one: vanilla's ρ at budget 0.5" in alt and "many: vanilla's ρ at budget 1" in alt


def test_each_experiment_names_the_plan_that_ends_lower():
    shares = {"flat": np.array([0.6, 0.6]), "steep": np.array([0.1, 0.8])}
    experiments = {"Once": {"flat": [1, 0.1], "steep": [1, 0.4]}, "Always": {"flat": [1, 6], "steep": [1, 3]}}
    assert [ax.get_title("left") for ax in worst_and_rest(shares, experiments).axes] == [
        "Worst pattern: flat is lower\nOn average: steep is lower",
        "Once:\nflat ends 4.0× lower",
        "Always:\nsteep ends 2.0× lower",
    ]


def test_no_link_of_the_small_graph_passes_near_another_node():
    graph = topology.paper("8 nodes")
    place = {node: np.array(pos) for node, pos in graph.nodes(data="pos")}
    for u, v in graph.edges:
        others = np.array([place[node] for node in graph if node not in (u, v)])
        assert np.linalg.norm(np.linspace(place[u], place[v])[:, None] - others, axis=2).min() > 0.3
