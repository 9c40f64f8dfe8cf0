"""NumPy's functions on a variable. Each builds the same expression, or says what to write instead."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from inspect import signature

import numpy as np
from scipy.special import expit

from course_lib.rewrite import tensor
from course_lib.rewrite.graph import Operand, Variable, as_variable, elementwise
from course_lib.rewrite.ops import ARITHMETIC, LOGIC


def _on_conditions(name: str, *operands: Operand) -> Variable:
    if any(as_variable(x).dtype is not bool for x in operands):
        raise TypeError("&, |, ^ and ~ take conditions. Write each in brackets, as in (x > 0) & (y != 0).")
    return elementwise(name, *operands)


BUILT: dict[object, Callable[..., object]] = {
    **{
        getattr(np, code[3:]) if code.startswith("np.") else expit: partial(elementwise, name)
        for name, code in (ARITHMETIC | LOGIC).items()
    },
    np.bitwise_and: partial(_on_conditions, "and"),
    np.bitwise_or: partial(_on_conditions, "or"),
    np.bitwise_xor: partial(_on_conditions, "ne"),
    np.invert: partial(_on_conditions, "not"),
    np.power: partial(elementwise, "pow"),
    np.divmod: lambda x, y: (elementwise("floordiv", x, y), elementwise("mod", x, y)),
    np.positive: lambda x: x,
    np.square: lambda x: x * x,
    np.matmul: tensor.dot,
    np.dot: lambda a, b: tensor.dot(a, b) if np.ndim(a) and np.ndim(b) else elementwise("mul", a, b),
    np.where: tensor.switch,
    np.sum: lambda a, axis=None: tensor.sum(a, axis),
    np.transpose: lambda a: a.T,
    np.ndim: lambda a: a.ndim,
    np.shape: lambda a: a.shape,
}
INSTEAD = {  # for vectors x and y
    "mean": "rw.sum(x) / x.shape[0]", "norm": "rw.sqrt(x @ x)", "outer": "x[:, None] * y", "inner": "x @ y",
    "clip": "rw.minimum(rw.maximum(x, low), high)", "reshape": "x[:, None]", "size": "x.shape[0]",
    "zeros_like": "rw.fill(x, 0)", "ones_like": "rw.fill(x, 1)", "isnan": "x != x", "floor": "x // 1",
    "round": "(x + 0.5) // 1", "log1p": "rw.log(1 + x)", "any": "rw.sum(x != 0) > 0",
    "all": "rw.sum(x == 0) == 0", "left_shift": "x * 2**y", "right_shift": "x // 2**y",
}  # fmt: skip


def call(
    function: Callable[..., object], method: str, arguments: Sequence[object], options: Mapping[str, object]
) -> object:
    """What `function(*arguments, **options)` means in a graph. A ufunc has other methods, such as reduce."""
    name = function.__name__ if method == "__call__" else f"{function.__name__}.{method}"
    if "out" in options:
        raise TypeError("An array cannot hold a variable: write a = a + x in place of a += x or out=a.")
    if function not in BUILT or method != "__call__":
        instead = f"For a vector x, write {INSTEAD[name]}." if name in INSTEAD else (
            "Write it with operators and rw.sum, switch, maximum, exp, log and the like, "
            "or apply it to the array that rw.function(inputs, x) computes."
        )  # fmt: skip
        raise TypeError(f"A graph has no operation {name}. {instead}")
    try:
        signature(BUILT[function]).bind(*arguments, **options)
    except TypeError as fault:
        raise TypeError(
            f"On a variable, write {name} with all its operands and no options ({fault}). "
            "To add or reorder axes, use x[:, None] or rw.dimshuffle."
        ) from None
    return BUILT[function](*arguments, **options)
