"""The rest of a variable's methods: ==, those that mean a NumPy function, and those that give advice.

They are built on `graph.py` and `tensor.py`, so the package adds them to `Variable` when it is imported.
"""

from collections.abc import Callable
from numbers import Number
from typing import Any, NoReturn

import numpy as np

from course_lib.rewrite._support.numpy_calls import call
from course_lib.rewrite.graph import Variable, as_variable, elementwise

AS_NUMPY: dict[str, Callable[..., object]] = {
    "__abs__": np.abs, "__pos__": np.positive, "__invert__": np.invert, "__round__": np.round,
    "__and__ __rand__": np.bitwise_and, "__or__ __ror__": np.bitwise_or, "__xor__ __rxor__": np.bitwise_xor,
    "__lshift__ __rlshift__": np.left_shift, "__rshift__ __rrshift__": np.right_shift,  # refused either way
    "__divmod__": np.divmod, "sum": np.sum, "dot": np.dot, "mean": np.mean, "max": np.max, "min": np.min,
    "reshape": np.reshape,
}  # fmt: skip
REFUSED = {
    "__bool__": (
        "use switch in place of `if`, maximum and minimum for max and min, (a < x) & (x < b) for a < x < b, "
        "& | ~ for and, or, not, and `is` to tell nodes apart"
    ),
    "__float__ __index__ __trunc__": "write rw.exp(x) for math.exp(x), or call rw.function first",
    "__len__ __iter__ __contains__": "write x.shape[0] or rw.sum(x), or [x] for a list of one",
    "__setitem__ __delitem__": "write x = rw.switch(condition, new, x) to change elements",
    "__array__": "write x + y or sum([x, y]) for an array of variables, and S.toarray() for a sparse S",
}


def add_methods() -> None:
    methods: dict[str, Callable[..., object]] = {
        "__eq__": _equality("eq"),
        "__ne__": _equality("ne"),
        "__rdivmod__": lambda x, other: divmod(as_variable(other), x),
        "__array_ufunc__": lambda _, f, method, *arguments, **options: call(f, method, arguments, options),
        "__array_function__": lambda _, f, _types, arguments, options: call(
            f, "__call__", arguments, options
        ),
        **{names: _as_method(function) for names, function in AS_NUMPY.items()},
        **{names: _refused(advice) for names, advice in REFUSED.items()},
    }
    for names, method in methods.items():
        for name in names.split():
            setattr(Variable, name, method)


def _as_method(function: Callable[..., object]) -> Callable[..., object]:
    return lambda *arguments, **options: function(*arguments, **options)


def _refused(advice: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise TypeError(f"A variable has no value until its function is called: {advice}.")

    return refuse


def _equality(name: str) -> Callable[..., object]:
    def compare(x: Variable, y: Any) -> object:
        if isinstance(y, Variable) or isinstance(y, tuple) and any(isinstance(each, Variable) for each in y):
            return Comparison(name, x, y)
        numeric = isinstance(y, Number | list | tuple | range) or hasattr(y, "__array__")
        return elementwise(name, x, y) if numeric else NotImplemented

    return compare


class Comparison(Variable):
    """`x == y` or `x != y` for two variables. In an expression it compares their elements.

    A list asks the same to find a node, among others or among pairs (node, i), so its truth is whether they
    are one node. That must be quick, so the fields of a variable are filled in only when one is read.
    """

    __slots__ = ("question", "answered")

    def __init__(self, name: str, x: Variable, y: Any) -> None:
        self.question, self.answered = (name, x, y), False

    def __bool__(self) -> bool:
        (name, x, y), self.answered = self.question, True
        return x is y if name == "eq" else x is not y

    def __getattr__(self, field: str) -> object:
        if field in Variable.__slots__:
            if self.answered:  # this is what is left of x == y == z, or of x == y and z
                _refused(REFUSED["__bool__"])()
            node = elementwise(*self.question)
            super().__init__(node.op, node.inputs, node.dtype, node.lengths)
        return object.__getattribute__(self, field)
