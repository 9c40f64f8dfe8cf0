"""Who can talk to whom: graphs, mixing weights and matchings. Any NetworkX node labels will do.

The edge colouring is `matchings` in colouring.py.
"""

from course_lib.topology._checks import Edge, check_graph
from course_lib.topology._readers.backbones import backbone, backbone_names
from course_lib.topology._readers.files import parse_links, read
from course_lib.topology._readers.published import paper, paper_names
from course_lib.topology.colouring import matchings
from course_lib.topology.families import (
    barbell,
    complete,
    erdos_renyi,
    geometric,
    hypercube,
    ring,
    star,
    torus,
)
from course_lib.topology.weights import best_constant, laplacian, metropolis, spectral_gap

__all__ = [
    "Edge",
    "backbone",
    "backbone_names",
    "barbell",
    "best_constant",
    "check_graph",
    "complete",
    "erdos_renyi",
    "geometric",
    "hypercube",
    "laplacian",
    "matchings",
    "metropolis",
    "paper",
    "paper_names",
    "parse_links",
    "read",
    "ring",
    "spectral_gap",
    "star",
    "torus",
]
