import pytest

from course_lib.viz.decentralized.colouring import read_links


@pytest.mark.parametrize("text", [" 3-1, 0 – 1  9-2", "[(3, 1), (0, 1), (9, 2)]", "3 -> 1; 0 -> 1; 9 -> 2"])
def test_links_are_read_in_order_however_they_are_typed(text):
    assert read_links(text) == [(3, 1), (0, 1), (9, 2)]


@pytest.mark.parametrize(
    ("text", "cause"), [("", "at least one"), ("1-1", "different"), ("1-10", "0 to 9"), ("0-1 1-0", "twice")]
)
def test_bad_links_are_explained(text, cause):
    with pytest.raises(ValueError, match=cause):
        read_links(text)
