"""Minimising surrogates that have no closed form: many small convex problems, all at once.

The method is proximal gradient descent with Barzilai and Borwein's step sizes, known as SpaRSA (Wright,
Nowak and Figueiredo). It needs no Hessian and no tuning.
"""

import warnings
from collections.abc import Callable

import numpy as np

Smooth = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # each row's value and gradient

TOLERANCE = 1e-7  # a row is solved when its slope has fallen to this fraction of the first
PATIENCE = 50  # a trial must be no worse than the worst of this many earlier points
LIMIT = 2000  # NEXT tolerates a rough answer, so after this many trials it gets the latest one
ROUGH = 1e-3  # but with a warning, if more than this fraction of the first slope is left


def soft_threshold(v: np.ndarray, by: float | np.ndarray) -> np.ndarray:
    """The x that minimises ½|x - v|² + by·|x|₁: each entry moves `by` towards 0, and stops there."""
    return v - np.clip(v, -by, by)


def minimise(smooth: Smooth, start: np.ndarray, l1: float, least: float) -> np.ndarray:
    """Minimise smooth(v) + l1·|v|₁ in each row of v. `smooth` is convex, with curvature at least `least`.

    Every row has its own step size and stops by itself, so its answer does not depend on the other rows.
    """

    def evaluate(v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        value, gradient = smooth(v)
        return value[..., None] + l1 * np.abs(v).sum(axis=-1, keepdims=True), gradient

    def slope(v: np.ndarray, gradient: np.ndarray) -> np.ndarray:  # the squared length of the least one
        shortest = np.where(v == 0, soft_threshold(gradient, l1), gradient + l1 * np.sign(v))
        return _dot(shortest, shortest)

    v = start
    value, gradient = evaluate(v)
    first, rounding = slope(v, gradient), 1e-26 * _dot(v, v)
    recent = np.repeat(value, PATIENCE, axis=-1)
    curvature = np.full_like(value, least or 1.0)  # the step size is its inverse
    active = first > 0
    for k in range(LIMIT):
        if not active.any():
            break
        trial = soft_threshold(v - gradient / curvature, l1 / curvature)
        trial_value, trial_gradient = evaluate(trial)
        move = trial - v
        length, bend = _dot(move, move), _dot(move, trial_gradient - gradient)
        # By convexity the second test also proves a descent, and it still works when rounding hides one.
        lower = trial_value <= recent.max(axis=-1, keepdims=True) - 1e-4 * curvature * length
        accept = active & (lower | (bend <= curvature * length))
        v, gradient = np.where(accept, trial, v), np.where(accept, trial_gradient, gradient)
        value = np.where(accept, trial_value, value)
        recent[..., k % PATIENCE] = value[..., 0]
        active &= (slope(v, gradient) > TOLERANCE**2 * first) & ~(length <= rounding)
        met = np.divide(bend, length, out=np.zeros_like(bend), where=length > 0)  # curvature along the move
        bolder = np.maximum(met, least or curvature / 10)
        safer = np.fmax(2 * curvature, np.minimum(met, 100 * curvature))
        curvature = np.where(active, np.where(accept, bolder, safer), curvature)
    if (active & (slope(v, gradient) > ROUGH**2 * first)).any():
        warnings.warn(
            f"A surrogate was still far from its minimum after {LIMIT:,} trials, so NEXT took a rougher "
            "step; raise tau.",
            RuntimeWarning,
            stacklevel=1,  # always this line, so that Python shows it once and not at every step
        )
    return np.where(np.isfinite(first), v, np.nan)  # so that a run that has blown up is seen to


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.vecdot(a, b)[..., None]
