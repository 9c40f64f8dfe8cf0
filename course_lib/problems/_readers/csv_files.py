"""A user's own samples, from a CSV file as a spreadsheet saves it."""

import math
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from course_lib._plumbing.spreadsheet import Record, Table
from course_lib.problems._readers import csv_layout
from course_lib.problems._readers.csv_layout import MISSING, could_name_rows, is_number, key

_SUMMARY = re.compile(r"(grand |sub)?total:?|sum:?|average:?|mean:?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")  # or three decimals
_IDENTIFIER = re.compile(
    r"(.*[ _.])?id|[a-z]{4,}(?-i:I[Dd])|index|row[ _.]?(names|number)?|unnamed: 0", re.IGNORECASE
)
_QUANTITY = re.compile(  # such as 250k, EUR 1.2M, 1:30, 1h30 or a date, but not 1st, 18-25 or >50K
    r"(?!\d+(st|nd|rd|th)\b|\d+ ?[-–] ?\d+\D*$)"
    r"([-+~$€£¥₹]|(usd|eur|gbp|chf|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)\b[ .-]*)*\.?\d.*",
    re.IGNORECASE,
)

Column = str | int  # its name, or its position: 0 is the first and -1 the last


def read_csv(
    path: str | Path,
    target: Column,
    *,
    ignore: Iterable[Column] = (),
    header: bool | None = None,
    row_names: bool = False,
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """X, y, and the names of X's columns, from a file with a row of names and then a row per sample.

    target     The column for y: numbers, or text labels for `Classification`.
    ignore     Columns to leave out. X is all the others, in the file's own units.
    header     False if no row names the columns; True if one does, though the names look like a sample.
    row_names  True if each row starts with its own name. Those that R and pandas write are found without it.

    No sample is dropped and no value is filled in: a `ValueError` names the line and the fix.
    """
    path = Path(path).expanduser()
    table, like_r = csv_layout.read_table(path)
    unwanted: list[Column] = [ignore] if isinstance(ignore, Column) else list(ignore)
    try:
        top, rows = csv_layout.header_and_rows(table, target, header)
        top, rows = csv_layout.align(table, top, rows, like_r, row_names)
        names = [name.strip() for name in top.cells]
        skip_first = row_names or not names[0] and could_name_rows(table, rows, 0)
        output, inputs = _columns(names, rows, target, [*unwanted, 0] if skip_first else unwanted)
        labelled = sum(is_number(table, row.cells[output]) for row in rows) <= len(rows) / 2
        _check_inputs(table, names, rows, inputs, unwanted)
        _check_rows(top, rows, output, inputs)
        _check_marks(table, names, rows, inputs if labelled else [*inputs, output])
        X = np.column_stack([_numbers(table, names[j], rows, j) for j in inputs])
        y = _labels(names[output], rows, output) if labelled else _numbers(table, names[output], rows, output)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return X, y, [names[j] for j in inputs]


def _columns(
    names: list[str], rows: list[Record], target: Column, ignore: list[Column]
) -> tuple[int, list[int]]:
    """The position of the target's column, and those of the inputs."""
    keys = [key(name) for name in names]

    def find(column: Column) -> list[int]:
        if not isinstance(column, str) and column in range(-len(keys), len(keys)):
            return [column % len(keys)]
        if key(column) not in keys:
            raise ValueError(f"there is no column {column!r}; choose from {', '.join(filter(None, names))}.")
        return [j for j in range(len(keys)) if keys[j] == key(column)]

    output, ignored = find(target)[0], {j for column in ignore for j in find(column)}
    kept = [j for j in range(len(keys)) if j not in ignored or j == output]
    for j in kept:
        if keys[j] and keys.count(keys[j]) > 1:
            raise ValueError(f"two columns are named {names[j]!r}; rename one.")
        if not keys[j] and (row := next((row for row in rows if row.cells[j].strip()), None)):
            raise ValueError(
                f"column {j + 1} has {row.cells[j]!r} on {row.place} but no name; "
                "name it, or add '' to ignore."
            )
    inputs = [j for j in kept if keys[j] and j != output]
    if not inputs:
        raise ValueError("no column is left for the inputs; ignore fewer.")
    return output, inputs


def _check_inputs(
    table: Table, names: list[str], rows: list[Record], inputs: list[int], ignore: list[Column]
) -> None:
    """Name all the columns of text or IDs at once. In a sorted file, an ID would give the answer away."""
    faults = {}
    for j in inputs:
        if not any(is_number(table, row.cells[j]) for row in rows):
            faults[names[j]] = f"holds text ({rows[0].cells[j].strip()!r} on {rows[0].place})"
        elif _IDENTIFIER.fullmatch(names[j]) and could_name_rows(table, rows, j):
            faults[names[j]] = "seems only to number the rows"
    if faults:
        found = ", and ".join(f"column {name!r} {fault}" for name, fault in list(faults.items())[:3])
        raise ValueError(
            f"{found}; pass ignore={[*ignore, *faults]!r}. "
            "To keep an input, code text as numbers, and rename an ID."
        )


def _check_rows(header: Record, rows: list[Record], output: int, inputs: list[int]) -> None:
    for row in rows:
        if row.cells == header.cells:
            raise ValueError(f"{row.place} repeats the column names; delete it.")
        if row is rows[-1] and any(
            _SUMMARY.fullmatch(key(cell)) and key(cell) not in {key(r.cells[j]) for r in rows[:-1]}
            for j, cell in enumerate(row.cells)
        ):
            raise ValueError(f"{row.place} sums up the others and is not a sample; delete it.")
        for j in [*inputs, output]:
            if row.cells[j].strip().lower() in MISSING:
                raise ValueError(
                    f"column {header.cells[j].strip()!r} has a missing value on {row.place}; "
                    + (
                        "fill it in or delete that row."
                        if j == output
                        else "fill it in, delete that row, or ignore the column."
                    )
                )


def _check_marks(table: Table, names: list[str], rows: list[Record], columns: list[int]) -> None:
    """1.234 and 1,234 may each be about one or about a thousand. The file's other numbers must settle it."""
    cells = [(row, j, row.cells[j].strip()) for row in rows for j in columns]
    clear = (re.search(r"([.,])\d+$", text) for *_, text in cells if not _THOUSANDS.fullmatch(text))
    marks = {found[1] for found in clear if found} or {"," if table.separator == ";" else "."}
    for row, j, text in cells:
        if (found := _THOUSANDS.fullmatch(text)) and {found[1]} != marks:
            raise ValueError(
                f"{text!r} in column {names[j]!r} on {row.place} can be read in two ways; "
                "save the numbers with one decimal mark and no thousands separator."
            )


def _labels(name: str, rows: list[Record], j: int) -> np.ndarray:
    """A slip such as "Cat" among the "cat"s would otherwise become a class of its own."""
    labels = [unicodedata.normalize("NFC", row.cells[j].strip()) for row in rows]
    classes = set(labels)
    amounts = [(row, label) for row, label in zip(rows, labels) if _QUANTITY.fullmatch(label)]
    if 2 * len(amounts) > len(rows) and len(classes) > min(10, len(rows) / 2):
        row, label = amounts[0]
        raise ValueError(
            f"column {name!r} seems to hold quantities, times or dates ({label!r} on {row.place}); write "
            "them as plain numbers in one unit, or, if they are classes, start each with a word."
        )
    if len(rows) >= 20 and len(classes) > 0.8 * len(rows):
        raise ValueError(
            f"column {name!r} has {len(classes)} different labels in {len(rows)} rows, so nearly every row "
            "would be its own class; choose another target, group the labels, or write them as plain numbers."
        )
    spellings: dict[str, str] = {}
    for row, label in zip(rows, labels):
        if (first := spellings.setdefault(key(label).rstrip("."), label)) != label:
            raise ValueError(
                f"the label {label!r} on {row.place} looks like {first!r}; spell them alike, or rename one."
            )
    return np.array(labels)


def _numbers(table: Table, name: str, rows: list[Record], j: int) -> np.ndarray:
    values = []
    for row in rows:
        try:
            values.append(table.number(row.cells[j]))
        except ValueError:
            values.append(math.nan)
        if not math.isfinite(values[-1]):
            raise ValueError(
                f"column {name!r} has {row.cells[j].strip()!r} on {row.place}; "
                "write it as a plain number, such as 1234.5."
            )
    return np.array(values)
