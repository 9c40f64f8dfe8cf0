"""Running a program at a venue. The referee keeps the data, charges the clock and measures the accuracy."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import networkx as nx
import numpy as np

from course_lib._plumbing.arguments import whole_number
from course_lib.comm import Comm, Limits, Network, Program, RankError, Run, RunError, compute, simulate
from course_lib.comm._simulator.state import current_rank
from course_lib.homework.checking import Forbidden
from course_lib.homework.contest.baseline import baseline
from course_lib.homework.contest.rules import inspect_program
from course_lib.homework.contest.venues import TARGET, Venue
from course_lib.problems import Classification
from course_lib.tasks.answers import without_our_frames
from course_lib.viz import project as figures
from course_lib.viz.figure import Picture, duration

SMALLEST_BATCH, LARGEST_BATCH = 8, 1024
PATIENCE = 1.5  # a run is given up after this many times the baseline's time
FIRST_LOOK, NEXT_LOOK = 0.01, 1.01  # the referee looks after 10 ms, and then whenever the time has grown 1%
_LONGEST = 600.0  # simulated seconds, for the baseline itself
_LIMITS = Limits(messages=200_000, unreceived=5_000, unreceived_bytes=2**27, polls=20_000)
_here = threading.local()  # a program's arguments are copied to its ranks, so the referee cannot be one


@dataclass(frozen=True)
class Job:
    """What one rank is given."""

    graph: nx.Graph  # see `Venue.graph`
    start: np.ndarray  # random weights, the same on every rank

    def gradient(self, w: np.ndarray, batch: int) -> np.ndarray:
        """The mean gradient at `w` of `batch` random samples of this rank's own. Each sample takes time."""
        return _here.referee.gradient(w, batch)

    def report(self, w: np.ndarray) -> None:
        """Show the referee this rank's weights, which stand until its next report. It takes no time."""
        _here.referee.report(w)


@dataclass(frozen=True, repr=False)
class Result:
    """One race. In a notebook it shows itself as a picture."""

    venue: Venue
    time: float | None  # simulated seconds until every rank had reached the target; None if they never did
    run: Run
    samples: int  # in all gradients together
    looks: list[tuple[float, list[np.ndarray]]]  # when the referee looked, and each rank's weights then
    problem: Classification = field(compare=False)

    @property
    def speedup(self) -> float:
        """How many times as fast as the baseline it was, or 0 if it missed the target."""
        return baseline_time(self.venue) / self.time if self.time else 0.0

    @cached_property
    def accuracies(self) -> np.ndarray:
        """Each rank's test accuracy at the end."""
        return np.array([_accuracy(self.problem, w) for w in self.looks[-1][1]])

    def draw(self) -> Picture:
        shown = [self.looks[i] for i in _spread([time for time, _ in self.looks], 40)]
        curves = np.array([[_accuracy(self.problem, w) for w in weights] for _, weights in shown])
        times = np.array([time for time, _ in shown])
        return figures.race(self.venue.graph(), self.run, times, curves, TARGET, repr(self))

    def __repr__(self) -> str:
        if self.time:
            return f"{self.venue}: {duration(self.time)}, a speed-up of {self.speedup:.1f}"
        worst, best = self.accuracies.min(), self.accuracies.max()
        return f"{self.venue}: missed the target, with ranks at {worst:.1%} to {best:.1%}"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self.draw()._repr_mimebundle_(**options)


def race(program: Program, venue: Venue, deadline: float | None = None) -> Result:
    """Run `program(comm, job)` until every rank reports good weights, or for `deadline` simulated seconds.

    Raises `Forbidden` if the program breaks a rule, and `RankError` or `Deadlock` as `simulate` does.
    """
    deadline = PATIENCE * baseline_time(venue) if deadline is None else deadline
    with inspect_program(program, (Job, nx.Graph)) as check_sharing:
        referee = _here.referee = _Referee(venue, deadline, check_sharing)
        try:
            network = Network(links=referee.link)
            run = simulate(_on_rank, len(referee.graph), (program,), network, limits=_LIMITS)
            referee.look_until(referee.next_look * NEXT_LOOK)  # once more, now that every rank has returned
        except _Over as over:
            assert over.run
            run = over.run
        except RankError as error:
            error.args = (error.rank, without_our_frames(str(error)))
            raise
        finally:
            del _here.referee
    return Result(venue, referee.time, run, referee.samples, referee.looks, referee.problem)


