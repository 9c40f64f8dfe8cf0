"""Checks for the tasks of lecture 04."""

import math
from collections.abc import Callable

import numpy as np

from course_lib.comm import Comm, Network, Program, Run, compute, simulate
from course_lib.comm.collectives import cost
from course_lib.tasks.feedback import Wrong, number, task
from course_lib.viz.comm.replay import Replay

_ROUNDS = Network(latency=1e-6, per_byte=0)


def _check_rounds(run: Run, hint: str) -> None:
    if any(message.collective for message in run.messages):
        raise Wrong("Build it from Sendrecv, without MPI's own collectives.")
    rounds, enough = round(run.time / _ROUNDS.latency), (run.ranks - 1).bit_length()
    if rounds > enough:
        raise Wrong(
            f"On {run.ranks} ranks it takes {rounds} rounds, and {enough} are enough. {hint}", Replay(run)
        )


@task
def allgather_doubling(algorithm: Program) -> tuple[str, Replay]:
    for p in (2, 4, 8):
        run = simulate(
            lambda comm: algorithm(comm, 2.0 * comm.rank + np.arange(2)), p, (), _ROUNDS, strict=True
        )
        expected = np.arange(2.0 * p)
        for rank, result in enumerate(run.results):
            if not np.array_equal(result, expected):
                if np.array_equal(np.ravel(result), expected):
                    hint = "The blocks are right: return them as one flat array."
                elif np.array_equal(np.sort(np.ravel(result)), expected):
                    hint = "Put the lower rank's blocks first."
                else:
                    hint = "Swap all you have, and return it."
                raise Wrong(
                    f"On {p} ranks, rank {rank} returns {result}, not {expected}. {hint}", Replay(run)
                )
        _check_rounds(run, "What a rank holds should double in each round.")
    return "Every rank has every block, in rank order, after log p rounds.", Replay(run)


@task
def crossover(size: Callable[..., float]) -> str:
    for p, t, u in ((4, 1e-6, 1e-9), (8, 5e-5, 1e-9), (1024, 2e-6, 1e-10)):
        n, network = number(size(p, t, u)), Network(t, u)
        if not 0 < n < math.inf:
            raise Wrong(f"For p = {p} you give {n}, but a size must be positive and finite. Check the signs.")
        doubling, halving = (
            cost(f"allreduce_{name}", p, n).time(network) for name in ("doubling", "rabenseifner")
        )
        if not math.isclose(doubling, halving, rel_tol=1e-6):
            raise Wrong(
                f"For p = {p}, t = {t}, u = {u} you give {n:.4g} B, where doubling takes {doubling:.4g} s "
                f"and Rabenseifner {halving:.4g} s. Keep the factor (p − 1)/p, and use base-2 logarithms."
            )
    return "The crossover is t/u times a factor that falls towards 1 as p grows."


@task
def barrier(algorithm: Callable[..., None]) -> tuple[str, Replay]:
    def program(comm: Comm, late: int) -> None:
        if comm.rank == late:
            compute(delay)
        algorithm(comm)

    delay = 10 * _ROUNDS.latency
    for p in range(2, 9):
        for late in range(p):
            run = simulate(program, p, (late,), _ROUNDS)
            if min(run.finish) < delay:
                raise Wrong(
                    f"On {p} ranks, rank {np.argmin(run.finish)} leaves before rank {late} arrives. "
                    "Keep doubling the distance for as long as it is less than p.",
                    Replay(run),
                )
        _check_rounds(simulate(algorithm, p, (), _ROUNDS, strict=True), "Double the distance in each round.")
    return "Whichever rank is late, nobody leaves before it arrives.", Replay(run)
