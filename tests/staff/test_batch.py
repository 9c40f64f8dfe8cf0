import csv
import signal
import subprocess
import sys
import threading
import tracemalloc
import zipfile
from types import SimpleNamespace

import pytest

from course_lib.homework import Homework, Question, load
from course_lib.homework._marking import notebook
from course_lib.homework._marking.results import Marked, Score
from course_staff.grading import batch, reports
from course_staff.release.authoring import SOLUTIONS, exercise

HOMEWORK = Homework("hw9", "A trial", 1, (Question("q1", "Code", "f", print, [1]), Question("q2", "Prose")))


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def course(tmp_path, monkeypatch):
    """Three students, and a stand-in marker that gives each the points written in their file."""
    folder, out, hidden = tmp_path / "in", tmp_path / "out", tmp_path / "hidden" / "hw9.py"
    folder.mkdir(), hidden.parent.mkdir()
    hidden.write_text("def cases(rng): return {}")
    for points, name in enumerate(["al", "bo", "cy"], 1):
        (folder / f"{name}.ipynb").write_text(str(points))
    calls = []

    def mark(path, *_):
        calls.append(path.stem)
        code = Score(float(path.read_text()), "not yet", png="PICTURE0")
        return Marked({"q1": code, "q2": Score(None, "written", text="Because.")})

    def grade(out=out, **options):
        calls.clear()
        return batch.grade(HOMEWORK, folder, out, **{"seed": 1, "solutions": tmp_path, "jobs": 1, **options})

    monkeypatch.setattr(notebook, "mark_notebook", mark)
    return SimpleNamespace(folder=folder, out=out, hidden=hidden, calls=calls, grade=grade, mark=mark)


@pytest.fixture
def no_figure(monkeypatch):
    monkeypatch.setattr(reports, "write_summary", lambda *_: None)


def test_every_student_gets_a_row(course):
    (course.folder / "bo.ipynb").write_text("this makes the marker raise")
    (course.folder / "di.pdf").write_text("")
    summary = course.grade()
    assert len(table(course.out / "grades.csv")) == 4
    assert "base64,PICTURE0" in (course.out / "feedback" / "al.html").read_text(encoding="utf-8")
    assert "bo.ipynb: The grader failed" in summary and "di.pdf is not a notebook" in summary


def test_only_what_changed_is_marked_again(course, no_figure):
    course.grade()
    assert "3 had not changed" in course.grade() and not course.calls
    (course.folder / "bo.ipynb").write_text("9")
    course.grade()
    assert course.calls == ["bo"]
    options = {}
    for change in ({"seed": 2}, {"seconds": 5}, {"megabytes": 999}, {}):
        if not change:
            course.hidden.write_text("def cases(rng): return {'q1': [2]}")
        course.grade(**(options := options | change))
        assert len(course.calls) == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_stops_its_markers_and_resumes(course, no_figure, monkeypatch, number):
    stopped = threading.Event()

    def stuck(path, *_):
        if path.stem == "al":
            return course.mark(path)
        stopped.wait(0.2)
        signal.pthread_kill(threading.main_thread().ident, number)
        stopped.wait(20)
        return Marked({"q1": Score(0, "not yet", "The kernel died.")})

    monkeypatch.setattr(notebook, "mark_notebook", stuck)
    monkeypatch.setattr(notebook, "stop_all", stopped.set)
    with pytest.raises(KeyboardInterrupt):
        course.grade()
    assert stopped.is_set()
    monkeypatch.setattr(notebook, "mark_notebook", course.mark)
    course.grade()
    assert course.calls == ["bo", "cy"]


def test_jobs_run_at_once(course, no_figure, monkeypatch):
    together = threading.Barrier(3, timeout=20)
    monkeypatch.setattr(notebook, "mark_notebook", lambda path, *_: (together.wait(), course.mark(path))[1])
    course.grade(jobs=3)
    assert sorted(course.calls) == ["al", "bo", "cy"]


def test_pictures_do_not_pile_up_in_memory(course, no_figure, monkeypatch):
    for number in range(40):
        (course.folder / f"s{number}.ipynb").write_text("1")
    size = 400_000
    monkeypatch.setattr(notebook, "mark_notebook", lambda *_: Marked({"q1": Score(1, "", png="A" * size)}))
    tracemalloc.start()
    try:
        course.grade()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20 * size


def test_output_inside_the_submissions_is_not_marked(course, no_figure):
    for name in ("marks", "marks", "again"):
        assert "3 submissions" in course.grade(course.folder / name)
    with pytest.raises(ValueError, match="folder of its own"):
        course.grade(course.folder)


@pytest.mark.parametrize(
    "options", [{"jobs": 0}, {"seconds": 0}, {"seed": -1}, {"column": "x"}, {"gradebook": __file__}]
)
def test_bad_options_fail_before_any_marking(course, options):
    with pytest.raises(ValueError):
        course.grade(**options)
    assert not course.calls and not course.out.exists()


@pytest.mark.slow
def test_from_canvas_to_canvas(tmp_path):
    (solution,) = SOLUTIONS.glob("hw1_*.ipynb")
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("doejane_1_10_hw1.ipynb", exercise(solution))
        archive.write(solution, "doejane_1_11_hw1-1.ipynb")
        archive.writestr("roerich_LATE_2_12_hw1.ipynb", exercise(solution))
        archive.writestr("poepat_3_13_hw1.ipynb", "{ cut off")
    (tmp_path / "export.csv").write_text(
        "Student,ID,Section,Homework 1 (77)\n"
        f"    Points Possible,,,{load('hw1').points}\n"
        '"Doe, Jane",1,A,\n"Roe, Rich",2,A,\n"Poe, Pat",3,A,\n'
    )
    main = "import sys; from course_lib.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", main, "grade", "hw1", "in.zip", "--out=out", "--gradebook=export.csv"]
    first = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=400)
    assert first.returncode == 0, first.stderr
    assert "poepat_3_13_hw1.ipynb" in first.stdout

    sheet = tmp_path / "out" / "written.csv"
    lines = table(sheet)
    for line in lines:
        if line["student_id"] == "1":
            line.update(points=load("hw1")[line["question"]].points, comment="Clearly argued.")
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, lines[0])
        writer.writeheader(), writer.writerows(lines)
    second = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=400)
    assert "2 had not changed" in second.stdout, second.stderr
    marks = {line["ID"]: line["Homework 1 (77)"] for line in table(tmp_path / "out" / "canvas.csv")}
    assert (float(marks["1"]), float(marks["2"]), marks["3"]) == (load("hw1").points, 0, "")
    pages = [path.read_text(encoding="utf-8") for path in (tmp_path / "out" / "feedback").glob("*.html")]
    assert len(pages) == 3 and sum("Clearly argued." in page for page in pages) == 1
