"""The student edition, released from a small repository made for each test."""

import os
import re
import subprocess
import sys
import textwrap

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from course_lib import homework
from course_staff.release import edition as module
from course_staff.release.edition import release

CODE = """\
total = 0
for distance in powers_of_two_below(size):  # doubling
    total += exchange(partner=rank ^ distance, value=total)
return total
"""
PROSE = (
    "Every round halves the number of ranks that still wait, so the depth is the logarithm of their count."
)
HIDDEN = 'sizes = [{"ranks": int(p), "root": int(rng.integers(p))} for p in rng.integers(9, 40, 6)]\n'
WRONG = "pieces = [comm.recv(source=other) for other in range(size) if other != forgotten_root]\n"
EXERCISE, LECTURE = "exercises/hw1_sums.ipynb", "notebooks/01_one.ipynb"


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Week")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        nbformat.writes(new_notebook(cells=[new_code_cell(text)])) if path.suffix == ".ipynb" else text
    )


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = tmp_path / "full"
    files = {
        "run": "#!/bin/sh\necho started\n",
        "LICENSE": "MIT",
        "docs/student/start.md": "[a](../instructor/grading.md) [b](../../notebooks/02_two.ipynb)\n",
        "docs/instructor/grading.md": "# Staff",
        "course_lib/sums.py": "def f():\n    total = 0\n    return total\n",
        "course_lib/homework/sets/hw1.py": "",
        "course_lib/viz/_toolkit/board.js": "",
        "course_staff/cli.py": "",
        "docs/contributor/testing.md": "",
        "tests/test_sums.py": "",
        "notebooks/00_tour.ipynb": "0",
        LECTURE: "1",
        "notebooks/02_two.ipynb": "2",
        EXERCISE: "stale",
        "solutions/seed.txt": "7",
        "solutions/hidden/hw1.py": HIDDEN,
        "solutions/wrong/hw1.py": WRONG,
    }
    for name, text in files.items():
        write(root / name, text)
    block = "### BEGIN SOLUTION\n{}### END SOLUTION".format
    cells = [
        new_code_cell("def add(rank, size):\n" + textwrap.indent(block(CODE), "    ")),
        new_markdown_cell("**Answer to q2.**\n\n" + block(PROSE + "\n")),
    ]
    nbformat.write(new_notebook(cells=cells), root / "solutions/hw1_sums.ipynb")
    git(root, "init")
    commit(root)
    monkeypatch.setattr(module, "ROOT", root)
    monkeypatch.setattr(homework, "load", lambda name: homework.Homework(name, "Sums", 2, ()))
    return root


@pytest.fixture
def out(root):
    return root.parent / "student edition"


def test_only_the_allow_list_is_released(root, out):
    write(root / "course_lib/scratch.py", "")
    write(root / "notebooks/.ipynb_checkpoints/01_one-checkpoint.ipynb", CODE)
    ran = new_code_cell("1", outputs=[new_output("stream", text=CODE)], execution_count=1)
    nbformat.write(new_notebook(cells=[ran]), root / LECTURE)
    assert "course_lib/scratch.py" in release(out, 1)
    assert set(contents(out)) == {
        *(".course-files.json", ".gitignore", "LICENSE", "README.md", "run", "docs/student/start.md"),
        *("course_lib/sums.py", "course_lib/viz/_toolkit/board.js", "notebooks/00_tour.ipynb", LECTURE),
    }
    assert nbformat.read(out / LECTURE, 4).cells[0].outputs == []
    assert subprocess.check_output([out / "run"]) == b"started\n"
    assert (out / "docs/student/start.md").read_text() == "a b\n"


def test_later_weeks_keep_work_and_earlier_ones_delete_nothing(root, out):
    release(out, 1)
    write(out / LECTURE, "my notes")
    release(out, 2)
    assert "NotImplementedError" in (out / EXERCISE).read_text()
    assert "my notes" in (out / LECTURE).read_text()
    write(out / EXERCISE, CODE)
    before = contents(out)
    assert "Warning" in release(out, 0)
    assert contents(out) == before


