"""NEXT's overheads, what partial linearisation gains, and gradient tracking against the DISROPT package."""

import contextlib
import importlib.util
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import networkx as nx
import numpy as np

from course_lib import topology
from course_lib.decentralized import Diverged, History, baselines, train_next
from course_lib.decentralized.surrogates import solve_damped
from course_lib.problems import Classification, NeuralRegression, datasets
from course_staff.bench import disropt_peer
from course_staff.bench.figures import Figure, time_ratio

_cpu_ratio = partial(time_ratio, repeats=5, clock=time.process_time)


def figures() -> Iterator[Figure]:
    yield from _overheads()
    yield from _steps_saved()
    yield from _against_disropt()
    yield from _more_agents()


def _run(
    problem: NeuralRegression | Classification, graph: nx.Graph, surrogate: str, steps: int
) -> Callable[[], History]:
    """A whole run, set-up included, with a given γ and τ, and measured only at its ends."""
    tau = 10.0 * len(problem.X)
    return partial(train_next, problem, graph, surrogate, steps, step=0.1, tau=tau, every=steps)


def _overheads() -> Iterator[Figure]:
    problem, graph = datasets.problem("diabetes"), nx.cycle_graph(10)
    shares, w = problem.share(10), np.tile(problem.initial_weights(), (10, 1))

    def gradients() -> None:
        for _ in range(2000):
            shares.gradients(w)

    def solves() -> None:
        for _ in range(500):
            solve_damped(shares.jacobians(w), 100.0, w)

    setting = "(diabetes, 8 hidden units, ring of 10)"
    ratio = _cpu_ratio(_run(problem, graph, "full", 2000), gradients)
    yield Figure(f"full-linearisation step / its gradients alone {setting}", ratio, 1.5)
    ratio = _cpu_ratio(_run(problem, graph, "partial", 500), solves)
    yield Figure(f"partial-linearisation step / its Jacobians and solves alone {setting}", ratio, 1.5)


def _steps_saved() -> Iterator[Figure]:
    name, shares = "partial's steps to full's 500-step cost / 500", []
    for data in datasets.names():
        steps = _steps_to_match(datasets.problem(data), nx.cycle_graph(5))
        shares.append(steps / 500)
        yield Figure(f"{name} ({data}, ring of 5{', not reached' if steps > 500 else ''})", shares[-1])
    fast, most = sum(share <= 1 / 3 for share in shares), len(shares) // 2 + 1
    yield Figure(f"data sets of {len(shares)} on which that is at most a third", fast, most, at_least=True)


def _steps_to_match(problem: NeuralRegression | Classification, graph: nx.Graph) -> float:
    """Each surrogate gets its best of the same 13 settings: its defaults, and a grid of γ and τ."""
    settings: list[dict[str, Any]] = [{}]
    for step in (0.1, 0.4):
        safe = train_next(problem, graph, "full", 1, step=step).tau
        settings += [{"step": step, "tau": safe / 2.5**k} for k in range(6)]
    goal = fewest = np.inf
    for setting in settings:
        with contextlib.suppress(Diverged):
            goal = min(goal, train_next(problem, graph, "full", 500, every=500, **setting).cost[-1])
    for setting in settings:
        with contextlib.suppress(Diverged):
            run = train_next(problem, graph, "partial", int(min(fewest, 500)), **setting)
            fewest = min([fewest, *run.steps[run.cost <= goal]])
    return float(fewest)


def _against_disropt() -> Iterator[Figure]:
    """DISROPT's ranks spin while they wait, so each is charged only its tenth-percentile CPU time a step."""
    if importlib.util.find_spec("disropt") is None:
        yield Figure("DISROPT's time / ours, not measured (pip install disropt)", 0, 100, at_least=True)
        return
    problem = NeuralRegression(*datasets.load("diabetes")[:2], hidden=())
    for graph in (nx.path_graph(2), nx.cycle_graph(4)):
        path, seconds = disropt_peer.tracking(problem, topology.metropolis(graph), 40, 5e-5)
        run = partial(baselines.tracking, problem, graph, step=5e-5)
        if not np.allclose(run(40, keep_path=True).path[1:], path, rtol=0, atol=1e-10):  # type: ignore[index]
            raise RuntimeError("DISROPT's iterates differ from ours, so the times cannot be compared.")
        began = time.process_time()
        run(10_000, every=10_000)
        ours, theirs = (time.process_time() - began) / 10_000, np.quantile(seconds, 0.1, axis=1)
        name = f"DISROPT's CPU time for a tracking step / ours (ridge, {len(graph)} agents"
        yield Figure(f"{name}, all ranks)", theirs.sum() / ours, 100, at_least=True)
        yield Figure(f"{name}, one rank, as if each had a core)", theirs.max() / ours)


def _more_agents() -> Iterator[Figure]:
    def ring(agents: int) -> tuple[NeuralRegression, nx.Graph]:
        X = np.random.default_rng(0).normal(size=(40 * agents, 10))
        return NeuralRegression(X, np.sin(X[:, 0]) + X[:, 1] * X[:, 2]), nx.cycle_graph(agents)

    for surrogate, steps in [("full", 500), ("partial", 50)]:
        ratio = _cpu_ratio(_run(*ring(100), surrogate, steps), _run(*ring(10), surrogate, steps))
        yield Figure(f"time for 100 agents / 10, with 40 samples each ({surrogate})", ratio, 13)
