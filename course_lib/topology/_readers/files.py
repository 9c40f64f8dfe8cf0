"""A graph from a file, and links from typed text."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

import networkx as nx

from course_lib._plumbing.decoding import read_text
from course_lib.topology._checks import Edge
from course_lib.topology._readers import cells, edge_lists, formats, matrices, typed

Form = Literal["links", "neighbours", "matrix"]


def read(path: str | Path, header: bool | None = None, form: Form | None = None) -> nx.Graph:
    """The graph saved at `path`. Repeated edges become one link, and labels such as "7" become ints.

    The file may list links (0,1 or 0-1 or (0, 1)), list each node's neighbours, or hold a matrix. Other
    columns, such as a weight, are ignored. Where the file can be read in two ways, the error asks for
    `form`, or for `header`, which says whether to skip the first line.

    GML, GraphML, GEXF, Pajek, DIMACS, Matrix Market and JSON are recognised too. The first three keep their
    attributes. Nodes take their labels as names ("London", then "London 2"), and `pos` from Longitude and
    Latitude. A graph saved as directed stays directed and a self-loop stays in.
    """
    if form not in (None, *get_args(Form)):
        raise ValueError(f'form must be "links", "neighbours" or "matrix", not {form!r}.')
    path = Path(path).expanduser()
    text = read_text(path, "unpack it, or save it as CSV, GML or GraphML")
    try:
        graph = formats.read(text, path.suffix.lower())
        if graph is None:
            graph = _plain(cells.lines(text), header, form)
        if len(graph) == 0:
            raise ValueError(
                "there are no links in it outside comments; write one on each line, such as 0,1."
            )
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from None
    numbers = _numbers(graph)
    ordered = type(graph)()
    if len(numbers) == len(graph):
        ordered.add_nodes_from(sorted(numbers.values()))
    ordered.update(nx.relabel_nodes(graph, numbers))
    ordered.name = graph.name or path.stem
    return ordered


def parse_links(text: str) -> list[Edge]:
    """The links typed in `text`, in their order and with any repeats.

    >>> parse_links("0-1 1-2, 2 - hub")
    [(0, 1), (1, 2), (2, 'hub')]
    """
    try:
        lines = cells.lines(text)
        rows = typed.rows(lines) or cells.rows(lines, cells.separator(lines))
        for row in rows:
            if len(row.cells) != 2:
                raise ValueError(f"{' '.join(row.cells):.60} is not one link; write them as in 0-1 1-2.")
    except ValueError as error:
        raise ValueError(f"Cannot read the links: {error}") from None
    numbers = _numbers({name for row in rows for name in row.cells})
    return [(numbers.get(u, u), numbers.get(v, v)) for u, v in (row.cells for row in rows)]


def _plain(lines: cells.Lines, header: bool | None, form: Form | None) -> nx.Graph:
    """The graph in a file that does not name its format."""
    graph, mark = nx.Graph(), cells.separator(lines)
    below = dict(list(lines.items())[1:]) if header else lines
    if lists := typed.neighbours(below):
        rows = edge_lists.neighbours(lists)
    else:
        pairs = typed.rows(below)
        rows = pairs or cells.rows(lines, mark)
        named = edge_lists.named_links(rows) if header is not False and form in (None, "links") else None
        if named is not None or not rows:
            rows = named or []
        elif form in (None, "matrix") and (found := matrices.read(rows, form == "matrix")) is not None:
            return found
        else:
            rows = pairs or edge_lists.without_header(rows, header)
            if form:
                rows = edge_lists.links(rows) if form == "links" else edge_lists.neighbours(rows)
            else:
                edge_lists.check_names([replace(row, cells=row.cells[:2]) for row in rows])
                rows = edge_lists.links_or_neighbours(rows, spaced=not mark)
    if not form:
        edge_lists.check_names(rows)
    graph.add_nodes_from(name for row in rows for name in row.cells)
    graph.add_edges_from(row.cells for row in rows if len(row.cells) == 2)
    return graph


def _numbers(names: Collection[str]) -> dict[str, int]:
    """The names that stand for ints: "7", but not "007"."""
    numbers = {name: int(name) for name in names if re.fullmatch(r"0|-?[1-9][0-9]*", name)}
    # NumPy and pandas write whole numbers as 7.0 or 7.000e+00 when another column holds decimals.
    rest = [name for name in names if name not in numbers]
    if all(re.fullmatch(r"\d+\.0{0,6}|\d\.\d+e\+\d\d", name) and float(name).is_integer() for name in rest):
        numbers |= {name: int(float(name)) for name in rest}
    return numbers
