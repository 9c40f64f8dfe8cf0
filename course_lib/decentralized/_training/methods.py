"""From a caller's arguments to each method's step sizes, and what to tell the caller if it diverges."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from course_lib._plumbing.arguments import fraction, non_negative, whole_number
from course_lib.comm import Comm
from course_lib.decentralized import step_sizes, surrogates
from course_lib.decentralized._training.agents import Agents
from course_lib.decentralized._training.own_minimiser import own_minimiser
from course_lib.decentralized._training.surrogate_check import check_surrogate
from course_lib.decentralized.own_surrogates import Own
from course_lib.decentralized.step_sizes import Step
from course_lib.problems import NeuralRegression
from course_lib.problems.supervised import Supervised


class Schedule:
    """A number for each step k, which may also depend on the weights. `last` is the latest that it gave."""

    def __init__(self, rule: Callable[..., float], last: float = np.nan) -> None:
        self.rule, self.last = rule, last

    def __call__(self, k: int, *w: np.ndarray) -> float:
        self.last = self.rule(k, *w)
        return self.last


@dataclass(frozen=True)
class Method:
    """What the observer knows of an algorithm."""

    name: str
    step: Schedule
    advice: Callable[[int], str]  # what to change if it has diverged by step k
    tau: Schedule | None = None  # only NEXT has one
    l1: float = 0.0
    separate: bool = False  # whether to measure at each agent's own weights, and not at their mean


def given(name: str, step: Step, valid: Callable[[str, float], float] = non_negative) -> Schedule:
    """A caller's number, or function of the step number."""
    if callable(step):
        return Schedule(lambda k, *_: valid(name, step(k)))
    constant = valid(name, step)
    return Schedule(lambda *_: constant)


def for_sgd(agents: Agents, learning_rate: Step | None) -> Method:
    problem, scheme = agents.problem, agents.scheme
    if learning_rate is None:
        learning_rate = 0.05 / len(problem.y) if isinstance(problem, NeuralRegression) else 0.5
    eta = given("learning_rate", learning_rate)

    def advice(k: int) -> str:
        fix = f"use a learning_rate below {eta.last:.3g} (try a tenth)"
        if (stretch := max(np.linalg.norm(round.W, 2) for round in scheme.first(min(k, 10)))) > 1 + 1e-6:
            fix += f", or use smaller mixing weights, since W stretches some vectors {stretch:.3g} times"
        return fix

    return Method(f"SGD with the scheme {scheme.name}", eta, advice)


def for_next(
    agents: Agents,
    surrogate: str | Own,
    blocks: int,
    step: Step | None,
    tau: float | None,
    l1: float,
    period: int | None,
    check: bool,
) -> tuple[Method, Schedule]:
    """NEXT with its γ, and τ: the caller's, or defaults.

    Every rank knows the network, the problem and the start, so each finds the same first values alone.
    """
    shares, w = agents.everyone, np.tile(agents.start[0], (agents.p, 1))
    if tau is not None and non_negative("tau", tau) + shares.l2 == 0 and not callable(surrogate):
        raise ValueError(
            "With tau and l2 both 0 the surrogate may have no minimum; make one of them positive."
        )
    gap, limit = (
        step_sizes.gap_and_limit(agents.scheme, period) if step is None or tau is None else (1.0, 1.0)
    )
    if step is None:
        step = step_sizes.default_step(shares, w, gap, limit)
        if l1 and tau is None:  # a pruned weight shrinks by only γ per step; τ makes up for a larger one
            step = max(step, min(gap, 0.05))
    gamma = given("step", step, fraction if check else non_negative)
    curved = blocks if surrogate == "partial" else 0
    default = partial(step_sizes.default_tau, shares, step=gamma(0), gap=gap, blocks=curved, limit=limit)

    def tau_at(k: int, w: np.ndarray) -> float:
        if tau is not None or not step_sizes.curvature_changes(shares, k):
            return weight.last
        agents.nbytes += (agents.p - 1) * (w[0].nbytes + 8)
        return default(w) if agents.comm is None else _at_rank_zero(agents.comm, default, w)

    def advice(k: int) -> str:
        fix = f"use a step below {gamma.last:.3g} or a tau above {weight.last:.3g} (try a factor of ten)"
        return fix if check else f"{fix}, and see what check=True reports"

    weight = Schedule(tau_at, default(w) if tau is None else float(tau))
    if check and callable(surrogate) and isinstance(agents.problem, Supervised):
        check_surrogate(surrogate, agents.problem, weight.last)
    name = "your surrogate" if callable(surrogate) else f"{surrogate} linearisation"
    return Method(f"NEXT with {name}", gamma, advice, weight, l1), weight


def minimiser(agents: Agents, surrogate: str | Own, blocks: int, l1: float) -> surrogates.Minimiser:
    """The function that finds every ŵ_i, for the `surrogate` that a caller names or gives."""
    l1, parameters = non_negative("l1", l1), agents.start.shape[1]
    if whole_number("blocks", blocks) > parameters:
        raise ValueError(f"blocks must be at most the model's {parameters} parameters, not {blocks}.")
    if surrogate == "full":
        return partial(surrogates.full_linearisation, l1=l1)
    if surrogate != "partial" and not callable(surrogate):
        raise ValueError(f"surrogate must be 'partial' or 'full', or a function, not {surrogate!r}.")
    if not isinstance(agents.problem, Supervised):
        raise TypeError("This surrogate needs a NeuralRegression or a Classification; use 'full'.")
    minimise = own_minimiser(surrogate) if callable(surrogate) else surrogates.partial_linearisation
    return partial(minimise, blocks=blocks, l1=l1)


def _at_rank_zero(comm: Comm, tau_at: Callable[[np.ndarray], float], w: np.ndarray) -> float:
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
