"""Formats that announce themselves: GML, GraphML, GEXF, Matrix Market, DIMACS, Pajek and JSON."""

import ast
import io
import json
import re
from collections.abc import Hashable
from xml.etree.ElementTree import ParseError

import networkx as nx
from scipy.io import mminfo, mmread

from course_lib.topology._readers import cells, matrices

_GML_START = r"(?m)^\s*graph\s*\["
_FAULTS = (nx.NetworkXError, ParseError, ValueError, LookupError, TypeError, AttributeError, SyntaxError)
_UNREAD = {  # by suffix: the format's name, and a mark of it
    ".dot .gv": ("DOT", r"(?im)^\s*(strict\s+)?(di)?graph\b[^,;{=]{0,80}\{"),
    ".tgf": ("TGF", r"\A\s*1 +[^\W\d].*\n2 +[^\W\d].*\n(\d+ .*\n)*#\s*\n\d"),
    ".dl": ("UCINET's DL", r"(?i)\A\s*dl[\s,]+n\w*\s*="),
    ".gdf": ("GDF", r"\Anodedef>"),
    ".gw .lgl .g6 .s6": ("LEDA, LGL or graph6", r"(?m)^(LEDA\.GRAPH|>>(graph|sparse)6<<)"),
    ".tsp": ("TSPLIB", r"(?m)^(NODE_COORD|EDGE_WEIGHT)_SECTION"),
}


def read(text: str, suffix: str) -> nx.Graph | None:
    """The graph, or None if `text` is in none of these formats."""
    text = "\n".join(text.splitlines()).strip()
    if re.match(r"%\s*bip\b", text):
        raise ValueError("both sides of this bipartite list count from 1; give each node a name of its own.")
    for suffixes, (name, mark) in _UNREAD.items():
        if suffix in suffixes.split() or re.search(mark, text):
            raise ValueError(f"this looks like {name}; save it as an edge list, CSV, GML or GraphML.")
    for name, parse, found in (
        ("GEXF", lambda xml: nx.read_gexf(io.StringIO(xml)), text.startswith("<") and "<gexf" in text),
        ("GraphML", nx.parse_graphml, suffix == ".graphml" or re.match(r"<(\?xml|graphml|!--)", text)),
        ("GML", _gml, suffix == ".gml" or re.search(_GML_START, text)),
        ("Matrix Market", _matrix_market, re.match("(?i)%+MatrixMarket", text)),
        ("DIMACS", _dimacs, re.match(r"(c\b.*\n+)*p[ \t]+[a-z]+[ \t]+\d+[ \t]+\d+\s+[acen]\s", text)),
        ("Pajek", _pajek, re.search(r"(?im)^\*vertices\s", text)),
        ("JSON", _json, re.match(r"(\w+ *= *)?(\[\s*)?\{\s*(\"[^\"]*\"|'[^']*'|\w+)\s*:", text)),
    ):
        if found:
            try:
                return _labelled(parse(text))
            except (*_FAULTS, RecursionError, OverflowError) as error:
                fault = f"{error} is missing or wrong" if isinstance(error, KeyError) else error
                raise ValueError(
                    f"it is not valid {name} ({fault}); correct it or export it again."
                ) from None
    return None


def _gml(text: str) -> nx.Graph:
    # The Topology Zoo repeats labels and edges without saying so, which NetworkX would refuse.
    text = re.sub(_GML_START, r"\g<0> multigraph 1 ", text, count=1)
    return nx.parse_gml(text.encode("ascii", "xmlcharrefreplace").decode(), label=None)


def _matrix_market(text: str) -> nx.Graph:
    rows, columns, entries, *_ = mminfo(io.StringIO(text + "\n"))
    if rows != columns or entries > 2 * len(text):
        raise ValueError(
            f"a graph needs a whole, square matrix, not {rows} by {columns} with {entries} entries"
        )
    names = _numbered(rows, text)
    return matrices.graph(mmread(io.StringIO(text + "\n")), names)


