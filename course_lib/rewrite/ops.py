"""What a node of the graph can do, and the NumPy call that does it."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

# Elementwise operations that are NumPy ufuncs, and so can write into an array that is given to them.
ARITHMETIC = {
    "add": "np.add", "sub": "np.subtract", "mul": "np.multiply", "div": "np.divide",
    "pow": "np.float_power",  # np.power(-inf, 0.5) is inf or NaN, by whether the 0.5 is broadcast
    "neg": "np.negative", "abs": "np.abs", "sign": "np.sign", "exp": "np.exp", "log": "np.log",
    "sqrt": "np.sqrt", "tanh": "np.tanh", "sin": "np.sin", "cos": "np.cos", "sigmoid": "expit",
    "maximum": "np.maximum", "minimum": "np.minimum", "floordiv": "np.floor_divide", "mod": "np.mod",
}  # fmt: skip
LOGIC = {
    "lt": "np.less", "le": "np.less_equal", "gt": "np.greater", "ge": "np.greater_equal", "eq": "np.equal",
    "ne": "np.not_equal", "and": "np.logical_and", "or": "np.logical_or", "not": "np.logical_not",
}  # fmt: skip
ELEMENTWISE = {**ARITHMETIC, **LOGIC, "switch": "np.where", "fill": "fill", "float": "np.float64"}
VIEWS = ("dimshuffle", "assert")  # their result shares memory with their first input


class Op(NamedTuple):
    """Two nodes with equal ops and the same inputs compute the same thing.

    `detail` is the axes of "sum", the order of "dimshuffle", the axis of "shape", the message of "assert",
    and for an elementwise op, the number of the input that it overwrites, if any.
    """

    name: str
    detail: Any = None

    def code(self, *names: str) -> str:
        """A Python expression for the result, given the names of the inputs."""
        name, detail, arguments = self.name, self.detail, ", ".join(names)
        if name in ELEMENTWISE:
            return f"{ELEMENTWISE[name]}({arguments}{'' if detail is None else f', out={names[detail]}'})"
        if name == "dot":
            return " @ ".join(names)
        if name == "sum":
            return f"{names[0]}.sum(axis={detail})"
        if name == "shape":
            return f"np.float64({names[0]}.shape[{detail}])"
        if name == "alloc":
            return f"alloc({arguments})"
        return f"{'check' if name == 'assert' else name}({detail!r}, {arguments})"

    def perform(self, *values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.asarray(_as_function(self, len(values))(*values))


@lru_cache
def _as_function(op: Op, count: int) -> Callable[..., np.ndarray]:
    names = [f"x{i}" for i in range(count)]
    return eval(f"lambda {', '.join(names)}: {op.code(*names)}", dict(RUNTIME))


def dimshuffle(order: tuple[int | None, ...], x: np.ndarray) -> np.ndarray:
    """Axis i of the result is axis order[i] of x, or a new one of length 1 for None. Others are dropped."""
    kept = [axis for axis in order if axis is not None]
    dropped = [axis for axis in range(x.ndim) if axis not in kept]
    return x.transpose(kept + dropped).reshape([1 if axis is None else x.shape[axis] for axis in order])


def fill(model: np.ndarray, value: np.ndarray) -> np.ndarray:
    return np.full(np.broadcast_shapes(model.shape, value.shape), value)


def alloc(value: np.ndarray, *lengths: np.ndarray) -> np.ndarray:
    return np.full([int(length) for length in lengths], value)


def check(message: str, x: np.ndarray, *conditions: np.ndarray) -> np.ndarray:
    if not all(condition.all() for condition in conditions):
        raise AssertionError(message)
    return x


RUNTIME = {"np": np, "expit": expit, "dimshuffle": dimshuffle, "fill": fill, "alloc": alloc, "check": check}
