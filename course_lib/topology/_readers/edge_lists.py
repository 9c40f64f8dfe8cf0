"""Rows that each hold a link, or a node and its neighbours. Results are rows of two names, or of one."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import networkx as nx

from course_lib._plumbing.spreadsheet import Record
from course_lib.topology._readers.cells import NUMBER, value

_ROLES = (
    r"(source|src|from|start|origin)(node|id|city|name)*",
    r"(target|tgt|dst|dest|destination|to|end)(node|id|city|name)*",
)
_PAIRED = (
    r"(?:node|vertex|v|end|endpoint|city|site|station|stop|id|name)[123abc]"  # Three of them head a matrix.
)
_LETTERS = (["u", "v"], ["i", "j"])
_MISSING = r"NA|N/A|n/a|#N/A|#[A-Z/0]+[!?]|<NA>|NaN|nan|NULL|null|None|Total|TOTAL|[-–—?.<>=→]+"
_NAME_THE_ENDS = "name every column in a header, with source and target for a link's ends"


def named_links(rows: list[Record]) -> list[Record] | None:
    """The links under a header that names their ends in a usual way, or None if there is no such header."""
    for i, top in enumerate(rows[:5]):  # Titles may come first.
        if columns := _named_columns(top, rows):
            body = [row for row in rows[i + 1 :] if row.cells != top.cells]
            if all(len(row.cells) == top.width + 1 for row in body) and _is_numbered(body):
                return [_ends(row, [column + 1 for column in columns]) for row in body]  # R's row names
            if wide := [row for row in body if len(row.cells) > top.width]:
                raise ValueError(
                    f"{_shown(wide[0])}, has more cells than the header; "
                    f"put quotes round names with spaces, drop any row numbers, and {_NAME_THE_ENDS}."
                )
            return [_ends(row, columns) for row in body]
        if sum(bool(re.fullmatch(NUMBER, cell)) for cell in top.cells) > 1 or _recurs(top, rows):
            break
    return None


def without_header(rows: list[Record], header: bool | None) -> list[Record]:
    """The rows after any title, unfamiliar header or counts."""
    if header is False:
        return rows
    if header is None and (counts := _counts(rows)):
        return rows[counts:]
    start = next((i for i, row in enumerate(rows) if header or len(row.cells) > 1), 0)
    top, rest = rows[start], rows[start + 1 :]
    if not (header or _is_header(top, rest)):
        return rows
    words = [cell.lower() for cell in top.cells]
    numbering = len(words) > 2 and re.fullmatch(
        r"|#|n[or]\.?|row|edge|link|(edge.?|link.?)?(id|index)", words[0]
    )
    if numbering or {"weight", "cost", "neighbours", "neighbors"} & set(words[:2]):
        raise ValueError(f"{top.place} does not name a link's ends; call them source and target.")
    return [row for row in rest if row.cells != top.cells or header]


def links(rows: list[Record]) -> list[Record]:
    return [_ends(row, (0, 1)) for row in rows]


def neighbours(rows: list[Record]) -> list[Record]:
    nodes = [replace(row, cells=row.cells[:1]) for row in rows]
    return nodes + [_ends(row, (0, i)) for row in rows for i, cell in enumerate(row.cells) if i and cell]


def links_or_neighbours(rows: list[Record], spaced: bool) -> list[Record]:
    """Cells after the second are more neighbours, or facts about the link. If neither is clear, ask."""
    wide = [row for row in rows if len(row.cells) > 2]
    heads = {row.cells[0] for row in rows}
    listed = {(row.cells[0], cell) for row in rows for cell in row.cells[1:] if cell}
    could_list = len(heads) == len(rows) and all(len(set(row.cells)) == len(row.cells) for row in rows)
    widths = {len(row.cells) for row in rows}
    # Each link is listed from both ends, or from one as NetworkX does, which leaves the last node alone.
    complete = _is_mutual(listed) or len(rows[-1].cells) == 1
    if could_list and listed and (wide or 1 in widths) and complete and {v for _, v in listed} <= heads:
        return neighbours(rows)
    seconds = {cell for row in rows for cell in row.cells[1:2]}
    numbers = [value(cell) for cell in seconds]
    if None not in numbers and any(number and number % 1 for number in numbers) and heads.isdisjoint(seconds):
        raise ValueError(f"the second column holds decimals, which do not look like nodes; {_NAME_THE_ENDS}.")
    if not wide:
        return links(rows)

    ends = {cell for row in rows for cell in row.cells[:2]}
    extras = {cell for row in wide for cell in row.cells[2:] if cell}
    words = {cell for cell in extras if not re.fullmatch(NUMBER, cell)}
    numbered = all(re.fullmatch(NUMBER, end) for end in ends)
    if len(widths) == 1 and _is_numbered(rows):
        raise ValueError(
            f"the first column may be row numbers or nodes; {_NAME_THE_ENDS}, "
            'or pass form="links" or form="neighbours".'
        )
    if spaced and words and not numbered:
        chained = heads & {row.cells[1] for row in wide}
        if len(widths) > 1 or words & ends or not chained:
            raise ValueError(
                f"{_shown(next(row for row in wide if words & set(row.cells[2:])))}, holds more than two "
                'names; put quotes round names with spaces, or pass form="links" or form="neighbours".'
            )
    if heads.isdisjoint(seconds):
        _check_other_columns(rows)
    like_nodes = all(cell.isdecimal() for cell in extras) if numbered else words == extras
    if like_nodes and (could_list or max(widths) > 3):
        needed = not _is_sound(rows, 0) and bool(extras & ends) and nx.is_connected(nx.Graph(listed))
        several = max(widths) > 3
        ragged = len(widths) > 1 and (several or 1 in widths or bool(words) or _is_run(ends | extras))
        uneven = could_list and (ragged or several and (len(rows) == 1 or _is_run(ends | extras)))
        if needed or uneven or (could_list and extras <= ends):
            raise ValueError(
                f"{_shown(wide[0])}, may be a link with further columns or a node with its neighbours; "
                'pass form="links" or form="neighbours".'
            )
    return links(rows)


def check_names(rows: list[Record]) -> None:
    """Refuse what is more likely a gap or a slip than a node."""
    places = {name: row.place for row in reversed(rows) for name in row.cells}
    spellings: dict[str, str] = {}
    for name, place in reversed(places.items()):
        plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name.casefold()))  # no accents
        plain = re.sub(r"(?<=[a-z])[-_'’](?=[a-z])", " ", plain)
        other = spellings.setdefault(plain.lstrip("0"), name)
        run_together = re.fullmatch(r"\d+([\s,;]+\d+)+", name) or (
            re.fullmatch(r"\d+[-–]\d+", name) and any(end in places for end in re.split("[-–]", name))
        )
        if other != name:
            doubt = f"{name!r} in {place} and {other!r} in {places[other]} may be one node; spell them alike"
        elif re.fullmatch(_MISSING, name):
            doubt = f"{name!r} in {place} does not look like a node; complete or remove the line"
        elif run_together:
            doubt = f"{name!r} in {place} looks like several nodes; write every link in the same way"
        else:
            continue
        raise ValueError(f'{doubt}, or pass form="links" or form="neighbours" to take names as they are.')


def _check_other_columns(rows: list[Record]) -> None:
    """The first two columns share no name. Two that do are likelier ends, as in 1,Bastille,Nation."""
    columns = list(zip(*(row.cells[:20] for row in rows)))
    for (i, left), (j, right) in combinations(enumerate(columns), 2):
        shared = set(left) & set(right) - {""}
        named = any(not re.fullmatch(NUMBER, name) for name in shared)
        numbered = j == i + 1 and value(columns[0][0]) is None and "".join(left + right).isdecimal()
        if shared and (named or numbered and _is_sound(rows, i)) and all(map(str.__ne__, left, right)):
            raise ValueError(
                f"columns {i + 1} and {j + 1} share names and the first two do not; {_NAME_THE_ENDS}, "
                'or pass form="links" for the first two columns or form="neighbours".'
            )


def _named_columns(top: Record, rows: list[Record]) -> list[int]:
    words = [re.sub(r"[\W_]", "", cell.lower()) for cell in top.cells]
    roles = [i for role in _ROLES for i, word in enumerate(words) if re.fullmatch(role, word)]
    paired = [i for i, word in enumerate(words) if re.fullmatch(_PAIRED, word)]
    letters = [i + end for i in range(len(words)) if words[i : i + 2] in _LETTERS for end in (0, 1)]
    found = roles or paired or (letters if sum(len(word) == 1 for word in words) < 4 else [])
    if len(found) != 2 or (not roles and len(rows) == 1):
        return []
    # "source" and "node1" are fine names for nodes too, and then they appear in other links.
    return [] if _recurs(replace(top, cells=[top.cells[i] for i in found]), rows, top) else found


def _recurs(names: Record, rows: list[Record], own: Record | None = None) -> bool:
    """Whether one of `names` appears in a row that is not a copy of their own."""
    wanted = set(names.cells) - {""}
    return any(row.cells != (own or names).cells and not wanted.isdisjoint(row.cells) for row in rows)


def _counts(rows: list[Record]) -> int:
    """How many of the first lines count the nodes and links."""
    lone = next((i for i, row in enumerate(rows) if len(row.cells) > 1), 0)
    top, rest = rows[: lone or 1], rows[lone or 1 :]
    cells = [cell for row in top for cell in row.cells]
    if len(cells) > 3 or not rest or not all(re.fullmatch(r"[1-9][0-9]*", cell) for cell in cells):
        return 0
    nodes = {cell for row in rest for cell in row.cells[:2]}
    pairs = {(row.cells[0], cell) for row in rest for cell in row.cells[1:]}
    size = len(pairs) // 2 if _is_mutual(pairs) else len(rest)
    given, true = {int(cell) for cell in cells}, {len(nodes), size}
    if lone or len(cells) == 1:
        return lone if given <= true else 0
    listed = {(str(i), cell) for i, row in enumerate(rest, 1) for cell in row.cells}
    if len(rest) > 3 and _is_mutual(listed) and cells[:2] == [str(len(rest)), str(len(listed) // 2)]:
        raise ValueError(
            "this looks like METIS; drop the counts, and start each line with its node and a colon."
        )
    largest = max((int(node) for node in nodes if node.isdecimal()), default=-1)
    odd = cells[0] == cells[1] or max(map(int, cells[:2])) > largest + 1
    odd = odd or all(len(row.cells) != len(cells) for row in rest)
    if given == true and (odd or nodes.isdisjoint(cells)):
        return 1
    if size < 2 or len(rest[-1].cells) == 1:
        return 0
    if cells == [str(len(nodes)), str(size)] or (odd and {int(cell) for cell in cells[:2]} & true):
        raise ValueError(
            f"{_shown(top[0])}, may be a link or the numbers of nodes and links (the rest has {len(nodes)} "
            f"and {size}); pass header=True to skip it, or header=False."
        )
    return 0


def _is_header(first: Record, rest: list[Record]) -> bool:
    """Whether a first row of unfamiliar words is a header. If the file does not settle it, ask."""
    others = {cell for row in rest if row.cells != first.cells for cell in row.cells}
    if not others or any(cell in others or re.fullmatch(NUMBER, cell) for cell in first.cells[:2]):
        return False
    for i, cell in enumerate(first.cells[:3]):
        column = [row.cells[i : i + 1] for row in rest if row.cells != first.cells]
        if not re.fullmatch(NUMBER, cell) and all(each and re.fullmatch(NUMBER, each[0]) for each in column):
            return True
    if first.cells[2:] and re.fullmatch(NUMBER, first.cells[2]):
        return False
    raise ValueError(f"{_shown(first)}, may be a header or a link; pass header=True or header=False.")


def _is_numbered(rows: list[Record]) -> bool:
    """Whether the first column counts the rows, and the next two make a likelier graph than the first two."""
    first = [row.cells[0].rstrip(".") for row in rows]
    if len(rows) < 2 or first not in ([str(i + start) for i in range(len(rows))] for start in (0, 1)):
        return False
    named = not any(re.fullmatch(NUMBER, cell) for row in rows for cell in row.cells[1:3])
    if named or not _is_sound(rows, 1):
        return named
    path = all(row.cells[1] == after for row, after in zip(rows, first[1:]))  # or a ring, with weights
    varied = any(row.cells[2:3] != ["1"] for row in rows)
    run = _is_run({cell for row in rows for cell in row.cells[1:3]})
    return not _is_sound(rows, 0) or (run and varied and not path)


def _is_run(names: set[str]) -> bool:
    """Whether `names` count from 0 or 1 without a gap, as numbered nodes do."""
    return any(names == {str(i + start) for i in range(len(names))} for start in (0, 1))


def _is_mutual(pairs: set[tuple[str, str]]) -> bool:
    return pairs == {(v, u) for u, v in pairs}


def _is_sound(rows: list[Record], column: int) -> bool:
    """Whether this column and the next make a connected graph without loops."""
    graph = nx.Graph(tuple(row.cells[column : column + 2]) for row in rows if len(row.cells) > column + 1)
    return len(graph) > 0 and nx.is_connected(graph) and not nx.number_of_selfloops(graph)


def _ends(row: Record, columns: Sequence[int]) -> Record:
    if len(row.cells) <= max(columns) or not all(row.cells[i] for i in columns):
        raise ValueError(f"{_shown(row)}, does not name two nodes; complete it or start it with '# '.")
    return Record([row.cells[i] for i in columns], row.place, 2)


def _shown(row: Record) -> str:
    return f"{row.place}, {row.cells!s:.100}"
