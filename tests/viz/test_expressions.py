"""Drawings of computation graphs can be read, and say what they leave out."""

from itertools import combinations

import pytest

from course_lib import rewrite as rw
from course_lib.viz._toolkit.layers import layered
from course_lib.viz.expressions import draw_graph


def texts(picture):
    return [text.get_text() for text in picture.axes[0].texts]


def test_arrows_point_down_and_boxes_do_not_overlap():
    X, U, v = rw.matrix("X"), rw.matrix("U"), rw.vector("v")
    nodes = rw.toposort(rw.grad(rw.sum((rw.tanh(X @ U) @ v) ** 2), [U, v]))
    widths = {node: len(node.label) / 10 for node in nodes}
    place = layered({node: node.inputs for node in nodes}, widths).place
    assert all(place[x][1] < place[node][1] for node in nodes for x in node.inputs)
    for a, b in combinations(nodes, 2):
        assert place[a][1] != place[b][1] or abs(place[a][0] - place[b][0]) > (widths[a] + widths[b]) / 2


def test_operands_lie_left_to_right():
    place = layered({"b": [], "a": [], "sub": ["a", "b"]}, {}).place
    assert place["a"][0] < place["b"][0]


def test_a_huge_graph_is_cut_short_and_says_so():
    z = rw.vector("v")
    for _ in range(2000):
        z = rw.tanh(z)
    picture = draw_graph(z)
    assert "2,000 operations" in picture.alt and "tanh(…)" in texts(picture)
    assert "of 2,001 nodes" in texts(picture)[-1] and len(texts(picture)) < 40


def test_marked_nodes_have_a_cue_besides_colour():
    z = rw.exp(rw.scalar("x"))
    assert "★ exp" in texts(draw_graph(z, added=[z]))
    with pytest.raises(TypeError, match="takes a variable"):
        draw_graph(3.0)
