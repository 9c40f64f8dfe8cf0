import networkx as nx
import numpy as np
import pytest
from matplotlib.collections import LineCollection

from course_lib import topology
from course_lib.viz.decentralized.matcha import (
    critical_links,
    rho_methods,
    worst_and_rest,
)


def links(picture):
    return [each for each in picture.axes[0].collections if isinstance(each, LineCollection)]


def test_names_stay_text():
    graph = nx.star_graph(["$a_$", "US$ 5 $^", r"$\nothing$", "two\nlines", 100 * "long"])
    picture = critical_links(graph, dict.fromkeys(graph.edges, 1.0))
    names = {text.get_text().replace(r"\$", "$") for text in picture.axes[0].texts}
    assert picture.png() and {"$a_$", r"$\nothing$", "two lines"} <= names and max(map(len, names)) <= 24


@pytest.mark.parametrize("pos", [None, "1,2", ("1", "2"), (0, 1, 2), (np.nan, 0)], ids=str)
def test_a_graph_with_an_unusable_position_is_laid_out(pos):
    graph = nx.path_graph("abc")
    nx.set_node_attributes(graph, {"a": (0, 0), "b": (1, 1), "c": pos}, "pos")
    ends = [lines.get_segments() for lines in links(critical_links(graph, dict.fromkeys(graph.edges, 1.0)))]
    assert np.shape(ends) == (1, 2, 2, 2) and np.isfinite(ends).all()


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
