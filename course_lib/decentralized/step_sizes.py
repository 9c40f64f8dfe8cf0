"""Default values of NEXT's step γ and proximal weight τ, from the graph and the data's curvature.

Let H_i = 2·J_iᵀJ_i be the curvature of agent i's loss, and B_i the part of it that the surrogate keeps:
nothing for full linearisation, the diagonal blocks for partial. Among p agents a step moves w_i by
γ·p·(B_i + τ + 2λ)⁻¹ times the average gradient. So it goes about γ·p·H / (B_i + τ) of the way to the
bottom of a valley of curvature H. Call the largest such fraction the *reach*.

A reach above 2 diverges even on one machine. On a graph, a reach far above the spectral gap lets each agent
undo what its neighbours tell it, and they come to agree at a rate of only gap² / reach. So the graph sets
the reach, and τ is the least that keeps to it. Partial linearisation gains as far as B_i resembles the
other agents' curvature, because τ only has to cover the difference.

For cross-entropy, J_i is scaled by the square root of the loss's curvature, so the same holds. One-way or
changing links can be unstable at a reach well below the gap, so such a network also sets a `limit`.

This is a rule of thumb, not a theorem. Unlike the steps of NEXT, it looks at all the agents together.
"""

from bisect import bisect
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from course_lib._plumbing.arguments import fraction
from course_lib.decentralized._training.curvature import is_ridge, shortfall, steepest_curvature
from course_lib.decentralized.mixing import Scheme
from course_lib.decentralized.protocols import Shared
from course_lib.problems.supervised import Shares

Step = float | Callable[[int], float]  # a constant, or a function of the step number


def diminishing(first: float, epsilon: float) -> Callable[[int], float]:
    """The rule γ[0] = first, γ[k+1] = γ[k]·(1 − ε·γ[k]), as a function of k. Σγ is infinite, Σγ² is not."""
    steps = [fraction("first", first)]
    if fraction("epsilon", epsilon) * first == 1:
        raise ValueError("With first and epsilon both 1 the second step is 0; make one of them smaller.")

    def step(k: int) -> float:
        while len(steps) <= k:
            steps.append(steps[-1] * (1 - epsilon * steps[-1]))
        return steps[k]

    return step


def gap_and_limit(scheme: Scheme, period: int | None = None) -> tuple[float, float]:
    """The fraction of disagreement that a step removes in the long run, and the greatest safe reach."""
    rounds = scheme.first(max(120, period or 0))
    cycle = next(
        n for n in range(1, len(rounds) + 1) if rounds[n:] == rounds[:-n] and (n <= 60 or n == len(rounds))
    )
    Ws = [round.W - 1 / scheme.agents for round in rounds[:cycle]]  # what each W does to disagreement
    symmetric = cycle == 1 and np.allclose(Ws[0], Ws[0].T)

    @lru_cache
    def rate(reach: float) -> float:
        """How fast agents come to agree by NEXT if they all have the same parabola; below 0, never."""
        w, y = np.split(np.eye(2 * scheme.agents), 2)
        for W in Ws:
            moved = W @ (w - reach * y)
            w, y = moved, W @ y + moved - w
        return float(1 - np.abs(np.linalg.eigvals(np.vstack([w, y]))).max() ** (1 / cycle))

    eigenvalues = np.linalg.eigvalsh(Ws[0]) if symmetric else None
    gap = rate(0) if eigenvalues is None else float(1 - np.abs(eigenvalues).max())
    if gap < 1e-7:  # these agents will never agree, which `check=False` allows
        return 0.05, 0.05
    if eigenvalues is not None:  # an eigenvalue −s makes NEXT unstable at a reach of (1 − s²) / s
        swing = max(-float(eigenvalues[0]), 1e-9)
        return gap, min(1.4, 0.6 * (1 - swing**2) / swing)
    reaches = 2.0 ** np.arange(-40, 0.5, 0.5)
    unstable = bisect(reaches, False, key=lambda reach: min(rate(1.5 * reach), rate(reach)) <= 0)
    return gap, float(reaches[max(unstable - 1, 0)])


def default_step(shares: Shared, w: np.ndarray, gap: float, limit: float = np.inf) -> float:
    """The γ at which exact surrogates would have a reach of the gap, or of 1/4 if that is less."""
    steepest = steepest_curvature(shares, w)
    return min(0.25, gap, limit) * (steepest + 2 * shares.l2) / (len(w) * steepest + 2 * shares.l2)


def curvature_changes(shares: Shared, k: int) -> bool:
    """Whether τ is due again at step k. Curvature changes fastest at first, and never in ridge regression."""
    return (k in (5, 15) or k % 50 == 0) and k > 0 and not is_ridge(shares)


def default_tau(
    shares: Shared, w: np.ndarray, step: float, gap: float, blocks: int, limit: float = np.inf
) -> float:
    """The least τ that keeps the reach safe near `w`. Use `blocks=0` for a surrogate with no curvature."""
    agents, parameters = w.shape
    steepest = steepest_curvature(shares, w)
    if is_ridge(shares):
        # This balances the rate of agreeing against that of the flattest direction.
        stacked = shares.jacobians(w).reshape(-1, parameters)
        flattest = np.linalg.svd(stacked, compute_uv=False)[-1] ** 2 + shares.l2
        condition = (agents * steepest / 2 + shares.l2) / max(flattest, 1e-12 * steepest)
        reach, margin = min(limit, gap * (1 + np.sqrt(condition))), 0.002
    else:
        # A network's loss also curves in ways that J does not show, the more so where an agent's errors
        # pull against the others'. So τ keeps a wider margin, which grows with the spread of the gradients.
        gradients = shares.gradients(w)
        spread = np.linalg.norm(gradients - gradients.mean(axis=0), axis=1).max()
        reach, margin = min(1, limit, 4 * gap), np.clip(1.5 * spread / steepest, 0.1, 1)
    if limit <= 1:  # on a network that is prone to swing, unlike surrogates swing at a lower reach
        margin = max(margin, 0.5)
    needed = step * agents / reach  # B_i + τ + spare must be at least this multiple of H
    spare = 2 * shares.l2 * (1 - step / reach)  # the regulariser's curvature, less what its own pull needs
    short = needed * steepest
    if blocks and isinstance(shares, Shares):
        short = shortfall(shares.curvature_roots(w), needed, steepest, blocks)
    return float(f"{max(short - spare, margin * needed * steepest):.3g}")  # so rounding errors drop out
