"""Checks for the tasks of lecture 13."""

from collections.abc import Callable

import numpy as np

from course_lib._plumbing.memory import peak_allocated
from course_lib.tasks.feedback import Wrong, array, task

Answer = Callable[..., np.ndarray]


@task
def unit_jacobian(jacobian: Answer) -> str:
    x, w = np.array([0.5, -1.0, 2.0]), np.array([0.7, -1.5])

    def outputs(w: np.ndarray) -> np.ndarray:
        return w[1] * np.tanh(w[0] * x)

    expected = np.column_stack([(outputs(w + h) - outputs(w - h)) / 2e-6 for h in 1e-6 * np.eye(2)])
    answer = array(jacobian(x.copy(), *w), (3, 2), "a row for each sample, a column for each weight")
    if not np.allclose(answer, expected):
        row, column = np.argwhere(~np.isclose(answer, expected))[0]
        hint = ("The chain rule gives three factors: b, tanh' and x.", "The output is linear in b.")[column]
        raise Wrong(
            f"For x = {x[row]:g}, a = {w[0]:g} and b = {w[1]:g} your slope in {'ab'[column]} is "
            f"{answer[row, column]:.3g}, and finite differences give {expected[row, column]:.3g}. {hint}"
        )
    return "It agrees with finite differences. Where tanh is flat, the column for a is nearly zero."


@task
def misprints(ready: bool, full: Answer, block: Answer, mix: Answer) -> str:
    """Each formula must leave a stationary point where it is, and minimise its surrogate elsewhere."""
    from scipy.optimize import minimize

    rng = np.random.default_rng(0)
    J, e, w, pi = rng.normal(size=(6, 4)), rng.normal(size=6), rng.normal(size=4), rng.normal(size=4)
    gradient, l2 = -2 * J.T @ e, 0.5
    c, rest = np.arange(2), np.arange(2, 4)

    def others(v: np.ndarray, tau: float) -> float:
        return pi @ (v - w) + l2 * v @ v + tau / 2 * (v - w) @ (v - w)

    def in_block(part: np.ndarray, tau: float) -> float:
        v = np.concatenate([part, w[rest]])
        return np.sum((e - J @ (v - w)) ** 2) + others(v, tau)

    def matches(answer: np.ndarray, surrogate: Callable[..., float], start: np.ndarray, tau: float) -> bool:
        best = minimize(surrogate, start, args=(tau,)).x
        return np.allclose(array(answer, start.shape, "one entry for each weight"), best, atol=1e-4)

    faults = []
    answer = full(gradient, w.copy(), pi, 3.0, l2)
    if not matches(answer, lambda v, tau: gradient @ (v - w) + others(v, tau), w, 3.0):
        faults.append(
            "printed_full misses its surrogate's minimum. With λ = 0 and no slope it must return w."
        )
    answer = block(J, e, w.copy(), pi, 3.0, l2, c, rest)
    if not any(matches(answer, in_block, w[c], tau) for tau in (3.0, 0.0)):  # the talk's A and b have τ = 0
        faults.append("printed_block misses its block's minimum. What happens to a term that changes sides?")
    W, z = np.array([[0.5, 0.5, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]]), rng.normal(size=(3, 4))
    if not np.allclose(array(mix(W, z.copy(), 0), (4,), "one entry for each weight"), W[0] @ z):
        faults.append("printed_mix does not average over the neighbours. Whose z does agent i add up?")
    if faults:
        raise Wrong("\n".join(faults))
    return "All three misprints are gone. A numerical minimiser finds such slips without any algebra."


@task
def smaller_solve(solve: Answer) -> str:
    rng = np.random.default_rng(0)
    J, b = rng.normal(size=(3, 600)), rng.normal(size=600)
    expected = np.linalg.solve(J.T @ J + 2 * np.eye(600), b)
    answer = array(solve(J.copy(), 2.0, b.copy()), b.shape, "one entry for each weight")
    if not np.allclose(answer, expected):
        hint = "Divide the whole by μ." if np.allclose(answer, 2 * expected) else "Check the sign, and μ."
        raise Wrong(f"For a J of 3 × 600 and μ = 2, your x does not solve (JᵀJ + μI)x = b. {hint}")
    if peak_allocated(lambda: solve(J, 2.0, b)) >= 8 * 600**2:
        raise Wrong("The answer is right, but you built a 600 × 600 matrix. Start from J @ b and work left.")
    return "A 3 × 3 system has done the work of a 600 × 600 one."
