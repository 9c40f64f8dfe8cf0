"""Reverse-mode differentiation: the chain rule, from the cost back to the inputs, builds a second graph."""

from collections.abc import Callable, Sequence
from typing import overload

from course_lib.rewrite._support.checks import gradient_targets
from course_lib.rewrite.graph import Variable, constant, elementwise, toposort
from course_lib.rewrite.tensor import cos, dimshuffle, fill, log, sin, sum, switch


def backward(cost: Variable, targets: Sequence[Variable]) -> list[Variable]:
    """∂cost/∂x for each x of `targets`, in one sweep back through the graph."""
    order, depends = toposort([cost]), set(targets)
    for node in order:
        if not depends.isdisjoint(node.inputs):
            depends.add(node)
    slopes = {cost: constant(1.0)}
    for node in reversed(order):  # all of a node's clients come before it, so its slope is complete
        if node in slopes and node.op.name in RULES:
            for x, part in zip(node.inputs, RULES[node.op.name](slopes[node], node, *node.inputs)):
                if part is not None and x in depends:
                    part = _shaped_like(part, x)
                    slopes[x] = slopes[x] + part if x in slopes else part
    return [slopes[x] if x in slopes else fill(x, 0.0) for x in targets]


# For z = f(x, y) and g = ∂cost/∂z, what goes back to each input. None: nothing.
RULES: dict[str, Callable[..., Sequence[Variable | None]]] = {
    "add": lambda g, z, x, y: (g, g),
    "sub": lambda g, z, x, y: (g, -g),
    "mul": lambda g, z, x, y: (g * y, g * x),
    "div": lambda g, z, x, y: (g / y, -(g * z) / y),
    "pow": lambda g, z, x, y: (g * y * x ** switch(y, y - 1, 1), g * z * log(x)),  # x**0 is flat at 0 too
    "mod": lambda g, z, x, y: (g, -(g * (x // y))),
    "neg": lambda g, z, x: (-g,),
    "abs": lambda g, z, x: (g * elementwise("sign", x),),
    "exp": lambda g, z, x: (g * z,),
    "log": lambda g, z, x: (g / x,),
    "sqrt": lambda g, z, x: (g / (2 * z),),
    "tanh": lambda g, z, x: (g * (1 - z * z),),
    "sin": lambda g, z, x: (g * cos(x),),
    "cos": lambda g, z, x: (-(g * sin(x)),),
    "sigmoid": lambda g, z, x: (g * z * (1 - z),),
    "maximum": lambda g, z, x, y: (switch(x >= y, g, 0), switch(x >= y, 0, g)),
    "minimum": lambda g, z, x, y: (switch(x <= y, g, 0), switch(x <= y, 0, g)),
    "switch": lambda g, z, c, x, y: (None, switch(c, g, 0), switch(c, 0, g)),
    "fill": lambda g, z, model, value: (None, g),
    "alloc": lambda g, z, value, *lengths: (g,),
    "assert": lambda g, z, x, *conditions: (g,),
    "sum": lambda g, z, x: (fill(x, _put_back(g, z.op.detail)),),
    "dimshuffle": lambda g, z, x: (_unshuffle(g, z.op.detail, x.ndim),),
    "dot": lambda g, z, x, y: _through_dot(g, x, y),
}  # comparisons, //, sign and shape are flat, and have no rule


@overload
def grad(cost: Variable, wrt: Variable) -> Variable: ...
@overload
def grad(cost: Variable, wrt: Sequence[Variable]) -> list[Variable]: ...
def grad(cost: Variable, wrt: Variable | Sequence[Variable]) -> Variable | list[Variable]:
    """∂cost/∂wrt, for one variable or a list of them. It is zero where the cost does not depend on it."""
    found = backward(cost, gradient_targets(cost, wrt))
    return found[0] if isinstance(wrt, Variable) else found


def _shaped_like(g: Variable, x: Variable) -> Variable:
    """An input that was broadcast was used many times, so its slopes add up."""
    if axes := tuple(axis for axis in range(x.ndim) if g.lengths[axis] and not x.lengths[axis]):
        g = _put_back(sum(g, axes), axes)
    return g if g.type[1] == x.type[1] else fill(x, g)


def _put_back(g: Variable, axes: tuple[int, ...]) -> Variable:
    kept = iter(range(g.ndim))
    return dimshuffle(g, *[None if axis in axes else next(kept) for axis in range(g.ndim + len(axes))])


def _unshuffle(g: Variable, order: tuple[int | None, ...], ndim: int) -> Variable:
    return dimshuffle(g, *[order.index(axis) if axis in order else None for axis in range(ndim)])


def _through_dot(g: Variable, x: Variable, y: Variable) -> tuple[Variable, Variable]:
    if x.ndim == y.ndim:
        return (g * y, g * x) if x.ndim == 1 else (g @ y.T, x.T @ g)
    return (g[:, None] * y, g @ x) if x.ndim == 2 else (y @ g, x[:, None] * g)
