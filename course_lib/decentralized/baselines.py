"""What NEXT is compared with. With the same `seed` and `split`, all start from its weights and its shares.

Among p agents, agent i descends f_i = p·g_i + l2·|w|², so the mean of the f_i is the whole cost U. `graph`,
`every` and `keep_path` are as in `train_next`. `step` is η: a number, or a function of the step number. By
default it follows the graph and the curvature of the f_i. A run that blows up raises `Diverged`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from time import perf_counter

import numpy as np

from course_lib._plumbing.arguments import non_negative, whole_number
from course_lib.decentralized._training.history import Diverged, History
from course_lib.decentralized._training.observer import Measures, measure
from course_lib.decentralized.mixing import Scheme
from course_lib.decentralized.networks import Links, as_scheme, check_assumptions, product
from course_lib.decentralized.rounds import Round
from course_lib.decentralized.step_sizes import curvature_changes, probed_curvature
from course_lib.problems.supervised import Supervised

__all__ = ["alone", "centralized", "descent", "tracking"]

Rows = Callable[[np.ndarray], np.ndarray]  # from a row for each agent to a row for each agent
State = tuple[np.ndarray, np.ndarray, np.ndarray]  # w, the direction y of the next step, and ∇f_i(w_i)
Step = float | Callable[[int], float] | None


def _descend(state: State, gradients: Rows, mix: Rows, eta: float) -> State:
    w, y, _ = state
    w = mix(w) - eta * y
    new = gradients(w)
    return w, new, new


def _track(state: State, gradients: Rows, mix: Rows, eta: float) -> State:
    w, y, old = state
    w = mix(w) - eta * y
    new = gradients(w)
    return w, mix(y) + new - old, new


@dataclass(frozen=True)
class _Method:
    name: str
    update: Callable[[State, Rows, Rows, float], State]
    vectors: int  # sent along each link at each step

    def prepare(self, round: Round) -> tuple[Rows, int]:
        """A round's `mix`, and how many vectors all the agents send in it."""
        return product(round) if self.vectors else np.asarray, self.vectors * round.vectors


def descent(
    problem: Supervised,
    graph: Links,
    iterations: int = 500,
    seed: int = 0,
    *,
    split: str = "even",
    step: Step = None,
    every: int = 1,
    keep_path: bool = False,
) -> History:
    """Decentralized gradient descent: mix, and step down your own gradient.

    At the optimum the agents' own gradients are not zero, so with a constant step they stall short of it.
    """
    method = _Method("Decentralized descent", _descend, 1)
    return _train(method, problem, graph, iterations, seed, split, step, every, keep_path)


def tracking(
    problem: Supervised,
    graph: Links,
    iterations: int = 500,
    seed: int = 0,
    *,
    split: str = "even",
    step: Step = None,
    every: int = 1,
    keep_path: bool = False,
) -> History:
    """Gradient tracking: mix, and step down y, a running estimate of the agents' mean gradient."""
    method = _Method("Gradient tracking", _track, 2)
    return _train(method, problem, graph, iterations, seed, split, step, every, keep_path)


def alone(
    problem: Supervised,
    graph: Links,
    iterations: int = 500,
    seed: int = 0,
    *,
    split: str = "even",
    step: Step = None,
    every: int = 1,
    keep_path: bool = False,
) -> History:
    """Gradient descent with no messages; `graph` only counts the agents.

    No agent ever sees the mean of the weights, so cost, stationarity and test error are measured at each
    agent's own weights and then averaged.
    """
    method = _Method("Training alone", _descend, 0)
    return _train(method, problem, graph, iterations, seed, split, step, every, keep_path)


def centralized(
    problem: Supervised,
    graph: Links | None = None,
    iterations: int = 500,
    seed: int = 0,
    *,
    split: str = "even",
    every: int = 1,
    keep_path: bool = False,
) -> History:
    """SciPy's L-BFGS on one machine with all the data. It stops early once it can descend no further.

    `graph` and `split` change nothing, and the bytes needed to gather the data are not counted.
    """
    from scipy.optimize import minimize

    iterations, every = _checked(problem, iterations, every)
    path, clock = [problem.initial_weights(seed)], [perf_counter()]

    def keep(w: np.ndarray) -> None:
        path.append(w.copy())
        clock.append(perf_counter())

    if iterations:
        options = {"maxiter": iterations, "maxfun": 50 * iterations, "ftol": 0, "gtol": 0}
        minimize(
            problem.loss, path[0], method="L-BFGS-B", jac=problem.gradient, callback=keep, options=options
        )
    steps = sorted({*range(0, len(path), every), len(path) - 1})
    return _history(problem, ((k, 0, clock[k] - clock[0], np.nan, path[k][None]) for k in steps), keep_path)


