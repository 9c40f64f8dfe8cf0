"""Where a race is run: a real backbone, the speeds of its links and ranks, and each rank's data."""

from dataclasses import dataclass
from functools import cache

import networkx as nx
import numpy as np

from course_lib import topology
from course_lib.problems import Classification, digits

TARGET = 0.92  # the test accuracy that every rank must reach
HIDDEN = (16,)
FAST_LINK, SLOW_LINK = 20e6 / 8, (0.5e6 / 8, 2e6 / 8)  # bytes per second; a slow link's lies in this range
SECONDS_PER_SAMPLE, STRAGGLER = 1e-4, 3  # two ranks take three times as long
OWN_CLASSES = 0.8  # the share of the samples that are dealt in order of their label


@dataclass(frozen=True)
class Venue:
    """A backbone of the Topology Zoo. `seed` decides everything that its map does not."""

    backbone: str
    seed: int
    baseline: float | None = None  # the baseline's time here, if already measured

    def __str__(self) -> str:
        return self.backbone

    def graph(self) -> nx.Graph:
        """Nodes are ranks, with `seconds_per_sample`. Links have `latency` (t) and `per_byte` (u)."""
        rng = np.random.default_rng([self.seed, 0])
        graph = nx.convert_node_labels_to_integers(topology.backbone(self.backbone), label_attribute="city")
        slow = rng.permutation(graph.size()) < graph.size() // 4
        for (*_, link), is_slow in zip(graph.edges(data=True), slow):
            link["latency"] = 5e-4 + link["km"] / 200_000  # a router, and light in glass
            link["per_byte"] = 1 / (rng.uniform(*SLOW_LINK) if is_slow else FAST_LINK)
        for rank, place in zip(graph, rng.permutation(len(graph))):
            graph.nodes[rank]["seconds_per_sample"] = SECONDS_PER_SAMPLE * (STRAGGLER if place < 2 else 1)
        return graph

    def data(self, ranks: int) -> tuple[Classification, list[np.ndarray]]:
        """The problem, and the rows that each rank holds.

        The pixels are centred and rotated, and the labels are renamed. That is as easy to learn as before,
        and makes weights from any other venue useless.
        """
        rng = np.random.default_rng([self.seed, 1])
        X, y, X_test, y_test = _digits()
        rotation, names = np.linalg.qr(rng.normal(size=(64, 64))).Q, rng.permutation(10)
        X, X_test = ((each - X.mean(axis=0)) @ rotation for each in (X, X_test))
        problem = Classification(X, names[y], HIDDEN, l2=0, test=(X_test, names[y_test]), standardise=False)
        ordered, mixed = np.split(rng.permutation(len(y)), [round(OWN_CLASSES * len(y))])
        ordered = ordered[np.argsort(problem.y[ordered], kind="stable")]
        shares = list(map(np.concatenate, zip(np.array_split(ordered, ranks), np.array_split(mixed, ranks))))
        return problem, [shares[i] for i in rng.permutation(ranks)]


_digits = cache(digits)
