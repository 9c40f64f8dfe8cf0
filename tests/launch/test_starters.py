import math

import networkx as nx
import numpy as np
from sklearn.datasets import load_wine

from course_lib import topology
from course_lib.comm import simulate_script
from course_lib.launch.starters import write_starters
from course_lib.problems import read_csv


def test_the_starters_are_read_as_what_they_were_made_from(tmp_path):
    write_starters(tmp_path / "mine")
    graph = topology.read(tmp_path / "mine/links.txt")
    assert nx.utils.edges_equal(graph.edges, nx.florentine_families_graph().edges)
    X, y, _ = read_csv(tmp_path / "mine/samples.csv", "alcohol")
    assert np.allclose(np.c_[y, X], load_wine().data)
    estimates = [simulate_script(tmp_path / "mine/program.py", p).output[0].split()[-1] for p in (1, 4)]
    assert estimates[0] != estimates[1] and abs(float(estimates[1]) - math.pi) < 0.03


def test_an_edited_starter_is_kept_and_a_deleted_one_comes_back(tmp_path):
    write_starters(tmp_path)
    (tmp_path / "links.txt").write_text("a b\n")
    (tmp_path / "program.py").unlink()
    write_starters(tmp_path)
    assert (tmp_path / "links.txt").read_text() == "a b\n" and (tmp_path / "program.py").exists()
