import pytest

from course_lib.viz.cyclades.conflicts import parse


@pytest.mark.parametrize("text", ["ab bc cd", "ab, bc, cd", "ab,bc,cd", " ab  bc cd "])
def test_a_word_is_an_update(text):
    access, names = parse(text)
    assert names == list("abcd") and access.toarray().tolist() == [[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1]]


def test_commas_inside_words_are_refused():
    with pytest.raises(ValueError, match="no commas"):
        parse("a,b b,c c,d")
