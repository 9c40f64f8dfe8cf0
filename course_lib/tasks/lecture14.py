"""Checks for the tasks of lecture 14."""

from collections.abc import Callable, Hashable
from itertools import combinations, product

import numpy as np

from course_lib.tasks.feedback import Wrong, attempted, task


@task
def divide_rule(rule: Callable[..., tuple[float, float]]) -> str:
    for g, a, b in [(1.0, 6.0, 2.0), (5.0, 6.0, 2.0), (-0.7, 0.0, -3.0), (0.3, -1.1, 0.4)]:
        parts = np.asarray(attempted(rule(g, a / b, a, b)), dtype=float)
        if parts.shape != (2,):
            raise Wrong("Return two numbers: what goes back to a, and what goes back to b.")
        slopes = (a + 1e-6) / b - (a - 1e-6) / b, a / (b + 1e-6) - a / (b - 1e-6)
        for name, part, expected in zip("ab", parts, g * np.array(slopes) / 2e-6):
            if not np.isclose(part, expected):
                hint = "Differentiate a / b with the other one held still."
                if np.isclose(part, -expected):
                    way = "larger" if g * expected > 0 else "smaller"
                    hint = f"Check the sign: a larger {name} makes a / b {way} here."
                elif np.isclose(g * part, expected):
                    hint = "The chain rule multiplies by g, the slope that arrives."
                raise Wrong(
                    f"For g = {g:g}, a = {a:g} and b = {b:g} you send {part:.3g} back to {name}, and finite "
                    f"differences give {expected:.3g}. {hint}"
                )
    return "Your rule agrees with finite differences. `backward` calls it at each `div`, so try `w / x`."


@task
def unbroadcast(answer: Callable[..., np.ndarray]) -> str:
    rng = np.random.default_rng(0)
    cases = [((1, 3), (2, 3)), ((2, 1), (2, 3)), ((2, 3), (2, 3)), ((1, 1), (2, 3)), ((1, 3, 1), (2, 3, 4))]
    for shape, full in cases:
        g = rng.normal(size=full)
        units = np.eye(int(np.prod(shape))).reshape(-1, *shape)
        expected = np.reshape([np.sum(g * unit) for unit in units], shape)
        found = np.asarray(attempted(answer(g.copy(), shape)), dtype=float)
        case = f"For an input of shape {shape} and a g of shape {full}"
        if found.shape != shape:
            hint = "Sum over every axis where the input has length 1, and keep it with keepdims=True."
            raise Wrong(f"{case}, your result has shape {found.shape}. {hint}")
        if not np.allclose(found, expected):
            raise Wrong(f"{case}, the numbers differ. Each copy is one more use: add them, do not average.")
    return "Copying on the way forward is summing on the way back."


@task
def merge_key(key: Callable[[str, tuple[int, ...]], Hashable]) -> str:
    nodes = list(product(("add", "mul", "sub", "div", "dot"), product((1, 2, 3, 12, 23), repeat=2)))
    keys = {node: attempted(key(*node)) for node in nodes}
    if not all(isinstance(each, Hashable) for each in keys.values()):
        raise Wrong("A key goes in a dict, so return a tuple, not a list or a set.")
    for (f, a), (g, b) in combinations(nodes, 2):
        equal = f == g and f in ("add", "mul") and a == b[::-1]
        if equal and keys[f, a] != keys[g, b]:
            raise Wrong(f"{f}{a} and {g}{b} are equal but have different keys. Put the inputs in order.")
        if not equal and keys[f, a] == keys[g, b]:
            hint = (
                f"The order matters to {f}." if f == g and a == b[::-1] else "Keep the name and both inputs."
            )
            raise Wrong(f"{f}{a} and {g}{b} would be merged, which changes the answer. {hint}")
    return "A missed merge only costs time. A false one gives wrong answers, and yours makes neither."
