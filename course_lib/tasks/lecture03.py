"""Checks for the tasks of lecture 03: broadcast, reduce, scatter and gather."""

from collections.abc import Callable
from functools import reduce
from numbers import Integral

import numpy as np

from course_lib.comm import Comm, Limits, Network, Program, simulate
from course_lib.comm.collectives import cost
from course_lib.tasks.feedback import Wrong, attempted, task
from course_lib.viz.comm.replay import Replay
from course_lib.viz.figure import duration


@task
def merge(answer: Callable[..., tuple[int, float]]) -> str:
    """`answer(a, b)` turns two (count, mean) pairs into the pair for all their numbers."""
    groups = [[1.0], [3.0], [4.0, 7.0, 19.0], [2.5, 9.0]]
    pairs = [(len(group), float(np.mean(group))) for group in groups]
    for k in range(1, len(groups)):
        a, b = (sum(map(len, groups[:k])), float(np.mean(np.concatenate(groups[:k])))), pairs[k]
        numbers = np.concatenate(groups[: k + 1])
        got, want = attempted(answer(a, b)), (len(numbers), float(numbers.mean()))
        if np.shape(got) != (2,):
            raise Wrong(f"Return a pair (count, mean), not {got!r}: the next merge needs both.")
        if not np.allclose(got, want):
            hint = "The counts add." if got[0] != want[0] else "Weight each mean by its count."
            raise Wrong(f"merge({a}, {b}) gave {got}, but those numbers have {want}. {hint}")
    chain, tree = reduce(answer, pairs), answer(answer(*pairs[:2]), answer(*pairs[2:]))
    if not np.allclose(chain, tree):
        raise Wrong(f"A chain gives {chain} but a tree gives {tree}. Use only a and b.")
    return f"A chain and a tree both give a mean of {tree[1]:g}. Carrying the count made it associative."


@task
def gather(answer: Program) -> tuple[str, Replay]:
    """`answer(comm, x)` gathers on rank 0, in the tree's time, from point-to-point messages."""
    network, length = Network(), 125

    def program(comm: Comm) -> object:
        return answer(comm, np.arange(length, dtype=float) + length * comm.rank)

    for p in (2, 4, 8):
        run = simulate(program, p, network=network, strict=True, limits=Limits(messages=10_000))
        got, want = run.results[0], np.arange(length * p)
        if any(message.collective for message in run.messages):
            raise Wrong("Build it from Send and Recv, without MPI's own collectives.")
        if got is None:
            raise Wrong(f"On {p} ranks, rank 0 returned None. Is a `return` missing?", Replay(run))
        if np.shape(got) != want.shape:
            problem = f"On {p} ranks, rank 0 returned shape {np.shape(got)}, not {len(want)} numbers."
            raise Wrong(f"{problem} Join the blocks end to end, with np.concatenate.", Replay(run))
        if not np.array_equal(got, want):
            hint = "A rank's own blocks go before those it receives, and the nearest partner comes first."
            raise Wrong(f"On {p} ranks the blocks are not in rank order. {hint}", Replay(run))
        best = cost("gather_tree", p, 8 * length * p).time(network)
        if run.time > best * 1.001:
            problem = f"Right result, but {p} ranks took {duration(run.time)}; a tree takes {duration(best)}."
            hint = "Pair the ranks up, and send only the blocks collected. Use Send: a pickle adds bytes."
            raise Wrong(f"{problem} {hint}", Replay(run))
    return "The messages double as they near the root, and the time equals the scatter's.", Replay(run)


@task
def shares(answer: Callable[[int, int], object]) -> str:
    """`answer(rows, p)` gives Scatterv's counts and starts, with the counts as even as possible."""
    for rows, p in ((4, 2), (3, 2), (5, 3), (2, 4), (1797, 8), (1797, 1000)):
        got, call = attempted(answer(rows, p)), f"shares({rows}, {p})"
        if not isinstance(got, tuple | list | np.ndarray) or [np.shape(part) for part in got] != [(p,), (p,)]:
            raise Wrong(f"{call} should return two lists of {p} numbers: counts and starts.")
        if not all(isinstance(number, Integral) and int(number) >= 0 for part in got for number in part):
            raise Wrong(f"{call} should give whole numbers, none negative. Divide with //.")
        counts, starts = (np.array(part) for part in got)
        if counts.sum() != rows:
            raise Wrong(f"{call} hands out {counts.sum()} of the {rows} rows. Who gets the remainder?")
        if np.ptp(counts) > 1:
            problem = f"{call} gives one rank {counts.max()} rows and another {counts.min()}."
            raise Wrong(f"{problem} Spread the remainder, one row each.")
        if not np.array_equal(starts, np.cumsum(counts) - counts):
            raise Wrong(f"{call} has starts {starts.tolist()}. Each is the sum of the counts before it.")
    return "Every row goes to one rank, and no rank has more than one row above another's share."
