"""Marking one answer, adding up marks, and making an exercise."""

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from scipy import sparse

from course_lib.comm import collectives
from course_lib.homework import Homework, Question, mark, once_answered
from course_lib.homework.communication import trial
from course_staff.release.authoring import exercise

CASES = [{"p": p} for p in (2, 4, 8, 16)]


def check_bcast(answer, case):
    p = case["p"]
    run = trial(lambda comm: answer(comm, np.full(4, comm.rank + 1.0)), p)
    run.expect([np.ones(4)] * p, "Did it get rank 0's array?")
    run.within("Let every rank that has it pass it on.", rounds=np.log2(p))
    return run.draw


def linear(comm, x):
    for other in range(1, comm.size) if comm.rank == 0 else []:
        comm.Send(x, other)
    if comm.rank:
        comm.Recv(x, 0)
    return x


def spin(comm, x):
    while True:
        try:
            sum(range(100))
        except Exception:
            continue


def test_a_correct_linear_broadcast_gets_part_marks_and_is_told_why():
    result = mark(check_bcast, linear, CASES, 8)
    assert result.points == 2 + 1 + 1 + 1
    assert "With p = 4: the result is right, but it takes 3 rounds where 2 are enough" in result.message
    assert "4 ranks" in result.picture.alt


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (
            collectives.bcast_tree,
            "calls course_lib.comm.collectives.broadcast_reduce_scatter_gather.bcast_tree",
        ),
        (lambda comm, x: linear(comm, x) if comm.size < 16 else comm.bcast(x), "calls comm.bcast"),
        (lambda comm, x: comm.Send(x, comm.rank ^ 1), "deadlocks"),
        (lambda comm, x: x, "With p = 2: rank 1 returned [2. 2. 2. 2.], and should return [1. 1. 1. 1.]"),
        (lambda comm, x: 1 / 0, "ZeroDivisionError"),
        (spin, "stopped after 2 s"),
    ],
)
def test_answers_that_earn_nothing(answer, words):
    result = mark(check_bcast, answer, CASES, 8, seconds=2 if answer is spin else 60)
    assert (result.points, result.verdict) == (0, "not yet")
    assert words in result.message


def test_extra_credit_replaces_the_lowest_mark_only_when_it_is_higher():
    hw = Homework("hw", "", 1, (Question("q1", ""), Question("q2", ""), Question("q3", "", extra=True)))
    assert hw.points == 20
    assert hw.total({"q1": 4, "q2": 9, "q3": 7}) == 16
    assert hw.total({"q1": 8, "q2": 9, "q3": 7}) == 17
    assert hw.total({"q1": None, "q2": 9, "q3": 7}) == 9  # an unmarked answer is not the lowest


def half_done(x):
    x.sort()
    raise NotImplementedError


def test_once_answered_hides_only_blanks(capsys):
    with once_answered():
        raise NotImplementedError
    assert "Not attempted" in capsys.readouterr().out
    with pytest.raises(NotImplementedError, match="sparse"), once_answered():
        sparse.eye_array(2) + 1
    with once_answered():
        half_done([1])
    assert "still has a blank at line" in capsys.readouterr().out
    with pytest.raises(KeyError), once_answered():
        raise KeyError


def test_an_exercise_keeps_nothing_of_the_solution(tmp_path):
    def make(*cells):
        nbformat.write(new_notebook(cells=list(cells)), tmp_path / "hw.ipynb")
        return exercise(tmp_path / "hw.ipynb")

    block = "{0}### BEGIN SOLUTION\n{0}{1}\n{0}### END SOLUTION"
    code = new_code_cell("def f():\n" + block.format("    ", "return secret"))
    code.outputs = [nbformat.v4.new_output("stream", text="secret")]
    text = make(
        code, new_code_cell(block.format("", "n = secret")), new_markdown_cell(block.format("", "secret"))
    )
    assert "secret" not in text
    assert "raise NotImplementedError" in text and "n = None" in text
    for broken in ("### BEGIN SOLUTION\nsecret", "## begin solution\nsecret\n## end solution"):
        with pytest.raises(ValueError, match="cell 1: each"):
            make(new_code_cell(broken))
