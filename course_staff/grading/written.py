"""The marking sheet: written answers go out, and a person's points and comments come back.

Each line has a key: the sheet's version, the homework, a digest of the student and question, and a digest of
the answer. Lines are matched by key alone, because spreadsheets alter IDs and text. A mark therefore belongs
to the answer that it was given for, and a changed answer gets a new line.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from course_lib._plumbing import atomic, spreadsheet
from course_lib._plumbing.spreadsheet import Table, as_text
from course_lib.homework._marking.results import Score
from course_lib.homework.question import Homework
from course_staff.grading.standing import Row, digest

VERSION = "v1"
COLUMNS = ["student_id", "name", "question", "answer", "out_of", "points", "comment", "state", "key"]
LONGEST = 30_000  # Excel's cells hold 32,767 characters
CHANGED = "not counted: the answer has changed, so mark its new line"
ABSENT = "not counted: this run has no such answer"


@dataclass(frozen=True)
class Line:
    cells: list[str]
    key: str
    points: float | None
    comment: str
    place: str


def merge_written(rows: list[Row], homework: Homework, out: Path) -> list[Row]:
    """`rows` with the marks typed into out/written.csv, which gains a line for each new answer.

    A sheet with a mistake in it raises ValueError and is left as it is.
    """
    path = Path(out) / "written.csv"
    if not path.exists() and not any(question.written for question in homework.questions):
        return list(rows)
    table = spreadsheet.read(path) if path.exists() else Table([], ",")
    top, lines = _read(table, homework, path)
    typed = _typed(lines, path)
    answers: dict[str, dict[str, str]] = {}
    merged = []
    for row in rows:
        scores, notes = dict(row.marked.scores), list(row.marked.notes)
        for question in homework.questions:
            if not question.written or question.name not in scores:
                continue
            score = scores[question.name]
            key = _key(homework, row, question.name, score)
            answers[key] = _new_line(row, question.name, question.points, score) | {"key": key}
            if line := typed.get(key):
                points = score.points if line.points is None else line.points
                scores[question.name] = Score(points, "written", line.comment, score.text)
            if (not line or line.points is None) and any(
                _owner(old) == _owner(key) and typed[old].points is not None for old in typed
            ):
                notes.append(f"the answer to {question.name} has changed since it was marked")
                scores[question.name] = replace(scores[question.name], points=None)
        merged.append(replace(row, marked=replace(row.marked, scores=scores, notes=notes)))
    _update(path, table, top, lines, answers)
    return merged


def _key(homework: Homework, row: Row, question: str, score: Score) -> str:
    answer = digest(" ".join(score.text.split()))
    return f"{VERSION}-{homework.name}-{question}-{digest(row.student_id)}-{answer}"


def _owner(key: str) -> str:
    return key.rpartition("-")[0]


def _new_line(row: Row, question: str, worth: float, score: Score) -> dict[str, str]:
    answer = as_text(score.text)
    if len(answer) > LONGEST:
        answer = f"{answer[:LONGEST]} [the rest is on the feedback page]"
    who = {"student_id": as_text(row.student_id), "name": as_text(row.name)}
    state = "" if score.points is None else f"not attempted: {score.points:g} unless you type a mark"
    return who | {"question": question, "answer": answer, "out_of": f"{worth:g}", "state": state}


def _names(header: list[str]) -> list[str]:
    return [re.sub(r"[ -]", "_", cell.strip().lower()) for cell in header]


def _read(table: Table, homework: Homework, path: Path) -> tuple[list[list[str]], list[Line]]:
    """The rows down to the header, and the lines below it."""
    if not table.records:
        return [COLUMNS], []
    start = next((i for i, record in enumerate(table.records) if "key" in _names(record.cells)), 0)
    names = _names(table.records[start].cells)
    for name in ("points", "comment", "key"):
        if names.count(name) != 1:
            raise ValueError(f"{path} needs one column headed {name!r}; restore it, or move the file away.")
    lines, mistakes = [], []
    for record in table.records[start + 1 :]:
        if _names(record.cells) == names:
            continue
        key, points, comment = (record.cells[names.index(n)].strip() for n in ("key", "points", "comment"))
        try:
            lines.append(
                Line(record.cells, key, _points(points, key, table, homework), comment, record.place)
            )
        except ValueError as error:
            mistakes.append(f"{path}, {record.place}: {error}")
    if mistakes:
        more = [f"{len(mistakes) - 10} more lines have mistakes."] * (len(mistakes) > 10)
        raise ValueError("\n".join(mistakes[:10] + more))
    return [record.cells for record in table.records[: start + 1]], lines


def _points(text: str, key: str, table: Table, homework: Homework) -> float | None:
    if not key and not text:
        return None  # a marker's own remark
    parts = re.fullmatch(r"(v\d+)-(\w+)-(.+)-[0-9a-f]{10}-[0-9a-f]{10}", key)
    if not parts:
        raise ValueError("the key is missing or damaged; restore it, or delete the line.")
    if parts[1] != VERSION:
        raise ValueError(f"the sheet is version {parts[1]}, not {VERSION}; use the release that wrote it.")
    if parts[2] != homework.name:
        raise ValueError(f"this line is for {parts[2]}; give {homework.name} its own --out folder.")
    if not text:
        return None
    worth = homework[parts[3]].points
    try:
        if 0 <= (points := table.number(text)) <= worth:
            return points
    except ValueError:
        pass
    raise ValueError(f"the mark for {parts[3]} must be a number from 0 to {worth:g}, not {text!r}.")


def _typed(lines: list[Line], path: Path) -> dict[str, Line]:
    """What was typed, by key. Copies of a line, as when two markers join their sheets, must agree."""
    typed: dict[str, Line] = {}
    for line in lines:
        if line.points is None and not line.comment:
            continue
        first = typed.get(line.key, line)
        if len({first.points, line.points} - {None}) > 1:
            raise ValueError(f"{path}: {first.place} and {line.place} mark one answer differently; keep one.")
        comment = "\n".join(filter(None, dict.fromkeys([first.comment, line.comment])))
        typed[line.key] = replace(first if line.points is None else line, comment=comment)
    return typed


def _update(
    path: Path, table: Table, top: list[list[str]], lines: list[Line], answers: dict[str, dict[str, str]]
) -> None:
    """Add lines for new answers and set the `state` column. No other cell changes, and no line goes."""
    names = _names(top[-1])
    owners, listed = {_owner(key) for key in answers}, {line.key for line in lines}
    body = [list(line.cells) for line in lines]
    for line, cells in zip(lines, body):
        if "state" in names and line.key:
            column = names.index("state")
            state = "" if line.key in answers else CHANGED if _owner(line.key) in owners else ABSENT
            remark = cells[column].removeprefix(CHANGED).removeprefix(ABSENT).removeprefix(". ")
            cells[column] = ". ".join(filter(None, [state, remark]))
    new = [answer for key, answer in answers.items() if key not in listed]
    body += [[answer.get(name, "") for name in names] for answer in sorted(new, key=lambda a: a["question"])]
    if not table.records or body != [line.cells for line in lines]:
        if table.records:
            atomic.write(path.with_name("written.previous.csv"), path.read_bytes())
        spreadsheet.write(path, top + body, table.separator, "utf-8-sig")  # Excel needs the BOM