def _train(
    method: _Method,
    problem: Supervised,
    graph: Links,
    iterations: int,
    seed: int,
    split: str,
    step: Step,
    every: int,
    keep_path: bool,
) -> History:
    iterations, every = _checked(problem, iterations, every)
    scheme = as_scheme(graph)
    if method.vectors:
        check_assumptions(scheme, iterations)
    p, shares = scheme.agents, problem.share(scheme.agents, split, seed)

    def gradients(w: np.ndarray) -> np.ndarray:
        return p * shares.gradients(w) + 2 * shares.l2 * w

    prepared = lru_cache(maxsize=max(16, 2**20 // p**2))(method.prepare)

    def snapshots() -> Iterator[tuple[int, int, float, float, np.ndarray]]:
        w = np.tile(problem.initial_weights(seed), (p, 1))
        yield 0, 0, 0.0, np.nan, w
        eta, nbytes, seconds, began = np.inf, 0, 0.0, perf_counter()
        state = (w, first := gradients(w), first)
        reach = _safe_reach(method, scheme) if step is None else np.nan
        for k, round in zip(range(iterations), scheme.rounds()):
            if step is not None:
                eta = non_negative("step", step(k) if callable(step) else step)
            elif k == 0 or curvature_changes(shares, k):
                eta = min(reach / probed_curvature(gradients, state[0]), 2 * eta)
            mix, sent = prepared(round)
            state = method.update(state, gradients, mix, eta)
            nbytes += sent * w[0].nbytes
            if (k + 1) % every == 0 or k + 1 == iterations:
                seconds += perf_counter() - began
                if not np.abs(state[0]).max() <= limit or not problem.loss(state[0].mean(axis=0)) <= ceiling:
                    raise Diverged(
                        f"{method.name} diverged by step {k + 1}: use a step below {eta:.3g} (try a tenth)."
                    )
                yield k + 1, nbytes, seconds, eta, state[0]
                began = perf_counter()

    # Weights beyond `limit` have flown apart, even if their mean still looks fine.
    ceiling = 100 * problem.loss(problem.initial_weights(seed)) + 1
    limit = 1000 * (1 + np.sqrt(ceiling))
    with np.errstate(over="ignore", invalid="ignore"):  # reported above, by name
        return _history(problem, snapshots(), keep_path, separately=not method.vectors)


def _safe_reach(method: _Method, scheme: Scheme) -> float:
    """Half of the largest step 2, 1, 1/2, ... that shrinks w when f_i = w²/2, on this network."""
    start, rounds = np.random.default_rng(0).normal(size=(scheme.agents, 4)), scheme.first(100)
    for reach in 2.0 ** -np.arange(-1, 12):
        state = (start, start, start)
        for round in rounds:
            state = method.update(state, np.asarray, round.mix if method.vectors else np.asarray, reach)
        if np.linalg.norm(state[0]) < 0.99 * np.linalg.norm(start):
            break
    return reach / 2


def _history(
    problem: Supervised,
    snapshots: Iterator[tuple[int, int, float, float, np.ndarray]],
    keep_path: bool,
    separately: bool = False,
) -> History:
    """Measure each snapshot: steps, bytes and seconds so far, the last step's size, and the weights."""
    records, path = [], []
    for k, sent, elapsed, eta, w in snapshots:
        found = measure(problem, w)
        if separately:
            own = np.mean([measure(problem, row[None]) for row in w], axis=0)
            found = Measures(*own)._replace(disagreement=found.disagreement)
        records.append((k, sent, elapsed, eta, *found))
        if keep_path:
            path.append(w)
    steps, nbytes, seconds, etas, cost, stationarity, apart, error = map(np.array, zip(*records))
    kept = np.array(path) if keep_path else None
    return History(w, cost, stationarity, apart, seconds, float(etas[-1]), 0.0, kept, steps, nbytes, error)


def _checked(problem: Supervised, iterations: int, every: int) -> tuple[int, int]:
    if not isinstance(problem, Supervised):
        raise TypeError(
            f"problem must be a NeuralRegression or a Classification, not {type(problem).__name__}."
        )
    return whole_number("iterations", iterations, least=0), whole_number("every", every)
