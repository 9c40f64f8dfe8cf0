"""From text to lines without comments, and from lines to rows of cells."""

import csv
import re
import unicodedata
from collections import Counter

from course_lib._plumbing.spreadsheet import Record

Lines = dict[str, str]  # by place, such as "line 7"

SAMPLE = 1000  # lines, which are enough to tell a file's style
QUOTED = r"""(?<![^\s,;|(\[{>-])(?:"[^"]*"|'[^']*'(?!\w))"""
NUMBER = r"[-+\N{MINUS SIGN}]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?"
_PLAIN_MARKS = str.maketrans("“”\xa0", '"" ', "\ufeff\u200b\x1a\0")
_COMMENT = re.compile(
    r'"?(#(?![,;\t]\w+[,;\t])(?!\w)|%|//|sep=|```|(?i:edges|links):$)|"#[^"]*"[,;\t]*$'
)  # "#" may head a column.
_REMARK = re.compile(rf"({QUOTED})|\s+(?:#|//)(?:\s.*)?$|(?<=[\w\"')])[\s,;]+\{{\s*(?:['\"][^{{}}]*:.*)?\}}")
_UNSPACED_REMARK = re.compile(r"""^([^#]*?[^#\s,;|][\s,;|>-]+[^#]*[\w"')])\s+#[^\d,;\t"][^,;\t"]*$""")
_HEADER_AS_COMMENT = re.compile(  # It matters only if the ends do not come first.
    r"(?i)^[#%]\s*(?=(id|no|index|edge_?id|time\w*|date|weight)[\s,;]+(source|src|from|u)\w*[\s,;]+[tdv])"
)


def lines(text: str) -> Lines:
    """The lines that are neither blank nor a comment, without remarks or NetworkX's attributes."""
    found = {}
    for number, line in enumerate(unicodedata.normalize("NFC", text).translate(_PLAIN_MARKS).splitlines(), 1):
        line = _HEADER_AS_COMMENT.sub("", line.strip(" "))
        if _COMMENT.match(line.lstrip()):
            continue
        if re.search("[#/{]", line):
            line = _REMARK.sub(r"\1", line)
        if "#" in line[:200]:
            line = _UNSPACED_REMARK.sub(r"\1", line)
        if line.strip(' \t,;|"'):
            found[f"line {number}"] = line
    return _without_bullets(_without_unspaced_comments(found))


def _without_bullets(found: Lines) -> Lines:
    if not all(re.fullmatch(r"(\d+[.)]|[-*•]) +.*\w[ ,>–-].*[^.]", line) for line in found.values()):
        return found
    return {place: line.split(" ", 1)[1].lstrip() for place, line in found.items()}


def _without_unspaced_comments(found: Lines) -> Lines:
    """A line such as "#a b" is a comment, or a link from a node called "#a". The other lines tell which."""
    doubtful = dict.fromkeys(place for place, line in found.items() if re.match(r"\s*#\w", line))
    if not doubtful:
        return found
    words = {}
    for place, line in found.items():
        parts = re.split(r"[,;|\t]" if re.search(r"\w[,;|\t]", line) else r"\s", line)
        words[place] = [unquoted(part) for part in parts if re.search(r"\w", part)]
    plain = [each for place, each in words.items() if place not in doubtful]
    names, widths = {word for each in plain for word in each}, set(map(len, plain))
    seconds = {word for place in doubtful for word in words[place][1:2]}
    tags = {word for word in names | seconds if word.startswith("#")}
    kept: Lines = {}
    for place, line in found.items():
        if place in doubtful:
            first, second, *_ = *words[place], ""
            if re.fullmatch(r"(?i)#(nodes|vertices|edges|links|.*:)", first) and first not in names:
                continue
            if first not in tags and second not in tags:
                switched_off = first[1:] in names or (first[1:] + second).isdecimal()
                fits = len(words[place]) in widths and (second in names or (kept and "," in line))
                if switched_off or not second or not fits:
                    continue
                if not tags:
                    raise ValueError(
                        f"{place} may be a comment or a link from {first}; "
                        "put a space after the #, or quotes round the name."
                    )
        kept[place] = line
    return kept


def rows(found: Lines, mark: str | None) -> list[Record]:
    """The cells of each line, split at `mark` or else at spaces, without empty cells at the end."""
    split = {}
    for place, line in found.items():
        if line.count('"') % 2:
            raise ValueError(f"{place} has an unmatched quotation mark; close or remove it.")
        if mark:
            cells = next(csv.reader([line], delimiter=mark, skipinitialspace=True))
        else:
            cells = re.findall(rf"{QUOTED}|\([^()]*\)(?!\S)|\S+", line.rstrip(",;"))
        split[place] = [unquoted(cell) for cell in cells]
    margin = min((next((i for i, c in enumerate(cells) if c), 0) for cells in split.values()), default=0)
    records = [Record(cells[margin:], place, len(cells) - margin) for place, cells in split.items()]
    for record in records:
        while record.cells and not record.cells[-1]:
            record.cells.pop()
    return [record for record in records if record.cells]


def separator(found: Lines) -> str | None:
    """The mark that most lines are split by, or None for spaces."""
    sample = list(found.values())[:SAMPLE]
    bare = [re.sub(rf"{QUOTED}|\([^()]*\)|\[,?\d+,?\]", "name", line).strip() for line in sample]
    spaced = (
        r"[^\s,;|]+(\s+[^\s,;|]+)+(\s+[-+]?\d+,\d+)*[,;]?|\d+(,\d+)?( +\d+(,\d+)?){2,}"  # such as: a b 1,5
    )
    if all(re.fullmatch(spaced, line) for line in bare) and not all("\t" in line for line in bare):
        return None
    counts = Counter({mark: sum(mark in line for line in bare) for mark in "\t;|,"})
    mark, count = counts.most_common(1)[0]
    return mark if 2 * count >= len(bare) else None


def unquoted(cell: str) -> str:
    cell = " ".join(cell.split())
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] in "\"'" else cell


def value(cell: str) -> float | None:
    """The number in a cell, with either decimal mark, or None if it holds something else."""
    cell = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    return float(cell) if re.fullmatch(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?", cell) else None
