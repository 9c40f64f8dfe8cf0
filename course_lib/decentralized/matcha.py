"""MATCHA: use the links that hold a network together often, and the others rarely.

Wang, Sahu, Yang, Joshi and Kar, arXiv:1905.09435. At each step matching j is on (B_j = 1) with probability
q_j, the paper's p_j, and the agents mix with W = I − α Σ B_j L_j, where L_j is that matching's Laplacian.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np
from scipy.linalg import null_space
from scipy.optimize import minimize_scalar

from course_lib import topology
from course_lib._plumbing.arguments import fraction, non_negative, whole_number
from course_lib.decentralized import tuning
from course_lib.decentralized.connectivity import most_connected
from course_lib.topology import Edge

__all__ = [
    "Plan",
    "largest_learning_rate",
    "mixing_matrix",
    "monte_carlo_rho",
    "periodic_rho",
    "plan",
    "sample",
]

MAX_NODES = 1000
MAX_ENTRIES = 30_000_000  # matchings × nodes²: the solver holds about six arrays of this many floats


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """How often to use each matching, and how hard to mix over it."""

    budget: float  # the share of all matchings' time that a step may use, on average
    matchings: list[list[Edge]]
    probabilities: np.ndarray  # one for each matching
    lambda2: float  # the connectivity of the expected graph
    alpha: float | None  # the weight of every edge, when they share one
    weights: dict[Edge, float]
    rho: float  # a step leaves at most this share of the squared disagreement, on average
    delays: np.ndarray  # the time that each matching takes: 1, unless links were given costs

    def __repr__(self) -> str:
        spent = f"{self.probabilities.sum():.3g} of {len(self.matchings)} matchings a step"
        return f"<Plan at budget {self.budget:g}: {spent}, λ₂ = {self.lambda2:.4g}, ρ = {self.rho:.4g}>"


def plan(
    graph: nx.Graph,
    budget: float = 0.5,
    matchings: Iterable[Iterable[Sequence[Hashable]]] | None = None,
    method: str = "paper",
    *,
    costs: Mapping[Edge, float] | None = None,
    delay: Callable[[list[float]], float] = max,
) -> Plan:
    """Plan communication on `graph` that uses, on average, at most the share `budget` of its matchings.

    `matchings` must hold every edge once; by default they are `topology.matchings(graph)`.
    Budget 1 uses every matching at every step, which is vanilla decentralized SGD.
    `method="tuned"` starts from the paper's plan and lowers ρ further, with a weight for each edge.
    `costs` gives links their own times (the others take 1), and `delay` turns the costs of a matching's links
    into that matching's time: by default the slowest, or `sum` on a shared cable. The budget is then of time.
    The limits are 1,000 nodes, and 30 million for matchings × nodes².
    """
    topology.check_graph(graph)
    budget = fraction("budget", budget)
    if method not in ("paper", "tuned"):
        raise ValueError(f"method must be 'paper' or 'tuned', not {method!r}.")
    if not 2 <= len(graph) <= MAX_NODES:
        raise ValueError(f"MATCHA plans for graphs of 2 to {MAX_NODES:,} nodes, not {len(graph):,}.")
    _check_size(max(map(len, graph.adj.values())), len(graph))  # No split has fewer than Δ matchings.
    cost_of = _checked_costs(graph, costs or {})

    split = topology.matchings(graph) if matchings is None else _checked(graph, matchings)
    _check_size(len(split), len(graph))
    delays = _delays(split, cost_of, delay)
    laplacians = _laplacians(graph, split)
    q = most_connected(laplacians, budget, delays)
    mean = np.tensordot(q, laplacians, axes=1)  # L̄
    variance = np.tensordot(q * (1 - q), laplacians, axes=1)  # L̃
    alpha, rho = _best_weight(mean, variance)
    edges = [edge for matching in split for edge in matching]
    w = np.full(len(edges), alpha)
    if method == "tuned":
        owner = np.repeat(np.arange(len(split)), [len(matching) for matching in split])
        q, w, tuned_rho = tuning.tune(_ends(graph, edges), owner, q, w, delays / delays.sum(), budget)
        rho = min(rho, tuned_rho)  # they differ only by rounding if nothing was gained
    lambda2 = float(np.linalg.eigvalsh(np.tensordot(q, laplacians, axes=1))[1])
    weights = dict(zip(edges, w.tolist()))
    return Plan(budget, split, q, lambda2, alpha if method == "paper" else None, weights, rho, delays)


def sample(plan: Plan, rng: np.random.Generator) -> list[int]:
    """The numbers of the matchings that are on at one step. Agents that share a seed get the same ones."""
    return np.flatnonzero(rng.random(len(plan.matchings)) < plan.probabilities).tolist()


def mixing_matrix(graph: nx.Graph, plan: Plan, active: Iterable[int]) -> np.ndarray:
    """W for a step on which the `active` matchings are on, in the order of `list(graph)`."""
    edges = [edge for j in active for edge in plan.matchings[j]]
    weights = np.array([plan.weights[edge] for edge in edges])
    return np.eye(len(graph)) - tuning.laplacian(_ends(graph, edges), weights, len(graph))


def monte_carlo_rho(graph: nx.Graph, plan: Plan, samples: int = 5000, seed: int = 0) -> float:
    """ρ from its definition, ‖E[WᵀW] − J‖, with the mean over `samples` steps in place of the expectation."""
    rng, samples = np.random.default_rng(seed), whole_number("samples", samples)
    total = np.zeros((len(graph), len(graph)))
    for active, times in Counter(tuple(sample(plan, rng)) for _ in range(samples)).items():
        W = mixing_matrix(graph, plan, active)
        total += times * W.T @ W
    return float(np.linalg.norm(total / samples - 1 / len(graph), 2))


def periodic_rho(graph: nx.Graph, budget: float, method: str = "paper") -> float:
    """ρ when a step uses the whole graph with probability `budget`, and otherwise nothing.

    Then E[WᵀW] = (1 − budget)·I + budget·W², so the best weights are those of vanilla by the same `method`.
    """
    return 1 - fraction("budget", budget) * (1 - plan(graph, 1, method=method).rho)


def largest_learning_rate(rho: float, smoothness: float) -> float:
    """The convergence theorem's condition on η, for losses whose gradients change at most this fast."""
    if not 0 <= rho < 1 or not smoothness > 0:
        raise ValueError(f"The theorem needs 0 ≤ rho < 1 and smoothness > 0, not {rho} and {smoothness}.")
    return (min(1, (1 - rho**0.5) / (4 * rho**0.5)) if rho else 1) / smoothness


