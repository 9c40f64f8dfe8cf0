"""Checks for the tasks of lecture 09."""

import math
from collections.abc import Callable

import networkx as nx
import numpy as np

from course_lib import topology
from course_lib.tasks.feedback import Wrong, array, number, task
from course_lib.viz.decentralized.gossip import patterns
from course_lib.viz.figure import Picture


@task
def second_step(answer: object) -> str:
    W = np.eye(4) - topology.laplacian(nx.Graph([(0, 1), (0, 2), (1, 2), (2, 3)])) / 4
    first = W @ [16, 0, 0, 32]
    values = array(answer, (4,), "a list of four numbers, for nodes 0 to 3")
    if np.allclose(values, first):
        raise Wrong("That is step 1. Apply the rule once more, to those values.")
    for node, expected in enumerate(W @ first):
        if not math.isclose(values[node], expected):
            raise Wrong(
                f"Node {node} does not hold {values[node]:g}. Start from its {first[node]:g}, and add "
                "a quarter of each (neighbour − itself), using only the values of step 1."
            )
    return f"The sum is still {sum(values):g}, and the values are closer together."


@task
def steps_needed(count: Callable[..., int]) -> str:
    L = topology.laplacian(topology.ring(6))
    for alpha, tolerance in ((0.25, 0.01), (0.25, 1e-6), (0.48, 0.01)):
        W = np.eye(6) - alpha * L
        exact = math.log(tolerance) / math.log(1 - topology.spectral_gap(W))
        answer = number(count(W, tolerance))
        if answer != math.ceil(exact):
            if abs(answer - exact) < 1:
                hint = "Round up to a whole number of steps."
            elif abs(answer - exact / 2) < 1:
                hint = "ρ shrinks the squared disagreement; the disagreement itself shrinks by √ρ."
            elif alpha > 0.4:
                hint = "The slowest pattern may have a negative eigenvalue: compare sizes."
            else:
                hint = "Leave out the eigenvalue 1, and solve σᵏ ≤ tolerance for k."
            raise Wrong(
                f"On a ring of 6 with α = {alpha} and tolerance {tolerance:g}, you return {answer:g}, "
                f"not {math.ceil(exact)}. {hint}"
            )
    return "That holds whichever end of the spectrum is the slow one."


@task
def new_link(link: object) -> tuple[str, Picture]:
    graph = topology.backbone("Abilene")
    if not isinstance(link, tuple | list) or len(link) != 2 or any(city not in graph for city in link):
        raise Wrong(f"Give a pair of names from {list(graph)}.")
    if link[0] == link[1] or graph.has_edge(*link):
        raise Wrong("Choose two different cities that have no link yet.")

    def connectivity(*added: tuple[str, ...]) -> float:
        return np.linalg.eigvalsh(topology.laplacian(nx.compose(graph, nx.Graph(list(added)))))[1]

    before, after = connectivity(), connectivity(tuple(link))
    share = (after - before) / (max(map(connectivity, nx.non_edges(graph))) - before)
    report = f"λ₂ goes from {before:.3f} to {after:.3f}, which is {abs(share):.0%} of the best gain."
    graph.add_edge(*link)
    if share < 0.9:
        raise Wrong(f"{report} Join cities that differ greatly in pattern 2.", patterns(graph, [2, 3]))
    return report, patterns(graph, [2, 3])
