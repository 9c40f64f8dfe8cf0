"""Checks for the tasks of lecture 01."""

import math
from collections.abc import Callable
from numbers import Real

import numpy as np

from course_lib.comm import Comm, Limits, simulate
from course_lib.tasks.answers import NO_RETURN
from course_lib.tasks.feedback import Wrong, attempted, task
from course_lib.viz.figure import Picture, duration
from course_lib.viz.timeline import timeline

_LIMITS = Limits(messages=2000, polls=2000)


@task
def relay(answer: Callable[[Comm, int], int]) -> tuple[str, Picture]:
    """Rank r returns x_0 + ... + x_r, after one message from each rank to the next."""
    for ranks in (1, 2, 3, 6):
        values = [3 + rank**2 for rank in range(ranks)]
        run = simulate(lambda comm: answer(comm, 3 + comm.rank**2), ranks, limits=_LIMITS)
        totals = np.cumsum(values).tolist()
        if not all(np.array_equal(np.ravel(got), [total]) for got, total in zip(run.results, totals)):
            missing = any(result is None for result in run.results)
            hint = (
                "Return the total, on every rank." if missing else "Add your own x, then send the total on."
            )
            said = f"With p = {ranks} and x = {values}, the ranks should return {totals}, not {run.results}."
            raise Wrong(f"{said} {hint}", timeline(run))
        if [(each.source, each.dest) for each in run.messages] != [(r, r + 1) for r in range(ranks - 1)]:
            raise Wrong(f"With p = {ranks}, each rank should send once, to the next rank.", timeline(run))
    return "Each message waits for the one before, so the relay costs (p − 1)(t + uB).", timeline(run)


@task
def size_for(answer: Callable[[float, float, float], object]) -> str:
    """The size at which a message reaches a given share of the bandwidth."""
    for share, t, u in ((0.5, 1e-6, 1e-9), (0.9, 1e-6, 1e-9), (0.25, 5e-5, 8e-9)):
        size = attempted(answer(share, t, u))
        case = f"For share = {share}, t = {t:g} and u = {u:g}"
        if not isinstance(size, Real) or not 0 < float(size) < math.inf:
            raise Wrong(f"{case}, return a number of bytes above 0, not {size!r}.")
        reached = u * float(size) / (t + u * float(size))
        if not math.isclose(reached, share, rel_tol=1e-3):
            raise Wrong(
                f"{case}, your {float(size):,.4g} bytes reach {reached:.1%} of the bandwidth. "
                "Solve uB / (t + uB) = share, and note that B appears twice."
            )
    return "Reaching 90% of the bandwidth takes 9 times the half-way size, and 99% takes 99 times."


@task
def send_layers(answer: Callable[[Comm, list[np.ndarray]], object]) -> tuple[str, Picture]:
    """Rank 1 returns rank 0's arrays, which travel in one message with no extra bytes."""
    for lengths in ((2, 3), (5, 1, 12, 3, 8, 2, 20, 4)):
        layers = [np.random.default_rng(length).normal(size=length) for length in lengths]

        def program(comm: Comm, layers: list[np.ndarray]) -> object:
            return answer(comm, layers if comm.rank == 0 else [np.zeros_like(each) for each in layers])

        run = simulate(program, 2, (layers,), limits=_LIMITS)
        got, case = run.results[1], f"With layers of lengths {lengths}"
        whole = isinstance(got, list | tuple) and len(got) == len(layers)
        if not whole or not all(map(np.array_equal, got, layers)):
            hint = NO_RETURN if got is None else "np.split takes the places to cut, not the lengths."
            raise Wrong(f"{case}, rank 1 should return a list of rank 0's arrays. {hint}", timeline(run))
        if len(run.messages) != 1:
            hint = "Each pays the latency: join the layers with np.concatenate."
            raise Wrong(f"{case}, you sent {len(run.messages)} messages. {hint}", timeline(run))
        if run.nbytes != (needed := sum(each.nbytes for each in layers)):
            hint = "Pickling adds bytes: use Send and Recv, on the numbers alone."
            raise Wrong(f"{case}, you sent {run.nbytes} bytes where {needed} will do. {hint}", timeline(run))
    return f"All {len(layers)} layers arrived in {duration(run.time)}, for one latency.", timeline(run)
