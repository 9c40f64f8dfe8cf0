"""How sharply the agents' losses curve: largest eigenvalues, found from products with vectors alone."""

from collections.abc import Callable
from functools import partial
from typing import TypeGuard

import numpy as np

from course_lib.decentralized.protocols import Shared
from course_lib.decentralized.surrogates import block_slices
from course_lib.problems.losses import SQUARED
from course_lib.problems.supervised import Shares

Product = Callable[[np.ndarray], np.ndarray]


def shortfall(J: np.ndarray, needed: float, steepest: float, blocks: int) -> float:
    """How far B_i falls short of `needed` times an agent's own curvature, or times the average curvature."""
    agents, _, parameters = J.shape
    stacked, shift = J.reshape(-1, parameters), needed * steepest
    tall = parameters < min(len(stacked), 40 * agents)  # then forming JᵀJ costs less than it saves
    gram = stacked.T @ stacked if tall else None

    def average(v: np.ndarray) -> np.ndarray:  # the mean of the H_j, times v_i
        return 2 / agents * ((v @ stacked.T) @ stacked if gram is None else v @ gram)

    def kept(v: np.ndarray) -> np.ndarray:  # B_i·v_i
        return np.hstack([_curvature(J[..., c], v[:, c]) for c in block_slices(parameters, blocks)])

    def excess(H: Product) -> float:
        # The answer may be near 0. The shift makes the solver's relative tolerance an absolute one.
        shifted = _largest_eigenvalue(lambda v: needed * H(v) - kept(v) + shift * v, (agents, parameters))
        return shifted - shift

    return max(excess(average), excess(partial(_curvature, J)))


def _is_squared(shares: Shared) -> TypeGuard[Shares]:
    return isinstance(shares, Shares) and shares.loss == SQUARED


def is_ridge(shares: Shared) -> TypeGuard[Shares]:
    return _is_squared(shares) and len(shares.sizes) == 2


def steepest_curvature(shares: Shared, w: np.ndarray) -> float:
    """The greatest curvature of any agent's loss. Any loss but the squared one is probed by its gradients."""
    if _is_squared(shares):
        return _largest_eigenvalue(partial(_curvature, shares.jacobians(w)), w.shape)
    return probed_curvature(shares.gradients, w)


def probed_curvature(gradients: Product, w: np.ndarray) -> float:
    """The greatest curvature, up or down, of any agent's loss at its row of `w`, from gradients alone."""
    here = gradients(w)
    # Adding v keeps the solver from starting on a zero product where the loss is flat.
    steepest = _largest_eigenvalue(
        lambda v: (gradients(w + 1e-5 * v) - here) / 1e-5 + 1e-9 * v, w.shape, "LM"
    )
    return float(f"{abs(steepest):.4g}")


def _curvature(J: np.ndarray, v: np.ndarray) -> np.ndarray:
    """2·J_iᵀJ_i·v_i for every agent i."""
    return 2 * (J.mT @ (J @ v[..., None]))[..., 0]


def _largest_eigenvalue(product: Product, shape: tuple[int, ...], which: str = "LA") -> float:
    """The largest eigenvalue of any agent's symmetric matrix, found from products with it alone."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    size = int(np.prod(shape))
    if size == 1:
        return float(product(np.ones(shape)).item())
    operator = LinearOperator((size, size), lambda v: product(v.reshape(shape)).ravel(), dtype=float)
    start = np.cos(np.arange(size) ** 2)  # fixed, and with a part along every direction
    return float(eigsh(operator, k=1, which=which, v0=start, tol=1e-3, return_eigenvectors=False)[0])
