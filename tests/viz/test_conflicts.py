import pytest

from course_lib.viz.cyclades.conflicts import parse


@pytest.mark.parametrize("text", ["ab bc cd", "ab, bc, cd", "ab,bc,cd", " ab  bc cd ", "ba,\ncb,\ndc,\n"])
def test_a_word_is_an_update(text):
    access, names = parse(text)
    assert names == list("abcd") and access.toarray().tolist() == [[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1]]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("a,b b,c c,d", "no commas"),
        ("a, b  b, c", "no commas"),
        ("a,b, b,c", "no commas"),
        ("ab; bc", "'ab;' holds ';'"),
        ("a-b b-c", "'a-b' holds '-'"),
        ("Ab bc", "'Ab' holds 'A'"),
        ("w0 w1", "'w0' holds '0'"),
        ("alice bob", "'bob' has b twice"),
        (" ", "a word for each update"),
        ("- -", "a word for each update"),
    ],
)
def test_a_typing_mistake_is_named(text, why):
    with pytest.raises(ValueError, match=why):
        parse(text)
