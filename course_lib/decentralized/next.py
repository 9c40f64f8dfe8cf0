"""NEXT: each agent minimises a convex surrogate of its own loss, and tracks the others' gradient.

From Di Lorenzo and Scardapane, "Parallel and Distributed Training of Neural Networks via Successive Convex
Approximation" (MLSP 2016). Equation numbers are those of their talk, which writes I for the number of
agents and α for the step γ.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from course_lib._plumbing.arguments import whole_number
from course_lib.comm import Comm
from course_lib.decentralized import networks
from course_lib.decentralized._training import methods
from course_lib.decentralized._training.agents import Agents
from course_lib.decentralized._training.history import History
from course_lib.decentralized._training.observer import Observer
from course_lib.decentralized.own_surrogates import Own
from course_lib.decentralized.protocols import Problem, Shared
from course_lib.decentralized.rounds import Mix
from course_lib.decentralized.step_sizes import Step
from course_lib.decentralized.surrogates import Minimiser


def next_iterates(
    shares: Shared,
    w: np.ndarray,
    p: int,
    mixes: Iterable[Mix],
    surrogate: Minimiser,
    gamma: Callable[[int], float],
    tau: Callable[[int, np.ndarray], float],
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """After each step, the weights w and the surrogates' minimisers ŵ, with a row for each agent held here.

    y_i estimates the agents' mean gradient, so p·y_i is agent i's own gradient plus π_i, all the others'.
    """
    y = g = shares.gradients(w)
    for k, mix in enumerate(mixes):
        best = surrogate(shares, w, p * y, tau(k, w))  # (5), (9)
        w = mix(w + gamma(k) * (best - w))  # (7), (8)
        g, old = shares.gradients(w), g
        y = mix(y) + g - old  # (10)
        yield w, best


def train_next(
    problem: Problem,
    graph: networks.Links,
    surrogate: str | Own = "partial",
    iterations: int = 500,
    blocks: int = 1,
    seed: int = 0,
    *,
    split: str = "even",
    step: Step | None = None,
    tau: float | None = None,
    l1: float = 0.0,
    comm: Comm | None = None,
    check: bool = True,
    period: int | None = None,
    every: int = 1,
    keep_path: bool = False,
) -> History:
    """Train `problem` on the agents of `graph`: all in this process, or one on each rank of `comm`.

    graph      A graph (Metropolis weights), a digraph (Sinkhorn's), a W, a list of those that repeats, or a
               `mixing.Scheme`. Agent i is `list(graph)[i]`.
    surrogate  "partial" or "full" linearisation, or your own function `mine(share, w)` for one agent.
    blocks     How many independent parts each surrogate is minimised in.
    seed       Picks the common start and the deal.
    split      "even" deals the samples at random; "sorted" deals them in order of the target.
    step       γ, or a function of the step number that gives it. By default it follows the graph.
    tau        τ. By default it follows the data's curvature as training changes it; see `step_sizes`.
    l1         Adds l1·Σ|w| to the cost, which prunes weights.
    check      Whether to check the theorem's assumptions on the network, the step and your surrogate.
    period     B: the links of any B steps in a row must connect the agents.
    every      Steps between measurements. The start and the end are always measured.
    keep_path  Keep the weights at each measurement, as a rank always does.

    A rank's record describes its own weights: `combine_next` joins the ranks' records. Raises `Diverged` if
    the run blows up, or ends oscillating above the cost where it began.
    """
    iterations = whole_number("iterations", iterations, least=0)
    agents = Agents(problem, networks.as_scheme(graph), split, seed, comm)
    minimiser = methods.minimiser(agents, surrogate, blocks, l1)
    if check:
        networks.check_assumptions(agents.scheme, iterations, period)
    method, tau_at = methods.for_next(agents, surrogate, blocks, step, tau, l1, period, check)
    shares, w, p = agents.shares, agents.start, agents.p
    iterates = next_iterates(shares, w, p, agents.mixes(), minimiser, method.step, tau_at)
    return Observer(agents, method, every, keep_path).follow(iterates, iterations)
