"""Where one student stands, in the same words and numbers for every report."""

import hashlib
import re
from dataclasses import dataclass

from course_lib.homework._marking.results import Marked
from course_lib.homework.question import Homework

GRADED, AWAITING, FLAGGED = "graded", "awaiting written marks", "flagged"


@dataclass(frozen=True)
class Row:
    """One student."""

    student_id: str
    name: str
    file: str
    late: bool
    marked: Marked


def status(row: Row) -> str:
    """One of "graded", "awaiting written marks" and "flagged"."""
    if row.marked.problem:
        return FLAGGED
    return AWAITING if any(score.points is None for score in row.marked.scores.values()) else GRADED


def total(row: Row, homework: Homework) -> float | None:
    """The total so far. A flagged submission has none."""
    if row.marked.problem:
        return None
    return homework.total({name: score.points for name, score in row.marked.scores.items()})


def shown(points: float | None) -> str:
    """Points to at most two decimal places, and nothing for None."""
    return "" if points is None else f"{round(points, 2):g}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]


def file_name(row: Row) -> str:
    """The student's ID if it is safe as a file name, and otherwise a safe name that no other ID gets."""
    safe = re.sub(r"[^A-Za-z0-9_.-]+", "_", row.student_id)[:80].strip("._-")
    return safe if safe and safe == row.student_id else f"{safe or 'student'}-{digest(row.student_id)}"
