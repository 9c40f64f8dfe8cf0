"""Checks for the tasks of lecture 10."""

from collections.abc import Callable, Sequence
from itertools import combinations

import networkx as nx
import numpy as np

from course_lib.tasks.feedback import Wrong, array, attempted, task
from course_lib.topology.colouring import steps
from course_lib.viz.decentralized.colouring import coloured, read_links
from course_lib.viz.figure import Picture


@task
def matching_laplacian(laplacian: Callable[..., np.ndarray]) -> str:
    """`laplacian(matching, p)` is the p × p Laplacian of the graph that has only those links."""
    for matching, p in (([(0, 1)], 2), ([(2, 0)], 3), ([(0, 3), (4, 1)], 5), ([], 2)):
        graph = nx.empty_graph(p)
        graph.add_edges_from(matching)
        adjacency = nx.to_numpy_array(graph)
        expected = np.diag(adjacency.sum(axis=1)) - adjacency
        case = f"For {matching} and p = {p}"
        got = array(laplacian(list(matching), p), (p, p), f"for p = {p}, a row and a column for each node")
        if not np.allclose(got, expected):
            hint = "A link (u, v) puts -1 at [u, v] and at [v, u]."
            if np.allclose(np.triu(got, 1) + np.tril(got, -1), -adjacency):
                hint = "The diagonal holds degrees: 1 for a node with a partner, 0 for one that sits out."
            elif np.array_equal(np.sort(got, None), np.sort(expected, None)):
                hint += " Row i is node i's: NetworkX needs nodelist=range(p) for that."
            raise Wrong(f"{case}, you returned\n{got}\n{hint}")
    return "I - L_j / 2 replaces each pair by its mean, and leaves the other nodes alone."


@task
def fool_greedy(text: str) -> tuple[str, Picture]:
    """`text` lists the links of the ring 4, 5, ..., 9 in an order that costs greedy a third colour."""
    if not isinstance(text, str):
        raise Wrong('Give the links as one string, such as "4-5 5-6 6-7 7-8 8-9 9-4".')
    links = read_links(text)
    if set(map(frozenset, links)) != set(map(frozenset, nx.cycle_graph(range(4, 10)).edges)):
        raise Wrong("Use exactly the six links 4-5 5-6 6-7 7-8 8-9 9-4, in any order.")
    *_, last = steps(links, greedy=True)
    used = len(set(last.colours.values()))
    picture = coloured(links, last.colours, f"In your order greedy uses {used} colours")
    if used == 2:
        raise Wrong("Greedy found the best colouring. Start with two links on opposite sides.", picture)
    return "Greedy needs 2Δ - 1 = 3 colours on a ring that 2 would colour.", picture


@task
def tournament(schedule: Callable[[int], Sequence[Sequence[tuple[int, int]]]]) -> str:
    """`schedule(p)`, for odd p, splits the complete graph on p nodes into p matchings."""
    for p in (3, 5, 7, 9):
        given = attempted(schedule(p))
        try:
            rounds = [[(min(u, v), max(u, v)) for u, v in matching] for matching in given]
        except (TypeError, ValueError):
            raise Wrong(f"Return the list of rounds, each a list of pairs, not {given!r:.200}.") from None
        for j, matching in enumerate(rounds):
            nodes = [node for pair in matching for node in pair]
            if twice := [node for node in nodes if nodes.count(node) > 1]:
                hint = "List each pair once, and pair no node with itself."
                raise Wrong(f"With p = {p}, node {twice[0]} appears twice in round {j}: {matching}. {hint}")
        met, wanted = [pair for matching in rounds for pair in matching], list(combinations(range(p), 2))
        for pair in wanted + met:
            if pair not in wanted:
                raise Wrong(f"With p = {p}, {pair} is not a pair of nodes from 0 to {p - 1}.")
            if met.count(pair) != 1:
                raise Wrong(f"With p = {p}, the pair {pair} meets {met.count(pair)} times, not once.")
        if len(rounds) > p:
            raise Wrong(f"With p = {p} you use {len(rounds)} rounds; {p} are enough. Try (u + v) % p.")
    return "Δ + 1 rounds, and none can be saved: with p odd, somebody sits out of every round."
