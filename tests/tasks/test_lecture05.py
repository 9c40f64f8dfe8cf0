"""Lecture 05's checks explain likely mistakes, and its files are kept, loaded and drawn."""

from dataclasses import replace

import numpy as np
import pytest

from course_lib.comm import Network, collectives, measure
from course_lib.tasks import lecture05
from course_lib.viz.comm import measurements as plot


@pytest.mark.parametrize(
    ("answer", "hint"),
    [
        (lambda s: s.max(axis=0).mean(), "use the median"),
        (lambda s: np.median(s.max(axis=1)), "axis 0"),
        (lambda s: np.median(s, axis=1).max(), "slowest rank first"),
        (lambda s: s.max(axis=0), "one number"),
    ],
)
def test_a_wrong_summary_is_told_why(answer, hint):
    said = lecture05.summarise(answer)
    assert said.verdict == "not yet" and hint in said.message


@pytest.mark.parametrize(
    ("answer", "hint"),
    [(7 * 102, "one lap"), (14 * 802, "n/p"), (16 * 102, "p − 1"), (14 * 102e-6, "seconds")],
)
def test_a_wrong_ring_time_is_told_why(answer, hint):
    said = lecture05.ring_time(answer)
    assert said.verdict == "not yet" and hint in said.message


def test_saving_keeps_earlier_files_and_loading_skips_a_damaged_one(tmp_path, capsys):
    first, second = measure.load(lecture05.EXAMPLE)[:2]
    folder = tmp_path / "measurements"
    for each in (first, second, second):
        lecture05.save_new(folder, "mine", [each])
    (folder / "broken.json").write_text("{")
    assert lecture05.load_folder(folder) == {"mine": [first], "mine-2": [second]}
    assert "broken.json" in capsys.readouterr().out


def test_the_example_is_real_and_can_stand_in_for_mpi():
    example = measure.load(lecture05.EXAMPLE)
    needed = {"ping-pong", "pickled", "unpinned", "one shared core", "allreduce_doubling", "local_work"}
    assert {each.label for each in example if each.ranks == 2} == needed
    assert not any(each.simulated for each in example)
    assert all(each.oversubscribed for each in example if each.ranks > each.machine.cores)


def test_the_two_hosts_bear_out_what_the_lecture_says_of_them():
    across = {each.label: each for each in measure.load(measure.TWO_HOSTS)}
    pingpong, allreduce = across["ping-pong"], across["allreduce_doubling"]
    assert pingpong.machine.hosts == 2 and not pingpong.oversubscribed
    assert 0.9e-6 < pingpong.median[-1] / pingpong.sizes[-1] < 1.5e-6  # 8 Mbit/s, and the headers
    inside = next(each for each in measure.load(lecture05.EXAMPLE) if each.label == "ping-pong")
    own, borrowed = (np.median(measure.errors(measure.fit(each), allreduce)) for each in (pingpong, inside))
    assert own < borrowed


def test_a_larger_machine_is_drawn_and_only_crowded_curves_are_marked():
    large = measure.collective(Network(), collectives.allreduce_doubling, sizes=[128, 1024], ranks=16)
    files = {"vm": measure.load(lecture05.EXAMPLE), "cluster": [replace(large, simulated=False)]}
    lines = plot.machines(files, "allreduce_doubling").axes[0].lines
    assert {line.get_label(): line.get_linestyle() for line in lines} == {
        "vm, 2 ranks": "-",
        "vm, 4 ranks (oversubscribed)": ":",
        "cluster, 16 ranks": "-",
    }
