"""The agents that one process holds, and the `mix` of each step, which counts what it sends."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from course_lib.comm import Comm, Network, compute
from course_lib.decentralized._training.matrices import product
from course_lib.decentralized.mixing import Scheme
from course_lib.decentralized.protocols import Problem
from course_lib.decentralized.rounds import Exchange, Mix, Round
from course_lib.decentralized.timetables import Allreduce, fastest_allreduce


def check_problem(problem: Problem) -> None:
    if not isinstance(problem, Problem):
        kinds = "Classification(X, y) or NeuralRegression(X, y)"
        raise TypeError(f"problem must be one such as {kinds}, not {type(problem).__name__}.")


class Agents:
    """All p agents of `scheme` in matrix form, or on a communicator just this rank's."""

    def __init__(
        self, problem: Problem, scheme: Scheme, split: str, seed: int, comm: Comm | None = None
    ) -> None:
        check_problem(problem)
        if not isinstance(scheme, Scheme):
            raise TypeError(f"scheme must be one such as mixing.vanilla(graph), not {type(scheme).__name__}.")
        self.problem, self.scheme, self.comm, self.p = problem, scheme, comm, scheme.agents
        if comm is not None and comm.size != self.p:
            raise ValueError(f"The scheme has {self.p} agents; run it on as many ranks, not {comm.size}.")
        self.everyone = problem.share(self.p, split, seed)
        self.shares = self.everyone if comm is None else self.everyone.only(comm.rank)
        self.numbers = range(self.p) if comm is None else range(comm.rank, comm.rank + 1)
        self.partial_view = len(self.numbers) < self.p
        self.start = np.tile(problem.initial_weights(seed), (len(self.numbers), 1))
        self.nbytes = 0  # sent so far, by all p together
        self.clocks: Clocks | None = None

    def mixes(self) -> Iterator[Mix]:
        """The `mix` of step 0, 1, 2, ..."""
        return map(lru_cache(maxsize=max(16, 2**20 // self.p**2))(self._counted), self.scheme.rounds())

    def _counted(self, round: Round) -> Mix:
        clocks, nbytes = self.clocks, round.vectors * self.start[0].nbytes
        average: Callable[..., np.ndarray] = partial(round.mix, comm=self.comm)
        if clocks and round.allreduce:
            average = partial(average, allreduce=clocks.allreduce.algorithm)
            nbytes = clocks.allreduce.nbytes
        elif not clocks and self.comm is None and not round.allreduce:  # SGD's rounds repeat too seldom
            average = product(round)
        seconds = clocks.price(round) if clocks and nbytes else None

        def mix(x: np.ndarray) -> np.ndarray:
            self.nbytes += nbytes
            if clocks:
                clocks.advance(seconds)
            return average(x)

        return mix


class Clocks:
    """Each agent's modelled time, when it computes and then mixes once in each of `steps` steps.

    Agents compute at their own pace. A round with any message starts when the last agent is ready, and
    its exchanges follow one another. A real rank goes on as soon as its own partners let it, so the
    simulator's clock is the same if all ranks stay in step, and otherwise may be earlier.
    """

    def __init__(self, agents: Agents, network: Network | None, compute_time: ArrayLike, steps: int) -> None:
        if not isinstance(network, Network | None):
            raise TypeError(f"network must be a Network(latency, per_byte), not {type(network).__name__}.")
        self.network, self.floats = network or Network(), agents.start.shape[1]
        self.rank = None if agents.comm is None else agents.comm.rank
        self.computing = _compute_times(compute_time, steps, agents.p)
        self.now, self.counted = np.zeros(agents.p), 0
        self.rounds: list[float | None] = []  # the seconds of each step's round; None if it has no message
        self.times: dict[Exchange, float] = {}

    @cached_property
    def allreduce(self) -> Allreduce:
        """The algorithm that suits this network and size. Every rank finds the same one."""
        return fastest_allreduce(self.network, len(self.now), self.floats)

    def price(self, round: Round) -> float:
        seconds = self.allreduce.seconds if round.allreduce else 0.0
        for exchange in round.exchanges:
            if exchange not in self.times:
                self.times[exchange] = exchange.time(self.network, 8 * self.floats)
            seconds += self.times[exchange]
        return seconds

    def advance(self, seconds: float | None) -> None:
        """Note a step whose round takes `seconds`. A rank spends its computing time here."""
        if self.rank is not None and (own := self.computing[len(self.rounds), self.rank]):
            compute(own)
        self.rounds.append(seconds)

    def read(self) -> float:
        """The latest agent's time. Steps are added up only here, off the stopwatch."""
        for computing, seconds in zip(self.computing[self.counted :], self.rounds[self.counted :]):
            self.now += computing
            if seconds is not None:
                self.now.fill(max(self.now.tolist()) + seconds)
        self.counted = len(self.rounds)
        return float(self.now.max())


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
