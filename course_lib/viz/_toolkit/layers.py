"""Sugiyama's layout of an acyclic graph: every arrow points down, and few cross."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Generic, TypeVar

import numpy as np

Node = TypeVar("Node", bound=Hashable)
Rows = list[list[Hashable]]  # of nodes and of the bends of arrows
Neighbours = Mapping[Hashable, list[Hashable]]
GAP = 0.13  # between neighbours in a row, in the unit of the widths


@dataclass(frozen=True)
class Layout(Generic[Node]):
    place: dict[Node, tuple[float, int]]  # a node's centre and its row; row 0 is the top
    bends: dict[tuple[Node, int], list[tuple[float, int]]]  # where a node's i-th arrow crosses other rows


def layered(inputs: Mapping[Node, Sequence[Node]], widths: Mapping[Node, float]) -> Layout[Node]:
    """`inputs` gives each node's operands, and lists every node after its own."""
    row = _rows(inputs)
    above: dict[Hashable, list[Hashable]] = {node: [] for node in inputs}
    routes = {}
    for node, operands in inputs.items():
        for i, source in enumerate(operands):
            # The arrows from one node share their bends, so they run as one line and branch late.
            routes[node, i] = [(source, level) for level in range(row[source] + 1, row[node])]
            last: Hashable = source
            for bend in routes[node, i]:
                above[bend], row[bend], last = [last], bend[1], bend
            above[node].append(last)
    below = defaultdict[Hashable, list[Hashable]](list)
    for lower, uppers in above.items():
        for upper in uppers:
            below[upper].append(lower)
    rows = _untangle([[n for n in above if row[n] == r] for r in range(max(row.values()) + 1)], above, below)
    x = _straighten(rows, above, below, dict(widths.items()))
    return Layout(
        {node: (x[node], row[node]) for node in inputs},
        {arrow: [(x[bend], row[bend]) for bend in route] for arrow, route in routes.items()},
    )


def _rows(inputs: Mapping[Node, Sequence[Node]]) -> dict[Hashable, int]:
    """Each node as high as it can go, and then lower wherever that shortens its arrows."""
    row: dict[Hashable, int] = {}
    users = defaultdict(list)
    for node, operands in inputs.items():
        row[node] = 1 + max((row[x] for x in operands), default=-1)
        for x in operands:
            users[x].append(node)
    for node in reversed(list(inputs)):
        if users[node] and sum(bool(inputs[x]) or len(users[x]) > 1 for x in set(inputs[node])) <= 1:
            row[node] = min(row[user] for user in users[node]) - 1
    return row


def _untangle(rows: Rows, above: Neighbours, below: Neighbours) -> Rows:
    """Sort each row by where its neighbours are, up and down in turn; keep what crosses least."""
    at = {node: i for nodes in rows for i, node in enumerate(nodes)}
    arrows = {node: [(x, i / len(xs) / 2) for i, x in enumerate(xs)] for node, xs in above.items()}
    ends = defaultdict(list)
    for node in above:
        for source, port in arrows[node]:
            ends[source].append((node, port))

    def crossings() -> int:
        spans = [[(at[x], at[n] + port) for n in nodes for x, port in arrows[n]] for nodes in rows]
        return sum((a - c) * (b - d) < 0 for each in spans for (a, b), (c, d) in combinations(each, 2))

    best, fewest = [list(nodes) for nodes in rows], crossings()
    for sweep in range(12):
        for nodes in rows if sweep % 2 else rows[::-1]:
            if sweep % 4 > 1:
                nodes.reverse()  # so that ties fall the other way
            if sweep % 2:
                free = [n for n in nodes if above[n]]
                moved = iter(sorted(free, key=lambda n: fmean(at[x] for x in above[n])))
            else:
                free = [n for n in nodes if below[n]]
                moved = iter(sorted(free, key=lambda n: fmean(at[x] + port for x, port in ends[n])))
            nodes[:] = [next(moved) if n in free else n for n in sorted(nodes, key=at.__getitem__)]
            at |= {node: i for i, node in enumerate(nodes)}
        if (count := crossings()) < fewest:
            best, fewest = [list(nodes) for nodes in rows], count
    return best


def _straighten(
    rows: Rows, above: Neighbours, below: Neighbours, widths: Mapping[Hashable, float]
) -> dict[Hashable, float]:
    """Move each node towards its neighbours, as far as the order of its row allows."""
    from scipy.optimize import isotonic_regression

    packed, x = [], dict[Hashable, float]()
    for nodes in rows:
        room = np.array([widths.get(node, 0.0) + GAP for node in nodes])
        packed.append(np.cumsum(room) - room / 2 - room.sum() / 2)
        x |= zip(nodes, packed[-1].tolist())
    for sweep in range(10):
        for nodes, tight in list(zip(rows, packed))[:: 1 if sweep % 2 else -1]:
            wanted = [fmean([x[other] for other in above[n] + below[n]] or [x[n]]) for n in nodes]
            x |= zip(nodes, (isotonic_regression(np.array(wanted) - tight).x + tight).tolist())
    return x
