"""Tasks and homework alike: blanks, a forgotten `return`, other forms, prints, and endless loops."""

import html
import signal
import sys
import time
from collections.abc import Callable
from decimal import Decimal

import numpy as np
import pytest
from scipy import sparse

from course_lib.comm import simulate
from course_lib.homework import Homework, Question
from course_lib.homework.communication import trial
from course_lib.tasks import Wrong, array, feedback, limits, number, task


def doubles(answer, case=3):
    if number(answer(case)) != 2 * case:
        raise Wrong("That is not double.")


def on_ranks(answer, case=2):
    trial(answer, case).expect(range(case), "Return the rank.")


@pytest.fixture(params=["task", "homework"])
def judge(request, monkeypatch):
    """Run a check as a lecture's task, or as a homework's self-check."""

    def run(check, answer, seconds=20):
        if request.param == "task":
            monkeypatch.setattr(feedback, "SECONDS", seconds)
            return task(lambda answer: check(answer) or "Yes.")(answer)
        return Question("q1", "", "f", check, [2, 3]).mark(answer, [2, 3], seconds, draw=False)

    return run


def blank(x):
    """A docstring is part of the blank."""
    raise NotImplementedError


def works_above_the_blank(x):
    x = 2 * x
    raise NotImplementedError


def works_below_the_blank(x):
    raise NotImplementedError
    y = 2 * x
    return y


def forgets(x):
    x *= 2


def forgets_in_one_branch(x):
    if x > 100:
        return 0


@pytest.mark.parametrize("answer", [blank, None, ...])
def test_an_untouched_blank_is_not_attempted(judge, answer):
    assert judge(doubles, answer).verdict == judge(on_ranks, answer).verdict == "not attempted"


@pytest.mark.parametrize(
    ("check", "answer", "words"),
    [
        (doubles, works_above_the_blank, "in works_above_the_blank: `raise NotImplementedError`. Replace"),
        (doubles, works_below_the_blank, "A blank is still there"),
        (doubles, lambda x: blank(x), "in blank: `raise NotImplementedError`"),
        (on_ranks, lambda comm: blank(comm), "in blank: `raise NotImplementedError`"),
        (doubles, forgets, "Is a `return` missing?"),
        (lambda answer, *_: doubles(lambda x: answer(x) or 0), forgets, "`forgets` has no `return`"),
        (doubles, forgets_in_one_branch, "Is a `return` missing?"),
        (lambda answer, *_: len(answer(3)), forgets_in_one_branch, "Is a `return` missing?"),
        (on_ranks, lambda comm: 0 if comm.rank == 0 else None, "Is a `return` missing?"),
        (doubles, lambda x: sparse.eye_array(2) + x, "NotImplementedError: adding a nonzero scalar"),
        (on_ranks, lambda comm: sparse.eye_array(2) + 1, "NotImplementedError: adding a nonzero scalar"),
        (doubles, lambda x: sys.exit(), "SystemExit"),
    ],
)
def test_anything_else_is_not_yet_and_is_told_why(judge, check, answer, words):
    said = judge(check, answer)
    assert said.verdict == "not yet" and words in said.message
    assert "course_lib" not in said.message


def test_no_return_is_asked_of_a_function_that_needs_none():
    @task
    def check(answer: Callable[..., None]):
        raise Wrong("Too early.")

    assert check(forgets).message == "Too early."


@pytest.mark.parametrize("form", [float, np.int8, np.float32, np.array, Decimal])
def test_a_number_in_any_form(form):
    assert task(lambda answer: doubles(answer) or "")(lambda x: form(2 * x)).verdict == "correct"


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("form", [list, tuple, iter, np.matrix, sparse.csr_array, sparse.coo_matrix])
def test_a_matrix_in_any_form(form):
    square = task(lambda answer: str((array(answer(), (2, 2), "") ** 2).tolist()))
    assert square(lambda: form([[1, 2], [3, 4]])).message == "[[1.0, 4.0], [9.0, 16.0]]"


def test_prints_are_shown_once_and_by_rank(judge, capsys):
    said = judge(on_ranks, lambda comm: print("I am", comm.rank, end="") or comm.rank)
    assert (said.verdict, said.printed) == ("correct", "[rank 0] I am 0\n[rank 1] I am 1")
    assert capsys.readouterr() == ("", "")


def test_prints_are_shown_after_an_error_and_stay_text():
    text = "<b>`a` & $x$</b>"
    said = task(doubles)(lambda x: print(text, "\x1b[2J\ud800", file=sys.stderr) or 1 / 0)
    assert repr(said).endswith(f"Your code printed:\n{text} ")
    assert f"<pre>{html.escape(text)} </pre>" in said._repr_html_()


def test_homework_shows_the_prints_of_the_failing_case_unless_it_is_hidden():
    question = Question("q1", "", "f", doubles, [2, 3])
    assert Homework("hw", "", 1, (question,)).check("q1", lambda x: print(x) or 4).printed == "3"
    assert question.mark(lambda x: print(x) or min(2 * x, 6), [2, 3, 77]).printed == ""
    assert question.mark(lambda x: x > 3 and print(x) or 2 * x, [2, 3, 77]).printed == ""


def spins(_):
    while True:
        pass


def catches(_):
    while True:
        try:
            sum(range(1000))
        except Exception:
            continue


def swallows(_):
    while True:
        try:
            sum(range(1000))
        except BaseException:
            continue


def swallows_twice(_):
    while True:
        try:
            swallows(_)
        except BaseException:
            continue


def chatters(_):
    print("start")
    while True:
        print("x" * 1000)


def sleeps(_):
    time.sleep(1e6)


def dozes(_):
    while True:
        time.sleep(0.01)


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    ("check", "answer"),
    [
        (check, f)
        for check in (doubles, on_ranks)
        for f in (spins, catches, swallows, swallows_twice, chatters)
    ]
    + [(doubles, dozes), (doubles, sleeps)],
)
def test_an_endless_loop_is_stopped_at_its_line_and_leaves_nothing_behind(judge, check, answer):
    def state():
        return sys.stdout, time.sleep, sys.gettrace(), sys.getprofile(), signal.getsignal(signal.SIGINT)

    before, said = state(), judge(check, answer, seconds=0.1)
    first = answer.__code__.co_firstlineno
    assert said.verdict == "not yet" and "stopped after 0.1 s" in said.message
    assert any(f"line {first + n}, in {answer.__name__}: `" in said.message for n in range(1, 6))
    assert ("on rank 0" in said.message) == (check is on_ranks)
    assert ("start" in said.printed and "more …" in said.printed) == (answer is chatters)
    assert len(said.printed) < 7000
    assert state() == before and simulate(lambda comm: comm.allreduce(1), 2).results == [2, 2]


def test_a_loop_that_fills_the_memory_is_stopped(judge, monkeypatch):
    def hoards(_):
        kept = []
        while len(kept) < 2000:
            kept.append(np.ones(10**5))

    monkeypatch.setattr(limits, "MEGABYTES", 50)
    assert "50 MB of memory, at line" in judge(doubles, hoards).message


def test_waiting_counts_for_less_than_computing(judge):
    assert judge(doubles, lambda x: time.sleep(0.25) or 2 * x, seconds=0.24).verdict == "correct"


@pytest.mark.parametrize("check", [doubles, on_ranks])
def test_an_interrupt_still_interrupts(judge, check):
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            judge(check, lambda _: signal.raise_signal(signal.SIGINT) or spins(_))
    finally:
        signal.signal(signal.SIGINT, usual)
