"""Hogwild! in slow motion: threads take turns at single reads and writes, in an order drawn from a seed.

Niu, Recht, Ré and Wright, "Hogwild!", NIPS 2011. The paper adds each change to a parameter atomically. Here,
as in code with no locks and no atomics, a write replaces whatever is there, so it can erase another's.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from course_lib._plumbing.arguments import whole_number
from course_lib.cyclades._runtime.inputs import access_pattern, starting_weights
from course_lib.problems.updates import UpdateProblem


@dataclass(frozen=True, slots=True)
class Step:
    """One read or write of shared memory."""

    thread: int
    update: int
    kind: Literal["read", "write"]
    parameter: int
    value: float | np.ndarray  # a number, or a row of numbers
    erases: bool = False  # a write to a parameter that another thread wrote after this update read it


@dataclass(frozen=True, eq=False, repr=False)
class Race:
    threads: int
    start: np.ndarray
    weights: np.ndarray
    steps: tuple[Step, ...]

    @property
    def erasing_share(self) -> float:
        """The share of all writes that erased another thread's."""
        writes = [step.erases for step in self.steps if step.kind == "write"]
        return sum(writes) / max(len(writes), 1)

    def __repr__(self) -> str:
        return f"<Race: {len(self.steps):,} steps, {self.erasing_share:.1%} of writes erased another>"


def interleave(problem: UpdateProblem, threads: int, *, w: ArrayLike | None = None, seed: int = 0) -> Race:
    """One epoch from `w` (or `problem.start`), in which thread i of p runs updates i, i + p, i + 2p, ...

    An update reads its parameters one by one, computes on its own copies, and writes back those it changed.
    """
    threads = whole_number("threads", threads)
    chance = random.Random(whole_number("seed", seed, least=0))
    start, access = starting_weights(problem, w), access_pattern(problem.access)
    indptr, indices = access.indptr.tolist(), access.indices.tolist()
    shared, scratch = start.copy(), start.copy()
    writes = [0] * len(start)  # how often each parameter has been written

    def thread(me: int) -> Iterator[Step]:
        for u in range(me, access.shape[0], threads):
            seen, writes_seen = {}, {}
            for j in indices[indptr[u] : indptr[u + 1]]:
                seen[j], writes_seen[j] = shared[j].copy(), writes[j]
                yield Step(me, u, "read", j, seen[j])
            for j, value in seen.items():  # no yield until the results are copied out, so one scratch will do
                scratch[j] = value
            problem.update(u, scratch, problem.data)
            changed = {j: scratch[j].copy() for j in seen if scratch[j].tobytes() != seen[j].tobytes()}
            for j, value in changed.items():
                erases = writes[j] != writes_seen[j]
                shared[j] = value
                writes[j] += 1
                yield Step(me, u, "write", j, value, erases)

    running, steps = [thread(me) for me in range(threads)], []
    while running:
        turn = chance.choice(running)
        if (step := next(turn, None)) is None:
            running.remove(turn)
        else:
            steps.append(step)
    return Race(threads, start, shared, tuple(steps))
