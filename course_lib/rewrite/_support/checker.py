"""Testing a rewrite: on random graphs, it must not change a number or silence an assert."""

from collections.abc import Callable, Sequence

import numpy as np

from course_lib.rewrite import tensor as t
from course_lib.rewrite.compiler import function
from course_lib.rewrite.graph import Variable, constant, dump, toposort
from course_lib.rewrite.optimiser import Local

_UNARY: list[Callable] = [
    t.exp, t.log, t.sqrt, t.tanh, t.abs, t.sin, t.sigmoid, lambda x: -x, lambda x: x.T, lambda x: x**2,
]  # fmt: skip
_BINARY: list[Callable] = [
    lambda x, y: x + y, lambda x, y: x - y, lambda x, y: x * y, lambda x, y: x * y, lambda x, y: x / y,
    lambda x, y: t.switch(x > 0, y, 0), lambda x, y: t.switch(x < y, 0, x), t.maximum, t.fill,
    lambda x, y: t.dot(x, y) if all(x.lengths + y.lengths) and x.ndim and y.ndim else x + y,
    lambda x, y: t.sum(x, axis=0) if x.ndim else y, lambda x, y: x[:, None] * y if x.ndim == 1 else y,
    lambda x, y: t.alloc(x, 3, 3) + y, lambda x, y: t.assert_(x, y > -2),
]  # fmt: skip


def random_graph(
    seed: int, size: int = 8, example: Callable[..., Variable] | None = None
) -> tuple[list[Variable], Variable, list[np.ndarray]]:
    """Inputs, an expression of about `size` steps, and values. `example` is one more way to combine nodes."""
    rng = np.random.default_rng(seed)
    inputs = [t.scalar("s"), t.vector("u"), t.vector("v"), t.matrix("M")]
    pool = list(inputs)

    def pick() -> Variable:
        if rng.random() < 0.15:
            return constant(rng.choice([0, 1, 2, -0.5]))
        return pool[-1] if len(pool) > 4 and rng.random() < 0.5 else pool[rng.integers(len(pool))]

    for step in range(size):
        ways = [example] if example and step == size // 2 else _UNARY if rng.random() < 0.4 else _BINARY
        way = ways[rng.integers(len(ways))]
        pool.append(way(*[pick() for _ in range(way.__code__.co_argcount)]))
    output = pool[-1] + pool[4 + size // 2] if example else pool[-1]
    return inputs, output, [rng.normal(size=(3,) * x.ndim) for x in inputs]


def check_rewrite(
    rewrite: Local | Sequence[Local],
    example: Callable[..., Variable] | None = None,
    graphs: int = 300,
    seed: int = 0,
) -> str:
    """Try `rewrite` on random graphs, small ones first. Raises AssertionError with one where it fails.

    `example` builds the pattern that it looks for, such as `lambda x: log(exp(x))`, to make it common.
    """
    local, uses = list(rewrite) if isinstance(rewrite, Sequence) else [rewrite], 0
    for k in range(graphs):
        inputs, output, values = random_graph(seed * graphs + k, 1 + 10 * k // graphs, example)
        plain = function(inputs, output, rewrite=False)
        better = function(inputs, output, local=local, final=(), inplace=None)
        uses += sum(better.profile.uses.values())
        before, after = _outcome(plain, values), _outcome(better, values)
        fault = next((why for why in better.profile.rejected if "assert would be lost" not in why), None)
        if fault is None and not _agree(before, after):
            used = toposort([output])
            given = [f"{x.label} = {v.round(3).tolist()}" for x, v in zip(inputs, values) if x in used]
            fault = f"With {', '.join(given)} the result was {before}, and is now {after}."
        if fault:
            raise AssertionError(f"{fault}\nBefore:\n{dump(output)}\nAfter:\n{dump(better.outputs)}")
    if not uses:
        raise AssertionError(
            "The rewrite never applied, so nothing was tested: pass example=lambda x: its pattern."
        )
    return f"It applied {uses} times in {graphs} random graphs, and changed no result."


def _outcome(compiled: Callable[..., np.ndarray], values: list[np.ndarray]) -> np.ndarray | str:
    try:
        return compiled(*values)
    except AssertionError:
        return "a failed assert"


def _agree(before: np.ndarray | str, after: np.ndarray | str) -> bool:
    if isinstance(before, str) or isinstance(after, str):
        return isinstance(before, str) and isinstance(after, str)
    finite = np.isfinite(before)  # a NaN or an overflow may become a number
    return before.shape == after.shape and np.allclose(before[finite], after[finite], rtol=1e-7, atol=1e-9)
