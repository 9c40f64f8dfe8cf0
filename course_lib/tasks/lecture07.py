"""Lecture 07: the checks for its tasks."""

from collections.abc import Callable

import numpy as np

from course_lib.cyclades import plain
from course_lib.tasks.feedback import Wrong, attempted, number, task


@task
def batch_time(answer: float) -> str:
    answer = number(answer)
    costs = np.array([2.0, 3, 2, 3, 2])
    loads = plain.assign(costs, np.array([0, len(costs)]), cores=2)[1][0]
    if answer == loads.max():
        return f"The loads are {loads[0]:g} and {loads[1]:g}. Yet 3 + 3 against 2 + 2 + 2 would be even."
    hints = {
        costs.sum() / 2: "That is the best split, but the rule misses it. Where does the second 3 go?",
        loads.min(): "That core finishes first, and waits. The batch ends with the busier one.",
        costs.sum(): "That is the time on one core. The two cores work at once.",
    }
    raise Wrong(hints.get(answer, "Sort the costs, largest first, and give each to the less loaded core."))


@task
def noise(answer: Callable[[int, int], float]) -> str:
    def draw(seed: int, i: int) -> float:
        return number(answer(seed, i))

    draws = {(seed, i): draw(seed, i) for seed in range(3) for i in range(200)}
    seen: dict[float, tuple[int, int]] = {}
    for key, value in draws.items():
        if draw(*key) != value:
            raise Wrong(f"noise{key} changes from call to call. Make a generator from seed and i alone.")
        if seen.setdefault(value, key) != key:
            raise Wrong(f"noise{seen[value]} equals noise{key}. Seed the generator with the list [seed, i].")
    mean, spread = np.mean(list(seen)), np.std(list(seen))
    if not (abs(mean) < 0.25 and abs(spread - 1) < 0.25):
        raise Wrong(f"The draws have mean {mean:.2f} and deviation {spread:.2f}. Use a standard normal.")
    return "Each update has its own stream, so it no longer matters who draws first."


@task
def clash(answer: Callable[[list[list[int]], list[list[int]]], set[int]]) -> str:
    touches = [[0, 1], [1, 2], [2, 3], [4], [0, 4], [5]]
    access = np.array([[j in row for j in range(6)] for row in touches])
    cases = ([[0], [1]], [[0, 1, 2], [3]], [[2], [5], [1]], [[0, 3], [], [1, 4], [2]])
    for shares in cases:
        got = attempted(answer([list(share) for share in shares], [list(row) for row in touches]))
        if not isinstance(got, set | frozenset):
            raise Wrong(f"Return a set of parameter numbers, not {got!r}.")
        visitors = sum(access[share].any(axis=0) for share in shares)
        wanted = set(np.flatnonzero(visitors > 1).tolist())
        case = f"With shares = {shares} and touches = {touches}"
        for j in got - wanted:
            raise Wrong(f"{case}, you list {j}. A parameter that only one core touches is safe.")
        for j in wanted - got:
            raise Wrong(f"{case}, you miss {j}. Compare every core with every other.")
    return "If that set is empty in every batch, no timing can make two cores meet."
