"""CSV files as people save them: any usual encoding, separator or decimal mark."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from course_lib._plumbing import atomic
from course_lib._plumbing.decoding import read_text


@dataclass(frozen=True)
class Record:
    cells: list[str]
    place: str  # for messages, such as "line 7"
    width: int  # the cells that the line had, empty ones too, before it was padded or trimmed


@dataclass(frozen=True)
class Table:
    records: list[Record]  # no blank ones, and all of one width
    separator: str

    def number(self, text: str) -> float:
        """The value of a cell such as "8.5", "8,5" or "1.234,5"."""
        text = text.strip().replace("\N{MINUS SIGN}", "-")
        if self.separator == "," and re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
            raise ValueError(f"{text!r} can be read in two ways; write it without a comma.")
        grouped = re.fullmatch(r"([+-]?[1-9]\d{0,2}([.,' \xa0\u202f])\d{3}(?:\2\d{3})*)(?!\2)[.,](\d+)", text)
        plain = f"{grouped[1].replace(grouped[2], '')}.{grouped[3]}" if grouped else text.replace(",", ".")
        if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", plain):
            raise ValueError(f"{text!r} is not a number.")
        return float(plain)


def read(path: str | Path) -> Table:
    """The rows of a CSV file, with the text of each cell as it was saved."""
    path = Path(path)
    text = read_text(path, "save it as CSV")
    declared = re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE)  # Excel's own first line
    text = text[declared.end() :] if declared else text
    separator = declared[1] if declared else max("\t;,|", key=lambda each: _fit(text[:100_000], each))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    records, line = [], 1
    try:
        for row, cells in enumerate(reader, 1):
            if any(cell.strip() for cell in cells):
                in_spreadsheet = "" if row == line else f" (row {row} in a spreadsheet)"
                records.append(Record(cells, f"line {line}{in_spreadsheet}", len(cells)))
            line = reader.line_num + 1
    except csv.Error:
        raise ValueError(f"{path}, line {line}: a quotation mark is unmatched; close or remove it.") from None
    width = max((i + 1 for r in records for i, cell in enumerate(r.cells) if cell.strip()), default=0)
    return Table([replace(r, cells=(r.cells + [""] * width)[:width]) for r in records], separator)


def write(path: Path, rows: Iterable[Sequence[str]], separator: str = ",", encoding: str = "utf-8") -> None:
    """Replace `path` in one step, so that a stopped run leaves the old file whole."""
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=separator).writerows(rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.write(path, text.getvalue().encode(encoding, errors="replace"))


def as_text(text: str) -> str:
    """Someone else's text, in a form that a spreadsheet shows and does not run as a formula."""
    text = re.sub(r"[\x00-\x08\x0b-\x1f]", "", text)
    # A spreadsheet set to another separator starts a new cell after each of these characters.
    return re.sub(r'^(?=[\s"]*[=+@-])|(?<=[;\t\n])(?="?(?:[=@]|[+-]\S))', "'", text)


def _fit(text: str, separator: str) -> tuple[float, float]:
    """The share of rows that `separator` splits, then the share that it splits to the commonest width."""
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    widths = Counter(len(cells) for cells in rows if "".join(cells).strip())
    split = [count for width, count in widths.items() if width > 1]
    if not split:
        return (0, separator == ",")
    return sum(split) / widths.total(), max(split) / widths.total()