def _ends(graph: nx.Graph, edges: list[Edge]) -> np.ndarray:
    number = {node: i for i, node in enumerate(graph)}
    return np.array([(number[u], number[v]) for u, v in edges], dtype=int).reshape(-1, 2)


def _check_size(matchings: int, nodes: int) -> None:
    if matchings * nodes**2 > MAX_ENTRIES:
        raise ValueError(
            f"{matchings:,} or more matchings on {nodes:,} nodes are too many to plan: "
            f"use a smaller or sparser graph, with matchings × nodes² at most {MAX_ENTRIES:,}."
        )


def _checked_costs(graph: nx.Graph, costs: Mapping[Edge, float]) -> dict[frozenset, float]:
    if not isinstance(costs, Mapping):
        raise ValueError("costs must map edges to numbers, such as {(0, 1): 5.0}.")
    for edge, cost in costs.items():
        if not (isinstance(edge, tuple) and len(edge) == 2 and graph.has_edge(*edge)):
            raise ValueError(f"costs names {edge!r}, which is not an edge of the graph: remove it.")
        non_negative(f"The cost of {edge!r}", cost)
    return {frozenset(edge): cost for edge, cost in costs.items()}


def _delays(matchings: list[list[Edge]], cost_of: dict[frozenset, float], delay: Callable) -> np.ndarray:
    delays = np.array([delay([cost_of.get(frozenset(e), 1.0) for e in each]) for each in matchings], float)
    for j in np.flatnonzero(~(np.isfinite(delays) & (delays > 0))):
        raise ValueError(f"Matching {j} has a delay of {delays[j]}: give it a finite time above 0.")
    return delays


def _best_weight(mean: np.ndarray, variance: np.ndarray) -> tuple[float, float]:
    """The α that minimises ρ = ‖E[WᵀW] − J‖, and that ρ. J is the matrix that averages all agents.

    E[WᵀW] = I − 2αL̄ + α²(L̄² + 2L̃). Subtracting J leaves the vectors whose entries sum to 0.
    """
    basis = null_space(np.ones((1, len(mean))))
    linear = basis.T @ (2 * mean) @ basis
    quadratic = basis.T @ (mean @ mean + 2 * variance) @ basis

    def rho_minus_1(alpha: float) -> float:  # Without the 1, a tiny budget is not lost to rounding.
        return float(np.linalg.eigvalsh(alpha**2 * quadratic - alpha * linear)[-1])

    # The function is convex, and α > 1 makes the two ends of a link overshoot each other.
    best = minimize_scalar(rho_minus_1, bounds=(0, 1), method="bounded", options={"xatol": 1e-10})
    return float(best.x), max(1 + float(best.fun), 0.0)


def _laplacians(graph: nx.Graph, matchings: list[list[Edge]]) -> np.ndarray:
    """L_j for each matching, stacked."""
    return np.array(
        [tuning.laplacian(_ends(graph, each), np.ones(len(each)), len(graph)) for each in matchings]
    )


def _checked(graph: nx.Graph, matchings: Iterable[Iterable[Sequence[Hashable]]]) -> list[list[Edge]]:
    """The caller's matchings as lists of pairs, if they are matchings and hold each edge exactly once."""
    try:
        split = [[(u, v) for u, v in matching] for matching in matchings]
        unknown = [edge for matching in split for edge in matching if not graph.has_edge(*edge)]
    except (TypeError, ValueError):
        raise ValueError("matchings must be lists of edges, such as [[(0, 1), (2, 3)], [(1, 2)]].") from None
    if unknown:
        raise ValueError(f"Edge {unknown[0]!r} is not in the graph: remove it from the matchings.")

    covered = set()
    for j, matching in enumerate(split):
        if not matching:
            raise ValueError(f"Matching {j} is empty: remove it.")
        busy: set[Hashable] = set()
        for edge in matching:
            if frozenset(edge) in covered:
                raise ValueError(f"Edge {edge!r} is in the matchings twice: keep it once.")
            if not busy.isdisjoint(edge):
                raise ValueError(f"Edge {edge!r} shares a node with another in matching {j}: move it out.")
            covered.add(frozenset(edge))
            busy.update(edge)
    for edge in graph.edges():
        if frozenset(edge) not in covered:
            raise ValueError(f"Edge {edge!r} is in no matching: add it to one.")
    return split
