"""Text with a link on each line, as people type it and as spreadsheets, pandas and NetworkX save it."""

import csv
import re
from collections import Counter

from course_lib.spreadsheet import Record

_QUOTED = r"""(?<![^\s,;|])(?:"[^"]*"|'[^']*'(?![^\s,;|]))"""
_NUMBER = r"[-+\N{MINUS SIGN}]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?"
_ROLES = (
    r"(source|src|from|start|origin)(node|id|city|name)*",
    r"(target|tgt|dst|dest|destination|to|end)(node|id|city|name)*",
)
_PAIRED = r"(?:node|vertex|end|endpoint|city|site|id)[12ab]"
_LETTERS = (["u", "v"], ["i", "j"])


def links(text: str, header: bool | None) -> list[tuple[str, str]]:
    """The names at the two ends of each link. An error names the line."""
    if text.startswith("%%MatrixMarket"):
        raise ValueError("this is a Matrix Market file; save it as a list of links, one on each line.")
    rows = _rows(text)
    if not rows:
        return []
    columns, width = [0, 1], None
    for i, row in enumerate(rows if header is not False else []):
        if named := _named_columns(row, rows):
            columns, width = named, len(row.cells)
            rows = [each for each in rows[i + 1 :] if each.cells != row.cells]
            break
        if header or len(row.cells) > 1:  # A lone cell may be a title above the header.
            if header or _is_header(row, rows[i + 1 :]):
                rows, width = rows[i + 1 :], len(row.cells)
                if {"weight", "cost"} & {cell.lower() for cell in row.cells[:2]}:
                    raise ValueError(f"{row.place} needs columns for a link's ends, source and target.")
                if width > 2 and re.fullmatch(
                    r"|#|edge|link|(edge.?|link.?)?(id|index)", row.cells[0].lower()
                ):
                    raise ValueError(f"{row.place} does not name a link's ends; call them source and target.")
            break
    square = len(rows) > 2 and not width and all(len(row.cells) == len(rows) for row in rows)
    if square and all(re.fullmatch(r"0([.,]0*)?(e\+00)?", row.cells[i]) for i, row in enumerate(rows)):
        raise ValueError("this looks like an adjacency matrix; list links under the header source,target.")
    return [_ends(row, columns, width) for row in rows]


def _rows(text: str) -> list[Record]:
    """The cells of each line that is neither blank nor a comment."""
    lines = {}
    for number, line in enumerate(text.splitlines(), 1):
        line = line.translate(str.maketrans("“”\xa0", '"" ', "\ufeff\u200b\x1a"))
        if re.match(r'\s*"?(#(?![,;\t]\w+[,;\t])|%|//|sep=)', line):  # "#" may also head a column.
            continue
        # Drop a comment, or NetworkX's dictionary of attributes, from the end of the line.
        line = re.sub(rf"({_QUOTED})|\s+#(?:\s.*|[^\d,;\t][^,;\t]*)?$|[\s,;]\{{.*\}}\s*$", r"\1", line)
        if line.strip(' \t,;|"'):
            lines[f"line {number}"] = line
    separator = _separator([re.sub(_QUOTED, "name", line) for line in lines.values()])
    rows = []
    for place, line in lines.items():
        if line.count('"') % 2:
            raise ValueError(f"{place} has an unmatched quotation mark; close or remove it.")
        if separator:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        else:
            cells = [re.sub(r'^"(.*)"$', r"\1", cell) for cell in re.findall(rf"{_QUOTED}|\S+", line)]
        cells = [re.sub(r"^'(.*)'$", r"\1", cell.strip()) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        rows.append(Record(cells, place, len(cells)))
    return rows


def _separator(lines: list[str]) -> str | None:
    """The mark that most lines are split by, or None for spaces."""
    spaced = r"\s*[^\s,;|]+\s+[^\s,;|]+(\s+[-+]?\d+,\d+|\s+[^\s,;|]+)?\s*"  # such as: a b 1,5
    if all(re.fullmatch(spaced, line) for line in lines) and not all("\t" in line for line in lines):
        return None
    counts = Counter({mark: sum(mark in line.strip() for line in lines) for mark in "\t;|,"})
    mark, count = counts.most_common(1)[0]
    return mark if 2 * count >= len(lines) else None


def _named_columns(row: Record, rows: list[Record]) -> list[int]:
    """The columns of a link's two ends, if `row` is a header that names them in one of the usual ways."""
    words = [re.sub(r"[\W_]", "", cell.lower()) for cell in row.cells]
    roles = [i for role in _ROLES for i, word in enumerate(words) if re.fullmatch(role, word)]
    paired = [i for i, word in enumerate(words) if re.fullmatch(_PAIRED, word)]
    found = roles or paired or ([0, 1] if words[:2] in _LETTERS else [])
    if len(found) != 2:
        return []
    # "source" and "node1" are fine names for nodes too, and then they appear in other links.
    others = {cell for other in rows if other.cells != row.cells for cell in other.cells}
    return found if (roles or others) and not any(row.cells[i] in others for i in found) else []


def _is_header(first: Record, rest: list[Record]) -> bool:
    """Whether a first row of unfamiliar words is a header. If the file does not settle it, ask."""
    others = {cell for row in rest for cell in row.cells[:2]}
    if not rest or any(cell in others or re.fullmatch(_NUMBER, cell) for cell in first.cells[:2]):
        return False
    for i, cell in enumerate(first.cells[:3]):
        if all(len(row.cells) > i and re.fullmatch(_NUMBER, row.cells[i]) for row in rest):
            return not re.fullmatch(_NUMBER, cell)
    raise ValueError(
        f"{first.place}, {first.cells}, may be a header or a link; pass header=True or header=False."
    )


def _ends(row: Record, columns: list[int], width: int | None) -> tuple[str, str]:
    """The two names in `row`. `width` is the number of columns in the header, if there is one."""
    cells = row.cells
    if len(cells) <= max(columns) or not all(cells[i] for i in columns):
        raise ValueError(f"{row.place}, {cells}, does not name two nodes; complete it or start it with #.")
    if len(cells) > (width or 3) or (not width and cells[2:] and not re.fullmatch(_NUMBER, cells[2])):
        raise ValueError(
            f"{row.place}, {cells}, holds more than a link and its weight; put quotes round names "
            "with spaces, or name every column in a header with source and target."
        )
    return cells[columns[0]], cells[columns[1]]
