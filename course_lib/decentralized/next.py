"""NEXT: each agent minimises a convex surrogate of its own loss, and tracks the others' gradient.

From Di Lorenzo and Scardapane, "Parallel and Distributed Training of Neural Networks via Successive Convex
Approximation" (MLSP 2016). Equation numbers are those of their talk, which writes I for the number of
agents and α for the step γ.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from time import perf_counter
from typing import Any

import numpy as np

from course_lib._plumbing.arguments import fraction, non_negative, whole_number
from course_lib.decentralized import networks, step_sizes, surrogates
from course_lib.decentralized._training import observer
from course_lib.decentralized._training.history import Diverged, History
from course_lib.decentralized._training.surrogate_check import check_surrogate
from course_lib.decentralized.mixing import Scheme
from course_lib.decentralized.networks import Mix
from course_lib.decentralized.own_surrogates import own_minimiser
from course_lib.decentralized.protocols import Problem, Shared
from course_lib.decentralized.rounds import Round
from course_lib.problems.supervised import Supervised

Minimiser = Callable[[Any, np.ndarray, np.ndarray, float], np.ndarray]  # shares, w, total, τ -> ŵ


@dataclass(frozen=True, eq=False)
class State:
    """What the agents hold between steps, a row each."""

    w: np.ndarray
    y: np.ndarray  # the estimate of the agents' mean gradient; the mean of y is always exactly that
    gradients: np.ndarray  # ∇g_i(w_i)
    best: np.ndarray  # ŵ_i, the minimiser of the last surrogate


def start(shares: Shared, w: np.ndarray) -> State:
    """At first an agent's only estimate of the mean gradient is its own."""
    gradients = shares.gradients(w)
    return State(w, gradients, gradients, w)


def next_step(
    state: State, shares: Shared, surrogate: Minimiser, mix: Mix, agents: int, step: float, tau: float
) -> State:
    """One step of NEXT for the rows of `state`, which are some or all of the network's `agents`."""
    total = agents * state.y  # ∇g_i + π_i (9)
    best = surrogate(shares, state.w, total, tau)  # (5)
    z = state.w + step * (best - state.w)  # (7)
    w = mix(z)  # (8)
    gradients = shares.gradients(w)
    y = mix(state.y) + gradients - state.gradients  # (10)
    return State(w, y, gradients, best)


