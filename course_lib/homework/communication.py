"""Running a student's parallel program strictly, and marking its rounds and bytes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from course_lib.comm import Limits, Network, Program, Run, RunError, simulate
from course_lib.homework.checking import Drawing, Forbidden, PartMarks, forbidding
from course_lib.tasks import Wrong
from course_lib.tasks.answers import NO_RETURN, plain
from course_lib.viz.comm.replay import Replay
from course_lib.viz.figure import counted

COLLECTIVES = (
    "course_lib.comm.collectives.broadcast_reduce_scatter_gather",
    "course_lib.comm.collectives.allgather_allreduce_alltoall",
)
_ROUND = 1e-6  # seconds
_LIMITS = Limits(messages=50_000, unreceived=5_000, unreceived_bytes=2**26, polls=20_000)


def run_strictly(
    program: Program,
    ranks: int,
    args: Sequence[object] = (),
    network: Network | None = None,
    seed: int | None = None,
    echo: bool = True,
) -> Run:
    """Simulate with every send synchronous. MPI's own collectives, and the library's, are `Forbidden`."""
    run = None
    try:
        with forbidding(*COLLECTIVES):
            run = simulate(program, ranks, args, network, strict=True, seed=seed, echo=echo, limits=_LIMITS)
    except RunError as fault:
        run = fault.run
        raise
    finally:
        if run and (used := [each.name for each in run.activities if each.name != "compute"]):
            raise Forbidden(
                f"Your answer calls comm.{used[0]}. Use only sends and receives: this earns no marks."
            )
    return run


@dataclass(frozen=True)
class Trial:
    """A program's results and cost. Both costs are along the longest chain of messages."""

    run: Run
    rounds: int  # the time when t = 1 and u = 0
    nbytes: int  # the time when t = 0 and u = 1

    @property
    def draw(self) -> Replay:
        title = f"Your run: {counted(self.rounds, 'round')}, with {self.nbytes:,} bytes one after another"
        return Replay(self.run, title, one_round=_ROUND)

    def expect(self, expected: Sequence[ArrayLike | None], hint: str) -> None:
        expect(self.run, expected, hint, self.draw)

    def within(self, hint: str, rounds: float = np.inf, nbytes: float = np.inf) -> None:
        """Give half marks to a correct answer that goes over either bound."""
        costs = (("rounds", self.rounds, rounds), ("bytes one after another", self.nbytes, nbytes))
        over = [
            f"{cost:,} {what} where {bound:,.0f} are enough" for what, cost, bound in costs if cost > bound
        ]
        if over:
            raise PartMarks(
                0.5, f"the result is right, but it takes {', and '.join(over)}. {hint}", self.draw
            )


def trial(program: Program, ranks: int, args: Sequence[object] = ()) -> Trial:
    """Run `program(comm, *args)` strictly, and count its rounds and bytes."""
    run = run_strictly(program, ranks, args, Network(latency=_ROUND, per_byte=0))
    bytes_only = run_strictly(program, ranks, args, Network(latency=0, per_byte=1), echo=False)
    return Trial(run, round(run.time / _ROUND), round(bytes_only.time))


def expect(run: Run, expected: Sequence[ArrayLike | None], hint: str, draw: Drawing) -> None:
    """Require rank i to have returned `expected[i]`. None there accepts anything."""
    for rank, (got, wanted) in enumerate(zip(map(plain, run.results), expected)):
        if wanted is not None and not _same(got, wanted):
            hint = NO_RETURN if got is None else hint
            with np.printoptions(threshold=12, precision=4):
                said = f"rank {rank} returned {got!s:.200}, and should return {wanted!s:.200}."
            raise Wrong(f"{said} {hint}", draw)


def _same(got: ArrayLike, wanted: ArrayLike) -> bool:
    try:
        if np.asarray(wanted).dtype.kind in "fiu":
            return np.shape(got) == np.shape(wanted) and bool(np.allclose(got, wanted, rtol=1e-9, atol=1e-12))
        return bool(np.array_equal(got, wanted))
    except (TypeError, ValueError):
        return False
