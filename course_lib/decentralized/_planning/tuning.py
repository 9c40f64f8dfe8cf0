"""Beyond the paper: descend on ρ itself, over the probabilities and a weight for each edge.

With edge e on with probability q_e (its matching's) and weight w_e,

    E[WᵀW] = (I − Σ q_e w_e L_e)² + 2 Σ q_e (1 − q_e) w_e² L_e.

That is not convex in q and w together, so we find a local minimum. With every edge always on it is convex:
the fastest linear averaging of Xiao and Boyd (2004).
"""

from collections.abc import Iterable

import networkx as nx
import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from course_lib.topology import Edge

SMOOTHING = (0.05, 0.01, 0.002)  # of the largest eigenvalue, stage by stage, as shares of the gap 1 − ρ
PENALTY = 300.0  # on the square of the relative overspend


def ends_of(graph: nx.Graph, edges: Iterable[Edge]) -> np.ndarray:
    number = {node: i for i, node in enumerate(graph)}
    return np.array([(number[u], number[v]) for u, v in edges], dtype=int).reshape(-1, 2)


def laplacian(ends: np.ndarray, weights: np.ndarray, nodes: int) -> np.ndarray:
    """Σ weights[e]·L_e, where row e of `ends` holds the two node numbers of edge e."""
    L = np.zeros((nodes, nodes))
    L[ends[:, 0], ends[:, 1]] = L[ends[:, 1], ends[:, 0]] = -weights
    return L - np.diag(L.sum(axis=1))


def change(ends: np.ndarray, q: np.ndarray, w: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """E[WᵀW] − J − I, whose largest eigenvalue is ρ − 1, and Σ q_e w_e L_e. `q` has an entry per edge."""
    mean = laplacian(ends, q * w, nodes)
    return mean @ mean - 2 * mean + 2 * laplacian(ends, q * (1 - q) * w**2, nodes) - 1 / nodes, mean


def tuned(
    graph: nx.Graph,
    split: list[list[Edge]],
    q: np.ndarray,
    alpha: float,
    rho: float,
    delays: np.ndarray,
    budget: float,
) -> tuple[np.ndarray, dict[Edge, float], float]:
    """Better probabilities and weights than the paper's `q` and `alpha`, within the budget, and their ρ."""
    edges, count, nodes = [edge for matching in split for edge in matching], len(split), len(graph)
    owner = np.repeat(np.arange(count), [len(matching) for matching in split])  # each edge's matching
    ends, w, shares = ends_of(graph, edges), np.full(len(edges), alpha), delays / delays.sum()
    u, v = ends.T

    def gap(q: np.ndarray, w: np.ndarray) -> float:
        return -np.linalg.eigvalsh(change(ends, q[owner], w, nodes)[0])[-1]

    def across(M: np.ndarray) -> np.ndarray:  # trace(M·L_e) for every edge
        return M[u, u] + M[v, v] - M[u, v] - M[v, u]

    def objective(x: np.ndarray, smoothing: float) -> tuple[float, np.ndarray]:
        """A soft maximum of the eigenvalues, and its gradient. x is (q / budget, w), so all are near 1."""
        q, w = budget * x[:count][owner], x[count:]
        matrix, mean = change(ends, q, w, nodes)
        values, vectors = np.linalg.eigh(matrix / unit)
        soft = smoothing * logsumexp(values / smoothing)
        G = (vectors * np.exp((values - soft) / smoothing)) @ vectors.T / unit  # its gradient in `matrix`
        by_mean, by_variance = 2 * across(G @ mean - G), 2 * across(G)
        by_q = np.bincount(owner, by_mean * w + by_variance * (1 - 2 * q) * w**2, count)
        by_w = by_mean * q + by_variance * 2 * q * (1 - q) * w
        over = max(0.0, shares @ x[:count] - 1)
        return soft + PENALTY * over**2, np.concatenate([budget * by_q + 2 * PENALTY * over * shares, by_w])

    unit = gap(q, w)
    best, x = (unit, q, w), np.concatenate([q / budget, w])
    # At budget 1 nothing beats using every edge always, since E[W]² ≤ E[W²].
    bounds = [(float(budget == 1), 1 / budget)] * count + [(-2.0, 2.0)] * len(w)
    # ρ is flat near its minimum, so stopping when it stalls would leave the weights to rounding.
    options = {"maxiter": 300 if nodes <= 150 else 60, "maxcor": 30, "ftol": 0, "gtol": 1e-10}
    for smoothing in SMOOTHING:
        x = minimize(objective, x, (smoothing,), "L-BFGS-B", jac=True, bounds=bounds, options=options).x
        q, w = np.minimum(1, budget * x[:count] / max(1, shares @ x[:count])), x[count:]
        if (found := gap(q, w)) > best[0]:  # so it is never worse than where it started
            best = found, q, w
    # The two values of ρ differ only by rounding if nothing was gained.
    return best[1], dict(zip(edges, best[2].tolist())), min(rho, max(0.0, 1 - best[0]))
