"""Wrong answers to lecture 14's tasks are told why, and the engine that it builds does arithmetic."""

import re
from pathlib import Path

import nbformat
import numpy as np
import pytest

from course_lib import rewrite as rw
from course_lib.tasks import lecture14


@pytest.mark.parametrize(
    ("check", "answer", "hint"),
    [
        (lecture14.divide_rule, lambda g, z, a, b: (1 / b, -z / b), "multiplies by g"),
        (lecture14.divide_rule, lambda g, z, a, b: (g / b, g * z / b), "sign"),
        (lecture14.divide_rule, lambda g, z, a, b: g / b, "two numbers"),
        (lecture14.unbroadcast, lambda g, shape: g.sum(axis=0), "keepdims"),
        (lecture14.unbroadcast, lambda g, shape: g.mean(axis=0, keepdims=True), "do not average"),
        (lecture14.merge_key, lambda name, inputs: (name, *inputs), "in order"),
        (lecture14.merge_key, lambda name, inputs: (name, *sorted(inputs)), "matters to sub"),
        (lecture14.merge_key, lambda name, inputs: [name, *inputs], "tuple"),
    ],
)
def test_a_wrong_answer_is_told_why(check, answer, hint):
    feedback = check(answer)
    assert feedback.verdict == "not yet" and hint in feedback.message


def test_the_hint_on_a_sign_is_true_where_it_is_given():
    assert "larger a makes a / b larger" in lecture14.divide_rule(lambda g, z, a, b: (-g / b, 0)).message
    wrong_below_zero = lecture14.divide_rule(lambda g, z, a, b: (g / b, -g * abs(z / b)))
    assert "larger b makes a / b larger" in wrong_below_zero.message


@pytest.fixture(scope="module")
def engine():
    """The notebook's own `Node`, `evaluate` and `backward`, with task 1 solved and nothing drawn."""
    cells = nbformat.read(next(Path(__file__).parents[2].glob("notebooks/14_*.ipynb")), 4).cells
    names = {"np": np, "rw": rw}
    for cell in cells:
        if cell.source.startswith("<details>") and "def divide_rule" in cell.source:
            exec(cell.source.split("```")[1].removeprefix("python"), names)
        elif re.search(r"class Node|def evaluate|def backward", cell.source):
            exec(re.split(r"\n\n\n(?=tiny =|values =|print)", cell.source)[0], names)
    return names


@pytest.mark.parametrize("formula", ["w / x", "2 * w", "-w", "-w / (2 * x)", "1 / (1 - w) + (3 + x) * w / 2"])
@pytest.mark.parametrize("kind", ["Node", "rw.scalar"])
def test_the_students_engine_does_arithmetic(engine, kind, formula):
    w, x = map(eval(kind, engine), "wx")
    f = eval(f"lambda w, x: {formula}")
    values = engine["evaluate"](cost := f(w, x), w=2, x=4)
    assert values[cost] == pytest.approx(f(2, 4))
    assert engine["backward"](cost, values)[w] == pytest.approx((f(2 + 1e-6, 4) - f(2 - 1e-6, 4)) / 2e-6)
    with pytest.raises(AssertionError, match="Add 'pow' to FORWARD"):
        engine["evaluate"](cost**2, w=2, x=4)
