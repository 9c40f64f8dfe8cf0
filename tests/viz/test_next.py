from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from course_lib.decentralized import train_next
from course_lib.problems import Classification, NeuralRegression, diabetes
from course_lib.viz import next as next_viz


@pytest.fixture(scope="module")
def trained():
    problem = NeuralRegression(*diabetes(), hidden=(2,))
    return problem, train_next(problem, nx.cycle_graph(4), iterations=3, split="sorted", keep_path=True)


def test_the_race_reports_steps_and_time_to_a_cost_that_both_reach(trained):
    careful = replace(trained[1], cost=np.array([9.0, 4, 3, 2]), seconds=np.arange(4) * 0.05)
    hasty = replace(trained[1], cost=np.array([9.0, 7, 6, 5]), seconds=np.arange(4) * 0.01)
    picture = next_viz.race({"careful": careful, "hasty": hasty}, reference=1.0)
    assert [ax.get_title("left") for ax in picture.axes] == [
        "Steps to reach cost 5.0:\ncareful 1, hasty 3",
        "Time to reach cost 5.0:\ncareful 50 ms, hasty 30 ms",
    ]
    assert picture.png()


def test_the_agents_lines_start_together_and_then_part(trained):
    problem, run = trained
    for k, distinct in ((0, 1), (3, 4)):
        picture = next_viz.agents(problem, run, k, run.weights[0])
        assert len({tuple(line.get_ydata()) for line in picture.axes[0].lines[:4]}) == distinct
        assert f"Step {k}" in picture.alt and picture.png()


def test_a_step_that_was_not_kept_is_named(trained):
    problem, run = trained
    with pytest.raises(ValueError, match="keep_path=True"):
        next_viz.agents(problem, replace(run, path=None), 1, run.weights[0])
    with pytest.raises(ValueError, match="at most the run's 3 steps"):
        next_viz.agents(problem, run, 4, run.weights[0])


def test_a_run_that_is_seldom_measured_is_drawn_by_its_steps(trained):
    problem, ring = trained[0], nx.cycle_graph(4)
    dense, sparse = (train_next(problem, ring, "full", 60, every=n, keep_path=True) for n in (1, 20))
    left = next_viz.race({"full": sparse}, reference=200).axes[0]
    assert left.lines[0].get_xdata().tolist() == [0, 20, 40, 60] and left.get_title("left").endswith(
        "full 60"
    )
    ours, theirs = (next_viz.agents(problem, run, 40, dense.weights[0]).axes for run in (sparse, dense))
    assert np.array_equal(ours[0].lines[0].get_ydata(), theirs[0].lines[0].get_ydata())
    assert ours[1].lines[0].get_xdata()[-1] == 60 and ours[1].lines[1].get_ydata() == dense.disagreement[40]
    with pytest.raises(ValueError, match="choose 20 or 40"):
        next_viz.agents(problem, sparse, 30, dense.weights[0])


def test_classes_are_drawn_by_name_and_small_costs_keep_their_digits():
    problem = Classification([[10], [20], [80], [90]], ["$_$", "$_$", "dog", "dog"])
    run = train_next(problem, nx.path_graph(2), "full", 20, keep_path=True)
    picture = next_viz.agents(problem, run, 20, run.weights[0])
    right = problem.probabilities(run.weights[0])[range(4), [0, 0, 1, 1]]
    np.testing.assert_allclose(picture.axes[0].lines[0].get_ydata(), right.reshape(2, 2).mean(axis=1))
    assert [label.get_text() for label in picture.axes[0].get_xticklabels()] == [
        "$_$",
        "dog",
    ] and picture.png()
    assert "centralized 0.00123" in next_viz.race({"full": run}, reference=0.00123).alt