def test_modules_that_the_course_has_dropped_go_unless_they_were_edited(root, out):
    release(out, 2)
    write(out / "course_lib/sums.py", "mine")
    git(root, "rm", "course_lib/sums.py", "course_lib/viz/_toolkit/board.js", "notebooks/00_tour.ipynb")
    before = contents(out).keys()
    assert "Removed 1 outdated file." in release(out, 1)
    assert before - contents(out).keys() == {"course_lib/viz/_toolkit/board.js"}


def test_a_student_can_pull_a_correction_over_unsaved_work(root, out):
    release(out, 1)
    git(out, "init")
    commit(out)
    git(out.parent, "clone", out, "clone")
    clone = out.parent / "clone"
    write(clone / LECTURE, "my notes")
    write(root / LECTURE, "corrected")
    release(out, 2)
    commit(out)
    git(clone, "pull", "--ff-only")
    assert "my notes" in (clone / LECTURE).read_text()
    assert "corrected" in (clone / "notebooks/01_one.new.ipynb").read_text()
    assert (clone / EXERCISE).is_file() and os.access(clone / "run", os.X_OK)
    assert "Nothing has changed" in release(out, 2)


@pytest.mark.parametrize("name", ["course_lib/sums.py", LECTURE, "docs/student/start.md"])
@pytest.mark.parametrize(
    "pasted",
    [
        textwrap.indent(CODE, "\t\t"),
        textwrap.indent(CODE, "# "),
        CODE.replace("  # doubling", ""),
        textwrap.fill(PROSE, 30),
        HIDDEN,
        WRONG,
    ],
)
def test_a_pasted_solution_stops_the_release(root, out, name, pasted):
    write(root / name, pasted)
    with pytest.raises(ValueError, match=f"{name} repeats solutions/"):
        release(out)
    assert not out.exists()


def test_a_checkpoint_left_in_the_students_repository_stops_the_release(out):
    write(out / "exercises/.ipynb_checkpoints/hw1-checkpoint.ipynb", CODE)
    git(out, "init")
    with pytest.raises(ValueError, match="hw1-checkpoint.ipynb repeats"):
        release(out)
    assert not (out / "run").exists()


def test_the_project_arrives_with_lecture_16(root, out, monkeypatch):
    monkeypatch.setattr(homework, "load", homework.question.load)
    for name in (
        "notebooks/16_capstone.ipynb",
        "course_lib/homework/sets/project.py",
        "docs/student/start.md",
    ):
        write(root / name, "# Title")
    write(root / "solutions/project_race.ipynb", "### BEGIN SOLUTION\nprogram = 1\n### END SOLUTION")
    commit(root)
    shipped = {"exercises/project_race.ipynb", "course_lib/homework/sets/project.py"}
    release(out, 15)
    assert not shipped & contents(out).keys()
    release(out, 16)
    assert shipped <= contents(out).keys()
    assert "[The student's page](docs/student/start.md)" in (out / "README.md").read_text()


def test_folders_near_the_solutions_are_refused(root, out):
    git(root.parent, "clone", root, out)
    for folder in (root, root / "edition", root.parent, out):
        with pytest.raises(ValueError, match="solutions"):
            release(folder)
    git(out, "rm", "-r", "solutions")
    with pytest.raises(ValueError, match="history"):
        release(out)


@pytest.mark.parametrize("through", [-1, 3, 1.5, "1"])
def test_a_bad_lecture_is_refused(out, through):
    with pytest.raises(ValueError, match="from 0 to 2"):
        release(out, through)


def test_the_real_course_has_no_leak_and_no_dead_link(tmp_path):
    release(tmp_path)
    assert not {"solutions", "tests", ".git", "course_staff"} & {path.name for path in tmp_path.iterdir()}
    assert {path.name for path in (tmp_path / "docs").iterdir()} == {"student", "reference"}
    usage = subprocess.check_output([sys.executable, "-ESm", "course_lib", "-h"], cwd=tmp_path, text=True)
    assert re.findall(r"(?m)^    (\w+)", usage) == ["lab", "doctor", "simulate", "check"]
    for page in tmp_path.rglob("*.md"):
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
