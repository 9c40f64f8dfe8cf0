"""MATCHA's probabilities: maximise λ₂(Σ q_j L_j) with 0 ≤ q ≤ 1 and Σ d_j q_j ≤ budget·Σ d_j.

λ₂ is concave in q, but it is often a repeated eigenvalue at the optimum, where gradient ascent stalls.
So we maximise a number s that every eigenvalue but the constant vector's must exceed, and keep off the
constraints with a logarithmic barrier (Boyd and Vandenberghe, Convex Optimization, chapter 11).
"""

import numpy as np
from scipy.linalg import null_space

TOLERANCE = 1e-7  # of λ₂, relative
NEWTON_STEPS = 60  # at most, for each weight on the barrier


def most_connected(laplacians: np.ndarray, budget: float, delays: np.ndarray) -> np.ndarray:
    """The probabilities q that maximise λ₂, for the Laplacians of M matchings (M × p × p) with delays d_j."""
    count, nodes, _ = laplacians.shape
    if budget > 1 - TOLERANCE or count == 1:  # No choice is left, to within the tolerance.
        return np.full(count, budget)

    # The unknowns are x = (q / budget, s), scaled to be near 1 however small the budget or λ₂ is.
    basis = null_space(np.ones((1, nodes)))
    basis /= np.linalg.eigvalsh(laplacians.sum(axis=0))[1] ** 0.5
    # In that basis L_j = F_j F_jᵀ, where F_j has a column for each link: the difference of its two ends.
    factors = [(basis[u] - basis[v]).T for u, v in (np.nonzero(np.triu(L, 1)) for L in laplacians)]
    # The unknowns must keep Σ x_i matrices[i] positive definite, and bounds − rows @ x positive.
    matrices = np.array([*(F @ F.T for F in factors), -np.eye(nodes - 1)])
    each = np.eye(count, count + 1)
    relative = delays / delays.mean()
    rows = np.vstack([-each, each, relative @ each])
    largest = min(1 / budget, 2 * count / relative.min())  # A limit far beyond reach only costs precision.
    bounds = np.concatenate([np.zeros(count), np.full(count, largest), [count]])

    x = np.append(np.full(count, 0.5), 0.25)
    constraints = nodes - 1 + len(bounds)
    weight = 1.0
    while constraints / weight > TOLERANCE * x[-1]:  # The left side bounds the distance from the optimum.
        weight *= 10
        x = _centre(x, weight, factors, matrices, rows, bounds)
    return np.minimum(budget * x[:-1], 1)


def _centre(
    x: np.ndarray,
    weight: float,
    factors: list[np.ndarray],
    matrices: np.ndarray,
    rows: np.ndarray,
    bounds: np.ndarray,
) -> np.ndarray:
    """Newton's method on −weight·s − log det(Σ x_i matrices[i]) − Σ log(bounds − rows @ x)."""
    curved = np.empty_like(matrices)
    for _ in range(NEWTON_STEPS):
        # Measure every constraint in units of the room that it has left.
        whiten = np.linalg.inv(np.linalg.cholesky(np.tensordot(x, matrices, axes=1)))
        for j, F in enumerate(factors):  # whiten @ matrices[j] @ whiten.T, but quick for a small matching
            half = whiten @ F
            curved[j] = half @ half.T
        curved[-1] = -whiten @ whiten.T
        straight = -rows / (bounds - rows @ x)[:, None]
        gradient = -np.trace(curved, axis1=1, axis2=2) - straight.sum(axis=0)
        gradient[-1] -= weight
        flat = curved.reshape(len(x), -1)
        hessian = flat @ flat.T + straight.T @ straight
        # Where many q are equally good, rounding would make the Hessian singular.
        hessian[np.diag_indices(len(x))] *= 1 + 1e-14
        step = np.linalg.solve(hessian, -gradient)
        if -gradient @ step < 1e-2:
            break
        rates = np.append(np.linalg.eigvalsh(np.tensordot(step, curved, axes=1)), straight @ step)
        x = x + _step_length(weight * step[-1], rates) * step
    return x


def _step_length(gain: float, rates: np.ndarray) -> float:
    """Of a range of lengths h, the one that minimises −gain·h − Σ log(1 + h·rates), the change in cost."""
    longest = 0.99 / max(-rates.min(), 0.99)
    lengths = longest * 0.9 ** np.arange(60)
    change = -gain * lengths - np.log1p(np.outer(lengths, rates)).sum(axis=1)
    return float(lengths[change.argmin()])
