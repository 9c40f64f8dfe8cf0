import math

import networkx as nx
import numpy as np
import pytest

from course_lib.comm import collectives, simulate
from course_lib.viz.comm import trees


def run(algorithm, p):
    return simulate(lambda comm: algorithm(comm, np.ones(4)), ranks=p)


@pytest.mark.parametrize("p", [2, 5, 8, 13])
def test_the_rounds_of_a_broadcast_form_a_shallow_tree(p):
    steps = trees.rounds(run(collectives.bcast_tree, p))
    assert len(steps) == math.ceil(math.log2(p))
    assert nx.is_arborescence(nx.DiGraph([pair for pairs in steps for pair in pairs]))


def test_the_cube_ends_with_the_sum_on_the_root():
    values = [3, 1, 4, 1, 5, 9, 2, 6]
    assert f"{{0: {sum(values)}}}" in trees.flattening(run(collectives.reduce_tree, 8), values).alt
    with pytest.raises(ValueError, match="2, 4 or 8"):
        trees.cube(run(collectives.reduce_tree, 3), values[:3], 0)


def test_the_title_compares_the_others_with_the_fastest():
    picture = trees.time_against_ranks([2, 4], {"a": [1, 2], "b": [1, 6], "c": [1, 3]})
    assert "c takes 1.5× and b takes 3.0× as long as a" in picture.alt
