"""A graph from a file: an edge list, CSV, GML or GraphML."""

import re
from collections.abc import Hashable
from pathlib import Path
from xml.etree.ElementTree import ParseError

import networkx as nx

from course_lib.decoding import read_text
from course_lib.topology import edge_lists

_GML_START = r"(?m)^\s*graph\s*\["


def read(path: str | Path, header: bool | None = None) -> nx.Graph:
    """The graph saved at `path`. Repeated edges become one link, and labels such as "7" become ints.

    An edge list or CSV file has a link on each line: its first two cells, or those under "source" and
    "target". Other columns, such as a weight, are ignored. Where the file leaves it open whether its
    first line is a header, `header` must say.

    GML and GraphML keep their attributes. Nodes take their labels as names ("London", then "London 2"),
    and `pos` from Longitude and Latitude. A directed graph stays directed and a self-loop stays in.
    """
    path = Path(path).expanduser()
    text = read_text(path, "unpack it, or save it as CSV, GML or GraphML")
    try:
        if path.suffix.lower() == ".graphml" or re.match(r"\s*<(\?xml|graphml|!--)", text):
            graph = _parse(text, "GraphML")
        elif path.suffix.lower() == ".gml" or re.search(_GML_START, text):
            graph = _parse(text, "GML")
        elif re.match(r"\s*([\[{]|(strict )?(di)?graph\b.*\{)", text):
            raise ValueError("this looks like JSON or DOT; save it as an edge list, CSV, GML or GraphML.")
        else:
            graph = nx.Graph(edge_lists.links(text, header))
        if len(graph) == 0:
            raise ValueError("there are no links in it; write one on each line, such as 0,1.")
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from None
    graph = _with_int_labels(graph)
    graph.name = graph.name or path.stem
    return graph


def _parse(text: str, form: str) -> nx.Graph:
    try:
        if form == "GML":
            # The Topology Zoo repeats labels and edges without saying so, which NetworkX would refuse.
            text = re.sub(_GML_START, r"\g<0> multigraph 1 ", text, count=1)
            saved = nx.parse_gml(text.encode("ascii", "xmlcharrefreplace").decode(), label=None)
        else:
            saved = nx.parse_graphml(text.lstrip())
    except (nx.NetworkXError, ParseError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"it is not valid {form} ({error}); correct it or export it again.") from None

    graph = nx.DiGraph(saved) if saved.is_directed() else nx.Graph(saved)
    names: dict[Hashable, str] = {}
    for node, facts in graph.nodes(data=True):
        name = label = str(facts.get("label", "")).strip() or str(node)
        copies = 1
        while name in names.values():
            copies += 1
            name = f"{label} {copies}"
        names[node] = name
        if all(isinstance(facts.get(key), int | float) for key in ("Longitude", "Latitude")):
            facts["pos"] = (facts["Longitude"], facts["Latitude"])
            graph.graph["geographic"] = True
    return nx.relabel_nodes(graph, names)


def _with_int_labels(graph: nx.Graph) -> nx.Graph:
    """Turn "7" into 7, but not "007". If every label is then an int, put the nodes in order."""
    numbers = {name: int(name) for name in graph if re.fullmatch(r"0|-?[1-9][0-9]*", name)}
    # NumPy and pandas write whole numbers as 7.0 or 7.000e+00 when another column holds decimals.
    rest = [name for name in graph if name not in numbers]
    if all(re.fullmatch(r"\d+\.0{1,2}|\d\.\d+e\+\d\d", name) and float(name).is_integer() for name in rest):
        numbers |= {name: int(float(name)) for name in rest}
    ordered = type(graph)()
    if len(numbers) == len(graph):
        ordered.add_nodes_from(sorted(numbers.values()))
    ordered.update(nx.relabel_nodes(graph, numbers))
    return ordered
