"""Canvas's gradebook export, with one assignment's column filled in for import."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from course_lib._plumbing import spreadsheet
from course_lib.homework.question import Homework
from course_staff.grading.standing import AWAITING, Row, shown, status, total

NAME_COLUMNS = ("student", "lastname", "firstname")
ASSIGNMENT_ID = re.compile(r"\s*\((\d+)\)$")
COMPUTED = re.compile(r"\b(current|final|override) (score|points|grade|status)$")


@dataclass(frozen=True)
class Gradebook:
    lines: list[list[str]]  # the header first
    id_column: int
    name_columns: list[int]
    column: int  # the assignment's
    possible: float | None  # its Points Possible


def read_gradebook(path: str | Path, homework: Homework, column: str | None = None) -> Gradebook:
    """Read an export and find the homework's column. `column` is a heading, with or without its number."""
    table = spreadsheet.read(path)
    for start, record in enumerate(table.records):  # noqa: B007
        header = [_plain(cell) for cell in record.cells]
        names = [i for i, heading in enumerate(header) if heading.replace(" ", "") in NAME_COLUMNS]
        if "id" in header and names:
            break
    else:
        raise ValueError(f"{path} has no Student and ID columns; use Export on Canvas's Grades page.")
    lines = [[cell.strip() for cell in record.cells]] + [list(r.cells) for r in table.records[start + 1 :]]
    points = next((line for line in lines if "points possible" in map(_plain, line)), [""] * len(header))
    about = {*names, *(i for i, h in enumerate(header) if re.fullmatch(r"(.* )?id|section|root account", h))}
    about |= {i for i, heading in enumerate(header) if heading in ("notes", "")}
    assignments = {
        i: lines[0][i]
        for i, heading in enumerate(header)
        if i not in about and not COMPUTED.search(heading) and "read only" not in _plain(points[i])
    }
    chosen = _choose(assignments, homework, column, path)
    try:
        possible = table.number(points[chosen]) if points[chosen].strip() else None
        if possible is not None and possible < 0:
            raise ValueError(f"{possible:g} is below 0.")
    except ValueError as error:
        raise ValueError(f"{path}, Points Possible for {lines[0][chosen]!r}: {error}") from None
    for line in lines[1:]:  # canvas.csv is separated by commas, so its scores have decimal points
        for i in set(range(len(line))) - about:
            if "," in line[i]:
                with suppress(ValueError):
                    table.number(line[i])
                    whole, decimals = re.split(r"[.,](?=[^.,]*$)", line[i].strip())
                    line[i] = f"{re.sub(r'[^0-9-]', '', whole)}.{decimals}"
    return Gradebook(lines, header.index("id"), names, chosen, possible)


def write_canvas(gradebook: Gradebook, rows: list[Row], homework: Homework, out: Path) -> list[str]:
    """Write out/canvas.csv, and return what the instructor should know before importing it."""
    lines = [list(line) for line in gradebook.lines]
    scale = gradebook.possible / homework.points if gradebook.possible else 1
    unmatched = {_id(row.student_id): row for row in rows}
    submitted = dict(unmatched)
    absent, flagged, excused, replaced, awaiting, late = [], [], [], [], [], []
    for line in lines[1:]:
        student = _id(line[gradebook.id_column])
        name = ", ".join(filter(None, (line[i].strip() for i in gradebook.name_columns)))
        for i in gradebook.name_columns:
            line[i] = spreadsheet.as_text(line[i])
        if not student:  # the posting policy, or Points Possible
            continue
        who, old, row = f"{name} ({student})", line[gradebook.column].strip(), submitted.get(student)
        unmatched.pop(student, None)
        if old.upper() in ("EX", "EXCUSED"):
            excused.append(who)
        elif row is None:
            if _plain(name) not in ("student, test", "test student"):
                absent.append(who)
        elif (points := total(row, homework)) is None:
            flagged.append(who)
        else:
            new = line[gradebook.column] = shown(points * scale)
            if old and not re.fullmatch(re.escape(new) + ("0*" if "." in new else r"(\.0*)?"), old):
                replaced.append(f"{who} from {old} to {new}")
            if status(row) == AWAITING:
                awaiting.append(who)
            if row.late:
                late.append(who)
    spreadsheet.write(Path(out) / "canvas.csv", lines)

    notes = [f"canvas.csv has the marks in the column {lines[0][gradebook.column]!r}."]
    if not gradebook.possible:
        notes.append(f"The column has no Points Possible, so marks are out of {homework.points:g}.")
    elif scale != 1:
        notes.append(f"Marks are scaled from {homework.points:g} to {gradebook.possible:g} Points Possible.")
    if awaiting:
        notes.append(
            f"Written answers await marking for {len(awaiting)} of the students, so their totals are low. "
            "Fill in written.csv and grade again before you import."
        )
    lists = {
        "No submission, so the cell is unchanged": absent,
        "Flagged, so the cell is unchanged": flagged,
        "Excused, so EX stays": excused,
        "Submitted, but the ID is not in the gradebook": [
            f"{row.name or row.file} ({row.student_id})" for row in unmatched.values()
        ],
        "An earlier mark is replaced": replaced,
        "Late, with no penalty applied here": late,
    }
    return notes + [f"{heading}: {'; '.join(students)}." for heading, students in lists.items() if students]


def _plain(text: str) -> str:
    return " ".join(text.replace("_", " ").lower().split())


def _id(text: str) -> str:
    """An ID without what a spreadsheet's number format adds: "1,234", "1234.00" and "01234" are "1234"."""
    number = re.fullmatch(r"'?(\d+|\d{1,3}(?:[,. \xa0\u202f]\d{3})+)(?:[.,]00?)?", text.strip())
    return str(int(re.sub(r"\D", "", number[1]))) if number else text.strip()


def _choose(assignments: dict[int, str], homework: Homework, column: str | None, path: str | Path) -> int:
    titles = {i: _plain(ASSIGNMENT_ID.sub("", heading)) for i, heading in assignments.items()}
    if column is not None:
        wanted = _plain(column)
        found = [
            i
            for i, heading in assignments.items()
            if wanted in (_plain(heading), titles[i], *ASSIGNMENT_ID.findall(heading))
        ]
    else:
        number = re.fullmatch(r"hw(\d+)", homework.name)
        name = rf"(hw|home ?work)[ #.-]*0*{number[1]}" if number else re.escape(_plain(homework.name))
        found = [i for i, title in titles.items() if re.search(rf"\b{name}\b(?![.,]\d)", title)]
    if len(found) == 1:
        return found[0]
    if not assignments:
        raise ValueError(f"{path} has no assignments; publish this one in Canvas and export again.")
    choices = ", ".join(repr(assignments[i]) for i in found or assignments)
    problem = "several columns" if found else "no column"
    raise ValueError(f"{path} has {problem} for {column or homework.name}; give --column one of {choices}.")
