"""Try a surrogate of your own. It is one function, for one agent at one point w:

    def gauss_newton(share, w):
        J = share.jacobian(w)
        return Quadratic(share.gradient(w), 2 * J.T @ J)

It returns a `Quadratic`, or a function that takes v and returns the surrogate's (value, gradient) there.
Model the agent's loss g_i only: the library adds the τ term, π and the regulariser, and minimises the sum.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from course_lib.problems.supervised import Shares


class SurrogateError(ValueError):
    """A user's surrogate is not one that NEXT can use."""


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The surrogate gradientᵀd + ½·dᵀ·curvature·d, where d = v - w.

    `curvature` is a symmetric matrix, a vector that holds its diagonal, or one number for all the diagonal.
    """

    gradient: np.ndarray
    curvature: np.ndarray


class Share:
    """One agent's samples, `X` and `y` (a row each), and its loss g_i. No array has an axis for the agent."""

    def __init__(self, shares: Shares, agent: int = 0) -> None:
        self._shares, self._count = shares.only(agent), shares.counts[agent]
        self.X, self.y = self._shares.X[0, : self._count], self._shares.y[0, : self._count]
        self.scale = shares.scale  # g_i = scale·Σ ℓ: 1 for regression, 1/(all samples) for classification

    def loss(self, w: np.ndarray) -> float:
        """g_i(w), which leaves out the regulariser."""
        return float(self._shares.losses(w[None])[0])

    def gradient(self, w: np.ndarray) -> np.ndarray:
        """∇g_i(w)."""
        return self._shares.gradients(w[None])[0]

    def outputs(self, w: np.ndarray) -> np.ndarray:
        """The network's outputs, in the shape of `y`: samples x outputs."""
        return self._shares.outputs(w[None])[0, : self._count]

    def residuals(self, w: np.ndarray) -> np.ndarray:
        """The targets less the outputs, as a vector with an entry for each row of the Jacobian."""
        return (self.y - self.outputs(w)).ravel()

    def jacobian(self, w: np.ndarray) -> np.ndarray:
        """J: a row per sample and output, a column per parameter."""
        return self._shares.jacobians(w[None])[0, : self.y.size]

    def curvature(self, w: np.ndarray) -> np.ndarray:
        """The Hessian of g_i with the network replaced by its tangent at w: 2·JᵀJ for squared loss."""
        R = self._shares.curvature_roots(w[None])[0]
        return 2 * R.T @ R


Function = Callable[[np.ndarray], tuple[float, np.ndarray]]
Own = Callable[[Share, np.ndarray], Quadratic | Function]
