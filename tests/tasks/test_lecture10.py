from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from course_lib.tasks import lecture10


def ones_on_the_whole_diagonal(matching, p):
    L = np.eye(p)
    for u, v in matching:
        L[u, v] = L[v, u] = -1
    return L


@pytest.mark.parametrize(
    ("check", "answer", "hint"),
    [
        (lecture10.matching_laplacian, ones_on_the_whole_diagonal, "sits out"),
        (lecture10.matching_laplacian, lambda matching, p: np.ones((p, p)), "puts -1"),
        (lecture10.matching_laplacian, lambda matching, p: None, "shape"),
        (lecture10.fool_greedy, "4-5 5-6 6-7 7-8 8-9 9-4", "opposite"),
        (lecture10.fool_greedy, "4-5 5-6 6-4", "six links"),
        (lecture10.fool_greedy, [(4, 5)], "one string"),
        (lecture10.tournament, lambda p: [[(u, (j - u) % p) for u in range(p)] for j in range(p)], "twice"),
        (lecture10.tournament, lambda p: [[pair] for pair in combinations(range(p), 2)], "5 are enough"),
        (lecture10.tournament, lambda p: [[(0, 1)]], "meets 0 times"),
    ],
)
def test_a_wrong_answer_is_told_why(check, answer, hint):
    feedback = check(answer)
    assert feedback.verdict == "not yet"
    assert hint in feedback.message


def test_networkx_may_build_the_laplacian():
    def by_networkx(matching, p, in_order=True):
        graph = nx.Graph(matching)
        graph.add_nodes_from(range(p))
        return nx.laplacian_matrix(graph, range(p) if in_order else None)

    assert lecture10.matching_laplacian(by_networkx).verdict == "correct"
    assert "nodelist" in lecture10.matching_laplacian(lambda *case: by_networkx(*case, False)).message
