"""Which row of a file names the columns, and which cells of the other rows each name stands for."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

from course_lib._plumbing import spreadsheet
from course_lib._plumbing.decoding import read_text
from course_lib._plumbing.spreadsheet import Record, Table

MISSING = {"", "-", "–", "—", ".", "?", "na", "n/a", "#n/a", "nan", "null", "\\n"}
_QUOTED = r'"(?:\\.|""|[^"\\\n])*"'


def key(text: object) -> str:
    """Names match whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def is_number(table: Table, text: str) -> bool:
    """Whether it is meant as one. An amount such as $5 or 12% is no class label, though it cannot be read."""
    try:
        table.number(text)
    except ValueError:
        return bool(re.fullmatch(r"[-+($€£\s']*\d[\d.,'\s]*[)%$€£-]?", text.strip()))
    return True


def could_name_rows(table: Table, rows: list[Record], j: int) -> bool:
    """Whether column j holds a different whole number or text for every row."""
    cells = {row.cells[j].strip() for row in rows}
    return len(cells) == len(rows) and all(cell.isdigit() or not is_number(table, cell) for cell in cells)


def read_table(path: Path) -> tuple[Table, bool]:
    """The file's cells, and whether R may have written it: with spaces, or a quoted start to each line."""
    lines = re.split(r"\r\n?|\n", read_text(path, "save it as CSV"))
    numbered = {number: line.strip(" ") for number, line in enumerate(lines, 1) if line.strip()}
    bare = [re.sub(_QUOTED, "x", line) for line in numbered.values()]
    # Below the first line, a comma between digits may be a decimal mark.
    if not bare or re.search("[,;|\t]", bare[0]) or not all(map(_is_spaced, bare)):
        return spreadsheet.read(path), all(line.startswith('"') for line in numbered.values())
    split = {number: re.findall(rf"{_QUOTED}|\S+", line) for number, line in numbered.items()}
    width = max(map(len, split.values()))
    records = [
        Record([cell.strip('"') for cell in cells] + [""] * (width - len(cells)), f"line {n}", len(cells))
        for n, cells in split.items()
    ]
    return Table(records, " "), True


def _is_spaced(line: str) -> bool:
    return " " in line and not re.search(r"[;|\t]|,(?!\d)|(?<!\d),", line)


def header_and_rows(table: Table, target: str | int, header: bool | None) -> tuple[Record, list[Record]]:
    """The row of names, which may be below a title, and the samples. With no header, names are numbers."""
    if not table.records:
        raise ValueError("the file is empty; save a row of column names and then a row per sample.")
    filled = [[cell.strip() for cell in record.cells if cell.strip()] for record in table.records]
    wide = [i for i, cells in enumerate(filled) if len(cells) > 1]
    if not wide:
        raise ValueError("there is only one column; separate the inputs and the target with commas.")
    if header is False:
        return _numbered(table)
    named = (i for i in wide if isinstance(target, str) and key(target) in map(key, filled[i]))
    likely = next(i for i in wide if len(filled[i]) >= max(len(filled[j]) for j in wide[:20]) - 1)
    i = next(named, likely)
    names, rows = table.records[i], table.records[i + 1 :]
    if _counts_the_rest(table.records) or header is None and _is_sample(table, names, rows):
        raise ValueError(
            f"the columns seem to have no names, since {table.records[min(i, likely)].place} holds numbers. "
            "Pass header=False and the target's position, such as target=-1 for the last column; "
            "or header=True if those are the names."
        )
    if isinstance(target, str) and key(target) not in map(key, filled[i]):
        raise ValueError(f"no column is named {target!r}; choose the target from {', '.join(filled[i])}.")
    if not rows:
        raise ValueError("there is nothing below the column names; add a row per sample.")
    return names, rows


def align(
    table: Table, header: Record, rows: list[Record], like_r: bool, row_names: bool
) -> tuple[Record, list[Record]]:
    """The same, with each name above its own column. R writes no cell at all above the rows' names."""
    named = max(j + 1 for j, cell in enumerate(header.cells) if cell.strip())
    longer = next((row for row in rows if "".join(row.cells[named:]).strip()), None)
    one_more = len(header.cells) <= named + 1 and all(row.width > named for row in rows)
    fix = "Name that column"
    if header.cells[0].strip() and one_more and (longer or header.width == named):
        if row_names or like_r and header.width == named and could_name_rows(table, rows, 0):
            padded = [replace(row, cells=[*row.cells, ""][: named + 1]) for row in rows]
            return replace(header, cells=["", *header.cells[:named]]), padded
        fix = "If each row starts with its own name, as in R, pass row_names=True; if not, name that column"
    if longer is None:
        return header, rows
    j = next(j for j in range(named, len(header.cells)) if longer.cells[j].strip())
    raise ValueError(
        f"column {j + 1} has {longer.cells[j]!r} on {longer.place} but no name. "
        f"{fix}, or put quotation marks round any cell that holds the separator {table.separator!r}."
    )


def _numbered(table: Table) -> tuple[Record, list[Record]]:
    rows = table.records[1:] if _counts_the_rest(table.records) else table.records
    while sum(bool(cell.strip()) for cell in rows[0].cells) == 1 and not any(
        is_number(table, cell) for cell in rows[0].cells
    ):
        rows = rows[1:]  # a title
    used = [any(row.cells[j].strip() for row in rows) for j in range(len(rows[0].cells))]
    first, last = used.index(True), len(used) - used[::-1].index(True)
    rows = [replace(row, cells=row.cells[first:last]) for row in rows]
    return Record([str(j) for j in range(last - first)], "", last - first), rows


def _counts_the_rest(records: list[Record]) -> bool:
    """scikit-learn's files begin with the number of samples, the number of inputs, and the classes' names."""
    first, *rest = records
    if not rest or first.cells[:2] != [str(len(rest)), str(rest[0].width - 1)]:
        return False
    return first.width != rest[0].width or any(cell.isalpha() for cell in first.cells[2:-1])


def _is_sample(table: Table, record: Record, rows: list[Record]) -> bool:
    """Whether it has numbers, and no text at the head of a column of numbers."""
    numbers = [is_number(table, cell) for cell in record.cells]
    return any(numbers) and not any(
        not numbers[j] and key(cell) not in MISSING and any(is_number(table, r.cells[j]) for r in rows[:20])
        for j, cell in enumerate(record.cells)
    )
