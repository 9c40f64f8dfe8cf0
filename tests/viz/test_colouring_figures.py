import pytest

from course_lib.topology.colouring import steps
from course_lib.viz.decentralized.colouring import read_links, step_by_step


@pytest.mark.parametrize("text", [" 3-1, 0 – 1  9-2", "[(3, 1), (0, 1), (9, 2)]", "3 -> 1; 0 -> 1; 9 -> 2"])
def test_links_are_read_in_order_however_they_are_typed(text):
    assert read_links(text) == [(3, 1), (0, 1), (9, 2)]


@pytest.mark.parametrize(
    ("text", "cause"), [("", "at least one"), ("1-1", "different"), ("1-10", "0 to 9"), ("0-1 1-0", "twice")]
)
def test_bad_links_are_explained(text, cause):
    with pytest.raises(ValueError, match=cause):
        read_links(text)


def test_a_triangle_is_put_off_and_then_finished_by_a_fan():
    history = list(steps(read_links("1-2 2-3 3-1")))
    assert "put off" in step_by_step(history, 3).alt
    assert "by the fan" in step_by_step(history, 99).alt


def test_a_merge_is_a_step_of_its_own():
    history = list(steps(read_links("0-1 0-2 0-3 1-2")))
    alt = step_by_step(history, 99).alt
    assert "merge into" in alt and "Colours at the end: 3" in alt
