"""The titles of lecture 13's figures follow their data."""

import networkx as nx
import numpy as np
import pytest

from course_lib.decentralized import History, baselines
from course_lib.problems import NeuralRegression, datasets, diabetes
from course_lib.viz.next.surrogates import arrivals, pruned, scoreboard


def test_a_seed_that_never_arrives_counts_against_partial():
    steps = {"quick": [100, 150, np.inf], "slow": [100, 170, np.inf], "never": [10, np.inf, np.inf]}
    assert "in 1 of 3 cases" in arrivals(steps, 500).alt


def test_only_exact_zeros_count_as_pruned():
    problem = datasets.problem("diabetes", hidden=(2,))
    w = np.full(problem.parameters, 1e-9)
    w[:3] = 0
    assert f"3 of all {len(w)} weights" in pruned(problem, w, list("abcdefghij")).alt


def test_the_scoreboard_can_show_one_measure():
    problem, ring = datasets.problem("diabetes", hidden=()), nx.cycle_graph(4)
    runs = {name: [getattr(baselines, name)(problem, ring, 30)] for name in ("alone", "descent")}
    (ax,) = scoreboard(runs, only="disagreement").axes
    assert ax.get_title("left") == "Lowest final disagreement: descent"
    np.testing.assert_allclose(ax.lines[0].get_ydata(), runs["alone"][0].disagreement[1:])


def run_of(steps, cost, seconds_per_step=1.0, bytes_per_step=1):
    steps, cost = np.array(steps), np.array(cost, dtype=float)
    seconds, nbytes = seconds_per_step * steps, bytes_per_step * steps
    return History(np.zeros((2, 1)), cost, cost, cost, seconds, 0.1, 1.0, steps=steps, nbytes=nbytes)


@pytest.mark.parametrize(
    "by, title",
    [
        ("steps", "Lowest final cost U: careful"),
        ("time", "Lowest cost U after 2 s: hasty"),
        ("bytes", "Lowest cost U after 20 B: hasty"),
    ],
)
def test_the_scoreboard_compares_at_equal_spending_and_needs_no_test_set(by, title):
    runs = {"careful": [run_of([0, 10, 20], [9, 4, 1], 1, 8)], "hasty": run_of([0, 10, 20], [9, 7, 5], 0.1)}
    picture = scoreboard(runs, by)
    assert picture.axes[0].get_title("left") == title and len(picture.axes) == 3
    with pytest.raises(ValueError, match="test="):
        scoreboard(runs, by, only="test error")


def test_seeds_are_compared_at_the_same_steps():
    (ax,) = scoreboard({"a": [run_of([0, 2], [9, 5]), run_of([0, 1, 2], [9, 8, 3])]}, only="cost U").axes
    assert ax.lines[0].get_xydata().tolist() == [[2, 4]]


def test_pruning_is_shown_without_a_test_set():
    problem = NeuralRegression(*diabetes(), hidden=(2,))
    assert "cost 442.0" in pruned(problem, np.zeros(problem.parameters), list("abcdefghij")).alt
