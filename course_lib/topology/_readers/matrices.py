"""Adjacency, mixing and Laplacian matrices, with or without the nodes' names above and beside them."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import dropwhile, product

import networkx as nx
import numpy as np
from scipy import sparse

from course_lib._plumbing.spreadsheet import Record
from course_lib.topology._readers.cells import value

_WORDS = dict.fromkeys(["", "-", ".", "na", "nan", "inf", "∞", "false"], 0.0) | {"true": 1.0, "x": 1.0}
_FIX = (
    'correct it, or pass form="links" if each line is a link, '
    'or form="neighbours" if it is a node and its neighbours.'
)


def graph(matrix: np.ndarray | sparse.coo_matrix, names: Sequence[str]) -> nx.Graph:
    """A link for each entry off the diagonal. Directed, unless they are symmetric or fill one triangle."""
    entries = sparse.coo_array(matrix)
    size = abs(entries.data)
    rounding = 1e-14 * size[np.isfinite(size)].max(initial=0)
    keep = (entries.row != entries.col) & ~(size <= rounding)
    pairs = set(zip(entries.row[keep].tolist(), entries.col[keep].tolist()))
    both_ways = pairs == {(j, i) for i, j in pairs} or len({i < j for i, j in pairs}) == 1
    found = nx.Graph() if both_ways else nx.DiGraph()
    found.add_nodes_from(names)
    found.add_edges_from((names[i], names[j]) for i, j in sorted(pairs))
    return found


def read(rows: list[Record], declared: bool) -> nx.Graph | None:
    """The graph of a matrix, or None if `rows` are not one. `declared` is the user's word that they are."""
    width = max(len(row.cells) for row in rows)
    rows = list(dropwhile(lambda row: row.width < width - 1 or len(row.cells) == 1, rows))  # titles, counts
    table = [(row.cells + [""] * row.width)[: min(row.width, width)] for row in rows]
    for above, beside in product((1, 0), (1, 0)):
        n = len(table) - above
        if n < 2 or any(len(cells) != n + beside for cells in table[above:]):
            continue
        columns, sides = table[0][-n:] if above else [], [cells[0] for cells in table[above:] if beside]
        labelled = bool(columns) and sorted(columns) == sorted(sides)
        names = sides if labelled else columns or sides or [str(i) for i in range(n)]
        numbers = [[_entry(cell) for cell in cells[beside:]] for cells in table[above:]]
        if len(set(names) - {""}) < n or (above and beside and _corner_is_data(table)):
            continue
        if faulty := [row for row, each in zip(rows[above:], numbers) if None in each]:
            if labelled:
                raise ValueError(f"{faulty[0].place} of the matrix holds more than numbers; {_FIX}")
            continue
        matrix = np.array(numbers)[:, [columns.index(name) for name in names] if labelled else slice(None)]
        if labelled or declared:
            return graph(matrix, names)
        if _is_shaped(matrix):
            if _could_be_links(table[above:]) and not (n > 3 and np.array_equal(matrix, matrix.T)):
                raise ValueError('it may be a matrix or a list of links; pass form="matrix" or form="links".')
            return graph(matrix, names)
    if declared or table and _is_broken(table[0], table[1:]):
        widths = " or ".join(map(str, sorted({len(cells) for cells in table})))
        raise ValueError(
            f"an adjacency matrix must be a square of numbers, but this has {len(table)} rows of {widths} "
            f"cells; {_FIX}"
        )
    return None


def _corner_is_data(table: list[list[str]]) -> bool:
    """Whether the top left cell is an entry or a node, and so heads no column of names."""
    corner, *top = table[0]
    if len(top) < len(table) - 1:  # R writes no corner, but two numbers there are counts.
        return len(top) < 2 and value(corner) is not None
    if corner:
        return value(corner) is not None or any(corner in cells for cells in table[1:])
    counting = top in ([str(i + start) for i in range(len(top))] for start in (0, 1))
    blank_diagonal = not any(cells[i] for i, cells in enumerate(table))
    return blank_diagonal and not counting and all(_entry(cell) is not None for cell in top)


@lru_cache(1000)
def _entry(cell: str) -> float | None:
    return _WORDS.get(cell.lower(), value(cell))


def _is_shaped(matrix: np.ndarray) -> bool:
    """Whether a square of numbers has the marks of a graph's matrix. A few weighted links are square too."""
    symmetric, stochastic = np.allclose(matrix, matrix.T), np.allclose(matrix.sum(axis=1), 1)
    if len(matrix) == 2:
        return symmetric and (
            stochastic or not matrix.sum() or not matrix.diagonal().any() and matrix.max() % 1
        )
    return bool(symmetric or stochastic or not matrix.diagonal().any() or abs(matrix).max() <= 1)


def _could_be_links(table: list[list[str]]) -> bool:
    """Whether the first two columns are whole numbers that make no loop and no link twice."""
    ends = [frozenset(map(value, cells[:2])) for cells in table]
    whole = all(end is not None and end >= 0 and end.is_integer() for pair in ends for end in pair)
    return whole and len(set(ends)) == len(ends) and all(len(pair) == 2 for pair in ends)


def _is_broken(top: list[str], table: list[list[str]]) -> bool:
    """Whether this is a matrix but for a row or a cell: nearly all from 0 to 1, or named on two sides."""
    width = max(map(len, table), default=0)
    if len(table) < 2 or width < 3:
        return False
    entries = [_entry(cell) for cells in table[:100] for cell in cells[width > 3 :]]
    small = sum(entry is not None and abs(entry) <= 1 for entry in entries)
    beside = [{cell for cell in column if _entry(cell) is None} for column in zip(*table[:100])]
    labelled = any(len(names) > 2 and names <= set(top) for names in beside)
    return small > 0.85 * len(entries) or (labelled and 2 * entries.count(None) < len(entries))