def train_next(
    problem: Problem,
    graph: networks.Links,
    surrogate: str | Callable = "partial",
    iterations: int = 500,
    blocks: int = 1,
    seed: int = 0,
    *,
    split: str = "even",
    step: float | Callable[[int], float] | None = None,
    tau: float | None = None,
    l1: float = 0.0,
    comm: Any = None,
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
    iterations, every = whole_number("iterations", iterations, least=0), whole_number("every", every)
    minimiser = _minimiser(problem, surrogate, blocks, non_negative("l1", l1))
    scheme = networks.as_scheme(graph)
    p = scheme.agents
    if comm is not None and comm.size != p:
        raise ValueError(f"The network has {p} agents; run it on as many ranks, not {comm.size}.")
    if check:
        networks.check_assumptions(scheme, iterations, period)
    everyone, w = problem.share(p, split, seed), np.tile(problem.initial_weights(seed), (p, 1))
    _check_sizes(w.shape[1], blocks, tau, everyone.l2, own=callable(surrogate))

    curved_blocks = blocks if surrogate == "partial" else 0
    gamma_at, tau_at = _step_rules(scheme, period, everyone, w, step, tau, l1, curved_blocks, check)
    gamma, weight = gamma_at(0), tau_at(w)
    if check and callable(surrogate) and isinstance(problem, Supervised):
        check_surrogate(surrogate, problem, weight)

    @lru_cache(maxsize=max(16, 2**20 // p**2))
    def prepared(round: Round) -> tuple[Mix, int]:
        """A round's `mix`, and its bytes: each message is sent twice, with z and with y."""
        mix = networks.product(round) if comm is None else partial(round.mix, comm=comm)
        return mix, 2 * round.vectors * w[0].nbytes

    shares = everyone if comm is None else everyone.only(comm.rank)
    state = start(shares, w if comm is None else w[:1])
    log = observer.Log(problem, l1, keep_path or comm is not None, alone=len(state.w) < p)
    log.add(0, 0, 0.0, state.w, state.best)
    recent, nbytes, seconds, symptom, k = deque([state.w], maxlen=4), 0, 0.0, None, 0
    with np.errstate(over="ignore", invalid="ignore"):  # reported below, by name
        began = perf_counter()
        for k, round in zip(range(iterations), scheme.rounds()):
            if tau is None and step_sizes.curvature_changes(everyone, k):
                weight = tau_at(state.w) if comm is None else _at_rank_zero(comm, tau_at, state.w)
                nbytes += (p - 1) * (w[0].nbytes + 8)
            gamma = gamma_at(k)
            mix, sent = prepared(round)
            state = next_step(state, shares, minimiser, mix, p, gamma, weight)
            nbytes += sent
            recent.append(state.w)
            if (k + 1) % every == 0 or k + 1 == iterations or not np.vdot(state.w, state.w) < 1e30:
                seconds += perf_counter() - began
                if symptom := log.add(k + 1, nbytes, seconds, state.w, state.best):
                    break
                began = perf_counter()
    history = log.history(gamma, weight)
    if not symptom and iterations >= 20:  # a sound run may rise for its first few steps
        symptom = observer.oscillation(problem, history.cost[0], recent, l1, log.alone)
    if symptom:
        raise _diverged(history, k + 1, surrogate, symptom, check)
    return history


def _step_rules(
    scheme: Scheme,
    period: int | None,
    shares: Shared,
    w: np.ndarray,
    step: float | Callable[[int], float] | None,
    tau: float | None,
    l1: float,
    curved_blocks: int,
    check: bool,
) -> tuple[Callable[[int], float], Callable[[np.ndarray], float]]:
    """γ as a function of the step number, and τ as a function of the weights: the caller's, or defaults.

    Every rank knows the network, the problem and the start, so each finds the same defaults alone.
    """
    gap, limit = step_sizes.gap_and_limit(scheme, period) if step is None or tau is None else (1.0, 1.0)
    if step is None:
        step = step_sizes.default_step(shares, w, gap, limit)
        if l1 and tau is None:  # a pruned weight shrinks by only γ per step; τ makes up for a larger one
            step = max(step, min(gap, 0.05))
    valid = fraction if check else non_negative
    first = valid("step", step(0) if callable(step) else step)
    default_tau = partial(
        step_sizes.default_tau, shares, step=first, gap=gap, blocks=curved_blocks, limit=limit
    )
    return (
        lambda k: valid("step", step(k)) if callable(step) else first,
        lambda w: default_tau(w) if tau is None else float(tau),
    )


def _diverged(history: History, k: int, surrogate: str | Callable, symptom: str, check: bool) -> Diverged:
    name = "your surrogate" if callable(surrogate) else f"{surrogate} linearisation"
    error = Diverged(
        f"NEXT diverged at step {k} with {name} ({symptom}): "
        f"use a step below {history.step:.3g} or a tau above {history.tau:.3g} (try a factor of ten)"
        + ("." if check else ", and see what check=True reports.")
    )
    error.history = history
    return error


def _at_rank_zero(comm: Any, tau_at: Callable[[np.ndarray], float], w: np.ndarray) -> float:
    """Gather the weights on rank 0, which finds τ and tells the others. Only the default τ needs this."""
    if comm.rank > 0:
        comm.Send(w, dest=0)
        comm.Recv(tau := np.empty(1), source=0)
        return float(tau[0])
    rows = np.repeat(w, comm.size, axis=0)
    for rank in range(1, comm.size):
        comm.Recv(rows[rank], source=rank)
    tau = np.array([tau_at(rows)])
    for rank in range(1, comm.size):
        comm.Send(tau, dest=rank)
    return float(tau[0])


def _minimiser(problem: Problem, surrogate: str | Callable, blocks: int, l1: float) -> Minimiser:
    if not isinstance(problem, Problem):
        raise TypeError(f"problem must be one such as NeuralRegression(X, y), not {type(problem).__name__}.")
    if surrogate == "full":
        return partial(surrogates.full_linearisation, l1=l1)
    if surrogate != "partial" and not callable(surrogate):
        raise ValueError(f"surrogate must be 'partial' or 'full', or a function, not {surrogate!r}.")
    if not isinstance(problem, Supervised):
        raise TypeError("This surrogate needs a NeuralRegression or a Classification; use 'full'.")
    minimiser = own_minimiser(surrogate) if callable(surrogate) else surrogates.partial_linearisation
    return partial(minimiser, blocks=blocks, l1=l1)


def _check_sizes(parameters: int, blocks: int, tau: float | None, l2: float, own: bool) -> None:
    if whole_number("blocks", blocks) > parameters:
        raise ValueError(f"blocks must be at most the model's {parameters} parameters, not {blocks}.")
    if tau is not None and non_negative("tau", tau) + l2 == 0 and not own:
        raise ValueError(
            "With tau and l2 both 0 the surrogate may have no minimum; make one of them positive."
        )
