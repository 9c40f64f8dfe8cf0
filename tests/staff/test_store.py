from pathlib import Path

import pytest

from course_lib.homework._marking.results import Marked, Score
from course_staff.grading import store

VERSION_1 = (Path(__file__).parent / "fixtures" / "stored_result_v1.json").read_text()
MARKED = Marked(
    {
        "q1": Score(7.5, "not yet", "Too many rounds.", png="AAAA", alt="A timeline."),
        "q2": Score(None, "written", text="Café"),
    },
    ["cell 7 was stopped after 30 s"],
)


@pytest.fixture
def saved(tmp_path):
    store.prepare(tmp_path, "hw1")
    store.save(tmp_path, "101", "abc", MARKED)
    (path,) = (tmp_path / store.FOLDER).glob("*.json")
    return path


def test_a_result_holds_only_for_its_student_and_key(tmp_path, saved):
    assert store.load(tmp_path, "101", "abc") == MARKED
    assert store.load(tmp_path, "101", "abd") is None
    assert store.load(tmp_path, "102", "abc") is None


def test_version_1_is_still_read(tmp_path, saved):
    saved.write_text(VERSION_1)
    assert store.load(tmp_path, "101", "abc") == MARKED


@pytest.mark.parametrize("text", ["", "[]", "{}", VERSION_1[:90], '{"version": 1, "marked": {"scores": 3}}'])
def test_a_damaged_result_is_marked_again(tmp_path, saved, text):
    saved.write_text(text)
    assert store.load(tmp_path, "101", "abc") is None


def test_a_newer_version_and_another_homework_are_refused(tmp_path, saved):
    saved.write_text('{"version": 2}')
    with pytest.raises(ValueError, match="newer version"):
        store.load(tmp_path, "101", "abc")
    with pytest.raises(ValueError, match="holds the marks for hw1"):
        store.prepare(tmp_path, "hw2")
