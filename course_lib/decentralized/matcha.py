"""MATCHA: use the links that hold a network together often, and the others rarely.

Wang, Sahu, Yang, Joshi and Kar, arXiv:1905.09435. At each step matching j is on (B_j = 1) with probability
q_j, the paper's p_j, and the agents mix with W = I − α Σ B_j L_j, where L_j is that matching's Laplacian.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import networkx as nx
import numpy as np
from scipy.linalg import null_space
from scipy.optimize import minimize_scalar

from course_lib import topology
from course_lib._plumbing.arguments import fraction, whole_number
from course_lib.decentralized._planning import checks, tuning
from course_lib.decentralized.connectivity import most_connected
from course_lib.topology import Edge


def plan(
    graph: nx.Graph,
    budget: float = 0.5,
    matchings: checks.Matchings | None = None,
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
    checks.request(graph, method, costs or {})
    budget = fraction("budget", budget)

    # 1. Split the graph into matchings.
    split = topology.matchings(graph) if matchings is None else checks.own_matchings(graph, matchings)
    checks.size(len(split), len(graph))
    delays = checks.delays_of(split, costs or {}, delay)
    laplacians = np.array([_laplacian(graph, dict.fromkeys(matching, 1.0)) for matching in split])

    # 2. Choose the probabilities q that maximise λ₂(Σ q_j L_j) within the budget.
    q = most_connected(laplacians, budget, delays)

    # 3. Choose the weight α that minimises ρ.
    alpha, rho = best_weight(laplacians, q)
    weights = {edge: alpha for matching in split for edge in matching}

    if method == "tuned":  # beyond the paper
        q, weights, rho = tuning.tuned(graph, split, q, alpha, rho, delays, budget)
    lambda2 = float(np.linalg.eigvalsh(np.tensordot(q, laplacians, axes=1))[1])
    return Plan(budget, split, q, lambda2, alpha if method == "paper" else None, weights, rho, delays)


def sample(plan: Plan, rng: np.random.Generator) -> list[int]:
    """The numbers of the matchings that are on at one step. Agents that share a seed get the same ones."""
    return (rng.random(len(plan.matchings)) < plan.probabilities).nonzero()[0].tolist()


def best_weight(laplacians: np.ndarray, q: np.ndarray) -> tuple[float, float]:
    """The α that minimises ρ = ‖E[WᵀW] − J‖, and that ρ. J is the matrix that averages all agents.

    E[WᵀW] = I − 2αL̄ + α²(L̄² + 2L̃). Subtracting J leaves the vectors whose entries sum to 0.
    """
    mean = np.tensordot(q, laplacians, axes=1)  # L̄
    variance = np.tensordot(q * (1 - q), laplacians, axes=1)  # L̃
    basis = null_space(np.ones((1, len(mean))))
    linear = basis.T @ (2 * mean) @ basis
    quadratic = basis.T @ (mean @ mean + 2 * variance) @ basis

    def rho_minus_1(alpha: float) -> float:  # Without the 1, a tiny budget is not lost to rounding.
        return float(np.linalg.eigvalsh(alpha**2 * quadratic - alpha * linear)[-1])

    # The function is convex, and α > 1 makes the two ends of a link overshoot each other.
    best = minimize_scalar(rho_minus_1, bounds=(0, 1), method="bounded", options={"xatol": 1e-10})
    return float(best.x), max(1 + float(best.fun), 0.0)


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


def mixing_matrix(graph: nx.Graph, plan: Plan, active: Iterable[int]) -> np.ndarray:
    """W for a step on which the `active` matchings are on, in the order of `list(graph)`."""
    on = {edge: plan.weights[edge] for j in active for edge in plan.matchings[j]}
    return np.eye(len(graph)) - _laplacian(graph, on)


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


def _laplacian(graph: nx.Graph, weights: dict[Edge, float]) -> np.ndarray:
    return tuning.laplacian(tuning.ends_of(graph, weights), np.array(list(weights.values())), len(graph))
