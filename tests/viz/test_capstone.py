"""The capstone's titles state findings, so they must follow from the data."""

import networkx as nx
import numpy as np
import pytest

from course_lib.decentralized.timetables import Turn
from course_lib.decentralized.timing import TimedRun
from course_lib.viz.decentralized.capstone import (
    Result,
    bit_rate,
    finish_line,
    on_a_line,
    slow_links,
    winners,
)
from course_lib.viz.decentralized.timed_training import against_the_model, step_parts

NEVER = np.inf


def results(**seconds):
    return {name: Result(i, ["a try"], 0, np.array(each)) for i, (name, each) in enumerate(seconds.items())}


@pytest.mark.parametrize(
    ("a", "b", "title"),
    [
        ([4, 6, 8], [1, 2, NEVER], "First: b, in 2 s, 3.0× sooner than a"),
        ([2.1, 2.1, 2.1], [2, 2, 2], "First: b, in 2 s, about level with a"),
        ([0.1 + 0.2] * 3, [0.3] * 3, "First: a, in 300 ms, about level with b"),
        ([4, 6, 8], [1, NEVER, NEVER], "Only a reaches the target, in 6 s"),
        ([NEVER] * 3, [NEVER] * 3, "No method reaches the target"),
    ],
)
def test_the_median_decides_and_every_seed_is_drawn(a, b, title):
    picture = finish_line(results(a=a, b=b))
    ax = picture.axes[0]
    assert picture.alt.startswith(title) and picture.png()
    x = np.concatenate([dots.get_offsets()[:, 0] for dots in ax.collections[:2]])
    assert np.all((ax.get_xlim()[0] < x) & (x < ax.get_xlim()[1]))
    assert np.sum(x == ax.get_xticks()[-1]) == (a + b).count(NEVER)


def test_the_map_gives_each_method_its_share_and_nobody_the_rest():
    t, u = np.meshgrid([1e-6, 1e-5, 1e-4, 1e-3], [8e-9, 8e-8])
    race = results(a=[np.where(t < 5e-4, t, NEVER)], b=[np.where(t < 5e-4, 5e-5, NEVER)])
    picture = winners(t, u, {"Here": race}, home=(1e-5, 8e-9))
    assert "a 50%, b 25%" in picture.alt and picture.png()
    assert [tick.get_text() for tick in picture.axes[0].get_yticklabels()] == ["100 Mbit/s", "1 Gbit/s"]
    assert bit_rate(1e-6) == "8 Mbit/s"


def test_rounding_does_not_choose_the_winner_on_the_map():
    t, u = np.meshgrid(np.logspace(-6, -3, 20), [8e-9, 8e-8])
    race = results(a=[0.1 * t + 0.2 * t], b=[0.3 * t])
    assert "time: a 100%." in winners(t, u, {"Here": race}, home=(1e-5, 8e-9)).alt


def test_islands_and_shared_links_are_counted():
    graph = nx.path_graph(4)
    nx.set_node_attributes(graph, "Town", "city")
    assert "fall into 2 islands" in slow_links(graph, [(2, 1)]).alt
    assert "carries 2 each way" in on_a_line([Turn(((0, 2), (2, 0), (1, 3), (3, 1)))]).alt


def timed(label, loss, predicted, measured):
    steps = np.arange(3)
    return TimedRun(label, steps, loss, steps, steps, predicted * steps, measured * steps[:, None])


def test_the_quickest_steps_need_not_reach_the_loss_first():
    picture = against_the_model([timed("hasty", [2, 1.5, 1], 1, 2), timed("sure", [2, 0.9, 0.5], 1, 3)])
    assert "2.00× to 3.00× the prediction" in picture.alt and "First to loss 1: sure" in picture.alt


def test_a_saved_run_with_no_loss_and_no_prediction_is_still_drawn():
    assert against_the_model([timed("blank", [np.nan] * 3, 0, 0)]).png()


def test_the_largest_error_is_named():
    picture = step_parts({"computing": 8, "waiting": 0}, {"computing": 9, "waiting": 3})
    assert "1.50× the prediction; the largest error is in waiting" in picture.alt
