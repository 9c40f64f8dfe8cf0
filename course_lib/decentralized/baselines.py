"""What NEXT is compared with. With the same `seed` and `split`, all start from its weights and its shares.

Among p agents, agent i descends f_i = p·g_i + l2·|w|², so the mean of the f_i is the whole cost U. `graph`,
`every` and `keep_path` are as in `train_next`. `step` is η: a number, or a function of the step number. By
default it follows the graph and the curvature of the f_i. A run that blows up raises `Diverged`.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.optimize import minimize

from course_lib.decentralized import mixing
from course_lib.decentralized._training import first_order
from course_lib.decentralized._training.agents import Agents
from course_lib.decentralized._training.first_order import Gradients, Rate
from course_lib.decentralized._training.history import History
from course_lib.decentralized._training.methods import Schedule
from course_lib.decentralized._training.observer import Observer
from course_lib.decentralized.networks import Links
from course_lib.decentralized.rounds import Mix
from course_lib.decentralized.step_sizes import Step
from course_lib.problems.supervised import Supervised

__all__ = ["alone", "centralized", "descent", "descent_iterates", "tracking", "tracking_iterates"]


def descent_iterates(
    gradients: Gradients, w: np.ndarray, mixes: Iterable[Mix], eta: Rate
) -> Iterator[np.ndarray]:
    """The weights after each step of decentralized gradient descent. `gradients` gives each ∇f_i(w_i)."""
    for k, mix in enumerate(mixes):
        w = mix(w) - eta(k, w) * gradients(w)
        yield w


def tracking_iterates(
    gradients: Gradients, w: np.ndarray, mixes: Iterable[Mix], eta: Rate
) -> Iterator[np.ndarray]:
    """The weights after each step of gradient tracking. The mean of y is always the mean gradient."""
    y = g = gradients(w)
    for k, mix in enumerate(mixes):
        w = mix(w) - eta(k, w) * y
        g, old = gradients(w), g
        y = mix(y) + g - old
        yield w


def descent(
    problem: Supervised,
    graph: Links,
    iterations: int = 500,
    seed: int = 0,
    *,
    split: str = "even",
    step: Step | None = None,
    every: int = 1,
    keep_path: bool = False,
) -> History:
    """Decentralized gradient descent: mix, and step down your own gradient.

    At the optimum the agents' own gradients are not zero, so with a constant step they stall short of it.
    """
    options = iterations, seed, split, step, every, keep_path
    return first_order.train("Decentralized descent", descent_iterates, problem, graph, *options)


def tracking(
    problem: Supervised,
    graph: Links,
    iterations: int = 500,
    seed: int = 0,
    *,
    split: str = "even",
    step: Step | None = None,
    every: int = 1,
    keep_path: bool = False,
) -> History:
    """Gradient tracking: mix, and step down y, a running estimate of the agents' mean gradient."""
    options = iterations, seed, split, step, every, keep_path
    return first_order.train("Gradient tracking", tracking_iterates, problem, graph, *options)


def alone(
    problem: Supervised,
    graph: Links,
    iterations: int = 500,
    seed: int = 0,
    *,
    split: str = "even",
    step: Step | None = None,
    every: int = 1,
    keep_path: bool = False,
) -> History:
    """Gradient descent with no messages; `graph` only counts the agents.

    No agent ever sees the mean of the weights, so cost, stationarity and test error are measured at each
    agent's own weights and then averaged.
    """
    options = iterations, seed, split, step, every, keep_path
    return first_order.train("Training alone", descent_iterates, problem, graph, *options, silent=True)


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
    iterations = first_order.checked(problem, iterations)
    agent = Agents(problem, mixing.allreduce(1), "even", seed)
    observer = Observer(agent, first_order.method("L-BFGS", Schedule(lambda k: np.nan)), every, keep_path)
    if iterations:  # SciPy keeps the loop to itself, so it shows each iterate to the observer
        minimize(
            problem.loss,
            agent.start[0],
            method="L-BFGS-B",
            jac=problem.gradient,
            callback=lambda w: observer.see(np.array([w])),
            options={"maxiter": iterations, "maxfun": 50 * iterations, "ftol": 0, "gtol": 0},
        )
    return observer.finish()
