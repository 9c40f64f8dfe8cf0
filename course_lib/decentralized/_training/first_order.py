"""Setting up the baselines that step down a gradient, and their default step."""

from collections.abc import Callable, Iterable, Iterator
from itertools import repeat

import numpy as np

from course_lib._plumbing.arguments import whole_number
from course_lib.decentralized._training.agents import Agents
from course_lib.decentralized._training.curvature import probed_curvature
from course_lib.decentralized._training.history import History
from course_lib.decentralized._training.methods import Method, Schedule, given
from course_lib.decentralized._training.observer import Observer
from course_lib.decentralized.networks import Links, as_scheme, check_assumptions
from course_lib.decentralized.rounds import Mix
from course_lib.decentralized.step_sizes import Step, curvature_changes
from course_lib.problems.supervised import Supervised

Gradients = Callable[[np.ndarray], np.ndarray]  # each agent's, at its row of w
Rate = Callable[[int, np.ndarray], float]  # η at step k and weights w
Algorithm = Callable[[Gradients, np.ndarray, Iterable[Mix], Rate], Iterator[np.ndarray]]


def train(
    name: str,
    algorithm: Algorithm,
    problem: Supervised,
    graph: Links,
    iterations: int,
    seed: int,
    split: str,
    step: Step | None,
    every: int,
    keep_path: bool,
    silent: bool = False,
) -> History:
    """Run `algorithm` on the f_i of `baselines`. Agents that are `silent` mix with nobody."""
    iterations = checked(problem, iterations)
    agents = Agents(problem, as_scheme(graph), split, seed)
    if not silent:
        check_assumptions(agents.scheme, iterations)

    def gradients(w: np.ndarray) -> np.ndarray:
        return agents.p * agents.shares.gradients(w) + 2 * agents.shares.l2 * w

    def default(k: int, w: np.ndarray) -> float:
        if k == 0 or curvature_changes(agents.shares, k):
            return min(reach / probed_curvature(gradients, w), 2 * eta.last if k else np.inf)
        return eta.last

    if step is None:
        trial: list[Mix] = [np.asarray if silent else round.mix for round in agents.scheme.first(100)]
        reach = _safe_reach(algorithm, trial, agents.p)
    eta = Schedule(default) if step is None else given("step", step)
    iterates = algorithm(gradients, agents.start, repeat(np.asarray) if silent else agents.mixes(), eta)
    return Observer(agents, method(name, eta, silent), every, keep_path).follow(iterates, iterations)


def method(name: str, eta: Schedule, separate: bool = False) -> Method:
    return Method(name, eta, lambda k: f"use a step below {eta.last:.3g} (try a tenth)", separate=separate)


def checked(problem: Supervised, iterations: int) -> int:
    if not isinstance(problem, Supervised):
        raise TypeError(
            f"problem must be a NeuralRegression or Classification, not {type(problem).__name__}."
        )
    return whole_number("iterations", iterations, least=0)


def _safe_reach(algorithm: Algorithm, mixes: list[Mix], p: int) -> float:
    """Half of the largest step 2, 1, 1/2, ... that shrinks w when f_i = w²/2, with these mixes."""
    start = np.random.default_rng(0).normal(size=(p, 4))
    for reach in 2.0 ** -np.arange(-1, 12):
        *_, w = algorithm(np.asarray, start, mixes, given("step", reach))
        if np.linalg.norm(w) < 0.99 * np.linalg.norm(start):
            break
    return reach / 2
