"""The titles of lecture 02's figures state what the data show."""

import pytest

from course_lib.comm import Deadlock, simulate
from course_lib.viz.comm.deadlock import wait_graph
from course_lib.viz.comm.permutations import benes_network, hypercube, permutation


@pytest.mark.parametrize(
    ("program", "ranks", "says", "label"),
    [
        (lambda comm: comm.recv(source=1 - comm.rank), 2, "2 ranks wait for each other", "in recv"),
        (lambda comm: comm.recv(source=0), 1, "rank 0 waits for itself", "in recv"),
        (lambda comm: comm.recv(source=(comm.rank + 1) % 100), 100, "100 ranks wait", "89 more"),
        (lambda comm: comm.rank == 70 and comm.recv(source=90), 100, "70 waits for rank 90", "90"),
    ],
)
def test_wait_graph_shows_the_cause(program, ranks, says, label):
    with pytest.raises(Deadlock) as caught:
        simulate(program, ranks)
    picture = wait_graph(caught.value)
    assert says in picture.alt
    assert label in [text.get_text() for text in picture.axes[0].texts]


def test_counts_in_titles():
    assert "2 cycles of length 3" in permutation([2, 3, 4, 5, 0, 1]).alt
    assert "48 links, none shared, with 0 of 20" in benes_network(range(8)).alt
    assert "XOR 4" in hypercube(3, 2).alt
    with pytest.raises(ValueError, match="below dimensions"):
        hypercube(3, 3)
