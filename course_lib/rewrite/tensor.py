"""The functions that build expressions. Nothing is computed until `function` compiles one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from numpy.lib.array_utils import normalize_axis_tuple

from course_lib.rewrite.graph import Operand, Variable, apply, as_float, as_variable, elementwise, with_axes
from course_lib.rewrite.ops import Op


@dataclass(eq=False)
class Name:
    """Two inputs are different even if they are called the same."""

    name: str


def _input(ndim: int) -> Callable[..., Variable]:
    def make(name: str = "x") -> Variable:
        op = Op("input", Name(name))
        return Variable(op, (), float, tuple(frozenset([(op, axis)]) for axis in range(ndim)))

    return make


scalar, vector, matrix = _input(0), _input(1), _input(2)


def _unary(name: str) -> Callable[[Operand], Variable]:
    return lambda x: elementwise(name, x)


def _binary(name: str) -> Callable[[Operand, Operand], Variable]:
    return lambda x, y: elementwise(name, x, y)


abs, exp, log, sqrt = map(_unary, ("abs", "exp", "log", "sqrt"))
tanh, sin, cos, sigmoid = map(_unary, ("tanh", "sin", "cos", "sigmoid"))
maximum, minimum, eq = map(_binary, ("maximum", "minimum", "eq"))


def switch(condition: Operand, if_true: Operand, if_false: Operand) -> Variable:
    """Choose element by element. Both branches are computed everywhere."""
    return elementwise("switch", condition, if_true, if_false)


def fill(model: Operand, value: Operand) -> Variable:
    """`value`, repeated to the shape of `model`, whose own numbers are not used."""
    return elementwise("fill", model, value)


def dot(x: Operand, y: Operand) -> Variable:
    return as_float(x) @ y


def sum(x: Operand, axis: int | Sequence[int] | None = None) -> Variable:
    x = as_float(x)
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    return apply(Op("sum", tuple(sorted(axes))), x)


def dimshuffle(x: Operand, *order: int | None) -> Variable:
    """Reorder axes; None adds one of length 1. `dimshuffle(v, None, 0)` is `v[None, :]`."""
    x = as_variable(x)
    kept = [axis for axis in order if axis is not None]
    needed = {axis for axis, length in enumerate(x.lengths) if length}
    if len(set(kept)) < len(kept) or not needed <= set(kept) <= set(range(x.ndim)):
        raise ValueError(f"The order {order} must name each of the axes {sorted(needed)} of {x} once.")
    return apply(Op("dimshuffle", order), x)


def alloc(value: Operand, *lengths: Operand) -> Variable:
    """A new array with these lengths, filled with `value`."""
    value = as_variable(value)
    if value.ndim > len(lengths):
        raise ValueError(f"{value} has {value.ndim} axes, so alloc needs at least as many lengths.")
    return apply(Op("alloc"), with_axes(value, len(lengths)), *map(as_variable, lengths))


def assert_(x: Operand, *conditions: Operand, message: str = "An assert in the graph failed.") -> Variable:
    """`x`, or an AssertionError unless every element of every condition is true."""
    return apply(Op("assert", message), as_variable(x), *map(as_variable, conditions))
