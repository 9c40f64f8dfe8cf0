"""Stochastic gradient descent on many agents: each takes a step on its own data, and then they mix.

The scheme alone makes it allreduce SGD, local SGD, or vanilla, periodic or MATCHA decentralized SGD.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat

import numpy as np
from numpy.typing import ArrayLike

from course_lib._plumbing.arguments import whole_number
from course_lib.comm import Comm, Network
from course_lib.decentralized._training import methods
from course_lib.decentralized._training.agents import Agents, Clocks
from course_lib.decentralized._training.history import Training
from course_lib.decentralized._training.observer import Observer
from course_lib.decentralized.mixing import Scheme
from course_lib.decentralized.protocols import Problem, Shared
from course_lib.decentralized.rounds import Mix
from course_lib.decentralized.step_sizes import Step


def sgd_iterates(
    shares: Shared,
    w: np.ndarray,
    p: int,
    mixes: Iterable[Mix],
    drawn: Iterable[np.ndarray | None],
    learning_rate: Callable[[int], float],
) -> Iterator[np.ndarray]:
    """The weights after each step of w ← W(w − η∇f): a row for some or all of p agents.

    Agent i descends f_i = p·g_i + l2·|w|², so the mean of the f_i is the whole loss U.
    """
    for k, (mix, batch) in enumerate(zip(mixes, drawn)):
        eta = learning_rate(k)
        z = shares.gradients(w, batch)
        z *= -eta * p  # in place, which is faster
        z += (1 - 2 * eta * shares.l2) * w  # z is w − η∇f
        w = mix(z)
        yield w


def train_sgd(
    problem: Problem,
    scheme: Scheme,
    steps: int = 500,
    learning_rate: Step | None = None,
    batch_size: int | None = 16,
    split: str = "even",
    seed: int = 0,
    comm: Comm | None = None,
    *,
    network: Network | None = None,
    compute_time: ArrayLike = 0.0,
    every: int | None = None,
    progress: bool | None = None,
    keep_path: bool = False,
) -> Training:
    """Train `problem` on the agents of `scheme`: all in this process, or one on each rank of `comm`.

    learning_rate  η, or a function of the step number that gives it. By default it is 0.5, or
                   0.05 / samples for `NeuralRegression`, whose loss is a sum and not a mean.
    batch_size     Samples that each agent draws per step, with replacement; None uses all that it holds.
    split          "even" deals the samples at random; "sorted" deals them by label, so the agents differ.
    seed           Picks the common start, the deal and the batches. The scheme has its own seed.
    network        Prices the messages, and so picks the fastest allreduce; its `links` are pairs of ranks.
    compute_time   Seconds per gradient: one number, one for each agent, or a table of steps x agents.
    every          Steps between measurements. By default a run takes about 50.
    progress       Whether to show a bar. By default one appears after three seconds.
    keep_path      Keep the weights at each measurement, as a rank always does.

    A rank sends nothing in order to measure, so its record describes its own weights: `combine` joins the
    ranks' records. Raises `Diverged` if the run blows up.
    """
    steps = whole_number("steps", steps, least=0)
    agents = Agents(problem, scheme, split, seed, comm)
    agents.clocks = Clocks(agents, network, compute_time, steps)
    method = methods.for_sgd(agents, learning_rate)
    drawn = batches(agents.shares.counts, batch_size, seed, agents.numbers)
    iterates = sgd_iterates(agents.shares, agents.start, agents.p, agents.mixes(), drawn, method.step)
    every = max(1, steps // 50) if every is None else every
    return Observer(agents, method, every, keep_path).follow(iterates, steps, progress)


def batches(
    counts: ArrayLike, batch_size: int | None, seed: int = 0, agents: Sequence[int] | None = None
) -> Iterator[np.ndarray | None]:
    """For each step, which of its `counts[i]` samples each agent uses: an array of agents x batch size.

    Each agent has a random stream of its own, so a rank draws the same batches as its row in matrix form.
    """
    if batch_size is None:
        yield from repeat(None)
    size, held = whole_number("batch_size", batch_size), np.asarray(counts)
    numbers = range(len(held)) if agents is None else agents
    streams = [np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(i,))) for i in numbers]
    while True:  # 128 steps at a time, which is much faster than one
        yield from np.stack([rng.integers(n, size=(128, size)) for rng, n in zip(streams, held)], axis=1)
