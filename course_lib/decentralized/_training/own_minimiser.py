"""Calling a user's surrogate, and minimising it with the τ term, π and the regularisers added."""

from collections.abc import Callable
from functools import partial

import numpy as np

from course_lib.decentralized._training.inner_solver import minimise, soft_threshold
from course_lib.decentralized.own_surrogates import Function, Own, Quadratic, Share, SurrogateError
from course_lib.decentralized.surrogates import block_slices
from course_lib.problems.supervised import Shares


def own_minimiser(mine: Own) -> Callable[..., np.ndarray]:
    """Turn `mine(share, w)` into a function that is called just as `partial_linearisation` is."""
    return partial(_minimise_own, mine)


def build(mine: Own, share: Share, w: np.ndarray) -> Quadratic | Function:
    """Call `mine`, and make sure of the type and shapes of what it returns."""
    model, n = mine(share, w.copy()), len(w)
    if callable(model):
        return partial(_evaluate, model)
    if not isinstance(model, Quadratic):
        raise SurrogateError(
            "A surrogate must return Quadratic(gradient, curvature) or a function v -> (value, gradient), "
            f"not {type(model).__name__}."
        )
    curvature = np.asarray(model.curvature, dtype=float)
    if curvature.shape not in ((), (n,), (n, n)):
        raise SurrogateError(
            f"The surrogate's curvature has shape {curvature.shape}; "
            f"give a matrix ({n}, {n}), its diagonal ({n},) or one number."
        )
    return Quadratic(_gradient(model.gradient, n), curvature if curvature.ndim else np.full(n, curvature))


def _minimise_own(
    mine: Own, shares: Shares, w: np.ndarray, total: np.ndarray, tau: float, blocks: int = 1, l1: float = 0
) -> np.ndarray:
    pi = total - shares.gradients(w)  # (9)
    best = np.empty_like(w)
    cuts = block_slices(w.shape[1], blocks)
    for i in range(len(w)):
        model = build(mine, Share(shares, i), w[i])
        for c in cuts:
            best[i, c] = _minimise_block(model, w[i], c, pi[i, c], tau, shares.l2, l1)
    return best


def _minimise_block(
    model: Quadratic | Function, w: np.ndarray, c: slice, pi: np.ndarray, tau: float, l2: float, l1: float
) -> np.ndarray:
    """Minimise (5) over the parameters `c`, with the rest held at `w`."""
    damping = tau + 2 * l2
    if isinstance(model, Quadratic):
        slope = model.gradient[c] + pi + 2 * l2 * w[c]
        if model.curvature.ndim == 1:
            diagonal = model.curvature[c] + damping
            if (diagonal <= 0).any():
                raise _no_minimum(tau)
            return soft_threshold(w[c] - slope / diagonal, l1 / diagonal)
        A = model.curvature[c, c] + damping * np.eye(len(pi))
        try:
            np.linalg.cholesky(A)  # it exists just when A is positive definite
        except np.linalg.LinAlgError:
            raise _no_minimum(tau) from None
        if not l1:
            return w[c] - np.linalg.solve(A, slope)

    def smooth(part: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        d = part - w[c]
        if isinstance(model, Quadratic):
            bend = A @ d
            return (slope + bend / 2) @ d, slope + bend
        v = w.copy()
        v[c] = part
        value, gradient = model(v)
        return value + (pi + tau / 2 * d) @ d + l2 * part @ part, gradient[c] + pi + tau * d + 2 * l2 * part

    return minimise(smooth, w[c], l1, damping)


def _no_minimum(tau: float) -> SurrogateError:
    return SurrogateError(
        f"The surrogate has no single minimum with tau={tau:.3g}, because it is not strongly convex; "
        "raise tau, or see what check_surrogate says."
    )


def _evaluate(function: Function, v: np.ndarray) -> tuple[float, np.ndarray]:
    pair = function(v.copy())
    if not isinstance(pair, tuple | list) or len(pair) != 2 or np.ndim(pair[0]) != 0:
        raise SurrogateError("The surrogate's function of v must return a pair: one number and its gradient.")
    return float(pair[0]), _gradient(pair[1], len(v))


def _gradient(given: np.ndarray, n: int) -> np.ndarray:
    gradient = np.array(given, dtype=float)
    if gradient.shape != (n,):
        raise SurrogateError(
            f"The surrogate's gradient has shape {gradient.shape}; give one entry per parameter, ({n},)."
        )
    return gradient