def _dimacs(text: str) -> nx.Graph:
    rows = [words for line in text.splitlines() if (words := line.split())]
    graph = nx.empty_graph(_numbered(int(next(row[2] for row in rows if row[0] == "p")), text))
    for row in rows:
        if row[0] not in ("c", "p", "n"):
            if row[0] not in ("e", "a") or len(row) < 3 or not all(end in graph for end in row[1:3]):
                raise ValueError(f"{' '.join(row)!r} is not a link between its nodes")
            graph.add_edge(*row[1:3])
    return graph


def _pajek(text: str) -> nx.Graph:
    """NetworkX's reader needs a line for every vertex, and takes lists of neighbours for weights."""
    graph, section = nx.Graph(), ""
    for row in cells.rows(cells.lines(text), None):
        first, *rest = row.cells
        if first.startswith("*"):
            section = first.lower()
            if section == "*vertices":
                graph.add_nodes_from(_numbered(int(rest[0]), text))
        elif section == "*vertices":
            graph.nodes[first]["label"] = rest[0] if rest else first
        elif section:
            others = rest if section.endswith("list") else rest[:1]
            if not re.fullmatch(r"\*(edges|arcs)(list)?", section) or not all(
                map(graph.has_node, [first, *others])
            ):
                raise ValueError(f"{row.place} is not a link between its vertices, under *Edges or *Arcs")
            graph.add_edges_from((first, other) for other in others)
    return graph


def _json(text: str) -> nx.Graph:
    """Nodes and links as NetworkX and D3 write them, a list of links, or each node's neighbours."""
    text = re.sub(r"^\w+ *= *", "", text)
    try:
        data = json.loads(text)
    except ValueError:
        data = ast.literal_eval(text)  # The same, typed in Python.
    data = {"links": data} if isinstance(data, list) else data
    links = data.get("links", data.get("edges"))
    if links is None:
        if "nodes" in data or not all(
            isinstance(others, list | tuple | set | dict) for others in data.values()
        ):
            raise ValueError('it has no "links" or "edges"')
        links = [(node, other) for node, others in data.items() for other in others]
        data = {"nodes": list(data)}
    graph = nx.DiGraph() if data.get("directed") else nx.Graph()
    for i, node in enumerate(data.get("nodes", [])):
        facts = node if isinstance(node, dict) else {"id": node}
        graph.add_node(
            str(facts.get("id", i)), label=facts.get("label", "" if "id" in facts else facts.get("name", ""))
        )
    known = {facts["label"]: node for node, facts in graph.nodes(data=True)} | {node: node for node in graph}
    for link in links:
        ends = (link["source"], link["target"]) if isinstance(link, dict) else link[:2]
        if isinstance(link, str) or any(isinstance(end, dict | None) for end in ends):
            raise ValueError(f"{link!r:.60} is not a link")
        graph.add_edge(*(known.get(str(end), str(end)) for end in ends))
    return graph


def _numbered(count: int, text: str) -> list[str]:
    if count > len(text):
        raise ValueError(f"it is too short to link {count:,} nodes")
    return [str(i + 1) for i in range(count)]


def _labelled(saved: nx.Graph) -> nx.Graph:
    """Nodes take their labels as names, made distinct, and `pos` from Longitude and Latitude."""
    graph = nx.DiGraph(saved) if saved.is_directed() else nx.Graph(saved)
    nodes: dict[str, Hashable] = {}
    for node, facts in graph.nodes(data=True):
        name = label = str(facts.get("label", "")).strip() or str(node)
        copies = 1
        while name in nodes:
            copies += 1
            name = f"{label} {copies}"
        nodes[name] = node
        if all(isinstance(facts.get(key), int | float) for key in ("Longitude", "Latitude")):
            facts["pos"] = (facts["Longitude"], facts["Latitude"])
            graph.graph["geographic"] = True
    return nx.relabel_nodes(graph, {node: name for name, node in nodes.items()})
