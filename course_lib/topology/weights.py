"""A graph's matrices. Rows and columns follow `list(graph)`; edge attributes are ignored."""

import networkx as nx
import numpy as np

from course_lib.topology._checks import check_graph, check_links, mixing_matrix


def laplacian(graph: nx.Graph) -> np.ndarray:
    """L = D − A: each node's degree on the diagonal, and −1 for each link."""
    links = _adjacency(graph)
    return np.diag(links.sum(axis=1)) - links


def metropolis(graph: nx.Graph) -> np.ndarray:
    """The mixing matrix W that gives a link the weight 1 / (1 + the larger degree of its two ends).

    Each node keeps what is left for itself, so W is symmetric and its rows and columns sum to 1.
    """
    links = _adjacency(graph)
    degree = links.sum(axis=1)
    weights = links / (1 + np.maximum.outer(degree, degree))
    return weights + np.diag(1 - weights.sum(axis=1))


def best_constant(graph: nx.Graph) -> np.ndarray:
    """W = I − αL with α = 2 / (λ₂ + λ_max), the fastest W that gives every link the same weight.

    From Xiao and Boyd (2004). A node with many links may get a negative weight for itself.
    """
    check_graph(graph)
    if len(graph) == 1:
        return np.eye(1)
    L = laplacian(graph)
    eigenvalues = np.linalg.eigvalsh(L)
    return np.eye(len(L)) - 2 / (eigenvalues[1] + eigenvalues[-1]) * L


def spectral_gap(W: np.ndarray) -> float:
    """1 − ‖W − 11ᵀ/p‖: the least share of the distance from the average that a step of gossip removes.

    For a symmetric W this is 1 minus the largest |eigenvalue|, leaving out that of the all-ones vector.
    It is 0 if gossip can stall and negative if it can grow. The contraction ρ is (1 − gap)².
    """
    W = mixing_matrix(W)
    gap = float(1 - np.linalg.norm(W - 1 / len(W), ord=2))
    return 0.0 if abs(gap) < 1e-12 else gap  # Rounding must not decide whether gossip converges.


def _adjacency(graph: nx.Graph) -> np.ndarray:
    check_links(graph)
    return nx.to_numpy_array(graph, weight=None, multigraph_weight=max)
