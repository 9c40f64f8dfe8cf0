"""Convex stand-ins for an agent's loss. Each function returns every agent's minimiser ŵ_i of

    g̃_i(v; w_i) + π_iᵀ(v - w_i) + λ|v|² + l1·|v|₁,                                         (5)

where g̃_i includes the proximal term (τ/2)|v - w_i|². A surrogate keeps g_i's gradient at w_i, so the
minimiser depends on ∇g_i and π_i only through their sum `total`, the agent's estimate of Σ_j ∇g_j.
"""

from collections.abc import Callable

import numpy as np

from course_lib.decentralized._training.inner_solver import minimise, soft_threshold
from course_lib.decentralized.protocols import Shared
from course_lib.problems.losses import SQUARED
from course_lib.problems.supervised import Shares

Minimiser = Callable[[Shared, np.ndarray, np.ndarray, float], np.ndarray]  # shares, w, total, τ -> ŵ


def full_linearisation(
    shares: Shared, w: np.ndarray, total: np.ndarray, tau: float, l1: float = 0
) -> np.ndarray:
    """Replace the whole loss by its tangent plane. The parameters separate, so blocks change nothing."""
    pull = tau * w - total
    return (soft_threshold(pull, l1) if l1 else pull) / (tau + 2 * shares.l2)  # (13)


def partial_linearisation(
    shares: Shares, w: np.ndarray, total: np.ndarray, tau: float, blocks: int = 1, l1: float = 0
) -> np.ndarray:
    """Replace only the network by its tangent, and keep the loss around it (12).

    Squared loss gives a quadratic with Hessian 2A, where A = JᵀJ + (λ + τ/2)·Id, so one Newton step from w
    lands on its minimum. Other losses, and l1, need the inner solver. Each block moves with the others held
    fixed, as if on its own core; here all the blocks of one size are solved in one batch.
    """
    if len(w) > 24:  # a dozen agents at a time, so that their Jacobians stay in the cache
        parts = [slice(first, first + 12) for first in range(0, len(w), 12)]
        return np.vstack(
            [partial_linearisation(shares.some(i), w[i], total[i], tau, blocks, l1) for i in parts]
        )
    jacobians = shares.jacobians(w)
    closed_form = shares.loss == SQUARED and shares.scale == 1 and not l1
    if closed_form and blocks == 1:
        return w - solve_damped(jacobians, shares.l2 + tau / 2, total / 2 + shares.l2 * w)
    best = []
    for J, w_c, total_c in zip(*(_batches(a, blocks) for a in (jacobians, w, total)), strict=True):
        J = J.swapaxes(1, 2)  # agents x blocks x rows x a block's parameters
        if closed_form:
            found = w_c - solve_damped(J, shares.l2 + tau / 2, total_c / 2 + shares.l2 * w_c)
        else:
            found = _solve_around_tangent(shares, shares.outputs(w), J, w_c, total_c, tau, l1)
        best.append(found.reshape(len(w), -1))
    return np.concatenate(best, axis=1)


def block_slices(parameters: int, blocks: int) -> list[slice]:
    """Cut the parameters into consecutive blocks whose sizes differ by at most one."""
    return [slice(block[0], block[-1] + 1) for block in np.array_split(np.arange(parameters), blocks)]


def solve_damped(J: np.ndarray, damping: float, b: np.ndarray) -> np.ndarray:
    """Solve (JᵀJ + damping·Id) x = b for every agent and block, through the smaller of JᵀJ and JJᵀ."""
    rows, columns = J.shape[-2:]
    b = b[..., None]
    if columns <= rows:
        return np.linalg.solve(J.mT @ J + damping * np.eye(columns), b)[..., 0]
    # Woodbury's identity: (JᵀJ + d·Id)⁻¹ = (Id - Jᵀ(JJᵀ + d·Id)⁻¹J) / d.
    return (b - J.mT @ np.linalg.solve(J @ J.mT + damping * np.eye(rows), J @ b))[..., 0] / damping


def _solve_around_tangent(
    shares: Shares, f: np.ndarray, J: np.ndarray, w: np.ndarray, total: np.ndarray, tau: float, l1: float
) -> np.ndarray:
    """Minimise (5) in each block, with the outputs f + J(v - w) in place of the network's."""
    f, y, weight = f[:, None], shares.y[:, None], shares.scale * shares.held[:, None]
    J = np.ascontiguousarray(J)

    def pull_back(outputs: np.ndarray) -> np.ndarray:  # Jᵀ times the loss's gradient in the outputs
        return ((weight * shares.loss.slope(outputs, y)).reshape(len(w), -1, 1, J.shape[2]) @ J)[..., 0, :]

    pi = total - pull_back(f)  # (9)

    def smooth(v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        d = v - w
        outputs = f + (J @ d[..., None]).reshape(*w.shape[:2], *f.shape[2:])
        fit = np.vecdot(weight[..., 0], shares.loss.value(outputs, y))
        value = fit + np.vecdot(pi + tau / 2 * d, d) + shares.l2 * np.vecdot(v, v)
        return value, pull_back(outputs) + pi + tau * d + 2 * shares.l2 * v

    return minimise(smooth, w, l1, tau + 2 * shares.l2)


def _batches(array: np.ndarray, blocks: int) -> list[np.ndarray]:
    """Cut the last axis as `block_slices` does, and stack the longer blocks, then the shorter."""
    size, longer = divmod(array.shape[-1], blocks)
    cut = longer * (size + 1)
    parts = (array[..., :cut], size + 1), (array[..., cut:], size)
    return [part.reshape(*part.shape[:-1], -1, width) for part, width in parts if part.size]
