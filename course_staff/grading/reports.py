"""What a grading run writes. Call, in this order:

1. `write_feedback(row, homework, out)` as each result comes. Only here does a row need its pictures.
2. `rows = merge_written(rows, homework, out)` when all have come.
3. `write_summary(rows, homework, out)`. It also puts the merged marks and comments on each feedback page,
   keeping the page's pictures, so feedback needs no second call.
"""

import json
from pathlib import Path

from course_lib._plumbing import atomic, spreadsheet
from course_lib._plumbing.spreadsheet import as_text
from course_lib.homework.question import Homework
from course_staff.grading.feedback import update_feedback, write_feedback
from course_staff.grading.standing import AWAITING, Row, file_name, shown, status, total
from course_staff.grading.written import merge_written

__all__ = ["merge_written", "status", "write_feedback", "write_summary"]


def write_summary(rows: list[Row], homework: Homework, out: Path) -> None:
    """Write grades.csv, grades.png and gradescope/ID/results.json, and bring the feedback up to date."""
    out = Path(out)
    names = [question.name for question in homework.questions]
    lines = [["student_id", "status", "total", *names, "name", "late", "file", "notes"]]
    for row in rows:
        points = [shown(value) for value in (total(row, homework), *(_points(row, name) for name in names))]
        about = [row.name, "yes" if row.late else "no", row.file, "; ".join(_remarks(row))]
        lines.append([as_text(row.student_id), status(row), *points, *map(as_text, about)])
    spreadsheet.write(out / "grades.csv", lines)
    for row in rows:
        update_feedback(row, homework, out)
        folder = out / "gradescope" / file_name(row)
        folder.mkdir(parents=True, exist_ok=True)
        atomic.write(
            folder / "results.json", f"{json.dumps(_gradescope(row, homework), indent=1)}\n".encode()
        )
    _write_figure(rows, homework, out / "grades.png")


def _points(row: Row, name: str) -> float | None:
    return None if row.marked.problem or name not in row.marked.scores else row.marked.scores[name].points


def _remarks(row: Row) -> list[str]:
    return list(filter(None, [row.marked.problem, *row.marked.notes]))


def _gradescope(row: Row, homework: Homework) -> dict[str, object]:
    """The top-level score overrides the sum of the tests, which is how extra credit gets its rule."""
    formats = {"output_format": "text", "test_output_format": "text", "test_name_format": "text"}
    if row.marked.problem:
        return {"output": "\n".join(["A person will look at this submission.", *_remarks(row)]), **formats}
    tests = []
    for question in homework.questions:
        if score := row.marked.scores.get(question.name):
            name = f"{question.name}. {question.title}" + " (extra credit)" * question.extra
            test: dict[str, object] = {"name": name, "output": score.message}
            if score.points is None:
                test["output"] = f"Not marked yet. {score.message}".strip()
            else:
                test |= {"score": score.points, "max_score": question.points}
            tests.append(test)
    remarks = ["Written answers await marking."] * (status(row) == AWAITING) + _remarks(row)
    return {"score": total(row, homework), "output": "\n".join(remarks), **formats, "tests": tests}


def _write_figure(rows: list[Row], homework: Homework, path: Path) -> None:
    from course_staff.grading import histogram as grades

    totals = [points for row in rows if (points := total(row, homework)) is not None]
    shares = {
        f"{q.name}. {q.title}": [p / q.points for row in rows if (p := _points(row, q.name)) is not None]
        for q in homework.questions
    }
    extra = [f"{q.name}. {q.title}" for q in homework.questions if q.extra]
    so_far = any(status(row) == AWAITING for row in rows)
    picture = grades.overview(totals, homework.points, shares, extra, so_far)
    picture.savefig(path, metadata={"Description": picture.alt})