@cache
def baseline_time(venue: Venue) -> float:
    """The time to beat, in simulated seconds."""
    if (time := venue.baseline or race(baseline, venue, _LONGEST).time) is None:
        raise ValueError(f"The baseline misses the target on {venue}: choose another backbone or seed.")
    return time


class _Over(RunError):
    """The target or the deadline has been reached."""


class _Referee:
    def __init__(self, venue: Venue, deadline: float, check_sharing: Callable[[], None]) -> None:
        self.graph, self.deadline, self.check_sharing = venue.graph(), deadline, check_sharing
        self.problem, self.shares = venue.data(len(self.graph))
        self.costs = {(a, b): Network(e["latency"], e["per_byte"]) for a, b, e in self.graph.edges(data=True)}
        self.draws = [np.random.default_rng([venue.seed, 2, rank]) for rank in self.graph]
        self.start = self.problem.initial_weights(int(np.random.default_rng([venue.seed, 3]).integers(2**32)))
        self.weights = [self.start] * len(self.graph)
        self.looks = [(0.0, self.weights.copy())]
        self.next_look, self.samples, self.over = FIRST_LOOK, 0, False
        self.time: float | None = None
        self.short: tuple[int, np.ndarray | None] = (0, None)  # the rank and weights that last fell short

    def link(self, source: int, dest: int) -> Network | None:
        rank = self.enter()
        cost = self.costs.get((source, dest)) or self.costs.get((dest, source))
        if cost is None and source != dest:
            sender = "A built-in collective sends" if rank.collective else "Your program sends"
            rank.engine.fail(
                Forbidden(
                    f"{sender} from rank {source} to rank {dest}, which have no link. Pass messages along "
                    f"the links of job.graph: rank {source}'s neighbours are {sorted(self.graph[source])}."
                )
            )
        return cost

    def gradient(self, w: np.ndarray, batch: int) -> np.ndarray:
        number, batch = self.enter().number, whole_number("batch", batch, least=SMALLEST_BATCH)
        if batch > LARGEST_BATCH:
            raise ValueError(f"batch must be at most {LARGEST_BATCH}, not {batch}.")
        own = self.shares[number]
        gradient = self.problem.gradient(w, own[self.draws[number].integers(len(own), size=batch)])
        self.samples += batch
        compute(batch * self.graph.nodes[number]["seconds_per_sample"])
        return gradient

    def report(self, w: np.ndarray) -> None:
        number = self.enter().number
        if np.shape(w) != self.start.shape:
            raise ValueError(f"Report or return a vector of {len(self.start)} weights, not {w!r:.60}.")
        self.weights[number] = np.array(w, dtype=float)

    def enter(self) -> Any:
        """The rank that is calling, unless the race has ended since the last call. No rank is behind it."""
        rank: Any = current_rank()
        try:
            self.check_sharing()
        except Forbidden as fault:
            rank.engine.fail(fault)
        self.look_until(rank.engine.now)
        if self.over:
            rank.engine.fail(_Over())
        return rank

    def look_until(self, now: float) -> None:
        while not self.over and self.next_look < now:
            self.looks.append((self.next_look, self.weights.copy()))
            if self.all_good():
                self.time = self.next_look
            self.next_look *= NEXT_LOOK
            self.over = self.time is not None or self.next_look > self.deadline

    def all_good(self) -> bool:
        """It starts with the rank that last fell short, so most looks cost one measurement or none."""
        first, seen = self.short
        for rank in (*range(first, len(self.weights)), *range(first)):
            if (w := self.weights[rank]) is seen or _accuracy(self.problem, w) < TARGET:
                self.short = (rank, w)
                return False
        return True


def _on_rank(comm: Comm, program: Program) -> None:
    referee = _here.referee
    with np.errstate(all="ignore"):  # weights that blow up just miss the target
        last = program(comm, Job(referee.graph.copy(), referee.start.copy()))
    referee.report(referee.weights[referee.enter().number] if last is None else last)


def _accuracy(problem: Classification, w: np.ndarray) -> float:
    with np.errstate(all="ignore"):
        return problem.accuracy(w) if np.isfinite(w).all() else 0.0


def _spread(times: list[float], count: int) -> np.ndarray:
    """The places of up to `count` of the rising `times`, evenly spaced in time, with both ends."""
    return np.unique(np.searchsorted(times, np.linspace(0, times[-1], count)))
