"""Checks for the tasks of lecture 12."""

from collections.abc import Callable

import numpy as np

from course_lib import topology
from course_lib.tasks.feedback import Wrong, array, number, task
from course_lib.viz.figure import Picture
from course_lib.viz.next.tracking import following


@task
def stall(distance: Callable[[float], float]) -> str:
    """`distance(eta)` is where agent 0 settles under descent on the two quadratics with minima at ±4."""
    W, centres = np.array([[0.75, 0.25], [0.25, 0.75]]), np.array([4.0, -4.0])
    for eta in (0.5, 0.1, 0.9):
        w = np.zeros(2)
        for _ in range(100):
            w = W @ (w - eta * (w - centres))
        got = number(distance(eta))
        if not np.isclose(got, w[0]):
            hint = "The gradient step takes a to a - η(a - 4), and gossip halves that. Set the result to a."
            if np.isclose(got, 2 * eta):
                hint = "That is the first step only. Find the a that a whole step leaves unchanged."
            raise Wrong(f"For η = {eta} you gave {got:.4g}, but it settles at {w[0]:.4g}. {hint}")
    return "The error is nearly proportional to η: ten times the accuracy needs steps a tenth the size."


@task
def hand_over(leave: Callable[..., np.ndarray]) -> tuple[str, Picture]:
    """`leave(y, s)` is the trackers of the agents who remain when the last one leaves."""
    s = np.array([1.0, 5.0, 0.0, 14.0])
    for y in (np.full(4, s.mean()), np.array([2.0, 7.0, 3.0, 8.0])):
        got = array(leave(y.copy(), s.copy()), (3,), "one tracker for each agent who remains")
        W = topology.metropolis(topology.star(3))
        path = np.array([np.linalg.matrix_power(W, k) @ got for k in range(30)])
        picture = following(np.tile(s[:-1], (len(path), 1)), path)
        if not np.isclose(np.sum(got), s[:-1].sum()):
            raise Wrong(
                f"For y = {y} and s = {s}, your trackers sum to {np.sum(got):g} and the remaining signals "
                f"to {s[:-1].sum():g}. The leaver must pass on what it holds beyond its own signal.",
                picture,
            )
        if not np.allclose(got[1:], y[1:-1]):
            raise Wrong("The sum is right, but only agent 0 hears from the leaver: change no other tracker.")
    return "One message restores the invariant, and gossip does the rest.", picture


@task
def proposal(minimise: Callable[..., float]) -> str:
    """`minimise(w, slope, pi, tau, lam)` minimises (slope + π)(v - w) + τ(v - w)²/2 + λv²."""
    from scipy.optimize import minimize_scalar

    cases = {
        (0, 1, 0, 2, 0): "Set the derivative in v to zero; that of τ(v - w)²/2 is τ(v - w).",
        (1, 1, 3, 2, 0): "The whole slope at w is slope + π: the others' gradient counts too.",
        (1, 1, 3, 2, 1.5): "The derivative of λv² is 2λv, with v and not w.",
    }
    for case, hint in cases.items():
        w, slope, pi, tau, lam = case
        model = np.polynomial.Polynomial([0, slope + pi - tau * w, tau / 2 + lam])
        expected, got = minimize_scalar(model).x, number(minimise(*case))
        if not np.isclose(got, expected, atol=1e-6):
            raise Wrong(
                f"For (w, slope, pi, tau, lam) = {case} the minimiser is {expected:.4g}, not {got}. {hint}"
            )
    return "That is full linearisation. With many parameters it is the same formula, entry by entry."
