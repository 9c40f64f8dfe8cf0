"""Real networks, with their geography: the Internet Topology Zoo (Knight et al., 2011), from TopoHub."""

import difflib
import json
from collections import Counter
from importlib import resources
from importlib.resources.abc import Traversable

import networkx as nx


def backbone_names() -> list[str]:
    """Every name that `backbone` accepts, in alphabetical order."""
    files = (file.name for file in _folder().iterdir())
    return sorted(file.removesuffix(".json") for file in files if file.endswith(".json"))


def backbone(name: str) -> nx.Graph:
    """The network called `name`, in upper or lower case, such as "Abilene".

    A node is a place's name ("London", then "London 2" if it repeats) and has `pos`, its longitude and
    latitude in degrees. An edge has `km`, its length.
    """
    names = {known.lower(): known for known in backbone_names()}
    key = str(name).lower()
    if key not in names:
        close = difflib.get_close_matches(key, names, n=8, cutoff=0.7)
        example = " or ".join(repr(names[each]) for each in sorted(close)) or "'Abilene'"
        raise ValueError(f"No backbone is called {name!r}: try {example}, or see backbone_names().")
    # topohub.get leaves its file open, which Python reports with a warning.
    data = json.loads((_folder() / f"{names[key]}.json").read_text(encoding="utf-8"))

    graph = nx.Graph(name=names[key], geographic=True)
    label = {}
    seen: Counter[str] = Counter()
    for node in data["nodes"]:
        place = node["name"].strip()
        seen[place] += 1
        label[node["id"]] = place if seen[place] == 1 else f"{place} {seen[place]}"
        graph.add_node(label[node["id"]], pos=tuple(node["pos"]))
    for edge in data["edges"]:
        graph.add_edge(label[edge["source"]], label[edge["target"]], km=edge["dist"])
    return graph


def _folder() -> Traversable:
    return resources.files("topohub") / "data" / "topozoo"
