"""Stochastic gradient descent on many agents: each takes a step on its own data, and then they mix.

The scheme alone makes it allreduce SGD, local SGD, or vanilla, periodic or MATCHA decentralized SGD.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from course_lib._plumbing.arguments import non_negative, whole_number
from course_lib.comm import Network, compute
from course_lib.decentralized._training.history import Diverged, Training
from course_lib.decentralized.mixing import Scheme
from course_lib.decentralized.protocols import Problem
from course_lib.decentralized.rounds import Meter
from course_lib.problems import NeuralRegression


def train_sgd(
    problem: Problem,
    scheme: Scheme,
    steps: int = 500,
    learning_rate: float | Callable[[int], float] | None = None,
    batch_size: int | None = 16,
    split: str = "even",
    seed: int = 0,
    comm: Any = None,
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
    from tqdm import tqdm

    _check(problem, scheme, comm, network)
    p, steps = scheme.agents, whole_number("steps", steps, least=0)
    every = max(1, steps // 50) if every is None else whole_number("every", every)
    if learning_rate is None:
        learning_rate = 0.05 / len(problem.y) if isinstance(problem, NeuralRegression) else 0.5
    rate = learning_rate if callable(learning_rate) else lambda k: learning_rate
    computing = _compute_times(compute_time, steps, p)

    shares, mine = problem.share(p, split, seed), range(p)
    if comm is not None:
        shares, mine = shares.only(comm.rank), range(comm.rank, comm.rank + 1)
    w = np.tile(problem.initial_weights(seed), (len(mine), 1))
    meter = Meter(network or Network(), p, w.shape[1])
    records, path = [(0, 0, 0.0, 0.0, *_measure(problem, w))], [w]

    quiet = progress is False or mine[0] > 0
    bar = tqdm(desc=scheme.name, total=steps, file=sys.stdout, disable=quiet, delay=0 if progress else 3)
    with bar, np.errstate(over="ignore", invalid="ignore"):  # overflow is reported below, by name
        seconds, began = 0.0, perf_counter()
        for k, round, rows in zip(
            range(steps), scheme.rounds(), batches(shares.counts, batch_size, seed, mine)
        ):
            # Agent i descends p·g_i + l2·|w|², and the mean of those is the whole loss U.
            eta = non_negative("learning_rate", rate(k))
            stepped = shares.gradients(w, rows)
            stepped *= -eta * p
            stepped += (1 - 2 * eta * shares.l2) * w
            if comm is not None and computing[k, comm.rank]:
                compute(computing[k, comm.rank])
            w = round.mix(stepped, comm, meter.allreduce.algorithm)

            meter.add(computing[k], round)
            if (k + 1) % every == 0 or k + 1 == steps:
                seconds += perf_counter() - began
                loss, accuracy, disagreement = _measure(problem, w)
                _check_growth(scheme, k + 1, eta, records[0][4], loss, disagreement, w)
                bar.set_postfix_str(f"loss {loss:.4g}", refresh=False)
                bar.update(k + 1 - records[-1][0])
                records.append((k + 1, meter.nbytes, meter.time, seconds, loss, accuracy, disagreement))
                if keep_path or comm is not None:
                    path.append(w)
                began = perf_counter()
    done, nbytes, time, wall, losses, accuracies, apart = map(np.array, zip(*records))
    kept = np.array(path) if keep_path or comm is not None else None
    if comm is not None:
        apart[:] = np.nan  # one rank cannot know it
    return Training(scheme.name, p, done, losses, accuracies, apart, nbytes, time, wall, w, kept)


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


def combine(problem: Problem, results: Sequence[Training]) -> Training:
    """The record of the whole run, as matrix form gives it, from what `train_sgd` returned on each rank."""
    paths = [
        r.path for r in results if isinstance(r, Training) and r.path is not None and len(r.weights) == 1
    ]
    if not paths or not len(paths) == len(results) == results[0].agents:
        raise ValueError("results must hold what train_sgd returned on every rank, such as run.results.")
    path = np.concatenate(paths, axis=1)
    loss, accuracy, apart = np.transpose([_measure(problem, w) for w in path])
    whole = replace(results[0], loss=loss, accuracy=accuracy, disagreement=apart, weights=path[-1], path=path)
    return replace(whole, seconds=np.max([r.seconds for r in results], axis=0))


def _measure(problem: Problem, w: np.ndarray) -> tuple[float, float, float]:
    """Loss, accuracy and disagreement, as an observer who sees every row of `w` would find them."""
    mean = w.mean(axis=0)
    accuracy = problem.accuracy(mean) if hasattr(problem, "accuracy") else np.nan
    return problem.loss(mean), accuracy, float(np.linalg.norm(w - mean) / np.sqrt(len(w)))


def _check_growth(
    scheme: Scheme, k: int, eta: float, first: float, loss: float, disagreement: float, w: np.ndarray
) -> None:
    if not loss <= 100 * abs(first) + 1:
        symptom = f"the loss went from {first:.3g} to {loss:.3g}" if np.isfinite(loss) else "it overflowed"
    elif not disagreement <= 1000 * (1 + np.linalg.norm(w.mean(axis=0))):
        symptom = "the agents flew apart"
    else:
        return
    fix = f"use a learning_rate below {eta:.3g} (try a tenth)"
    if (stretch := max(np.linalg.norm(round.W, 2) for round in scheme.first(min(k, 10)))) > 1 + 1e-6:
        fix += f", or use smaller mixing weights, since W stretches some vectors {stretch:.3g} times"
    raise Diverged(f"SGD with the scheme {scheme.name} diverged by step {k} ({symptom}): {fix}.")


def _compute_times(given: ArrayLike, steps: int, p: int) -> np.ndarray:
    try:
        seconds = np.asarray(given, dtype=float)
        if np.isfinite(seconds).all() and (seconds >= 0).all():
            return np.broadcast_to(seconds, (steps, p))
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"compute_time must be seconds, at least 0: one number, {p} of them, or a table of {steps} x {p}."
    )


def _check(problem: Problem, scheme: Scheme, comm: Any, network: Network | None) -> None:
    if not isinstance(problem, Problem):
        raise TypeError(f"problem must be one such as Classification(X, y), not {type(problem).__name__}.")
    if not isinstance(scheme, Scheme):
        raise TypeError(f"scheme must be one such as mixing.vanilla(graph), not {type(scheme).__name__}.")
    if not isinstance(network, Network | None):
        raise TypeError(f"network must be a Network(latency, per_byte), not {type(network).__name__}.")
    if comm is not None and comm.size != scheme.agents:
        raise ValueError(f"The scheme has {scheme.agents} agents; run it on as many ranks, not {comm.size}.")
